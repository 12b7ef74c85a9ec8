"""From any container to a NumPy array, with no missing value lost on the way."""

from typing import Any

import numpy as np

from kdecore._input.tables import as_series, frame_columns, read_series
from kdecore._input.units import refuse_units
from kdecore._native.arrays import Array

EXACT_INTEGERS = 2**53  # float64 holds every integer up to here


def is_missing(value: Any) -> bool:
    """Whether an object is one of the markers of a missing value."""
    markers = ("NoneType", "NAType", "NaTType", "MaskedConstant")
    return type(value).__name__ in markers or (isinstance(value, float) and value != value)


def read_array(values: Any, what: str) -> tuple[Array, Any]:
    """An array, and the time zone of a column that has one, whose values are then in UTC.

    The array is a masked one only if some of its entries are masked.
    """
    if type(values) is np.ndarray:
        return values, None
    if type(values) in (float, int):
        return np.array(values), None
    if (series := as_series(values)) is not None:
        return read_series(series)
    array: Array
    if columns := frame_columns(values):
        array = np.ma.column_stack([read_array(column, what)[0] for _, column in columns])
    else:
        array = _convert(values, what)
    return array if _has_masked(array) else np.asarray(array), None


def as_given(values: Any, what: str) -> Array:
    """An array, masked if need be, in which a number beside a string is still a number."""
    array, zone = read_array(values, what)
    if zone is not None:
        return np.asarray(values)
    if array.dtype.kind not in "SU" or not isinstance(values, list | tuple):
        return array
    objects = np.array(values, object)
    return array if all(isinstance(value, str | bytes) for value in objects.flat) else objects


def _has_masked(array: Array) -> bool:
    return not array.dtype.names and np.ma.is_masked(array)


def _convert(values: Any, what: str) -> Array:
    """`numpy.asanyarray`, which by itself would drop units, and the masks in a list."""
    kinds = set(map(type, values)) if isinstance(values, list | tuple) else set()
    first_row = values[0] if kinds and isinstance(values[0], list | tuple) else ()
    for kind in {type(values), *kinds, *map(type, first_row)}:
        refuse_units(kind, what)
    try:
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            return np.ma.array([None if entry is np.ma.masked else entry for entry in values])
        array = np.asanyarray(values)
    except ValueError as error:
        raise ValueError(f"{what} has rows of unequal length. Pass a rectangular array.") from error
    if float in kinds and not kinds.isdisjoint((int, np.int64, np.uint64)):
        only_gaps = all(entry != entry for entry in values if isinstance(entry, float))
        if only_gaps and array.dtype.kind == "f":  # NaN among integers must not round them
            return np.array(values, object)
    return array


def fill_gaps(array: Array) -> Array:
    """A plain array, with NaN or NaT for what was masked."""
    if type(array) is np.ndarray:
        return array
    values, kind = np.ma.getdata(array, subok=False), array.dtype.kind
    missing = np.array("NaT", array.dtype) if kind in "mM" else np.nan
    values = values if kind in "fiubcmM" else values.astype(object)
    return np.where(np.ma.getmaskarray(array), missing, values)


def to_numpy(values: Any, what: str) -> Array:
    """`numpy.asarray`, with masked entries missing."""
    return fill_gaps(read_array(values, what)[0])


def read_numbers(values: Any, what: str) -> Array:
    """Real numbers, not copied if it can be helped. Gaps among integers are masked."""
    array, _ = read_array(values, what)
    if array.dtype.kind == "O":
        array = _from_objects(fill_gaps(array), what)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{what} holds {array.dtype} values. Convert them to real numbers first.")
    return array


def _from_objects(objects: Array, what: str) -> Array:
    def convert(value: Any) -> float:
        if is_missing(value):
            return np.nan
        refuse_units(type(value), what)
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise TypeError(
                f"{what} holds {type(value).__name__} values, such as {value!r:.40}. "
                "The argument must be free of strings and objects: pass real numbers."
            )
        try:
            return float(value)
        except OverflowError:
            raise ValueError(f"{what} holds a number too large for float64. Rescale it.") from None

    floats = np.array([convert(value) for value in objects.flat], float).reshape(objects.shape)
    missing = np.isnan(floats)
    would_round = EXACT_INTEGERS <= np.abs(floats[~missing]).max(initial=0) < 2**63
    if would_round and all(isinstance(value, int | np.integer) for value in objects[~missing]):
        integers = np.where(missing, 0, objects).astype(np.int64)
        return np.ma.array(integers, mask=missing) if missing.any() else integers
    return floats
