"""Exact counts in bins with given edges."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.points import add_up
from kdecore._input.sample import Sample
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner

COUNT_COST = 0.6  # nanoseconds for a value in evenly spaced bins
MAX_UNEVENNESS = 0.25  # in bins: from here on src/binning.pyx finds a value's bin by bisection


class BinEdges:
    """Half-open bins along one axis, the last of them closed.

    The unevenness is the furthest that an edge is from its even place, plus a margin for rounding.
    """

    def __init__(self, edges: Floats) -> None:
        self.edges, self.size = edges, len(edges) - 1
        self._ends = np.append(edges, np.nan)
        self._ends[-2] = np.nextafter(edges[-1], np.inf)
        with np.errstate(all="ignore"):
            steps = (self._ends[:-1] - edges[0]) * (self.size / (self._ends[-2] - edges[0]))
            unevenness = np.abs(steps - np.arange(len(edges))).max() + 1e-15 * self.size + 1e-12
        is_even = unevenness < MAX_UNEVENNESS
        self._unevenness = float(unevenness) if is_even else 1.0
        self.cost = COUNT_COST if is_even else COUNT_COST * (1 + math.log2(len(edges)))

    @property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @property
    def middles(self) -> Floats:
        return self.edges[:-1] + self.widths / 2

    def add(
        self, x: Floats, weights: Floats | None, counts: Floats | None, found: Array | None
    ) -> tuple[float, float]:
        """Add x to `counts`, or write each value's bin in `found`. Return the extent of x."""
        return _native.binning.add_counts(x, weights, self._ends, self._unevenness, counts, found)

    def find(self, x: Floats, runner: Runner) -> Array:
        """Each value's bin, or `size` if it has none."""
        x, found = np.ascontiguousarray(x), np.empty(len(x), np.intc)
        runner.map(lambda rows: self.add(x[rows], None, None, found[rows]), len(x), self.cost)
        return found


def count_rows(sample: Sample, axes: list[BinEdges]) -> Floats:
    """The weight of the rows in each bin."""
    shape, extents = [bins.size + 1 for bins in axes], []

    def work(counts: Floats, rows: slice) -> None:
        x, weights = sample.block(rows), None if sample.weights is None else sample.weights[rows]
        if len(axes) == 1:
            extents.append([axes[0].add(x[0], weights, counts, None)])
            return
        found = np.empty(x.shape, np.intc)
        extents.append([bins.add(x[j], None, None, found[j]) for j, bins in enumerate(axes)])
        for cells, size in zip(found[1:], shape[1:], strict=True):
            found[0] *= size
            found[0] += cells
        np.add.at(counts, found[0], 1.0 if weights is None else weights)

    size, cost = math.prod(shape), sum(bins.cost for bins in axes)
    parts: list[Floats] = sample.runner.fold(
        lambda: np.zeros(size), work, sample.n_rows, cost, 2 * size
    )
    sample.finish_scan(extents)
    return add_up(parts).reshape(shape)[(slice(-1),) * len(axes)].copy()
