"""A short job in one column, done by one compiled call. src/line.pxd has the method."""

from __future__ import annotations

import numpy as np

from kdecore import _native
from kdecore._native.arrays import Floats
from kdecore._sums.problem import SumProblem

# Nanoseconds: about what it takes to weigh the evaluators and to start one. So a job that is done
# here loses nothing by keeping no lattice for the next.
MAX_CHAINED_COST = 5e4
MAX_CHAINED_POINTS = 2**15  # more would be over that cost, however they were summed


def chained_sums(problem: SumProblem, queries: Floats, scale: float) -> Floats | None:
    """At (1, m) queries, within `tol` of the largest sum; or None if the job is not for this."""
    n, m = problem.data.n_points, queries.shape[1]
    if not 0 < m <= MAX_CHAINED_POINTS or (n > MAX_CHAINED_POINTS and not problem.cell_width):
        return None
    sums = np.empty(m)
    if _native.chain.sums(*problem.chain_arguments, MAX_CHAINED_COST, queries, scale, sums):
        return problem.clip(sums)
    return None
