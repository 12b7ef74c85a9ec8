"""Means over all pairs of rows of one column: exactly, or from the distances on a lattice."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kdecore._data.boundary import fold_kernel, pair_sets, reflect_points
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points
from kdecore._data.rows import FINE_BINS_PER_BANDWIDTH
from kdecore._data.scatter import scatter
from kdecore._kernels.functions import KernelFunction, PiecewisePolynomial
from kdecore._kernels.splines import SPLINE_ORDER, spline_basis, spline_prefilter
from kdecore._native.arrays import Floats
from kdecore._native.filters import correlate
from kdecore._sums.near_sums import sum_over_pairs
from kdecore._sums.sweep import sweep

TABLE_RATIO = 4  # of the widest to the narrowest bandwidth that one table of distances serves
PAIR_REACH = 9.5  # bandwidths at which even a Gaussian's 14th derivative is negligible
BLOCK_NODES = 2**15  # of a block of the lattice, so that it stays in cache


class PairMeans(ABC):
    """Weighted means of function((x[i] - x[j]) / h) / h over pairs, with lengths in `unit`s."""

    def __init__(self, data: Dataset, unit: float) -> None:
        self.data, self.unit, self.n = data, unit, data.n_eff

    @abstractmethod
    def _sum(self, function: KernelFunction, h: float) -> float:
        """Over all ordered pairs, a row with itself included, with h in the data's units."""

    def mean(self, function: KernelFunction, h: float) -> float:
        """Over all pairs, a row with itself included."""
        return self._sum(function, h * self.unit) / self.data.total**2 / h

    def mean_off_diagonal(self, function: KernelFunction, h: float, tied_share: float = 0) -> float:
        """Over pairs of different rows. Those in `tied_share` of all pairs count as zero."""
        own = (1 / self.n + tied_share) * function.centre / h
        return (self.mean(function, h) - own) / (1 - 1 / self.n)


class ExactPairs(PairMeans):
    """Every pair, in O(n**2) time."""

    def _sum(self, function: KernelFunction, h: float) -> float:
        return exact_pair_sum(self.data, [function], np.array([h]))


def exact_pair_sum(data: Dataset, functions: Sequence[KernelFunction], h: Floats) -> float:
    """The sum of a product over all ordered pairs of a row and a row or its image."""
    product, rows = fold_kernel(functions, h.tolist(), data.boundaries), data.points()
    others = 2 * product.height * sum_over_pairs(rows, product, data.runner)
    return others + float(np.sum(np.square(rows.masses) * product.diagonal(rows.x)))


class LatticePairs(PairMeans):
    """The weight of the pairs at each distance, tabulated once for each range of bandwidths."""

    def __init__(self, data: Dataset, unit: float, tied: bool = False) -> None:
        super().__init__(data, unit)
        self.tied = tied
        self._narrowest = unit * self.n**-0.2 * 8 / FINE_BINS_PER_BANDWIDTH
        self._tables: dict[tuple[int, bool], tuple[Floats, Floats]] = {}

    def _sum(self, function: KernelFunction, h: float) -> float:
        compact = isinstance(function, PiecewisePolynomial)
        if compact and (self.tied or not self.data.statistics.cell_width):
            return self._swept(function, h)
        level = math.floor(math.log(h * function.width / self._narrowest, TABLE_RATIO))
        if (level, compact) not in self._tables:
            tabulate = self._kinked_table if compact else self._smooth_table
            self._tables[level, compact] = tabulate(self._narrowest * TABLE_RATIO**level)
        distances, weights = self._tables[level, compact]
        if not isinstance(function, PiecewisePolynomial):
            return float(function.table(distances[:1], distances, h)[0] @ weights)
        # Integrating by parts twice moves the function's kinks onto the weights, which are smooth.
        steps = h / distances[1]
        values = function.tail.tail.table(distances[:1], distances, h)[0]
        bends = np.diff(weights, 2, prepend=weights[1], append=0)
        others = steps**2 * (2 * values @ bends - values[0] * bends[0])
        others += steps * weights[0] * 2 * function.tail.centre
        return float(others) + self.data.total**2 / self.n * function.centre

    def _swept(self, function: KernelFunction, h: float) -> float:
        """Exact for kinked functions on rows, or on cells that each hold one tied value."""
        points = self.data.statistics.points
        sources = reflect_points(points, self.data.boundaries, [h * function.pieces]).sorted()
        sums = sweep(sources, function, h, points.x[0], self.data.runner)
        return float(np.einsum("i,i", sums, points.masses))

    def _smooth_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step, lags = narrowest / 4, math.ceil(4 * TABLE_RATIO * PAIR_REACH)
        weights = self._lags(self.data.points(narrowest / 8, 1e-7), step, lags, 2 * SPLINE_ORDER, 0)
        weights[1:] *= 2
        return np.arange(len(weights)) * step, weights

    def _kinked_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step, lags = narrowest / 32, 32 * TABLE_RATIO * 2 + 2
        own = self.data.total**2 / self.n  # a row with itself is a spike, so it is kept apart
        # Summing by parts joins the weights with straight lines: one more spline, of order 2.
        weights = self._lags(self.data.points(step, 1e-7), step, lags, 2 * SPLINE_ORDER + 2, own)
        return np.arange(len(weights)) * step, weights

    def _lags(self, points: Points, step: float, lags: int, order: int, own: float) -> Floats:
        """The weight of ordered pairs at 0 to `lags` steps, less `own` at distance 0."""
        prefilter = spline_prefilter(order)
        half = lags + len(prefilter) // 2
        weights = np.zeros(2 * half + 1)
        weights[half - SPLINE_ORDER + 1 : half + SPLINE_ORDER] -= own * _SELF_PAIR
        for factor, part in pair_sets(points.sorted(), self.data.boundaries, [lags * step]):
            weights += factor * _smoothed_lags(part.sorted(), step, half, self.data)
        return np.convolve(weights, prefilter, "valid")[lags:].copy()


def _smoothed_lags(points: Points, step: float, half: int, data: Dataset) -> Floats:
    """The weight of ordered pairs at -half to half steps, as two splines smooth it."""
    # Gaps past the kernel's reach are shortened to it, so that outliers cost nothing.
    gaps = np.minimum(np.diff(points.x[0]), (half + SPLINE_ORDER) * step) / step
    positions = np.zeros(points.n)
    np.cumsum(gaps, out=positions[1:])
    weights = np.zeros(2 * half + 1)
    # A point with no neighbour in reach pairs only with itself.
    far = np.concatenate([[True], gaps > half + SPLINE_ORDER - 1, [True]])
    alone = far[:-1] & far[1:]
    masses = points.masses
    if np.count_nonzero(alone) > 16:
        weights[half - SPLINE_ORDER + 1 : half + SPLINE_ORDER] = (
            np.square(masses[alone]).sum() * _SELF_PAIR
        )
        positions = (positions - np.cumsum(alone) * (half + SPLINE_ORDER))[~alone]
        masses = masses[~alone]
    if len(positions):
        weights += _autocorrelation(positions - positions[0], masses, half, data)
    return weights


def _autocorrelation(positions: Floats, masses: Floats, half: int, data: Dataset) -> Floats:
    """Lags -half to half of the lattice on which ascending points are spread, block by block."""
    lags = np.zeros(half + 1)
    length = int(positions[-1]) + SPLINE_ORDER
    for start in range(0, length, BLOCK_NODES):
        size = min(BLOCK_NODES, length - start)
        rows = slice(*np.searchsorted(positions, [start - SPLINE_ORDER, start + size + half]))
        part = Points(positions[None, rows], masses[rows])
        origin, shape = (
            np.array([start - SPLINE_ORDER], dtype=float),
            [size + half + 2 * SPLINE_ORDER],
        )
        lattice = scatter(part, origin, np.ones(1), shape, data.runner)[SPLINE_ORDER:-SPLINE_ORDER]
        lags += correlate(lattice, lattice[:size], 0, data.runner)
    return np.concatenate([lags[:0:-1], lags])


def _self_pair() -> Floats:
    """The mean autocorrelation of one point's spline, over its offsets in a cell."""
    nodes, weights = np.polynomial.legendre.leggauss(SPLINE_ORDER)
    splines = np.vander((nodes + 1) / 2, SPLINE_ORDER, increasing=True) @ spline_basis(SPLINE_ORDER)
    return weights / 2 @ np.array([np.convolve(spline, spline[::-1]) for spline in splines])


_SELF_PAIR = _self_pair()
