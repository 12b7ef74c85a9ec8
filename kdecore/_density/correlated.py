"""Estimates of some of the columns: marginal, and given the values of the others."""

from collections.abc import Sequence

import numpy as np

from kdecore._data.boundary import FULL_REACH
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Support
from kdecore._density.kernel_density import Fit
from kdecore._input.axes import column_label
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Floats


def unrounded(fit: Fit) -> tuple[Dataset, Floats]:
    """Under a bandwidth matrix: the data before they were whitened, and the matrix."""
    root = fit.support.root
    assert root is not None
    assert fit.support.source is not None
    return fit.support.source, root @ root.T


def with_matrix(summary: Dataset, support: Support, matrix: Floats, method: str, tol: float) -> Fit:
    """The fit whose Gaussian kernel has this covariance."""
    h = [float(np.sqrt(matrix[0, 0]))]
    if summary.d > 1:
        support, rounded = support.whiten(summary, matrix)
        summary.resolved(NORMAL, support.narrowest.tolist(), tol)
        summary, h = rounded, [1.0] * summary.d
    return Fit(summary, support, Kernel(), h, method, tol)


def marginal(fit: Fit, axes: Sequence[int]) -> Fit:
    if list(axes) == list(range(fit.d)):
        return fit
    support = Support(tuple(fit.support.domains[j] for j in axes))
    if fit.support.root is not None:
        summary, matrix = unrounded(fit)
        return with_matrix(
            summary.columns(axes), support, matrix[np.ix_(axes, axes)], fit.method, fit.tol
        )
    h = [fit.h[j] for j in axes]
    return Fit(fit.summary.columns(axes), support, fit.kernel, h, fit.method, fit.tol)


def conditional(fit: Fit, given: dict[int, float]) -> Fit:
    """Each row is weighted by its kernel at the given values."""
    fit.summary.own_rows("A conditional density")
    fixed, free = list(given), [j for j in range(fit.d) if j not in given]
    at = np.empty((len(fixed), 1))
    for row, j in enumerate(fixed):
        at[row], outside = Support((fit.support.domains[j],)).inward(np.array([[given[j]]]))
        if outside is not None and outside.any():
            raise ValueError(f"The value for {column_label(fit.axes, j)} is outside its support.")
    support = Support(tuple(fit.support.domains[j] for j in free))
    if fit.support.root is None:
        rows = fit.summary.rows
        logs = sum(_log_kernel(fit, j, y) for j, y in zip(fixed, at[:, 0], strict=True))
        summary = _reweighted(fit, rows.x[free], free, logs + np.log(rows.masses))
        return Fit(summary, support, fit.kernel, [fit.h[j] for j in free], fit.method, fit.tol)
    source, matrix = unrounded(fit)
    rows, cross = source.rows, matrix[np.ix_(free, fixed)]
    inverse, gaps = np.linalg.inv(matrix[np.ix_(fixed, fixed)]), at - rows.x[fixed]
    logs = np.log(rows.masses) - np.einsum("ik,ij,jk->k", gaps, inverse, gaps) / 2
    summary = _reweighted(fit, rows.x[free] + cross @ inverse @ gaps, free, logs)
    rest = matrix[np.ix_(free, free)] - cross @ inverse @ cross.T
    return with_matrix(summary, support, rest, fit.method, fit.tol)


def _log_kernel(fit: Fit, axis: int, y: float) -> Floats:
    x, h = fit.summary.rows.x[axis], fit.h[axis]
    images = fit.summary.walls_of(axis).images(FULL_REACH * h)
    with np.errstate(divide="ignore", over="ignore"):
        distances = ((image(np.array(y)) - x) / h for image in images)
        logs = [np.log(fit.shape(u)) if fit.shape.pieces else -u * u / 2 for u in distances]
    return np.logaddexp.reduce(logs)


def _reweighted(fit: Fit, values: Floats, axes: list[int], logs: Floats) -> Dataset:
    if not logs.max() > -np.inf:
        raise ValueError(
            "The density is 0 at the given values, so nothing follows from them. "
            "Pass values nearer the data, or use a wider bandwidth."
        )
    weights = np.exp(logs - logs.max())
    sample = Sample(values, [fit.axes[j] for j in axes], weights, runner=fit.summary.runner)
    return Dataset(sample.subset(weights > 1e-150), False, [fit.summary.walls_of(j) for j in axes])
