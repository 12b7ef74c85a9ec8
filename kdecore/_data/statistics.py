"""The moments, quantiles and ties of one column, without sorting a long one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._data.dataset import Dataset
from kdecore._data.heaps import NO_HEAPS, Heaps, find_heaps
from kdecore._data.moment_bins import MomentBins
from kdecore._data.points import Points
from kdecore._data.spans import Spans, run_starts, spans_of_cells, spans_of_rows
from kdecore._native.arrays import Array, Floats

IQR_OF_NORMAL = _native.rules.IQR_OF_NORMAL
MAX_CELL_SHARE = 0.005  # of the rows: five times what a normal density's peak puts in one
MAX_OPENED_HEAPS = 4  # the greatest, which may be point masses
QUARTILES = np.array([0.25, 0.75])
MOSTLY_ONE_VALUE = 1e-3  # the variance in a cell, in squared steps, of tied rows among a few strays


class Ties(NamedTuple):
    """Distinct values in ascending order, and the number of rows at each.

    On a long column they are cells, not all of which hold a `single` value. A gap of up to
    `min_gap` may then be only that between cells.
    """

    values: Floats
    counts: Floats
    single: Array
    min_gap: float


class Statistics(ABC):
    """Statistics of one column, each worked out when first asked for."""

    value_error = 0.0  # the most that a span of one value is off by

    def __init__(self, data: Dataset, points: Points, cell_width: float) -> None:
        self.data = data
        self.points = points  # sorted, with the column's first four moments
        self.cell_width = cell_width  # the most that those lie from the rows that they stand for
        (self.low,), (self.high,) = data.scan()
        self.range = self.high - self.low

    @abstractmethod
    def _deviations(self, unit: float) -> tuple[float, Floats, Floats, float]:
        """A central value; groups' offsets from it and masses; the sum of squares within them."""

    @abstractmethod
    def _distinct(self) -> Ties | None:
        """The distinct values, or None if no two rows are seen to be equal."""

    @property
    @abstractmethod
    def heaps(self) -> Heaps:
        """The values that hold far more rows than their neighbours, whatever their weights."""

    @abstractmethod
    def spans(self) -> Spans:
        """The column as finely as its shape needs."""

    @property
    @abstractmethod
    def row_counts(self) -> Points:
        """Sorted points, each with the number of observations that it stands for."""

    def near_median(self) -> Dataset | None:
        """The rows next to the median, if they may show ties that are finer than the cells."""
        return None

    @cached_property
    def _mean_and_variance(self) -> tuple[float, float]:
        """The mean, and the variance with divisor n in squared ranges, which cannot overflow."""
        unit, total = self.range or 1.0, self.data.total
        middle, z, masses, within = self._deviations(unit)
        mean = np.einsum("i,i", z, masses) / total
        z -= mean
        return float(middle + mean * unit), float(np.einsum("i,i,i", z, z, masses) + within) / total

    @property
    def mean(self) -> float:
        return self._mean_and_variance[0]

    @property
    def plain_sd(self) -> float:
        """With divisor n."""
        return math.sqrt(self._mean_and_variance[1]) * self.range

    @cached_property
    def sd(self) -> float:
        """With divisor n - 1. On a circle it is about the mean direction, so has no origin."""
        (boundary,) = self.data.boundaries
        sd = self._circular_sd(boundary.length) if boundary.periodic else self.plain_sd
        return sd / math.sqrt(1 - 1 / self.data.n_eff)

    def _circular_sd(self, period: float) -> float:
        turns, masses = self.points.x[0] / period, self.points.masses
        turns -= np.angle(np.einsum("i,i", np.exp(2j * np.pi * turns), masses)) / (2 * np.pi)
        turns -= np.rint(turns)
        return period * math.sqrt(np.einsum("i,i,i", turns, turns, masses) / self.data.total)

    def rough_quantiles(self, shares: Floats) -> Floats:
        """Quantiles to within a cell, which takes no pass over the rows."""
        weights = self.data.total * shares
        if self.points.weights is None:
            ranks = np.ceil(weights).astype(np.intp) - 1
        else:
            ranks = self._running_weights.searchsorted(weights)
        return self.points.x[0].take(ranks, mode="clip")

    @cached_property
    def _running_weights(self) -> Floats:
        return self.points.masses.cumsum()

    @cached_property
    def median(self) -> float:
        """To within a cell."""
        return self.rough_quantiles(np.array([0.5])).item()

    @cached_property
    def rough_iqr(self) -> float:
        low, high = self.rough_quantiles(QUARTILES).tolist()
        return high - low

    @cached_property
    def iqr(self) -> float:
        """The interquartile range: R's type 7, on rows repeated by their counts."""
        if self.data.has_sampling_weights and self.points.n < self.data.n_samples:
            return self.rough_iqr  # a point's weight is then no row's own
        low, high = (self.quantile(self.points, 0.0, q) for q in QUARTILES.tolist())
        return high - low

    def quantile(self, rows: Points, below: float, q: float) -> float:
        """From the sorted rows around a quantile, and the weight below them."""
        x, total = rows.x[0], self.data.total
        if rows.weights is not None and self.data.has_sampling_weights:
            tied = (x[1:] == x[:-1]).any()
            weights = rows.weights[np.lexsort([rows.weights, x])] if tied else rows.weights
            positions = below + np.cumsum(weights) - weights / 2
            first, last = self._end_weights
            return float(np.interp(first / 2 + q * (total - (first + last) / 2), positions, x))
        rank, share = divmod((total - 1) * q - below, 1)
        ranks = [int(rank), int(rank) + 1]
        if rows.weights is not None:
            ranks = np.searchsorted(np.cumsum(rows.weights), ranks, side="right").tolist()
        low, high = (x.item(min(rank, len(x) - 1)) for rank in ranks)
        return low + share * (high - low)

    @cached_property
    def _end_weights(self) -> tuple[float, float]:
        """The weights of the first and last row, in the order of (value, weight)."""
        rows = self.data.points()
        (low,), (high,) = rows.extent
        return rows.masses[rows.x[0] == low].min(), rows.masses[rows.x[0] == high].max()

    @cached_property
    def tied_share(self) -> float:
        """The share of the weight of all pairs that pairs of different, equal rows have."""
        rows = self.data.rows("ucv-untied").sorted()
        masses = np.add.reduceat(rows.masses, run_starts(rows.x[0]))
        return float(np.square(masses / self.data.total).sum()) - 1 / self.data.n_eff

    @cached_property
    def _distinct_values(self) -> Ties | None:
        return self._distinct()

    @property
    def has_ties(self) -> bool:
        return self._distinct_values is not None

    @cached_property
    def ties(self) -> Ties | None:
        """The distinct values, unless fewer than n / 2 ordered pairs of rows are tied."""
        if (ties := self._distinct_values) is None:
            return None
        pairs = np.einsum("i,i,i", ties.counts, ties.counts - 1, ties.single)
        return ties if pairs >= self.data.n_samples / 2 else None


class RowStatistics(Statistics):
    """From the sorted rows."""

    def __init__(self, data: Dataset) -> None:
        super().__init__(data, data.points().sorted(), 0.0)

    def _deviations(self, unit: float) -> tuple[float, Floats, Floats, float]:
        x = self.points.x[0]
        middle = x[len(x) // 2]
        return middle, (x - middle) / unit, self.points.masses, 0.0

    def spans(self) -> Spans:
        return spans_of_rows(self.points, self.data.has_sampling_weights)

    @cached_property
    def heaps(self) -> Heaps:
        ties = self._distinct_values
        return NO_HEAPS if ties is None else find_heaps(ties.values, ties.counts)

    @property
    def row_counts(self) -> Points:
        if self.data.has_sampling_weights:
            return Points(self.points.x, ordered=True)
        return self.points

    def _distinct(self) -> Ties | None:
        x, counted = self.points.x[0], not self.data.has_sampling_weights
        starts = run_starts(x)
        if len(starts) == self.data.n_samples == len(x):
            return None
        counts = np.add.reduceat(self.points.masses if counted else np.ones(len(x)), starts)
        return Ties(x[starts], counts, np.ones(len(starts), bool), 0.0)


class BinnedStatistics(Statistics):
    """From moment bins. Rounding finer than they are goes unseen, but is far below a bandwidth."""

    def __init__(self, data: Dataset, bins: MomentBins) -> None:
        super().__init__(data, bins.points(), bins.step)
        self.bins = bins

    @property
    @abstractmethod
    def unweighted_bins(self) -> MomentBins:
        """Cells with each observation counted once, whatever its weight."""

    @property
    @abstractmethod
    def repeats(self) -> Floats:
        """Values that are seen to repeat: a cell alone cannot tell."""

    def _deviations(self, unit: float) -> tuple[float, Floats, Floats, float]:
        bins = self.bins
        middle = bins.edges[len(bins) // 2]
        step = min(bins.step / unit, 1e100)  # whose square must be finite
        within = np.einsum("i,i", bins.variances, bins.masses) * step**2
        return middle, (bins.edges - middle + bins.offsets * bins.step) / unit, bins.masses, within

    def spans(self) -> Spans:
        bins, data = self.bins, self.data
        squares = data.squared.moment_bins(bins.step) if data.has_sampling_weights else bins
        spans = spans_of_cells(bins, squares, self.low, self.high)
        # The cells of poles, narrow clusters and heaps hide detail, so their rows are read again.
        hides_detail = bins.masses > MAX_CELL_SHARE * data.total
        hides_detail[bins.find(self.heaps.values[:MAX_OPENED_HEAPS])] = True
        is_one_value = spans.high == spans.low
        repeated = bins.find(self.repeats)
        exact = is_one_value[repeated]  # where a mean is rounded
        spans.low[repeated[exact]] = spans.high[repeated[exact]] = self.repeats[exact]
        hides_detail[repeated[exact]] = False
        if not hides_detail.any():
            return spans
        if (rows := data.rows_in_cells(bins.edges[hides_detail], bins.step)) is None:
            return spans
        opened = spans_of_rows(rows.sorted(), data.has_sampling_weights)
        return spans.where(~hides_detail).merged(opened)

    @abstractmethod
    def _piles_at_poles(self) -> Iterator[tuple[float, float]]:
        """Values and their rows, where so many others share the cell that it looks like a pole."""

    @cached_property
    def heaps(self) -> Heaps:
        bins = self.unweighted_bins
        heaps = find_heaps(bins.means, bins.masses, bins)
        for value, rows in self._piles_at_poles():
            (cell,) = bins.find(np.array([value]))
            heaps = heaps.with_pile(bins.means[cell], bins.masses[cell], rows)
        return heaps

    @property
    def row_counts(self) -> Points:
        bins = self.unweighted_bins
        return Points(bins.means[None], bins.masses, ordered=True)

    def _distinct(self) -> Ties | None:
        if not len(self.repeats):
            return None
        bins = self.unweighted_bins
        values, single = bins.means.copy(), bins.variances < MOSTLY_ONE_VALUE
        values[bins.find(self.repeats)] = self.repeats  # exactly, where a mean is rounded
        mostly_mixed = bins.masses[single].sum() < bins.masses.sum() / 2
        return Ties(values, bins.masses, single, 3 * bins.step if mostly_mixed else 0.0)
