"""Passes over the rows of one column: a dense window of cells, and what falls outside it."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.points import Points, add_up, aligned_zeros
from kdecore._input.axes import SUBSAMPLE_SIZE, strided_subsample
from kdecore._input.sample import LARGEST_VALUE, Sample
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import CHUNK_ITEMS

BIN_COST = 0.8  # nanoseconds for a row
MAX_WINDOW_CELLS = 2**17  # 4 MB a thread
SORTED_ROWS = 2**12  # so few that sorting them is as quick as placing a window
MAX_SPILLED = 2**19  # rows that a thread holds before it reduces them to cells


def densest(values: Floats, width: float) -> tuple[float, float]:
    """The least and greatest of the most sorted values that fit in `width`."""
    if values.item(-1) - values.item(0) <= width:
        return values.item(0), values.item(-1)
    ends = np.searchsorted(values, values + width, side="right")
    first = int(np.argmax(ends - np.arange(len(values))))
    return values.item(first), values.item(ends[first] - 1)


def _sorted_pilot(sample: Sample) -> Floats:
    some = strided_subsample(
        sample.values[0], min(SUBSAMPLE_SIZE, 64 + sample.n_rows // 512)
    ).astype(float)
    some.sort()
    if not -LARGEST_VALUE <= some.item(0) <= some.item(-1) <= LARGEST_VALUE:
        sample.scan()
    return some


def _place_window(some: Floats, step: float, most: int) -> tuple[float, int]:
    """The first edge and the number of cells of a dense window that holds most of a pilot."""
    low, high = densest(some, most * step)
    # The pilot misses the tails: leave half its span again on either side.
    cells = min(most, int(2 * (high - low) / step) + 2)
    start = (low + high) / 2 - cells * step / 2
    return start - math.fmod(start, step) - step, cells + 2


def _most_cells(rows: int) -> int:
    return min(max(rows // 8, 2**12), MAX_WINDOW_CELLS)


class _Share:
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

    def work(share: _Share, rows: slice) -> None:
        x = sample.block(rows)
        weights = None if sample.weights is None else sample.weights[rows]
        count, extent = _native.binning.add_moments(
            x[0], weights, start, step, share.moments, closed, share.index
        )
        share.extents.append([extent])
        if count:
            share.spilled.append(Points(x, weights).take(share.index[:count]))
        if closed is None and sum(part.n for part in share.spilled) > MAX_SPILLED:
            if not all(
                -LARGEST_VALUE <= low <= high <= LARGEST_VALUE for [(low, high)] in share.extents
            ):
                sample.scan()
            more = _bin_spilled(share.spilled, sample, step)
            share.spilled, share.reduced = [], [MomentBins.merge([*share.reduced, more])]

    shares = sample.runner.fold(
        lambda: _Share(cells, sample.n_rows), work, sample.n_rows, BIN_COST, 10 * cells
    )
    sample.finish_scan([extent for share in shares for extent in share.extents])
    moments, edges = add_up([share.moments for share in shares]), np.empty(cells)
    if closed is not None:
        moments[closed.view(bool)] = 0
    count = _native.cells.occupied(moments, start, step, edges)
    dense = MomentBins(step, edges[:count], moments[:count])
    reduced = [part for share in shares for part in share.reduced]
    return [dense, *reduced], [share.spilled for share in shares if share.spilled]


def _bin_spilled(spilled: list[Points], sample: Sample, step: float) -> MomentBins:
    """Another window if one would catch a fair share, as in a distant cluster; else a sort."""
    points = Points.join(spilled)
    if SORTED_ROWS < points.n < sample.n_rows:
        rest = Sample(points.x, sample.axes, points.weights)
        some = _sorted_pilot(rest)
        low, high = densest(some, _most_cells(points.n) * step)
        if np.mean((some >= low) & (some <= high)) > 0.2:
            return bin_moments(rest, step)
    return MomentBins.of_points(points, step)


def bin_moments(sample: Sample, step: float) -> MomentBins:
    """Reduce a sample of one column to cells, wherever its rows lie."""
    if sample.n_rows <= SORTED_ROWS:
        sample.scan()
        return MomentBins.of_points(Points(sample.values, sample.weights), step)
    window = _place_window(_sorted_pilot(sample), step, _most_cells(sample.n_rows))
    parts, spilled = _bin_window(sample, step, *window)
    if spilled:
        parts.append(_bin_spilled([part for share in spilled for part in share], sample, step))
    return MomentBins.merge(parts)


def bin_between(
    sample: Sample, knots: Floats, width: float, step: float, slack: float
) -> list[Points] | None:
    """Sets of points for a function that is cubic over `step`, but may break at the knots.

    Rows in a cell with a knot are kept whole, so the cells are made much finer than the knots.
    None if they cannot be. Each knot is a query plus or minus at most `width`.
    """
    most = min(sample.n_rows // 32, MAX_WINDOW_CELLS // 2)
    some = _sorted_pilot(sample)
    span = some.item(-1 - len(some) // 50) - some.item(len(some) // 50)
    step = power_of_two(min(step, 6 * span / most or step))
    start, cells = _place_window(some, step, most)
    end = start + cells * step
    blur = 8 * math.ulp(max(abs(start), abs(end)) + width)  # the knots' rounding
    if 4 * len(knots) > most or not 4 * blur < step:
        return None
    closed = np.zeros(cells + 1, dtype=np.uint8)
    closed[cells] = 1
    for sides in (knots - blur, knots + blur):
        closed[((sides.clip(start, end) - start) / step).astype(np.intp)] = 1
    (binned,), spilled = _bin_window(sample, step, start, cells, closed)
    return [binned.points(slack)] * bool(len(binned)) + [Points.join(part) for part in spilled]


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

    parts, below = zip(*sample.runner.map(work, sample.n_rows, 0.4), strict=True)
    return Points.join(list(parts)), np.sum(below, axis=0)
