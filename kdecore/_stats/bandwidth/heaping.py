"""Which heaps are point masses, and how wide a kernel must be to hide the others."""

import math

import numpy as np

from kdecore._data.heaps import Heaps
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Array, Floats
from kdecore._stats.bandwidth.column import (
    FLOOR_STEPS,
    ColumnFacts,
    rounding_grid,
)

MAX_POINT_MASSES = 4  # more heaps of a like size are a pattern, not exceptions
STANDS_OUT = 3  # times other heaps: those at tens are about twice those at fives
MIN_REGULAR_HEAPS = 4  # at one spacing: two can be each other's neighbours by chance
MIN_HEAPED_SHARE = 0.02  # of the rows: less leaves no ripple to see
MAX_LOGARITHM = 30  # larger values are not the logarithms of anything that people round
MAX_RIPPLE = 0.003  # of the peak: this adds no mode, even where the density is flattest
MIN_VISIBLE_SHARE = 0.01  # of the rows, in the part of a transformed axis whose steps must not show


def are_point_masses(heaps: Heaps, n: float) -> Array:
    """Heaps far above any but a few others, which rival the diagonal in sums over pairs."""
    others = heaps.excess[MAX_POINT_MASSES:].max(initial=0)
    return (heaps.excess >= STANDS_OUT * others) & (heaps.excess**2 >= n / 4)


def are_rounding(heaps: Heaps, step: float) -> Array:
    """Heaps in a run of rounded values, with a like one beside them: strays made them stand out."""
    distances = np.abs(heaps.values[:, None] - heaps.values)
    beside = (np.abs(distances - step) < 0.01 * step + heaps.width) & (distances > 0)
    is_run = np.count_nonzero(beside.any(axis=1)) >= MIN_REGULAR_HEAPS
    return is_run & (STANDS_OUT * (beside * heaps.counts).max(axis=1, initial=0) > heaps.counts)


def heap_floor(column: ColumnFacts, heaps: Heaps) -> tuple[float, float]:
    """The spacing of regular heaps, and the bandwidth that flattens their ripple; else zeros."""
    if len(heaps.values) < MIN_REGULAR_HEAPS:
        return 0.0, 0.0
    x = column.domain.inverse(heaps.values)
    readings = [(x, column.domain.slope(x))]
    if not column.domain.transform and np.abs(x).max() < MAX_LOGARITHM:
        # The column may hold the logarithms of heaped values, as log wages do.
        readings += [(base**x, 1 / (math.log(base) * base**x)) for base in (math.e, 10)]
    _, floor, step = max(_floor_on_scale(column, heaps, *reading) for reading in readings)
    return step if floor else 0.0, floor


def _floor_on_scale(
    column: ColumnFacts, heaps: Heaps, x: Floats, slopes: Floats
) -> tuple[float, float, float]:
    """The rows in regular heaps, the floor and the spacing, if the heaps were made at x.

    Heaps at fives, tens and so on each have a spacing: the distance to the next that is as high.
    """
    n, scale = column.data.n_samples, column.rough_scale
    distances = np.abs(x[:, None] - x)
    np.fill_diagonal(distances, np.inf)
    as_high = heaps.counts >= (0.75 * heaps.counts - 2 * np.sqrt(heaps.counts))[:, None]
    spacings = np.where(as_high, distances, np.inf).min(axis=1)
    near = spacings * slopes <= 1.5 * scale  # heaps further apart are features in their own right
    spacings, slopes, excess = spacings[near], slopes[near], heaps.excess[near]
    alike = np.abs(spacings[:, None] - spacings) <= 1e-3 * spacings + heaps.width / 2 / slopes
    regular = (alike.sum(axis=1) >= MIN_REGULAR_HEAPS) & (alike @ excess >= MIN_HEAPED_SHARE * n)
    best = 0.0, 0.0
    for family in alike[regular]:
        highest = np.argmax(excess * family)
        step = float(spacings[highest] * slopes[highest])
        # Heaps of mass m ripple by 2 m / step * exp(-2 (pi h / step)**2), against a normal peak.
        amplitude = 2 * excess[highest] / (n * step) * scale / NORMAL.centre
        steps = math.sqrt(math.log(max(amplitude / MAX_RIPPLE, 1)) / 2) / math.pi
        best = max(best, (min(steps, FLOOR_STEPS) * step, step))
    return float(excess[regular].sum()), *best


def transformed_step(column: ColumnFacts) -> float:
    """The widest that a transform makes the rounding step, short of the far tails; or 0."""
    ties = column.statistics.ties
    if not column.domain.transform or ties is None or np.count_nonzero(ties.single) < 2:
        return 0.0
    y, counts = ties.values[ties.single], ties.counts[ties.single]
    x = column.domain.inverse(y)
    step, _ = rounding_grid(x, counts)
    below = np.cumsum(ties.counts)[ties.single] / ties.counts.sum()
    above = 1 - below + counts / ties.counts.sum()
    visible = (below[1:] >= MIN_VISIBLE_SHARE) & (above[:-1] >= MIN_VISIBLE_SHARE)
    return float(
        np.diff(y)[visible & np.isclose(np.diff(x), step, rtol=0.01, atol=0)].max(initial=0)
    )
