"""The spread and the ties of one column, without sorting a long one."""

import math
from typing import NamedTuple

import numpy as np

from kdecore._data.binning import rows_between
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points
from kdecore._native.arrays import Array, Floats, lazy

SINGLE_VALUE = 1e-9  # a cell's variance, in squared steps, that is only rounding
MOSTLY_ONE_VALUE = 1e-3  # that of tied rows among a few strays


class Ties(NamedTuple):
    """Distinct values in ascending order, and the number of rows at each.

    On a long column they are cells, not all of which hold a `single` value. A gap of up to `blur`
    may then be only that between cells.
    """

    values: Floats
    counts: Floats
    single: Array
    blur: float


class Statistics:
    """Statistics of one column, each worked out when first asked for."""

    def __init__(self, summary: Dataset) -> None:
        self.summary, self.sample = summary, summary.sample

    @lazy
    def points(self) -> Points:
        """Sorted points with the column's first four moments."""
        return self.summary.survey.points() if self.summary.binned else self.summary.rows.sorted()

    @lazy
    def range(self) -> float:
        self.points  # noqa: B018 (binning finds the extent on its way)
        (low,), (high,) = self.summary.extent
        return high - low

    @lazy
    def _mean_and_variance(self) -> tuple[float, float]:
        """The mean, and the variance with divisor n in squared ranges, which cannot overflow."""
        unit = self.range or 1.0
        shifts: Floats | float
        if self.summary.binned:
            cells = self.summary.survey
            x, masses, shifts = cells.edges, cells.masses, cells.offsets * cells.step
            within = np.einsum("i,i", cells.variances, masses) * min(cells.step / unit, 1e100) ** 2
        else:
            x, masses, shifts, within = self.points.x[0], self.points.masses, 0.0, 0.0
        middle = x[len(x) // 2]
        z = (x - middle + shifts) / unit
        mean = np.einsum("i,i", z, masses) / self.sample.total
        z -= mean
        variance = (np.einsum("i,i,i", z, z, masses) + within) / self.sample.total
        return float(middle + mean * unit), float(variance)

    @property
    def mean(self) -> float:
        return self._mean_and_variance[0]

    @property
    def plain_sd(self) -> float:
        """With divisor n."""
        return math.sqrt(self._mean_and_variance[1]) * self.range

    @lazy
    def sd(self) -> float:
        """With divisor n - 1. On a circle it is about the mean direction, so has no origin."""
        walls = self.summary.walls_of(0)
        sd = self._circular_sd(walls.length) if walls.periodic else self.plain_sd
        return sd / math.sqrt(1 - 1 / self.summary.size)

    def _circular_sd(self, period: float) -> float:
        turns, masses = self.points.x[0] / period, self.points.masses
        turns -= np.angle(np.einsum("i,i", np.exp(2j * np.pi * turns), masses)) / (2 * np.pi)
        turns -= np.rint(turns)
        return period * math.sqrt(np.einsum("i,i,i", turns, turns, masses) / self.sample.total)

    def rough_quantiles(self, shares: Floats) -> Floats:
        """Quantiles to within a cell, which takes no pass over the rows."""
        ranks = np.searchsorted(np.cumsum(self.points.masses), self.sample.total * shares)
        return self.points.x[0].take(ranks, mode="clip")

    @lazy
    def median(self) -> float:
        """To within a cell."""
        return self.rough_quantiles(np.array([0.5])).item()

    @lazy
    def rough_iqr(self) -> float:
        low, high = self.rough_quantiles(_QUARTILES).tolist()
        return high - low

    @lazy
    def iqr(self) -> float:
        """The interquartile range: R's type 7, on rows repeated by their counts."""
        if (
            self.summary.sketched
            and self.sample.sampled
            and self.points.n < self.summary.observations
        ):
            return self.rough_iqr
        if self.summary.sketched or not self.summary.binned:
            low, high = (self._quantile(self.points, 0.0, q) for q in _QUARTILES.tolist())
            return high - low
        cells = self.summary.survey
        # The rows on either side of a quartile lie within this much weight of it.
        margin = 3 * (self.sample.weights.max() if self.sample.sampled else 1)  # type: ignore[union-attr]
        targets = self.sample.total * _QUARTILES[:, None] + [-margin, margin]
        ends = np.searchsorted(np.cumsum(cells.masses), targets).clip(max=len(cells) - 1)
        tied = (ends[:, 0] == ends[:, 1]).all() and len(self.summary.repeats)
        if tied and (cells.variances[ends] < SINGLE_VALUE).all():
            return float(np.diff(cells.means[ends[:, 0]])[0])
        edges = cells.edges[ends]
        blur = 1e-6 * cells.step + np.spacing(np.abs(edges))  # rounding can move a row one cell
        spans = edges + [0, cells.step] + blur * [-1, 1]
        rows, below = rows_between(self.sample, spans)
        low, high = (
            self._quantile(rows.where((rows.x[0] >= a) & (rows.x[0] < b)).sorted(), mass, q)
            for (a, b), mass, q in zip(spans, below, _QUARTILES, strict=True)
        )
        return high - low

    def _quantile(self, rows: Points, below: float, q: float) -> float:
        """From the sorted rows around a quantile, and the weight below them."""
        x, total = rows.x[0], self.sample.total
        if rows.weights is not None and self.sample.sampled:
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

    @lazy
    def _end_weights(self) -> tuple[float, float]:
        """The weights of the first and last row, in the order of (value, weight)."""
        rows = self.summary.rows
        (low,), (high,) = rows.extent
        return rows.masses[rows.x[0] == low].min(), rows.masses[rows.x[0] == high].max()

    @lazy
    def _starts(self) -> Array:
        """Where each distinct value begins among the sorted rows."""
        x = self.summary.rows.sorted().x[0]
        return np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1]]))

    @lazy
    def tied_share(self) -> float:
        """The share of the weight of all pairs that pairs of different, equal rows have."""
        masses = np.add.reduceat(self.summary.own_rows("ucv-untied").sorted().masses, self._starts)
        return float(np.square(masses / self.sample.total).sum()) - 1 / self.summary.size

    @lazy
    def ties(self) -> Ties | None:
        """The distinct values, unless fewer than n / 2 ordered pairs of rows are tied.

        A long column is judged on its cells, so rounding finer than they are goes unseen. That
        is far below any bandwidth.
        """
        sample = self.sample
        if self.summary.binned:
            if not len(repeats := self.summary.repeats):
                return None
            cells = self.summary.tallies
            values = cells.means.copy()
            counts, single = cells.masses, cells.variances < MOSTLY_ONE_VALUE
            blur = 3 * cells.step * (counts[single].sum() < counts.sum() / 2)
            values[np.searchsorted(cells.edges, repeats + 1e-6 * cells.step, "right") - 1] = repeats
        else:
            rows, starts = self.summary.rows.sorted(), self._starts
            x = rows.x[0]
            if len(starts) == len(x) and not sample.counted:
                return None
            values = x[starts]
            counts = np.add.reduceat(rows.masses if sample.counted else np.ones(len(x)), starts)
            single, blur = np.ones(len(values), bool), 0.0
        pairs = np.einsum("i,i,i", counts, counts - 1, single)
        return (
            Ties(values, counts, single, blur) if pairs >= self.summary.observations / 2 else None
        )


_QUARTILES = np.array([0.25, 0.75])
