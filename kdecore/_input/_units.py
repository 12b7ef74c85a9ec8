"""Quantities with physical units, which NumPy would strip without converting."""


def refuse_units(kind: type, what: str) -> None:
    """Raise if values of this type have units. pint and astropy both name it Quantity."""
    if any(base.__name__ == "Quantity" for base in kind.__mro__):
        raise TypeError(
            f"There are units on {what}, and kdecore does not convert units. Pass magnitudes, all "
            'in one unit: x.m_as("m") in pint, or x.to_value("m") in astropy.'
        )
