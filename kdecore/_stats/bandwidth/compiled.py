"""What the compiled rules of one column need: tables that never change, and the column's sums."""

import math
from functools import cache
lazy from statistics import NormalDist

import numpy as np

from kdecore import _native
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.product import ProductKernel
from kdecore._kernels.splines import SPLINE_ORDER, spline_basis, spline_prefilter, spline_self_pair
from kdecore._kernels.tolerance import MAX_TOL, tolerance_for
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import ColumnFacts
from kdecore._stats.bandwidth.criteria import psi
from kdecore._sums.kernel_sum import KernelSum
from kdecore._sums.pairs import LatticePairs, PairSums

HIGHEST_ROUGHNESS = 7  # for the first stage of isj, and of a plug-in for a kernel of order 6


def compiled_tools() -> _native.rules.Tools:
    return _tools_of_build(_native.active)


@cache
def _tools_of_build(build: str) -> _native.rules.Tools:
    derivatives = [NORMAL.derivative(2 * k) for k in range(HIGHEST_ROUGHNESS + 1)]
    return _native.rules.Tools(
        spline_basis(SPLINE_ORDER),
        spline_self_pair()[SPLINE_ORDER - 1 :],
        spline_prefilter(2 * SPLINE_ORDER),
        ProductKernel(derivatives, [1.0] * len(derivatives)).packed,
        NORMAL.height,
        tolerance_for((NORMAL,), MAX_TOL, True).packed,
        _normal_offsets(_native.rules.INTEGRATION_POINTS),
        _difference_variance(),
    )


def _normal_offsets(size: int) -> Floats:
    """Normal quantiles by the golden ratio, which are evenly spread within any run of them.

    They are counted from the middle, so that negating the data changes nothing.
    """
    ranks = np.arange(size) - (size - 1) / 2
    shares = (ranks * (math.sqrt(5) - 1) / 2 + 0.5) % 1
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _difference_variance() -> float:
    """That of a fourth difference of spline weights, for independent rows, over their mean."""
    frequencies = np.linspace(-1, 1, 401)  # in cycles a step
    power = (2 * np.sin(np.pi * frequencies)) ** 8 * np.sinc(frequencies) ** (2 * SPLINE_ORDER)
    return float(np.trapezoid(power, frequencies))


def compiled_column(column: ColumnFacts, pairs: PairSums | None = None) -> _native.rules.Column:
    """The column as src/column.pxd has it. Without `pairs`, it can only look for bursts."""
    points, sums = column.statistics.points, pairs and ColumnSums(pairs)
    return _native.rules.Column(
        compiled_tools(),
        points.x[0],
        points.weights,
        column.data.total,
        column.n,
        column.rough_scale,
        column.flat,
        sums,
        not isinstance(pairs, LatticePairs),
    )


class ColumnSums:
    """The `source` of src/column.pxd, which calls these methods."""

    def __init__(self, pairs: PairSums) -> None:
        self.pairs, self.data = pairs, pairs.data

    def table(self, h: float) -> tuple[float, Floats]:
        """The step, and the weight of the pairs at each multiple of it, for a Gaussian of sd h."""
        assert isinstance(self.pairs, LatticePairs)
        distances, weights = self.pairs.table(h, is_compact=False)
        return distances.item(1), weights

    def psi(self, order: int, g: float) -> float:
        return psi(self.pairs, [order], [g])

    def heights(self, h: float, wider_h: float, places: bytes) -> tuple[Floats, Floats]:
        x = self.data.boundaries[0].fold(np.frombuffer(places))[None]
        return self._estimate(h).at(x), self._estimate(wider_h).tail_at(x)

    def _estimate(self, h: float) -> KernelSum:
        return KernelSum(self.data, [NORMAL], [h], [1], "auto", MAX_TOL)
