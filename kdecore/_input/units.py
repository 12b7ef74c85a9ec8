"""Quantities with physical units, which NumPy would strip without converting."""

from functools import lru_cache


@lru_cache
def _has_units(kind: type) -> bool:
    """pint and astropy both name their class Quantity."""
    return any(base.__name__ == "Quantity" for base in kind.__mro__)


def refuse_units(kind: type, what: str) -> None:
    if _has_units(kind):
        raise TypeError(
            f"There are units on {what}, and kdecore does not convert units. Pass magnitudes, all "
            'in one unit: x.m_as("m") in pint, or x.to_value("m") in astropy.'
        )
