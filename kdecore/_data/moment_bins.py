"""One column reduced to cells, each of which keeps the first four moments of its rows."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from kdecore import _native
from kdecore._data.points import Points
from kdecore._native.arrays import Array, Floats, contiguous

SINGLE_VALUE = 1e-9  # a cell's variance, in squared steps, that is only rounding


def power_of_two(limit: float) -> float:
    """The largest power of two that is at most `limit`, and whose reciprocal is finite."""
    return math.ldexp(0.5, math.frexp(max(limit, 1e-307))[1])


class MomentBins:
    """The occupied cells in ascending order, as src/binning.pyx defines them.

    Steps are powers of two and cells are anchored at 0, so cells coarsen and merge exactly.
    """

    def __init__(self, step: float, edges: Floats, moments: Floats) -> None:
        self.step, self.edges, self.moments = step, edges, moments
        self._points: dict[float, Points] = {}

    def __getstate__(self) -> tuple[float, Floats, Floats]:
        return self.step, self.edges, self.moments

    def __setstate__(self, state: tuple[float, Floats, Floats]) -> None:
        """Arrays from another Dask worker lie in its message, where they need not be aligned."""
        step, edges, moments = state
        MomentBins.__init__(self, step, contiguous(edges), contiguous(moments))

    def __len__(self) -> int:
        return len(self.edges)

    @staticmethod
    def _regroup(edges: Floats, moments: Floats | None, step: float, new_step: float) -> MomentBins:
        new_edges, new_moments = np.empty(len(edges)), np.empty((len(edges), 4))
        count = _native.cells.regroup(edges, moments, step, new_step, new_edges, new_moments)
        return MomentBins(new_step, new_edges[:count].copy(), new_moments[:count].copy())

    @staticmethod
    def of_points(points: Points, step: float) -> MomentBins:
        points = points.sorted()
        weights = None if points.weights is None else points.weights[:, None]
        return MomentBins._regroup(points.x[0], weights, 0.0, step)

    def coarsen(self, step: float) -> MomentBins:
        if step <= self.step:
            return self
        return MomentBins._regroup(self.edges, self.moments, self.step, step)

    def select(self, index: Array) -> MomentBins:
        return MomentBins(self.step, self.edges[index], self.moments[index])

    def find(self, values: Floats) -> Array:
        """The cells that hold these values, which may have been rounded to just below an edge."""
        return np.searchsorted(self.edges, values + 1e-6 * self.step, "right") - 1

    def locate(self, shares: Floats) -> tuple[Array, Floats]:
        """The cell of each quantile, and the share of that cell's weight that lies below it."""
        totals = self.running_masses
        index = np.searchsorted(totals, shares * totals[-1]).clip(max=len(self) - 1)
        return index, 1 - (totals[index] - shares * totals[-1]) / self.masses[index]

    @staticmethod
    def merge(parts: Sequence[MomentBins]) -> MomentBins:
        """All the cells together, at the coarsest of their steps."""
        if len(parts) == 1:
            return parts[0]
        step = max(part.step for part in parts)
        return reduce(MomentBins._add, (part.coarsen(step) for part in reversed(parts)))

    def _add(self, other: MomentBins) -> MomentBins:
        size = len(self) + len(other)
        edges, moments = np.empty(size), np.empty((size, 4))
        count = _native.cells.merge(
            self.edges, self.moments, other.edges, other.moments, edges, moments
        )
        return MomentBins(self.step, edges[:count], moments[:count])

    def points(self, slack: float = math.inf) -> Points:
        """Points that give the rows' sum of any function that is cubic within each cell.

        There are two to a cell, with positive weights, unless float64 cannot place them within
        `slack` steps: then there are four, and some weights may be negative.
        """
        if slack not in self._points:
            x, masses = np.empty(4 * len(self)), np.empty(4 * len(self))
            count = _native.cells.quadrature(self.edges, self.moments, self.step, slack, x, masses)
            self._points[slack] = Points(x[None, :count], masses[:count], ordered=True)
        return self._points[slack]

    @cached_property
    def masses(self) -> Floats:
        return self.moments[:, 0].copy()

    @cached_property
    def running_masses(self) -> Floats:
        return self.masses.cumsum()

    @cached_property
    def offsets(self) -> Floats:
        """Each cell's mean, in steps from its edge."""
        return self.moments[:, 1] / self.masses + 0.5

    @cached_property
    def means(self) -> Floats:
        return self.edges + self.offsets * self.step

    @cached_property
    def variances(self) -> Floats:
        """Within each cell, in squared steps."""
        mean = self.moments[:, 1] / self.masses
        return np.maximum(self.moments[:, 2] / self.masses - mean * mean, 0)
