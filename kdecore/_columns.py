"""Turn the containers that users hold into NumPy columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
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


def to_numpy(values: Any, what: str) -> Array:
    """`numpy.asarray`, with masked entries missing."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} has rows of unequal length. Pass a rectangular array.") from error
    if (
        isinstance(values, np.ma.MaskedArray)
        and array.dtype.kind in "fiubmMO"
        and values.mask.any()
    ):
        missing = np.array("NaT", array.dtype) if array.dtype.kind in "mM" else np.nan
        return np.where(values.mask, missing, array)
    return array


def is_missing(value: Any) -> bool:
    """Whether an object is one of the markers of a missing value."""
    markers = ("NoneType", "NAType", "NaTType", "MaskedConstant")
    return type(value).__name__ in markers or (isinstance(value, float) and value != value)


def as_array(values: Any, what: str) -> Array:
    """An array of real numbers, not copied if it can be helped, with NaN for what is missing."""
    array = to_numpy(values, what)
    if array.dtype.kind == "O":
        array = _from_objects(array, what)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{what} holds {array.dtype} values. Convert them to real numbers first.")
    return array


def _from_objects(array: Array, what: str) -> Array:
    def convert(value: Any) -> float:
        if is_missing(value):
            return np.nan
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise TypeError(
                f"{what} holds {type(value).__name__} values, such as {value!r:.40}. "
                "The argument must be free of strings and objects: pass real numbers."
            )
        try:
            return float(value)
        except OverflowError:
            raise ValueError(f"{what} holds a number too large for float64. Rescale it.") from None

    return np.array([convert(value) for value in array.flat], dtype=float).reshape(array.shape)


def subtract(integers: Array, origin: int) -> Floats:
    """Subtract before rounding to float64, in two halves if the difference could overflow."""
    if integers.size and integers.dtype.kind == "i":
        ends = int(integers.min()) - origin, int(integers.max()) - origin, origin
        if max(map(abs, ends)) < 2**63:
            return np.subtract(integers, origin, out=np.empty(integers.shape), dtype=np.int64)
    high = (integers >> 32).astype(float) - (origin >> 32)
    return high * 2.0**32 + ((integers & 0xFFFFFFFF).astype(float) - (origin & 0xFFFFFFFF))


def _is_long(array: Array) -> bool:
    return array.dtype.kind in "iu" and array.itemsize == 8


@dataclass(frozen=True)
class Axis:
    """How a column's values map to the float64 numbers that the engine sees, and back."""

    name: Hashable = None
    origin: int = 0  # subtracted from integers that are too large for float64
    integral: bool = False  # whether, with no origin, such integers would be rounded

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

    @property
    def holds(self) -> str:
        """The kind of values, for messages."""
        return "numbers"

    def encode(self, values: Any, what: str) -> Array:
        """The engine's numbers for these values, in any real dtype."""
        array = as_array(values, what)
        if not self.origin:
            return array
        if _is_long(array):
            return subtract(array, self.origin)
        return array.astype(float) - float(self.origin)

    def decode(self, values: Floats) -> Any:
        return values + float(self.origin) if self.origin else values

    def length(self, value: Any, what: str) -> Any:
        """The engine's number for a distance along the axis."""
        return value


def label(axes: Sequence[Axis], j: int) -> str:
    """A column's name for messages, or its position if it is one of several with none."""
    return f"column {j}" if axes[j].name is None and len(axes) > 1 else axes[j].label


def labels(axes: Sequence[Axis], chosen: Array) -> str:
    """For messages, the columns that a mask picks."""
    return " and ".join(label(axes, j) for j in np.flatnonzero(chosen).tolist())


def find_axis(axes: Sequence[Axis], key: Any) -> int:
    """The position of a column given by name or, failing that, by position."""
    names = [axis.name for axis in axes]
    if key is not None and key in names:
        return names.index(key)
    if isinstance(key, Integral) and -len(axes) <= int(key) < len(axes):
        return int(key) % len(axes)
    known = "" if None in names else f"one of {names}, or "
    raise ValueError(f"There is no column {key!r}. Pass {known}0 to {len(axes) - 1}.")


def factorize(values: Any, what: str) -> tuple[Array, list[Any]]:
    """Number the distinct labels of a column: each row's number, -1 if missing, and the labels."""
    if hasattr(values, "factorize"):  # pandas
        codes, labels = values.factorize()
        return codes, list(labels)
    array = to_numpy(values, what)
    if array.ndim != 1:
        raise ValueError(f"{what} has shape {array.shape}. Pass one label for each row.")
    if array.dtype.kind == "O":
        numbers: dict[Any, int] = {}
        codes = np.array([numbers.setdefault(label, len(numbers)) for label in array], np.intp)
        labels = list(numbers)
        present = np.array([not is_missing(label) for label in labels], bool)
    elif array.dtype.kind in "iub" and len(array) and int(array.max()) - int(array.min()) < 127:
        low = array.min()  # few small integers need no sort
        codes = np.subtract(array, low, dtype=np.intp, casting="unsafe")
        present = np.bincount(codes) > 0
        labels = [array.dtype.type(int(low) + k) for k in range(len(present))]
    else:
        labels, codes = np.unique(array, return_inverse=True)
        present = labels == labels
    renumbered = np.where(present, np.cumsum(present) - 1, -1)
    return renumbered[codes], [label for label, kept in zip(labels, present, strict=True) if kept]


def by_name(value: Any, names: Sequence[Hashable]) -> Any:
    """A dict, or a series labelled by the columns, as a list in their order; None fills gaps."""
    labelled = hasattr(value, "iloc") and value.ndim == 1 and set(names) <= set(value.index)
    if not (labelled or isinstance(value, Mapping)):
        return value
    axes = [Axis(name) for name in names]
    given = {
        find_axis(axes, key): entry for key, entry in value.items() if not labelled or key in names
    }
    return [given.get(j) for j in range(len(names))]
