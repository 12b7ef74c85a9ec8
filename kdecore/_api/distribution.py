"""What every estimate answers as a distribution, in the caller's own types."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.types import Queries, Rng
from kdecore._density.density import Density
from kdecore._density.draws import MAX_DRAWN
from kdecore._input.axes import Axis, as_array
from kdecore._input.checks import check_int
from kdecore._input.queries import read_queries, write_rows
from kdecore._input.rng import as_generator
from kdecore._kernels.functions import ABOVE, BELOW
from kdecore._native.arrays import Array, Floats
lazy from kdecore._stats.distribution.quantiles import quantiles


class Distribution:
    """The methods that `KDE` and `Histogram` share."""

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
                f"{what} is for one column, and the data have {d}. "
                "Take a `marginal` of a KDE, or pass one column."
            )

    def pdf(self, x: Queries) -> Floats:
        """Evaluate the density.

        A `KDE` is within `tol` times its peak of the exact sum, and a `Histogram` is exact.

        Parameters
        ----------
        x
            The points. For one column they may have any shape. For d columns they are an array of
            shape (..., d), or a table or a dict with the data's columns.

        Returns
        -------
        ndarray
            The density at each point, or a scalar for a single point. A missing point gives NaN.
            For times the density is per second.

        Raises
        ------
        ValueError
            If x does not have the data's columns.
        """
        return self._evaluate(self._density.pdf, x)

    def logpdf(self, x: Queries) -> Floats:
        """Evaluate the logarithm of the density.

        A `KDE` is within 100 `tol` of the exact value, even so far from the data that `pdf`
        underflows.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The log density at each point. It is -inf where the density is exactly 0.

        Raises
        ------
        ValueError
            If a kernel of order 4 or 6 makes the density negative at a point, or a point is too far
            out for a sketch to keep that accuracy.
        """
        queries, shape = read_queries(x, self._axes)
        logs = self._density.logpdf(queries)
        if self._density.signed:
            refuse_negative(np.isnan(logs) & ~np.isnan(queries).any(axis=0))
        return logs.reshape(shape)[()]

    def cdf(self, x: Queries) -> Floats:
        """Evaluate the distribution function.

        A `Histogram` is exact, and a `KDE` is within `tol` of the exact value. Under a bandwidth
        matrix of over three columns, or a very thin one, it is within about 1e-4.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The share of the mass at or below each point, in every column at once.
        """
        return self._evaluate(self._density.cdf, x)

    def sf(self, x: Queries) -> Floats:
        """Evaluate the survival function.

        For a `KDE` of one column and a kernel of order 2, both this and `cdf` keep a relative error
        under 100 `tol` in their tails.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The share of the mass above each point, in every column at once. With several columns
            this is not `1 - cdf(x)`.

        Raises
        ------
        ValueError
            As for `cdf`.
        """
        return self._evaluate(self._density.sf, x)

    def ppf(self, q: ArrayLike) -> Any:
        """Find quantiles: the points at which `cdf` is q.

        Parameters
        ----------
        q
            Shares from 0 to 1, of any shape.

        Returns
        -------
        ndarray
            A point for each share, or a scalar for a single share. They are times if the data are.

        Raises
        ------
        ValueError
            If a share is outside 0 to 1, if there are several columns, or if a kernel has order 4
            or 6.

        Examples
        --------
        >>> from kdecore import Histogram
        >>> Histogram([1.0, 2.0, 2.5, 4.0], bins=3).ppf([0.25, 0.5]).round(6)
        array([2. , 2.5])
        """
        return self._invert("ppf", q, BELOW)

    def isf(self, q: ArrayLike) -> Any:
        """Find the points at which `sf` is q.

        Unlike `ppf(1 - q)`, this keeps the digits of a tiny q.

        Parameters
        ----------
        q
            As for `ppf`.

        Returns
        -------
        ndarray
            As for `ppf`.

        Raises
        ------
        ValueError
            As for `ppf`.
        """
        return self._invert("isf", q, ABOVE)

    def _invert(self, name: str, q: ArrayLike, side: int) -> Any:
        self._require_one_column(name)
        self._require_positive(name)
        shares = read_shares(q, "q")
        x = quantiles(self._density, shares.ravel(), side)
        return self._axes[0].decode(x.reshape(shares.shape)[()])

    def sample(self, size: int, rng: Rng = None) -> Any:
        """Draw independent values from the estimate.

        Parameters
        ----------
        size
            The number of rows to draw.
        rng
            A seed, or a NumPy `Generator` or `RandomState`. None gives other draws at each call.

        Returns
        -------
        ndarray or dict
            An array of shape (size,) or (size, d). Several columns with times among them come as a
            dict of columns.

        Raises
        ------
        ValueError
            If a kernel has order 4 or 6, or over 2**30 values are asked for.
        """
        self._require_positive("sample")
        size = check_int("size", size, 0, MAX_DRAWN // self._density.d)
        return write_rows(self._density.sample(size, as_generator(rng)), self._axes)

    def _moments(self) -> Floats:
        columns = (self._density.marginal([j]) for j in range(self._density.d))
        return np.array([column.mean_and_variance() for column in columns])

    def mean(self) -> Any:
        """Compute the mean of the estimated distribution.

        Under a period it counts from the period's start, and is not a circular mean.

        Returns
        -------
        scalar, ndarray or dict
            A number or a time for one column, and an array for several. Several columns with times
            among them come as a dict.
        """
        means = write_rows(self._moments()[:, :1], self._axes)
        return {name: x[0] for name, x in means.items()} if isinstance(means, dict) else means[0]

    def var(self) -> float | Floats:
        """Compute the variance of the estimated distribution.

        It includes the spread of the kernel, or that within the bins, so it is not the data's
        variance.

        Returns
        -------
        float or ndarray
            The variance of each column. For times it is in squared seconds.
        """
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
