"""Entropy and mutual information, from the adaptive estimate at rows that it leaves out."""

import math

import numpy as np
lazy import scipy

from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._data.points import Points
from kdecore._data.rows import in_memory
from kdecore._density.density import PointMasses
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._input.sample import Sample
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.fit import fit_adaptive
from kdecore._stats.bandwidth.column import GAUSSIAN

FENCE = 3  # interquartile ranges past a quartile: Tukey's, for values that are far out
MIN_DISTINCT_ROWS = 50  # fewer are taken for categories
MOSTLY = 0.9  # of the distinct rows, for one column to tell them apart
SORT_COST = 50  # nanoseconds to rank a row


def left_out_entropy(estimate: KernelEstimate) -> float:
    return -float(np.average(estimate.loo_logpdf(), weights=estimate.data.points().weights))


def entropy_of(column: Dataset, domain: Domain) -> tuple[float, PointMasses]:
    """That of a column's continuous part, and any point masses.

    The farthest rows of a heavy tail would each be a great surprise to the others. So the tails are
    drawn in beyond two fences, and the log of that map's slope is added back.
    """
    rows, stretch = column.rows("Entropy"), 0.0
    q1, q3 = column.statistics.rough_quantiles(np.array([0.25, 0.75]))
    if q1 < q3 and not (domain.transform or domain.periodic):
        reach = FENCE * (q3 - q1)

        def drawn_in(x: Floats) -> tuple[Floats, Floats]:
            inner = x.clip(q1 - reach, q3 + reach)
            beyond = np.arcsinh((x - inner) / reach)
            return inner + reach * beyond, np.logaddexp(beyond, -beyond) - math.log(2)

        y, log_slopes = drawn_in(rows.x)
        stretch = float(np.average(log_slopes[0], weights=rows.weights))
        domain = Domain(*drawn_in(np.array([domain.low, domain.high]))[0].tolist())
        sample = Sample(y, column.axes, rows.weights, runner=column.runner)
        column = in_memory(sample, [domain.boundary])
    estimate, _ = fit_adaptive(column, [domain], SumSettings(GAUSSIAN), [None], 1)
    return left_out_entropy(estimate) + stretch, estimate.point_masses


def _ranked(x: Floats, rng: np.random.Generator) -> Array:
    """The rows in ascending order. Ties go at random, which adds no information and loses none."""
    order = np.argsort(x)
    if (np.diff(x[order]) == 0).any():
        shuffled = rng.permutation(len(x))
        order = shuffled[np.argsort(x[shuffled])]
    return order


def _normal_scores(order: Array, weights: Floats | None, rng: np.random.Generator) -> Floats:
    """Each row lies at random within its rank, or two close columns would make a lattice."""
    masses = np.ones(len(order)) if weights is None else weights[order]
    below = (np.cumsum(masses) - masses * rng.random(len(order))) / masses.sum()
    scores = np.empty(len(order))
    scores[order] = scipy.special.ndtri(below.clip(1e-16, 1 - 1e-16))
    return scores


def _without_repeats(rows: Points) -> Points:
    """Copies of a row, as a Markov chain makes, become its weight: each would predict the others.

    They are told from the ties of rounding or of categories by a value that fixes its whole row.
    """
    if any(np.diff(np.sort(x)).all() for x in rows.x):
        return rows
    pairs, index = np.unique(rows.x[0] + 1j * rows.x[1], return_inverse=True)
    values = max(len(np.unique(pairs.real)), len(np.unique(pairs.imag)))
    if len(pairs) < MIN_DISTINCT_ROWS or values < MOSTLY * len(pairs):
        return rows
    return Points(np.array([pairs.real, pairs.imag]), np.bincount(index, rows.masses).astype(float))


def mutual_information_of(data: Dataset) -> float:
    """That of two columns' normal scores, since no monotone map changes it."""
    if any(low == high for low, high in zip(*data.scan(), strict=True)):
        return 0.0
    rows = _without_repeats(data.rows("Mutual information"))
    seeds = np.random.default_rng(0).spawn(2)  # fixed, so that the answer repeats

    def work(columns: slice) -> list[tuple[Array, Floats]]:
        orders = {j: _ranked(rows.x[j], seeds[j]) for j in range(2)[columns]}
        return [
            (order, _normal_scores(order, rows.weights, seeds[j])) for j, order in orders.items()
        ]

    parts = data.runner.map(work, 2, SORT_COST * rows.n)
    (first, u), (second, v) = (column for part in parts for column in part)
    if (first == second).all() or (first == second[::-1]).all():
        return math.inf
    # Turned by 45 degrees the scores are uncorrelated, so a bandwidth for each axis suits them.
    turned = np.array([u + v, u - v]) / math.sqrt(2)
    sample = Sample(turned, data.axes, rows.weights, runner=data.runner)
    joint, _ = fit_adaptive(in_memory(sample), [WHOLE_LINE] * 2, SumSettings(GAUSSIAN), [0, 0], 1)
    margins = math.log(2 * math.pi) + np.average(u * u + v * v, weights=rows.weights) / 2
    return max(float(margins) - left_out_entropy(joint), 0.0)
