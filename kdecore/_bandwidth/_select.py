"""From the caller's `bandwidth` or `bandwidth_matrix` to numbers."""

from typing import Any

import numpy as np

from kdecore import _checks
from kdecore._bandwidth import _joint_rules
from kdecore._bandwidth._column import GAUSSIAN, Column, Selection
from kdecore._bandwidth._joint import Table
from kdecore._bandwidth._rules import choose, rule_name
from kdecore._columns import as_array, column_names, labels
from kdecore._engine._summary import Summary
from kdecore._input._arguments import per_column, square_by_name
from kdecore._kernels import Kernel
from kdecore._support import Support
from kdecore._types import Floats


def read_resolution(resolution: Any, summary: Summary, support: Support) -> list[float | None]:
    """Steps on the engine's scale. A transform stretches one as it does at the median."""
    if resolution is None:
        return [None] * summary.d
    steps = per_column("resolution", resolution, column_names(summary.sample.axes), None)
    for j, (axis, domain) in enumerate(zip(summary.sample.axes, support.domains, strict=True)):
        if steps[j] is not None:
            steps[j] = _checks.number("resolution", axis.length(steps[j], "resolution"))
            if steps[j] < 0:
                raise ValueError(f"resolution is {resolution!r}. Pass 0 or more, or None.")
            if domain.transform:
                median = Column(summary.columns([j])).statistics.median
                steps[j] *= float(domain.slope(domain.outward(np.array(median))))
    return steps


def select(
    summary: Summary, bandwidth: Any, kernel: Kernel, method: str, steps: list[float | None]
) -> Selection:
    if not isinstance(bandwidth, str):
        widths = per_column("bandwidth", bandwidth, column_names(summary.sample.axes))
        given = zip(summary.sample.axes, widths, strict=True)
        return Selection([_checks.bandwidth(a.length(h, "bandwidth")) for a, h in given], "given")
    if summary.d > 1:
        table = Table(summary, kernel, method, steps)
        return _joint_rules.choose(table, bandwidth)
    rule = "dpi" if bandwidth.lower() == "plugin" else rule_name(bandwidth)
    h, reason, irregular = choose(Column(summary, kernel, method, steps[0]), rule)
    return Selection([h], reason, irregular)


def select_matrix(
    summary: Summary, given: Any, kernel: Kernel, method: str, steps: list[float | None]
) -> Selection:
    if kernel != GAUSSIAN:
        raise ValueError("bandwidth_matrix is for the Gaussian kernel of order 2. Pass bandwidth.")
    if summary.walls:
        raise ValueError(
            "A tilted kernel cannot be reflected or wrapped. With bounds or a period, pass a "
            "bandwidth for each column in place of bandwidth_matrix."
        )
    if not isinstance(given, str):
        matrix = _read_matrix(given, summary)
        return Selection(np.sqrt(np.diag(matrix)).tolist(), "given", False, matrix)
    if summary.d == 1:
        return select(summary, rule_name(given, _joint_rules.MATRIX_RULES), kernel, method, steps)
    table = Table(summary, kernel, method, steps)
    return _joint_rules.choose_matrix(table, given)


def _read_matrix(given: Any, summary: Summary) -> Floats:
    given = square_by_name("bandwidth_matrix", given, column_names(summary.sample.axes))
    d, matrix = summary.d, np.atleast_2d(as_array(given, "bandwidth_matrix")).astype(float)
    if matrix.shape != (d, d) or not np.isfinite(matrix).all():
        raise ValueError(f"bandwidth_matrix must be a finite matrix of shape ({d}, {d}).")
    involved = np.diag(matrix) <= 0
    if not involved.any():
        sd = np.sqrt(np.diag(matrix))
        correlation = matrix / sd / sd[:, None]
        if not np.allclose(correlation, correlation.T, 0, 1e-8):
            raise ValueError("bandwidth_matrix is not symmetric. Pass the kernel's covariance.")
        variances, directions = np.linalg.eigh(correlation)
        involved = (np.abs(directions[:, 0]) > 1e-4) & (variances[0] < 1e-13)
    if involved.any():
        names = labels(summary.sample.axes, involved)
        raise ValueError(
            f"bandwidth_matrix is not positive definite in {names}. Pass the kernel's covariance."
        )
    return (matrix + matrix.T) / 2
