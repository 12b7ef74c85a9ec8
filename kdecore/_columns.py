"""Turn the containers that users hold into NumPy columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kdecore._types import Array, Floats

PILOT_ROWS = 1024  # enough to place a window that misses about 0.2% of the data


def pilot(values: Array, rows: int = PILOT_ROWS) -> Array:
    """Evenly spaced entries of the last axis: from `rows` to twice as many, or all there are."""
    return values[..., :: max(1, values.shape[-1] // rows)]


def named_columns(data: Any) -> list[tuple[Hashable, Any]] | None:
    """The columns of a data frame, table, mapping or record array; None for anything else."""
    if isinstance(data, np.ndarray):
        return [(name, data[name]) for name in data.dtype.names] if data.dtype.names else None
    if hasattr(data, "column_names"):  # Arrow
        return list(zip(data.column_names, data.columns, strict=True))
    if hasattr(data, "get_columns"):  # Polars
        return [(column.name, column) for column in data.get_columns()]
    if isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        return list(data.items())
    return None


def as_array(values: Any, what: str) -> Array:
    """An array of real numbers, not copied if it can be helped, with NaN for what is missing."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} has rows of unequal length. Pass a rectangular array.") from error
    if array.dtype.kind == "O":
        array = _from_objects(array, what)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{what} holds {array.dtype} values. Convert them to real numbers first.")
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.where(values.mask, np.nan, array)
    return array


def _from_objects(array: Array, what: str) -> Array:
    def convert(value: Any) -> float:
        if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
            return np.nan
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise TypeError(
                f"{what} holds {type(value).__name__} values, such as {value!r:.40}. "
                "Pass an array, list or column of real numbers."
            )
        return float(value)

    return np.array([convert(value) for value in array.flat], dtype=float).reshape(array.shape)


def _subtract(integers: Array, origin: int) -> Floats:
    """Subtract before rounding to float64, in two halves so that nothing overflows."""
    high = (integers >> 32).astype(float) - (origin >> 32)
    return high * 2.0**32 + ((integers & 0xFFFFFFFF).astype(float) - (origin & 0xFFFFFFFF))


def _is_long(array: Array) -> bool:
    return array.dtype.kind in "iu" and array.itemsize == 8


@dataclass(frozen=True)
class Axis:
    """How a column's values map to the float64 numbers that the engine sees, and back."""

    name: Hashable = None
    origin: int = 0  # subtracted from integers that are too large for float64

    @staticmethod
    def of(array: Array, name: Hashable) -> Axis:
        if _is_long(array) and array.size:
            some = np.sort(pilot(array, 64))
            middle = int(some[len(some) // 2])
            spread = int(some[3 * len(some) // 4]) - int(some[len(some) // 4])
            if abs(middle) > max(2**52, 4 * spread):
                return Axis(name, int(float(middle)))
        return Axis(name)

    @property
    def label(self) -> str:
        """For messages."""
        return "the data" if self.name is None else repr(self.name)

    def encode(self, values: Any, what: str) -> Array:
        """The engine's numbers for these values, in any real dtype."""
        array = as_array(values, what)
        if not self.origin:
            return array
        if _is_long(array):
            return _subtract(array, self.origin)
        return array.astype(float) - float(self.origin)

    def decode(self, values: Floats) -> Any:
        return values + float(self.origin) if self.origin else values

    def length(self, value: Any, what: str) -> Any:
        """The engine's number for a distance along the axis."""
        return value
