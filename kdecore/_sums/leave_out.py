"""Leave-one-out log densities."""

import math

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.points import LeftOut
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats
from kdecore._sums.kernel_sum import KernelSum

# A row's own term is subtracted only where that loses under a digit. Elsewhere, as at an
# outlier, the sum is taken again without it.
MAX_SUBTRACTED = 0.8


def log_left_out(density: KernelSum) -> Floats:
    """At each row, the log density of the others. Of counted rows, one copy is left out."""
    summary, sample = density.summary, density.summary.sample
    x = summary.rows.x
    own = density.folded.diagonal(x)
    sums = density.vouched(x, 1.0)
    if sample.sampled:
        own = own * summary.rows.masses
    exposed = np.flatnonzero(~(sums > own / MAX_SUBTRACTED))
    sums -= own
    sums[exposed] = 1
    logs = np.log(sums, out=sums)
    logs += density.log_scale
    if len(exposed):
        at = x[:, exposed]
        weights = summary.rows.masses[exposed] if sample.sampled else np.ones(len(exposed))
        logs[exposed] = density.log_without(at, LeftOut(at, weights))
    logs -= _log_others(summary)
    return logs


def _log_others(summary: Dataset) -> Floats | float:
    """The log of the share of the weight that is left."""
    if not summary.sample.sampled:
        return math.log1p(-1 / summary.total)
    weights = summary.rows.masses
    others, heaviest = summary.total - weights, np.argmax(weights)
    others[heaviest] = weights[:heaviest].sum() + weights[heaviest + 1 :].sum()
    return np.log(others / summary.total)


def mean_log_left_out(summary: Dataset, shape: KernelFunction, h: Floats, method: str) -> float:
    """The weighted mean of `log_left_out`, on cells where the rows are many."""
    summary.own_rows("lcv")
    if method != "direct":
        summary = summary.reduced(shape, h.item(0))
    # The mean is flat near its maximum, so it needs more digits than a density does.
    density = KernelSum(summary, [shape] * len(h), h.tolist(), [1] * len(h), method, 1e-9)
    return float(np.einsum("i,i", log_left_out(density), summary.rows.masses) / summary.total)
