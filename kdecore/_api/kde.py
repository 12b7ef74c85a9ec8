"""The kernel density estimate."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.describe import describe_estimate
from kdecore._api.distribution import Distribution, read_shares, refuse_negative
from kdecore._api.files import State
from kdecore._api.fitting import fit
from kdecore._api.grids import evaluate_grid, read_grid
from kdecore._api.options import NanPolicy, Options, Progress, suggests_options
from kdecore._api.results import Band, Grid
from kdecore._api.states import estimate_state, restore_estimate
from kdecore._api.stored import Saved
from kdecore._data.points import mesh
from kdecore._density.kernel_density import MAX_DERIVATIVE_ORDER, KernelEstimate
from kdecore._input.axes import find_axis
from kdecore._input.checks import check_choice, check_int, check_number
from kdecore._input.queries import read_queries
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.levels import density_levels
from kdecore._stats.distribution.modes import find_modes
from kdecore._stats.inference.intervals import COVERED, BandRequest, confidence_limits
from kdecore._stats.inference.mise import amise, pointwise_bias, pointwise_variance
from kdecore._sums.problem import Method

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_POINTS = {2: 64, 3: 20, 4: 10}  # on each axis of a band's default grid


class KDE(Distribution, Saved):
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
        sums every pair, exactly; "fft" evaluates the density by linear binning and FFT convolution.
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
    _FORMAT, _IN_STATE = "kdecore kde", ("_axes", "_density", "_reason")
    _density: KernelEstimate

    @suggests_options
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
        nan_policy: NanPolicy = "raise",
        resolution: Any = None,
        bounds: Any = None,
        period: Any = None,
        transform: Any = None,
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
    def bandwidth(self) -> Any:
        """The h in use, or an array of one for each column; for times, in seconds.

        Under a matrix, these are the kernel's standard deviations along the columns.
        """
        h = self._density.h
        return h[0] if len(h) == 1 else np.array(h)

    @property
    def bandwidth_matrix(self) -> Floats:
        """The matrix in use, or the squared bandwidths on a diagonal."""
        matrix = self._density.matrix
        return np.diag(np.square(self._density.h)) if matrix is None else matrix.copy()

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

        Low values mark outliers. Of a counted row, one copy is left out. Rows that were dropped
        get NaN, so the result lines up with the data.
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

    def grid(self, size: Any = None, range: Any = None) -> Grid:
        """Evaluate the density on a grid of up to four axes.

        Parameters
        ----------
        size
            The number of evenly spaced points, for all axes or for each. Without it, one column
            gets at least 512, close enough for the trapezoid rule to give 1, and long stretches
            with no data are skipped. Several columns always get even axes (on the scale of any
            transform), so pass a `range` if far outliers would leave those too coarse.
        range
            (low, high), or a list of one for each axis. It may lie inside the data. None, also
            for one end, covers the data.
        """
        return evaluate_grid(self._density, self._axes, size, range)

    def derivative(self, x: Any, order: int = 1) -> Floats:
        """Evaluate a derivative of the density, within 100 `tol` of its largest value.

        With d columns it is the gradient, along a last axis of length d.
        """
        order, d = check_int("order", order, 1, MAX_DERIVATIVE_ORDER), self._density.d
        if d > 1 and order > 1:
            raise ValueError("With several columns there is only the gradient. Pass order=1.")
        queries, shape = read_queries(x, self._axes)
        return self._density.derivative(queries, order).T.reshape(shape if d == 1 else (*shape, d))[
            ()
        ]

    def modes(self) -> Any:
        """Find the local maxima of one column's density, in ascending order.

        An isolated observation is a mode too: compare heights with `pdf`.
        """
        self._require_one_column("modes")
        return self._axes[0].decode(find_modes(self._density))

    def levels(self, coverage: ArrayLike) -> Floats:
        """Find the heights of the density whose contours enclose these shares of the mass.

        The shares are right to about 0.002, or 0.01 with over three columns.
        """
        self._require_positive("levels")
        shares = read_shares(coverage, "coverage")
        return np.reshape(density_levels(self._density, shares.ravel()), shares.shape)[()]

    def marginal(self, axes: Any) -> KDE:
        """Integrate out all columns but these: one name or position, or a list of them."""
        keys = axes if isinstance(axes, list | tuple | range | np.ndarray) else [axes]
        kept = [find_axis(self._axes, key) for key in keys]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes is {axes!r}. Pass one or more columns, each once.")
        return self._derived(self._density.marginal(kept), "marginal")

    def conditional(self, values: Mapping[Any, Any]) -> KDE:
        """Give the estimate of the other columns where these, by name or position, have values."""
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
        request = BandRequest.read(level, method, bias, simultaneous, n_resamples)
        if x is None:
            x, axes, _ = read_grid(
                self._density, self._axes, BAND_POINTS.get(self._density.d), None, "band"
            )
            queries, shape = mesh(axes), tuple(map(len, axes))
        else:
            queries, shape = read_queries(x, self._axes)
            x = np.array(x) if isinstance(x, list | tuple | np.ndarray) else x
        rows = confidence_limits(self._density, queries, request, cluster, rng)
        *curves, error = (row.reshape(shape)[()] for row in rows)
        covered = COVERED[request.bias]
        return Band(x, *curves)._described(error, request.level, covered, request.simultaneous)

    def pointwise_bias(self, x: Any) -> Floats:
        """Estimate the leading term of the bias of `pdf` at x."""
        return self._evaluate(partial(pointwise_bias, self._density), x)

    def pointwise_variance(self, x: Any) -> Floats:
        """Estimate the variance of `pdf` at x over repeated samples."""
        return self._evaluate(partial(pointwise_variance, self._density), x)

    def amise(self) -> float:
        """Estimate the asymptotic mean integrated squared error, on the scale of any transform."""
        return amise(self._density)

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
        estimate, d, rows = self._density, self._density.d, None
        if d == 1:
            if rug:
                rows = estimate.on_data_scale(estimate.data.points(), curves.RUG_TICKS)[0]
            return curves.draw_curve(self._curve(band), ax, rows, range, style)
        if d > 2 or band or rug:
            raise ValueError(
                "Plots are for one or two columns, and bands and rugs for one. "
                "Take a `marginal` or a `conditional` first."
            )
        if kind == "contour":
            self._require_positive("A contour by coverage")
        if kind == "scatter":
            rows = estimate.on_data_scale(estimate.data.rows("A scatter plot"), maps.SCATTERED_ROWS)
        return maps.draw_map(self._density, self._axes, ax, kind, coverage, rows, range, style)

    def _curve(self, band: Band | bool | None) -> Any:
        from kdecore._plot import curves

        if not (band is None or isinstance(band, Band | bool)):
            raise TypeError(f"band must be True, or a Band from confidence_band, not {band!r:.40}.")
        if band is True:
            return curves.Curve(self._density, self._axes[0], partial(self.confidence_band, rng=0))
        return curves.Curve(self._density, self._axes[0], lambda x: band or None)

    def __repr__(self) -> str:
        return f"KDE({', '.join(describe_estimate(self._density))} ({self._reason}))"
