"""Leave-one-out log densities."""

import math

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import EVERY_ROW, Floats, RowIndex
from kdecore._sums.kernel_sum import KernelSum
from kdecore._sums.near_sums import LeftOut
from kdecore._sums.problem import Method

# A row's own term is subtracted only where that loses under a digit. Elsewhere, as at an
# outlier, the sum is taken again without it.
MAX_SUBTRACTED = 0.8


def log_left_out(density: KernelSum, which: RowIndex = EVERY_ROW) -> Floats:
    """At these rows, the log density of the others. Of counted rows, one copy is left out."""
    data = density.data
    rows = data.rows("Leave-one-out")
    x, own_weights = rows.x[:, which], rows.masses[which] if data.has_sampling_weights else 1.0
    own = density.problem.folded.diagonal(x) * own_weights
    sums = density.bulk_at(x, 1.0)
    exposed = np.flatnonzero(~(sums > own / MAX_SUBTRACTED))
    sums -= own
    sums[exposed] = 1
    logs = np.log(sums, out=sums)
    logs += density.log_scale
    if len(exposed):
        at = x[:, exposed]
        weights = np.broadcast_to(own_weights, len(logs))[exposed]
        logs[exposed] = density.log_without(at, LeftOut(at, weights))
    logs -= _log_others(data, which)
    return logs


def _log_others(data: Dataset, which: RowIndex) -> Floats | float:
    """The log of the share of the weight that is left."""
    if not data.has_sampling_weights:
        return math.log1p(-1 / data.total)
    weights = data.points().masses
    others, heaviest = data.total - weights, np.argmax(weights)
    others[heaviest] = weights[:heaviest].sum() + weights[heaviest + 1 :].sum()
    return np.log(others[which] / data.total)


def mean_log_left_out(data: Dataset, function: KernelFunction, h: Floats, method: Method) -> float:
    """The weighted mean of `log_left_out`, on cells where the rows are many."""
    if method != "direct":
        data = data.compressed(function, h.item(0))
    masses = data.rows("lcv").masses
    # The mean is flat near its maximum, so it needs more digits than a density does.
    density = KernelSum(data, [function] * len(h), h.tolist(), [1] * len(h), method, 1e-9)
    return float(np.einsum("i,i", log_left_out(density), masses) / data.total)
