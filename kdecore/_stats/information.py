"""Entropy and mutual information, from the adaptive estimate at rows that it leaves out."""

from __future__ import annotations

import math

import numpy as np
import scipy

from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._data.rows import in_memory
from kdecore._density.density import PointMasses
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._input.sample import Sample
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.fit import fit_adaptive
from kdecore._stats.bandwidth.column import GAUSSIAN

FENCE = 3  # interquartile ranges past a quartile: Tukey's, for values that are far out
NO_SPREAD = 1e-9  # in normal scores: a spread that is only rounding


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


def normal_scores(x: Floats, weights: Floats | None, rng: np.random.Generator) -> Floats:
    """Ties are broken at random, which adds no information and loses none."""
    order = np.argsort(x)
    if (np.diff(x[order]) == 0).any():
        shuffled = rng.permutation(len(x))
        order = shuffled[np.argsort(x[shuffled])]
    masses = np.ones(len(x)) if weights is None else weights[order]
    below = (np.cumsum(masses) - masses / 2) / masses.sum()
    scores = np.empty(len(x))
    scores[order] = scipy.special.ndtri(below.clip(1e-16, 1 - 1e-16))
    return scores


def mutual_information_of(data: Dataset) -> float:
    """That of two columns' normal scores, since no monotone map changes it."""
    rows = data.rows("Mutual information")
    if any(low == high for low, high in zip(*data.scan(), strict=True)):
        return 0.0
    seeds = np.random.default_rng(0).spawn(2)  # fixed, so that the answer repeats

    def work(columns: slice) -> list[Floats]:
        return [normal_scores(rows.x[j], rows.weights, seeds[j]) for j in range(2)[columns]]

    sort_cost = 50 * rows.n
    u, v = (scores for part in data.runner.map(work, 2, sort_cost) for scores in part)
    # Turned by 45 degrees the scores are uncorrelated, so a bandwidth for each axis suits them.
    turned = np.array([u + v, u - v]) / math.sqrt(2)
    if turned.std(axis=1).min() < NO_SPREAD:
        return math.inf
    sample = Sample(turned, data.axes, rows.weights, runner=data.runner)
    joint, _ = fit_adaptive(in_memory(sample), [WHOLE_LINE] * 2, SumSettings(GAUSSIAN), [0, 0], 1)
    margins = math.log(2 * math.pi) + np.average(u * u + v * v, weights=rows.weights) / 2
    return max(float(margins) - left_out_entropy(joint), 0.0)
