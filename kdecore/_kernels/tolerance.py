"""From a tolerance to the steps and reaches that keep it.

Binning, the splines and cutting the kernel off each get a share of the tolerance. The bounds are
those of the worst data, isolated ties; on smooth data the errors are far smaller.

Binning gets tol / 3, the splines tol / 2 and the cut tol / 4. A relative error of 100 tol is split
among them as 50, 30 and 20.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from kdecore._kernels.functions import KernelFunction, PiecewisePolynomial
from kdecore._kernels.splines import SPLINE_ORDER, spline_basis, spline_prefilter
from kdecore._native.arrays import Floats

MAX_TOL = 1e-5  # the bounds below are the leading terms of series, and need small steps
MAX_LOOSE_TOL = 1e-2  # for the methods of lower order, whose steps are still small here
MIN_TOL = 1e-12  # below this, rounding in the cells and the lattice would show
MIN_RELATIVE_SUM = 1e-9  # of the total weight: a lattice keeps relative accuracy down to here
RELATIVE_REACH = math.sqrt(-2 * math.log(MIN_RELATIVE_SUM))  # the points that then matter: 6.4 h
GAUSSIAN_UNDERFLOW_RADIUS = 39  # bandwidths at which a Gaussian is 0 in float64
# Gauss's two points miss a cell's sum by the fourth derivative over 4!, times the mean square of a
# monic quadratic. On a cell of width 1 that is at most (1 / 8)**2, by Chebyshev's polynomial.
GAUSS_ERROR = 1 / (24 * 8**2)
# The most that they miss for a unit jump in the value and in each of the first derivatives, times
# that power of the step. These are maxima, found numerically, over all ways to place a cell's mass.
BREAK_ERRORS = (1, 1 / 12, 1 / 150, 1 / 600)
# Standard deviations of a Gaussian's spectrum within which the aliased part of its energy lies. It
# is near the root of the spline's order plus 3, where w**order * exp(-w**2 / 2) has fallen by half.
ALIASED_FREQUENCY = 3.3
FINEST_UNBROKEN = 1 / 1000  # of the bandwidth: finer cells are slower than keeping rows at breaks


def break_error(function: PiecewisePolynomial, step: float) -> float:
    """The error, for a unit of mass in every cell, from the breaks that lie inside cells."""
    return sum(
        (at_zero + 2 * at_edge) * BREAK_ERRORS[k] * step**k
        for k, (at_zero, at_edge) in enumerate(function.slope_jumps)
    )


def tail_step(distance: float, tol: float) -> float:
    """The cell width that keeps a Gaussian's relative error under 50 tol, `distance` away."""
    return (50 * tol / GAUSS_ERROR) ** 0.25 / distance


class Tolerance:
    """Widths, in bandwidths, for one product of functions.

    The error is under `tol` times the largest sum or, if `relative`, under 100 `tol` times each
    sum that is at least MIN_RELATIVE_SUM of the total weight. `order` is that of the splines.
    """

    def __init__(
        self,
        functions: tuple[KernelFunction, ...],
        tol: float,
        relative: bool,
        order: int = SPLINE_ORDER,
    ) -> None:
        self.functions, self.tol, self.relative, self.order = functions, tol, relative, order

    def _steepness(self, order: int) -> float:
        # Neighbouring ties add their errors: half as much again covers that. An integral borrows
        # its kernel's figure, so that both use the same cells.
        functions = {f.slope if f.side else f for f in self.functions}
        return 1.5 * max(f.steepness(order) * f.width**order for f in functions)

    @cached_property
    def cell_width(self) -> float:
        """The width of the cells that rows are reduced to."""
        step = (self.tol / 3 / GAUSS_ERROR / max(self._steepness(4), 1)) ** 0.25
        if self.functions[0].is_compact:
            return step
        return min(step, tail_step(RELATIVE_REACH, self.tol))

    @cached_property
    def unbroken_cell_width(self) -> float | None:
        """A width of cells that may hold a compact function's breaks, if it is smooth enough.

        It is the widest that keeps the tolerance, among widths that fall by 10% at a time.
        """
        function = self.functions[0]
        if not isinstance(function, PiecewisePolynomial) or function.side:
            return None
        steps = self.cell_width / 1.1 ** np.arange(math.log(self.cell_width / FINEST_UNBROKEN, 1.1))
        allowed = self.tol / 3 * function.peak
        accurate = (step for step in steps.tolist() if break_error(function, step) < allowed)
        return next(accurate, None)

    @cached_property
    def reach(self) -> float:
        """The distance past which points are left out."""
        if self.functions[0].is_compact:
            return self.functions[0].support_radius
        # The rest of the kernel lies under a wider Gaussian, whose estimate has no higher peak.
        d = len(self.functions)
        degree = sum(function.polynomials.size - 1 for function in self.functions)
        square = 30.0  # a first guess at the squared reach, which is the fixed point below
        for _ in range(20):
            square = d - 2 * math.log(self.tol / 6) + d * math.log(square / d)
            square += degree * math.log(square)
        if self.relative:
            square = max(square, -2 * math.log(20 * self.tol * MIN_RELATIVE_SUM))
        return math.sqrt(square)

    @cached_property
    def lattice_step(self) -> float:
        """The lattice's step. A spline folds frequency w onto 2 pi / step - w."""
        folds = 4 * len(self.functions)  # two a stage, scatter and interpolation, on each axis
        if self.relative:
            return 2 * math.pi / (RELATIVE_REACH * (folds / (30 * self.tol)) ** (1 / self.order))
        margin = (folds * self._steepness(self.order) * 2 / self.tol) ** (1 / self.order)
        return 2 * math.pi / (ALIASED_FREQUENCY + margin)

    @cached_property
    def radius(self) -> int:
        """The taps on either side of the middle one."""
        return math.ceil(self.reach / self.lattice_step)

    @cached_property
    def taps(self) -> list[Floats]:
        """For each axis, the function on the lattice with the two splines' smoothing undone.

        An integral's taps are its differences, which go over running totals of the mass.
        """
        prefilter = spline_prefilter(2 * self.order)
        half = self.radius + len(prefilter) // 2
        u = np.arange(half, -half - 1, -1) * self.lattice_step
        rows = []
        for function in self.functions:
            values = function(u * function.width)
            if function.side:
                values -= function((u - function.side * self.lattice_step) * function.width)
            rows.append(np.convolve(values, prefilter, "valid"))
        return rows

    @cached_property
    def packed(self) -> Floats:
        """The lattice of one column, as the row that src/line.pxd reads."""
        header = [self.lattice_step, self.radius]
        return np.concatenate([header, spline_basis(SPLINE_ORDER).ravel(), *self.taps])


tolerance_for = lru_cache(maxsize=256)(Tolerance)
