"""Plug-in rules for several columns: the AMISE's minimiser, with the roughness estimated."""

import itertools
import math
from collections import Counter
from functools import partial

import numpy as np

from kdecore import _native
from kdecore._data.whitened import whiten
from kdecore._kernels.catalogue import constants_of
from kdecore._native.arrays import Array, Floats
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN
from kdecore._stats.bandwidth.criteria import amise, psi
from kdecore._stats.bandwidth.problem import SelectionProblem
from kdecore._stats.bandwidth.search import joint_minimum, minimise
from kdecore._sums.joint_pairs import choose_pair_sums
from kdecore._sums.pairs import PairSums

MAX_PLUGIN_COLUMNS = 6  # its sums number about d**3 / 6
MIN_EIGENVALUE = 0.01  # of the correlations in a pilot's formula, which collinearity would break
MAX_PILOT = 3.0  # scales: data that look flat would ask for an endless one


def _psi_along(pairs: PairSums, axes: tuple[int, ...], g: Floats) -> float:
    """`psi` for one derivative along each of `axes`."""
    return psi(pairs, list(map(axes.count, range(len(g)))), g)


def _fourth_order_pilot(pairs: PairSums, correlation: Floats, steps: Floats) -> Floats:
    """One pilot for all fourth derivatives, in two stages from a normal density.

    In a rounded column it is at least the step, as derivatives would magnify any ripple.
    """
    d = len(correlation)

    def pilot(k: int, next_roughness: float) -> Floats:
        g = _native.rules.pilot_bandwidth(pairs.n, k, next_roughness, d)
        return np.maximum(min(g, MAX_PILOT), steps)

    # A normal density's R(4) is the height of f * f at 0 times the fourth moment of a quadratic
    # form, whose cumulants are multiples of these traces.
    precisions = 0.5 / np.maximum(np.linalg.eigvalsh(correlation), MIN_EIGENVALUE)
    t1, t2, t3, t4 = (float(np.sum(precisions**k)) for k in (1, 2, 3, 4))
    moment = t1**4 + 12 * t1**2 * t2 + 12 * t2**2 + 32 * t1 * t3 + 48 * t4
    g = pilot(3, math.sqrt(precisions.prod()) / (2 * math.pi) ** (d / 2) * moment)
    # R(3) is minus psi for the Laplacian cubed, whose terms these are.
    terms = Counter(tuple(sorted(axes)) for axes in itertools.product(range(d), repeat=3))
    return pilot(2, -sum(count * _psi_along(pairs, axes * 2, g) for axes, count in terms.items()))


def psi_matrix(problem: SelectionProblem) -> Floats:
    """The integrals of the products of the second derivatives along any two columns."""
    g = _fourth_order_pilot(problem.pairs, problem.correlation, problem.floors / FLOOR_STEPS)
    matrix = np.empty((problem.d, problem.d))
    for j, k in itertools.combinations_with_replacement(range(problem.d), 2):
        matrix[j, k] = matrix[k, j] = _psi_along(problem.pairs, (j, j, k, k), g)
    return matrix


def joint_plugin(problem: SelectionProblem) -> Floats:
    """Minimise the AMISE over a bandwidth for each column."""
    psis, gaussian = psi_matrix(problem), constants_of(GAUSSIAN)

    def log_amise(h: Floats, free: Array) -> float:
        squares = free * h**2
        roughness = max(float(squares @ psis @ squares), 0)
        return math.log(amise(gaussian, problem.n, np.where(free, h, problem.floors), roughness))

    h = joint_minimum(problem, partial(log_amise, free=np.ones(problem.d, bool)), 1e-6)
    free = h > 0
    if free.all():
        return h
    if not free.any():  # the highest floor may have brought the others down to theirs
        free = problem.floors < problem.floors.max()
    # The bias that a rounding floor forces on one column is no reason to narrow the others.
    return free * joint_minimum(problem, partial(log_amise, free=free), 1e-6)


def plugin_matrix(problem: SelectionProblem) -> Floats:
    """Minimise the AMISE over all covariances, on whitened data."""
    d, covariance, units = problem.d, problem.covariance, problem.units
    whitened = whiten(problem.data, covariance * np.outer(units, units), problem.reference)
    pairs = choose_pair_sums(whitened, [1.0] * d, problem.method)
    step = (problem.floors / FLOOR_STEPS / np.sqrt(np.diag(covariance))).max()
    g, psis = _fourth_order_pilot(pairs, np.eye(d), np.full(d, step)), np.empty((d,) * 4)
    for axes in itertools.combinations_with_replacement(range(d), 4):
        value = _psi_along(pairs, axes, g)
        for order in set(itertools.permutations(axes)):
            psis[order] = value

    def cholesky_of(t: Floats) -> Floats:
        """From its lower triangle in normal references, with logarithms on the diagonal."""
        factor = np.zeros((d, d))
        factor[np.tril_indices(d)] = t
        np.fill_diagonal(factor, np.exp(np.diag(factor)))
        return factor * problem.reference

    def log_amise(t: Floats) -> float:
        factor = cholesky_of(t)
        matrix = factor @ factor.T
        roughness = max(np.einsum("ij,ijkl,kl", matrix, psis, matrix), 0)
        return math.log(amise(constants_of(GAUSSIAN), problem.n, np.diag(factor), roughness))

    start = np.zeros(d * (d + 1) // 2)
    best = minimise(log_amise, start, start - 7, start + 3, 1e-7)  # 1/1000 to 20 references
    factor = np.linalg.cholesky(covariance) @ cholesky_of(best)
    return factor @ factor.T
