"""The blend of one column."""

import math
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.blending import MADE_UP_SD, QUADRATURE, WIDEST, Blending, make_ladder
from kdecore._stats.adaptive.cells import Ends, fill_cells, make_edges, repeated
from kdecore._stats.adaptive.column import Column
from kdecore._stats.adaptive.ends import find_end

END_GAIN = 2.5  # in left-out log likelihood, for which a doubtful end is kept: odds of 12 to 1
STEEP = 0.08  # a cell's rows may differ from the next one's by twice this share


class LineFit(NamedTuple):
    """A blend at the middles of some cells."""

    edges: Floats
    ends: Ends
    heights: Floats  # in rows per unit of length
    leverages: Floats  # the share of the height that one row there supplies
    log_bandwidths: Floats
    score: float  # the left-out log likelihood


def fit_line(column: Column, adjust: float) -> LineFit:
    """Between the bounds, or the ends that are found in their place."""
    boundary = column.domain.boundary
    if boundary.periodic:
        return _on_a_circle(column, adjust)
    sure = {0: boundary.low, 1: boundary.high}
    doubtful: dict[int, float] = {}
    for side in (0, 1):
        if math.isinf(sure[side]) and (end := find_end(column, side)):
            (sure if end.is_sure else doubtful)[side] = end.place
    best = _blend(column, (sure[0], sure[1]), adjust, WIDEST * column.range)
    for side, place in doubtful.items():
        ends = (best.ends[0], place) if side else (place, best.ends[1])
        trial = _blend(column, ends, adjust, WIDEST * column.range)
        if trial.score > best.score + END_GAIN:
            best = trial
    return best


def _on_a_circle(column: Column, adjust: float) -> LineFit:
    """The middle of a fit to four turns, whose cells come by halving and so are alike on each."""
    low, high, _ = column.domain.boundary
    period = high - low
    start, stop = low - 1.5 * period, high + 1.5 * period
    spans = repeated(column.spans, period, range(-2, 3))
    turns = column._replace(
        spans=spans.where((spans.low >= start) & (spans.high <= stop)), range=period
    )
    fit = _blend(turns, (start, stop), adjust, period / 2)
    first, last = np.abs(fit.edges[:, None] - [low, high]).argmin(axis=0)
    edges, turn = np.concatenate([[low], fit.edges[first + 1 : last], [high]]), slice(first, last)
    tables = fit.heights[turn], fit.leverages[turn], fit.log_bandwidths[turn]
    return LineFit(edges, (low, high), *tables, fit.score)


def _blend(column: Column, ends: Ends, adjust: float, widest: float) -> LineFit:
    # That is 10 rows of a thousand, and 3,600 of a million. Cells that differ are halved further.
    max_rows = column.n**0.85 / 35 / column.copies
    edges, rows, floors = fill_cells(column, make_edges(column, ends, max_rows, STEEP))
    anchor = column.least_floor or column.scale
    ladder = make_ladder(anchor, floors.min(), max(widest, floors.max()))
    blending, out = Blending().for_rows(column.n), np.zeros((5, len(floors)))
    _native.blend.blend(
        edges,
        rows,
        floors,
        *ends,
        MADE_UP_SD * column.range,
        ladder,
        column.fades(ladder),
        adjust,
        QUADRATURE,
        tuple(blending),
        out,
    )
    judged, left_out, heights, own_heights, log_bandwidths = out
    left_out = np.maximum(left_out, judged * math.exp(-blending.max_gain))
    score = rows[0] @ np.log(left_out / (judged @ (edges[1:] - edges[:-1])) + 1e-300)
    leverages = own_heights / (heights * adjust + 1e-300)
    return LineFit(
        edges, ends, heights, leverages, log_bandwidths, score / math.sqrt(column.copies)
    )
