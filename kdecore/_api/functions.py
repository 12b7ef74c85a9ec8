"""The call that goes from data to a grid, without handing back an estimate."""

from kdecore._api.fitting import fit
from kdecore._api.grids import evaluate_grid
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
