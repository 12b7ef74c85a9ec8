"""The mean and the variance of an estimate."""

import math

import numpy as np
from numpy.polynomial import legendre

from kdecore._data.boundary import reflect_points
from kdecore._data.statistics import Statistics
from kdecore._density.correlated import marginal
from kdecore._density.kernel_density import Fit
from kdecore._native.arrays import Floats

_NODES, _WEIGHTS = legendre.leggauss(32)


def of_columns(fit: Fit) -> Floats:
    """A row for each column, with its mean and its variance."""
    return np.array([_mean_and_variance(marginal(fit, [j])) for j in range(fit.d)])


def _mean_and_variance(fit: Fit) -> tuple[float, float]:
    (domain,), h = fit.support.domains, fit.h[0]
    if fit.support.plain:
        statistics = Statistics(fit.summary)
        sd = statistics.plain_sd
        return statistics.mean, sd * sd + fit.kernel.mu2 * h * h
    # Integrate each half of each kernel, as far as it lies between the walls. Under a logarithm
    # the mass of a square lies 2 h bandwidths out.
    reach, walls = h * (fit.shape.pieces or 9 + 2 * h * bool(domain.transform)), domain.walls
    points = reflect_points(
        fit.summary.points(min(h, 1 if domain.transform else h) / 32), [walls], [reach]
    )
    centre = float(domain.outward(np.median(fit.summary.pilot[:1], axis=1))[0])

    def work(rows: slice) -> Floats:
        x, sums = points.x[0, rows, None], np.zeros(2)
        for side in (-1, 1):
            near, far = (np.clip(y, walls.low, walls.high) for y in (x, x + side * reach))
            y = near + (far - near) * (_NODES + 1) / 2
            masses = fit.shape((y - x) / h) * _WEIGHTS * np.abs(far - near) / (2 * h)
            masses *= points.masses[rows, None] / fit.summary.total
            offsets = domain.outward(y) - centre
            with np.errstate(over="ignore", invalid="ignore"):
                sums += (masses * offsets).sum(), (masses * offsets * offsets).sum()
        return sums

    first, second = np.sum(fit.summary.runner.map(work, points.n, 500, most=2**10), axis=0)
    mean, variance = centre + float(first), float(second) - float(first) * float(first)
    # Under a logarithm, a wide kernel's moments can be past float64.
    return mean if mean == mean else math.inf, variance if variance == variance else math.inf
