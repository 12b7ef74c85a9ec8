"""Groups from a Dask collection: a sketch for each group of each block, merged as a tree."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.groups import GroupReader, Groups, RowGroups, naming_group
from kdecore._data.sketch_state import SketchLimits, SketchState, merge_states, state_of_chunk
from kdecore._data.sketched import sketched_dataset
from kdecore._input.anchors import find_anchors
from kdecore._input.axes import Axis
from kdecore._input.dask_blocks import is_dask, map_reduce, require_same_form
from kdecore._input.group_labels import label_columns, separate_labels
from kdecore._input.grouping import keys_along, read_axes, split_into_groups
from kdecore._input.labels import as_ranked, sorted_order
from kdecore._input.reading import read_column
from kdecore._input.tables import category_order
from kdecore._native.arrays import Array
from kdecore._native.threads import SERIAL


class _Sketches(NamedTuple):
    states: dict[Any, SketchState]
    key_names: list[Hashable]
    axis: Axis
    keys_name_columns: bool
    categories: list[list[Any]]  # for each column of labels, in order if they have one


class SketchedGroups(Groups):
    def __init__(self, data: Any, by: Any, axis: Any, weights: Any, reader: GroupReader) -> None:
        self._runner, labels, keys = reader.runner, [], None
        if by is not None:
            data, by = separate_labels(data, by)
            are_columns = isinstance(by, list | tuple) and any(map(is_dask, by))
            labels = list(by) if are_columns else [by]
        elif axis is not None:
            data, weights, keys = _as_table(data, axis, weights)
        require_same_form(data, weights)
        for column in labels:
            require_same_form(data, column, "labels")
        anchors = None if reader.period is None else find_anchors(data)[1]
        read = partial(
            read_column, period=reader.period, centred=False, anchor=anchors[0] if anchors else 0
        )
        each = partial(_sketch_block, replace(reader, runner=SERIAL), read, keys)
        found = map_reduce(data, weights, each, _merge, labels)
        states, self.key_names, self.axis, self.keys_name_columns, categories = found
        unsorted = list(states)
        parts = list(zip(*unsorted, strict=True)) if len(categories) > 1 else [unsorted]
        ranked = list(zip(*map(as_ranked, parts, categories or [[]], strict=True), strict=True))
        self.keys = [unsorted[k] for k in sorted_order(ranked)]
        self._states = [states[key] for key in self.keys]
        self.domains = reader.domains(self.keys, self.axis)

    def dataset(self, i: int, prebin: bool) -> Dataset:
        return sketched_dataset(self._states[i], self._runner, [self.domains[i].boundary], None)

    @cached_property
    def sizes(self) -> Array:
        return np.array([self.dataset(i, False).n_samples for i in range(len(self.keys))])


def _as_table(data: Any, axis: Any, weights: Any) -> tuple[Any, Any, list[Any]]:
    """A Dask array with a row for each observation, its weights, and the columns' keys."""
    if not hasattr(data, "rechunk"):
        raise ValueError("axis is for a Dask array. Without it, each column of a frame is a group.")
    observed = read_axes(axis, [f"axis {k}" for k in range(data.ndim)])
    others = [k for k in range(data.ndim) if k not in observed]
    keys = keys_along([range(data.shape[k]) for k in others])
    table = data.transpose(observed + others).reshape(-1, len(keys))
    return table, None if weights is None else weights.reshape(-1), keys


def _sketch_block(
    reader: GroupReader,
    read: Callable[..., tuple[Array, Axis]],
    keys: list[Any] | None,
    block: Any,
    weights: Any,
    *labels: Any,
) -> _Sketches:
    by = (labels[0] if len(labels) == 1 else list(labels)) if labels else None
    grouping = split_into_groups(block, by, None, weights, reader.nan_policy == "omit", read)
    groups, states = RowGroups(grouping._replace(keys=keys or grouping.keys), reader), {}
    for i, key in enumerate(groups.keys):
        with naming_group(key):
            states[key] = state_of_chunk(groups.sample(i), None, SketchLimits())
    columns = [] if by is None else label_columns(by, len(block))[0]
    categories = [category_order(column) for _, column in columns]
    return _Sketches(states, groups.key_names, groups.axis, groups.keys_name_columns, categories)


def _merge(one: _Sketches, other: _Sketches) -> _Sketches:
    states = dict(one.states)
    for key, state in other.states.items():
        with naming_group(key):
            states[key] = merge_states(states.get(key), state, SketchLimits())
    return one._replace(states=states)
