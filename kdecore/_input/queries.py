"""Points at which an estimate is asked for, and points that it hands back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdecore._input.align import align_columns
from kdecore._input.arguments import is_labelled, pair_per_column
from kdecore._input.arrays import read_array
from kdecore._input.axes import Axis, as_array, column_names
from kdecore._input.checks import check_number
from kdecore._input.tables import named_columns
from kdecore._input.times import TimeAxis
from kdecore._native.arrays import Floats, contiguous


def read_queries(x: Any, axes: Sequence[Axis]) -> tuple[Floats, tuple[int, ...]]:
    """Queries as a (d, m) array, and the shape of the answer."""
    d = len(axes)
    named = named_columns(x)
    if d > 1 and named is None and is_labelled(x, column_names(axes)):
        named = list(x.items())  # one row of a frame
    if named is not None:
        columns, _ = align_columns(_match_columns(named, axes))
    elif d == 1:
        columns = [x]
    else:
        plain = all(type(axis) is Axis and not axis.origin for axis in axes)
        array = as_array(x, "x") if plain else read_array(x, "x")[0]
        if array.shape[-1:] != (d,):
            raise ValueError(f"x has shape {array.shape}. Pass points of shape (..., {d}).")
        if plain:
            return np.require(array.reshape(-1, d), float, "A").T, array.shape[:-1]
        columns = [array[..., j] for j in range(d)]
    encoded = [axis.encode(column, "x") for axis, column in zip(axes, columns, strict=True)]
    if d == 1:
        return contiguous(encoded[0]).reshape(1, -1), encoded[0].shape
    stacked = np.array(np.broadcast_arrays(*encoded), dtype=float)
    return stacked.reshape(d, -1), stacked.shape[1:]


def _match_columns(named: list[tuple[Any, Any]], axes: Sequence[Axis]) -> list[Any]:
    names = column_names(axes)
    if None in names or len(set(names)) < len(names):
        if len(named) != len(axes):
            raise ValueError(f"x has {len(named)} columns. Pass {len(axes)}, as the data have.")
        return [column for _, column in named]
    given = dict(named)
    if absent := [name for name in names if name not in given]:
        raise ValueError(f"x lacks the columns {absent}. Pass the data's columns: {names}.")
    return [given[name] for name in names]


def write_rows(x: Floats, axes: Sequence[Axis]) -> Any:
    """(d, m) points as the caller's rows. Times cannot share an array, so they come by column."""
    columns = [axis.decode(row) for axis, row in zip(axes, x, strict=True)]
    if len(axes) == 1:
        return columns[0]
    if any(isinstance(axis, TimeAxis) for axis in axes):
        return {j if axis.name is None else axis.name: columns[j] for j, axis in enumerate(axes)}
    return np.stack(columns, axis=1)


def read_ranges(given: Any, axes: Sequence[Axis]) -> list[tuple[float | None, float | None]]:
    """The ends of a `range` for each column, as numbers or None."""
    if given is None:
        return [(None, None)] * len(axes)

    def number(axis: Axis, end: Any) -> float | None:
        if end is None:
            return None
        return check_number("range", axis.encode(end, "range"), -1e308, 1e308)

    pairs = zip(axes, pair_per_column("range", given, column_names(axes)), strict=True)
    return [(number(axis, low), number(axis, high)) for axis, (low, high) in pairs]


def as_shown(axis: Axis, x: Floats) -> tuple[Any, Floats]:
    """The caller's values for these coordinates, and the coordinates of those, as times round."""
    shown = axis.decode(x)
    return shown, x if shown is x else np.asarray(axis.encode(shown, "x"), dtype=float)
