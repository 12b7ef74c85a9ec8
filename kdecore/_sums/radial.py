"""Sums of a radial kernel, by the direct sum or the tree."""

from functools import cached_property

import numpy as np

from kdecore._data.points import Points
from kdecore._kernels.radial import RadialKernel
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner
from kdecore._sums.direct import direct_cost, tree_cost
from kdecore._sums.near_sums import KDTree, build_tree, sum_at


class RadialSum:
    """The sum over weighted points of a profile that is 1 at 0, within a relative `error`."""

    def __init__(self, points: Points, kernel: RadialKernel, error: float, runner: Runner) -> None:
        self.points, self.kernel, self.error, self.runner = points, kernel, error, runner

    @cached_property
    def _tree(self) -> KDTree:
        return build_tree(self.points, self.kernel.h, self.runner)

    def log_at(self, queries: Floats) -> Floats:
        """At finite (d, m) queries, however far from the points."""
        sizes = self.points.n, queries.shape[1], self.kernel
        tree = self._tree if tree_cost(*sizes) < direct_cost(*sizes) else KDTree(self.points)
        sums, shifts = sum_at(
            tree, self.kernel, queries, self.runner, error=self.error, shifted=True
        )
        with np.errstate(divide="ignore"):
            return np.log(sums.clip(0)) - shifts - self.kernel.log_centre
