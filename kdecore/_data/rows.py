"""Data in memory."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from kdecore import _native
from kdecore._data.binning import bin_between, bin_moments, refine, rows_between
from kdecore._data.boundary import Boundary
from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.dataset import Dataset
from kdecore._data.moment_bins import SINGLE_VALUE, MomentBins, power_of_two
from kdecore._data.points import Points
from kdecore._data.statistics import (
    IQR_OF_NORMAL,
    QUARTILES,
    BinnedStatistics,
    RowStatistics,
    Statistics,
)
from kdecore._input.axes import strided_subsample
from kdecore._input.box import Box
from kdecore._input.sample import Sample
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Array, Floats

MAX_UNBINNED_ROWS = 2**14  # up to here, working on the rows is as quick as binning them first
FINE_BINS_PER_BANDWIDTH = _native.rules.FINE_BINS_PER_BANDWIDTH
MAX_SORTED_ROWS = 2**17  # a sketch keeps this many distinct values, and they sort in a millisecond
MANY_REPEATS = 32  # among the rows looked at: float32's own rounding gives fewer
PILE_REPEATS = 5  # times those of the fifth commonest value
REPEAT_ROWS = 4096  # among which a value held by a few rows in a thousand shows twice


def in_memory(sample: Sample, boundaries: Sequence[Boundary] = (), prebin: bool = True) -> Rows:
    """The dataset of a sample.

    With `prebin`, one fine binning of a long column serves the choice of a bandwidth and every
    coarser need. Without it the first need is binned for alone, which is quicker.
    """
    if sample.d == 1 and sample.n_rows > MAX_UNBINNED_ROWS:
        return LongColumn(sample, boundaries, prebin)
    return Rows(sample, boundaries)


class Rows(Dataset):
    """Rows that stand for themselves."""

    def __init__(self, sample: Sample, boundaries: Sequence[Boundary] = ()) -> None:
        super().__init__(sample.axes, sample.weight_kind, sample.runner, boundaries)
        self.sample, self.provenance = sample, sample.provenance
        self.total, self.n_points, self.n_dropped = sample.total, sample.n_rows, sample.n_dropped
        self.n_samples = sample.n_rows if self.has_sampling_weights else round(sample.total)

    @property
    def n_eff(self) -> float:
        return self.total**2 / self.squared.total if self.has_sampling_weights else self.total

    @property
    def is_scanned(self) -> bool:
        return self.sample.is_scanned

    def scan(self) -> Box:
        return self.sample.scan()

    @cached_property
    def _points(self) -> Points:
        return Points(self.sample.values, self.sample.weights, extent=self.scan())

    def points(self, step: float = 0.0, slack: float = math.inf) -> Points:
        return self._points

    def rows(self, purpose: str) -> Points:
        return self._points

    def contents(self) -> Sample:
        return self.sample

    def subsample(self) -> Floats:
        return strided_subsample(self.sample.values).astype(float)

    @cached_property
    def _columns(self) -> dict[tuple[int, ...], Rows]:
        return {}

    def columns(self, axes: Sequence[int]) -> Dataset:
        if (key := tuple(axes)) == tuple(range(self.d)):
            return self
        if key not in self._columns:
            self.scan()  # once, for all the columns
            boundaries = [self.boundaries[j] for j in axes]
            self._columns[key] = in_memory(self.sample.columns(axes), boundaries)
        return self._columns[key]

    @property
    def squared(self) -> Dataset:
        return self._squared if self.has_sampling_weights else self

    @cached_property
    def _squared(self) -> Rows:
        assert self.sample.weights is not None
        return in_memory(self.sample.reweighted(self.sample.weights**2), self.boundaries, False)

    def count(self, edges: list[BinEdges]) -> Floats:
        return count_rows(self.sample, edges)

    @cached_property
    def statistics(self) -> Statistics:
        return RowStatistics(self)

    def plain_values(self) -> Floats | None:
        if self.sample.weights is not None or self.n_points > MAX_UNBINNED_ROWS:
            return None
        return self._points.sorted().x[0]

    def moment_bins(self, step: float) -> MomentBins:
        return bin_moments(self.sample, power_of_two(step))

    def without(self, values: Floats) -> Dataset:
        keep = np.logical_and.reduce([self.sample.values[0] != value for value in values])
        return in_memory(self.sample.subset(keep), self.boundaries)


class LongColumn(Rows):
    """One column, for which moment bins stand wherever they keep the tolerance."""

    def __init__(self, sample: Sample, boundaries: Sequence[Boundary], prebin: bool) -> None:
        super().__init__(sample, boundaries)
        self.prebin = prebin
        self._bins: dict[float, MomentBins] = {}

    @cached_property
    def fine_bins(self) -> MomentBins:
        """Cells that are fine enough for any usual bandwidth."""
        some = np.unique(self.subsample()[0])  # a point mass has no width
        with np.errstate(invalid="ignore", over="ignore"):
            scale = (some[(3 * len(some)) // 4] - some[len(some) // 4]) / IQR_OF_NORMAL
        if not 0 < scale < math.inf:
            (low,), (high,) = self.scan()
            scale = (high - low) or 1.0
        return super().moment_bins(scale * self.n_eff**-0.2 / FINE_BINS_PER_BANDWIDTH)

    def moment_bins(self, step: float) -> MomentBins:
        step = power_of_two(step)
        if step not in self._bins:
            self._bins[step] = self._from_fine_bins(step) or super().moment_bins(step)
        return self._bins[step]

    def _from_fine_bins(self, step: float) -> MomentBins | None:
        if not self.prebin:
            return None
        fine = self.fine_bins
        return fine.coarsen(step) if fine.step <= step else refine(fine, self.sample, step)

    def points(self, step: float = 0.0, slack: float = math.inf) -> Points:
        return self.moment_bins(step).points(slack) if step else self._points

    def points_between(
        self, knots: Floats, width: float, step: float, slack: float
    ) -> list[Points] | None:
        return bin_between(self.sample, knots, width, step, slack)

    def rows_in_cells(self, edges: Floats, step: float) -> Points:
        cut = int(np.diff(edges, prepend=edges[0]).argmax())  # two stretches leave out most rows
        spans = np.array([[edges[0], edges[cut - 1] + step], [edges[cut], edges[-1] + step]])
        rows, _ = rows_between(self.sample, spans)
        x = rows.x[0]
        return rows.where(x < edges[np.searchsorted(edges, x, "right") - 1] + step)

    def compressed(self, function: KernelFunction, h: float) -> Dataset:
        if self.has_sampling_weights:  # leaving out a row needs that row's own weight
            return self
        # These widths keep a log density within 1e-4 near the data. Kinks need the narrower.
        points = self.points(h / (256 if function.is_compact else 32))
        cells = Sample(points.x.copy(), self.axes, points.masses.copy(), "counts", self.runner)
        return in_memory(cells, self.boundaries, prebin=False)

    @cached_property
    def statistics(self) -> Statistics:
        binned = LongStatistics(self, self.fine_bins)
        if self.n_points <= MAX_SORTED_ROWS and binned.hides_ties:
            return RowStatistics(self)
        return binned


class LongStatistics(BinnedStatistics):
    """Those of a long column in memory, whose rows settle what its cells cannot."""

    data: LongColumn

    @cached_property
    def unweighted_bins(self) -> MomentBins:
        if not self.data.has_sampling_weights:
            return self.bins
        return LongColumn(self.data.sample.reweighted(None), (), prebin=True).fine_bins

    @cached_property
    def _seen_again(self) -> tuple[Floats, Array]:
        """The values that repeat among some of the rows, and how often each does."""
        sample = self.data.sample
        some = strided_subsample(sample.values[0], REPEAT_ROWS).astype(float)
        if sample.weights is not None and sample.weight_kind == "counts":
            some = np.append(some, some[strided_subsample(sample.weights, REPEAT_ROWS) > 1])
        some = np.sort(some)
        is_repeat = some[1:] == some[:-1]
        repeats = some[1:][is_repeat]
        return np.unique(repeats, return_counts=True)

    @property
    def repeats(self) -> Floats:
        return self._seen_again[0]

    def _piles_at_poles(self) -> Iterator[tuple[float, float]]:
        """The commonest value, counted exactly if it stands out and its cell holds others."""
        (values, counts), bins, sample = self._seen_again, self.unweighted_bins, self.data.sample
        if not len(values) or counts.max() < PILE_REPEATS * max(np.sort(counts)[-5:-4].sum(), 1):
            return
        value = values[counts.argmax()]
        if bins.variances[bins.find(np.array([value]))] >= SINGLE_VALUE:
            is_pile = sample.values[0] == value
            counted = sample.weights is not None and not self.data.has_sampling_weights
            yield value, float(sample.weights @ is_pile if counted else np.count_nonzero(is_pile))

    @property
    def hides_ties(self) -> bool:
        """Whether many values repeat, while most rows share their cell with other values."""
        if len(self.repeats) < MANY_REPEATS:
            return False
        bins = self.unweighted_bins
        return bool(bins.masses[bins.variances < SINGLE_VALUE].sum() < bins.masses.sum() / 2)

    @cached_property
    def iqr(self) -> float:
        """Exactly, from one pass that collects the rows in the quartiles' cells."""
        sample, bins = self.data.sample, self.bins
        # The rows on either side of a quartile lie within three rows' weight of it.
        margin = 3.0
        if sample.weights is not None and sample.weight_kind == "sampling":
            margin *= sample.weights.max()
        targets = sample.total * QUARTILES[:, None] + [-margin, margin]
        ends = bins.running_masses.searchsorted(targets).clip(max=len(bins) - 1)
        in_one_cell = (ends[:, 0] == ends[:, 1]).all()
        if in_one_cell and len(self.repeats) and (bins.variances[ends] < SINGLE_VALUE).all():
            return float(np.diff(bins.means[ends[:, 0]])[0])
        edges = bins.edges[ends]
        rounding = 1e-6 * bins.step + np.spacing(np.abs(edges))  # can move a row by one cell
        spans = edges + [0, bins.step] + rounding * [-1, 1]
        rows, below = rows_between(sample, spans)
        low, high = (
            self.quantile(rows.where((rows.x[0] >= a) & (rows.x[0] < b)).sorted(), mass, q)
            for (a, b), mass, q in zip(spans, below, QUARTILES, strict=True)
        )
        return high - low

    def near_median(self) -> Dataset | None:
        if not len(self.repeats):
            return None
        span = self.median + self.bins.step * np.array([-8, 8])  # wide enough to show a step
        rows, _ = rows_between(self.data.sample, np.array([span, span]))
        if not rows.n or rows.extent.low == rows.extent.high:
            return None
        counts = None if self.data.has_sampling_weights else rows.weights
        return in_memory(Sample(rows.x, self.data.axes, counts, "counts"))
