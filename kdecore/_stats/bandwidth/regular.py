"""A column as the plug-in rules assume it: independent rows from a density.

Real columns have point masses, heaps at round numbers, and rows that come in repeats or bursts. A
rule takes each of those for detail to resolve. Here they become what they are: rows to set aside, a
floor on the bandwidth, and a smaller n.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from kdecore._data.heaps import MIN_HEAP_VALUES, Heaps
from kdecore._data.rows import in_memory
from kdecore._data.scatter import scatter
from kdecore._input.sample import Sample
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Array, Floats, linspace
from kdecore._native.threads import SERIAL
from kdecore._stats.bandwidth.column import (
    FLOOR_STEPS,
    GAUSSIAN,
    NARROWEST,
    ColumnFacts,
    rounding_grid,
)

MAX_POINT_MASSES = 4  # more heaps of a like size are a pattern, not exceptions
STANDS_OUT = 3  # times other heaps: those at tens are about twice those at fives
MIN_REGULAR_HEAPS = 4  # at one spacing: two can be each other's neighbours by chance
MIN_HEAPED_SHARE = 0.02  # of the rows: less leaves no ripple to see
MAX_HEAPED_SHARE = 0.95  # beyond this the data are rounded, and the other rows are strays
MAX_LOGARITHM = 30  # larger values are not the logarithms of anything that people round
MAX_RIPPLE = 0.003  # of the peak: this adds no mode, even where the density is flattest
MIN_VISIBLE_SHARE = 0.01  # of the rows, in the part of a transformed axis whose steps must not show

BURSTS_PER_BANDWIDTH = 16  # rows closer than this, to a normal reference, count as one burst
MAX_BURST_WIDTH = 0.7  # of that reference: any wider, and the density's own shape looks like bursts
DISPERSION_NODES = 4096  # about the median: 250 normal references
DISPERSION_BLOCKS = 8  # of equal mass. Poles, jumps and spikes disturb only a few of them.
# A dispersion under the first is taken for chance, and one over the second is used whole.
DISPERSION_RAMP = (1.3, 2.0)
MIN_DISPERSION = 1.25  # a smaller one would widen the bandwidth by under 5%
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])


class RegularColumn(NamedTuple):
    """What a rule should see of a column, and what was done to it, in words."""

    column: ColumnFacts
    floor: float  # the narrowest Gaussian bandwidth that shows no heaps, steps or bursts
    heap_step: float = 0.0
    dispersion: float = 1.0
    note: str = ""


def regularise(column: ColumnFacts) -> RegularColumn:
    """With `resolution=0` the column is taken as it is."""
    if column.resolution == 0:
        return RegularColumn(column, column.floor)
    heaps, original = column.statistics.heaps, column
    is_point_mass = _are_point_masses(heaps, column.data.n_samples)
    is_point_mass &= ~_are_rounding(heaps, column.step)
    column, note = _without(column, heaps.where(is_point_mass))
    heap_step, floor = _heap_floor(column, heaps.where(~is_point_mass))
    if heap_step:
        note += f", smoothing heaps {heap_step:.3g} apart"
    only_heaps_are_rounded = (
        math.isclose(heap_step, column.step, rel_tol=0.01)
        and heaps.counts.sum() < MAX_HEAPED_SHARE * original.data.n_samples
    )
    if column.resolution or not only_heaps_are_rounded:
        floor = max(floor, column.floor)
    step = max(column.step, _transformed_step(original))
    floor = max(floor, FLOOR_STEPS * step if step > column.step else 0)

    reference = GAUSSIAN.normal_reference * column.rough_scale * column.n**-0.2
    cells = 4 * original.statistics.cell_width  # on which a cubic is as good as the rows
    width = max(reference / BURSTS_PER_BANDWIDTH, step, heap_step, cells)
    dispersion = 1.0
    if width <= MAX_BURST_WIDTH * reference:
        dispersion = _dispersion(
            column, width, _tie_multiplicity(original, heaps.counts[is_point_mass])
        )
    if dispersion < MIN_DISPERSION:
        dispersion = 1.0
    else:
        note += f", counting {dispersion:.2g} rows as one, as they come in repeats"
        column = _reweighted(column, column.statistics.points.masses, column.n / dispersion, 0.0)
        floor = max(floor, width)
    floor = max(floor, NARROWEST * column.rough_scale, 0 if column is original else cells)
    return RegularColumn(column, floor, heap_step, dispersion, note)


def _reweighted(
    column: ColumnFacts, masses: Floats, n: float, resolution: float | None
) -> ColumnFacts:
    """The column's points with these masses, as n observations."""
    data, (x, index) = column.data, np.unique(column.statistics.points.x[0], return_inverse=True)
    counts = np.bincount(index, masses) * (n / masses.sum())
    sample = Sample(x[None], data.axes, counts, "counts", data.runner)
    return ColumnFacts(in_memory(sample, data.boundaries), 0, resolution, domain=column.domain)


# Point masses


def _are_point_masses(heaps: Heaps, n: float) -> Array:
    """Heaps far above any but a few others, which rival the diagonal in sums over pairs."""
    others = heaps.excess[MAX_POINT_MASSES:].max(initial=0)
    return (heaps.excess >= STANDS_OUT * others) & (heaps.excess**2 >= n / 4)


def _are_rounding(heaps: Heaps, step: float) -> Array:
    """Heaps in a run of rounded values, with a like one beside them: strays made them stand out."""
    distances = np.abs(heaps.values[:, None] - heaps.values)
    beside = (np.abs(distances - step) < 0.01 * step + heaps.width) & (distances > 0)
    is_run = np.count_nonzero(beside.any(axis=1)) >= MIN_REGULAR_HEAPS
    return is_run & (STANDS_OUT * (beside * heaps.counts).max(axis=1, initial=0) > heaps.counts)


def _without(column: ColumnFacts, heaps: Heaps) -> tuple[ColumnFacts, str]:
    """The column with the usual number of rows in place of some heaps, and a note on them."""
    if not len(heaps.values):
        return column, ""
    points, share = column.statistics.points, heaps.excess.sum() / column.data.n_samples
    masses = points.masses.copy()
    for value, count, excess in zip(heaps.values, heaps.counts, heaps.excess, strict=True):
        masses[np.abs(points.x[0] - value) <= heaps.width / 2] *= 1 - excess / count
    if (n := column.n * (1 - share)) < MIN_HEAP_VALUES:
        return column, ""
    # A value that was found in a cell is given only to the digits that are known.
    digits = -math.floor(math.log10(heaps.width)) if heaps.width else None
    values = np.sort(heaps.values).tolist()
    places = [
        column.domain.inverse(np.array(v if digits is None else round(v, digits))) + 0
        for v in values
    ]
    note = f", leaving out the {share:.0%} of the data at {' and '.join(f'{v:g}' for v in places)}"
    return _reweighted(column, masses, n, column.resolution), note


# Heaps and steps


def _heap_floor(column: ColumnFacts, heaps: Heaps) -> tuple[float, float]:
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


def _transformed_step(column: ColumnFacts) -> float:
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


# Repeats and bursts


def _tie_multiplicity(column: ColumnFacts, point_masses: Floats) -> float:
    """The mean over the rows of how many rows equal each, point masses apart."""
    ties = column.statistics.ties
    if ties is None or ties.min_gap:
        return 1.0
    counts = ties.counts[~np.isin(ties.counts, point_masses)]
    tied = ties.single[~np.isin(ties.counts, point_masses)]
    return float(np.where(tied, counts, 1) @ counts / max(counts.sum(), 1))


@cache
def _noise_variance() -> float:
    """That of a fourth difference of spline weights, for independent rows, over their mean."""
    frequencies = np.linspace(-1, 1, 401)  # in cycles a step
    power = (2 * np.sin(np.pi * frequencies)) ** 8 * np.sinc(frequencies) ** (2 * SPLINE_ORDER)
    return float(np.trapezoid(power, frequencies))


def _dispersion(column: ColumnFacts, width: float, multiplicity: float) -> float:
    """How many times the variance of independent rows the counts have, on a scale of `width`."""
    points, start = (
        column.statistics.points,
        column.statistics.median - DISPERSION_NODES / 2 * width,
    )
    shape = [DISPERSION_NODES + SPLINE_ORDER]
    counts = scatter(points, np.array([start]), np.array([width]), shape, SERIAL)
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
        # Groups of distinct values that hold more rows each than there are groups are clusters:
        # they have a shape of their own.
        trust *= ramp(column.n / found, found / 4, found / 2)
    return min(found**trust, max(column.n / 2, 1))


def ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`, on a log scale, so that one more row flips nothing."""
    return min(max(math.log(value / low) / math.log(high / low), 0.0), 1.0)
