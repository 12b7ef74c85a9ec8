"""Bandwidth selection on its own."""

# mypy: allow-redefinition

from dataclasses import dataclass
from typing import Any

import numpy as np

from kdecore._api.fitting import choose_bandwidth, read_dataset
from kdecore._api.options import Options, suggests_options
from kdecore._api.sketch import Sketch
from kdecore._api.types import (
    Axes,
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
from kdecore._stats.bandwidth.crossval import CRITERIA
from kdecore._stats.bandwidth.problem import pose
from kdecore._stats.bandwidth.rules import rule_name
from kdecore._stats.bandwidth.search import refine
from kdecore._stats.bandwidth.select import read_resolution
from kdecore._sums.problem import Method
lazy from kdecore._plot import curves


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
    """Choose the bandwidth that `KDE(data, rule, ...)` would use.

    On nearly collinear columns, where `KDE` takes a matrix, this gives the best h for each column.
    With `method="direct"`, the sums over pairs are exact and take O(n**2) time.

    Parameters
    ----------
    data
        As for `KDE`.
    rule
        The default, "auto", suits most data. The rules of thumb are "normal_reference", "nrd0",
        "nrd" and "oversmoothed". The plug-ins are "sj" and "sj-dpi" (Sheather and Jones 1991),
        "dpi" or "plugin" (Wand and Jones 1995), "isj" (Botev, Grotowski and Kroese 2010),
        "plugin-step", "plugin-iterate" and "plugin-solve". Cross-validation is "ucv", "ucv-untied",
        "bcv" or "lcv": see `bandwidth_curve`. Several columns take "auto", a rule of thumb,
        "plugin", "ucv" or "lcv", and there "dpi", "sj" and "sj-dpi" all mean "plugin".
    kernel, adjust, bandwidth_matrix, weights, counts, nan_policy, resolution
        As for `KDE`.
    bounds, period, transform, method, tol, workers, copy, progress
        As for `KDE`.

    Returns
    -------
    float or ndarray
        The bandwidth, or one for each column, as in `KDE.bandwidth`. Under `bandwidth_matrix` these
        are only the square roots of the matrix's diagonal.

    Raises
    ------
    ValueError
        If the data are constant, or `KDE` would refuse them. Also for "scott" and "silverman",
        which name different formulas in different libraries.
    TypeError
        If the rule is not a name.

    Warns
    -----
    BandwidthWarning
        If a rule other than "auto" has no solution, or one that would show the data's rounding.

    References
    ----------
    - Sheather, S. J. and Jones, M. C. (1991). A reliable data-based bandwidth selection method
      for kernel density estimation. Journal of the Royal Statistical Society B 53, 683-690.
    - Wand, M. P. and Jones, M. C. (1995). Kernel Smoothing. Chapman and Hall.
    - Botev, Z. I., Grotowski, J. F. and Kroese, D. P. (2010). Kernel density estimation via
      diffusion. Annals of Statistics 38, 2916-2957.

    Examples
    --------
    >>> round(select_bandwidth([1.0, 2.0, 2.5, 4.0, 7.0], "nrd0"), 4)
    0.9736
    """
    if not isinstance(rule, str):
        raise TypeError(f'rule must be a name, such as "sj", not {rule!r}.')
    options = Options(locals())
    dataset, domains = read_dataset(data, options)
    selection = choose_bandwidth(dataset, domains, rule, options, may_tilt=False)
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
        """Draw the criterion and mark its minima.

        Parameters
        ----------
        ax
            As for `KDE.plot`.
        **style
            These go to Matplotlib.

        Returns
        -------
        Axes
            The Axes that were drawn on.
        """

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
    """Evaluate a cross-validation criterion at many bandwidths, for one column.

    Parameters
    ----------
    data
        As for `KDE`.
    rule
        "ucv" is unbiased and "bcv" is biased cross-validation (Scott and Terrell 1987).
        "ucv-untied" leaves tied pairs out of the second sum of "ucv". "lcv" is minus the mean
        leave-one-out log density.
    bandwidths
        The bandwidths to try. By default 80 run from 1/20 to 4 times the oversmoothed bandwidth,
        but not below what the data's rounding allows.
    kernel, method, weights, counts, nan_policy, resolution, bounds, period, transform
        As for `KDE`.
    workers, copy, progress
        As for `KDE`.

    Returns
    -------
    BandwidthCurve
        The criterion at each bandwidth, and its local minima.

    Raises
    ------
    ValueError
        If there are several columns, or "bcv" is given a kernel of order 4 or 6.

    See Also
    --------
    select_bandwidth : Choose one bandwidth.

    References
    ----------
    - Scott, D. W. and Terrell, G. R. (1987). Biased and unbiased cross-validation in density
      estimation. Journal of the American Statistical Association 82, 1131-1146.

    Examples
    --------
    >>> bandwidth_curve([1.0, 2.0, 2.5, 4.0, 7.0], "lcv").minima.round(2)
    array([2.45])
    """
    options = Options(locals())
    rule, (kernel, method, _, _) = rule_name(rule, tuple(CRITERIA)), options.settings
    data, domains = read_dataset(data, options)
    if data.d > 1:
        raise ValueError(f"The data have {data.d} columns. Pass one column at a time.")
    if rule == "bcv" and kernel.order > 2:
        raise ValueError('bcv has no criterion for a kernel of higher order. Use "ucv".')
    problem = pose(data, kernel, method, read_resolution(resolution, data, domains))
    if bandwidths is None:
        oversmoothed = problem.oversmoothed * problem.unit
        low = max(oversmoothed / 20, problem.column.kernel_floor(kernel))
        widths = low * np.geomspace(1, 4 * max(oversmoothed / low, 1), 80)
    else:
        axis = data.axes[0]
        widths = np.unique(
            [check_bandwidth(axis.length(h, "bandwidths")) for h in np.ravel(bandwidths)]
        )
        require_narrow_enough(data, [widths.max(initial=0)])

    def criterion(h: float) -> float:
        value = CRITERIA[rule](problem, h / problem.unit)
        return value + np.log(problem.unit) if rule == "lcv" else value / problem.unit

    values = np.array([criterion(h) for h in widths.tolist()])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] < values[2:]))
    minima = [refine(criterion, *widths[j : j + 3].tolist())[1] for j in dips]
    return BandwidthCurve(rule, widths, values, np.array(minima))
