"""The cells on which a column's fits are held: narrow where its rows are dense or change fast."""

import math
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._data.spans import Spans
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.column import MAX_COPIES, Column

MARGIN = 1.2  # of the range, past rows with no end: even ten rows then leave the tails no mass
CELLS_PER_RANGE = 24  # at the least, near any rows: a spline then follows a normal density
CELLS_PER_FLOOR = 3  # finer cells would show nothing that the narrowest fit does not
MAX_CELL_WIDTH = 1.42  # bandwidths: a wider cell is too coarse for the fit
MIN_CELL_ROWS = 2  # a window of fewer has no fit that could win
SIZES = (2**11, 2**15, 2**20)  # cells to make room for, in turn; nearly all data need the first

Ends = tuple[float, float]  # infinite where there is none


class Cells(NamedTuple):
    edges: Floats
    rows: Floats  # as src/mesh.pyx fills them
    floors: Floats  # the narrowest bandwidth of a fit in each


def make_edges(column: Column, ends: Ends, max_rows: float, steep: float) -> Floats:
    """A cell has up to about `max_rows` rows, and differs from the next by up to 2 x `steep`."""
    spans = column.spans
    low, high = spans.low.item(0), spans.high.item(-1)
    start = ends[0] if ends[0] > -math.inf else low - MARGIN * column.range
    stop = ends[1] if ends[1] < math.inf else high + MARGIN * column.range
    widths = column.least_floor / CELLS_PER_FLOOR, column.range / CELLS_PER_RANGE
    max_rows = max(max_rows, MIN_CELL_ROWS)
    for size in SIZES:
        edges = np.empty(size)
        if cells := _native.mesh.subdivide(*spans, start, stop, max_rows, *widths, steep, edges):
            if (edges[1 : cells + 1] > edges[:cells]).all():
                return edges[: cells + 1].copy()
            break
    raise ValueError(
        f'The values in {column.facts.label} are too close for "adaptive" to work between them in '
        "float64. Subtract an origin first."
    )


def fill_cells(column: Column, edges: Floats) -> Cells:
    widths = edges[1:] - edges[:-1]
    rows = np.zeros((4, len(widths)))
    _native.mesh.fill(*column.spans, edges, rows)
    if column.copies > 1:
        np.minimum(rows[1], max(MAX_COPIES, column.dispersion) * rows[0], out=rows[1])
    floors = np.maximum(widths / MAX_CELL_WIDTH, column.floors(edges[:-1] + widths / 2))
    return Cells(edges, rows, floors * (1 - 1e-6))  # rounding must not put a floor over its rung


def repeated(spans: Spans, period: float, turns: range) -> Spans:
    """The spans on several turns of a circle."""
    shifts = period * np.array(turns)[:, None]
    weights = (np.tile(each, len(turns)) for each in (spans.masses, spans.variances))
    turned = Spans((spans.low + shifts).ravel(), (spans.high + shifts).ravel(), *weights)
    overlap = (turned.low[1:] < turned.high[:-1]).any()  # rounded values overhang the ends
    return (
        turned.spread(turned.low, turned.high)
        if overlap and (turned.high > turned.low).all()
        else turned
    )
