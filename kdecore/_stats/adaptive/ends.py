"""Whether a column's density stops at its outermost rows, and does not just fade.

The test is of where the outer rows lie between the outermost and the last of them. Their mean
place is 1/2 at a jump and less at a pole. It is 2/3 if the density rises straight from 0, and more
in a tail.
"""

import math
from typing import NamedTuple

import numpy as np

from kdecore._stats.adaptive.column import Column

MIN_OUTER_ROWS = 12  # and otherwise twice the root of n: many, but on a short stretch
JUMP, RISE = 1 / 2, 2 / 3
SURE = 2.5  # standard errors
SLOPE = 0.05  # the most that a density's slope beside a jump adds to the mean place
GAP_ROWS = 3  # an end lies one gap past the outermost row, and this many rows give the gap


class End(NamedTuple):
    place: float
    is_sure: bool


def find_end(column: Column, side: int) -> End | None:
    """On the low side, 0, or the high side, 1."""
    n = column.n / column.dispersion
    wanted = min(max(2 * math.sqrt(n), MIN_OUTER_ROWS), n / 3) * column.dispersion
    size, sign = int(4 * wanted) + 8, -1 if side else 1
    spans = column.spans.where(slice(None, -size, -1) if side else slice(size))
    outer, inner = (spans.high, spans.low) if side else (spans.low, spans.high)
    extreme, rows = outer.item(0), np.cumsum(spans.masses) * (1 + 1e-9)  # rounding decides nothing
    count = min(int(rows.searchsorted(wanted)) + 1, len(rows))
    if not (length := sign * (inner.item(count - 1) - extreme)):  # one value holds them all
        return End(extreme, True) if rows[0] >= MIN_OUTER_ROWS else None
    masses, total = spans.masses[:count], rows.item(count - 1)
    place = float(masses @ ((outer[:count] + inner[:count]) / 2 - extreme)) * sign / length / total
    error = math.sqrt(spans.variances[:count].sum() / 12) / total
    if place > JUMP + max(SURE * error, SLOPE):
        return None
    last = min(int(rows.searchsorted(GAP_ROWS + 0.5)), count - 1)
    gap = 0.0 if column.step else sign * (inner.item(last) - extreme) / max(rows.item(last) - 1, 1)
    end = extreme - sign * gap
    if sign * end < 0 <= sign * extreme and not column.domain.transform:
        end = 0.0  # which is by far the commonest end
    return End(end, place + SURE * error < RISE)
