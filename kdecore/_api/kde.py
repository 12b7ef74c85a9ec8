"""The kernel density estimate."""

# mypy: allow-redefinition

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.describe import describe_estimate
from kdecore._api.distribution import Distribution, read_shares, refuse_negative
from kdecore._api.files import State
from kdecore._api.fitting import fit, with_fixed_bandwidth
from kdecore._api.grids import evaluate_grid, read_grid
from kdecore._api.options import Options, suggests_options
from kdecore._api.results import Band, Grid, Region, describe_coverage
from kdecore._api.sketch import Sketch
from kdecore._api.stored import Saved
from kdecore._api.types import (
    Axes,
    Bandwidth,
    BandwidthMatrix,
    Bias,
    Bounds,
    Data,
    KernelLike,
    Length,
    NanPolicy,
    PerColumn,
    PlotKind,
    Progress,
    Queries,
    Rng,
    Transform,
    Value,
    Vector,
    Weights,
)
from kdecore._data.points import mesh
from kdecore._density.kernel_density import MAX_DERIVATIVE_ORDER, KernelEstimate
from kdecore._input.axes import Axis, find_axis
from kdecore._input.checks import check_int, check_number
from kdecore._input.queries import read_queries, write_rows
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats
from kdecore._sums.problem import Method
lazy from kdecore._api.states import estimate_state, restore_estimate
lazy from kdecore._plot import curves, kinds, maps
lazy from kdecore._stats.distribution.levels import density_levels
lazy from kdecore._stats.distribution.mean_shift import find_joint_modes
lazy from kdecore._stats.distribution.modes import find_modes
lazy from kdecore._stats.distribution.regions import (
    densest_intervals,
    densest_polygons,
    polygon_area,
)
lazy from kdecore._stats.inference.intervals import COVERED, BandRequest, confidence_limits
lazy from kdecore._stats.inference.mise import amise, pointwise_bias, pointwise_variance

JOINT_PROMINENCE = 0.05  # by convention: lower bumps of several columns are mostly single rows
BAND_POINTS = {2: 64, 3: 20, 4: 10}  # on each axis of a band's default grid


class KDE(Distribution, Saved):
    """A kernel density estimate: the mean over the data of K((x - X) / h) / h.

    It is ready on construction and never changes, so it can be pickled and shared by threads. With
    d columns, an option that describes a column takes one value for all of them, a list with one
    for each, or a dict or a pandas series by name.

    Parameters
    ----------
    data
        Numbers or times, of shape (n,) or (n, d): an array, a list, a dict of columns, or a pandas,
        Polars or Arrow column or table. A `Sketch`, a Dask collection or an iterator of chunks may
        have one or two columns, and is never held whole.
    bandwidth
        The name of a rule (see `select_bandwidth`), or h in the data's units. That is the standard
        deviation of a Gaussian kernel, and the half-width of the others. For times it is a
        timedelta or a number of seconds. For one or two columns, "adaptive" gives the most accurate
        estimate: local likelihood, with a bandwidth that varies from place to place.
    kernel
        A `Kernel` or its name.
    adjust
        A factor that multiplies the bandwidth, or every local one.
    bandwidth_matrix
        The covariance of a Gaussian kernel, or the rule "auto", "plugin" or "normal_reference". It
        takes the place of `bandwidth`, and cannot be reflected at bounds or wrapped by a period.
    weights
        A sampling weight for each row. Their scale does not matter.
    counts
        How many times each row occurs. Pass either these or `weights`.
    nan_policy
        Whether to "raise" an error on missing values, or to "omit" their rows.
    resolution
        The step that the data were rounded to, which the data-driven rules will not resolve. None
        finds it from the data, and 0 says that they are not rounded.
    bounds
        The ends (low, high) of the support, at which the kernel is reflected. None leaves an end
        open.
    period
        The length after which the axis repeats. It starts at the low bound, or else at 0 (for
        datetimes, on a Monday).
    transform
        "log", or "logit" between the bounds (0 and 1 by default). The kernel and the bandwidth are
        on the transformed scale, and the density is on the data's.
    method
        How the sums are computed. "auto" takes the cheapest way that keeps `tol`, "binned" bins
        even small data, and "direct" sums every pair exactly. "fft" evaluates the density by linear
        binning and FFT convolution (Wand 1994). It takes at most three columns, no transform and no
        uniform kernel, and with several columns it usually needs a looser `tol`.
    tol
        The largest error of a density against the exact sum, as a share of the estimate's peak.
    workers
        The most threads to use. None means every core allowed, capped by OMP_NUM_THREADS.
    copy
        Whether to copy the data. False borrows the caller's array, which must then stay as it is.
    progress
        Whether work of over two seconds shows a bar. "auto" shows it in a terminal or a notebook.

    Raises
    ------
    ValueError
        If the data are empty, infinite, missing or outside the bounds; if a rule is given constant
        data; or if a sketch or `method="fft"` cannot keep `tol`. These last two can also refuse a
        later evaluation.
    TypeError
        If an option is misspelt, or is not of a type that it takes.

    Warns
    -----
    BandwidthWarning
        As for `select_bandwidth`.

    See Also
    --------
    density : Go straight to a grid, without keeping the data.
    Histogram : Estimate a density that is constant within bins.

    References
    ----------
    - Wand, M. P. and Jones, M. C. (1995). Kernel Smoothing. Chapman and Hall.
    - Wand, M. P. (1994). Fast computation of multivariate kernel estimators. Journal of
      Computational and Graphical Statistics 3, 433-445.

    Examples
    --------
    >>> kde = KDE([1.0, 2.0, 2.5, 4.0], bandwidth=0.5)
    >>> kde.pdf([1, 2]).round(4)
    array([0.2287, 0.3475])
    """

    __slots__ = ("_reason",)
    _FORMAT, _IN_STATE = "kdecore kde", ("_axes", "_density", "_reason")
    _density: KernelEstimate

    @suggests_options
    def __init__(
        self,
        data: Data | Sketch,
        bandwidth: Bandwidth = "auto",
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
        copy: bool = True,
        progress: Progress = "auto",
    ) -> None:
        estimate, selection = fit(data, bandwidth, Options(locals()))
        estimate.data.scan()
        self._hold(estimate, selection.reason)
        selection.warn()

    def _hold(self, estimate: KernelEstimate, reason: str) -> KDE:
        self._density, self._axes, self._reason = estimate, estimate.data.axes, reason
        return self

    def _state(self) -> State:
        return {**estimate_state(self._density), "reason": self._reason}

    def _restore(self, state: State) -> None:
        self._hold(restore_estimate(state), str(state["reason"]))

    @property
    def bandwidth(self) -> float | Floats:
        """The h in use, or an array with one for each column. For times it is in seconds.

        It is on the scale of any transform. Under a matrix, it holds the kernel's standard
        deviations along the columns. Under "adaptive" it is the median local bandwidth.
        """
        h = self._density.h
        return h[0] if len(h) == 1 else np.array(h)

    @property
    def bandwidth_matrix(self) -> Floats:
        """The (d, d) matrix in use, or else the squared bandwidths on a diagonal."""
        matrix = self._density.matrix
        return np.diag(np.square(self._density.h)) if matrix is None else matrix.copy()

    @property
    def point_masses(self) -> dict[Any, float]:
        """The values that an "adaptive" estimate keeps as they are, and the share at each.

        `pdf` is the density of the other values. With a fixed bandwidth there are none.
        """
        values, shares = self._density.point_masses
        keys = self._axes[0].decode(values)
        is_number = isinstance(keys, np.ndarray) and keys.dtype.kind in "fiu"
        return dict(zip(keys.tolist() if is_number else keys, shares.tolist(), strict=True))

    def local_bandwidth(self, x: Queries) -> Floats:
        """Give the bandwidth that is in use at some points.

        It varies only under "adaptive". There it is the standard deviation of the window of a local
        quadratic, which is two or three times that of a kernel that smooths as much.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The bandwidth at each point, in the units of `bandwidth`. With d columns there is a last
            axis of length d.

        Examples
        --------
        >>> KDE([1.0, 2.0, 2.5, 4.0], 0.5).local_bandwidth([1, 2])
        array([0.5, 0.5])
        """
        return self._for_each_column(self._density.local_bandwidth, x)

    def _for_each_column(self, function: Callable[[Floats], Floats], x: Any) -> Floats:
        (queries, shape), d = read_queries(x, self._axes), self._density.d
        return function(queries).T.reshape(shape if d == 1 else (*shape, d))[()]

    def _fixed(self, what: str) -> KernelEstimate:
        if self._density.adaptive:
            raise ValueError(f'{what} has no meaning under "adaptive". Use "auto" or a number.')
        return self._density

    @property
    def kernel(self) -> Kernel:
        """The kernel in use."""
        return self._density.settings.kernel

    @property
    def n(self) -> int:
        """The number of observations: the rows that were kept, or the sum of their counts."""
        return self._density.data.n_samples

    @property
    def effective_n(self) -> float:
        """Kish's effective sample size under sampling weights, and otherwise `n`."""
        return self._density.data.n_eff

    def _derived(self, estimate: KernelEstimate, how: str) -> KDE:
        return object.__new__(KDE)._hold(estimate, f"{how} of: {self._reason}")

    def loo_logpdf(self) -> Floats:
        """Evaluate, at each row of the data, the log density of the other rows.

        Low values mark outliers. Of a row with a count, only one copy is left out. Under "adaptive"
        a row is left out to first order, without fitting again.

        Returns
        -------
        ndarray
            A value for each row that was passed, with NaN for those that were dropped.

        Raises
        ------
        ValueError
            If there is only one observation, if the data were streamed, or if a kernel of order 4
            or 6 makes a density negative.

        Examples
        --------
        >>> int(KDE([1.0, 2.0, 2.5, 9.0], 0.5).loo_logpdf().argmin())
        3
        """
        data = self._density.data
        if data.n_samples < 2:
            raise ValueError("Leaving out the only row leaves no data. Pass two or more.")
        logs = self._density.loo_logpdf()
        if self._density.signed:
            refuse_negative(np.isnan(logs))
        if (kept := data.provenance.kept) is None:
            return logs
        aligned = np.full(len(kept), np.nan)
        aligned[kept] = logs
        return aligned

    def grid(self, size: PerColumn[int] | None = None, range: Bounds = None) -> Grid:
        """Evaluate the density on a grid of up to four axes.

        Parameters
        ----------
        size
            The number of evenly spaced points, for all axes or for each. Without it, one column
            gets at least 512, close enough for the trapezoid rule to give 1, and long stretches
            with no data are skipped. Several columns always get even axes (on the scale of any
            transform), so pass a `range` if far outliers would leave those too coarse.
        range
            The ends (low, high), for all axes or for each. They may lie inside the data. None, for
            the pair or for one end, covers the data.

        Returns
        -------
        Grid
            The points, and the density at them.

        Raises
        ------
        ValueError
            If there are over four columns, or over 2**27 points.

        Examples
        --------
        >>> x, f = KDE([1.0, 2.0, 2.5, 4.0], 0.5).grid(3, (1, 3))
        >>> x, f.round(4)
        (array([1., 2., 3.]), array([0.2287, 0.3475, 0.175 ]))
        """
        return evaluate_grid(self._density, self._axes, size, range)

    def derivative(self, x: Queries, order: int = 1) -> Floats:
        """Evaluate a derivative of the density, within 100 `tol` of its largest value.

        Parameters
        ----------
        x
            As for `pdf`.
        order
            How many times to differentiate: up to 6, or 2 under a transform or "adaptive", or 1
            with several columns.

        Returns
        -------
        ndarray
            The derivative at each point. With d columns it is the gradient, along a last axis of
            length d.

        Raises
        ------
        ValueError
            If the order is past those limits, or the kernel is not smooth enough to have it.
        """
        order, d = check_int("order", order, 1, MAX_DERIVATIVE_ORDER), self._density.d
        if d > 1 and order > 1:
            raise ValueError("With several columns there is only the gradient. Pass order=1.")
        return self._for_each_column(partial(self._density.derivative, order=order), x)

    def modes(self, prominence: float | None = None) -> Any:
        """Find the local maxima of the density.

        With several columns they are found by mean shift, from a few thousand draws, so a mode
        that holds under about a thousandth of the mass can be missed.

        Parameters
        ----------
        prominence
            The least that a mode must rise above the pass to any higher one, as a share of the
            highest peak. None keeps every mode of one column, where an isolated observation is one
            too. With several columns it means 0.05.

        Returns
        -------
        ndarray
            For one column, the modes in ascending order. For d columns, an array of shape (k, d)
            with the highest first. Times come as they do from `sample`.

        Raises
        ------
        ValueError
            If there are several columns, and the kernel has no gradient or has order 4 or 6.

        Examples
        --------
        >>> kde = KDE([1.0, 1.5, 1.25, 6.0], 0.5)
        >>> kde.modes().round(2), kde.modes(prominence=0.5).round(2)
        (array([1.25, 6.  ]), array([1.25]))
        """
        if prominence is None:
            prominence = 0 if self._density.d == 1 else JOINT_PROMINENCE
        share = read_shares(check_number("prominence", prominence), "prominence").item()
        if self._density.d == 1:
            return self._axes[0].decode(find_modes(self._density, share))
        self._require_positive("modes of several columns")
        return write_rows(find_joint_modes(self._density, share), self._axes)

    def hdr(self, coverage: float) -> Any:
        """Find the highest-density region: the smallest that holds a given share of the mass.

        Parameters
        ----------
        coverage
            The share, between 0 and 1. It is met to 0.002, unless point masses overshoot it.

        Returns
        -------
        ndarray or Region
            For one column, an array with a row (low, high) for each interval, in ascending order.
            One that wraps round a period comes as two, and a point mass has equal ends. For two
            columns, a `Region`.

        Raises
        ------
        ValueError
            If there are over two columns, or two with times among them, or the kernel has order 4
            or 6. `levels` serves those columns.

        References
        ----------
        - Hyndman, R. J. (1996). Computing and graphing highest density regions. The American
          Statistician 50, 120-126.

        Examples
        --------
        >>> KDE([0.0, 10.0], 1).hdr(0.95).round(2)
        array([[-1.96,  1.96],
               [ 8.04, 11.96]])
        """
        self._require_positive("hdr")
        share = check_number("coverage", coverage, 0, 1)
        if self._density.d == 1:
            return self._axes[0].decode(densest_intervals(self._density, share))
        if self._density.d > 2 or any(type(axis) is not Axis for axis in self._axes):
            raise ValueError(
                "hdr is for one column, or two of numbers. Take a `marginal`, or compare `pdf` "
                "with `levels`."
            )
        polygons, level = densest_polygons(self._density, share)
        decoded = [[write_rows(ring.T, self._axes) for ring in rings] for rings in polygons]
        return Region(decoded, sum(map(polygon_area, polygons)), share, level)

    def levels(self, coverage: ArrayLike) -> Floats:
        """Find the heights of the density whose contours enclose given shares of the mass.

        The points at which `pdf` is above such a height are a highest-density region, as in `hdr`.

        Parameters
        ----------
        coverage
            The shares, from 0 to 1. They are met to about 0.002, or 0.01 with over three columns.

        Returns
        -------
        ndarray
            A height for each share.

        Raises
        ------
        ValueError
            If a share is outside 0 to 1, or the kernel has order 4 or 6.

        References
        ----------
        - Hyndman, R. J. (1996). Computing and graphing highest density regions. The American
          Statistician 50, 120-126.
        """
        self._require_positive("levels")
        shares = read_shares(coverage, "coverage")
        return np.reshape(density_levels(self._density, shares.ravel()), shares.shape)[()]

    def marginal(self, axes: Hashable | Vector) -> KDE:
        """Integrate out all columns but some.

        Parameters
        ----------
        axes
            The name or position of the column to keep, or a list of them.

        Returns
        -------
        KDE
            The estimate of those columns, in that order. Their bandwidths are not chosen afresh.

        Raises
        ------
        ValueError
            If a column is unknown or repeated.

        Examples
        --------
        >>> KDE({"a": [0, 1, 2], "b": [5, 7, 6]}, [0.5, 2]).marginal("b").bandwidth
        2.0
        """
        keys = axes if isinstance(axes, list | tuple | range | np.ndarray) else [axes]
        kept = [find_axis(self._axes, key) for key in keys]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes is {axes!r}. Pass one or more columns, each once.")
        return self._derived(self._density.marginal(kept), "marginal")

    def conditional(self, values: Mapping[Any, Value]) -> KDE:
        """Estimate the density of the other columns where some have given values.

        Parameters
        ----------
        values
            A dict from the names or positions of columns to their values.

        Returns
        -------
        KDE
            The estimate of the remaining columns.

        Raises
        ------
        ValueError
            If no column is left, if the density is 0 at the values, if the data were streamed, or
            if the kernel has order 4 or 6.

        Examples
        --------
        >>> kde = KDE({"a": [0, 1, 2], "b": [5, 7, 6]}, 0.1)
        >>> print(kde.conditional({"a": 1}).mean().round(2))
        7.0
        """
        self._require_positive("conditional")
        if not isinstance(values, Mapping):
            raise TypeError(f"Pass a dict from columns to their values, not {values!r}.")
        axes = {find_axis(self._axes, key): value for key, value in values.items()}
        if not 0 < len(axes) == len(values) < self._density.d:
            raise ValueError(
                "Pass values for some columns, each once, and leave at least one free."
            )
        what = "A given value"
        given = {j: check_number(what, self._axes[j].encode(x, what)) for j, x in axes.items()}
        return self._derived(self._density.conditional(given), "conditional")

    def confidence_band(
        self,
        x: Queries | None = None,
        level: float = 0.95,
        method: Literal["bootstrap", "asymptotic"] = "bootstrap",
        bias: Bias = "robust",
        simultaneous: bool = True,
        n_resamples: int = 1000,
        cluster: Vector | None = None,
        rng: Rng = None,
    ) -> Band:
        """Give confidence limits for the density.

        Under "adaptive" they are those of the default fixed estimate of the same data.

        Parameters
        ----------
        x
            The points, as for `pdf`. None takes a grid over the data.
        level
            The share of samples in which the limits should hold, between 0 and 1.
        method
            "bootstrap" resamples the data, and "asymptotic" uses the normal limit.
        bias
            "robust" corrects the bias and allows for the correction's noise (Calonico, Cattaneo and
            Farrell 2018). "plugin" only corrects it, so its limits are too narrow. "undersmooth"
            multiplies the bandwidth by n**-0.1. "ignore" gives limits for the density as the kernel
            smooths it.
        simultaneous
            Whether the limits hold at all points at once, or at each on its own.
        n_resamples
            The number of resamples, or of draws from the normal limit. It must be at least 5 / (1 -
            level) and at most 100,000. Pointwise asymptotic limits use none.
        cluster
            A label for each row of the data, where rows that share one are not independent.
        rng
            A seed or a NumPy generator. With None the bootstrap differs at each call, while
            "asymptotic" uses a fixed seed.

        Returns
        -------
        Band
            The points, the centre and the limits. Unless `bias` is "ignore", the centre is not
            `pdf`.

        Raises
        ------
        ValueError
            If x has missing values, if the resamples are too few for the level, or if streamed data
            are given a `cluster`.

        References
        ----------
        - Calonico, S., Cattaneo, M. D. and Farrell, M. H. (2018). On the effect of bias
          estimation on coverage accuracy in nonparametric inference. Journal of the American
          Statistical Association 113, 767-779.

        Examples
        --------
        >>> kde = KDE(np.random.default_rng(0).normal(size=1000))
        >>> kde.confidence_band([-1, 0, 1], rng=0)
        Band(3 points, 95% for the true density, at all points at once)
        """
        request = BandRequest.read(level, method, bias, simultaneous, n_resamples)
        estimate = with_fixed_bandwidth(self._density)
        if x is None:
            x, axes, _ = read_grid(estimate, self._axes, BAND_POINTS.get(estimate.d), None, "band")
            queries, shape = mesh(axes), tuple(map(len, axes))
        else:
            queries, shape = read_queries(x, self._axes)
            x = np.array(x) if isinstance(x, list | tuple | np.ndarray) else x
        rows = confidence_limits(estimate, queries, request, cluster, rng)
        *curves, error = (row.reshape(shape)[()] for row in rows)
        covers = describe_coverage(COVERED[request.bias], request.simultaneous)
        return Band(x, *curves, standard_error=error, level=request.level, covers=covers)

    def pointwise_bias(self, x: Queries) -> Floats:
        """Estimate the leading term of the bias of `pdf`.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The estimate less its bias-corrected version, at each point.
        """
        return self._evaluate(partial(pointwise_bias, self._fixed("pointwise_bias")), x)

    def pointwise_variance(self, x: Queries) -> Floats:
        """Estimate the variance of `pdf` over repeated samples, at a fixed bandwidth.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The variance at each point, if the rows are independent.
        """
        return self._evaluate(partial(pointwise_variance, self._fixed("pointwise_variance")), x)

    def amise(self) -> float:
        """Estimate the asymptotic mean integrated squared error.

        Returns
        -------
        float
            The integrated variance plus the integrated squared bias, on the scale of any transform.

        Raises
        ------
        ValueError
            If there are over six columns, or several under a kernel of order 4 or 6.
        """
        return amise(self._fixed("amise"))

    def plot(
        self,
        ax: Axes | None = None,
        band: Band | bool | None = None,
        *,
        rug: bool = False,
        range: Bounds = None,
        fill: bool = False,
        kind: PlotKind | None = None,
        coverage: ArrayLike | None = None,
        **style: Any,
    ) -> Axes:
        """Draw the density of one or two columns.

        Under `transform="log"` the axis is logarithmic, and heights are per factor of 10.

        Parameters
        ----------
        ax
            The Matplotlib Axes to draw on. A surface needs one made with `projection="3d"`. None
            takes the current Axes, or for a surface a new figure.
        band
            For one column, a `Band` to shade, or True for the default one.
        rug
            For one column, whether to mark the data along the axis.
        range
            As for `grid`. Without it long tails are cropped, and a note gives their mass.
        fill
            For one column, whether to shade the area under the curve.
        kind
            For one column, "pdf" or "cdf". For two, "regions" shaded by the mass that they hold,
            their "contour" lines, a "filled" heat map, a "surface", or a "scatter" coloured by
            density. None means "pdf" or "regions".
        coverage
            For two columns, the shares of the mass that regions or contours enclose. None takes
            four or five from 0.25 up, and leaves the last three kinds without contours.
        **style
            These go to Matplotlib. A `label` also puts the curve in the legend.

        Returns
        -------
        Axes
            The Axes that were drawn on.

        Raises
        ------
        ValueError
            If there are over two columns, or an argument does not apply to the kind.
        ImportError
            If Matplotlib is not installed.

        See Also
        --------
        densities : Estimate many groups, and draw them over a common range.
        """

        estimate, rows = self._density, None
        given = {"band": bool(band), "rug": rug, "fill": fill, "coverage": coverage is not None}
        name = kinds.read_kind(kind, estimate.d, given)
        if estimate.d == 1:
            if rug:
                rows = estimate.on_data_scale(estimate.data.points(), curves.RUG_TICKS)[0]
            return curves.draw_curve(self._curve(band), ax, range, name, fill, rows, style)
        if name in maps.BY_COVERAGE or coverage is not None:
            self._require_positive("A region by coverage")
        if name == "scatter":
            rows = estimate.on_data_scale(estimate.data.rows("A scatter plot"), maps.SCATTERED_ROWS)
        return maps.draw_map(estimate, self._axes, ax, name, coverage, rows, range, style)

    def _curve(self, band: Band | bool | None) -> Any:

        if not (band is None or isinstance(band, Band | bool)):
            raise TypeError(f"band must be True, or a Band from confidence_band, not {band!r:.40}.")
        if band is True:
            return curves.Curve(self._density, self._axes[0], partial(self.confidence_band, rng=0))
        return curves.Curve(self._density, self._axes[0], (lambda x: band) if band else None)

    def __repr__(self) -> str:
        return f"KDE({', '.join(describe_estimate(self._density))} ({self._reason}))"
