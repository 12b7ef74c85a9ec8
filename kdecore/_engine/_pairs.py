"""Means over all pairs of rows of one column: exactly, or from the distances on a lattice."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kdecore._engine._summary import SURVEY_CELLS, Summary
from kdecore._engine._walls import fold, mirror, pair_sets
from kdecore._shapes import Compact, Shape
from kdecore._types import Floats, lazy
from kdecore.core._convolution import correlate
from kdecore.core._points import Points, sum_over_pairs
from kdecore.core._splines import WIDTH, basis, sharpener, spread
from kdecore.core._sweep import sweep

BAND_RATIO = 4  # of the widest to the narrowest bandwidth that one table of distances serves
REACH = 9.5  # bandwidths at which even a Gaussian's 14th derivative is negligible
MOST_NODES = 2**15  # of a block of the lattice, so that it stays in cache


class PairMeans(ABC):
    """Weighted means of shape((x[i] - x[j]) / h) / h over pairs, with lengths in `unit`s."""

    def __init__(self, summary: Summary, unit: float) -> None:
        self.summary, self.unit, self.n = summary, unit, summary.size

    @abstractmethod
    def _sum(self, shape: Shape, h: float) -> float:
        """Over all ordered pairs, a row with itself included, with h in the data's units."""

    def mean(self, shape: Shape, h: float) -> float:
        """Over all pairs, a row with itself included."""
        return self._sum(shape, h * self.unit) / self.summary.total**2 / h

    def mean_off_diagonal(self, shape: Shape, h: float, tied_share: float = 0) -> float:
        """Over pairs of different rows. Those in `tied_share` of all pairs count as zero."""
        own = (1 / self.n + tied_share) * shape.centre / h
        return (self.mean(shape, h) - own) / (1 - 1 / self.n)


class ExactPairs(PairMeans):
    """Every pair, in O(n**2) time."""

    def _sum(self, shape: Shape, h: float) -> float:
        return exact_sum(self.summary, [shape], np.array([h]))


def exact_sum(summary: Summary, shapes: Sequence[Shape], h: Floats) -> float:
    """The sum of a product over all ordered pairs of a row and a row or its image."""
    product, rows = fold(shapes, h.tolist(), summary.walls), summary.rows
    others = 2 * product.height * sum_over_pairs(rows, product, summary.runner)
    return others + float(np.sum(np.square(rows.masses) * product.diagonal(rows.x)))


class LatticePairs(PairMeans):
    """The weight of the pairs at each distance, tabulated once for each band of bandwidths."""

    def __init__(self, summary: Summary, unit: float, tied: bool = False) -> None:
        super().__init__(summary, unit)
        self.tied = tied
        self._narrowest = unit * self.n**-0.2 * 8 / SURVEY_CELLS
        self._tables: dict[tuple[int, bool], tuple[Floats, Floats]] = {}

    def _sum(self, shape: Shape, h: float) -> float:
        compact = isinstance(shape, Compact)
        if compact and (self.tied or not self.summary.binned):
            return self._swept(shape, h)
        band = math.floor(math.log(h * shape.width / self._narrowest, BAND_RATIO))
        if (band, compact) not in self._tables:
            tabulate = self._kinked_table if compact else self._smooth_table
            self._tables[band, compact] = tabulate(self._narrowest * BAND_RATIO**band)
        distances, weights = self._tables[band, compact]
        if not isinstance(shape, Compact):
            return float(shape.table(distances[:1], distances, h)[0] @ weights)
        # Integrating by parts twice moves the shape's kinks onto the weights, which are smooth.
        steps = h / distances[1]
        values = shape.tail.tail.table(distances[:1], distances, h)[0]
        bends = np.diff(weights, 2, prepend=weights[1], append=0)
        others = steps**2 * (2 * values @ bends - values[0] * bends[0])
        others += steps * weights[0] * 2 * shape.tail.centre
        return float(others) + self.summary.total**2 / self.n * shape.centre

    def _swept(self, shape: Shape, h: float) -> float:
        """Exact for kinked shapes on rows, or on cells that each hold one tied value."""
        points = self._sorted_points
        sources = mirror(points, self.summary.walls, [h * shape.pieces]).sorted()
        sums = sweep(sources, shape, h, points.x[0], self.summary.runner)
        return float(np.einsum("i,i", sums, points.masses))

    @lazy
    def _sorted_points(self) -> Points:
        return self.summary.survey.points() if self.summary.binned else self.summary.rows.sorted()

    def _smooth_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step, lags = narrowest / 4, math.ceil(4 * BAND_RATIO * REACH)
        weights = self._lags(self.summary.points(narrowest / 8, 1e-7), step, lags, 2 * WIDTH, 0)
        weights[1:] *= 2
        return np.arange(len(weights)) * step, weights

    def _kinked_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step, lags = narrowest / 32, 32 * BAND_RATIO * 2 + 2
        own = self.summary.total**2 / self.n  # a row with itself is a spike, so it is kept apart
        # Summing by parts joins the weights with straight lines: one more spline, of order 2.
        weights = self._lags(self.summary.points(step, 1e-7), step, lags, 2 * WIDTH + 2, own)
        return np.arange(len(weights)) * step, weights

    def _lags(self, points: Points, step: float, lags: int, order: int, own: float) -> Floats:
        """The weight of ordered pairs at 0 to `lags` steps, less `own` at distance 0."""
        sharpen = sharpener(order)
        half = lags + len(sharpen) // 2
        weights = np.zeros(2 * half + 1)
        weights[half - WIDTH + 1 : half + WIDTH] -= own * _SELF_PAIR
        for factor, part in pair_sets(points.sorted(), self.summary.walls, [lags * step]):
            weights += factor * _blurred_lags(part.sorted(), step, half, self.summary)
        return np.convolve(weights, sharpen, "valid")[lags:].copy()


def _blurred_lags(points: Points, step: float, half: int, summary: Summary) -> Floats:
    """The weight of ordered pairs at -half to half steps, as two splines blur it."""
    # Gaps past the kernel's reach are shortened to it, so that outliers cost nothing.
    gaps = np.minimum(np.diff(points.x[0]), (half + WIDTH) * step) / step
    positions = np.zeros(points.n)
    np.cumsum(gaps, out=positions[1:])
    weights = np.zeros(2 * half + 1)
    # A point with no neighbour in reach pairs only with itself.
    far = np.concatenate([[True], gaps > half + WIDTH - 1, [True]])
    alone = far[:-1] & far[1:]
    masses = points.masses
    if np.count_nonzero(alone) > 16:
        weights[half - WIDTH + 1 : half + WIDTH] = np.square(masses[alone]).sum() * _SELF_PAIR
        positions = (positions - np.cumsum(alone) * (half + WIDTH))[~alone]
        masses = masses[~alone]
    if len(positions):
        weights += _autocorrelation(positions - positions[0], masses, half, summary)
    return weights


def _autocorrelation(positions: Floats, masses: Floats, half: int, summary: Summary) -> Floats:
    """Lags -half to half of the lattice on which ascending points are spread, block by block."""
    lags = np.zeros(half + 1)
    length = int(positions[-1]) + WIDTH
    for start in range(0, length, MOST_NODES):
        size = min(MOST_NODES, length - start)
        rows = slice(*np.searchsorted(positions, [start - WIDTH, start + size + half]))
        part = Points(positions[None, rows], masses[rows])
        origin, shape = np.array([start - WIDTH], dtype=float), [size + half + 2 * WIDTH]
        lattice = spread(part, origin, np.ones(1), shape, summary.runner)[WIDTH:-WIDTH]
        lags += correlate(lattice, lattice[:size], 0, summary.runner)
    return np.concatenate([lags[:0:-1], lags])


def _self_pair() -> Floats:
    """The mean autocorrelation of one point's spline, over its offsets in a cell."""
    nodes, weights = np.polynomial.legendre.leggauss(WIDTH)
    splines = np.vander((nodes + 1) / 2, WIDTH, increasing=True) @ basis(WIDTH)
    return weights / 2 @ np.array([np.convolve(spline, spline[::-1]) for spline in splines])


_SELF_PAIR = _self_pair()
