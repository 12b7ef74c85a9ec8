"""The results that are more than an array."""

from __future__ import annotations

from typing import Any, NamedTuple

from kdecore._native.arrays import Floats


class Grid(NamedTuple):
    """Points and the density at them.

    With several columns, `x` is a tuple of axes, and density[i, j] lies at (x[0][i], x[1][j]).
    """

    x: Any
    density: Floats


class _Curves(NamedTuple):
    x: Any
    density: Floats
    lower: Floats
    upper: Floats


class Band(_Curves):
    """Confidence limits, as the named tuple (x, density, lower, upper).

    `density` is the band's centre. Where the bias is corrected it differs from `pdf`.

    Attributes
    ----------
    standard_error
        That of the centre, at each point.
    level
        The share of samples in which the limits hold.
    covers
        What they hold, in words.
    """

    standard_error: Floats
    level: float
    covers: str

    def _described(self, standard_error: Floats, level: float, what: str, joint: bool) -> Band:
        """Set the attributes, and return the band."""
        self.standard_error, self.level = standard_error, level
        self.covers = f"{what}, at {'all points at once' if joint else 'each point on its own'}"
        return self

    def __repr__(self) -> str:
        if "covers" not in self.__dict__:  # made by `_replace`
            return super().__repr__()
        return f"Band({self.lower.size:,} points, {100 * self.level:g}% for {self.covers})"
