"""A joint density for each class."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from kdecore._api.files import State
from kdecore._api.sketch_file import restore_axis
from kdecore._api.states import axis_state
from kdecore._input.arrays import fill_gaps
from kdecore._input.axes import Axis, as_array
from kdecore._native.arrays import Array, Floats
from kdecore.classify._bayes import BayesClassifier
from kdecore.classify._classes import Classes
from kdecore.classify._densities import Densities, Settings
from kdecore.classify._fitting import fit_densities
from kdecore.classify._powers import MAX_JOINT_POWER, choose_powers
from kdecore.classify._trial import Trial

MAX_TRIAL_PAIRS = 2**26  # trial rows times all rows, as one bandwidth's sums may visit every pair


class KDEClassifier(BayesClassifier):
    """Bayes' rule with a joint kernel density estimate for each class.

    Features must be numbers, with none missing.

    Parameters
    ----------
    bandwidth
        "auto" gives all classes the same bandwidths, and shrinks the evidence, both by left-out log
        loss. Any other rule of `select_bandwidth` is applied within each class. Or a number, for
        all features or for each; a dict or a pandas series gives the numbers by name.
    adjust, workers
        As for `KDE`.
    kernel
        A `Kernel` of order 2, or its name.
    priors
        The classes' shares, in the order of `classes_`, or by label in a dict or a pandas series.
        None takes them from the data.
    smoothing
        How many observations from the pooled density are added to each class, so that a region with
        no data cannot rule a class out. 0 is the textbook rule, with no shrinkage.

    Attributes
    ----------
    classes_, class_prior_
        The labels, and their prior probabilities.
    bandwidths_
        The bandwidths in use, of shape (classes, features).

    See Also
    --------
    KernelNaiveBayes : Classify with many features, categories or missing values.

    Examples
    --------
    >>> model = KDEClassifier(0.5).fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5], [3.5]]).tolist()
    ['a', 'b']
    """

    _IN_STATE = ("_axes", "_densities")

    def _state(self) -> State:
        if not hasattr(self, "_densities"):
            return {}
        return {"axes": [axis_state(axis) for axis in self._axes], **self._densities.state()}

    def _restore(self, state: State) -> None:
        if "axes" in state:
            self._axes = [restore_axis(entry) for entry in state["axes"]]
            self._densities = Densities.restore(state)

    def _check_matrix(self, X: Any) -> Array:
        filled = fill_gaps(X) if np.ma.is_masked(X) else X
        return check_array(filled, ensure_all_finite=False, estimator=self)

    def _read(self, X: Any, reset: bool) -> tuple[list[Any], int]:
        columns, rows = super()._read(X, reset)
        columns = [as_array(column, "X") for column in columns]
        if not all(np.isfinite(column).all() for column in columns):
            raise ValueError(
                "X has NaN or infinite values. Remove those rows, or use KernelNaiveBayes, which "
                "skips missing values."
            )
        return columns, rows

    def _fit_densities(self, columns: list[Any], classes: Classes, settings: Settings) -> None:
        names = self._names or [None] * len(columns)
        self._axes = list(map(Axis.of, columns, names, strict=True))
        encoded, trial = self._encode(columns), None
        if settings.is_automatic:
            trial = Trial.draw(encoded, classes, MAX_TRIAL_PAIRS // len(encoded[0]))
        self._densities, terms = fit_densities(encoded, self._axes, classes, settings, trial)
        if trial is not None and terms is not None:
            self._densities.power = choose_powers(terms[None], trial, MAX_JOINT_POWER).item()
        self.bandwidths_ = self._densities.bandwidths

    def _encode(self, columns: list[Any]) -> list[Any]:
        return [axis.encode(column, "X") for axis, column in zip(self._axes, columns, strict=True)]

    def _log_likelihoods(self, X: Any) -> Floats:
        columns, _ = self._read(X, reset=False)
        return self._densities.logs(np.array(self._encode(columns), dtype=float))
