"""The kernel density estimate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._api.distribution import Estimate
from kdecore._api.fitting import check_options, describe_data, make_plan
from kdecore._api.results import Band
from kdecore._data.points import mesh
from kdecore._density.correlated import conditional, marginal
from kdecore._density.kernel_density import Fit
from kdecore._input.axes import find_axis
from kdecore._input.checks import check_choice, check_number
from kdecore._input.queries import read_queries
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import Grid, band_axes, evaluate_grid
from kdecore._stats.inference.intervals import COVERED, BandRequest, confidence_limits
from kdecore._stats.inference.mise import amise, pointwise_bias, pointwise_variance

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KDE(Estimate):
    """A kernel density estimate: the mean over the data of K((x - X) / h) / h.

    It is ready on construction and never changes, so it can be pickled and shared by threads.

    Parameters
    ----------
    data
        Numbers or times, of shape (n,) or (n, d): an array, a list, or a pandas, Polars or Arrow
        column or table. A `Sketch`, a Dask collection or an iterator of chunks is streamed.
    bandwidth
        h in the data's units (a Gaussian's standard deviation, a compact kernel's half-width),
        for all columns or for each; or the name of a rule: see `select_bandwidth`.
    kernel
        A `Kernel` or its name.
    adjust
        A factor on the bandwidth.
    bandwidth_matrix
        In place of `bandwidth`: a Gaussian kernel's covariance, or the rule "auto", "plugin" or
        "normal_reference".
    weights, counts
        Sampling weights, whose scale does not matter, or how many times each row occurs.
    nan_policy
        "raise" on missing values, or "omit" their rows.
    resolution
        The step that the data were rounded to. None finds it from the data; 0 means not rounded.
    bounds
        (low, high), either of which may be None, at which the kernel is reflected; or a list of
        one for each column.
    period
        The length after which the axis repeats. It starts at 0, or at the low bound.
    transform
        "log", or "logit" between the bounds (0 and 1 by default). The kernel and the bandwidth
        are on the transformed scale, and the density on the data's.
    method
        "auto" takes the cheapest way that keeps `tol`; "binned" bins even small data; "direct"
        sums every pair, exactly.
    tol
        The largest error of a density, as a share of the estimate's peak.
    workers
        The most threads to use. None means every core allowed, capped by OMP_NUM_THREADS.
    copy
        False borrows the caller's array, which must then stay as it is.
    progress
        Whether work of over two seconds shows a bar. "auto": in a terminal or a notebook.

    Examples
    --------
    >>> kde = KDE([1.0, 2.0, 2.5, 4.0], bandwidth=0.5)
    >>> kde.pdf([1, 2]).round(4)
    array([0.2287, 0.3475])
    """

    __slots__ = ("_reason",)

    def __init__(
        self,
        data: Any,
        bandwidth: Any = "auto",
        *,
        kernel: str | Kernel = "gaussian",
        adjust: float = 1.0,
        bandwidth_matrix: Any = None,
        weights: Any = None,
        counts: Any = None,
        nan_policy: str = "raise",
        resolution: Any = None,
        bounds: Any = None,
        period: Any = None,
        transform: Any = None,
        method: str = "auto",
        tol: float = 1e-6,
        workers: int | None = None,
        copy: bool = True,
        progress: bool | str = "auto",
    ) -> None:
        plan = make_plan(
            data,
            bandwidth,
            kernel=kernel,
            adjust=adjust,
            bandwidth_matrix=bandwidth_matrix,
            weights=weights,
            counts=counts,
            nan_policy=nan_policy,
            resolution=resolution,
            bounds=bounds,
            period=period,
            transform=transform,
            method=method,
            tol=tol,
            workers=workers,
            copy=copy,
            progress=progress,
        )
        plan.summary.sample.require_finite()
        self._fit, self._reason = plan.fit(), plan.selection.reason
        plan.selection.warn()

    @property
    def bandwidth(self) -> Any:
        """The h in use, or an array of one for each column; for times, in seconds.

        Under a matrix, these are the kernel's standard deviations along the columns.
        """
        root, h = self._fit.support.root, self._fit.h
        if root is not None:
            return np.hypot.reduce(root, axis=1)
        return h[0] if len(h) == 1 else np.array(h)

    @property
    def bandwidth_matrix(self) -> Floats:
        """The matrix in use, or the squared bandwidths on a diagonal."""
        root = self._fit.support.root
        return np.diag(np.square(self._fit.h)) if root is None else root @ root.T

    @property
    def kernel(self) -> Kernel:
        """The kernel in use."""
        return self._fit.kernel

    @property
    def n(self) -> int:
        """The number of observations: the rows that were kept, or the sum of their counts."""
        return self._fit.summary.observations

    @property
    def effective_n(self) -> float:
        """Kish's effective sample size under sampling weights, and otherwise `n`."""
        return self._fit.summary.size

    def _derived(self, fit: Fit, how: str) -> KDE:
        other = object.__new__(KDE)
        other._fit, other._reason = fit, f"{how} of: {self._reason}"
        return other

    def marginal(self, axes: Any) -> KDE:
        """Integrate out all columns but these: one name or position, or a list of them."""
        keys = axes if isinstance(axes, list | tuple | range | np.ndarray) else [axes]
        kept = [find_axis(self._fit.axes, key) for key in keys]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes is {axes!r}. Pass one or more columns, each once.")
        return self._derived(marginal(self._fit, kept), "marginal")

    def conditional(self, values: Mapping[Any, Any]) -> KDE:
        """Give the estimate of the other columns where these, by name or position, have values."""
        fit = self._fit
        fit.require_positive("conditional")
        if not isinstance(values, Mapping):
            raise TypeError(f"Pass a dict from columns to their values, not {values!r}.")
        axes = {find_axis(fit.axes, key): value for key, value in values.items()}
        if not 0 < len(axes) == len(values) < fit.d:
            raise ValueError(
                "Pass values for some columns, each once, and leave at least one free."
            )
        what = "A given value"
        given = {j: check_number(what, fit.axes[j].encode(x, what)) for j, x in axes.items()}
        return self._derived(conditional(fit, given), "conditional")

    def confidence_band(
        self,
        x: Any = None,
        level: float = 0.95,
        method: str = "bootstrap",
        bias: str = "robust",
        simultaneous: bool = True,
        n_resamples: int = 1000,
        cluster: Any = None,
        rng: Any = None,
    ) -> Band:
        """Give confidence limits for the density at x, or on a grid.

        Parameters
        ----------
        method
            "bootstrap", or "asymptotic" for the normal limit.
        bias
            "robust" corrects the bias and allows for the correction's noise; "plugin" only
            corrects it; "undersmooth" narrows the bandwidth by n**-0.1; "ignore" gives limits for
            the density as the kernel smooths it.
        simultaneous
            Whether the limits hold at all points at once, or at each on its own.
        cluster
            A label for each row of the data, where rows that share one are not independent.
        rng
            A seed or a NumPy generator.
        """
        fit = self._fit
        request = BandRequest.read(level, method, bias, simultaneous, n_resamples)
        if x is None:
            x, axes = band_axes(fit)
            queries, shape = mesh(axes), tuple(map(len, axes))
        else:
            queries, shape = read_queries(x, fit.axes)
            x = np.array(x) if isinstance(x, list | tuple | np.ndarray) else x
        rows = confidence_limits(fit, queries, request, cluster, rng)
        *curves, error = (row.reshape(shape)[()] for row in rows)
        covered = COVERED[request.bias]
        return Band(x, *curves)._described(error, request.level, covered, request.simultaneous)

    def pointwise_bias(self, x: Any) -> Floats:
        """Estimate the leading term of the bias of `pdf` at x."""
        queries, shape = read_queries(x, self._fit.axes)
        return pointwise_bias(self._fit, queries).reshape(shape)[()]

    def pointwise_variance(self, x: Any) -> Floats:
        """Estimate the variance of `pdf` at x over repeated samples."""
        queries, shape = read_queries(x, self._fit.axes)
        return pointwise_variance(self._fit, queries).reshape(shape)[()]

    def amise(self) -> float:
        """Estimate the asymptotic mean integrated squared error, on the scale of any transform."""
        return amise(self._fit)

    def plot(
        self,
        ax: Axes | None = None,
        band: Band | bool | None = None,
        *,
        rug: bool = False,
        range: Any = None,
        kind: str = "contour",
        coverage: Any = (0.25, 0.5, 0.75, 0.9, 0.99),
        **style: Any,
    ) -> Axes:
        """Draw the density of one or two columns, and return the Axes.

        Under `transform="log"` the axis is logarithmic, and heights are per factor of 10.

        Parameters
        ----------
        band
            For one column: a `Band` to shade, or True for the default one.
        rug
            For one column: whether to mark the data along the axis.
        range
            As for `grid`. Without it long tails are cropped, and a note gives their mass.
        kind
            For two columns: "contour", "filled", "surface", or "scatter" coloured by density.
        coverage
            The shares of the mass that contours enclose.
        **style
            Goes to Matplotlib. A `label` also puts the curve in the legend.
        """
        from kdecore._plot import curves, maps

        kind = check_choice("kind", kind, ("contour", "filled", "surface", "scatter"))
        if self._fit.d == 1:
            return curves.curve(self, ax, band, rug, range, style)
        if self._fit.d > 2 or band or rug:
            raise ValueError(
                "Plots are for one or two columns, and bands and rugs for one. "
                "Take a `marginal` or a `conditional` first."
            )
        return maps.draw(self._fit, ax, kind, coverage, range, style)

    def __repr__(self) -> str:
        facts = describe_data(self._fit.summary)
        order = f" of order {self.kernel.order}" if self.kernel.order > 2 else ""
        widths = [f"{h:.4g}" for h in np.atleast_1d(self.bandwidth)]
        shown = ", ".join(widths if len(widths) < 9 else [*widths[:6], "..."])
        name = "bandwidth" if self._fit.support.root is None else "bandwidth matrix with sd"
        facts += [f"kernel={self.kernel.name}{order}", *self._fit.support.describe(self._fit.axes)]
        facts.append(f"{name}={shown if self._fit.d == 1 else f'[{shown}]'} ({self._reason})")
        return f"KDE({', '.join(facts)})"


def plot_groups(
    groups: Any, ax: Axes | None = None, band: bool = False, range: Any = None, **options: Any
) -> Axes:
    """Draw a labelled curve for each group on one Axes, over a common `range`.

    Each group is a `KDE` of one column, or data for `KDE(data, **options)`. `groups` is a dict,
    or pairs such as a pandas `groupby` gives.
    """
    from kdecore._plot import curves

    check_options("plot_groups", options.keys() - {"bandwidth"}, KDE.__init__)
    pairs = groups.items() if isinstance(groups, Mapping) else groups
    estimates = {k: v if isinstance(v, KDE) else KDE(v, **options) for k, v in pairs}
    if not estimates:
        raise ValueError("There are no groups. Pass a dict from labels to data.")
    for estimate in estimates.values():
        estimate._fit.require_one_column("plot_groups")
    return curves.groups(estimates, ax, band, range)


def density(
    data: Any, bandwidth: Any = "auto", size: Any = None, range: Any = None, **options: Any
) -> Grid:
    """Estimate a density on a grid: `KDE(data, bandwidth, **options).grid(size, range)`.

    It keeps no copy of the data, and reads them only once where it can.

    Examples
    --------
    >>> x, f = density([1.0, 2.0, 2.5, 4.0], 0.5, size=3, range=(1, 3))
    >>> x, f.round(4)
    (array([1., 2., 3.]), array([0.2287, 0.3475, 0.175 ]))
    """
    check_options("density", options, KDE.__init__)
    plan = make_plan(data, bandwidth, **options)
    plan.selection.warn()
    return evaluate_grid(plan.fit(), size, range)
