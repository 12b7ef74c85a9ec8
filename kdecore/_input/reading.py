"""From the caller's data and weights to a checked `Sample`."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kdecore import _native
from kdecore._input.align import align, align_columns, row_index
from kdecore._input.arguments import per_column
from kdecore._input.arrays import EXACT_INTEGERS, read_array, read_numbers
from kdecore._input.axes import Axis, as_array
from kdecore._input.checks import MAX_COLUMNS, check_choice, check_number
from kdecore._input.sample import Provenance, Sample, WeightKind, not_finite
from kdecore._input.tables import as_series, named_columns
from kdecore._input.times import TimeAxis, unwrap
from kdecore._native.arrays import Array, Floats, contiguous
from kdecore._native.threads import SERIAL, Runner

_UNNAMED = Axis()


def read_column(
    values: Any, name: Hashable, period: Any = None, centred: bool = True, anchor: float = 0
) -> tuple[Array, Axis]:
    """A column's coordinates and axis. Only if `centred` may the values set the axis's origin.

    A period of datetimes then starts in the year of `anchor`, which is in seconds since 1970.
    """
    what = Axis(name).label
    array, zone = unwrap(values, what)
    if array.ndim != 1:
        raise ValueError(f"{what} has shape {array.shape}. Pass columns of single values.")
    if array.dtype.kind in "mM":
        times = TimeAxis.of_times(array, zone, values, name)
        if not centred:
            cyclic = period is not None and times.kind == "M"
            times = replace(times, origin=math.floor(anchor) if cyclic else 0)
        if period is not None:
            times = times.cyclic(check_number("period", times.length(period, "period"), 0))
        return times.seconds(array, what), times
    array = read_numbers(array, what)
    axis = Axis.of(array, name) if centred else Axis(name, integral=array.dtype.kind in "iu")
    return axis.encode(array, what), axis


def _limit_columns(d: int) -> None:
    if d > MAX_COLUMNS:
        raise ValueError(
            f"The data have {d:,} columns, past the limit of {MAX_COLUMNS:,}. "
            "Each row must be one observation: transpose data of shape (d, n)."
        )


def split_columns(data: Any) -> list[tuple[Hashable, Any]]:
    """The names and the columns of a table, a matrix or a single column."""
    named = named_columns(data)
    if named is None:
        name = getattr(data, "name", None)
        name = None if name == "" else name
        if as_series(data) is not None:
            return [(name, data)]
        array, _ = read_array(data, Axis(name).label)
        if array.ndim not in (1, 2):
            raise ValueError(
                f"The data have shape {array.shape}. Pass an array of shape (n,) or (n, d)."
            )
        _limit_columns(math.prod(array.shape[1:]))  # before making a view of each
        named = [(name, array)] if array.ndim == 1 else [(None, column) for column in array.T]
    if not named:
        raise ValueError("The data have no columns. Pass an array of shape (n,) or (n, d).")
    return named


def _read_columns(
    data: Any, period: Any, centred: bool, anchors: Sequence[float] | None
) -> tuple[list[Array], list[Axis], Any]:
    """The columns as coordinates, their axes, and the rows' pandas index or None."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind == "f":
        return [data], [_UNNAMED], None  # the commonest case, in a tenth of the time
    named = split_columns(data)
    _limit_columns(len(named))
    names, given = [name for name, _ in named], [values for _, values in named]
    given, index = align_columns(given) if isinstance(data, Mapping) else (given, row_index(data))
    periods = per_column("period", period, names, None)
    columns: list[Array] = []
    axes = []
    for j, (name, values) in enumerate(zip(names, given, strict=True)):
        anchor = anchors[j] if anchors and j < len(anchors) else 0
        column, axis = read_column(values, name, periods[j], centred, anchor)
        if columns and len(column) != len(columns[0]):
            raise ValueError(
                f"{axis.label} has {len(column):,} rows. Pass columns of equal length."
            )
        columns.append(column)
        axes.append(axis)
    return columns, axes, index


def one_for_each_row(given: Any, name: str, rows: int) -> Array:
    array = as_array(given, name)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} has shape {array.shape} for {rows:,} rows. Pass one for each row."
        )
    return array.reshape(-1)


def read_weights(given: Any, name: str, rows: int, omit: bool) -> tuple[Floats, float, float]:
    """Checked weights, the least of them (NaN if any is), and what they were divided by."""
    array = one_for_each_row(given, name, rows)
    weights = contiguous(array)
    least, high = _native.binning.extent(weights)  # of none, infinity and minus infinity
    low = least
    if math.isnan(least) and omit:
        low, high = _native.binning.extent(weights[~np.isnan(weights)])
    if not (low >= 0 and high < math.inf):
        if negative := np.count_nonzero(weights < 0):
            raise ValueError(f"{negative:,} of the {name} are negative. Pass {name} of 0 or more.")
        raise not_finite(weights, name)
    if name == "counts" and array.dtype.kind == "f" and (weights > np.floor(weights)).any():
        raise ValueError("counts must be whole numbers. For sampling weights, pass weights=.")
    if name == "counts" and high > EXACT_INTEGERS:
        raise ValueError("counts must be at most 2**53. For sampling weights, pass weights=.")
    if name == "weights" and high > 0 and not 1e-30 < high < 1e30:  # keeps their squares finite
        return weights / high, least / high, high
    return weights, least, 1.0


def _stack(columns: list[Array], copy: bool, runner: Runner) -> Array:
    first = columns[0]
    if len(columns) == 1 and (not copy or _is_read_only_map(first)):
        return first[None]
    values = np.empty((len(columns), len(first)))

    def fill(rows: slice) -> None:
        for target, column in zip(values, columns, strict=True):
            target[rows] = column[rows]

    runner.map(fill, len(first), len(columns))
    return values


def _is_read_only_map(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap) and array.mode == "r"


def require_one_kind(weights: Any, counts: Any) -> None:
    if weights is not None and counts is not None:
        raise ValueError("Both weights and counts were given. Pass one of them.")


def read_sample(
    data: Any,
    weights: Any = None,
    counts: Any = None,
    nan_policy: str = "raise",
    copy: bool = False,
    runner: Runner = SERIAL,
    period: Any = None,
    streamed: bool = False,
    anchors: Sequence[float] | None = None,
) -> Sample:
    """Check the caller's data, and drop the rows that are missing or weigh nothing.

    A `streamed` chunk may be empty, and has the same axes as every other with these `anchors`.
    """
    omit = check_choice("nan_policy", nan_policy, ("raise", "omit")) == "omit"
    require_one_kind(weights, counts)
    columns, axes, index = _read_columns(data, period, not streamed, anchors)
    rows = len(columns[0])
    missing = keep = None
    least = unit = 1.0
    if counts is not None:
        counts = align(counts, index, "counts")
        weights, least, unit = read_weights(counts, "counts", rows, omit)
    elif weights is not None:
        weights = align(weights, index, "weights")
        weights, least, unit = read_weights(weights, "weights", rows, omit)
    if omit:
        missing = np.isnan(weights) if math.isnan(least) else np.zeros(rows, bool)
        for column in columns:
            missing |= np.isnan(column)
        keep = ~missing if missing.any() else None
    if not least > 0:
        keep = weights > 0 if keep is None else keep & (weights > 0)
    if keep is not None:
        columns = [column[keep] for column in columns]
    if weights is not None and (copy or keep is not None):
        weights = weights.copy() if keep is None else weights[keep]
    if not len(columns[0]) and not streamed:
        cause = f"All {rows:,} rows are missing or weigh 0" if rows else "The data are empty"
        raise ValueError(f"{cause}. Pass at least one row.")

    values = _stack(columns, copy and keep is None, runner)
    kind: WeightKind = "sampling" if counts is None else "counts"
    return Sample(values, axes, weights, kind, runner, Provenance(keep, index, unit))
