"""The covariance of the rows that are not far outliers."""

import numpy as np

from kdecore._engine._summary import Summary
from kdecore._types import Floats

FAR = 12  # robust standard deviations from the median, in any column


def robust_covariance(summary: Summary, centre: Floats, units: Floats) -> Floats:
    """With divisor n - 1, in `units` about `centre`. If most rows are far, all are taken."""
    sample, d = summary.at_scale(units.tolist()).sample, summary.d

    def moments(rows: slice, far: float) -> Floats:
        z = np.ones((d + 1, rows.stop - rows.start))
        with np.errstate(over="ignore"):
            np.subtract(sample.values[:, rows], centre[:, None], out=z[:d])
            z[:d] /= units[:, None]
        if max(z.max(), -z.min()) > far:
            z[:, (np.abs(z) > far).any(axis=0)] = 0
        weighted = z if sample.weights is None else z * sample.weights[rows]
        return np.einsum("ik,jk->ij", weighted, z) if d < 8 else weighted @ z.T

    for far in (FAR, 1e150):
        parts = sample.runner.map(lambda rows: moments(rows, far), sample.rows, d * d, 2**14)  # noqa: B023
        sums = np.sum(parts, axis=0)
        if (
            sums[d, d] > summary.total / 2
            and (np.diag(sums) * sums[d, d] > sums[d] ** 2 * 1.000001)[:d].all()
        ):
            break
    mean = sums[d, :d] / sums[d, d]
    return (sums[:d, :d] / sums[d, d] - np.outer(mean, mean)) / (1 - 1 / summary.size)
