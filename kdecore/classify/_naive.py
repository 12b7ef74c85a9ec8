"""One density for each class and feature."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted

from kdecore._api.files import State
from kdecore._api.states import restore_runner, runner_state
from kdecore._api.types import Axes, Table, Vector
from kdecore._input.arguments import per_column
from kdecore._input.axes import Axis, find_axis
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import SERIAL, Runner
from kdecore.classify._bayes import BayesClassifier
from kdecore.classify._classes import Classes
from kdecore.classify._densities import Settings
from kdecore.classify._features import (
    Categorical,
    Continuous,
    fit_feature,
    read_feature,
    restore_feature,
)
from kdecore.classify._powers import MAX_NAIVE_POWER, choose_powers
from kdecore.classify._trial import Trial
lazy from kdecore.classify import _plot

MAX_TRIAL_TERMS = 2**22  # trial rows times features and classes: 32 MB of log likelihoods
VALUE_COST = 5  # nanoseconds for one value of one feature
THREADED_ROWS = 50_000  # with fewer, the time goes to Python, which threads do not speed up
BLOCK_VALUES = 2**19  # rows times classes at a time, which bounds the memory
MIN_BLOCK_ROWS = 2**15  # with many classes, so that each call still repays its set-up


class KernelNaiveBayes(BayesClassifier):
    """Naive Bayes with a kernel density estimate for each class and feature.

    It takes data frames as they are. Categorical, string and boolean columns get smoothed
    frequencies, while numbers and times are continuous. Missing values and unseen levels are
    skipped.

    Parameters
    ----------
    bandwidth
        A rule of `select_bandwidth` or a number, for all features or for each. A dict or a pandas
        series gives them by name, and a feature that it leaves out gets "auto". Under "auto" the
        classes share a bandwidth, and each feature's term is shrunk, both by left-out log loss.
    adjust, kernel, priors, smoothing, workers
        As for `KDEClassifier`.

    Attributes
    ----------
    classes_, class_prior_, bandwidths_
        As for `KDEClassifier`. The bandwidths of a categorical feature are NaN.
    intercept_
        The prior log-odds against the first class: see `log_odds_terms`.

    References
    ----------
    - John, G. H. and Langley, P. (1995). Estimating continuous distributions in Bayesian
      classifiers. Eleventh Conference on Uncertainty in Artificial Intelligence, 338-345.

    Examples
    --------
    >>> X = [[1.0, "red"], [2, "red"], [1.5, None], [6, "red"], [7, "blue"], [8, "blue"]]
    >>> model = KernelNaiveBayes().fit(X, [0, 0, 0, 1, 1, 1])
    >>> model.predict([[1.2, "green"], [None, "blue"]])
    array([0, 1])
    """

    _IN_STATE = ("_features", "_runner")

    def _state(self) -> State:
        if not hasattr(self, "_features"):
            return {}
        features = [feature.state() for feature in self._features]
        return {"features": features, **runner_state(self._runner)}

    def _restore(self, state: State) -> None:
        if "features" in state:
            self._features = [restore_feature(feature) for feature in state["features"]]
            self._runner = restore_runner(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_matrix(self, X: Any) -> Array:
        values = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return X if np.ma.is_masked(X) else values  # scikit-learn drops a mask

    def _fit_densities(self, columns: list[Any], classes: Classes, settings: Settings) -> None:
        names = self._names or list(range(len(columns)))
        known = self._names or [None] * len(columns)
        bandwidths = per_column("bandwidth", settings.bandwidth, known, "auto")
        self._runner = _over_features(settings.runner, len(columns[0]), len(columns))
        if self._runner is settings.runner:  # threads go to the features, not to each one's rows
            settings = settings._replace(runner=SERIAL)
        each = [settings._replace(bandwidth=bandwidth) for bandwidth in bandwidths]
        read = self._for_features(lambda j: read_feature(columns[j], names[j]), columns)
        trial = None
        if any(one.is_automatic for one in each):
            size = MAX_TRIAL_TERMS // (len(read) * len(classes.members))
            trial = Trial.draw([column.values for column in read], classes, size)

        def fit(j: int) -> tuple[Continuous | Categorical, Floats | None]:
            return fit_feature(read[j], classes, each[j], trial if each[j].is_automatic else None)

        fitted = self._for_features(fit, columns)
        self._features = [feature for feature, _ in fitted]
        shrunk = [(feature, terms) for feature, terms in fitted if terms is not None]
        if trial is not None and shrunk:
            powers = choose_powers(np.array([terms for _, terms in shrunk]), trial, MAX_NAIVE_POWER)
            for (feature, _), power in zip(shrunk, powers.tolist(), strict=True):
                feature.raise_to(power)
        self.bandwidths_ = np.array([feature.bandwidths for feature in self._features]).T
        with np.errstate(divide="ignore"):
            self.intercept_ = _against_first(np.log(self.class_prior_))[()]

    def _for_features[T](self, work: Callable[[int], T], columns: list[Any]) -> list[T]:
        def on_part(part: slice) -> list[T]:
            return [work(j) for j in range(part.start, part.stop)]

        parts = self._runner.map(on_part, len(columns), VALUE_COST * len(columns[0]), max_chunk=1)
        return [result for part in parts for result in part]

    def _log_likelihoods(self, X: Any) -> Floats:
        columns, rows = self._read(X, reset=False)
        size = max(BLOCK_VALUES // len(self.classes_), MIN_BLOCK_ROWS)

        def work(total: Floats, part: slice) -> None:
            for feature, column in zip(self._features[part], columns[part], strict=True):
                encoded = feature.encode(column)
                for start in range(0, rows, size):
                    total[:, start : start + size] += feature.logs(encoded[start : start + size])

        shape = len(self.classes_), rows
        runner = _over_features(self._runner, rows, len(columns))
        first, *rest = runner.fold(
            lambda: np.zeros(shape), work, len(columns), VALUE_COST * rows, max_chunk=1
        )
        return sum(rest, first)

    def log_odds_terms(self, X: Table) -> Floats:
        """Give each feature's term of the log-odds against the first class.

        Summed over features and added to `intercept_`, the terms give the model's log-odds.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray
            An array of shape (rows, features) for two classes, and otherwise (rows, features,
            classes).
        """
        check_is_fitted(self)
        columns, _ = self._read(X, reset=False)
        pairs = zip(self._features, columns, strict=True)
        logs = np.stack([feature.logs(feature.encode(column)) for feature, column in pairs], axis=2)
        all_ruled_out = (logs.sum(axis=2) == -np.inf).all(axis=0)
        logs[:, all_ruled_out] = 0  # the priors decide such a row
        terms = _against_first(logs)
        return terms if terms.ndim == 2 else np.moveaxis(terms, 0, -1)

    def plot_terms(
        self,
        features: Hashable | Vector | None = None,
        axes: Axes | Sequence[Axes] | Array | None = None,
    ) -> Array:
        """Draw each feature's term of `log_odds_terms` against its values.

        Parameters
        ----------
        features
            The names or positions of the features to draw. None draws them all.
        axes
            One Matplotlib Axes for each of those features. None makes a new figure.

        Returns
        -------
        ndarray
            The Axes, one for each feature.

        Raises
        ------
        ValueError
            If a feature is unknown, or the numbers of Axes and features differ.
        """

        check_is_fitted(self)
        named = [Axis(feature.name) for feature in self._features]
        keys = range(len(named)) if features is None else np.atleast_1d(np.array(features, object))
        return _plot.terms(
            [self._features[find_axis(named, key)] for key in keys], self.classes_, axes
        )


def _over_features(runner: Runner, rows: int, features: int) -> Runner:
    return runner if rows >= THREADED_ROWS and features > 1 else SERIAL


def _against_first(logs: Floats) -> Floats:
    """Differences from the first class; with two classes, only the second's."""
    with np.errstate(invalid="ignore"):
        odds = np.where(logs == logs[0], 0, logs - logs[0])
    return odds[1] if len(odds) == 2 else odds
