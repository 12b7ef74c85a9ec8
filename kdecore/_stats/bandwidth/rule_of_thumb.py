"""Closed-form rules. Each returns a Gaussian bandwidth in the data's units."""

from kdecore._stats.bandwidth.column import GAUSSIAN, OVERSMOOTHED, Column


def normal_reference(column: Column) -> float:
    return GAUSSIAN.normal_reference * column.spread() * column.n**-0.2


def nrd0(column: Column) -> float:
    """Silverman (1986), equation 3.31: R's default."""
    return 0.9 * column.spread(1.34) * column.n**-0.2


def nrd(column: Column) -> float:
    return 1.06 * column.spread(1.34) * column.n**-0.2


def oversmoothed(column: Column) -> float:
    """Terrell (1990)."""
    return OVERSMOOTHED * column.statistics.sd * column.n**-0.2
