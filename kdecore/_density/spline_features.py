"""Where a spline density of one column has its detail."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._density.density import Features, Purpose
from kdecore._density.spline import Spline
from kdecore._native.arrays import Floats, linspace

OUT_OF_VIEW = 2e-5  # the mass that may lie beyond each of the natural ends
NEAR = 10  # a reach up to here asks for those ends, and a longer one for all of the tails
# Shares of a tail, at points between which it is nearly straight; then on to the least float.
NEAR_TAIL = 0.6 ** np.arange(1, 41)
FAR_TAIL = 10.0 ** -np.arange(10, 310, 3)
PIECES = {"integral": 6, "band": 1, "surface": 1, "modes": 4}  # to a cell, on uneven axes
TRAPEZOID_ERROR = 2e-4  # in the mass up to any node, under which even nodes will do


class SplineFeatures(Features):
    """`h` is the median local bandwidth. The natural ends follow the mass, and not h."""

    has_kinks, margin = False, 0.05  # which is only for the room around a cropped view

    def __init__(self, spline: Spline, data: Dataset, bandwidth: Callable[[], float]) -> None:
        self.spline, (self.axis,), self.data, self._bandwidth = spline, spline.axes, data, bandwidth

    @cached_property
    def h(self) -> float:  # type: ignore[override]
        return self._bandwidth()

    @cached_property
    def _knots(self) -> Floats:
        return np.unique(np.concatenate([self.axis.edges, self.axis.tail_points(NEAR_TAIL)]))

    @cached_property
    def _natural_ends(self) -> tuple[float, float]:
        ((low,), (high,)), (below, above) = self.data.scan(), map(self._natural_end, (0, 1))
        return min(low, below), max(high, above)

    def _natural_end(self, side: int) -> float:
        way = -1 if side else 1
        masses, edges = self.spline.masses[::way], self.axis.edges[::way]
        if (in_tail := masses.item(0) * self.axis.tail_shares[side]) > OUT_OF_VIEW:
            return self.axis.tail_points(np.array([OUT_OF_VIEW / in_tail])).item(side)
        # A basis function starts two edges before its own number.
        return edges.item(max(int(masses.cumsum().searchsorted(OUT_OF_VIEW)) - 2, 0))

    def span(self, reach: float) -> tuple[float, float]:
        if reach == 0:
            (low,), (high,) = self.data.scan()
            return low, high
        if reach <= NEAR:
            return self._natural_ends
        low, high = self.axis.tail_points(FAR_TAIL[-1:]).tolist()
        if reach == math.inf:
            low, high = -reach if self.axis.tails[0] else low, reach if self.axis.tails[1] else high
        return low, high

    def rough_quantiles(self, shares: Floats) -> Floats:
        return np.interp(shares, self.spline.cdf(self._knots[None]), self._knots)

    def noise_floor(self) -> float:
        """A quarter of a row, spread over the data's whole range."""
        low, high = self._natural_ends
        return 0.25 / (high - low) / self.data.n_eff

    def cdf_nodes(self, steps: int) -> Floats:
        return np.unique(np.append(_split(self._knots, 4), self.axis.tail_points(FAR_TAIL)))

    def nodes(
        self, ends: tuple[float, float], purpose: Purpose, counts: tuple[int, int], max_step: float
    ) -> tuple[Floats, bool]:
        (low, high), (count, max_even_count) = ends, counts
        count = max(count, math.ceil(min((high - low) / max_step + 1, max_even_count)))
        if purpose != "modes":
            size = count
            while size <= max_even_count:
                if self._resolves(x := linspace(low, high, size)):
                    return x, True
                size *= 4 if purpose == "integral" else 2
        even, knots = linspace(low, high, count), _split(self._knots, PIECES[purpose])
        return np.unique(np.append(even, knots[(knots > low) & (knots < high)])), False

    def _resolves(self, x: Floats) -> bool:
        """Whether the trapezoid rule on these even nodes follows the cdf."""
        heights, masses = self.spline.pdf(x[None]), self.spline.cdf(x[None])
        sums = np.cumsum(heights[1:] + heights[:-1]) * ((x[-1] - x[0]) / (len(x) - 1) / 2)
        return bool(np.abs(sums - (masses[1:] - masses[0])).max() < TRAPEZOID_ERROR)


def _split(knots: Floats, pieces: int) -> Floats:
    inner = knots[:-1, None] + np.diff(knots)[:, None] * (np.arange(pieces) / pieces)
    return np.append(inner, knots[-1])
