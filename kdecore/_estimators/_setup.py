"""From the arguments that the public calls share to a summary and a fit."""

from typing import Any

from kdecore import _checks
from kdecore._bandwidth._column import Selection
from kdecore._bandwidth._select import read_resolution, select, select_matrix
from kdecore._engine._summary import Summary
from kdecore._fit import Fit
from kdecore._kernels import as_kernel
from kdecore._sample import read_sample
from kdecore._support import Support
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
    bounds: Any = None,
    period: Any = None,
    transform: Any = None,
    workers: int | None = None,
    copy: bool = False,
    progress: bool | str = "auto",
) -> tuple[Summary, Support]:
    runner = Runner(workers, progress)
    sample = read_sample(data, weights, counts, nan_policy, copy, runner, period=period)
    support = Support.read(sample.axes, bounds, period, transform)
    return support.summarise(sample, surveyed), support


def fit(
    data: Any,
    bandwidth: Any,
    *,
    kernel: Any = "gaussian",
    adjust: float = 1.0,
    bandwidth_matrix: Any = None,
    resolution: Any = None,
    method: str = "auto",
    tol: float = 1e-6,
    **options: Any,
) -> tuple[Fit, Selection]:
    kernel, method, tol = as_kernel(kernel), read_method(method), _checks.number("tol", tol, 0, 0.5)
    adjust = _checks.number("adjust", adjust, 0)
    if bandwidth_matrix is not None and not (isinstance(bandwidth, str) and bandwidth == "auto"):
        raise ValueError("Both bandwidth and bandwidth_matrix were given. Pass one of them.")
    summary, support = summarise(data, isinstance(bandwidth, str), **options)
    steps = read_resolution(resolution, summary, support)
    if bandwidth_matrix is None:
        selection = select(summary, bandwidth, kernel, method, steps).times(adjust)
    else:
        selection = select_matrix(summary, bandwidth_matrix, kernel, method, steps).times(adjust)
    h = selection.h
    support.check_bandwidth(h)
    if selection.matrix is not None and summary.d > 1:
        (support, summary), h = support.whiten(summary, selection.matrix), [1.0] * summary.d
    return Fit(summary, support, kernel, h, method, tol), selection


def describe(summary: Summary) -> list[str]:
    """The facts about the data that a repr starts with."""
    facts = [f"n={summary.observations:,}"]
    if summary.sample.sampled:
        facts.append(f"effective n={summary.size:,.1f}")
    if summary.dropped:
        facts.append(f"{summary.dropped:,} row{'s' * (summary.dropped > 1)} dropped")
    return facts
