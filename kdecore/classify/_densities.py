"""The classes' densities of one or more continuous features, each mixed with the pooled one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from kdecore._data.dataset import Dataset
from kdecore._data.rows import in_memory
from kdecore._density.kernel_density import KernelDensity, SumSettings
from kdecore._input.axes import Axis
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner
from kdecore._stats.bandwidth.column import MIN_SIZE, ColumnFacts
from kdecore._stats.bandwidth.criteria import normal_factor
from kdecore._stats.bandwidth.select import select

NEGLIGIBLE = 12  # bandwidths past which a class adds nothing beside a share of the pooled density


class Settings(NamedTuple):
    bandwidth: Any
    adjust: float
    kernel: Kernel
    smoothing: float
    runner: Runner


class Classes(NamedTuple):
    """Each class's rows, and their counts or None."""

    members: list[Array]
    counts: list[Floats | None]

    @property
    def sizes(self) -> Floats:
        pairs = zip(self.members, self.counts, strict=True)
        return np.array(
            [len(rows) if counts is None else counts.sum() for rows, counts in pairs], float
        )


def mixing(sizes: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """Each class's weight on its own density, and on the pooled one. An empty class is pooled."""
    own = sizes / np.maximum(sizes + smoothing, 1e-300)
    return own, np.where(sizes > 0, smoothing / np.maximum(sizes + smoothing, 1e-300), 1)


class Densities:
    """An estimate for each class that has rows."""

    def __init__(
        self, columns: Sequence[Array], axes: Sequence[Axis], classes: Classes, settings: Settings
    ) -> None:
        found = (
            _summarise(columns, axes, *pair, settings.runner) for pair in zip(*classes, strict=True)
        )
        summaries = {k: data for k, data in enumerate(found) if data is not None}
        self.sizes = np.zeros(len(classes.members))
        self.sizes[list(summaries)] = [data.total for data in summaries.values()]
        self.smoothing = settings.smoothing
        self.bandwidths = np.full((len(self.sizes), len(axes)), np.nan)
        self.fits: dict[int, KernelDensity] = {}
        self.used = list(range(len(axes)))
        if not summaries:
            return
        self.bandwidths[list(summaries)] = _bandwidths(list(summaries.values()), settings)
        # A constant column is a factor that all classes share, and could only swamp the others.
        ends = np.array([data.scan() for data in summaries.values()])
        self.used = np.flatnonzero(np.ptp(ends, axis=(0, 1))).tolist() or self.used
        shape = constants_of(settings.kernel).function
        for k, data in summaries.items():
            h = self.bandwidths[k, self.used].tolist()
            kept = data.columns(self.used).compressed(shape, h[0])
            self.fits[k] = KernelDensity(kept, SumSettings(settings.kernel), h)

    def logs(self, x: Floats) -> Floats:
        """A row for each class, up to a constant in each column. A NaN query gives zeros."""
        sums = np.zeros((len(self.sizes), x.shape[1]))
        if not self.fits:
            return sums
        x = x if len(self.used) == len(x) else x[self.used]
        top = max(fit.sum.log_scale for fit in self.fits.values())
        for k, fit in self.fits.items():
            sums[k] = fit.sum.bulk_at(x, math.exp(max(fit.sum.log_scale - top, -600)))
        pooled = np.einsum("k,km->m", self.sizes / self.sizes.sum(), sums)
        hard = np.flatnonzero(np.isnan(pooled))
        known = sums[:, hard]
        for row, own, other in zip(sums, *mixing(self.sizes, self.smoothing), strict=True):
            row *= own
            row += other * pooled
        np.log(sums, out=sums)
        if len(hard):
            with np.errstate(divide="ignore"):
                sums[:, hard] = self._faint_logs(x[:, hard], np.log(known) + top)
        return sums

    def _faint_logs(self, x: Floats, logs: Floats) -> Floats:
        """Fill in the NaNs among plain log densities, and mix them."""
        missing, seen = np.isnan(x).any(axis=0), (logs > -np.inf).any(axis=0)
        for k, fit in self.fits.items():
            wanted = np.isnan(logs[k]) & ~missing
            logs[k, np.isnan(logs[k])] = -np.inf
            if self.smoothing > 1e-3:
                wanted &= ~seen | fit.data.scan().widen([NEGLIGIBLE * h for h in fit.h]).holds(x)
            if wanted.any():
                logs[k, wanted] = fit.logpdf(x[:, wanted])
        # Far from the data the logs are huge, and would swamp the terms that they are added to.
        highest = logs.max(axis=0)
        logs -= np.where(highest > -np.inf, highest, 0)
        pooled = logsumexp(logs, axis=0, b=(self.sizes / self.sizes.sum())[:, None])
        own, other = (np.log(share)[:, None] for share in mixing(self.sizes, self.smoothing))
        logs = np.logaddexp(logs + own, pooled + other)
        logs[:, missing | ((highest == -np.inf) & (self.smoothing > 0))] = 0
        return logs


def _summarise(
    columns: Sequence[Array],
    axes: Sequence[Axis],
    rows: Array,
    counts: Floats | None,
    runner: Runner,
) -> Dataset | None:
    values = (
        columns[0].take(rows)[None] if len(columns) == 1 else np.array([c[rows] for c in columns])
    )
    sample = Sample(values, axes, counts, "counts", runner)
    if (missing := np.isnan(values[0])).any():
        sample = sample.subset(~missing)
    if not sample.n_rows:
        return None
    sample.scan()
    return in_memory(sample)


def _bandwidths(summaries: list[Dataset], settings: Settings) -> Floats:
    """A row for each class. One with no spread in a column borrows the other classes' bandwidth."""
    rule, kernel, d = settings.bandwidth, settings.kernel, summaries[0].d
    if not isinstance(rule, str):
        given = select(summaries[0], rule, kernel, "auto", [None] * d).times(settings.adjust).h
        return np.tile(given, (len(summaries), 1))
    h, shared = np.full((len(summaries), d), np.nan), np.zeros(d, bool)
    lows, highs = np.array([data.scan() for data in summaries]).transpose(1, 0, 2)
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
