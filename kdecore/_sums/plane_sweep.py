"""Exact sums of a compact kernel over two columns, in n log n time. See src/quadrants.pxd."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.points import Points
from kdecore._native.arrays import Array, Floats
from kdecore._sums.problem import SETUP_COST, Answer, Evaluator, Job, SumProblem
from kdecore._sums.sweep import is_one_polynomial, rounding_error, shift_table

PLANE_COST = 250  # nanoseconds for a point, or for a query
CHUNK_QUERIES = 2**17  # whose tree then takes at most 32 MB


class PlaneSweep(Evaluator):
    """For a kernel that is one short polynomial, such as Epanechnikov's, at many queries."""

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        if problem.exact or problem.data.d != 2 or problem.folded_axes:
            return False
        function, other = problem.product.functions
        if function is not other or not is_one_polynomial(function):
            return False
        # Each axis magnifies the other's rounding, as it does its own.
        return 4 * rounding_error(function) ** 2 / math.ulp(1) < problem.tol

    def __init__(self, problem: SumProblem, job: Job) -> None:
        super().__init__(problem, job)
        self.cost = 20 * SETUP_COST + (self.points.n + job.m) * PLANE_COST
        if job.relative:
            self.cost = math.inf

    def evaluate(self) -> Answer:
        problem, queries = self.problem, self.job.queries
        points = self.points.take(np.argsort(self.points.x[0]))
        sums = np.where(np.isnan(queries).any(axis=0), np.nan, 0.0)
        near = problem.reached(points, (2 * problem.product.h).tolist()).contains(queries)
        order = np.flatnonzero(near)
        order = order[np.argsort(queries[0, order])]

        def work(part: slice) -> None:
            sums[order[part]] = self._sweep(points, queries.take(order[part], axis=1))

        if len(order):
            self.runner.map(work, len(order), 2 * PLANE_COST, max_chunk=CHUNK_QUERIES)
        return Answer(problem.clip(sums) * self.job.scale)

    def _sweep(self, points: Points, queries: Floats) -> Floats:
        """Both are in ascending order of their first column."""
        m, h = queries.shape[1], self.problem.product.h
        starts, stops, strips = np.empty((3, m), np.intp)
        _native.sweep.find_strips(points.x[0], h.item(0), queries[0], starts, stops, strips)
        if not len(ranks := np.arange(starts[0], stops[-1])):
            return np.zeros(m)
        # A strip's pivot ends its first query's window. Segments of the points run between pivots.
        strip_starts = np.flatnonzero(np.diff(strips, prepend=-1))
        pivots = stops[strip_starts]
        ranks = ranks[_upwards_within(pivots.searchsorted(ranks, "right"), points.x[1, ranks])]
        chosen, upwards, sums = points.take(ranks), _upwards_within(strips, queries[1]), np.zeros(m)
        _native.sweep.sweep_strips(
            chosen.x,
            chosen.weights,
            np.stack([_running_count(starts, ranks), _running_count(stops, ranks)]),
            np.concatenate([starts[:1], pivots, stops[-1:]]) - starts[0],
            points.x[0].take(pivots - 1, mode="clip"),
            queries.take(upwards, axis=1),
            upwards,
            np.append(strip_starts, m),
            shift_table(self.problem.product.functions[0])[0],
            h,
            sums,
        )
        sums[upwards] = sums.copy()
        return sums


def _upwards_within(groups: Array, y: Floats) -> Array:
    """The order that keeps ascending groups together, with y ascending within each."""
    order = np.argsort(y)
    small = groups.astype(np.min_scalar_type(groups[-1]))  # which NumPy sorts by radix
    return order[np.argsort(small[order], kind="stable")]


def _running_count(ends: Array, ranks: Array) -> Array:
    """How many of the ascending ends are at or below each of some consecutive, shuffled ranks."""
    first = ranks.min()
    return np.bincount(ends - first, minlength=len(ranks)).cumsum()[ranks - first]
