"""From the arguments that the public calls share to a summary and a fit."""

from typing import Any

from kdecore import _checks
from kdecore._bandwidth._select import Selection, select
from kdecore._engine._summary import Summary
from kdecore._fit import Fit
from kdecore._kernels import as_kernel
from kdecore._sample import read_sample
from kdecore._threads import Runner


def read_method(method: Any) -> str:
    return _checks.one_of("method", method, ("auto", "direct", "binned"))


def summarise(
    data: Any,
    surveyed: bool,
    *,
    weights: Any = None,
    counts: Any = None,
    nan_policy: str = "raise",
    workers: int | None = None,
    copy: bool = False,
    progress: bool | str = "auto",
) -> Summary:
    sample = read_sample(data, weights, counts, nan_policy, copy, Runner(workers, progress))
    return Summary(sample, surveyed)


def fit(
    data: Any,
    bandwidth: Any,
    *,
    kernel: Any = "gaussian",
    adjust: float = 1.0,
    resolution: Any = None,
    method: str = "auto",
    tol: float = 1e-6,
    **options: Any,
) -> tuple[Fit, Selection]:
    kernel, method, tol = as_kernel(kernel), read_method(method), _checks.number("tol", tol, 0, 0.5)
    summary = summarise(data, isinstance(bandwidth, str), **options)
    selection = select(summary, bandwidth, kernel, method, resolution, adjust)
    return Fit(summary, kernel, selection.h, method, tol), selection
