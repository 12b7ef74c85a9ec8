"""A range on each of several axes."""

from collections.abc import Sequence
from typing import NamedTuple

from kdecore._native.arrays import Array, Floats


class Box(NamedTuple):
    """The least and the greatest value on each axis, both included."""

    low: list[float]
    high: list[float]

    def widen(self, margins: Sequence[float]) -> Box:
        return Box(
            [low - margin for low, margin in zip(self.low, margins, strict=True)],
            [high + margin for high, margin in zip(self.high, margins, strict=True)],
        )

    def intersect(self, other: Box) -> Box:
        return Box(
            list(map(max, self.low, other.low, strict=True)),
            list(map(min, self.high, other.high, strict=True)),
        )

    def contains(self, x: Floats) -> Array:
        """Which of (d, m) points lie in the box."""
        inside = (x[0] >= self.low[0]) & (x[0] <= self.high[0])
        for column, low, high in zip(x[1:], self.low[1:], self.high[1:], strict=True):
            inside &= (column >= low) & (column <= high)
        return inside
