"""A column as the plug-in rules assume it: independent rows from a density.

Real columns have point masses, heaps at round numbers, and rows that come in repeats or bursts. A
rule takes each of those for detail to resolve. Here they become what they are: rows to set aside, a
floor on the bandwidth, and a smaller n.
"""

import math
from typing import NamedTuple

import numpy as np

from kdecore._data.heaps import MIN_HEAP_VALUES, NO_HEAPS, Heaps
from kdecore._data.rows import in_memory
from kdecore._input.sample import Sample
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import (
    FLOOR_STEPS,
    NARROWEST,
    ColumnFacts,
)
from kdecore._stats.bandwidth.compiled import compiled_column
from kdecore._stats.bandwidth.heaping import (
    are_point_masses,
    are_rounding,
    heap_floor,
    transformed_step,
)

MAX_HEAPED_SHARE = 0.95  # beyond this the data are rounded, and the other rows are strays


class RegularColumn(NamedTuple):
    """What a rule should see of a column, and what was done to it, in words."""

    column: ColumnFacts
    floor: float  # the narrowest Gaussian bandwidth that shows no heaps, steps or bursts
    heap_step: float = 0.0
    dispersion: float = 1.0
    note: str = ""
    point_masses: Heaps = NO_HEAPS  # which were set aside
    step: float = 0.0  # that the column is rounded to as a whole, and not just in heaps
    heap_floor: float = 0.0  # the part of `floor` that heaps need


def regularise(column: ColumnFacts) -> RegularColumn:
    """With `resolution=0` the column is taken as it is."""
    if column.resolution == 0:
        return RegularColumn(column, column.floor)
    heaps, original = column.statistics.heaps, column
    is_point_mass = are_point_masses(heaps, column.data.n_samples)
    if is_point_mass.any():
        is_point_mass &= ~are_rounding(heaps, column.step)
    column, note = _without(column, heaps.where(is_point_mass))
    point_masses = heaps.where(is_point_mass) if note else NO_HEAPS
    heap_step, for_heaps = heap_floor(column, heaps.where(~is_point_mass))
    if heap_step:
        note += f", smoothing heaps {heap_step:.3g} apart"
    only_heaps_are_rounded = (
        math.isclose(heap_step, column.step, rel_tol=0.01)
        and heaps.counts.sum() < MAX_HEAPED_SHARE * original.data.n_samples
    )
    rounding = column.step if column.resolution or not only_heaps_are_rounded else 0.0
    floor = max(for_heaps, FLOOR_STEPS * rounding)
    if not column.resolution and rounding <= original.statistics.cell_width:
        rounding = 0.0  # it is only the gap between the points that stand for a cell
    step = max(column.step, transformed_step(original))
    floor = max(floor, FLOOR_STEPS * step if step > column.step else 0)

    cells = 4 * original.statistics.cell_width  # on which a cubic is as good as the rows
    dispersion, width = compiled_column(column).find_bursts(
        column.statistics.median,
        max(step, heap_step, cells),
        _tie_multiplicity(original, heaps.counts[is_point_mass]),
    )
    if dispersion > 1:
        note += f", counting {dispersion:,.1f} rows as one, as they come in repeats"
        column = _reweighted(column, column.statistics.points.masses, column.n / dispersion, 0.0)
        floor = max(floor, width)
    floor = max(floor, NARROWEST * column.rough_scale, 0 if column is original else cells)
    return RegularColumn(
        column, floor, heap_step, dispersion, note, point_masses, rounding, for_heaps
    )


def _tie_multiplicity(column: ColumnFacts, point_masses: Floats) -> float:
    """The mean over the rows of how many rows equal each, point masses apart."""
    ties = column.statistics.ties
    if ties is None or ties.min_gap:
        return 1.0
    others = ~np.isin(ties.counts, point_masses)
    counts, tied = ties.counts[others], ties.single[others]
    return float(np.where(tied, counts, 1) @ counts / max(counts.sum(), 1))


def _reweighted(
    column: ColumnFacts, masses: Floats, n: float, resolution: float | None
) -> ColumnFacts:
    """The column's points with these masses, as n observations."""
    data, (x, index) = column.data, np.unique(column.statistics.points.x[0], return_inverse=True)
    counts = np.bincount(index, masses) * (n / masses.sum())
    sample = Sample(x[None], data.axes, counts, "counts", data.runner)
    facts = ColumnFacts(in_memory(sample, data.boundaries), 0, resolution, domain=column.domain)
    facts.label = column.label
    return facts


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
