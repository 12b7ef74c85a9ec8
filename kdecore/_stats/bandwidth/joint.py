"""Rules for several columns: a bandwidth for each, or a full matrix."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from kdecore._data.covariance import robust_covariance
from kdecore._data.dataset import Dataset
from kdecore._input.axes import column_label, column_labels
from kdecore._kernels.catalogue import Kernel, constants_of, normal_roughness
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Array, Floats, lazy
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN, Column
from kdecore._stats.bandwidth.search import minimise, search_failed
from kdecore._sums.joint_pairs import JointPairs
from kdecore._sums.leave_out import mean_log_left_out
from kdecore._sums.problem import Method

MIN_EIGENVALUE = 0.01  # of the correlations in a pilot's formula, which collinearity would break
COLLINEAR = 1e-10
NARROWEST_SEARCHED = 1e-3  # of the normal reference: only ties draw a criterion further down
BAND = 1.35  # on either side of a bandwidth: a lattice for wider ranges costs more than another
MAX_BANDS = 200  # enough to go from the narrowest bandwidth to that of an outlier at 1e20


def normal_factor(kernel: Kernel, d: int, n: float) -> float:
    """The best bandwidth for n standard normal rows of d columns."""
    order, r0 = kernel.order, normal_roughness(0)
    bend = normal_roughness(order) / r0 + (d - 1) * (normal_roughness(order // 2) / r0) ** 2
    log_ratio = (d - 1) * math.log(kernel.roughness / r0)
    constant = constants_of(kernel).amise_constant / (r0 * bend * n)
    return math.exp((log_ratio + math.log(constant)) / (2 * order + d))


class Table:
    """Columns that bandwidths can be chosen for. Lengths are in units of each one's scale."""

    def __init__(
        self, data: Dataset, kernel: Kernel, method: Method, steps: list[float | None]
    ) -> None:
        self.data, self.kernel, self.method = data, kernel, method
        self.d, self.n = data.d, data.n_eff
        self.columns = [
            Column(data.columns([j]), kernel, method, steps[j], column_label(data.axes, j))
            for j in range(self.d)
        ]

    @lazy
    def units(self) -> Floats:
        return np.array([column.spread() for column in self.columns])

    @lazy
    def reference(self) -> float:
        """The Gaussian's normal reference."""
        return normal_factor(GAUSSIAN, self.d, self.n)

    @lazy
    def to_kernel(self) -> float:
        return normal_factor(self.kernel, self.d, self.n) / self.reference

    @lazy
    def floors(self) -> Floats:
        """The narrowest Gaussian bandwidths that do not show the rounding."""
        return np.array([column.floor * column.unit for column in self.columns]) / self.units

    @lazy
    def ceilings(self) -> Floats:
        """Bandwidths that leave nothing of a column's shape."""
        widest = [min(c.statistics.range, c.flat * c.unit) for c in self.columns]
        return np.maximum(np.array(widest) / self.units, 8 * self.reference)

    @lazy
    def pairs(self) -> JointPairs:
        return JointPairs(self.data, self.units, self.method)

    @lazy
    def covariance(self) -> Floats:
        """In units, and without far outliers."""
        medians = [column.statistics.median for column in self.columns]
        return robust_covariance(self.data, np.array(medians), self.units)

    @lazy
    def correlation(self) -> Floats:
        sd = np.sqrt(np.diag(self.covariance))
        sd = np.where(sd > 0, sd, 1)
        linear = [not self.data.boundaries[j].periodic for j in range(self.d)]
        matrix = self.covariance / sd / sd[:, None] * np.outer(linear, linear)
        np.fill_diagonal(matrix, 1)
        return matrix

    def require_independent(self) -> None:
        variances, directions = np.linalg.eigh(self.correlation)
        if variances[0] < COLLINEAR:
            names = column_labels(self.data.axes, np.abs(directions[:, 0]) > 1e-4)
            raise ValueError(
                f"The values in {names} are collinear, so no rule can find a bandwidth matrix. "
                "Drop one of them, or use a bandwidth for each column."
            )


def derivative_mean(pairs: JointPairs, axes: tuple[int, ...], g: Floats) -> float:
    """The mean over pairs of a Gaussian of widths g, differentiated once along each of `axes`."""
    d = pairs.data.d
    shapes = [NORMAL.derivative(axes.count(j)) for j in range(d)]
    return pairs.mean(shapes, g) / float(g[list(axes)].prod())


def fourth_order_pilot(pairs: JointPairs, correlation: Floats, steps: Floats) -> Floats:
    """One pilot for all fourth derivatives, in two stages from a normal density.

    On a rounded axis it is at least the step, as derivatives would magnify any ripple.
    """
    d = len(correlation)
    a = 0.5 / np.maximum(np.linalg.eigvalsh(correlation), MIN_EIGENVALUE)
    t1, t2, t3, t4 = (float(np.sum(a**k)) for k in (1, 2, 3, 4))
    centre = (2 * math.pi) ** (-d / 2)
    psi4 = (
        centre
        * math.sqrt(a.prod())
        * (t1**4 + 12 * t1**2 * t2 + 12 * t2**2 + 32 * t1 * t3 + 48 * t4)
    )

    def pilot(m: int, above: float) -> Floats:
        laplacian = centre * math.prod(d + 2 * k for k in range(m))
        width = min((2 * laplacian / (pairs.n * max(above, 1e-100))) ** (1 / (2 * m + d + 2)), 3)
        return np.maximum(width, steps)

    terms = Counter(tuple(sorted(axes)) for axes in itertools.product(range(d), repeat=3))
    g = pilot(3, psi4)
    return pilot(2, -sum(k * derivative_mean(pairs, axes * 2, g) for axes, k in terms.items()))


def curvatures(table: Table) -> Floats:
    """The integrals of the products of the second derivatives along any two axes."""
    g = fourth_order_pilot(table.pairs, table.correlation, table.floors / FLOOR_STEPS)
    matrix = np.empty((table.d, table.d))
    for j, k in itertools.combinations_with_replacement(range(table.d), 2):
        matrix[j, k] = matrix[k, j] = derivative_mean(table.pairs, (j, j, k, k), g)
    return matrix


def _search(
    table: Table, criterion: Callable[[Floats], float], noise: float, banded: bool = False
) -> Floats:
    """The local minimum that the normal reference leads to, with 0 for an axis at its floor.

    A `banded` criterion is smooth only within the range that `table.pairs` is prepared for, so
    the search moves from one such range to the next.
    """
    start = np.maximum(table.reference, table.floors)
    lowest = np.log(np.maximum(table.floors / start, NARROWEST_SEARCHED))
    highest = np.log(np.maximum(table.ceilings / start, 1))
    t: Floats = np.zeros(table.d)
    radius = math.log(BAND) if banded else math.inf
    for _ in range(MAX_BANDS):
        low, high = np.maximum(t - radius, lowest), np.minimum(t + radius, highest)
        if banded:  # a Gaussian's self-convolution is wider by the root of 2
            table.pairs.prepare(start * np.exp(low), start * np.exp(high) * math.sqrt(2))
        t = minimise(lambda t: criterion(start * np.exp(t)), t, low, high, noise)
        if not (((t <= low) & (low > lowest)) | ((t >= high) & (high < highest))).any():
            return np.where(t > lowest, start * np.exp(t), 0)
    raise search_failed()


def joint_plugin(table: Table) -> Floats:
    """Minimise the AMISE, with the curvatures estimated."""
    matrix, variance = curvatures(table), GAUSSIAN.roughness**table.d / table.n

    def log_amise(h: Floats, free: Array) -> float:
        squares = free * h**2
        bias = max(float(squares @ matrix @ squares), 0) / 4
        return math.log(variance / np.where(free, h, table.floors).prod() + bias)

    h = _search(table, partial(log_amise, free=np.ones(table.d, bool)), 1e-6)
    if (free := h > 0).all() or not free.any():
        return h
    # The bias that a rounding floor forces on one axis is no reason to narrow the others.
    return free * _search(table, partial(log_amise, free=free), 1e-6)


def unbiased_cv(table: Table) -> Floats:
    """A compact kernel's kinks defeat the lattice: unless sums are direct, a Gaussian stands in."""
    own = table.method == "direct"
    shapes, widening = (
        (constants_of(table.kernel), table.to_kernel) if own else (constants_of(GAUSSIAN), 1)
    )
    variance = GAUSSIAN.roughness**table.d / (table.n * table.reference**table.d)

    def criterion(h: Floats) -> float:
        square = table.pairs.mean([shapes.convolved] * table.d, h * widening)
        cross = table.pairs.mean_off_diagonal([shapes.function] * table.d, h * widening)
        return (square - 2 * cross) / variance

    return _search(table, criterion, 1e-4, banded=True)


def likelihood_cv(table: Table) -> Floats:
    """A compact kernel can give a row no density at all, so a Gaussian stands in for it."""
    gain = table.reference**-4  # brings the criterion's curvature to about 1

    def criterion(h: Floats) -> float:
        return -gain * mean_log_left_out(table.data, NORMAL, h * table.units, table.method)

    offset = criterion(np.maximum(table.reference, table.floors))
    return _search(table, lambda h: criterion(h) - offset, 1e-4)


def normal_matrix(table: Table) -> Floats:
    return table.reference**2 * table.covariance


def plugin_matrix(table: Table, sphered: Dataset) -> Floats:
    """Minimise the AMISE over all covariances, on data that `table.covariance` has sphered."""
    d, pairs = table.d, JointPairs(sphered, np.ones(table.d), table.method)
    step = (table.floors / FLOOR_STEPS / np.sqrt(np.diag(table.covariance))).max()
    g, psi = fourth_order_pilot(pairs, np.eye(d), np.full(d, step)), np.empty((d,) * 4)
    for axes in itertools.combinations_with_replacement(range(d), 4):
        value = derivative_mean(pairs, axes, g)
        for order in set(itertools.permutations(axes)):
            psi[order] = value

    def root_of(t: Floats) -> Floats:
        root = np.zeros((d, d))
        root[np.tril_indices(d)] = t
        np.fill_diagonal(root, np.exp(np.diag(root)))
        return root * table.reference

    def log_amise(t: Floats) -> float:
        root = root_of(t)
        matrix = root @ root.T
        bias = max(np.einsum("ij,ijkl,kl", matrix, psi, matrix), 0) / 4
        return math.log(GAUSSIAN.roughness**d / (table.n * np.diag(root).prod()) + bias)

    start = np.zeros(d * (d + 1) // 2)
    best = minimise(log_amise, start, start - 7, start + 3, 1e-7)
    root = np.linalg.cholesky(table.covariance) @ root_of(best)
    return root @ root.T
