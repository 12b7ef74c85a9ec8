"""scikit-learn's interface."""

import math
from typing import Any, Self, cast

import numpy as np

try:
    from sklearn.base import BaseEstimator
except ModuleNotFoundError as error:
    raise ImportError("Install scikit-learn, or kdecore's `classify` extra.") from error
from functools import cached_property

from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from kdecore._api.files import State
from kdecore._api.kde import KDE
from kdecore._api.selection import select_bandwidth
from kdecore._api.stored import Pickled
from kdecore._api.types import Rng, Rule, Table, Vector
from kdecore._data.points import Points
from kdecore._density.radial import RadialEstimate, along_sphere, radial_noise
from kdecore._input.checks import (
    check_bandwidth,
    check_choice,
    check_flag,
    check_int,
    check_number,
    unchanged_on_failure,
)
from kdecore._input.reading import read_weights
from kdecore._kernels.radial import column_sd, log_volume
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

# From scikit-learn's names to kdecore's.
PROFILES = {
    "gaussian": "gaussian",
    "tophat": "uniform",
    "epanechnikov": "epanechnikov",
    "exponential": "exponential",
    "linear": "triangular",
    "cosine": "cosine",
}
METRICS = {
    **dict.fromkeys(("euclidean", "l2"), "euclidean"),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), "manhattan"),
    **dict.fromkeys(("chebyshev", "infinity"), "chebyshev"),
    "haversine": "arc",
}
MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}  # by p
ERROR_LIMITS = (1e-8, 1e-3)  # relative: the least at which lattices pay, and the most that helps
LOG_ERROR = 100  # that of `KDE.logpdf`, in units of its `tol`


class KernelDensity(Pickled, BaseEstimator):
    """A kernel estimate with the interface of `sklearn.neighbors.KernelDensity`.

    Parameters
    ----------
    bandwidth
        A number; scikit-learn's "scott" or "silverman", which ignore the data's scale; or any rule
        that `KDE` takes, such as "auto". "adaptive" needs the default kernel and metric.
    algorithm, breadth_first, leaf_size
        These are checked, and have no effect on the sums.
    kernel
        "gaussian", "tophat", "epanechnikov", "exponential", "linear" or "cosine", as a function of
        the distance.
    metric
        "euclidean", "manhattan", "chebyshev", "minkowski" or "haversine". The last takes latitude
        and longitude in radians. As in scikit-learn, the density is scaled for the Euclidean one.
    atol, rtol
        The error of a density may be atol + rtol times itself. An `rtol` under 1e-8 means 1e-8.
    metric_params
        For "minkowski", a dict whose "p" is 1, 2 or infinity.

    Attributes
    ----------
    bandwidth_
        The bandwidth in use. Under one of kdecore's rules, several columns have one each.

    Examples
    --------
    >>> model = KernelDensity(bandwidth=0.5).fit([[1.0], [2.0], [2.5], [4.0]])
    >>> np.exp(model.score_samples([[1], [2]])).round(4)
    array([0.2287, 0.3475])
    """

    __module__ = "kdecore.compat"  # by which pickles name it
    _IN_STATE = ("_radial", "_tree")
    _kde: KDE | None

    def __init__(
        self,
        *,
        bandwidth: float | str = 1.0,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.bandwidth, self.kernel = bandwidth, kernel
        self.metric, self.metric_params, self.atol, self.rtol = metric, metric_params, atol, rtol
        self.algorithm, self.breadth_first, self.leaf_size = algorithm, breadth_first, leaf_size

    def _state(self) -> State:
        return {}

    def _restore(self, state: State) -> None:
        """The other attributes are all that it takes to make those two again."""

    def _read_metric(self, d: int) -> str:
        algorithm = check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree"))
        check_int("leaf_size", self.leaf_size, 1), check_flag("breadth_first", self.breadth_first)
        options = dict(self.metric_params or {})
        if self.metric in ("minkowski", "p"):
            metric = MINKOWSKI.get(options.pop("p", 2))
        else:
            metric = METRICS.get(self.metric)
        if metric is None or options:
            raise ValueError(
                f"The metric {self.metric!r}, with metric_params={self.metric_params!r}, is not "
                f"supported. Use one of: {', '.join(METRICS)}; or minkowski with p of 1, 2 or inf."
            )
        if metric == "arc" and algorithm == "kd_tree":
            raise ValueError('haversine is an invalid metric for algorithm="kd_tree". Use "auto".')
        if metric == "arc" and d != 2:
            raise ValueError(f"haversine needs latitude and longitude, and X has {d} columns.")
        return "euclidean" if d == 1 else metric

    def fit(self, X: Table, y: Any = None, sample_weight: Vector | None = None) -> Self:
        """Estimate the density. If that fails, the model stays as it was.

        Parameters
        ----------
        X
            An array of shape (rows, features), or a data frame.
        y
            It is ignored.
        sample_weight
            A weight for each row. Their scale does not matter.

        Returns
        -------
        self
            This model.
        """
        with unchanged_on_failure(self):
            rows = validate_data(self, X, dtype=np.float64, copy=True)
            self._rows, self._weights = _weighted_rows(rows, sample_weight)
            self._profile = PROFILES[check_choice("kernel", self.kernel, PROFILES)]
            self._metric, self._kde = self._read_metric(rows.shape[1]), None
            if min(check_number("atol", self.atol), check_number("rtol", self.rtol)) < 0:
                raise ValueError("atol and rtol must be 0 or more.")
            self._choose(*rows.shape)
            for name in vars(self).keys() & self._IN_STATE:
                delattr(self, name)
        return self

    def _choose(self, n: int, d: int) -> None:
        """Set the bandwidth, and the `KDE` that has this density if there is one."""
        rule: Any = self.bandwidth
        profile = self._profile
        is_round_gaussian = profile == "gaussian" and self._metric == "euclidean"
        self._is_by_rule = isinstance(rule, str) and rule not in ("scott", "silverman")
        if not isinstance(rule, str):
            self.bandwidth_: Any = check_bandwidth(rule)
        elif not self._is_by_rule:
            self.bandwidth_ = (n if rule == "scott" else n * (d + 2) / 4) ** (-1 / (d + 4))
        elif is_round_gaussian:
            tol = float(np.clip(self.rtol, *ERROR_LIMITS)) / LOG_ERROR
            self._kde = KDE(self._rows, cast(Rule, rule), weights=self._weights, tol=tol)
            if self._kde.point_masses:
                raise ValueError(
                    '"adaptive" finds point masses in X, which have no density. Use "auto".'
                )
            self.bandwidth_ = self._kde.bandwidth
            return
        else:
            self.bandwidth_ = self._by_rule(rule) / column_sd(profile, d)
        if is_round_gaussian or (d == 1 and profile != "exponential"):
            options: dict[str, Any] = {
                "kernel": profile,
                "tol": self._error / LOG_ERROR,
                "copy": False,
            }
            self._kde = KDE(self._rows, self._h, weights=self._weights, **options)

    def _by_rule(self, rule: Any) -> Any:
        """A Gaussian's bandwidths. On the sphere, one for both columns."""
        if rule == "adaptive":
            raise ValueError('"adaptive" needs kernel="gaussian" and metric="euclidean".')
        if self._metric != "arc":
            return select_bandwidth(self._rows, rule, weights=self._weights)
        latitude, turns = self._rows[:, 0], np.exp(1j * self._rows[:, 1])
        # From the mean longitude, so that it does not matter where the date line is.
        east = np.angle(turns * np.exp(-1j * np.angle(np.average(turns, weights=self._weights))))
        h = select_bandwidth(np.column_stack([latitude, east]), rule, weights=self._weights)
        shrinkage = np.average(np.cos(latitude), weights=self._weights)  # of a degree of longitude
        return math.sqrt(np.prod(h) * shrinkage)

    @property
    def _h(self) -> Floats:
        """scikit-learn's tophat leaves out a row at exactly the bandwidth."""
        h = np.full(self._rows.shape[1], self.bandwidth_)
        return np.nextafter(h, 0) if self._profile == "uniform" else h

    @property
    def _error(self) -> float:
        """A relative error that keeps both tolerances, as no density is above a kernel's peak."""
        log_peak = -log_volume(self._profile, len(self._h)) - np.log(self._h).sum()
        by_atol = math.exp(min(math.log(self.atol) - log_peak, 0)) if self.atol else 0
        return min(max(self.rtol + by_atol, ERROR_LIMITS[0]), ERROR_LIMITS[1])

    @cached_property
    def _radial(self) -> RadialEstimate:
        points = Points(self._rows.T, self._weights)
        return RadialEstimate(points, self._profile, self._metric, self._h, self._error, Runner())

    @cached_property
    def _tree(self) -> Any:
        kind = BallTree if self.algorithm == "ball_tree" or self._metric == "arc" else KDTree
        options = {"sample_weight": self._weights, **(self.metric_params or {})}
        return kind(self._rows, self.leaf_size, self.metric, **options)

    @property
    def tree_(self) -> Any:
        """scikit-learn's tree of the rows, which is built only if it is asked for."""
        check_is_fitted(self)
        return self._tree

    def score_samples(self, X: Table) -> Floats:
        """Evaluate the logarithm of the density.

        Parameters
        ----------
        X
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            The log density at each row.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return self._radial.logpdf(rows.T) if self._kde is None else self._kde.logpdf(rows).ravel()

    def score(self, X: Table, y: Any = None) -> float:
        """Compute the log-likelihood.

        Parameters
        ----------
        X
            As for `score_samples`.
        y
            It is ignored.

        Returns
        -------
        float
            The sum of the log densities.
        """
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Rng = None) -> Floats:
        """Draw from the estimate.

        Parameters
        ----------
        n_samples
            The number of rows to draw.
        random_state
            An integer, a `RandomState`, or None for NumPy's global state.

        Returns
        -------
        ndarray
            The draws, of shape (n_samples, features).

        Raises
        ------
        NotImplementedError
            Unless the kernel is "gaussian" or "tophat", as in scikit-learn.
        """
        check_is_fitted(self)
        if self._profile not in ("gaussian", "uniform"):
            raise NotImplementedError('sample is for the "gaussian" and "tophat" kernels.')
        random, size = check_random_state(random_state), check_int("n_samples", n_samples, 0)
        if self._kde is not None and self._is_by_rule:  # the kernel may then be tilted, or vary
            return self._kde.sample(size, random).reshape(size, -1)
        below = np.cumsum(np.ones(len(self._rows)) if self._weights is None else self._weights)
        centres = self._rows[np.searchsorted(below, random.uniform(size=size) * below[-1])]
        steps = self._h * radial_noise(self._profile, self._metric, centres.shape, random)
        return along_sphere(centres, steps) if self._metric == "arc" else centres + steps


def _weighted_rows(rows: Floats, sample_weight: Any) -> tuple[Floats, Floats | None]:
    """Without those that weigh nothing."""
    if sample_weight is None:
        return rows, None
    given = np.full(len(rows), sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights, _, _ = read_weights(given, "weights", len(rows), omit=False)
    if not weights.any():
        raise ValueError("Every sample weight is zero. Pass at least one that is positive.")
    return rows[weights > 0], weights[weights > 0]
