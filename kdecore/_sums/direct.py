"""Evaluators that add up the kernel pair by pair: over all points, or those near each query."""

import math

import numpy as np

from kdecore._data.points import Points
from kdecore._kernels.product import ProductKernel
from kdecore._native.arrays import Floats
from kdecore._sums.near_sums import KDTree, build_tree, sum_at
from kdecore._sums.problem import SETUP_COST, Answer, Evaluator, Job, SumProblem

# Rough nanoseconds. They choose among methods that all keep the tolerance, so only speed rests
# on them.
SORT_COST = 8  # for a point of one column
TREE_POINT_COST = 100  # to place a point of several columns in a tree
TREE_QUERY_COSTS = {1: 200, 2: 3e3, 3: 3e4}  # by the number of columns
FACE_SHARE = 0.2  # of the points, that lie within reach of one face of a query's orthant
MAX_KEPT_TREES = 4


def direct_cost(n: int, m: int, product: ProductKernel) -> float:
    return n * m * product.cost


def tree_cost(n: int, m: int, product: ProductKernel, ordered: bool = False) -> float:
    build = (
        1 if ordered else SORT_COST if product.d == 1 else TREE_POINT_COST * max(product.d / 4, 1)
    )
    # With more axes, a tree may hope to skip only a share of the points that falls as 1 / d.
    visited = n * product.cost * (0.5 if product.d in TREE_QUERY_COSTS else 1 - 1 / product.d)
    most = TREE_QUERY_COSTS.get(product.d, math.inf)
    if product.side and product.d > 1:  # an integral is cut along whole faces, not near a point
        most = max(most, FACE_SHARE * product.d * visited)
    return SETUP_COST + n * build + m * min(visited, most)


def kept_tree(problem: SumProblem, points: Points) -> KDTree:
    """A tree on these points, which is built once while they are among the latest in use."""
    kept = problem.kept_trees
    if points not in kept:
        h = problem.product.h
        tree = points.trees.get(key := tuple(h)) or build_tree(points, h, problem.data.runner)
        points.trees[key] = tree  # for the estimate's other sums, such as a gradient's
        kept = problem.kept_trees = dict([*kept.items(), (points, tree)][-MAX_KEPT_TREES:])
    return kept[points]


class Direct(Evaluator):
    """Every point at every query. It suits any problem, and is the only one that is exact."""

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        return True

    def __init__(self, problem: SumProblem, job: Job) -> None:
        super().__init__(problem, job)
        self.cost = direct_cost(self._n_points, job.m, problem.product)

    @property
    def _n_points(self) -> int:
        """A sweep may never need the points, so they are not made only to be counted."""
        if self.problem.product.is_compact and not self.problem.cell_width:
            return self.problem.data.n_points
        return self.points.n

    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def evaluate(self) -> Answer:
        problem, product, queries = self.problem, self.problem.product, self.job.queries
        reach = math.inf if problem.exact else problem.tolerance.reach

        def sums_at(chosen: Floats) -> Floats:
            sums, _ = sum_at(
                self._tree(), product, chosen, self.runner, reach=reach, may_round=problem.may_round
            )
            return problem.clip(sums * product.height) * self.job.scale

        if 0 < self.cost < SETUP_COST and np.isfinite(queries).all():
            return Answer(sums_at(queries))  # sooner than finding which are out of reach
        missing = np.isnan(queries).any(axis=0)
        wanted = ~missing
        if not (product.side or product.is_compact):
            wanted = problem.reached(self.points, (product.h * reach).tolist()).contains(queries)
        out = np.where(missing, np.nan, 0.0)
        if len(index := np.flatnonzero(wanted)):
            out[index] = sums_at(queries[:, index])
        return Answer(out)


class Tree(Direct):
    """The leaves of a k-d tree that are within reach of each query."""

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        return problem.method != "direct"

    def __init__(self, problem: SumProblem, job: Job) -> None:
        Evaluator.__init__(self, problem, job)
        ordered = problem.cell_width > 0 and self.points.ordered
        self.cost = tree_cost(self._n_points, job.m, problem.product, ordered)

    def _tree(self) -> KDTree:
        return kept_tree(self.problem, self.points)
