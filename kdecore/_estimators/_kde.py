"""The kernel density estimate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._estimators import _grids, _setup
from kdecore._estimators._grids import Grid
from kdecore._kernels import Kernel
from kdecore._sample import read_queries
from kdecore._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KDE:
    """A kernel density estimate: the mean over the data of K((x - X) / h) / h.

    It is ready on construction and never changes, so it can be pickled and shared by threads.

    Parameters
    ----------
    data
        Real numbers, in a NumPy array, a list, or a pandas, Polars or Arrow column.
    bandwidth
        h in the data's units (a Gaussian's standard deviation, a compact kernel's half-width),
        or the name of a rule: see `select_bandwidth`.
    kernel
        A `Kernel` or its name.
    adjust
        A factor on the bandwidth.
    weights, counts
        Sampling weights, whose scale does not matter, or how many times each row occurs.
    nan_policy
        "raise" on missing values, or "omit" their rows.
    resolution
        The step that the data were rounded to. None finds it from the data; 0 means not rounded.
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

    __slots__ = ("_fit", "_reason")

    def __init__(
        self,
        data: Any,
        bandwidth: Any = "auto",
        *,
        kernel: str | Kernel = "gaussian",
        adjust: float = 1.0,
        weights: Any = None,
        counts: Any = None,
        nan_policy: str = "raise",
        resolution: Any = None,
        method: str = "auto",
        tol: float = 1e-6,
        workers: int | None = None,
        copy: bool = True,
        progress: bool | str = "auto",
    ) -> None:
        self._fit, selection = _setup.fit(
            data,
            bandwidth,
            kernel=kernel,
            adjust=adjust,
            weights=weights,
            counts=counts,
            nan_policy=nan_policy,
            resolution=resolution,
            method=method,
            tol=tol,
            workers=workers,
            copy=copy,
            progress=progress,
        )
        self._fit.summary.sample.require_finite()
        self._reason = selection.reason
        selection.warn()

    @property
    def bandwidth(self) -> Any:
        """The h in use."""
        return self._fit.h[0]

    @property
    def kernel(self) -> Kernel:
        """The kernel in use."""
        return self._fit.kernel

    @property
    def n(self) -> int:
        """The number of observations: the rows that were kept, or the sum of their counts."""
        sample = self._fit.summary.sample
        return round(sample.total) if sample.counted else sample.rows

    @property
    def effective_n(self) -> float:
        """Kish's effective sample size under sampling weights, and otherwise `n`."""
        return self._fit.summary.size

    def pdf(self, x: Any) -> Floats:
        """Evaluate the density at x, within `tol` times its peak. NaN gives NaN."""
        queries, shape = read_queries(x, self._fit.axes)
        return self._fit.density.at(queries).reshape(shape)[()]

    def logpdf(self, x: Any) -> Floats:
        """Evaluate the log density at x, within 100 `tol` however far x is from the data."""
        queries, shape = read_queries(x, self._fit.axes)
        logs = self._fit.density.log_at(queries)
        if self.kernel.order > 2:
            _refuse_negative(np.isnan(logs) & ~np.isnan(queries).any(axis=0), self.kernel)
        return logs.reshape(shape)[()]

    def grid(self, size: Any = None, range: Any = None) -> Grid:
        """Evaluate the density on a grid.

        Parameters
        ----------
        size
            The number of evenly spaced points. Without it there are at least 512, close enough
            for the trapezoid rule to give 1, and long stretches with no data are skipped.
        range
            (low, high), which may lie inside the data. None, also for one end, covers the data.
        """
        return _grids.grid(self._fit, size, range)

    def plot(self, ax: Axes | None = None, *, rug: bool = False, **style: Any) -> Axes:
        """Draw the density, and with `rug` a tick for each value. `style` goes to Matplotlib."""
        from kdecore import _plot

        return _plot.curve(self._fit, ax, rug, style)

    def __repr__(self) -> str:
        sample = self._fit.summary.sample
        facts = [f"n={self.n:,}"]
        if sample.sampled:
            facts.append(f"effective n={self.effective_n:,.1f}")
        if sample.kept is not None:
            facts.append(f"{len(sample.kept) - sample.rows:,} rows dropped")
        order = f" of order {self.kernel.order}" if self.kernel.order > 2 else ""
        facts += [f"kernel={self.kernel.name}{order}", f"bandwidth={self.bandwidth:.4g}"]
        return f"KDE({', '.join(facts)} ({self._reason}))"


def _refuse_negative(negative: Any, kernel: Kernel) -> None:
    if negative.any():
        raise ValueError(
            f"The density is negative at {np.count_nonzero(negative):,} of the points, as a kernel "
            f"of order {kernel.order} allows, so it has no logarithm. Use a kernel of order 2."
        )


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
    fit, selection = _setup.fit(data, bandwidth, **options)
    selection.warn()
    return _grids.grid(fit, size, range)
