"""Spreading rounded values back over the stretches that they were rounded from."""

import numpy as np

from kdecore._data.domain import Domain
from kdecore._data.spans import Spans
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import ColumnFacts, rounding_grid
from kdecore._stats.bandwidth.regular import RegularColumn

HALF_STEP = 0.75  # of the next value's rows: with fewer at 0, only half a step rounds to it


def rounding_step(facts: ColumnFacts, regular: RegularColumn) -> float:
    """In the data's own units."""
    if not (regular.step and facts.domain.transform):
        return regular.step
    if facts.resolution:  # which was stretched as the median is
        median = facts.domain.inverse(np.array(facts.statistics.median))
        return facts.resolution / float(facts.domain.slope(median))
    ties = facts.statistics.ties
    return rounding_grid(facts.domain.inverse(ties.values), ties.counts)[0] if ties else 0.0


def rounded_from(y: Floats, step: float, domain: Domain) -> tuple[Floats, Floats]:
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


def unround(spans: Spans, step: float, domain: Domain) -> Spans:
    """Each row spread over the values that it was rounded from."""
    low, high = (
        rounded_from(spans.low, step, domain)[0],
        rounded_from(spans.high, step, domain)[1],
    )
    # Values that are not negative stay so, unless 0 has a whole step's rows, as in counts.
    has_whole_zero = spans.low[0] == 0 and spans.masses[0] >= HALF_STEP * spans.masses[:2][-1]
    if spans.low[0] >= 0 and not (has_whole_zero or domain.periodic or domain.transform):
        low = low.clip(min=0)
    return spans.spread(low, np.maximum(high, low + 4 * np.spacing(np.abs(low))))
