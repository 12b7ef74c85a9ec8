"""Which of a column's values stay what they are: piles, or all of a few distinct values."""

import math
from typing import NamedTuple

import numpy as np
lazy import scipy

from kdecore._data.heaps import MIN_HEAP_ROWS, Heaps
from kdecore._data.spans import Spans
from kdecore._density.density import NO_POINT_MASSES, PointMasses
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import ColumnFacts
from kdecore._stats.bandwidth.heaping import STANDS_OUT

MAX_DISCRETE_VALUES = 12  # as many as there are months, or points on a scale from 0 to 10
MAX_UNSEEN = 0.05  # the chance of a new value, which Good's rule puts at the share of lone rows
PEAK_SD = 0.02  # robust scales: a narrower peak would force narrow windows on the other column
PEAK_SDS_APART = 8  # between the values of a discrete column, whose peaks then do not meet
PEAK_KNOTS = np.linspace(-3.5, 3.5, 29)  # standard deviations: the pieces of a peak


class Peak(NamedTuple):
    """A point mass as a narrow normal density, on the scale of any transform."""

    value: float
    spans: Spans


def as_peaks(
    point_masses: PointMasses, rest: Spans, scale: float, facts: ColumnFacts
) -> list[Peak]:
    """For a fit of two columns. They stay within the bounds, and within the ends of any rest."""
    values, peaks = facts.domain.forward(point_masses.values), []
    low, high, _ = facts.domain.boundary
    if point_masses.rest:
        sd = PEAK_SD * scale
        low, high = min(rest.low[0], values[0]), max(rest.high[-1], values[-1])
    else:
        sd = np.diff(values).min() / PEAK_SDS_APART
    for value, share in zip(values.tolist(), point_masses.shares, strict=True):
        knots = np.unique((value + sd * PEAK_KNOTS).clip(low, high))
        masses = np.diff(scipy.special.ndtr((knots - value) / sd))
        masses *= facts.n * share / masses.sum()
        peaks.append(Peak(value, Spans(knots[:-1], knots[1:], masses, masses)))
    return peaks


def take_out_point_masses(
    spans: Spans, piles: Heaps, is_rounded: bool, facts: ColumnFacts
) -> tuple[PointMasses, Spans]:
    """The point masses, and the other rows. If none is left, the spans stay for their range."""
    if not len(piles.values) and len(spans.low) > MAX_DISCRETE_VALUES:
        return NO_POINT_MASSES, spans
    shares = _shares_in_piles(spans, piles, is_rounded)
    if _is_discrete(spans.where(shares < 1), spans.masses.sum()):
        shares[:] = 1
    (found,), rest = np.nonzero(shares), 1 - shares
    values = np.array([_as_written(spans.low[k], spans.high[k], facts) for k in found])
    point_masses = PointMasses(values, (spans.masses * shares)[found] / spans.masses.sum())
    if rest.any():
        spans = spans._replace(masses=spans.masses * rest, variances=spans.variances * rest)
        spans = spans.where(rest > 0)
    return point_masses, spans


def _shares_in_piles(spans: Spans, piles: Heaps, is_rounded: bool) -> Floats:
    """Of each span's mass."""
    shares = np.zeros(len(spans.low))
    for value, count, excess in zip(piles.values, piles.counts, piles.excess, strict=True):
        (near,) = np.nonzero(
            (spans.high >= value - piles.width) & (spans.low <= value + piles.width)
        )
        k = near[spans.masses[near].argmax()]
        beside = [j for j in (k - 1, k + 1) if 0 <= j < len(shares)]
        is_single = spans.high[k] == spans.low[k]
        if is_single and piles.width and spans.masses[k] < spans.masses[near].sum() / MIN_HEAP_ROWS:
            continue  # the cell held a pole
        if is_rounded and spans.masses[k] < STANDS_OUT * spans.masses[beside].max():
            continue
        # Among rounded values, and in a sketch's cell, the usual rows are no part of the pile.
        has_others = (is_rounded and len(beside) == 2) or not is_single
        shares[k] = excess / count if has_others else 1.0
    return shares


def _is_discrete(spans: Spans, total: float) -> bool:
    """Whether a new row would almost surely be one of these few values."""
    if len(spans.low) > MAX_DISCRETE_VALUES or (spans.high > spans.low).any():
        return False
    alone = spans.masses[spans.row_counts < 1 + 1e-9].sum()
    return bool(len(spans.low) < 2 or alone <= MAX_UNSEEN * total)


def _as_written(low: float, high: float, facts: ColumnFacts) -> float:
    """The shortest decimal that a span may stand for: cells and transforms round their values."""
    domain, middle = facts.domain, low + (high - low) / 2
    value = float(domain.inverse(np.array(middle)))
    slack = (high - low) / 2 + facts.statistics.value_error
    if slack or domain.transform:
        slack += 2 * math.ulp(middle)
    # A mean can be off in its last digits, but a transform's inverse has one right answer.
    lengths = range(12 if facts.statistics.value_error else 17)
    decimals = np.array([0.0, *(float(f"{value:.{digits}e}") for digits in lengths)])
    decimals = decimals[~domain.lacks(decimals)]
    fitting = decimals[np.abs(domain.forward(decimals) - middle) <= slack]
    return fitting.item(0) if len(fitting) else value
