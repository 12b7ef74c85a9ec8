"""Roots and minima, sought from wide bandwidths downwards: ties add false ones near zero."""

import math
from collections.abc import Callable, Iterator
from functools import cache

from scipy.optimize import brentq, minimize_scalar

Function = Callable[[float], float]

STRIDE = 1.12  # between trial bandwidths; distinct minima lie further apart than this
CLOSE_STRIDES = 35  # cover a factor of 50, past which only well-separated clusters have minima


def largest_root(update: Function, start: float, floor: float, ceiling: float) -> float | None:
    """The largest h above the floor at which h - update(h) turns positive, if any.

    `update` increases, so following it down from above cannot pass a root.
    """
    update = cache(update)
    high = start = max(start, floor)
    while update(high) > high and high < ceiling:
        high *= 1.3
    if update(high) > high:  # beyond every root, or below one that turns the wrong way
        high = start
        while update(high) > high:
            high /= 1.2
            if high < max(floor, start / 200):
                return None
    while high > floor:
        low = max(min(0.97 * update(high), high / STRIDE), floor)
        if update(low) > low:
            return brentq(lambda h: h - update(h), low, high, xtol=1e-8 * low)
        high = low
    return None


def _descend(top: float, floor: float, usual: float) -> Iterator[float]:
    h, count = top, 0
    while h > floor * 1.02:
        yield h
        count += 1
        h /= STRIDE ** (2 if h > usual and count > 1 else 1 if count < CLOSE_STRIDES else 4)
    yield floor * 1.01  # so that a minimum just above the floor counts as interior
    yield floor


def refine(criterion: Function, low: float, middle: float, high: float) -> tuple[float, float]:
    """The minimum (value, h) that three bandwidths bracket."""
    found = minimize_scalar(
        lambda t: min(criterion(middle * math.exp(t)), 1e200),  # it cannot work with infinity
        bounds=(math.log(low / middle), math.log(high / middle)),
        method="bounded",
        options={"xatol": 1e-7},
    )
    return found.fun, middle * math.exp(found.x)


def local_minima(
    criterion: Function, top: float, floor: float, bottom: float = 0, usual: float = math.inf
) -> Iterator[tuple[float, float]]:
    """Interior minima (value, h) up to `top`, widest first.

    The search ends at the floor, or below `bottom` once the criterion is rising. Above `usual`
    it takes longer strides.
    """
    trials = [(math.inf, math.inf)] * 2
    for h in _descend(max(top, 2 * floor) * STRIDE, floor, max(usual, 3 * floor)):
        trials = [*trials[-2:], (criterion(h), h)]
        (above, high), (middle, at), (below, low) = trials
        if above > middle <= below and high < math.inf:
            value, best = min(refine(criterion, low, at, high), (middle, at))
            if best <= max(top, 2 * floor):
                yield value, best
        if h < bottom and below >= middle:
            return
