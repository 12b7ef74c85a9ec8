"""Values that hold far more rows than the values beside them: heaps and point masses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kdecore._data.moment_bins import SINGLE_VALUE, MomentBins
from kdecore._native.arrays import Array, Floats

MIN_HEAP_ROWS = 5  # with fewer, an excess could be chance
MIN_HEAP_VALUES = 8  # with fewer distinct values the data are discrete, and none stands out
MAX_HEAPS = 200  # the heaviest, among which any pattern shows


class Heaps(NamedTuple):
    """Heaps from the greatest excess down. A value is known to within `width`."""

    values: Floats
    counts: Floats
    excess: Floats  # of each count, over the usual one beside it
    width: float

    def where(self, chosen: Array) -> Heaps:
        return Heaps(self.values[chosen], self.counts[chosen], self.excess[chosen], self.width)


NO_HEAPS = Heaps(np.empty(0), np.empty(0), np.empty(0), 0.0)


def find_heaps(values: Floats, counts: Floats, bins: MomentBins | None = None) -> Heaps:
    """Among ascending distinct values, or among the means of these `bins`."""
    if len(values) < MIN_HEAP_VALUES or counts.max() < MIN_HEAP_ROWS:
        return NO_HEAPS
    # The median of four neighbours is not raised by one other heap among them. At an end, the
    # third value stands for the missing neighbours, as the first two may both be codes.
    padded = np.pad(counts, 2, constant_values=(counts[2], counts[-3]))
    (a, b), (c, d) = (padded[:-4], padded[1:-3]), (padded[3:-1], padded[4:])
    usual = (
        np.maximum(np.minimum(a, b), np.minimum(c, d))
        + np.minimum(np.maximum(a, b), np.maximum(c, d))
    ) / 2
    noise, excess = np.sqrt(usual), counts - usual
    # Three standard errors rule out chance, or five among the thousands of cells of a long column.
    # A quarter more rules out a smooth peak.
    chance = (5 if bins else 3) * noise
    found = np.flatnonzero((counts >= MIN_HEAP_ROWS) & (excess > chance + usual / 4))
    # A peak that is only a few steps wide stands above that median, but not above the cubic
    # through the neighbours' logarithms.
    smooth = (b[found] * c[found]) ** (2 / 3) / (a[found] * d[found]) ** (1 / 6)
    found = found[counts[found] > 1.25 * smooth]
    if bins is not None:
        # A cell's excess is at one value if the usual rows, spread evenly, explain its variance.
        # Beside a pole they explain at most three quarters of it.
        strays = (usual + 2 * noise)[found] / counts[found]
        explained = strays * (1 / 12 + np.square(bins.offsets[found] - 0.5))
        found = found[bins.variances[found] <= SINGLE_VALUE + 1.3 * explained]
    found = found[np.argsort(-excess[found], kind="stable")[:MAX_HEAPS]]
    return Heaps(values[found], counts[found], excess[found], bins.step if bins else 0.0)
