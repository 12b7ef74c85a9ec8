"""A density of one or two columns that is a spline with positive coefficients.

It has a continuous slope, and its integrals, marginals, conditionals and draws are exact.
"""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from kdecore import _native
from kdecore._density.draws import weighted_choice
from kdecore._density.spline_axis import SplineAxis
from kdecore._native.arrays import Floats, contiguous
from kdecore._native.threads import Runner

INTEGRAL = -1  # in place of the order of a derivative
MIN_HEIGHT = 1e-100  # under which a tail's factor, or the height itself, may have lost digits
QUERY_COSTS = {1: 3.0, 2: 12.0}  # nanoseconds, by dimension


class Spline:
    """The coefficients have an axis for each column, and are scaled here to a total mass of 1."""

    def __init__(self, axes: Sequence[SplineAxis], coefficients: Floats, runner: Runner) -> None:
        self.axes, self.runner = tuple(axes), runner
        masses = coefficients * reduce(np.multiply.outer, [axis.areas for axis in axes])
        total = masses.sum()
        self.coefficients, self.masses = coefficients / total, masses / total

    def _evaluate(self, values: Floats, x: Floats, orders: Sequence[int]) -> Floats:
        x, out, packed = contiguous(x), np.empty(x.shape[1]), [axis.packed for axis in self.axes]

        def work(rows: slice) -> None:
            if len(packed) == 1:
                _native.quadratic.evaluate(packed[0], orders[0], values, x[0, rows], out[rows])
                return
            _native.quadratic.evaluate_pairs(
                packed[0],
                orders[0],
                packed[1],
                orders[1],
                values,
                x[0, rows],
                x[1, rows],
                out[rows],
            )

        self.runner.map(work, len(out), QUERY_COSTS[len(packed)])
        return out

    @cached_property
    def _padded(self) -> Floats:
        return _after_zeros(self.coefficients)

    @cached_property
    def _running_masses(self) -> Floats:
        return _after_zeros(reduce(np.cumsum, range(len(self.axes)), self.masses))

    @cached_property
    def _negated(self) -> Spline:
        axes = [axis.negated() for axis in self.axes]
        return Spline(axes, np.flip(self.coefficients), self.runner)

    def pdf(self, x: Floats) -> Floats:
        return self._evaluate(self._padded, x, [0] * len(self.axes))

    def logpdf(self, x: Floats) -> Floats:
        """Tails are taken in logarithms where they would underflow."""
        heights = self.pdf(x)
        far = np.flatnonzero(heights < MIN_HEIGHT)
        with np.errstate(divide="ignore"):
            logs = np.log(heights, out=heights)
            if len(far):
                tails = sum(
                    axis.log_tails(row) for axis, row in zip(self.axes, x[:, far], strict=True)
                )
                logs[far] = np.log(self.pdf(self._nearest_inside(x[:, far]))) + tails
        return logs

    def derivative(self, x: Floats, order: int) -> Floats:
        orders = order * np.eye(len(self.axes), dtype=int)
        return np.array([self._evaluate(self._padded, x, each) for each in orders.tolist()])

    def cdf(self, x: Floats) -> Floats:
        masses = self._evaluate(self._running_masses, x, [INTEGRAL] * len(self.axes))
        return masses.clip(0, 1, out=masses)

    def sf(self, x: Floats) -> Floats:
        """The cdf of the negated values, which keeps the digits of a small tail."""
        return self._negated.cdf(-x)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        chosen = np.unravel_index(
            weighted_choice(self.masses.ravel(), size, rng), self.masses.shape
        )
        return np.array([axis.draw(k, rng) for axis, k in zip(self.axes, chosen, strict=True)])

    def _nearest_inside(self, x: Floats) -> Floats:
        pairs = zip(self.axes, x, strict=True)
        return np.array([row.clip(axis.edges[0], axis.edges[-1]) for axis, row in pairs])

    def smooth(self, values: Floats, x: Floats) -> Floats:
        """Another spline on the same cells, which stays level beyond them."""
        return self._evaluate(_after_zeros(values), self._nearest_inside(x), [0] * len(self.axes))

    def basis_at(self, j: int, value: float) -> Floats:
        """The height of each of column j's basis functions, up to a factor in the tails."""
        axis, size = self.axes[j], len(self.axes[j].areas)
        line = Spline([axis], np.ones(size), self.runner)
        first = int(np.searchsorted(axis.edges[1:-1], value, "right"))
        heights = np.zeros(size)
        for k in range(first, first + 3):
            heights[k] = line.smooth(1.0 * (np.arange(size) == k), np.array([[value]])).item()
        return heights


def _after_zeros(values: Floats) -> Floats:
    padded = np.zeros([size + 1 for size in values.shape])
    padded[(slice(1, None),) * values.ndim] = values
    return padded
