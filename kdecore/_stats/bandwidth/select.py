"""From the caller's `bandwidth` or `bandwidth_matrix` to numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._input.arguments import per_column, square_by_name
from kdecore._input.axes import as_array, column_labels, column_names
from kdecore._input.checks import check_bandwidth, check_number
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.automatic import automatic, automatic_if_plain
from kdecore._stats.bandwidth.column import GAUSSIAN, ColumnFacts
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem, pose
from kdecore._stats.bandwidth.rules import apply_rule, rule_name, rule_names
from kdecore._sums.problem import Method
lazy from kdecore._stats.bandwidth.automatic_joint import Shape, automatic_jointly


def read_resolution(
    resolution: Any, data: Dataset, domains: Sequence[Domain]
) -> list[float | None]:
    """Steps on the kernel's scale. A transform stretches one as it does at the median."""
    if resolution is None:
        return [None] * data.d
    steps = per_column("resolution", resolution, column_names(data.axes), None)
    for j, (axis, domain) in enumerate(zip(data.axes, domains, strict=True)):
        if steps[j] is not None:
            steps[j] = check_number("resolution", axis.length(steps[j], "resolution"))
            if steps[j] < 0:
                raise ValueError(f"resolution is {resolution!r}. Pass 0 or more, or None.")
            if domain.transform:
                median = ColumnFacts(data, j).statistics.median
                steps[j] *= float(domain.slope(domain.inverse(np.array(median))))
    return steps


def select(
    data: Dataset,
    bandwidth: Any,
    kernel: Kernel,
    method: Method,
    steps: list[float | None],
    domains: Sequence[Domain] = (),
    may_tilt: bool = False,
    tol: float = MAX_TOL,
) -> Selection:
    """A bandwidth for each column. If it `may_tilt`, "auto" can give a matrix instead."""
    if not isinstance(bandwidth, str):
        widths = per_column("bandwidth", bandwidth, column_names(data.axes))
        given = zip(data.axes, widths, strict=True)
        return Selection([check_bandwidth(a.length(h, "bandwidth")) for a, h in given], "given")
    name = rule_name(bandwidth, rule_names(data.d))
    if name == "auto" and steps == [None] and method != "direct":
        (domain,) = domains or [WHOLE_LINE]
        if selection := automatic_if_plain(data, domain, kernel):
            return selection
    shape: Shape = "either" if may_tilt and kernel == GAUSSIAN and not data.bounded else "columns"
    return _by_name(pose(data, kernel, method, steps, domains), name, shape, tol)


def _by_name(problem: SelectionProblem, name: str, shape: Shape, tol: float) -> Selection:
    if name != "auto":
        return apply_rule(problem, name, as_matrix=shape == "matrix")
    return automatic(problem) if problem.d == 1 else automatic_jointly(problem, shape, tol)


def select_matrix(
    data: Dataset,
    given: Any,
    kernel: Kernel,
    method: Method,
    steps: list[float | None],
    domains: Sequence[Domain],
    tol: float,
) -> Selection:
    if kernel != GAUSSIAN:
        raise ValueError("bandwidth_matrix is for the Gaussian kernel of order 2. Pass bandwidth.")
    if data.bounded:
        raise ValueError(
            "A tilted kernel cannot be reflected or wrapped. With bounds or a period, pass a "
            "bandwidth for each column in place of bandwidth_matrix."
        )
    if not isinstance(given, str):
        matrix = _read_matrix(given, data)
        return Selection(np.sqrt(np.diag(matrix)).tolist(), "given", False, matrix)
    name = rule_name(given, rule_names(as_matrix=True))
    shape: Shape = "matrix" if data.d > 1 else "columns"
    return _by_name(pose(data, kernel, method, steps, domains), name, shape, tol)


def _read_matrix(given: Any, data: Dataset) -> Floats:
    given = square_by_name("bandwidth_matrix", given, column_names(data.axes))
    d, matrix = data.d, np.atleast_2d(as_array(given, "bandwidth_matrix")).astype(float)
    if matrix.shape != (d, d) or not np.isfinite(matrix).all():
        raise ValueError(f"bandwidth_matrix must be a finite matrix of shape ({d}, {d}).")
    involved = np.diag(matrix) <= 0
    if not involved.any():
        sd = np.sqrt(np.diag(matrix))
        correlation = matrix / sd / sd[:, None]
        if not np.allclose(correlation, correlation.T, rtol=0, atol=1e-8):
            raise ValueError("bandwidth_matrix is not symmetric. Pass the kernel's covariance.")
        variances, directions = np.linalg.eigh(correlation)
        involved = (np.abs(directions[:, 0]) > 1e-4) & (variances[0] < 1e-13)
    if involved.any():
        names = column_labels(data.axes, involved)
        raise ValueError(
            f"bandwidth_matrix is not positive definite in {names}. Pass the kernel's covariance."
        )
    return (matrix + matrix.T) / 2
