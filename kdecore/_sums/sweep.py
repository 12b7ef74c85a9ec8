"""Exact sums of a compact kernel function over one sorted column, in linear time."""

import math
from functools import cache

import numpy as np

from kdecore import _native
from kdecore._data.points import Points
from kdecore._kernels.functions import MAX_TERMS, KernelFunction
from kdecore._native.arrays import Floats
from kdecore._native.threads import SERIAL, Runner
from kdecore._sums.direct import SORT_COST
from kdecore._sums.problem import SETUP_COST, Answer, Evaluator, Job, SumProblem

# A chunk sorts its own queries, but then goes over all the points, so past two chunks all the
# queries are sorted first.
CHUNK_QUERIES = 2**20
SWEEP_QUERY_COST = 50  # nanoseconds; a point costs about 1, as sorted points are kept
MIN_ROWS_PER_QUERY = 100  # from which long stretches between the kernel's breaks can be binned


class Sweep(Evaluator):
    """A window that slides over sorted points. A compact kernel is a polynomial within it."""

    keeps_relative_accuracy = True

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        if problem.exact or problem.data.d > 1 or not problem.product.is_compact:
            return False
        return 4 * rounding_error(problem.product.functions[0]) < problem.tol

    def __init__(self, problem: SumProblem, job: Job) -> None:
        super().__init__(problem, job)
        self.function, self.h = problem.product.functions[0], problem.product.h.item(0)
        self.on_cells = problem.cell_width > 0 and not job.relative
        n = self.points.n if self.on_cells else problem.data.n_points
        self.cost = 3 * SETUP_COST + n + SWEEP_QUERY_COST * job.m

    def evaluate(self) -> Answer:
        problem, job = self.problem, self.job
        missing = np.isnan(job.queries[0])
        at = np.where(missing, 0, job.queries[0]).clip(-1.5e308, 1.5e308)  # gaps stay finite
        if self.on_cells:
            sums = sweep(self.points.sorted(), self.function, self.h, at, self.runner)
        elif not job.relative and (parts := self._binned_between_breaks()):
            sums = self._sweep_parts(parts, at)
        else:
            sums = sweep(problem.sorted_rows, self.function, self.h, at, self.runner)
        if job.relative:
            error = rounding_error(self.function) * problem.data.total
            missing |= np.abs(sums) <= error / (10 * problem.tol)
        sums[missing] = np.nan
        return Answer(problem.clip(sums) * job.scale)

    def _binned_between_breaks(self) -> list[Points] | None:
        problem, (queries,) = self.problem, self.job.queries
        if MIN_ROWS_PER_QUERY * len(queries) > problem.data.n_points:
            return None
        knots = (queries[np.isfinite(queries), None] + self.h * self.function.breaks).ravel()
        knots = problem.boundaries[0].fold(knots) if problem.bounded else knots
        width, radius = problem.tolerance.cell_width, self.function.support_radius * self.h
        return problem.data.points_between(knots, radius, width * self.h, problem.tol / 10 / width)

    def _sweep_parts(self, parts: list[Points], at: Floats) -> Floats:
        def work(some: slice) -> Floats:
            sets = (self.problem.with_images(part.sorted()).sorted() for part in parts[some])
            return np.sum([sweep(each, self.function, self.h, at, SERIAL) for each in sets], axis=0)

        cost = SORT_COST * sum(part.n for part in parts) / len(parts)
        return np.sum(self.runner.map(work, len(parts), cost, max_chunk=1), axis=0)


@cache
def shift_table(function: KernelFunction) -> Floats:
    """[piece, j, k] is the coefficient of v**j * t**k in that piece's P(v + t)."""
    terms = function.polynomials.shape[1]
    table = np.zeros((function.pieces, terms, MAX_TERMS))
    for j in range(terms):
        for k in range(terms - j):
            table[:, j, k] = function.polynomials[:, j + k] * math.comb(j + k, k)
    return table


@cache
def rounding_error(function: KernelFunction) -> float:
    """The most that a sweep loses to rounding, for each unit of weight in a window."""
    stretch = 2.0 ** (function.polynomials.shape[1] - 1) if is_one_polynomial(function) else 1
    return float(np.abs(shift_table(function)).sum() * np.finfo(float).eps * stretch)


@cache
def is_one_polynomial(function: KernelFunction) -> bool:
    """Whether both sides are one polynomial, short enough to lose little over twice the span."""
    plain = function.pieces == 1 and not (function.odd or function.side)
    return plain and function.polynomials.size <= 5 and len(function.breaks) == 2


def sweep(
    points: Points, function: KernelFunction, h: float, queries: Floats, runner: Runner
) -> Floats:
    """Sum over sorted points at a vector of finite queries."""
    x, m = points.x[0], len(queries)
    out = np.empty(m)
    if m > 2 * CHUNK_QUERIES and not (queries[1:] >= queries[:-1]).all():
        order = np.argsort(queries)
        out[order] = sweep(points, function, h, queries[order], runner)
        return out
    shifts = shift_table(function)
    # The sign of the polynomial on each side of a point; side 0 is both at once.
    if is_one_polynomial(function):
        signs = {0: 1}
    elif function.side:  # a step, less the tail on the step's side and plus it on the other
        signs = {1: -function.side, -1: function.side}
    else:
        signs = {1: 1, -1: -1 if function.odd else 1}
    beside = _mass_beside(points, function.side) if function.side else None

    def work(rows: slice) -> None:
        at = np.ascontiguousarray(queries[rows])
        order = slice(None) if (at[1:] >= at[:-1]).all() else np.argsort(at)
        at, sums, ends = at[order], np.zeros(len(at)), np.empty((len(at), 2), dtype=np.intp)
        for piece in range(function.pieces):
            for side, sign in signs.items():
                table = sign * shifts[piece]
                _native.sweep.slide(x, points.weights, table, h, piece, side, at, ends, sums)
        if beside is not None:
            sums += beside[np.searchsorted(x, at, side="right")]
        out[rows][order] = sums

    terms = shifts.shape[1]
    cost = min(function.pieces * (40 + 4 * terms + 2 * terms * points.n / max(m, 1)), 1e6)
    runner.map(work, m, cost, max_chunk=CHUNK_QUERIES)
    return out


def _mass_beside(points: Points, side: int) -> Floats:
    """The weight before each index, or from it on, summed from that end to keep its digits."""
    return np.append(0, np.cumsum(points.masses[::side]))[::side]
