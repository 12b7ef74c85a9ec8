"""One column as stretches of its axis, each with its weight spread evenly over it."""

from typing import NamedTuple

import numpy as np

from kdecore._data.moment_bins import SINGLE_VALUE, MomentBins
from kdecore._data.points import Points
from kdecore._native.arrays import Array, Floats


class Spans(NamedTuple):
    """They ascend and do not overlap. One with `low` equal to `high` is a single value."""

    low: Floats
    high: Floats
    masses: Floats
    variances: Floats  # of the masses from sample to sample: for independent rows, sums of squares

    def where(self, keep: Array | slice) -> Spans:
        return Spans(*(array[keep] for array in self))

    @property
    def row_counts(self) -> Floats:
        """Kish's, under sampling weights."""
        return np.square(self.masses) / (self.variances + 1e-300)

    def scaled(self, factor: float) -> Spans:
        return self._replace(masses=self.masses * factor, variances=self.variances * factor**2)

    def merged(self, other: Spans) -> Spans:
        both = Spans(*map(np.concatenate, zip(self, other, strict=True)))
        return both.where(np.argsort(both.low, kind="stable"))

    def overlaid(self, wide: Spans) -> Spans:
        """With a run of wide spans added. Single values among them are spread over one."""
        low, high = self.low.copy(), self.high.copy()
        among = np.flatnonzero((low == high) & (low >= wide.low[0]) & (low <= wide.high[-1]))
        holder = np.searchsorted(wide.high, low[among])
        low[among], high[among] = wide.low[holder], wide.high[holder]
        moved = self._replace(low=low, high=high)
        both = moved.where(high > low).merged(wide)
        return moved.where(high == low).merged(both.spread(both.low, both.high))

    def spread(self, low: Floats, high: Floats) -> Spans:
        """Each one's weight spread between these wider ends, which may overlap."""
        ends, n = np.concatenate([low, high]), len(low)
        order = np.argsort(ends, kind="stable")
        ends, signs, index = ends[order], np.where(order < n, 1.0, -1.0), order % n
        widths = np.diff(ends)
        held = (np.cumsum(signs)[:-1] > 0) & (widths > 0)

        def shared(weights: Floats) -> Floats:
            rates = np.cumsum(signs * (weights / (high - low))[index])[:-1]
            return (rates[held] * widths[held]).clip(min=0)

        return Spans(ends[:-1][held], ends[1:][held], shared(self.masses), shared(self.variances))


def spans_of_rows(rows: Points, has_sampling_weights: bool) -> Spans:
    """The distinct values of sorted rows."""
    x, masses = rows.x[0], rows.masses
    variances = np.square(masses) if has_sampling_weights else masses
    if len(starts := run_starts(x)) == len(x):
        return Spans(x, x, masses, variances)
    x = x[starts]
    return Spans(x, x, np.add.reduceat(masses, starts), np.add.reduceat(variances, starts))


def spans_of_cells(bins: MomentBins, squares: MomentBins, low: float, high: float) -> Spans:
    """Each with about its cell's mean and variance, between the data's ends."""
    radii = np.where(bins.variances < SINGLE_VALUE, 0, np.sqrt(3 * bins.variances) * bins.step)
    starts = np.maximum(bins.means - radii, bins.edges).clip(low, high)
    stops = np.minimum(bins.means + radii, bins.edges + bins.step).clip(starts, high)
    # A weight can be so small that its square is 0, and its cell then missing from `squares`.
    variances = squares.masses if squares is bins else squares.masses[squares.find(bins.edges)]
    return Spans(starts, stops, bins.masses, variances)


def run_starts(x: Floats) -> Array:
    """Where each distinct value begins among sorted ones."""
    return np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1]]))
