"""Cross-validation: where to look for each criterion's minimum."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kdecore._kernels.catalogue import constants_of
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.criteria import amise, biased_cv, likelihood_cv, unbiased_cv
from kdecore._stats.bandwidth.problem import OVERSMOOTHED, SelectionProblem
from kdecore._stats.bandwidth.search import STRIDE, Function, joint_minimum, local_minima

CV_NOISE = 1e-4  # the step in log h over which a sum's error could hide a criterion's slope

# Each criterion of one column, at the kernel's bandwidth in the problem's unit.
CRITERIA: dict[str, Callable[[SelectionProblem, float], float]] = {
    "ucv": lambda p, h: unbiased_cv(p.pairs, p.kernel, [h]),
    "ucv-untied": lambda p, h: unbiased_cv(p.pairs, p.kernel, [h], p.column.statistics.tied_share),
    "bcv": lambda p, h: biased_cv(p.pairs, h / p.to_kernel),
    "lcv": lambda p, h: (
        likelihood_cv(p.data, p.kernel, np.array([h * p.unit]), p.method) - math.log(p.unit)
    ),
}


def _minimum(problem: SelectionProblem, criterion: Function, top: float) -> float | None:
    """The widest minimum, since ties add false ones below it.

    The lowest is taken if the caller says that nothing was rounded, and under a compact kernel,
    whose kinks add shallow minima everywhere.
    """
    column, is_compact = problem.column, constants_of(problem.kernel).function.is_compact
    floor = column.kernel_floor(problem.kernel) / problem.unit
    if column.resolution == 0 or (is_compact and not column.step):
        minima = local_minima(criterion, top, floor, problem.oversmoothed / 10)
        return min(minima, default=(None, None))[1]
    minima = local_minima(criterion, top, floor, usual=1.3 * problem.oversmoothed)
    return next(minima, (None, None))[1]


def minimise_ucv(problem: SelectionProblem, name: str = "ucv") -> float | None:
    return _minimum(problem, partial(CRITERIA[name], problem), 4 * problem.oversmoothed)


def minimise_bcv(problem: SelectionProblem) -> float | None:
    """The lowest interior minimum up to the oversmoothed bandwidth: far beyond, it tends to 0."""
    top, floor = problem.oversmoothed / problem.to_kernel, problem.floors.item()
    if floor > top / 2:
        return None
    minima = local_minima(partial(biased_cv, problem.pairs), top, floor, top / 10)
    return min(minima, default=(None, None))[1]


def minimise_lcv(problem: SelectionProblem) -> float | None:
    criterion, statistics = partial(CRITERIA["lcv"], problem), problem.column.statistics
    top = 2 * OVERSMOOTHED * statistics.sd / problem.unit * problem.n**-0.2 * problem.to_kernel
    widest = 8 * problem.to_kernel * statistics.range / problem.unit
    for _ in range(math.ceil(math.log2(widest / top))):  # an outlier asks for a very wide kernel
        if criterion(top * STRIDE) > criterion(top):
            break
        top *= 2
    return _minimum(problem, criterion, top * STRIDE)


def joint_ucv(problem: SelectionProblem) -> Floats:
    """For the kernel in use, unless the sums over pairs are `gaussian_only`."""
    pairs = problem.pairs
    kernel, widening = (GAUSSIAN, 1) if pairs.gaussian_only else (problem.kernel, problem.to_kernel)
    # Dividing by the variance term brings the criterion's second derivative to about 1.
    variance = amise(constants_of(GAUSSIAN), problem.n, [problem.reference] * problem.d, 0)

    def criterion(h: Floats) -> float:
        return unbiased_cv(pairs, kernel, h * widening) / variance

    return joint_minimum(problem, criterion, CV_NOISE, uses_pairs=True)


def joint_lcv(problem: SelectionProblem) -> Floats:
    """A compact kernel can give a row no density at all, so a Gaussian stands in for it."""
    gain = problem.reference**-4  # brings the criterion's second derivative to about 1

    def criterion(h: Floats) -> float:
        return gain * likelihood_cv(problem.data, GAUSSIAN, h * problem.units, problem.method)

    offset = criterion(np.maximum(problem.reference, problem.floors))
    return joint_minimum(problem, lambda h: criterion(h) - offset, CV_NOISE)
