"""Bandwidth selection on its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._api.fitting import check_options, make_plan, read_method, summarise
from kdecore._input.checks import check_bandwidth
from kdecore._kernels.catalogue import Kernel, as_kernel
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import Column
from kdecore._stats.bandwidth.crossval import biased, likelihood, unbiased, untied
from kdecore._stats.bandwidth.rules import rule_name
from kdecore._stats.bandwidth.search import refine
from kdecore._stats.bandwidth.select import read_resolution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CRITERIA = {
    "ucv": unbiased,
    "ucv-untied": untied,
    "bcv": lambda column, h: biased(column, h / column.to_kernel),
    "lcv": likelihood,
}


def select_bandwidth(data: Any, rule: str = "auto", **options: Any) -> Any:
    """Choose a bandwidth: the one that `KDE(data, rule, **options)` would use.

    Parameters
    ----------
    rule
        "auto"; the rules of thumb "normal_reference", "nrd0", "nrd" and "oversmoothed"; the
        plug-ins "sj", "sj-dpi", "dpi", "isj", "plugin-step", "plugin-iterate" and
        "plugin-solve"; or cross-validation by "ucv", "ucv-untied", "bcv" or "lcv". Several
        columns get a bandwidth each, from "auto", a rule of thumb, "plugin", "ucv" or "lcv".
    **options
        As for `KDE`. With `method="direct"`, sums over pairs are exact and take O(n**2) time.

    Warns
    -----
    BandwidthWarning
        If a rule other than "auto" has no solution, or one that would show the data's rounding.

    Examples
    --------
    >>> round(select_bandwidth([1.0, 2.0, 2.5, 4.0, 7.0], "nrd0"), 4)
    0.9736
    """
    if not isinstance(rule, str):
        raise TypeError(f'rule must be a name, such as "sj", not {rule!r}.')
    check_options("select_bandwidth", options, make_plan, summarise)
    plan = make_plan(data, rule, **options)
    h = plan.selection.h
    if plan.summary.sketched:  # a bandwidth that a sketch cannot resolve was not found reliably
        scale = Kernel().normal_reference / plan.kernel.normal_reference
        plan.summary.resolved(NORMAL, [width * scale for width in h], MAX_TOL)
    plan.selection.warn()
    return h[0] if len(h) == 1 else np.array(h)


@dataclass(frozen=True, eq=False)
class BandwidthCurve:
    """A cross-validation criterion against the bandwidth. Lower is better.

    Attributes
    ----------
    rule
        The criterion's name.
    bandwidths, values
        The trial bandwidths in ascending order, and the criterion at each.
    minima
        The bandwidths of the interior local minima, refined between the trials.
    """

    rule: str
    bandwidths: Floats
    values: Floats
    minima: Floats

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the criterion and mark its minima. `style` goes to Matplotlib."""
        from kdecore._plot import curves

        return curves.criterion(self, ax, style)


def bandwidth_curve(
    data: Any,
    rule: str = "ucv",
    bandwidths: Any = None,
    *,
    kernel: str | Kernel = "gaussian",
    method: str = "auto",
    resolution: Any = None,
    **options: Any,
) -> BandwidthCurve:
    """Evaluate "ucv", "ucv-untied", "bcv" or "lcv" at many bandwidths.

    By default these run from 1/20 to 4 times the oversmoothed bandwidth, but not below what the
    data's rounding allows. `options` are those of `KDE` that describe the data and their support.

    Examples
    --------
    >>> bandwidth_curve([1.0, 2.0, 2.5, 4.0, 7.0], "lcv").minima.round(2)
    array([2.45])
    """
    check_options("bandwidth_curve", options, bandwidth_curve, summarise)
    rule, kernel = rule_name(rule, tuple(_CRITERIA)), as_kernel(kernel)
    summary, support = summarise(data, True, **options)
    if summary.d > 1:
        raise ValueError(f"The data have {summary.d} columns. Pass one column at a time.")
    if rule == "bcv" and kernel.order > 2:
        raise ValueError('bcv has no criterion for a kernel of higher order. Use "ucv".')
    (step,) = read_resolution(resolution, summary, support)
    column = Column(summary, kernel, read_method(method), step)
    if bandwidths is None:
        low = max(column.widest * column.to_kernel / 20, column.kernel_floor)
        widths = np.geomspace(low, 4 * max(column.widest * column.to_kernel, low), 80) * column.unit
    else:
        axis = summary.sample.axes[0]
        widths = np.unique(
            [check_bandwidth(axis.length(h, "bandwidths")) for h in np.ravel(bandwidths)]
        )
        support.check_bandwidth([widths.max(initial=0)])

    def criterion(h: float) -> float:
        value = _CRITERIA[rule](column, h / column.unit)
        return value + np.log(column.unit) if rule == "lcv" else value / column.unit

    values = np.array([criterion(h) for h in widths.tolist()])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] < values[2:]))
    minima = [refine(criterion, *widths[j : j + 3].tolist())[1] for j in dips]
    return BandwidthCurve(rule, widths, values, np.array(minima))
