"""A short job in one column, or many, done by one compiled call. src/line.pxd has the method."""

import numpy as np

from kdecore import _native
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.product import ProductKernel
from kdecore._kernels.tolerance import MAX_TOL, tolerance_for
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner
from kdecore._sums.problem import SumProblem
lazy from kdecore._data.groups import Packed, short_groups

# Nanoseconds: about what it takes to weigh the evaluators and to start one. So a job that is done
# here loses nothing by keeping no lattice for the next.
MAX_CHAINED_COST = 5e4
MAX_CHAINED_POINTS = 2**15  # more would be over that cost, however they were summed
MAX_GROUP_COST = 3e5  # about what it takes to make an estimate of a group, and weigh its evaluators
NODE_COST = 5  # for each row and each query of a group, as a guide to the threads that repay
WEIGHT_TOTALS = (1e-100, 1e100)  # within these, sums of weights neither overflow nor lose digits


def chained_sums(problem: SumProblem, queries: Floats, scale: float) -> Floats | None:
    """At (1, m) queries, within `tol` of the largest sum; or None if the job is not for this."""
    n, m = problem.data.n_points, queries.shape[1]
    if not 0 < m <= MAX_CHAINED_POINTS or (n > MAX_CHAINED_POINTS and not problem.cell_width):
        return None
    sums = np.empty(m)
    if _native.chain.sums(*problem.chain_arguments, MAX_CHAINED_COST, queries, scale, sums):
        return problem.clip(sums)
    return None


def chained_means(
    packed: Packed, function: KernelFunction, h: Floats, tol: float, x: Floats, runner: Runner
) -> tuple[Floats, Array]:
    """Each group's density at its row of x, with no images, and which groups have been done."""
    values, weights, starts = packed
    product, groups = ProductKernel([function], [1.0]), short_groups(packed)
    plan = tolerance_for((function,), min(tol, MAX_TOL), False)
    kernel = function.packed, product.packed_images, None if function.is_compact else plan.packed
    with np.errstate(over="ignore"):
        totals = np.diff(starts) if weights is None else np.add.reduceat(weights, starts[:-1])
        groups = groups[(totals[groups] > WEIGHT_TOTALS[0]) & (totals[groups] < WEIGHT_TOTALS[1])]
        scales = 1 / totals / h
    out, is_done = np.zeros(x.shape), np.zeros(len(x), np.uint8)
    costs = function.height, product.cost, MAX_GROUP_COST

    def work(some: slice) -> None:
        chosen = groups[some]
        _native.chain.sums_of_groups(
            values, weights, starts, chosen, *kernel, h, *costs, x, scales, out, is_done
        )
        if not function.signed:  # rounding must not make a sum of positive terms negative
            done = out[chosen[0] : chosen[-1] + 1]
            np.maximum(done, 0, out=done)

    if len(groups):
        runner.map(work, len(groups), NODE_COST * (x.shape[1] + len(values) / len(x)))
    return out, is_done.view(bool)
