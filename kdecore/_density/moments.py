"""The mean and the variance of a kernel estimate that has bounds, a period or a transform."""

import math

import numpy as np
from numpy.polynomial import legendre

from kdecore._data.boundary import reflect_points
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats

_NODES, _WEIGHTS = legendre.leggauss(32)
MOMENT_REACH = 9  # bandwidths beyond which a Gaussian adds under 1e-16 to a variance
CELLS_PER_BANDWIDTH = 32  # a moment is then cubic within a cell, to 1e-9


def integrate_moments(
    data: Dataset, function: KernelFunction, h: float, domain: Domain
) -> tuple[float, float]:
    """By quadrature over each half of each kernel, as far as that lies within the bounds."""
    ends, reach, scale = domain.boundary, min(function.support_radius, MOMENT_REACH) * h, h
    if domain.transform:  # which bends on a scale of 1, and puts a square's mass 2 h bandwidths out
        scale, reach = min(h, 1), reach if function.is_compact else reach + 2 * h * h
    points = reflect_points(data.points(scale / CELLS_PER_BANDWIDTH), [ends], [reach])
    centre = float(domain.inverse(np.median(data.subsample(), axis=1))[0])

    def work(rows: slice) -> Floats:
        x, sums = points.x[0, rows, None], np.zeros(2)
        for side in (-1, 1):
            near, far = (np.clip(y, ends.low, ends.high) for y in (x, x + side * reach))
            y = near + (far - near) * (_NODES + 1) / 2
            masses = function((y - x) / h) * _WEIGHTS * np.abs(far - near) / (2 * h)
            masses *= points.masses[rows, None] / data.total
            offsets = domain.inverse(y) - centre
            with np.errstate(over="ignore", invalid="ignore"):
                sums += (masses * offsets).sum(), (masses * offsets * offsets).sum()
        return sums

    cost = 16 * len(_NODES)  # nanoseconds a point
    first, second = np.sum(data.runner.map(work, points.n, cost, max_chunk=2**10), axis=0).tolist()
    mean, variance = centre + first, second - first * first
    # Under a logarithm, a wide kernel's moments can be past float64.
    return math.inf if math.isnan(mean) else mean, math.inf if math.isnan(variance) else variance
