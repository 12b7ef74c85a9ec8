"""The covariance of the rows that are not far outliers."""

from functools import partial

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._native.arrays import Floats

OUTLIER_DISTANCE = 12  # robust standard deviations from the median, in any column; a convention


def robust_covariance(data: Dataset, centre: Floats, units: Floats) -> Floats:
    """With divisor n - 1, in `units` about `centre`.

    All rows are taken if the near ones are few, or constant in a column.
    """
    points, d = data.coarsened(units).points(), data.d

    def moments(rows: slice, limit: float) -> Floats:
        """The weighted sums of products of (z, 1), over rows with no |z| past the limit."""
        z = np.ones((d + 1, rows.stop - rows.start))
        with np.errstate(over="ignore"):
            np.subtract(points.x[:, rows], centre[:, None], out=z[:d])
            z[:d] /= units[:, None]
        if max(z.max(), -z.min()) > limit:
            z[:, (np.abs(z) > limit).any(axis=0)] = 0
        weighted = z if points.weights is None else z * points.weights[rows]
        return np.einsum("ik,jk->ij", weighted, z) if d < 8 else weighted @ z.T

    def total(limit: float) -> Floats:
        parts = data.runner.map(partial(moments, limit=limit), points.n, d * d, max_chunk=2**14)
        return np.sum(parts, axis=0)

    sums = total(OUTLIER_DISTANCE)
    varied = np.diag(sums)[:d] * sums[d, d] > 1.000001 * sums[d, :d] ** 2  # by more than rounding
    if sums[d, d] <= data.total / 2 or not varied.all():
        sums = total(1e150)  # as far as squares allow
    mean = sums[d, :d] / sums[d, d]
    return (sums[:d, :d] / sums[d, d] - np.outer(mean, mean)) / (1 - 1 / data.n_eff)
