"""One column as the adaptive estimate sees it: point masses, and spans of rows with a density."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kdecore._data.domain import Domain
from kdecore._data.spans import Spans
from kdecore._density.density import NO_POINT_MASSES, PointMasses
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.point_masses import take_out_point_masses
from kdecore._stats.bandwidth.column import ColumnFacts, rounding_grid
from kdecore._stats.bandwidth.regular import RegularColumn, regularise

FLOOR_WIDENING = 1.2  # over a kernel's floor, as a local quadratic passes more of a ripple
FLOOR_STEPS = 0.7  # rounding steps, at which the stairs of the spread values all but vanish
MAX_COPIES = 30  # that count as one row in a fit: a larger heap is evidence of rows near its value
# Copies count as one only at bandwidths under this many normal references. Above it heaps would be
# smoothed too far, and only this power of the column's dispersion stays.
FADE, LASTING_POWER = 0.15, 0.8
HALF_STEP = 0.75  # of the next value's rows: with fewer at 0, only half a step rounds to it


class Column(NamedTuple):
    """All is on the scale of any transform, but for `step` and the point masses."""

    facts: ColumnFacts
    point_masses: PointMasses
    spans: Spans  # of the other rows, with masses that add up to Kish's n
    n: float  # which is that
    range: float  # of the spans
    step: float  # that the data were rounded to, or 0
    heap_floor: float  # the narrowest bandwidth that shows no heaps
    copies: float  # the mean number of rows that count as one
    dispersion: float  # the part of that which repeats explain, and not heaps

    @property
    def domain(self) -> Domain:
        return self.facts.domain

    def floors(self, y: Floats) -> Floats | float:
        """The narrowest bandwidth at these points. A transform stretches a rounding step."""
        if not (self.step and self.domain.transform):
            return max(self.heap_floor, FLOOR_STEPS * self.step)
        statistics = self.facts.statistics
        low, high = _rounded_from(y.clip(statistics.low, statistics.high), self.step, self.domain)
        return np.maximum(self.heap_floor, FLOOR_STEPS * (high - low))

    @property
    def least_floor(self) -> float:
        floors = self.floors(self.spans.low)
        return floors if isinstance(floors, float) else float(floors.min())

    def fades(self, h: Floats) -> Floats:
        """How far copies count as one at each bandwidth, from 1 to nearly 0."""
        if self.copies == 1:
            return np.ones(len(h))
        scale = FADE * self.facts.rough_scale * (self.facts.n / self.copies) ** -0.2
        lasting = min((self.dispersion**LASTING_POWER - 1) / (self.copies - 1), 1)
        return lasting + (1 - lasting) / (1 + (np.minimum(h, 1e6 * scale) / scale) ** 4)


def read_column(facts: ColumnFacts, with_point_masses: bool) -> Column:
    """With `resolution=0` there is no search for rounding, heaps or point masses."""
    spans, regular = facts.statistics.spans(), regularise(facts)
    if facts.data.has_sampling_weights:
        spans = spans.scaled(facts.n / facts.data.total)
    step, point_masses, copies = _rounding_step(facts, regular), NO_POINT_MASSES, 1.0
    if with_point_masses and facts.resolution != 0:
        point_masses, spans = take_out_point_masses(spans, regular.point_masses, bool(step), facts)
    if facts.statistics.has_ties or regular.dispersion > 1:
        each = _copies(spans, step, facts.domain).clip(min=regular.dispersion)
        copies = max(
            np.average(each.clip(max=MAX_COPIES), weights=spans.variances), regular.dispersion
        )
        spans = spans._replace(variances=spans.variances * each)
    if step:
        spans = _unround(spans, step, facts.domain)
    n, length = facts.n * (point_masses.rest or 1), spans.high.item(-1) - spans.low.item(0)
    floor = FLOOR_WIDENING * regular.heap_floor
    return Column(facts, point_masses, spans, n, length, step, floor, copies, regular.dispersion)


def _rounding_step(facts: ColumnFacts, regular: RegularColumn) -> float:
    """In the data's own units."""
    if not (regular.step and facts.domain.transform):
        return regular.step
    if facts.resolution:  # which was stretched as the median is
        median = facts.domain.inverse(np.array(facts.statistics.median))
        return facts.resolution / float(facts.domain.slope(median))
    ties = facts.statistics.ties
    return rounding_grid(facts.domain.inverse(ties.values), ties.counts)[0] if ties else 0.0


def _copies(spans: Spans, step: float, domain: Domain) -> Floats:
    """The rows at each value, less those that rounding gives the values beside it."""
    counts = np.where(spans.high > spans.low, 1, spans.row_counts)
    if step and len(counts) > 1:
        adjacent = np.abs(np.diff(domain.inverse(spans.low)) - step) < step / 4
        usual = np.append(0, adjacent * counts[:-1]) + np.append(adjacent * counts[1:], 0)
        usual[1:-1] /= 2
        counts = counts - usual
    return counts


def _rounded_from(y: Floats, step: float, domain: Domain) -> tuple[Floats, Floats]:
    """The ends of the values that round to y. Under a period they may overhang its ends."""
    x = domain.inverse(y)
    low, high = x - step / 2, x + step / 2
    if domain.periodic:
        return low, high
    if domain.transform:  # whose own ends are infinitely far: go at most halfway to one
        low, high = np.maximum(low, (x + domain.low) / 2), np.minimum(high, (x + domain.high) / 2)
    return domain.forward(np.maximum(low, domain.low)), domain.forward(
        np.minimum(high, domain.high)
    )


def _unround(spans: Spans, step: float, domain: Domain) -> Spans:
    """Each row spread over the values that it was rounded from."""
    low, high = (
        _rounded_from(spans.low, step, domain)[0],
        _rounded_from(spans.high, step, domain)[1],
    )
    starts_at_zero = (
        spans.low[0] == 0 and len(low) > 1 and not (domain.periodic or domain.transform)
    )
    if starts_at_zero and spans.masses[0] < HALF_STEP * spans.masses[1]:
        low[0] = 0
    return spans.spread(low, np.maximum(high, low + 4 * np.spacing(np.abs(low))))
