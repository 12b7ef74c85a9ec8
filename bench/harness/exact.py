"""Exact kernel sums by brute force in NumPy. They share no code with kdecore."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from harness.model import Array

PROBES = 24  # Points checked for each way of choosing them: each can cost a pass over the data.
GAUSSIAN_REACH = 8.5  # Beyond this many h, a term is under 3e-16 of the kernel's peak.

# Each is a function of abs(u). All but the Gaussian end at 1.
KERNELS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda u: np.exp(-u * u / 2) / np.sqrt(2 * np.pi),
    "uniform": lambda u: np.full_like(u, 1 / 2),
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 3 / 4 * (1 - u**2),
    "biweight": lambda u: 15 / 16 * (1 - u**2) ** 2,
    "triweight": lambda u: 35 / 32 * (1 - u**2) ** 3,
    "tricube": lambda u: 70 / 81 * (1 - u**3) ** 3,
    "cosine": lambda u: np.pi / 4 * np.cos(np.pi * u / 2),
    "raised_cosine": lambda u: (1 + np.cos(np.pi * u)) / 2,
}


def spread(count: int) -> Array:
    """Choose up to `PROBES` evenly spread indices below `count`."""
    return np.unique(np.linspace(0, count - 1, PROBES).astype(int))


def log_density(data: Array, h: float, points: Array) -> Array:
    """Return the Gaussian estimate's log density, for (n, d) data and (m, d) points."""
    sums = [logsumexp(-np.square((data - point) / h).sum(axis=1) / 2) for point in points]
    return np.array(sums) - np.log(len(data)) - data.shape[1] * np.log(h * np.sqrt(2 * np.pi))


class ExactSum:
    """The estimate of (n,) or (n, d) data under a product kernel, and results' errors against it.

    An error is the largest absolute difference at a subset of the points, over the peak.
    """

    def __init__(
        self, data: Array, h: float, kernel: str = "gaussian", weights: Array | None = None
    ) -> None:
        rows = np.asarray(data, dtype=float).reshape(len(data), -1)
        if weights is None and rows.shape[1] == 1:
            self._columns, self._weights = np.sort(rows.T), None  # Far quicker than argsort.
        else:
            order = np.argsort(rows[:, 0])
            self._columns = np.ascontiguousarray(rows[order].T)
            self._weights = None if weights is None else weights[order] / weights.mean()
        self._h, self._kernel = h, KERNELS[kernel]
        self._reach = GAUSSIAN_REACH if kernel == "gaussian" else 1

    def at(self, points: Array) -> Array:
        """Return the density at (m,) or (m, d) points."""
        return np.array([self._at(point) for point in points.reshape(len(points), -1)])

    @cached_property
    def peak(self) -> float:
        """The highest density among rows spread through the data."""
        return float(self.at(self._columns.T[spread(self._columns.shape[1])]).max())

    def error(self, points: Array, values: Array) -> float:
        """Check `values` at the first of `points`: evenly, and again where they are highest."""
        values = np.ravel(values)
        probes = np.union1d(spread(len(values)), np.argsort(values)[-PROBES // 4 :])
        exact = self.at(points[probes])
        return float(np.abs(values[probes] - exact).max() / max(self.peak, exact.max()))

    def grid_error(self, grid: tuple[Array | tuple[Array, ...], Array]) -> float:
        """Check a pair of points, or of a tuple of axes, and densities."""
        points, values = grid
        if isinstance(points, tuple):
            points = np.stack(np.meshgrid(*points, indexing="ij"), axis=-1).reshape(-1, len(points))
        return self.error(points, values)

    def _at(self, point: Array) -> float:
        reach = 1.01 * self._reach * self._h  # The test on u below decides at the very edge.
        near = slice(*np.searchsorted(self._columns[0], [point[0] - reach, point[0] + reach]))
        u = np.abs(self._columns[:, near] - point[:, None]) / self._h
        terms = np.where(u <= self._reach, self._kernel(u), 0).prod(axis=0)
        total = terms.sum() if self._weights is None else terms @ self._weights[near]
        return float(total / self._columns.shape[1] / self._h ** len(point))
