"""The three ways to split data into groups: by labels, by columns, and along an array's axes."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kdecore import _native
from kdecore._input.align import align, row_index
from kdecore._input.arrays import read_array
from kdecore._input.axes import Axis, as_array
from kdecore._input.checks import check_int
from kdecore._input.group_labels import read_labels, separate_labels
from kdecore._input.labels import plain_label, sorted_order
from kdecore._input.reading import one_for_each_row, split_columns
from kdecore._input.tables import collect, is_instance, named_columns
from kdecore._input.times import TimeAxis
from kdecore._native.arrays import Array, Floats, contiguous

ColumnReader = Callable[[Any, Hashable], tuple[Array, Axis]]  # `read_column`, with its options


class Grouping(NamedTuple):
    """Coordinates and weights, not yet checked. Group i has the rows starts[i] to starts[i + 1]."""

    keys: list[Any]  # in order
    key_names: list[Hashable]  # what a key is, or each part of one
    axis: Axis
    values: Floats
    weights: Floats | None
    starts: Array
    keys_name_columns: bool = False


class _Part(NamedTuple):
    """Groups of equal length, as the rows of one array."""

    keys: list[Any]
    name: Hashable
    values: Any
    weights: Floats | None  # of the values, or of each row of them


def split_into_groups(
    data: Any, by: Any, axis: Any, weights: Any, omit: bool, read: ColumnReader
) -> Grouping:
    """If `omit` is set, rows with a missing label are left out."""
    data = collect(data)
    if by is not None:
        return _by_labels(*separate_labels(data, by), weights, omit, read)
    if axis is None:
        return _by_columns(data, weights, read)
    if not isinstance(data, Mapping):
        part, key_names = _along_axes(data, axis, weights)
        return _join([part], key_names, read)
    parts = []
    for name, array in data.items():
        part, _ = _along_axes(array, axis, weights)
        keys = [(name, *_as_tuple(key)) if key != () else name for key in part.keys]
        parts.append(part._replace(keys=keys, name=name))
    return _join(parts, ["variable"], read)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _index_of(column: Any, data: Any) -> Any:
    """Each column of a dict has its own."""
    return row_index(column if isinstance(data, Mapping) else data)


def read_row_weights(weights: Any, index: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    return contiguous(one_for_each_row(align(weights, index, "weights"), "weights", rows))


# By labels


def _by_labels(data: Any, by: Any, weights: Any, omit: bool, read: ColumnReader) -> Grouping:
    (name, column), *others = split_columns(data)
    if others:
        raise ValueError(f"With by, pass one column of values. These data have {1 + len(others)}.")
    (values, axis), index = read(column, name), _index_of(column, data)
    codes, keys, key_names = read_labels(by, index, len(values), omit)
    codes, starts = np.ascontiguousarray(codes, np.intp), np.zeros(len(keys) + 1, np.intp)
    _native.chain.find_starts(codes, starts)

    def in_groups(column: Array) -> Floats:
        out = np.empty(starts[-1])
        _native.chain.into_groups(codes, starts.copy(), contiguous(column), out)
        return out

    weights = read_row_weights(weights, index, len(values))
    weights = None if weights is None else in_groups(weights)
    return Grouping(keys, key_names, axis, in_groups(values), weights, starts)


# By columns, and along axes


def _by_columns(data: Any, weights: Any, read: ColumnReader) -> Grouping:
    if isinstance(data, list | tuple) and len(data) and isinstance(data[0], np.ndarray):
        raise TypeError(
            "A list of arrays could be rows or groups. Pass a dict from labels to groups, or one "
            "array with a column for each group."
        )
    if (
        isinstance(data, np.ndarray) or is_instance(data, "xarray", "DataArray")
    ) and data.ndim == 2:
        return _join([_along_axes(data, 0, weights)[0]], ["column"], read)
    parts = []
    for j, (name, column) in enumerate(split_columns(data)):
        if getattr(column, "ndim", 1) > 1:
            raise ValueError(
                f"{name!r} has shape {column.shape}. Pass the axis of its observations."
            )
        own = read_row_weights(weights, _index_of(column, data), len(column))
        parts.append(_Part([j if name is None else name], name, column, own))
    return _join(parts, ["column"], read)._replace(keys_name_columns=parts[0].name is not None)


def _dimensions(data: Any, shape: tuple[int, ...]) -> tuple[list[Hashable], list[Sequence[Any]]]:
    """The name of each axis of an array, and the labels along it."""
    if is_instance(data, "xarray", "DataArray"):
        return list(data.dims), [data.get_index(name) for name in data.dims]
    names: list[Hashable] = [f"axis {k}" for k in range(len(shape))]
    labels: list[Sequence[Any]] = [range(size) for size in shape]
    if row_index(data) is not None:
        labels = list(data.axes)
    elif columns := named_columns(data):
        labels[-1] = [name for name, _ in columns]
    return names, labels


def read_axes(axis: Any, names: list[Hashable]) -> list[int]:
    """The positions of the axes that hold the observations, given by position or by name."""
    given = axis if isinstance(axis, list | tuple) else [axis]
    for each in given:
        if isinstance(each, str) and each not in names:
            raise ValueError(f"There is no axis {each!r}. Pass positions, or some of {names}.")
    d = len(names)
    found = [names.index(k) if k in names else check_int("axis", k, -d, d - 1) % d for k in given]
    if not found or len(set(found)) < len(found):
        raise ValueError(f"axis is {axis!r}. Pass one or more axes, each once.")
    return sorted(found)


def keys_along(labels: Sequence[Sequence[Any]]) -> list[Any]:
    """One for each entry of an array with these labels on its axes. Several axes give tuples."""
    keys = list(itertools.product(*(map(plain_label, each) for each in labels)))
    return [key for (key,) in keys] if len(labels) == 1 else keys


def _along_axes(data: Any, axis: Any, weights: Any) -> tuple[_Part, list[Hashable]]:
    array, _ = read_array(data, "the data")
    names, labels = _dimensions(data, array.shape)
    observed = read_axes(axis, names)
    others = [k for k in range(array.ndim) if k not in observed]
    keys = keys_along([labels[k] for k in others])
    shape = tuple(array.shape[k] for k in observed)
    if is_instance(weights, "xarray", "DataArray") and is_instance(data, "xarray", "DataArray"):
        weights = weights.reindex_like(data).broadcast_like(data).transpose(*data.dims)
    if weights is not None:
        weights = as_array(align(weights, row_index(data), "the weights"), "weights")
        if weights.shape not in (shape, array.shape):
            raise ValueError(
                f"The weights or counts have shape {weights.shape}. Pass {shape}, for one to each "
                f"observation, or {array.shape}."
            )
        weights = weights if weights.shape == shape else weights.transpose(others + observed)
        weights = contiguous(weights).reshape(-1, math.prod(shape))
    name = data.name if is_instance(data, "xarray", "DataArray") else None
    part = _Part(keys, name, array.transpose(others + observed).reshape(-1), weights)
    return part, [names[k] for k in others]


def _join(parts: list[_Part], key_names: list[Hashable], read: ColumnReader) -> Grouping:
    """The parts' groups in the order of their keys, on the first part's axis."""
    keys = [key for part in parts for key in part.keys]
    if not keys:
        raise ValueError("There are no groups. Pass at least one column.")
    if len(set(keys)) < len(keys):
        raise ValueError("Two groups have the same name. Give each its own.")
    axis = None
    groups: list[Array] = []
    weights: list[Array] = []
    for part in parts:
        values, own = read(part.values, part.name)
        axis = axis or own
        values = _on_axis(axis, own, part, values).reshape(len(part.keys), -1)
        groups.extend(values)
        if part.weights is not None:
            weights.extend(np.broadcast_to(part.weights, values.shape))
    order = sorted_order(keys)
    starts = np.cumsum([0, *(len(groups[k]) for k in order)], dtype=np.intp)

    def in_order(rows: list[Array]) -> Floats:
        return np.concatenate([rows[k] for k in order], dtype=float)

    assert axis is not None
    axis = axis if len(parts) == 1 else replace(axis, name=None)
    all_weights = in_order(weights) if weights else None
    return Grouping(
        [keys[k] for k in order], key_names, axis, in_order(groups), all_weights, starts
    )


def _on_axis(axis: Axis, own: Axis, part: _Part, values: Array) -> Array:
    """A part's coordinates on another's axis, which must be for the same kind of values."""
    would_round = not isinstance(own, TimeAxis) and bool(own.origin) != bool(axis.origin)
    if own.value_kind != axis.value_kind or would_round:
        kinds = "numbers of very different sizes" if would_round else "different kinds of values"
        raise TypeError(
            f"{axis.label} and {own.label} hold {kinds}, so they cannot share one array of "
            "points. Pass them in separate calls."
        )
    return values if own.origin == axis.origin else axis.encode(part.values, own.label)
