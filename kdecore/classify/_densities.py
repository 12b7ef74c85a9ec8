"""The classes' densities of one or more continuous features, each mixed with the pooled one."""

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
from kdecore._stats.bandwidth.rules import is_rule
from kdecore.classify._classes import Classes

NEGLIGIBLE = 12  # bandwidths past which a class adds nothing beside a share of the pooled density
MIN_SMOOTHING = 1e-3  # below this, that share is too small to hide a class's far tail


class Settings(NamedTuple):
    bandwidth: Any
    adjust: float
    kernel: Kernel
    smoothing: float
    runner: Runner

    @property
    def is_adaptive(self) -> bool:
        return is_rule(self.bandwidth, "adaptive")

    @property
    def is_automatic(self) -> bool:
        return is_rule(self.bandwidth, "auto")


def mixing(sizes: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """Each class's weight on its own density, and on the pooled one. An empty class is pooled."""
    totals = np.where(sizes > 0, sizes + smoothing, 1)
    return sizes / totals, np.where(sizes > 0, smoothing / totals, 1)


class ClassData:
    """Some columns, as a dataset for each class that has values in them."""

    def __init__(
        self, columns: Sequence[Array], axes: Sequence[Axis], classes: Classes, runner: Runner
    ) -> None:
        self.axes, self.sizes = axes, np.zeros(len(classes.members))
        self.by_class: dict[int, Dataset] = {}
        self.low, self.high = np.full(len(axes), np.inf), np.full(len(axes), -np.inf)
        for k, (rows, counts) in enumerate(zip(classes.members, classes.counts, strict=True)):
            sample = _class_sample(columns, axes, rows, counts, runner)
            if sample.n_rows:
                low, high = sample.scan()
                self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
                self.by_class[k], self.sizes[k] = in_memory(sample), sample.total
        # A constant column is a factor that all classes share, and could only swamp the others.
        self.used = np.flatnonzero(self.high > self.low).tolist() or list(range(len(axes)))


def plain_estimate(data: Dataset, kernel: Kernel, h: Floats) -> KernelEstimate:
    return make_estimate(data, [WHOLE_LINE] * data.d, SumSettings(kernel), h.tolist())


@dataclass
class Densities:
    """An estimate for each class that has rows."""

    by_class: dict[int, KernelEstimate]
    sizes: Floats  # of every class
    bandwidths: Floats  # (classes, columns), with NaN for a class that has no rows
    used: list[int]  # the columns that the estimates are of
    smoothing: float
    background: float = 0.0  # a constant that is added to every class's density
    power: float = 1.0  # to which the likelihoods are raised
    point_masses: Floats | None = None  # of one column: a row of values, then each class's shares

    @staticmethod
    def estimate(data: ClassData, h: Floats, settings: Settings) -> Densities:
        """`h` has a row for each class that has rows, or one for all of them."""
        bandwidths = np.full((len(data.sizes), len(data.axes)), np.nan)
        bandwidths[list(data.by_class)] = h
        function, by_class = constants_of(settings.kernel).function, {}
        for k, rows in data.by_class.items():
            widths = bandwidths[k, data.used]
            compressed = rows.columns(data.used).compressed(function, widths.item(0))
            by_class[k] = plain_estimate(compressed, settings.kernel, widths)
        return Densities(by_class, data.sizes, bandwidths, data.used, settings.smoothing)

    def state(self) -> State:
        return {
            "by_class": {k: estimate_state(density) for k, density in self.by_class.items()},
            "sizes": self.sizes,
            "bandwidths": self.bandwidths,
            "used": self.used,
            "smoothing": self.smoothing,
            "background": self.background,
            "power": self.power,
            "point_masses": self.point_masses,
        }

    @staticmethod
    def restore(state: State) -> Densities:
        by_class = {k: restore_estimate(each) for k, each in state["by_class"].items()}
        fields = (state[name] for name in ("sizes", "bandwidths", "used", "smoothing"))
        optional = ("background", "power", "point_masses")
        return Densities(by_class, *fields, **{k: state[k] for k in optional if k in state})

    @property
    def shares(self) -> Floats:
        """Each class's part in the pooled density."""
        return self.sizes / self.sizes.sum()

    def logs(self, x: Floats) -> Floats:
        """A row for each class, up to a constant in each column. A NaN query gives zeros."""
        if not self.by_class or not self.power:
            return np.zeros((len(self.sizes), x.shape[1]))
        if len(self.used) < len(x):
            x = x[self.used]
        if any(density.adaptive for density in self.by_class.values()):
            return self._adaptive_logs(x)
        logs = self._logs_over_background(x) if self.background else self._exact_logs(x)
        logs *= self.power
        return logs

    def _mix(self, values: Floats) -> Floats:
        """Add each class's share of the pooled density, in place, and return the pooled one."""
        pooled = np.einsum("k,km->m", self.shares, values)
        for row, own, other in zip(values, *mixing(self.sizes, self.smoothing), strict=True):
            row *= own
            row += other * pooled
        return pooled

    def _logs_over_background(self, x: Floats) -> Floats:
        """The background hides the far tails, so they need no sums of their own."""
        if not any(each.kernel_scale.function.is_compact for each in self.by_class.values()):
            # Beyond the data the evidence stays as it is at their edge, and does not fade.
            lows, highs = zip(*(each.data.scan() for each in self.by_class.values()), strict=True)
            x = x.clip(np.min(lows, axis=0)[:, None], np.max(highs, axis=0)[:, None])
        values = np.empty((len(self.sizes), x.shape[1]))
        for k, row in enumerate(values):
            row[:] = self.by_class[k].pdf(x) if k in self.by_class else 0
        missing = np.flatnonzero(np.isnan(self._mix(values)))
        values += self.background
        values[:, missing] = 1
        return np.log(values, out=values)

    def _adaptive_logs(self, x: Floats) -> Floats:
        """At a point mass of any class, the classes are compared by their shares of that value."""
        logs = np.full((len(self.sizes), x.shape[1]), -np.inf)
        for k, density in self.by_class.items():
            logs[k] = density.logpdf(x)
        if self.point_masses is not None:
            values, shares = self.point_masses[0], self.point_masses[1:]
            nearest = np.searchsorted(values, x[0]).clip(max=len(values) - 1)
            with np.errstate(divide="ignore"):
                logs = np.where(values[nearest] == x[0], np.log(shares)[:, nearest], logs)
        with np.errstate(divide="ignore"):
            return self._tail_logs(x, logs)

    def _exact_logs(self, x: Floats) -> Floats:
        values = np.zeros((len(self.sizes), x.shape[1]))
        log_unit = max(map(_log_row_height, self.by_class.values()))
        for k, density in self.by_class.items():
            values[k] = density.kernel_scale.bulk_pdf(x, log_unit)
        tail = np.flatnonzero(np.isnan(values).any(axis=0))
        unmixed = values[:, tail]
        self._mix(values)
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
            if wanted.any() and self.smoothing > MIN_SMOOTHING:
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
