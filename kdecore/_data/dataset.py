"""What the evaluators and the statistics see of the data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kdecore._data.binning import bin_between, bin_moments
from kdecore._data.boundary import OPEN, Boundary
from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.points import Points
from kdecore._input.axes import strided_subsample
from kdecore._input.sample import Sample
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.tolerance import MIN_RELATIVE_SUM
from kdecore._native.arrays import Floats, lazy

MAX_UNBINNED_ROWS = 2**14  # up to here, working on the rows is as quick as binning them first
FINE_BINS_PER_BANDWIDTH = 64  # to a normal-reference bandwidth: enough for one an eighth as wide


class Dataset:
    """A sample, and the cells that stand for it at each resolution.

    With `surveyed`, one fine binning serves the selection of a bandwidth and every coarser need.
    `walls` has an entry for each axis, or is empty if all of them are open.
    """

    sketched = False  # whether weighted points stand in for rows that are gone
    rereadable = False  # whether a sketch can count its rows again
    grain = 0.0  # of the places at which a histogram can have edges

    def __init__(
        self, sample: Sample, surveyed: bool = False, walls: Sequence[Boundary] = ()
    ) -> None:
        self.sample, self.surveyed = sample, surveyed
        self.walls = tuple(walls) if walls and any(ends != OPEN for ends in walls) else ()
        self.d, self.total, self.runner = sample.d, sample.total, sample.runner
        self.binned = sample.d == 1 and sample.rows > MAX_UNBINNED_ROWS
        self._cells: dict[float, MomentBins] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.sample, self.surveyed, self.walls)

    @property
    def size(self) -> float:
        """The n of the formulas."""
        return self.sample.effective_size

    @property
    def observations(self) -> int:
        """The rows that were kept, or the sum of their counts."""
        return round(self.total) if self.sample.counted else self.sample.rows

    @property
    def dropped(self) -> int:
        """The rows that were missing or weighed nothing."""
        return 0 if self.sample.kept is None else len(self.sample.kept) - self.sample.rows

    @property
    def extent(self) -> tuple[list[float], list[float]]:
        return self.sample.extent

    @lazy
    def rows(self) -> Points:
        points = Points(self.sample.values, self.sample.weights)
        points.__dict__.update(extent=self.extent, total=self.total)
        return points

    def own_rows(self, what: str) -> Points:
        """The rows themselves, for a job that nothing in their place can do."""
        return self.rows

    def count(self, bins: list[BinEdges]) -> Floats:
        """The weight in each bin of a histogram."""
        return count_rows(self.sample, bins)

    @property
    def positive_rows(self) -> Points:
        """Points to draw from."""
        return self.rows

    @property
    def pilot(self) -> Floats:
        """A few of the rows."""
        return strided_subsample(self.sample.values).astype(float)

    def at_scale(self, h: Sequence[float] | Floats) -> Dataset:
        """A summary that stands for the data under Gaussians at least this wide."""
        return self

    def narrowest(self, shape: KernelFunction, tol: float) -> list[float]:
        """The least bandwidths that it resolves."""
        return [0.0] * self.d

    def resolved(self, shape: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        """A summary that keeps the tolerance under this shape, or an error."""
        return self

    def vouch(self, mean: Any, queries: Floats, logs: Floats | None = None) -> None:
        """Raise if a `KernelMean`'s relative accuracy does not reach these queries."""

    def reduced(self, shape: KernelFunction, h: float) -> Dataset:
        """A long column's cells, as counted rows that are fine enough for its log density."""
        if not self.binned or self.sample.sampled:
            return self
        points = self.points(h / (256 if shape.pieces else 32))
        cells = Sample(points.x.copy(), self.sample.axes, points.masses.copy(), True, self.runner)
        return Dataset(cells, walls=self.walls)

    @lazy
    def tallies(self) -> MomentBins:
        """The survey's cells with each observation counted once, whatever its weight."""
        if not self.sample.sampled:
            return self.survey
        return Dataset(Sample(self.sample.values, self.sample.axes, runner=self.runner)).survey

    @lazy
    def repeats(self) -> Floats:
        """Values of a long column that are seen to repeat: a cell alone cannot tell."""
        some = strided_subsample(self.sample.values[0], 4096).astype(float)
        if self.sample.counted and self.sample.weights is not None:
            some = np.append(some, some[strided_subsample(self.sample.weights, 4096) > 1])
        some = np.sort(some)
        return np.unique(some[1:][some[1:] == some[:-1]])

    @lazy
    def survey(self) -> MomentBins:
        """Cells of one column that are fine enough for any usual bandwidth."""
        some = np.sort(self.pilot[0])
        some = some[np.concatenate([[True], some[1:] != some[:-1]])]  # an atom has no width
        with np.errstate(invalid="ignore", over="ignore"):
            spread = (some[(3 * len(some)) // 4] - some[len(some) // 4]) / 1.349
        if not 0 < spread < math.inf:
            (low,), (high,) = self.extent
            spread = (high - low) or 1.0
        return bin_moments(
            self.sample, power_of_two(spread * self.size**-0.2 / FINE_BINS_PER_BANDWIDTH)
        )

    def cells(self, step: float) -> MomentBins:
        """Cells of one column, no wider than `step`."""
        step = power_of_two(step)
        if step not in self._cells:
            if self.surveyed and self.survey.step <= step:
                self._cells[step] = self.survey.coarsen(step)
            else:
                self._cells[step] = bin_moments(self.sample, step)
        return self._cells[step]

    def points(self, step: float, slack: float = math.inf) -> Points:
        """Few points that stand for the rows under functions that are cubic over `step`."""
        return self.cells(step).points(slack) if self.binned else self.rows

    def points_between(
        self, knots: Floats, width: float, step: float, slack: float
    ) -> list[Points] | None:
        """As `points`, in parts, for functions that may also break at the knots, or None."""
        return None if self.sketched else bin_between(self.sample, knots, width, step, slack)

    def walls_of(self, axis: int) -> Boundary:
        return self.walls[axis] if self.walls else OPEN

    def without(self, values: Floats) -> Dataset:
        """One column less its rows at a few values."""
        keep = np.logical_and.reduce([self.sample.values[0] != value for value in values])
        return Dataset(self.sample.subset(keep), True, self.walls)

    def columns(self, axes: Sequence[int]) -> Dataset:
        """Some of the axes."""
        if list(axes) == list(range(self.d)):
            return self
        index = slice(axes[0], axes[0] + 1) if len(axes) == 1 else list(axes)
        sample = self.sample.like(self.sample.values[index], [self.sample.axes[j] for j in axes])
        if "extent" in self.sample.__dict__:
            sample.__dict__["extent"] = tuple([ends[j] for j in axes] for ends in self.extent)
        return Dataset(sample, True, [self.walls_of(j) for j in axes])

    @lazy
    def squared(self) -> Dataset:
        """The same rows with their sampling weights squared, as variances need."""
        sample = self.sample
        if sample.weights is None or sample.counted:
            return self
        squares = Sample(sample.values, sample.axes, sample.weights**2, runner=self.runner)
        return Dataset(squares, False, self.walls)


class WhitenedData(Dataset):
    """Another summary's rows under a linear map. It has what that one has, and lacks the rest."""

    def __init__(
        self, sample: Sample, source: Dataset, mapping: Callable[[Floats], Floats]
    ) -> None:
        super().__init__(sample)
        self.source, self.mapping, self.sketched = source, mapping, source.sketched
        self.total = sample.total = source.total
        sample.__dict__["effective_size"] = source.size

    def __reduce__(self) -> tuple[Any, ...]:
        return WhitenedData, (self.sample, self.source, self.mapping)

    @property
    def observations(self) -> int:
        return self.source.observations

    @property
    def dropped(self) -> int:
        return self.source.dropped

    def own_rows(self, what: str) -> Points:
        self.source.own_rows(what)
        return self.rows

    @property
    def positive_rows(self) -> Points:
        if not self.sketched:
            return self.rows
        points = self.source.positive_rows
        return Points(self.mapping(points.x), points.weights)

    @lazy
    def squared(self) -> Dataset:
        source = self.source.squared
        if source is self.source:
            return self
        sample = source.sample.like(self.mapping(source.rows.x))
        return WhitenedData(sample, source, self.mapping)

    def vouch(self, mean: Any, queries: Floats, logs: Floats | None = None) -> None:
        if self.sketched and logs is not None:
            sums = logs - mean.log_scale - math.log(self.total)
            if not (sums[np.isfinite(queries).all(axis=0)] > math.log(MIN_RELATIVE_SUM)).all():
                raise ValueError(
                    "Under a bandwidth matrix, a sketch keeps relative accuracy only near its "
                    "data. Use pdf out there, or a bandwidth for each column."
                )
