"""What an estimate answers as a distribution."""

from __future__ import annotations

from typing import Any

import numpy as np

from kdecore._density.draws import MAX_DRAWN, draw
from kdecore._density.kernel_density import Fit
from kdecore._density.moments import of_columns
from kdecore._density.reflected import mass
from kdecore._input.axes import as_array
from kdecore._input.checks import check_int
from kdecore._input.queries import read_queries, write_rows
from kdecore._input.rng import as_generator
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import Grid, evaluate_grid
from kdecore._stats.distribution.levels import density_levels
from kdecore._stats.distribution.modes import derivative, find_modes, read_order
from kdecore._stats.distribution.quantiles import quantiles


class Estimate:
    """The methods of `KDE` that evaluate its density, and the distribution that it defines.

    With d columns, points x are an array of shape (..., d) or a table with the data's columns.
    """

    __slots__ = ("_fit",)
    _fit: Fit

    def pdf(self, x: Any) -> Floats:
        """Evaluate the density at x, within `tol` times its peak. NaN gives NaN."""
        queries, shape = read_queries(x, self._fit.axes)
        return self._fit.pdf(queries).reshape(shape)[()]

    def logpdf(self, x: Any) -> Floats:
        """Evaluate the log density at x, within 100 `tol` however far x is from the data."""
        queries, shape = read_queries(x, self._fit.axes)
        logs = self._fit.logpdf(queries)
        if self._fit.shape.signed:
            self._refuse_negative(np.isnan(logs) & ~np.isnan(queries).any(axis=0))
        return logs.reshape(shape)[()]

    def loo_logpdf(self) -> Floats:
        """Evaluate, at each row of the data, the log density of the other rows.

        Low values mark outliers. Of a counted row, one copy is left out. Rows that were dropped
        get NaN, so the result lines up with the data.
        """
        summary = self._fit.summary
        summary.own_rows("Leave-one-out")
        if summary.observations < 2:
            raise ValueError("Leaving out the only row leaves no data. Pass two or more.")
        logs = self._fit.loo_logpdf()
        if self._fit.shape.signed:
            self._refuse_negative(np.isnan(logs))
        if (kept := summary.sample.kept) is None:
            return logs
        aligned = np.full(len(kept), np.nan)
        aligned[kept] = logs
        return aligned

    def _refuse_negative(self, negative: Any) -> None:
        if negative.any():
            raise ValueError(
                f"The density is negative at {np.count_nonzero(negative):,} of the points, as a "
                f"kernel of order {self._fit.kernel.order} allows, so it has no logarithm. "
                "Use a kernel of order 2."
            )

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
        return evaluate_grid(self._fit, size, range)

    def cdf(self, x: Any) -> Floats:
        """Evaluate the share of the mass at or below x, in every column at once, within `tol`."""
        queries, shape = read_queries(x, self._fit.axes)
        return mass(self._fit, queries, 1).reshape(shape)[()]

    def sf(self, x: Any) -> Floats:
        """Evaluate the share of the mass above x, in every column at once.

        For one column, both this and `cdf` keep a relative error under 100 `tol` in their tails.
        """
        queries, shape = read_queries(x, self._fit.axes)
        return mass(self._fit, queries, -1).reshape(shape)[()]

    def ppf(self, q: Any) -> Any:
        """Find the points at which `cdf` is q."""
        return self._invert("ppf", q, 1)

    def isf(self, q: Any) -> Any:
        """Find the points at which `sf` is q."""
        return self._invert("isf", q, -1)

    def _invert(self, name: str, q: Any, side: int) -> Any:
        fit = self._fit
        fit.require_one_column(name)
        fit.require_positive(name)
        shares = _read_shares(q, "q")
        x = fit.support.outward(quantiles(fit, shares.ravel(), side)[None])
        return fit.axes[0].decode(x.reshape(shares.shape)[()])

    def derivative(self, x: Any, order: int = 1) -> Floats:
        """Evaluate a derivative of the density, within 100 `tol` of its largest value.

        With d columns it is the gradient, along a last axis of length d.
        """
        order = read_order(self._fit, order)
        queries, shape = read_queries(x, self._fit.axes)
        rows = derivative(self._fit, queries, order)
        return rows.T.reshape(shape if self._fit.d == 1 else (*shape, self._fit.d))[()]

    def modes(self) -> Any:
        """Find the local maxima of one column's density, in ascending order.

        An isolated observation is a mode too: compare heights with `pdf`.
        """
        self._fit.require_one_column("modes")
        return self._fit.axes[0].decode(find_modes(self._fit))

    def sample(self, size: int, rng: Any = None) -> Any:
        """Draw from the estimate: an array of shape (size,) or (size, d).

        `rng` is a seed or a NumPy generator. Several columns with times among them come as a dict.
        """
        self._fit.require_positive("sample")
        size = check_int("size", size, 0, MAX_DRAWN // self._fit.d)
        return write_rows(draw(self._fit, size, as_generator(rng)), self._fit.axes)

    def mean(self) -> Any:
        """Compute the estimate's mean in each column. Under a period it is not a circular mean."""
        means = write_rows(of_columns(self._fit)[:, :1], self._fit.axes)
        return {name: x[0] for name, x in means.items()} if isinstance(means, dict) else means[0]

    def var(self) -> Any:
        """Compute the estimate's variance in each column: the data's, plus the kernel's."""
        variances = of_columns(self._fit)[:, 1]
        return variances.item() if self._fit.d == 1 else variances

    def levels(self, coverage: Any) -> Floats:
        """Find the heights of the density whose contours enclose these shares of the mass.

        The shares are right to about 0.002, or 0.01 with over three columns.
        """
        self._fit.require_positive("levels")
        shares = _read_shares(coverage, "coverage")
        return np.reshape(density_levels(self._fit, shares.ravel()), shares.shape)[()]


def _read_shares(values: Any, name: str) -> Floats:
    shares = np.asarray(as_array(values, name), dtype=float)
    if outside := np.count_nonzero((shares < 0) | (shares > 1)):
        raise ValueError(
            f"{outside:,} values of {name} are outside 0 to 1. Pass shares, such as 0.9."
        )
    return shares
