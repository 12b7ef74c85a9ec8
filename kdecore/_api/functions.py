"""The calls that do a whole job without handing back an estimate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from kdecore._api.fitting import fit
from kdecore._api.grids import evaluate_grid
from kdecore._api.kde import KDE
from kdecore._api.options import Options, suggests_options
from kdecore._api.results import Grid
from kdecore._api.sketch import Sketch
from kdecore._api.types import (
    Bandwidth,
    BandwidthMatrix,
    Bounds,
    Data,
    KernelLike,
    Length,
    NanPolicy,
    PerColumn,
    Progress,
    Transform,
    Weights,
)
from kdecore._sums.problem import Method

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@suggests_options
def density(
    data: Data | Sketch,
    bandwidth: Bandwidth = "auto",
    size: PerColumn[int] | None = None,
    range: Bounds = None,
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
) -> Grid:
    """Estimate a density on a grid, as `KDE(data, bandwidth, ...).grid(size, range)` does.

    By default it makes no copy of the data, and it reads them only once where it can.

    Parameters
    ----------
    data, bandwidth
        As for `KDE`.
    size, range
        As for `KDE.grid`.
    kernel, adjust, bandwidth_matrix, weights, counts, nan_policy, resolution
        As for `KDE`.
    bounds, period, transform, method, tol, workers, copy, progress
        As for `KDE`.

    Returns
    -------
    Grid
        The points, and the density at them.

    Raises
    ------
    ValueError
        As for `KDE` and `KDE.grid`.

    Examples
    --------
    >>> x, f = density([1.0, 2.0, 2.5, 4.0], 0.5, size=3, range=(1, 3))
    >>> x, f.round(4)
    (array([1., 2., 3.]), array([0.2287, 0.3475, 0.175 ]))
    """
    estimate, selection = fit(data, bandwidth, Options(locals()))
    selection.warn()
    if estimate.d > 1:  # so that an error names the column
        estimate.data.scan()
    return evaluate_grid(estimate, estimate.data.axes, size, range)


@suggests_options
def plot_groups(
    groups: Mapping[Any, KDE | Data | Sketch] | Iterable[tuple[Any, KDE | Data | Sketch]],
    ax: Axes | None = None,
    band: bool = False,
    range: Bounds = None,
    *,
    bandwidth: Bandwidth = "auto",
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
) -> Axes:
    """Draw a labelled density curve for each group, over a common range.

    Parameters
    ----------
    groups
        A dict from labels to groups, or pairs such as a pandas `groupby` gives. Each group is a
        `KDE` of one column, or the data for one.
    ax, range
        As for `KDE.plot`.
    band
        Whether to shade each curve's default confidence band.
    bandwidth, kernel, adjust, bandwidth_matrix, weights, counts, nan_policy, resolution
        As for `KDE`. Every group that is not yet a `KDE` gets the same values, so for weights that
        differ between groups, pass estimates.
    bounds, period, transform, method, tol, workers, copy, progress
        As for `KDE`.

    Returns
    -------
    Axes
        The Axes that were drawn on.

    Raises
    ------
    ValueError
        If there are no groups, or one has several columns.
    """
    options = dict(locals())
    for own in ("groups", "ax", "band", "range"):
        del options[own]
    from kdecore._plot import curves

    found = {}
    for label, group in groups.items() if isinstance(groups, Mapping) else groups:
        kde = group if isinstance(group, KDE) else KDE(group, **options)
        kde._require_one_column("plot_groups")
        found[label] = kde._curve(band)
    if not found:
        raise ValueError("There are no groups. Pass a dict from labels to data.")
    return curves.draw_groups(found, ax, range)
