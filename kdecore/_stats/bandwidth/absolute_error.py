"""The integrated absolute error of a Gaussian estimate, estimated on a ladder of bandwidths.

Squared error is ruled by the highest part of a density, so at a pole or a jump its best bandwidth
turns the rest of the curve to noise. Absolute error weighs each part by its mass.

With f_h the estimate at h, the noise is the integral of f_h's standard error. The bias is built up
from the steps |f_h - f_(h sqrt 2)| at all finer bandwidths, each less what noise alone would give.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import scipy

from kdecore._data.dataset import Dataset
from kdecore._data.spans import run_starts
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN, ColumnFacts
from kdecore._sums.kernel_sum import KernelSum

RUNG = math.sqrt(2)  # from one bandwidth to the next
MAX_RUNGS = 100  # down to 1e-15 of the first
MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)
# A step's noise, over the standard error, is 0.22 where rows are dense and 0.28 where they are
# isolated. A fifth more than that is the evidence asked for.
STEP_NOISE = 0.34
NEGLIGIBLE_BIAS = 0.25  # of the noise: it adds 3% to the error, so no finer rung can matter
NEAR_BEST = 1.05  # times the least error: the estimate cannot tell such bandwidths apart
INTEGRATION_POINTS = 1024

_SHARES = (np.arange(INTEGRATION_POINTS) + 0.5) / INTEGRATION_POINTS


@cache
def _offsets() -> Floats:
    """Normal ones by the golden ratio, which are evenly spread within any run of quantiles.

    They are counted from the median, so that negating the data changes nothing.
    """
    ranks = np.arange(INTEGRATION_POINTS) - (INTEGRATION_POINTS - 1) / 2
    return scipy.special.ndtri((ranks * (math.sqrt(5) - 1) / 2 + 0.5) % 1)


def best_absolute_error(
    column: ColumnFacts, top: float, through: float, floor: float
) -> tuple[float, float]:
    """The bandwidth with the least error, and the narrowest that is nearly as good.

    The ladder goes from `top` to at least `through`, and on towards the floor while there is bias.
    """
    quantiles, rungs = _quantiles(column, through / 8), []
    wider = _estimate(column.data, top * RUNG)
    for h in (top / RUNG**k for k in range(MAX_RUNGS)):
        narrower = _estimate(column.data, h)
        # These points are spread as the wider estimate is, so a mean over it is an integral.
        x = column.data.boundaries[0].fold(quantiles + h * RUNG * _offsets())[None]
        heights, weights = narrower.at(x), wider.tail_at(x)
        weights[weights == 0] = np.inf  # a rough quantile may fall in a gap, which holds no error
        error = np.mean(np.sqrt(heights * GAUSSIAN.roughness / column.n) / math.sqrt(h) / weights)
        step = np.mean(np.abs(heights / weights - 1))
        noise, bias = (
            MEAN_ABSOLUTE_NORMAL * error,
            math.sqrt(max(step**2 - (STEP_NOISE * error) ** 2, 0)),
        )
        rungs.append((h, noise, bias))
        if h / RUNG < floor or (h <= through and bias < NEGLIGIBLE_BIAS * noise):
            break
        wider = narrower
    widths, noises, steps = np.array(rungs).T
    # A smooth density's steps halve, so those beyond the last add up to about one more like it.
    biases = np.maximum(np.cumsum(steps[::-1])[::-1] - steps + steps[-1], steps)
    errors = np.log(np.hypot(noises, biases))
    allowed = errors.min() + math.log(NEAR_BEST)
    last = np.flatnonzero(errors <= allowed)[-1]
    narrowest = math.exp(
        np.interp(allowed, errors[last : last + 2], np.log(widths[last : last + 2]))
    )
    if last == len(widths) - 1 and widths[last] / RUNG < floor:
        narrowest = floor
    # A soft minimum moves smoothly with the data, where the best rung would jump.
    closeness = np.exp((errors.min() - errors) / math.log(NEAR_BEST))
    return max(math.exp(closeness @ np.log(widths) / closeness.sum()), narrowest), narrowest


def _quantiles(column: ColumnFacts, max_move: float) -> Floats:
    """Interpolated, so that they do not depend on the data's cells, but never across a gap."""
    points, rough = column.statistics.points, column.statistics.rough_quantiles(_SHARES)
    starts = run_starts(points.x[0])  # tied rows are one point, as they are under counts
    masses = np.add.reduceat(points.masses, starts)
    middles = (np.cumsum(masses) - masses / 2) / column.data.total
    return np.interp(_SHARES, middles, points.x[0, starts]).clip(rough - max_move, rough + max_move)


def _estimate(data: Dataset, h: float) -> KernelSum:
    return KernelSum(data, [NORMAL], [h], [1], "auto", MAX_TOL)
