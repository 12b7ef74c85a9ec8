"""SciPy's interface. Errors open with SciPy's own phrases, which programs match."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import scipy

from kdecore._api.types import Rng
from kdecore._data.points import mesh
from kdecore._data.rows import in_memory
from kdecore._density.correlated import matrix_estimate
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._input.axes import Axis, as_array
from kdecore._input.checks import unchanged_on_failure
from kdecore._input.rng import as_generator
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats, contiguous
from kdecore._native.threads import Runner

EXACT_PAIRS = 2**20  # of rows and points: so many take under a millisecond
EXACT = SumSettings(Kernel(), "direct", tol=1e-13)
FAST = SumSettings(Kernel(), tol=1e-6, relative=True)
BOXES = SumSettings(Kernel(), tol=1e-7)  # their eight corners then keep 1e-6
MAX_CORNER_AXES = 3  # up to here a box's mass comes from the cdf at its corners

BandwidthMethod = str | float | Callable[["gaussian_kde"], float] | None


class gaussian_kde:
    """A Gaussian kernel estimate with the interface of `scipy.stats.gaussian_kde`.

    Small jobs are exact. In larger ones every density has a relative error under 1e-6, however far
    out in the tails it is.

    Parameters
    ----------
    dataset
        The observations, of shape (n,), or (d, n) with a row for each variable.
    bw_method
        As for `set_bandwidth`. None means "scott".
    weights
        A weight for each observation. Their scale does not matter.

    Attributes
    ----------
    dataset, d, n
        The observations as a (d, n) array, and those two sizes.
    factor
        The number that `covariance_factor` gave.
    covariance
        The kernel's covariance, which is the data's times the square of `factor`.

    Raises
    ------
    ValueError
        If there are fewer observations than variables or than two, or some are not finite.
    LinAlgError
        If a variable is constant, or is a linear function of the others.

    Examples
    --------
    >>> gaussian_kde([1.0, 2.0, 2.5, 4.0])([1, 2]).round(4)
    array([0.1963, 0.2685])
    """

    __module__ = "kdecore.compat"  # by which pickles name it
    _weights: Floats | None = None  # these defaults serve a subclass with its own __init__
    _kept: tuple[Any, ...] = (None, None, None, None)

    def __init__(
        self,
        dataset: ArrayLike,
        bw_method: BandwidthMethod = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.dataset = np.atleast_2d(as_array(dataset, "dataset"))
        if self.dataset.size < 2 or self.dataset.ndim > 2:
            raise ValueError(
                f"dataset has shape {self.dataset.shape}. Pass two or more observations, in shape "
                "(n,) or (d, n)."
            )
        self.d, self.n = self.dataset.shape
        if self.d > self.n:
            raise ValueError(
                "Number of dimensions is greater than number of samples. Each row of dataset must "
                "be a variable, so it may need transposing."
            )
        if weights is not None:
            given = as_array(weights, "weights").astype(float)
            if given.shape != (self.n,) or not (given.min() >= 0 and 0 < given.sum() < math.inf):
                raise ValueError(
                    f"weights must be {self.n:,} finite numbers of 0 or more, not all 0."
                )
            self._weights = given / given.sum()
        self.set_bandwidth(bw_method)

    @property
    def weights(self) -> Floats:
        """The weight of each observation. They sum to 1."""
        return np.full(self.n, 1 / self.n) if self._weights is None else self._weights

    @property
    def neff(self) -> float:
        """Kish's effective number of observations."""
        return float(self.n if self._weights is None else 1 / (self._weights @ self._weights))

    @property
    def inv_cov(self) -> Floats:
        """The inverse of `covariance`."""
        return np.linalg.inv(self.covariance)

    @property
    def log_det(self) -> float:
        """The logarithm of the determinant of 2 pi times `covariance`."""
        return float(np.linalg.slogdet(2 * math.pi * self.covariance)[1])

    def scotts_factor(self) -> float:
        """Compute Scott's factor.

        Returns
        -------
        float
            neff ** (-1 / (d + 4)).
        """
        return self.neff ** (-1 / (self.d + 4))

    def silverman_factor(self) -> float:
        """Compute Silverman's factor.

        Returns
        -------
        float
            (neff (d + 2) / 4) ** (-1 / (d + 4)).
        """
        return (self.neff * (self.d + 2) / 4) ** (-1 / (self.d + 4))

    def covariance_factor(self) -> float:
        """Compute the factor in use. A subclass may override this, and `set_bandwidth` replaces it.

        Returns
        -------
        float
            Scott's factor, unless it has been changed.
        """
        return self.scotts_factor()

    def set_bandwidth(self, bw_method: BandwidthMethod = None) -> None:
        """Choose the factor again.

        Parameters
        ----------
        bw_method
            "scott", "silverman", the factor itself, or a function that gives it from this estimate.
            None keeps `covariance_factor`.
        """
        if isinstance(bw_method, str) and bw_method in ("scott", "silverman"):
            factor = self.scotts_factor if bw_method == "scott" else self.silverman_factor
        elif isinstance(bw_method, Real):
            factor = partial(float, bw_method)
        elif callable(bw_method):
            factor = partial(bw_method, self)
        elif bw_method is not None:
            raise ValueError(
                f'bw_method is {bw_method!r}. Use "scott", "silverman", a number or a function.'
            )
        with unchanged_on_failure(self):
            if bw_method is not None:
                self.covariance_factor = factor  # type: ignore[method-assign]
            self._compute_covariance()

    def _compute_covariance(self) -> None:
        """SciPy's documentation shows subclasses and patches that call this."""
        self.factor = self.covariance_factor()
        with np.errstate(all="ignore"):
            self.covariance = self._data_covariance() * float(np.squeeze(self.factor)) ** 2
        if not np.isfinite(self.covariance).all():
            raise ValueError("The covariance is not finite. Remove any NaN or infinite values.")
        try:
            self.cho_cov = np.linalg.cholesky(self.covariance)
        except np.linalg.LinAlgError:
            raise np.linalg.LinAlgError(
                "The data appears to lie in a lower-dimensional subspace, or the factor is 0. Drop "
                "any variable that is constant or follows from the others."
            ) from None

    def _data_covariance(self) -> Floats:
        """As `numpy.cov`, whose checks would take a tenth of a small job's time."""
        weights = self.weights
        centred = np.subtract(self.dataset, self.dataset[:, :1], dtype=float)
        centred -= np.einsum("ij,j->i", centred, weights)[:, None]
        centred *= np.sqrt(weights)
        return centred @ centred.T / (1 - 1 / self.neff)

    def _new_estimate(self, covariance: Floats, settings: SumSettings) -> KernelEstimate:
        sample = Sample(self.dataset, [Axis()] * self.d, self._weights, runner=Runner())
        if self._weights is not None and not self._weights.all():
            sample = sample.subset(self._weights > 0)
        return matrix_estimate(in_memory(sample, prebin=False), settings, covariance)

    def _settings(self, points: int) -> SumSettings:
        return EXACT if self.n * points <= EXACT_PAIRS else FAST

    def _estimate(self, settings: SumSettings) -> KernelEstimate:
        """It is kept for as long as the attributes that it was made from are."""
        dataset, covariance, kept_settings, estimate = self._kept
        is_current = dataset is self.dataset and covariance == self.covariance.tobytes()
        if not is_current or kept_settings != settings:
            estimate = self._new_estimate(self.covariance, settings)
            self._kept = self.dataset, self.covariance.tobytes(), settings, estimate
        return estimate

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def _read_points(self, points: ArrayLike) -> Floats:
        x = np.atleast_2d(as_array(points, "points"))
        if x.shape == (1, self.d):
            x = x.T
        if x.ndim > 2 or len(x) != self.d:
            raise ValueError(
                f"points have dimension {len(x)}, dataset has dimension {self.d}. "
                f"Pass shape ({self.d}, m)."
            )
        return contiguous(x)

    def evaluate(self, points: ArrayLike) -> Floats:
        """Evaluate the density. Calling the estimate does the same.

        Parameters
        ----------
        points
            An array of shape (d, m), or one point of shape (d,).

        Returns
        -------
        ndarray
            The density at each of the m points.
        """
        x = self._read_points(points)
        return self._estimate(self._settings(x.shape[1])).pdf(x)

    __call__ = evaluate

    def pdf(self, x: ArrayLike) -> Floats:
        """Evaluate the density.

        Parameters
        ----------
        x
            The points, as `evaluate` takes them.

        Returns
        -------
        ndarray
            The density at each point.
        """
        return self.evaluate(x)

    def logpdf(self, x: ArrayLike) -> Floats:
        """Evaluate the logarithm of the density.

        Parameters
        ----------
        x
            As for `pdf`.

        Returns
        -------
        ndarray
            The log density at each point, which stays finite where the density underflows.
        """
        at = self._read_points(x)
        return self._estimate(self._settings(at.shape[1])).logpdf(at)

    def integrate_gaussian(self, mean: ArrayLike, cov: ArrayLike) -> float:
        """Integrate the estimate times a normal density.

        Parameters
        ----------
        mean, cov
            The normal's mean, of length d, and its (d, d) covariance.

        Returns
        -------
        float
            The integral over all space.
        """
        centre, spread = np.atleast_1d(np.squeeze(mean)).astype(float), np.atleast_2d(cov)
        if centre.shape != (self.d,) or spread.shape != (self.d, self.d):
            raise ValueError(f"mean and cov must both have dimension {self.d}.")
        return self._new_estimate(self.covariance + spread, EXACT).pdf(centre[:, None])[0]

    def integrate_kde(self, other: gaussian_kde) -> float:
        """Integrate the product of two estimates.

        Parameters
        ----------
        other
            An estimate of as many variables. It may be SciPy's.

        Returns
        -------
        float
            The integral over all space.
        """
        if other.d != self.d:
            raise ValueError(f"The estimates have dimensions {self.d} and {other.d}. Match them.")
        both = self._new_estimate(self.covariance + other.covariance, self._settings(other.n))
        return (both.pdf(contiguous(other.dataset)) * other.weights).sum()

    def integrate_box_1d(self, low: float, high: float) -> float:
        """Integrate the estimate of one variable over an interval.

        Parameters
        ----------
        low, high
            The interval's ends, which may be infinite.

        Returns
        -------
        float
            The mass between them.
        """
        if self.d != 1:
            raise ValueError(f"There are {self.d} variables. Use integrate_box.")
        estimate, ends = self._estimate(self._settings(2)), np.array([[low, high]], float)
        below = estimate.cdf(ends.reshape(1, 2))
        if below[0] < 0.5:
            return below[1] - below[0]
        above = estimate.sf(ends.reshape(1, 2))  # which keeps the digits of an upper tail
        return above[0] - above[1]

    def integrate_box(
        self,
        low_bounds: ArrayLike,
        high_bounds: ArrayLike,
        maxpts: int | None = None,
        *,
        rng: Rng = None,
    ) -> float:
        """Integrate the estimate over a box.

        Parameters
        ----------
        low_bounds, high_bounds
            The box's ends for each variable, which may be infinite.
        maxpts, rng
            With over three variables, these go to SciPy's `multivariate_normal.cdf`.

        Returns
        -------
        float
            The mass inside, within about 1e-5.
        """
        low, high = (
            np.broadcast_to(ends, self.d).astype(float) for ends in (low_bounds, high_bounds)
        )
        if self.d == 1:
            return self.integrate_box_1d(low.item(), high.item())
        if self.d <= MAX_CORNER_AXES:  # by inclusion and exclusion
            signs = mesh([np.array([-1.0, 1.0])] * self.d)
            corners = np.where(signs < 0, low[:, None], high[:, None])
            mass = (self._estimate(BOXES).cdf(corners) * signs.prod(axis=0)).sum()
            return np.float64(mass.clip(0, 1) if (low <= high).all() else mass)
        normal = scipy.stats.multivariate_normal(
            cov=self.covariance, seed=as_generator(rng), maxpts=maxpts
        )
        rows = self.dataset.T
        return normal.cdf(high - rows, lower_limit=low - rows) @ self.weights

    def resample(self, size: int | None = None, seed: Rng = None) -> Floats:
        """Draw from the estimate.

        Parameters
        ----------
        size
            The number of draws. None means `neff`, rounded down.
        seed
            An integer for a new `RandomState`, a NumPy generator, or None for NumPy's global state.

        Returns
        -------
        ndarray
            The draws, of shape (d, size).
        """
        size = int(self.neff) if size is None else size
        random = scipy.stats.multivariate_normal(seed=seed).random_state  # SciPy's own reading
        noise = random.multivariate_normal(np.zeros(self.d), self.covariance, size)
        return self.dataset[:, random.choice(self.n, size, p=self.weights)] + noise.T

    def marginal(self, dimensions: ArrayLike) -> gaussian_kde:
        """Integrate out all variables but some.

        Parameters
        ----------
        dimensions
            The position of the variable to keep, or a list of them.

        Returns
        -------
        gaussian_kde
            Their estimate, with the same factor.
        """
        given = np.atleast_1d(dimensions)
        if given.dtype.kind not in "iu":
            raise ValueError(f"Elements of `dimensions` must be integers, not {given.dtype}.")
        if len(outside := given[(given < -self.d) | (given >= self.d)]):
            raise ValueError(
                f"Dimensions {outside} are invalid for a distribution in {self.d} dimensions."
            )
        if len(np.unique(given % self.d)) < len(given):
            raise ValueError("All elements of `dimensions` must be unique.")
        return gaussian_kde(self.dataset[given], self.covariance_factor(), self._weights)
