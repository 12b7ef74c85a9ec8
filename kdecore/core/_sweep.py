"""Exact sums of a compact shape over one sorted column, in linear time."""

import math
from functools import cache

import numpy as np

from kdecore import _loops
from kdecore._shapes import MOST_TERMS, Shape
from kdecore._threads import Runner
from kdecore._types import Floats
from kdecore.core._points import Points


@cache
def _shifts(shape: Shape) -> Floats:
    """[piece, j, k] is the coefficient of v**j * t**k in that piece's P(v + t)."""
    terms = shape.polynomials.shape[1]
    table = np.zeros((shape.pieces, terms, MOST_TERMS))
    for j in range(terms):
        for k in range(terms - j):
            table[:, j, k] = shape.polynomials[:, j + k] * math.comb(j + k, k)
    return table


@cache
def rounding_error(shape: Shape) -> float:
    """The most that a sweep loses to rounding, for each unit of weight in a window."""
    return float(np.abs(_shifts(shape)).sum() * np.finfo(float).eps)


def sweep(points: Points, shape: Shape, h: float, queries: Floats, runner: Runner) -> Floats:
    """Sum over sorted points at a vector of finite queries."""
    x, m = points.x[0], len(queries)
    order = None if (queries[1:] >= queries[:-1]).all() else np.argsort(queries)
    at = np.ascontiguousarray(queries if order is None else queries[order])
    sums = np.zeros(m)
    shifts = _shifts(shape)
    # A cumulative shape is a step, less the tail on the step's side and plus it on the other.
    signs = {1: -shape.side or 1, -1: shape.side or (-1 if shape.odd else 1)}

    def work(rows: slice) -> None:
        ends = np.empty((rows.stop - rows.start, 2), dtype=np.intp)
        for piece in range(shape.pieces):
            for side, sign in signs.items():
                table = sign * shifts[piece]
                _loops.sweep.slide(
                    x, points.weights, table, h, piece, side, at[rows], ends, sums[rows]
                )

    terms = shifts.shape[1]
    runner.map(work, m, shape.pieces * (20 + 4 * terms + 2 * terms * points.n / max(m, 1)))
    if shape.side:
        sums += _mass_beside(points, at, shape.side)
    if order is None:
        return sums
    out = np.empty(m)
    out[order] = sums
    return out


def _mass_beside(points: Points, at: Floats, side: int) -> Floats:
    """The weight at or below each query, or above it, summed from that end to keep its digits."""
    count = np.searchsorted(points.x[0], at, side="right")
    count = count if side > 0 else points.n - count
    if points.weights is None:
        return count.astype(float)
    return np.concatenate([[0], np.cumsum(points.weights[::side])])[count]
