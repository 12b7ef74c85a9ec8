"""A column's values as the engine's numbers, and its labels as codes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kdecore._input.arguments import find_column
from kdecore._input.arrays import fill_gaps, is_missing, read_array, read_numbers
from kdecore._input.tables import is_instance
from kdecore._native.arrays import Array, Floats

SUBSAMPLE_SIZE = 1024  # enough to place a window that misses about 0.2% of the data


def strided_subsample(values: Array, rows: int = SUBSAMPLE_SIZE) -> Array:
    """Evenly spaced entries of the last axis: from `rows` to twice as many, or all there are."""
    return values[..., :: max(1, values.shape[-1] // rows)]


def as_array(values: Any, what: str) -> Array:
    """An array of real numbers, not copied if it can be helped, with NaN for what is missing."""
    return fill_gaps(read_numbers(values, what))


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
        if _is_long(array):
            present = array.compressed() if isinstance(array, np.ma.MaskedArray) else array
            if not present.size:
                return Axis(name)
            some = np.sort(strided_subsample(present, 64))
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
        array = read_numbers(values, what)
        if not self.origin:
            return fill_gaps(array)
        if not _is_long(array):
            return fill_gaps(array).astype(float) - float(self.origin)
        differences = subtract(np.ma.filled(array, 0), self.origin)
        return np.where(np.ma.getmask(array), np.nan, differences)

    def decode(self, values: Floats) -> Any:
        return values + float(self.origin) if self.origin else values

    def length(self, value: Any, what: str) -> Any:
        """The engine's number for a distance along the axis."""
        return value


def column_label(axes: Sequence[Axis], j: int) -> str:
    """A column's name for messages, or its position if it is one of several with none."""
    return f"column {j}" if axes[j].name is None and len(axes) > 1 else axes[j].label


def column_labels(axes: Sequence[Axis], chosen: Array) -> str:
    """For messages, the columns that a mask picks."""
    return " and ".join(column_label(axes, j) for j in np.flatnonzero(chosen).tolist())


def column_names(axes: Sequence[Axis]) -> list[Hashable]:
    return [axis.name for axis in axes]


def find_axis(axes: Sequence[Axis], key: Any) -> int:
    """The position of a column given by name or, failing that, by position."""
    return find_column(column_names(axes), key)


def factorize(values: Any, what: str) -> tuple[Array, list[Any]]:
    """Number the distinct labels of a column: each row's number, -1 if missing, and the labels."""
    if is_instance(values, "pandas", "Series", "Index", "Categorical"):  # hashes, with no sort
        codes, labels = values.factorize()
        return codes, list(labels)
    array, _ = read_array(values, what)
    if array.ndim != 1:
        raise ValueError(f"{what} has shape {array.shape}. Pass one label for each row.")
    if isinstance(array, np.ma.MaskedArray):
        codes = np.full(len(array), -1)
        codes[~array.mask], labels = factorize(array.compressed(), what)
        return codes, labels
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
