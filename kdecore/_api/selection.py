"""Bandwidth selection on its own."""

# mypy: allow-redefinition
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._api.fitting import choose_bandwidth, read_dataset
from kdecore._api.options import Options, suggests_options
from kdecore._api.sketch import Sketch
from kdecore._api.types import (
    BandwidthMatrix,
    Bounds,
    Criterion,
    Data,
    KernelLike,
    Length,
    NanPolicy,
    PerColumn,
    Progress,
    Rule,
    Transform,
    Vector,
    Weights,
)
from kdecore._density.reflected import require_narrow_enough
from kdecore._input.checks import check_bandwidth
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import Column
from kdecore._stats.bandwidth.crossval import biased, likelihood, unbiased, untied
from kdecore._stats.bandwidth.rules import rule_name
from kdecore._stats.bandwidth.search import refine
from kdecore._stats.bandwidth.select import read_resolution
from kdecore._sums.problem import Method

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CRITERIA = {
    "ucv": unbiased,
    "ucv-untied": untied,
    "bcv": lambda column, h: biased(column, h / column.to_kernel),
    "lcv": likelihood,
}


@suggests_options
def select_bandwidth(
    data: Data | Sketch,
    rule: Rule = "auto",
    *,
    kernel: KernelLike = "gaussian",
    adjust: float = 1.0,
    bandwidth_matrix: BandwidthMatrix | None = None,
    weights: Weights | None = None,
    counts: Weights | None = None,
    nan_policy: NanPolicy = "raise",
    resolution: PerColumn[Length | None] = None,
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    method: Method = "auto",
    tol: float = 1e-6,
    workers: int | None = None,
    copy: bool = False,
    progress: Progress = "auto",
) -> float | Floats:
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
    options = Options(locals())
    dataset, domains = read_dataset(data, options)
    selection = choose_bandwidth(dataset, domains, rule, options)
    # A bandwidth that the data cannot resolve was not found reliably, and is refused.
    to_gaussian = Kernel().normal_reference / options.settings.kernel.normal_reference
    dataset.resolve(NORMAL, [h * to_gaussian for h in selection.h], MAX_TOL)
    selection.warn()
    return selection.h[0] if dataset.d == 1 else np.array(selection.h)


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

        return curves.draw_criterion(
            self.rule, self.bandwidths, self.values, self.minima, ax, style
        )


@suggests_options
def bandwidth_curve(
    data: Data | Sketch,
    rule: Criterion = "ucv",
    bandwidths: Vector | None = None,
    *,
    kernel: KernelLike = "gaussian",
    method: Method = "auto",
    weights: Weights | None = None,
    counts: Weights | None = None,
    nan_policy: NanPolicy = "raise",
    resolution: PerColumn[Length | None] = None,
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    workers: int | None = None,
    copy: bool = False,
    progress: Progress = "auto",
) -> BandwidthCurve:
    """Evaluate "ucv", "ucv-untied", "bcv" or "lcv" at many bandwidths.

    By default these run from 1/20 to 4 times the oversmoothed bandwidth, but not below what the
    data's rounding allows. `options` are those of `KDE` that describe the data and their support.

    Examples
    --------
    >>> bandwidth_curve([1.0, 2.0, 2.5, 4.0, 7.0], "lcv").minima.round(2)
    array([2.45])
    """
    options = Options(locals())
    rule, (kernel, method, _, _) = rule_name(rule, tuple(_CRITERIA)), options.settings
    data, domains = read_dataset(data, options)
    if data.d > 1:
        raise ValueError(f"The data have {data.d} columns. Pass one column at a time.")
    if rule == "bcv" and kernel.order > 2:
        raise ValueError('bcv has no criterion for a kernel of higher order. Use "ucv".')
    (step,) = read_resolution(resolution, data, domains)
    column = Column(data, kernel, method, step)
    if bandwidths is None:
        low = max(column.widest * column.to_kernel / 20, column.kernel_floor)
        widths = np.geomspace(low, 4 * max(column.widest * column.to_kernel, low), 80) * column.unit
    else:
        axis = data.axes[0]
        widths = np.unique(
            [check_bandwidth(axis.length(h, "bandwidths")) for h in np.ravel(bandwidths)]
        )
        require_narrow_enough(data, [widths.max(initial=0)])

    def criterion(h: float) -> float:
        value = _CRITERIA[rule](column, h / column.unit)
        return value + np.log(column.unit) if rule == "lcv" else value / column.unit

    values = np.array([criterion(h) for h in widths.tolist()])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] < values[2:]))
    minima = [refine(criterion, *widths[j : j + 3].tolist())[1] for j in dips]
    return BandwidthCurve(rule, widths, values, np.array(minima))
