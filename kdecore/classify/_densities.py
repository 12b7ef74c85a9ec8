"""The classes' densities of one or more continuous features, each mixed with the pooled one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from kdecore._api.files import State
from kdecore._api.states import estimate_state, restore_estimate
from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE
from kdecore._data.rows import in_memory
from kdecore._density.estimates import make_estimate
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._input.axes import Axis
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner
from kdecore._stats.bandwidth.column import MIN_SIZE, ColumnFacts
from kdecore._stats.bandwidth.criteria import normal_factor
from kdecore._stats.bandwidth.select import select
from kdecore.classify._classes import Classes

NEGLIGIBLE = 12  # bandwidths past which a class adds nothing beside a share of the pooled density
MIN_SMOOTHING = 1e-3  # below this, that share is too small to hide a class's far tail


class Settings(NamedTuple):
    bandwidth: Any
    adjust: float
    kernel: Kernel
    smoothing: float
    runner: Runner


def mixing(sizes: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """Each class's weight on its own density, and on the pooled one. An empty class is pooled."""
    totals = np.where(sizes > 0, sizes + smoothing, 1)
    return sizes / totals, np.where(sizes > 0, smoothing / totals, 1)


@dataclass
class Densities:
    """An estimate for each class that has rows."""

    by_class: dict[int, KernelEstimate]
    sizes: Floats  # of every class
    bandwidths: Floats  # (classes, columns), with NaN for a class that has no rows
    used: list[int]  # the columns that the estimates are of
    smoothing: float

    @staticmethod
    def estimate(
        columns: Sequence[Array], axes: Sequence[Axis], classes: Classes, settings: Settings
    ) -> Densities:
        datasets: dict[int, Dataset] = {}
        sizes = np.zeros(len(classes.members))
        for k, (rows, counts) in enumerate(zip(classes.members, classes.counts, strict=True)):
            sample = _class_sample(columns, axes, rows, counts, settings.runner)
            if sample.n_rows:
                sample.scan()
                datasets[k], sizes[k] = in_memory(sample), sample.total
        bandwidths, used = np.full((len(sizes), len(axes)), np.nan), list(range(len(axes)))
        if datasets:
            bandwidths[list(datasets)] = _bandwidths(list(datasets.values()), settings)
            # A constant column is a factor that all classes share, and could only swamp the others.
            lows, highs = _extents(list(datasets.values()))
            used = np.flatnonzero(highs.max(axis=0) > lows.min(axis=0)).tolist() or used
        function, domains = constants_of(settings.kernel).function, [WHOLE_LINE] * len(used)
        by_class = {}
        for k, data in datasets.items():
            h = bandwidths[k, used].tolist()
            compressed = data.columns(used).compressed(function, h[0])
            by_class[k] = make_estimate(compressed, domains, SumSettings(settings.kernel), h)
        return Densities(by_class, sizes, bandwidths, used, settings.smoothing)

    def state(self) -> State:
        return {
            "by_class": {k: estimate_state(density) for k, density in self.by_class.items()},
            "sizes": self.sizes,
            "bandwidths": self.bandwidths,
            "used": self.used,
            "smoothing": self.smoothing,
        }

    @staticmethod
    def restore(state: State) -> Densities:
        by_class = {k: restore_estimate(each) for k, each in state["by_class"].items()}
        return Densities(
            by_class, state["sizes"], state["bandwidths"], state["used"], state["smoothing"]
        )

    @property
    def shares(self) -> Floats:
        """Each class's part in the pooled density."""
        return self.sizes / self.sizes.sum()

    def logs(self, x: Floats) -> Floats:
        """A row for each class, up to a constant in each column. A NaN query gives zeros."""
        values = np.zeros((len(self.sizes), x.shape[1]))
        if not self.by_class:
            return values
        if len(self.used) < len(x):
            x = x[self.used]
        log_unit = max(map(_log_row_height, self.by_class.values()))
        for k, density in self.by_class.items():
            values[k] = density.kernel_scale.bulk_pdf(x, log_unit)
        pooled = np.einsum("k,km->m", self.shares, values)
        tail = np.flatnonzero(np.isnan(pooled))  # of any class
        unmixed = values[:, tail]
        for row, own, other in zip(values, *mixing(self.sizes, self.smoothing), strict=True):
            row *= own
            row += other * pooled
        logs = np.log(values, out=values)
        if len(tail):
            with np.errstate(divide="ignore"):
                logs[:, tail] = self._tail_logs(x[:, tail], np.log(unmixed) + log_unit)
        return logs

    def _tail_logs(self, x: Floats, logs: Floats) -> Floats:
        """Fill in the NaNs among plain log densities, and mix them."""
        missing, in_some_bulk = np.isnan(x).any(axis=0), (logs > -np.inf).any(axis=0)
        for k, density in self.by_class.items():
            wanted = np.isnan(logs[k]) & ~missing
            logs[k, np.isnan(logs[k])] = -np.inf
            if self.smoothing > MIN_SMOOTHING:
                reach = density.data.scan().widen([NEGLIGIBLE * h for h in density.h])
                wanted &= reach.contains(x) | ~in_some_bulk
            if wanted.any():
                logs[k, wanted] = density.logpdf(x[:, wanted])
        # Far from the data the logs are huge, and would swamp the terms that they are added to.
        highest = logs.max(axis=0)
        logs -= np.where(highest > -np.inf, highest, 0)
        pooled = logsumexp(logs, axis=0, b=self.shares[:, None])
        own, other = mixing(self.sizes, self.smoothing)
        logs = np.logaddexp(logs + np.log(own)[:, None], pooled + np.log(other)[:, None])
        logs[:, missing] = 0
        if self.smoothing > 0:  # a point that no class reaches is no evidence
            logs[:, highest == -np.inf] = 0
        return logs


def _log_row_height(density: KernelEstimate) -> float:
    """The log of 1 / (n h), the factor on each row's kernel."""
    return -math.log(density.data.total) - sum(map(math.log, density.h))


def _class_sample(
    columns: Sequence[Array],
    axes: Sequence[Axis],
    rows: Array,
    counts: Floats | None,
    runner: Runner,
) -> Sample:
    """A class's rows, less those that are missing, as only a single column's can be."""
    if len(columns) == 1:  # which saves a copy
        values = columns[0].take(rows)[None]
    else:
        values = np.array([column[rows] for column in columns])
    sample, missing = Sample(values, axes, counts, "counts", runner), np.isnan(values[0])
    return sample.subset(~missing) if missing.any() else sample


def _extents(datasets: list[Dataset]) -> tuple[Floats, Floats]:
    """The least and the greatest values, each as (classes, columns)."""
    lows, highs = zip(*(data.scan() for data in datasets), strict=True)
    return np.array(lows), np.array(highs)


def _bandwidths(summaries: list[Dataset], settings: Settings) -> Floats:
    """A row for each class. One with no spread in a column borrows the other classes' bandwidth."""
    rule, kernel, d = settings.bandwidth, settings.kernel, summaries[0].d
    if not isinstance(rule, str):
        given = select(summaries[0], rule, kernel, "auto", [None] * d).times(settings.adjust).h
        return np.tile(given, (len(summaries), 1))
    h, shared = np.full((len(summaries), d), np.nan), np.zeros(d, bool)
    lows, highs = _extents(summaries)
    two_valued = np.ones(d, bool)
    span = highs.max(axis=0) - lows.min(axis=0)
    for k, data in enumerate(summaries):
        varied = np.flatnonzero((highs[k] > lows[k]) & (data.n_eff >= MIN_SIZE)).tolist()
        if varied:
            part = data.columns(varied)
            h[k, varied] = select(part, rule, kernel, "auto", [None] * len(varied)).h
        shared |= (highs[k] == lows[k]) & (data.n_eff > 2)
        for j in varied:
            column = ColumnFacts(data, j)
            shared[j] |= len(column.point_masses) > 0
            two_valued[j] &= column.step == span[j]
    # The typical bandwidth is the geometric mean over the classes that have one, by their sizes.
    # Failing that it is sharp: the span is four standard deviations, as in the range rule.
    sizes = np.array([data.total for data in summaries])[:, None] * ~np.isnan(h)
    with np.errstate(invalid="ignore"):
        typical = np.exp(np.nansum(np.log(h) * sizes, axis=0) / sizes.sum(axis=0))
    sharp = np.where(span > 0, span, 1) / 4 * normal_factor(kernel, 1, 1)
    typical = np.where(np.isnan(typical), sharp, typical)
    if rule.lower() == "auto":
        # The height at a tied value is its share over h, so unequal bandwidths would pass for
        # evidence. And two values leave no curve to keep smooth.
        typical = np.where(two_valued, sharp, typical)
        h[:, shared | two_valued] = np.nan
    return np.where(np.isnan(h), typical, h) * settings.adjust
