"""Exact sums of a compact shape over one sorted column, in linear time."""

import math
from functools import cache

import numpy as np

from kdecore import _native
from kdecore._data.points import Points
from kdecore._kernels.functions import MAX_TERMS, KernelFunction
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

# A chunk sorts its own queries, but then goes over all the points, so past two chunks all the
# queries are sorted first.
CHUNK_QUERIES = 2**20


@cache
def _shifts(shape: KernelFunction) -> Floats:
    """[piece, j, k] is the coefficient of v**j * t**k in that piece's P(v + t)."""
    terms = shape.polynomials.shape[1]
    table = np.zeros((shape.pieces, terms, MAX_TERMS))
    for j in range(terms):
        for k in range(terms - j):
            table[:, j, k] = shape.polynomials[:, j + k] * math.comb(j + k, k)
    return table


@cache
def rounding_error(shape: KernelFunction) -> float:
    """The most that a sweep loses to rounding, for each unit of weight in a window."""
    stretch = 2.0 ** (shape.polynomials.shape[1] - 1) if _in_one(shape) else 1
    return float(np.abs(_shifts(shape)).sum() * np.finfo(float).eps * stretch)


@cache
def _in_one(shape: KernelFunction) -> bool:
    """Whether both sides are one polynomial, short enough to lose little over twice the span."""
    plain = shape.pieces == 1 and not (shape.odd or shape.side)
    return plain and shape.polynomials.size <= 5 and len(shape.breaks) == 2


def sweep(
    points: Points, shape: KernelFunction, h: float, queries: Floats, runner: Runner
) -> Floats:
    """Sum over sorted points at a vector of finite queries."""
    x, m = points.x[0], len(queries)
    out = np.empty(m)
    if m > 2 * CHUNK_QUERIES and not (queries[1:] >= queries[:-1]).all():
        order = np.argsort(queries)
        out[order] = sweep(points, shape, h, queries[order], runner)
        return out
    shifts = _shifts(shape)
    # A cumulative shape is a step, less the tail on the step's side and plus it on the other.
    signs = {1: -shape.side or 1, -1: shape.side or (-1 if shape.odd else 1)}
    signs = {0: 1} if _in_one(shape) else signs
    beside = _mass_beside(points, shape.side) if shape.side else None

    def work(rows: slice) -> None:
        at = np.ascontiguousarray(queries[rows])
        order = slice(None) if (at[1:] >= at[:-1]).all() else np.argsort(at)
        at, sums, ends = at[order], np.zeros(len(at)), np.empty((len(at), 2), dtype=np.intp)
        for piece in range(shape.pieces):
            for side, sign in signs.items():
                table = sign * shifts[piece]
                _native.sweep.slide(x, points.weights, table, h, piece, side, at, ends, sums)
        if beside is not None:
            sums += beside[np.searchsorted(x, at, side="right")]
        out[rows][order] = sums

    terms = shifts.shape[1]
    cost = min(shape.pieces * (40 + 4 * terms + 2 * terms * points.n / max(m, 1)), 1e6)
    runner.map(work, m, cost, most=CHUNK_QUERIES)
    return out


def _mass_beside(points: Points, side: int) -> Floats:
    """The weight before each index, or from it on, summed from that end to keep its digits."""
    return np.append(0, np.cumsum(points.masses[::side]))[::side]
