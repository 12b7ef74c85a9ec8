"""Many datasets of one column, each under its key."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain, onto_kernel_scale, read_domains
from kdecore._data.rows import MAX_UNBINNED_ROWS, in_memory
from kdecore._input.axes import Axis
from kdecore._input.checks import naming
from kdecore._input.grouping import Grouping
from kdecore._input.reading import read_sample
from kdecore._input.sample import Sample
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner


def naming_group(key: Any) -> AbstractContextManager[None]:
    return naming(f"the group {key!r}")


@dataclass(frozen=True)
class GroupReader:
    """How the groups' rows are checked, and get onto the kernel's scale."""

    counted: bool  # whether the weights are counts
    nan_policy: str
    runner: Runner
    bounds: Any  # these two may be mappings from keys
    transform: Any
    period: Any

    @property
    def by_key(self) -> dict[str, Mapping[Any, Any]]:
        """The options that differ from group to group."""
        options = {"bounds": self.bounds, "transform": self.transform}
        return {name: value for name, value in options.items() if isinstance(value, Mapping)}

    def domains(self, keys: Sequence[Any], axis: Axis) -> list[Domain]:
        def read(**own: Any) -> Domain:
            options = {"bounds": self.bounds, "transform": self.transform, **own}
            return read_domains([axis], period=self.period, **options)[0]

        if not (by_key := self.by_key):
            return [read()] * len(keys)
        domains = []
        for key in keys:
            with naming_group(key):
                domains.append(read(**{name: each.get(key) for name, each in by_key.items()}))
        return domains

    def sample(self, values: Floats, weights: Floats | None, axis: Axis) -> Sample:
        weights, counts = (None, weights) if self.counted else (weights, None)
        read = read_sample(values, weights, counts, self.nan_policy, streamed=True)
        kind, provenance = read.weight_kind, read.provenance
        return Sample(read.values, [axis], read.weights, kind, self.runner, provenance)


class Packed(NamedTuple):
    """Checked rows on the kernel's scale. Group i has those from starts[i] to starts[i + 1]."""

    values: Floats
    weights: Floats | None
    starts: Array


class Groups(ABC):
    """Groups that have at least one row each. All share one axis."""

    keys: list[Any]
    key_names: list[Hashable]
    axis: Axis
    keys_name_columns: bool
    domains: list[Domain]
    packed: Packed | None = None  # for compiled loops, if they have rows and share one domain

    def axis_of(self, i: int) -> Axis:
        return replace(self.axis, name=self.keys[i]) if self.keys_name_columns else self.axis

    @abstractmethod
    def dataset(self, i: int, prebin: bool) -> Dataset:
        """See `in_memory` for `prebin`."""

    @property
    @abstractmethod
    def sizes(self) -> Array:
        """Each group's `n_samples`."""


class RowGroups(Groups):
    """Groups in memory. Their rows are checked together, and one by one only to name a fault."""

    def __init__(self, grouping: Grouping, reader: GroupReader) -> None:
        self._reader = reader
        self._hold(grouping)
        try:
            self._check_together()
        except ValueError:
            self._check_each()
            raise

    def _hold(self, grouping: Grouping) -> None:
        self.keys, self.key_names, self.axis, *_, self.keys_name_columns = grouping
        self._rows, self.domains = grouping, self._reader.domains(self.keys, self.axis)

    def _check_together(self) -> None:
        keys, _, axis, values, weights, starts, _ = self._rows
        whole = self._reader.sample(values, weights, axis)
        if (kept := whole.provenance.kept) is not None:
            starts = starts - np.searchsorted(np.flatnonzero(~kept), starts)
            values, weights = whole.values[0], None if weights is None else weights[kept]
        if kept is not None or not np.diff(starts).all():
            keys = [keys[i] for i in np.flatnonzero(np.diff(starts))]
            starts = np.unique(starts)
            self._hold(
                self._rows._replace(keys=keys, values=values, weights=weights, starts=starts)
            )
        if self._reader.by_key or not keys:
            return self._check_each()
        whole.scan()
        (moved,) = onto_kernel_scale(whole, self.domains[:1]).values
        self.packed = Packed(moved, weights, starts)

    def _check_each(self) -> None:
        for i, key in enumerate(self.keys):
            with naming_group(key):
                self.sample(i).scan()

    def sample(self, i: int) -> Sample:
        """On the kernel's scale."""
        _, _, _, values, weights, starts, _ = self._rows
        rows = slice(starts[i], starts[i + 1])
        weights = None if weights is None else weights[rows]
        sample = self._reader.sample(values[rows], weights, self.axis_of(i))
        return onto_kernel_scale(sample, [self.domains[i]]) if sample.n_rows else sample

    def dataset(self, i: int, prebin: bool) -> Dataset:
        return in_memory(self.sample(i), [self.domains[i].boundary], prebin)

    @cached_property
    def sizes(self) -> Array:
        weights, starts = self._rows.weights, self._rows.starts
        if weights is None or not self._reader.counted:
            return np.diff(starts)
        return np.add.reduceat(weights, starts[:-1]).astype(np.int64)


def short_groups(packed: Packed) -> Array:
    """The positions of those that are too short to gain from moment bins."""
    return np.flatnonzero(np.diff(packed.starts) <= MAX_UNBINNED_ROWS)
