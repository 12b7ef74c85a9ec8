"""One column as the adaptive estimate sees it: point masses, and spans of rows with a density."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from kdecore._data.domain import Domain
from kdecore._data.spans import Spans
from kdecore._density.density import NO_POINT_MASSES, PointMasses
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.point_masses import Peak, as_peaks, take_out_point_masses
from kdecore._stats.adaptive.rounding import rounded_from, rounding_step, unround
from kdecore._stats.bandwidth.column import ColumnFacts
from kdecore._stats.bandwidth.regular import regularise

FLOOR_WIDENING = 1.2  # over a kernel's floor, as a local quadratic passes more of a ripple
FLOOR_STEPS = 0.7  # rounding steps, at which the stairs of the spread values all but vanish
MAX_COPIES = 30  # that count as one row in a fit: a larger heap is evidence of rows near its value
# Copies count as one only at bandwidths under this many normal references. Above it heaps would be
# smoothed too far, and only this power of the column's dispersion stays.
FADE, LASTING_POWER = 0.15, 0.8
MAX_PEAKS = 3  # a column of more values than this may be a measurement, coarsely rounded


class Column(NamedTuple):
    """All is on the scale of any transform, but for `step` and the point masses."""

    facts: ColumnFacts
    point_masses: PointMasses
    spans: Spans  # of the other rows, with masses that add up to Kish's n
    n: float  # which is that
    range: float  # of the spans
    scale: float  # a robust one, that no pile has a part in
    step: float  # that the data were rounded to, or 0
    heap_floor: float  # the narrowest bandwidth that shows no heaps
    copies: float  # the mean number of rows that count as one
    dispersion: float  # the part of that which repeats explain, and not heaps
    peaks: list[Peak]  # the point masses that were not kept, which are among the spans

    @property
    def domain(self) -> Domain:
        return self.facts.domain

    def floors(self, y: Floats) -> Floats | float:
        """The narrowest bandwidth at these points. A transform stretches a rounding step."""
        if not (self.step and self.domain.transform):
            return max(self.heap_floor, FLOOR_STEPS * self.step)
        statistics = self.facts.statistics
        low, high = rounded_from(y.clip(statistics.low, statistics.high), self.step, self.domain)
        return np.maximum(self.heap_floor, FLOOR_STEPS * (high - low))

    @property
    def least_floor(self) -> float:
        floors = self.floors(self.spans.low)
        return floors if isinstance(floors, float) else float(floors.min())

    def fades(self, h: Floats) -> Floats:
        """How far copies count as one at each bandwidth, from 1 to nearly 0."""
        if self.copies == 1:
            return np.ones(len(h))
        scale = FADE * self.scale * (self.n / self.copies) ** -0.2
        lasting = min((self.dispersion**LASTING_POWER - 1) / (self.copies - 1), 1)
        return lasting + (1 - lasting) / (1 + (np.minimum(h, 1e6 * scale) / scale) ** 4)


def read_column(facts: ColumnFacts, keep_point_masses: bool) -> Column:
    """Point masses that are not kept become narrow peaks. With `resolution=0` there are none."""
    spans, regular = facts.statistics.spans(), regularise(facts)
    if facts.data.has_sampling_weights:
        spans = spans.scaled(facts.n / facts.data.total)
    step, point_masses, copies = rounding_step(facts, regular), NO_POINT_MASSES, 1.0
    if facts.resolution != 0:
        point_masses, spans = take_out_point_masses(spans, regular.point_masses, bool(step), facts)
    if not (keep_point_masses or point_masses.rest) and len(point_masses.values) > MAX_PEAKS:
        point_masses = NO_POINT_MASSES  # the column counts as rounded
    if facts.statistics.has_ties or regular.dispersion > 1:
        each = _copies(spans, step, facts.domain).clip(min=regular.dispersion)
        counted = each.clip(max=max(MAX_COPIES, regular.dispersion))
        copies = float(np.average(counted, weights=spans.variances))
        spans = spans._replace(variances=spans.variances * each)
    if step:
        spans = unround(spans, step, facts.domain)
    floor, scale, peaks = FLOOR_WIDENING * regular.heap_floor, regular.column.rough_scale, []
    if len(point_masses.values) and not keep_point_masses:
        if not point_masses.rest:
            step, floor, copies = 0.0, 0.0, 1.0
        peaks = as_peaks(point_masses, spans, scale, facts)
        rest = spans if point_masses.rest else spans.where(slice(0))
        spans = reduce(Spans.overlaid, [peak.spans for peak in peaks], rest)
        point_masses = NO_POINT_MASSES
    n, length = facts.n * (point_masses.rest or 1), spans.high.item(-1) - spans.low.item(0)
    return Column(
        facts, point_masses, spans, n, length, scale, step, floor, copies, regular.dispersion, peaks
    )


def _copies(spans: Spans, step: float, domain: Domain) -> Floats:
    """The rows at each value, less those that rounding gives the values beside it."""
    counts = np.where(spans.high > spans.low, 1, spans.row_counts)
    if step and len(counts) > 1:
        adjacent = np.abs(np.diff(domain.inverse(spans.low)) - step) < step / 4
        usual = np.append(0, adjacent * counts[:-1]) + np.append(adjacent * counts[1:], 0)
        usual[1:-1] /= 2
        counts = counts - usual
    return counts
