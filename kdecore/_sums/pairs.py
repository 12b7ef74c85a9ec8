"""Means over pairs of rows: the interface, exact sums, and a lattice for one column."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kdecore import _native
from kdecore._data.boundary import fold_kernel, pair_sets, reflect_points
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points
from kdecore._kernels.functions import KernelFunction, PiecewisePolynomial
from kdecore._kernels.splines import SPLINE_ORDER, spline_basis, spline_prefilter, spline_self_pair
from kdecore._native.arrays import Floats
from kdecore._sums.near_sums import sum_over_pairs
from kdecore._sums.sweep import sweep

POINT_SLACK = 1e-7  # of `Dataset.points`: below the lattice's own error

Functions = Sequence[KernelFunction]  # one for each column
Widths = Sequence[float] | Floats  # likewise


class PairSums(ABC):
    """Weighted means over pairs of rows of the product over columns of function(gap / h) / h.

    Bandwidths are in each column's `units`, so that their high powers cannot overflow. An
    implementation gives only `_sum`: which pairs there are, and their weight, are settled here.
    """

    gaussian_only = False  # whether a rule must use the Gaussian in place of any other kernel

    def __init__(self, data: Dataset, units: Sequence[float]) -> None:
        self.data, self.units, self.n = data, units, data.n_eff

    @abstractmethod
    def _sum(self, functions: Functions, h: list[float]) -> float:
        """Over all ordered pairs, a row with itself included, with h in the data's units."""

    def prepare(self, narrowest: Floats, widest: Floats) -> None:  # noqa: B027
        """Get ready for Gaussians in this range, over which the means are then smooth in h."""

    def mean(self, functions: Functions, h: Widths) -> float:
        """Over all pairs, a row with itself included."""
        total = self._sum(functions, list(map(operator.mul, h, self.units, strict=True)))
        return total / self.data.total**2 / math.prod(h)

    def mean_off_diagonal(self, functions: Functions, h: Widths, tied_share: float = 0) -> float:
        """Over pairs of different rows. Those in `tied_share` of all pairs count as zero."""
        centre = math.prod(function.centre for function in functions) / math.prod(h)
        return (self.mean(functions, h) - (1 / self.n + tied_share) * centre) / (1 - 1 / self.n)


class ExactPairs(PairSums):
    """Every pair, in O(n**2) time."""

    def __init__(self, data: Dataset, units: Sequence[float], gaussian_only: bool) -> None:
        super().__init__(data, units)
        self.gaussian_only = gaussian_only

    def _sum(self, functions: Functions, h: list[float]) -> float:
        return exact_pair_sum(self.data.coarsened(h), functions, h)


def exact_pair_sum(data: Dataset, functions: Functions, h: list[float]) -> float:
    """The sum of a product over all ordered pairs of a row and a row or its image."""
    product, rows = fold_kernel(functions, h, data.boundaries), data.points()
    others = 2 * product.height * sum_over_pairs(rows, product, data.runner)
    return others + float(np.sum(np.square(rows.masses) * product.diagonal(rows.x)))


class LatticePairs(PairSums):
    """One column's weight of pairs at each distance, tabulated for each range of bandwidths."""

    def __init__(self, data: Dataset, units: Sequence[float], is_rounded: bool) -> None:
        super().__init__(data, units)
        self.is_rounded = is_rounded
        self._tables: dict[tuple[float, bool], tuple[Floats, Floats]] = {}

    def _sum(self, functions: Functions, h: list[float]) -> float:
        (function,), (width,) = functions, h
        is_compact = function.is_compact
        if is_compact and (self.is_rounded or not self.data.statistics.cell_width):
            return self._swept(function, width)
        distances, weights = self.table(width * function.width, is_compact)
        if not is_compact:
            return float(function.table(distances[:1], distances, width)[0] @ weights)
        # Integrating by parts twice moves the function's kinks onto the weights, which are smooth.
        assert isinstance(function, PiecewisePolynomial)
        steps = width / distances[1]
        values = function.tail.tail.table(distances[:1], distances, width)[0]
        differences = np.diff(weights, 2, prepend=weights[1], append=0)
        others = steps**2 * (2 * values @ differences - values[0] * differences[0])
        others += steps * weights[0] * 2 * function.tail.centre
        return float(others) + self.data.total**2 / self.n * function.centre

    def table(self, h: float, is_compact: bool) -> tuple[Floats, Floats]:
        """Distances, and the weight of the pairs at each, that serve this bandwidth."""
        narrowest = _native.rules.narrowest_served(h, self.units[0], self.n)
        if (narrowest, is_compact) not in self._tables:
            tabulate = self._kinked_table if is_compact else self._smooth_table
            self._tables[narrowest, is_compact] = tabulate(narrowest)
        return self._tables[narrowest, is_compact]

    def _swept(self, function: KernelFunction, h: float) -> float:
        """Exact for kinked functions on rows, or on cells that each hold one tied value."""
        points = self.data.statistics.points
        sources = reflect_points(
            points, self.data.boundaries, [h * function.support_radius]
        ).sorted()
        sums = sweep(sources, function, h, points.x[0], self.data.runner)
        return float(np.einsum("i,i", sums, points.masses))

    def _smooth_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step, lags = narrowest / _native.rules.TABLE_STEPS, _native.rules.TABLE_LAGS
        points = self.data.points(narrowest / 8, POINT_SLACK)
        weights = self._lags(points, step, lags, 2 * SPLINE_ORDER, 0)
        weights[1:] *= 2  # for the pairs in the other order
        return np.arange(len(weights)) * step, weights

    def _kinked_table(self, narrowest: float) -> tuple[Floats, Floats]:
        step = narrowest / 32
        lags = 32 * _native.rules.TABLE_RATIO * 2 + 2  # K * K reaches 2 bandwidths
        own = self.data.total**2 / self.n  # a row with itself is a spike, so it is kept apart
        # Summing by parts joins the weights with straight lines: one more spline, of order 2.
        order = 2 * SPLINE_ORDER + 2
        weights = self._lags(self.data.points(step, POINT_SLACK), step, lags, order, own)
        return np.arange(len(weights)) * step, weights

    def _lags(self, points: Points, step: float, lags: int, order: int, own: float) -> Floats:
        """The weight of ordered pairs at 0 to `lags` steps, less `own` at distance 0."""
        prefilter = spline_prefilter(order)
        half = lags + len(prefilter) // 2
        weights, found = np.zeros(2 * half + 1), np.empty(2 * half + 1)
        weights[half - SPLINE_ORDER + 1 : half + SPLINE_ORDER] -= own * spline_self_pair()
        basis, self_pair = spline_basis(SPLINE_ORDER), spline_self_pair()[SPLINE_ORDER - 1 :]
        for factor, part in pair_sets(points.sorted(), self.data.boundaries, [lags * step]):
            part = part.sorted()
            _native.rules.smoothed_lags(part.x[0], part.weights, step, basis, self_pair, found)
            weights += factor * found
        return np.convolve(weights, prefilter, "valid")[lags:].copy()
