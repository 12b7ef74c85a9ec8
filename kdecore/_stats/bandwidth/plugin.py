"""Plug-in rules: the AMISE's minimiser, with the density's roughness estimated.

R(k) is the integral of the square of the density's k-th derivative.
"""

import itertools
import math
from collections import Counter
from functools import partial

import numpy as np

from kdecore._data.whitened import whiten
from kdecore._kernels.catalogue import Kernel, constants_of, normal_roughness
from kdecore._native.arrays import Array, Floats
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN
from kdecore._stats.bandwidth.criteria import amise, psi
from kdecore._stats.bandwidth.problem import OVERSMOOTHED, SelectionProblem
from kdecore._stats.bandwidth.search import Function, joint_minimum, largest_root, minimise
from kdecore._sums.joint_pairs import choose_pair_sums
from kdecore._sums.pairs import PairSums

BOTEV_STAGES = 7  # as in the authors' own program
FIRST_TRIAL = 1.5  # oversmoothed bandwidths: above nearly every root
MIN_ROUGHNESS = 1e-100  # rounding can take that of flat data to 0 or below
MAX_PLUGIN_COLUMNS = 6  # its sums number about d**3 / 6
MIN_EIGENVALUE = 0.01  # of the correlations in a pilot's formula, which collinearity would break
MAX_PILOT = 3.0  # scales: data that look flat would ask for an endless one


def best_bandwidth(n: float, roughness: float, kernel: Kernel = GAUSSIAN) -> float:
    """The minimiser of the AMISE, given R(the kernel's order)."""
    constants = constants_of(kernel)
    return (constants.amise_constant / (n * roughness)) ** (1 / (2 * constants.order + 1))


def pilot_bandwidth(n: float, k: int, next_roughness: float, d: int = 1) -> float:
    """The g at which the two leading biases of an estimate of R(k) cancel, given R(k + 1)."""
    # The size of the standard normal density's k-th iterated Laplacian at the origin.
    centre = math.prod(range(d, d + 2 * k, 2)) / (2 * math.pi) ** (d / 2)
    return (2 * centre / (n * max(next_roughness, MIN_ROUGHNESS))) ** (1 / (2 * k + d + 2))


# One column


def roughness_at(problem: SelectionProblem, k: int, g: float) -> float:
    """Estimate R(k) with the pilot bandwidth g."""
    if g * problem.unit > 2 * problem.column.flat:
        return MIN_ROUGHNESS
    return max((-1) ** k * psi(problem.pairs, [2 * k], [g]), MIN_ROUGHNESS)


def two_stage_roughness(problem: SelectionProblem, k: int, scale: float) -> float:
    """Wand and Jones (1995), section 3.6: R(k), starting from a normal density's R(k + 2)."""
    estimate = normal_roughness(k + 2) / scale ** (2 * (k + 2) + 1)
    for stage in (k + 1, k):
        estimate = roughness_at(problem, stage, pilot_bandwidth(problem.n, stage, estimate))
    return estimate


def direct_plugin(problem: SelectionProblem, scale: float | None = None) -> float:
    """KernSmooth's dpik, for the kernel in use, of any order."""
    roughness = two_stage_roughness(problem, problem.kernel.order, scale or problem.scale)
    return best_bandwidth(problem.n, roughness, problem.kernel)


def _solve(
    problem: SelectionProblem,
    update: Function,
    start: float = FIRST_TRIAL,
    ceiling: float = 4,
    floor: float = 0,
) -> float | None:
    """The largest root of h = update(h). `start` and `ceiling` are in oversmoothed bandwidths.

    A `floor`, in the problem's units, replaces the column's own.
    """
    widest = OVERSMOOTHED * problem.scale * problem.n**-0.2
    return largest_root(update, start * widest, floor or problem.floors.item(), ceiling * widest)


def _sj_roughness(problem: SelectionProblem, k: int, g: float) -> float:
    """With R's divisor, n * (n - 1)."""
    return roughness_at(problem, k, g) * problem.n / (problem.n - 1)


def _sj_third(problem: SelectionProblem) -> float:
    """R(3), at `pilot_bandwidth` for a normal density, with the constant as R rounds it."""
    return _sj_roughness(problem, 3, 1.23 * problem.scale * problem.n ** (-1 / 9))


def sheather_jones_direct(problem: SelectionProblem) -> float:
    """R's bw.SJ(method = "dpi")."""
    g = (2.394 / (problem.n * _sj_third(problem))) ** (1 / 7)  # 6 / sqrt(2 pi), as R rounds it
    return best_bandwidth(problem.n, _sj_roughness(problem, 2, g))


def sheather_jones(problem: SelectionProblem, floor: float = 0) -> float | None:
    """Sheather and Jones (1991), solve-the-equation, with the constants of R's bw.SJ."""
    second = _sj_roughness(problem, 2, 1.24 * problem.scale * problem.n ** (-1 / 7))
    ratio = 1.357 * (second / _sj_third(problem)) ** (1 / 7)  # 1.357 is (6 * sqrt(2))**(1 / 7)

    def update(h: float) -> float:
        return best_bandwidth(problem.n, _sj_roughness(problem, 2, ratio * h ** (5 / 7)))

    return _solve(problem, update, ceiling=30, floor=floor)


def improved_sheather_jones(problem: SelectionProblem, floor: float = 0) -> float | None:
    """Botev, Grotowski and Kroese (2010): from h, each stage's estimate sets the next pilot."""

    def update(h: float) -> float:
        estimate = roughness_at(problem, BOTEV_STAGES, math.sqrt(2) * h)
        for k in range(BOTEV_STAGES - 1, 1, -1):
            g = pilot_bandwidth(problem.n, k, estimate * 3 / (1 + 2 ** (-k - 0.5)))
            estimate = roughness_at(problem, k, math.sqrt(2) * g)
        return best_bandwidth(problem.n, estimate)

    return _solve(problem, update, floor=floor)


def _self_piloted(problem: SelectionProblem, h: float) -> float:
    """The Gaussian bandwidth that is best if the estimate at h has the true R(2)."""
    kernel = constants_of(problem.kernel)
    function = kernel.convolved_second_derivative if kernel.order == 2 else None
    if function is None:
        return best_bandwidth(problem.n, roughness_at(problem, 2, math.sqrt(2) * h))
    width = h * problem.to_kernel
    roughness = problem.pairs.mean([function], [width]) / width**4
    return best_bandwidth(problem.n, max(roughness, MIN_ROUGHNESS))


def plugin_step(problem: SelectionProblem) -> float:
    return _self_piloted(problem, problem.reference * problem.scale)


def plugin_iterate(problem: SelectionProblem) -> float | None:
    """The root that iteration from the normal reference reaches."""
    return plugin_solve(problem, start=GAUSSIAN.normal_reference / OVERSMOOTHED)


def plugin_solve(problem: SelectionProblem, start: float = FIRST_TRIAL) -> float | None:
    return _solve(problem, partial(_self_piloted, problem), start)


# Several columns


def _psi_along(pairs: PairSums, axes: tuple[int, ...], g: Floats) -> float:
    """`psi` for one derivative along each of `axes`."""
    return psi(pairs, list(map(axes.count, range(len(g)))), g)


def _fourth_order_pilot(pairs: PairSums, correlation: Floats, steps: Floats) -> Floats:
    """One pilot for all fourth derivatives, in two stages from a normal density.

    In a rounded column it is at least the step, as derivatives would magnify any ripple.
    """
    d = len(correlation)

    def pilot(k: int, next_roughness: float) -> Floats:
        return np.maximum(min(pilot_bandwidth(pairs.n, k, next_roughness, d), MAX_PILOT), steps)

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
