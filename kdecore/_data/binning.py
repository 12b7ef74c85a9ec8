"""Passes over the rows of one column: a dense window of cells, and what falls outside it."""

import math
from functools import partial

import numpy as np

from kdecore import _native
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.points import Points, add_up, aligned_zeros
from kdecore._data.spans import run_starts
from kdecore._input.axes import SUBSAMPLE_SIZE, strided_subsample
from kdecore._input.sample import LARGEST_VALUE, Sample
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import CHUNK_ITEMS

BIN_COST = 0.8  # nanoseconds for a row
CELL_COST = 10  # and, roughly, to clear and add up one cell of a thread's window
FIND_COST = 0.4  # and to test a row against two spans
MAX_WINDOW_CELLS = 2**17  # 4 MB a thread
SORTED_ROWS = 2**12  # so few that sorting them is as quick as placing a window
MIN_TIES = 8  # in a subsample, for counting its values to save time
# From here down, the cells of whole numbers lie a memory page apart and compete for the cache.
MAX_COUNTED_STEP = 2**-7
MAX_REFINEMENT = 2**16  # finer cells could tell an offset that rounding hides in a cell's mean
MAX_SPILLED = 2**19  # rows that a thread holds before it reduces them to cells


def densest(values: Floats, width: float) -> tuple[float, float]:
    """The least and greatest of the longest run of sorted values that fits in `width`."""
    if values.item(-1) - values.item(0) <= width:
        return values.item(0), values.item(-1)
    ends = np.searchsorted(values, values + width, side="right")
    first = int(np.argmax(ends - np.arange(len(values))))
    return values.item(first), values.item(ends[first] - 1)


def _sorted_subsample(sample: Sample) -> Floats:
    """Few enough rows that sorting them is a small part of a pass. One not finite is refused."""
    size = min(SUBSAMPLE_SIZE, 64 + sample.n_rows // 512)
    subsample = strided_subsample(sample.values[0], size).astype(float)
    subsample.sort()
    if not -LARGEST_VALUE <= subsample.item(0) <= subsample.item(-1) <= LARGEST_VALUE:
        sample.scan()
    return subsample


def _place_window(subsample: Floats, step: float, max_cells: int) -> tuple[float, int]:
    """The first edge and the number of cells of a dense window that holds most of a subsample."""
    low, high = densest(subsample, max_cells * step)
    # The subsample misses the tails: leave half its span again on either side.
    cells = min(max_cells, int(2 * (high - low) / step) + 2)
    start = (low + high) / 2 - cells * step / 2
    return start - math.fmod(start, step) - step, cells + 2


def _max_cells(rows: int) -> int:
    """A window's limit: its cells are cleared and added up, so they should be fewer than rows."""
    return min(max(rows // 8, 2**12), MAX_WINDOW_CELLS)


class _ThreadWindow:
    """One thread's dense window, and the rows that fell outside it."""

    def __init__(self, cells: int, rows: int) -> None:
        self.moments = aligned_zeros(cells + 1, 4)
        self.index = np.empty(min(rows, CHUNK_ITEMS), dtype=np.intc)
        self.spilled: list[Points] = []
        self.reduced: list[MomentBins] = []
        self.extents: list[list[tuple[float, float]]] = []


def _bin_window(
    sample: Sample, step: float, start: float, cells: int, closed: Array | None = None
) -> tuple[list[MomentBins], list[list[Points]]]:
    """Bin one column in one pass. Rows outside the window, or in a closed cell, come back whole,
    in a list for each thread.

    Without closed cells, rows outside the window are reduced to cells as they pile up.
    """

    def work(window: _ThreadWindow, rows: slice) -> None:
        x = sample.block(rows)
        weights = None if sample.weights is None else sample.weights[rows]
        count, extent = _native.binning.add_moments(
            x[0], weights, start, step, window.moments, closed, window.index
        )
        window.extents.append([extent])
        if count:
            window.spilled.append(Points(x, weights).take(window.index[:count]))
        if closed is None and sum(part.n for part in window.spilled) > MAX_SPILLED:
            ends = (end for [extent] in window.extents for end in extent)
            if not all(abs(end) <= LARGEST_VALUE for end in ends):
                sample.scan()  # raises the error
            more = _bin_spilled(window.spilled, sample, step)
            window.spilled, window.reduced = [], [MomentBins.merge([*window.reduced, more])]

    new_window = partial(_ThreadWindow, cells, sample.n_rows)
    windows = sample.runner.fold(new_window, work, sample.n_rows, BIN_COST, CELL_COST * cells)
    sample.finish_scan([extent for window in windows for extent in window.extents])
    moments, edges = add_up([window.moments for window in windows]), np.empty(cells)
    if closed is not None:
        moments[closed.view(bool)] = 0
    count = _native.cells.occupied(moments, start, step, edges)
    dense = MomentBins(step, edges[:count], moments[:count])
    reduced = [part for window in windows for part in window.reduced]
    return [dense, *reduced], [window.spilled for window in windows if window.spilled]


def _bin_spilled(spilled: list[Points], sample: Sample, step: float) -> MomentBins:
    """Another window if one would catch a fifth of them, as in a distant cluster; else a sort."""
    points = Points.join(spilled)
    if SORTED_ROWS < points.n < sample.n_rows:
        rest = Sample(points.x, sample.axes, points.weights)
        subsample = _sorted_subsample(rest)
        low, high = densest(subsample, _max_cells(points.n) * step)
        if np.mean((subsample >= low) & (subsample <= high)) > 0.2:
            return bin_moments(rest, step)
    return MomentBins.of_points(points, step)


def refine(bins: MomentBins, sample: Sample, step: float) -> MomentBins | None:
    """A sample's bins at a finer step with no new pass, if every row lies on its cell's edge.

    A cell's mean shows that only without weights, as a light row would not move it.
    """
    if sample.weights is not None or step * MAX_REFINEMENT < bins.step or bins.offsets.any():
        return None
    return MomentBins.of_points(Points(bins.edges[None], bins.masses, ordered=True), step)


def _are_tied_whole_numbers(subsample: Floats) -> bool:
    if not subsample.item(0).is_integer() or (subsample % 1).any():
        return False
    return len(subsample) - len(run_starts(subsample)) >= MIN_TIES


def bin_moments(sample: Sample, step: float) -> MomentBins:
    """Reduce a sample of one column to cells, wherever its rows lie."""
    if sample.n_rows <= SORTED_ROWS:
        sample.scan()
        return MomentBins.of_points(Points(sample.values, sample.weights), step)
    subsample = _sorted_subsample(sample)
    may_count = sample.weights is None and 1 / MAX_REFINEMENT <= step <= MAX_COUNTED_STEP
    if may_count and _are_tied_whole_numbers(subsample):
        counted = bin_moments(sample, 1.0)
        if refined := refine(counted, sample, step):
            return refined
    start, cells = _place_window(subsample, step, _max_cells(sample.n_rows))
    parts, spilled = _bin_window(sample, step, start, cells)
    if spilled:
        parts.append(_bin_spilled([part for held in spilled for part in held], sample, step))
    return MomentBins.merge(parts)


def bin_between(
    sample: Sample, knots: Floats, width: float, step: float, slack: float
) -> list[Points] | None:
    """Sets of points for a function that is cubic over `step`, but may break at the knots.

    Rows in a cell with a knot are kept whole, so the cells are made much finer than the knots.
    None if they cannot be. Each knot is a query plus or minus at most `width`.

    The window spans about six times the central 96% of the rows, with a cell to 32 rows and four
    or more to a knot. These proportions bear only on speed.
    """
    max_cells = min(sample.n_rows // 32, MAX_WINDOW_CELLS // 2)
    subsample = _sorted_subsample(sample)
    span = subsample.item(-1 - len(subsample) // 50) - subsample.item(len(subsample) // 50)
    step = power_of_two(min(step, 6 * span / max_cells or step))
    start, cells = _place_window(subsample, step, max_cells)
    end = start + cells * step
    rounding = 8 * math.ulp(max(abs(start), abs(end)) + width)  # of a knot, with room to spare
    if 4 * len(knots) > max_cells or not 4 * rounding < step:
        return None
    closed = np.zeros(cells + 1, dtype=np.uint8)
    closed[cells] = 1
    for sides in (knots - rounding, knots + rounding):
        closed[((sides.clip(start, end) - start) / step).astype(np.intp)] = 1
    (binned,), spilled = _bin_window(sample, step, start, cells, closed)
    whole = [Points.join(part) for part in spilled]
    return [binned.points(slack), *whole] if len(binned) else whole


def rows_between(sample: Sample, spans: Floats) -> tuple[Points, Floats]:
    """The rows of one column in either of two half-open spans, and the weight below each span."""

    def work(rows: slice) -> tuple[Points, list[float]]:
        x = sample.block(rows)
        found = np.empty(x.shape[1], dtype=np.intc)
        count, *below = _native.binning.find_between(x[0], spans, found)
        if sample.weights is None:
            return Points(x).take(found[:count]), list(map(float, below))
        weights = sample.weights[rows]
        masses = [float(np.einsum("i,i", weights, x[0] < low)) for low in spans[:, 0]]
        return Points(x, weights).take(found[:count]), masses

    parts, below = zip(*sample.runner.map(work, sample.n_rows, FIND_COST), strict=True)
    return Points.join(list(parts)), np.sum(below, axis=0)
