"""A column's values as coordinates: the float64 numbers that are smoothed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kdecore._input.arguments import find_column
from kdecore._input.arrays import fill_gaps, read_numbers
from kdecore._native.arrays import Array, Floats

SUBSAMPLE_SIZE = 1024  # enough to place a window that misses about 0.2% of the data
ORIGIN_ROWS = 64  # of a subsample whose median is an origin, which need only lie among the data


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


def _is_64_bit_integer(array: Array) -> bool:
    return array.dtype.kind in "iu" and array.itemsize == 8


@dataclass(frozen=True)
class Axis:
    """How a column's values map to float64 coordinates, and back."""

    name: Hashable = None
    origin: int = 0  # subtracted from integers that are too large for float64
    integral: bool = False  # whether, with no origin, such integers would be rounded

    @staticmethod
    def of(array: Array, name: Hashable) -> Axis:
        """With an origin at the median if the values are integers too large for float64.

        That is taken to be past 2**52, and several interquartile ranges from 0: data that also
        come near 0 would lose their digits there.
        """
        if not _is_64_bit_integer(array):
            return Axis(name)
        present = array.compressed() if isinstance(array, np.ma.MaskedArray) else array
        if not present.size:
            return Axis(name)
        subsample = np.sort(strided_subsample(present, ORIGIN_ROWS))
        lower, median, upper = (int(subsample[k * len(subsample) // 4]) for k in (1, 2, 3))
        is_far = abs(median) > max(2**52, 4 * (upper - lower))
        return Axis(name, int(float(median))) if is_far else Axis(name)

    @property
    def label(self) -> str:
        """For messages."""
        return "the data" if self.name is None else repr(self.name)

    @property
    def value_kind(self) -> str:
        """The kind of values, for messages."""
        return "numbers"

    def encode(self, values: Any, what: str) -> Array:
        """The coordinates of these values, in any real dtype."""
        array = read_numbers(values, what)
        if not self.origin:
            return fill_gaps(array)
        if not _is_64_bit_integer(array):
            return fill_gaps(array).astype(float) - float(self.origin)
        differences = subtract(np.ma.filled(array, 0), self.origin)
        return np.where(np.ma.getmask(array), np.nan, differences)

    def decode(self, values: Floats) -> Any:
        """The caller's kind of values for these coordinates."""
        return values + float(self.origin) if self.origin else values

    def length(self, value: Any, what: str) -> Any:
        """A distance along the axis, in the units of its coordinates."""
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
