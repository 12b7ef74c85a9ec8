"""From a tolerance to the steps and reaches that keep it.

Binning, the splines and cutting the kernel off each get a share of the tolerance. The bounds are
those of the worst data, isolated ties; on smooth data the errors are far smaller.
"""

import math
from functools import lru_cache

import numpy as np

from kdecore._data.scatter import SPLINE_ORDER, spline_prefilter
from kdecore._kernels.functions import KernelFunction, PiecewisePolynomial
from kdecore._native.arrays import Floats, lazy

MAX_TOL = 1e-5  # the bounds below are the leading terms of series, and need small steps
MIN_TOL = 1e-12  # below this, rounding in the cells and the lattice would show
# Relative accuracy is vouched for down to this mean kernel value. The points that matter then
# lie within sqrt(-2 * log(FAINTEST)) = 6.4 bandwidths.
MIN_RELATIVE_SUM = 1e-9
GAUSSIAN_UNDERFLOW_RADIUS = 39  # bandwidths at which a Gaussian is 0 in float64
GAUSS_ERROR = 1 / 1536  # of a cell's two points, times step**4 and the fourth derivative
# The most that they miss for a unit jump in the value and in each of the first derivatives, times
# that power of the step. A search over the masses in a cell found these.
BREAK_ERRORS = (1, 1 / 12, 1 / 150, 1 / 600)
FINEST_UNBROKEN = 1 / 1000  # of the bandwidth: finer cells are slower than keeping rows at breaks


def break_error(shape: PiecewisePolynomial, step: float) -> float:
    """The error, for a unit of mass in every cell, from the breaks that lie inside cells."""
    jumps = shape.slope_jumps
    return sum((mid + 2 * edge) * BREAK_ERRORS[k] * step**k for k, (mid, edge) in enumerate(jumps))


def tail_step(distance: float, tol: float) -> float:
    """The cell width that keeps a Gaussian's relative error under 50 tol, `distance` away."""
    return (50 * tol / GAUSS_ERROR) ** 0.25 / distance


class Tolerance:
    """Widths, in bandwidths, for one product of shapes.

    The error is under `tol` times the largest sum or, if `relative`, under 100 `tol` times each
    sum that is at least FAINTEST of the total weight.
    """

    def __init__(self, shapes: tuple[KernelFunction, ...], tol: float, relative: bool) -> None:
        self.shapes, self.tol, self.relative = shapes, tol, relative
        self._distance = math.sqrt(-2 * math.log(MIN_RELATIVE_SUM))

    def _steepness(self, order: int) -> float:
        # Neighbouring ties add their errors: half as much again covers that. An integral borrows
        # its kernel's figure, so that both use the same cells.
        shapes = {shape.slope if shape.side else shape for shape in self.shapes}
        return 1.5 * max(shape.steepness(order) * shape.width**order for shape in shapes)

    @lazy
    def cell(self) -> float:
        """The width of the cells that rows are reduced to."""
        step = (self.tol / 3 / GAUSS_ERROR / max(self._steepness(4), 1)) ** 0.25
        return step if self.shapes[0].pieces else min(step, tail_step(self._distance, self.tol))

    @lazy
    def unbroken_cell(self) -> float | None:
        """A width of cells that a compact shape's breaks may lie inside, if it is smooth enough."""
        shape = self.shapes[0]
        if not isinstance(shape, PiecewisePolynomial) or shape.side:
            return None
        steps = self.cell / 1.1 ** np.arange(math.log(self.cell / FINEST_UNBROKEN, 1.1))
        allowed = self.tol / 3 * shape.peak
        return next((step for step in steps.tolist() if break_error(shape, step) < allowed), None)

    @lazy
    def reach(self) -> float:
        """The distance past which points are left out."""
        if self.shapes[0].pieces:
            return self.shapes[0].pieces
        # The rest of the kernel lies under a wider Gaussian, whose estimate has no higher peak.
        d = len(self.shapes)
        degree = sum(shape.polynomials.size - 1 for shape in self.shapes)
        square = 30.0
        for _ in range(20):
            square = d - 2 * math.log(self.tol / 4) + d * math.log(square / d)
            square += degree * math.log(square)
        if self.relative:
            square = max(square, -2 * math.log(20 * self.tol * MIN_RELATIVE_SUM))
        return math.sqrt(square)

    @lazy
    def step(self) -> float:
        """The lattice's step. A spline folds frequency w onto 2 pi / step - w."""
        folds = 4 * len(self.shapes)  # two a stage, in spreading and in reading, on each axis
        if self.relative:
            return 2 * math.pi / (self._distance * (folds / (30 * self.tol)) ** (1 / SPLINE_ORDER))
        return (
            2
            * math.pi
            / (3.3 + (folds * self._steepness(SPLINE_ORDER) * 2 / self.tol) ** (1 / SPLINE_ORDER))
        )

    @lazy
    def radius(self) -> int:
        """The taps on either side of the middle one."""
        return math.ceil(self.reach / self.step)

    @lazy
    def taps(self) -> list[Floats]:
        """For each axis, the shape on the lattice with the two splines' blur taken out.

        An integral's taps are its differences, which go over running totals of the mass.
        """
        sharpen = spline_prefilter(2 * SPLINE_ORDER)
        half = self.radius + len(sharpen) // 2
        u = np.arange(half, -half - 1, -1) * self.step
        rows = []
        for shape in self.shapes:
            values = shape(u * shape.width)
            if shape.side:
                values -= shape((u - shape.side * self.step) * shape.width)
            rows.append(np.convolve(values, sharpen, "valid"))
        return rows


tolerance_for = lru_cache(maxsize=256)(Tolerance)
