"""What every estimate answers as a distribution, in the caller's own types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.types import (
    Queries,
    Rng,
)
from kdecore._density.density import Density
from kdecore._density.draws import MAX_DRAWN
from kdecore._input.axes import Axis, as_array
from kdecore._input.checks import check_int
from kdecore._input.queries import read_queries, write_rows
from kdecore._input.rng import as_generator
from kdecore._kernels.functions import ABOVE, BELOW
from kdecore._native.arrays import Array, Floats
from kdecore._stats.distribution.quantiles import quantiles


class Distribution:
    """The methods that `KDE` and `Histogram` share.

    With d columns, points x are an array of shape (..., d) or a table with the data's columns.
    """

    __slots__ = ("_axes", "_density")
    _axes: tuple[Axis, ...]
    _density: Density

    def _evaluate(self, function: Callable[[Floats], Floats], x: Any) -> Floats:
        queries, shape = read_queries(x, self._axes)
        return function(queries).reshape(shape)[()]

    def _require_positive(self, what: str) -> None:
        if self._density.signed:
            raise ValueError(
                f"{what} needs a true density, but a kernel of order 4 or 6 takes negative values. "
                "Use a kernel of order 2."
            )

    def _require_one_column(self, what: str) -> None:
        if (d := self._density.d) > 1:
            raise ValueError(
                f"{what} is for one column, and the data have {d}. Take a `marginal` first."
            )

    def pdf(self, x: Queries) -> Floats:
        """Evaluate the density at x, within `tol` times its peak. NaN gives NaN."""
        return self._evaluate(self._density.pdf, x)

    def logpdf(self, x: Queries) -> Floats:
        """Evaluate the log density at x, within 100 `tol` however far x is from the data."""
        queries, shape = read_queries(x, self._axes)
        logs = self._density.logpdf(queries)
        if self._density.signed:
            refuse_negative(np.isnan(logs) & ~np.isnan(queries).any(axis=0))
        return logs.reshape(shape)[()]

    def cdf(self, x: Queries) -> Floats:
        """Evaluate the share of the mass at or below x, in every column at once, within `tol`."""
        return self._evaluate(self._density.cdf, x)

    def sf(self, x: Queries) -> Floats:
        """Evaluate the share of the mass above x, in every column at once.

        For one column, both this and `cdf` keep a relative error under 100 `tol` in their tails.
        """
        return self._evaluate(self._density.sf, x)

    def ppf(self, q: ArrayLike) -> Any:
        """Find the points at which `cdf` is q."""
        return self._invert("ppf", q, BELOW)

    def isf(self, q: ArrayLike) -> Any:
        """Find the points at which `sf` is q."""
        return self._invert("isf", q, ABOVE)

    def _invert(self, name: str, q: ArrayLike, side: int) -> Any:
        self._require_one_column(name)
        self._require_positive(name)
        shares = read_shares(q, "q")
        x = quantiles(self._density, shares.ravel(), side)
        return self._axes[0].decode(x.reshape(shares.shape)[()])

    def sample(self, size: int, rng: Rng = None) -> Any:
        """Draw from the estimate: an array of shape (size,) or (size, d).

        `rng` is a seed or a NumPy generator. Several columns with times among them come as a dict.
        """
        self._require_positive("sample")
        size = check_int("size", size, 0, MAX_DRAWN // self._density.d)
        return write_rows(self._density.sample(size, as_generator(rng)), self._axes)

    def _moments(self) -> Floats:
        columns = (self._density.marginal([j]) for j in range(self._density.d))
        return np.array([column.mean_and_variance() for column in columns])

    def mean(self) -> Any:
        """Compute the estimate's mean in each column. Under a period it is not a circular mean."""
        means = write_rows(self._moments()[:, :1], self._axes)
        return {name: x[0] for name, x in means.items()} if isinstance(means, dict) else means[0]

    def var(self) -> float | Floats:
        """Compute the estimate's variance in each column, which includes that of the smoothing."""
        variances = self._moments()[:, 1]
        return variances.item() if len(variances) == 1 else variances


def refuse_negative(negative: Array) -> None:
    if negative.any():
        raise ValueError(
            f"The density is negative at {np.count_nonzero(negative):,} of the points, as a kernel "
            "of order 4 or 6 allows, so it has no logarithm. Use a kernel of order 2."
        )


def read_shares(values: Any, name: str) -> Floats:
    shares = np.asarray(as_array(values, name), dtype=float)
    if outside := np.count_nonzero((shares < 0) | (shares > 1)):
        raise ValueError(
            f"{outside:,} values of {name} are outside 0 to 1. Pass shares, such as 0.9."
        )
    return shares
