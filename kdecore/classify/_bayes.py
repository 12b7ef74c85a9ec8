"""Bayes' rule: labels, priors and posteriors, whatever gives the classes' densities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from kdecore._api.stored import Pickled
from kdecore._api.types import KernelLike, Length, PerColumn, Rule, Table, Vector
from kdecore._input.align import align_to_features, is_default, row_index
from kdecore._input.arrays import as_given, fill_gaps
from kdecore._input.axes import as_array
from kdecore._input.checks import check_number, read_runner, unchanged_on_failure
from kdecore._input.labels import factorize
from kdecore._input.reading import read_weights
from kdecore._input.tables import collect, frame_columns, is_instance
from kdecore._kernels.catalogue import as_kernel
from kdecore._native.arrays import Array, Floats
from kdecore.classify._classes import Classes
from kdecore.classify._densities import Settings


class BayesClassifier(Pickled, ClassifierMixin, BaseEstimator, ABC):
    """What the two classifiers share."""

    classes_: Array
    class_prior_: Floats

    def __init__(
        self,
        bandwidth: PerColumn[Rule | Length] = "auto",
        *,
        adjust: float = 1.0,
        kernel: KernelLike = "gaussian",
        priors: Vector | Mapping[Any, float] | None = None,
        smoothing: float = 1.0,
        workers: int | None = None,
    ) -> None:
        self.bandwidth, self.adjust, self.kernel = bandwidth, adjust, kernel
        self.priors, self.smoothing, self.workers = priors, smoothing, workers

    @abstractmethod
    def _check_matrix(self, X: Any) -> Array:
        """Check an X that is not a frame."""

    @abstractmethod
    def _fit_densities(self, columns: list[Any], classes: Classes, settings: Settings) -> None: ...

    @abstractmethod
    def _log_likelihoods(self, X: Any) -> Floats:
        """A row for each class, up to a constant in each column."""

    def fit(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Estimate each class's density. If that fails, the model stays as it was.

        Parameters
        ----------
        X
            The features: an array of shape (rows, features), or a data frame.
        y
            The label of each row. A pandas series with the index of X in another order is matched
            by label, unless X has the default index.
        sample_weight
            A weight for each row, matched to X as y is. Whole numbers count how often each row
            occurs. Any others are sampling weights, whose scale does not matter.

        Returns
        -------
        self
            This model.

        Raises
        ------
        ValueError
            If X is empty or has values that the model does not take, if labels are missing, if
            `priors` do not fit the labels, or if the kernel has order 4 or 6.
        """
        with unchanged_on_failure(self):
            settings = self._settings()
            columns, rows = self._read(X, reset=True)
            y = align_to_features(y, row_index(X), "y")
            sample_weight = align_to_features(sample_weight, row_index(X), "sample_weight")
            self.classes_, classes = _read_classes(y, sample_weight, rows, type(self).__name__)
            self.class_prior_ = _read_priors(self.priors, self.classes_.tolist(), classes.shares)
            self._fit_densities(columns, classes, settings)
        return self

    def _read(self, X: Any, reset: bool) -> tuple[list[Any], int]:
        """Check X, and return its columns and its number of rows."""
        X = collect(X)
        named = frame_columns(X)
        if named is None:
            X = self._check_matrix(X if sparse.issparse(X) else as_given(X, "X"))
            names, columns = None, list(X.T)
        else:
            names, columns = [name for name, _ in named], [column for _, column in named]
            if not columns or not len(columns[0]):
                raise ValueError("X is empty. Pass at least one row and one column.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        self._check_order(names, reset)
        return columns, len(columns[0])

    def _check_order(self, names: list[Any] | None, reset: bool) -> None:
        """scikit-learn checks the names of columns only if they are all strings, of some frames."""
        if reset:
            self._names = names
        elif names and self._names and names != self._names:
            raise ValueError(
                f"X has the columns {names}. Pass the feature names of fit: {self._names}."
            )

    def _settings(self) -> Settings:
        kernel, smoothing = as_kernel(self.kernel), check_number("smoothing", self.smoothing)
        if kernel.order > 2:
            raise ValueError(
                f"A kernel of order {kernel.order} takes negative values, which cannot be "
                "likelihoods. Use a kernel of order 2."
            )
        if smoothing < 0:
            raise ValueError(f"smoothing is {smoothing}. Pass 0 or more.")
        adjust = check_number("adjust", self.adjust, 0)
        return Settings(self.bandwidth, adjust, kernel, smoothing, read_runner(self.workers))

    def _scores(self, X: Any) -> Floats:
        """Log posteriors less the highest of each column; the priors' where all are 0."""
        check_is_fitted(self)
        with np.errstate(divide="ignore"):
            priors = np.log(self.class_prior_)[:, None]
        scores = self._log_likelihoods(X)
        scores += priors
        highest = scores.max(axis=0)
        ruled_out = np.flatnonzero(highest == -np.inf)
        scores[:, ruled_out], highest[ruled_out] = priors, priors.max()
        scores -= highest
        return scores

    def predict(self, X: Table) -> Array:
        """Give the most probable class of each row.

        Parameters
        ----------
        X
            Rows with the features that `fit` saw, in the same order.

        Returns
        -------
        ndarray
            One of `classes_` for each row.

        Raises
        ------
        NotFittedError
            If `fit` has not been called.
        ValueError
            If the columns are not those that `fit` saw.
        """
        best = self._scores(X).argmax(axis=0)
        return self.classes_[best]

    def score(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            The weighted share of the rows whose label is predicted.
        """
        y = align_to_features(y, row_index(X), "y")
        sample_weight = align_to_features(sample_weight, row_index(X), "sample_weight")
        return super().score(X, y, sample_weight)

    def predict_proba(self, X: Table) -> Floats:
        """Give the posterior probability of each class.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray
            An array of shape (rows, classes), in the order of `classes_`. A row at which every
            class has density 0 gets the priors.
        """
        scores = self._scores(X)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return scores.T

    def predict_log_proba(self, X: Table) -> Floats:
        """Give the logarithms of `predict_proba`, which stay finite where it underflows.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray
            An array of shape (rows, classes), in the order of `classes_`.
        """
        scores = self._scores(X)
        scores -= np.log(np.exp(scores).sum(axis=0))
        return scores.T


def _read_classes(y: Any, sample_weight: Any, rows: int, name: str) -> tuple[Array, Classes]:
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    y = column_or_1d(fill_gaps(as_given(y, "y")), warn=True)
    if len(y) != rows:
        raise ValueError(f"y has {len(y):,} labels for {rows:,} rows. Pass one for each row.")
    codes, found = factorize(y, "y")
    labels = np.fromiter(found, y.dtype)
    missing = np.count_nonzero(codes < 0)
    if missing or (y.dtype.kind == "f" and np.isinf(labels).any()):
        raise ValueError(f"y has NaN, missing or infinite labels ({missing:,} missing). Drop them.")
    if y.dtype.kind in "fc":
        check_classification_targets(y)
    weights = None
    if sample_weight is not None:
        weights, _, _ = read_weights(sample_weight, "sample_weight", rows, False)
        if not weights.any():
            raise ValueError("Every sample_weight is zero. Pass at least one positive weight.")
        codes = np.where(weights > 0, codes, -1)
    order = np.arange(len(labels))
    with suppress(TypeError):  # labels that cannot be compared keep the order they came in
        order = np.argsort(labels)
    members = {k: np.flatnonzero(codes == k) for k in order}
    members = {k: index for k, index in members.items() if len(index)}
    return labels[list(members)], Classes.of(list(members.values()), weights)


def _read_priors(priors: Any, labels: list[Any], observed: Floats) -> Floats:
    if priors is None:
        return observed
    by_label = isinstance(priors, Mapping)
    if is_instance(priors, "pandas", "Series"):
        by_label = not is_default(priors.index) or set(labels) <= set(priors.index)
    given = dict(priors.items()) if by_label else {}
    shares = as_array(list(given.values()) if by_label else priors, "priors").astype(float)
    complete = set(labels) <= set(given) if by_label else shares.shape == observed.shape
    if not (complete and (shares >= 0).all() and np.isclose(shares.sum(), 1)):
        raise ValueError(
            f"priors is {priors!r}. Pass {len(labels)} shares that add up to 1, for the labels "
            f"{labels}: in that order, or by label."
        )
    if not by_label:
        return shares
    # A fold of cross-validation may lack a class, and the rest then keep their odds.
    shares = np.array([given[label] for label in labels], float)
    if not shares.any():
        raise ValueError(f"priors is 0 for all of the labels {labels}. Give one of them a share.")
    return shares / shares.sum()
