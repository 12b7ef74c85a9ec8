"""Values that hold far more rows than the values beside them: heaps and point masses."""

import math
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._data.moment_bins import SINGLE_VALUE, MomentBins
from kdecore._native.arrays import Array, Floats

MIN_HEAP_ROWS, MIN_HEAP_VALUES = _native.rules.MIN_HEAP_ROWS, _native.rules.MIN_HEAP_VALUES
EVIDENCE_IN_CELLS = 5  # standard errors, which rule out chance among a long column's thousands
MAX_HEAPS = 200  # the heaviest, among which any pattern shows
STEEPEST_POLE = 1.05 / 2.05  # as `share_at_a_pole` measures it: a steeper one is a pile
MIN_PILE_SHARE = 0.3  # of a cell's rows, for its moments to tell a pile from a pole


class Heaps(NamedTuple):
    """Heaps from the greatest excess down. A value is known to within `width`."""

    values: Floats
    counts: Floats
    excess: Floats  # of each count, over the usual one beside it
    width: float

    def where(self, chosen: Array) -> Heaps:
        return Heaps(self.values[chosen], self.counts[chosen], self.excess[chosen], self.width)

    def with_pile(self, value: float, count: float, excess: float) -> Heaps:
        """With one more, unless a heap is already there."""
        if (np.abs(self.values - value) <= self.width).any():
            return self
        place = int((self.excess > excess).sum())
        columns = zip(self[:3], (value, count, excess), strict=True)
        values, counts, excesses = (np.insert(array, place, new) for array, new in columns)
        return Heaps(values, counts, excesses, self.width)


NO_HEAPS = Heaps(np.empty(0), np.empty(0), np.empty(0), 0.0)


def find_heaps(values: Floats, counts: Floats, bins: MomentBins | None = None) -> Heaps:
    """Among ascending distinct values, or among the means of these `bins`."""
    excess, evidence = np.empty(len(counts)), _native.rules.HEAP_EVIDENCE
    _native.rules.heap_excesses(counts, EVIDENCE_IN_CELLS if bins else evidence, excess)
    if not len(found := np.flatnonzero(excess)):
        return NO_HEAPS._replace(width=bins.step) if bins else NO_HEAPS
    if bins is not None:
        # A cell's excess is at one value if the usual rows, spread evenly, explain its variance.
        # Beside a pole they explain at most three quarters of it.
        usual = np.maximum(counts[found] - excess[found], 0)
        strays = (usual + 2 * np.sqrt(usual)) / counts[found]
        explained = strays * (1 / 12 + np.square(bins.offsets[found] - 0.5))
        found = found[bins.variances[found] <= SINGLE_VALUE + 1.3 * explained]
    found = found[np.argsort(-excess[found], kind="stable")[:MAX_HEAPS]]
    return Heaps(values[found], counts[found], excess[found], bins.step if bins else 0.0)


def share_at_a_pole(count: float, mean: float, variance: float) -> float:
    """The share of a cell's rows that are at its very end, if the rest may rise to a pole there.

    Lengths are from that end, in cells. The rest is taken for a power t**(a - 1), whose mean is
    a / (a + 1). Its mean square over its mean is (a + 1) / (a + 2), whatever the pile.
    """
    if not mean > 0:
        return 0.0
    ratio = min(max((variance + mean**2) / mean, STEEPEST_POLE), 0.7)  # the last rises gently
    lowest = max(ratio - 0.9 / math.sqrt(count * mean), STEEPEST_POLE)  # by three standard errors
    share, least = (1 - mean * each / (2 * each - 1) for each in (ratio, lowest))
    return share if least > MIN_PILE_SHARE and share * count >= MIN_HEAP_ROWS else 0.0
