"""How many rows count as one, where they come in repeats or bursts."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from kdecore._data.scatter import scatter
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Floats, linspace
from kdecore._native.threads import SERIAL
from kdecore._stats.bandwidth.column import (
    ColumnFacts,
)

DISPERSION_NODES = 4096  # about the median: 250 normal references
DISPERSION_BLOCKS = 8  # of equal mass. Poles, jumps and spikes disturb only a few of them.
# A dispersion under the first is taken for chance, and one over the second is used whole.
DISPERSION_RAMP = (1.3, 2.0)
MIN_BURSTS = 24  # two clusters look like up to half as many, as most blocks miss their edges
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])


def tie_multiplicity(column: ColumnFacts, point_masses: Floats) -> float:
    """The mean over the rows of how many rows equal each, point masses apart."""
    ties = column.statistics.ties
    if ties is None or ties.min_gap:
        return 1.0
    others = ~np.isin(ties.counts, point_masses)
    counts, tied = ties.counts[others], ties.single[others]
    return float(np.where(tied, counts, 1) @ counts / max(counts.sum(), 1))


@cache
def _noise_variance() -> float:
    """That of a fourth difference of spline weights, for independent rows, over their mean."""
    frequencies = np.linspace(-1, 1, 401)  # in cycles a step
    power = (2 * np.sin(np.pi * frequencies)) ** 8 * np.sinc(frequencies) ** (2 * SPLINE_ORDER)
    return float(np.trapezoid(power, frequencies))


def estimate_dispersion(column: ColumnFacts, width: float, multiplicity: float) -> float:
    """How many times the variance of independent rows the counts have, on a scale of `width`."""
    statistics = column.statistics
    # The nodes on each side of the median, short of those that no row reaches.
    below, above = (
        math.ceil(min(length / width + SPLINE_ORDER, DISPERSION_NODES / 2))
        for length in (statistics.median - statistics.low, statistics.high - statistics.median)
    )
    start, shape = np.array([statistics.median - below * width]), [below + above + SPLINE_ORDER]
    counts = scatter(statistics.points, start, np.array([width]), shape, SERIAL)
    (held,) = np.nonzero(counts)
    counts = counts[held[0] : held[-1] + 1] * (column.n / column.data.total)
    squares = np.cumsum(np.square(np.convolve(counts, _FOURTH_DIFFERENCE)))
    rows = np.cumsum(np.convolve(counts, np.abs(_FOURTH_DIFFERENCE) / 16))
    in_blocks = np.diff(np.interp(linspace(0, rows[-1], DISPERSION_BLOCKS + 1), rows, squares))
    ratios = np.sort(in_blocks) / (_noise_variance() * rows[-1] / DISPERSION_BLOCKS)
    middle = ratios[DISPERSION_BLOCKS // 2 - 1 : DISPERSION_BLOCKS // 2 + 1].mean()
    # The median block misses the largest repeats, which the mean may count if ties explain it.
    found = float(max(middle, min(ratios.mean(), multiplicity), 1))
    low, high = DISPERSION_RAMP
    trust = ramp(found, low, high)
    if found > 3 * multiplicity:
        # Groups of distinct values are clusters, with a shape of their own, if they are few or if
        # they hold more rows each than there are groups.
        enough = max(found / 2, MIN_BURSTS)
        trust *= ramp(column.n / found, enough / 2, enough)
    return min(found**trust, max(column.n / 2, 1))


def ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`, on a log scale, so that one more row flips nothing."""
    return min(max(math.log(value / low) / math.log(high / low), 0.0), 1.0)
