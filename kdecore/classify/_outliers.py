"""Outliers, as the rows at which the density of the others is least."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kdecore._api.kde import KDE
from kdecore._api.types import Bandwidth, Table
from kdecore._input.arguments import per_column
from kdecore._input.arrays import fill_gaps
from kdecore._input.checks import check_number, unchanged_on_failure
from kdecore._input.tables import collect
from kdecore._native.arrays import Array, Floats

# The threshold comes from at most so many rows, or enough to have FLAGGED_ROWS under it. The share
# that it flags is then right to about 3% of itself.
THRESHOLD_ROWS, FLAGGED_ROWS = 20_000, 1000
LOWEST_SCORE = -1e300  # in place of minus infinity, which scikit-learn's metrics refuse


class KDEOutlierDetector(OutlierMixin, BaseEstimator):
    """Flag the rows at which a kernel density estimate is lowest.

    In many columns a row's own kernel outweighs all the others, so a training row is always scored
    with itself left out. Training rows and new ones are then flagged at the same rate.

    Parameters
    ----------
    contamination
        The share of rows like the training rows to flag, above 0 and up to 0.5.
    bandwidth, adjust, workers
        As for `KDE`.

    Attributes
    ----------
    kde_
        The estimate, of the columns that vary. A new value in any other column is an outlier.
    offset_
        The score under which a row is flagged.

    Examples
    --------
    >>> model = KDEOutlierDetector(0.25, bandwidth=1).fit([[0], [1], [2], [9]])
    >>> model.predict([[1.5], [9], [20]]).tolist()
    [1, -1, -1]
    """

    def __init__(
        self,
        contamination: float = 0.1,
        *,
        bandwidth: Bandwidth = "auto",
        adjust: float = 1.0,
        workers: int | None = None,
    ) -> None:
        self.contamination, self.bandwidth = contamination, bandwidth
        self.adjust, self.workers = adjust, workers

    def _read(self, X: Any, reset: bool) -> Floats:
        X = fill_gaps(X) if np.ma.is_masked(X) else collect(X)
        least = 2 if reset else 1
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_min_samples=least)

    def fit(self, X: Table, y: Any = None) -> Self:
        """Estimate the density, and the threshold. If that fails, the model stays as it was.

        Parameters
        ----------
        X
            Numbers, with none missing: an array of shape (rows, features), or a data frame.
        y
            It is ignored.

        Returns
        -------
        self
            This model.

        Raises
        ------
        ValueError
            If there are under two different rows, or `contamination` is out of its range.
        """
        share = check_number("contamination", self.contamination, 0)
        if share > 0.5:
            raise ValueError(f"contamination is {share:g}. Pass a share of up to 0.5.")
        with unchanged_on_failure(self):
            rows = self._read(X, reset=True)
            self._varies, self._first_row = np.ptp(rows, axis=0) > 0, rows[0].copy()
            if not self._varies.any():
                raise ValueError("All rows of X are equal. Pass rows that vary.")
            names = list(getattr(self, "feature_names_in_", range(rows.shape[1])))
            used, bandwidth = np.flatnonzero(self._varies).tolist(), self.bandwidth
            if not isinstance(bandwidth, str):
                bandwidth = np.array(per_column("bandwidth", bandwidth, names))[used]
            columns = {names[j]: rows[:, j] for j in used}
            self.kde_ = KDE(columns, bandwidth, adjust=self.adjust, workers=self.workers)
            keys = _row_keys(rows[:, used])
            self._order = np.argsort(keys)
            self._keys = keys[self._order]
            # The keys are as good as random, and do not depend on the rows' order.
            stride = max(int(len(rows) / max(THRESHOLD_ROWS, FLAGGED_ROWS / share)), 1)
            self.offset_ = float(np.quantile(self._left_out(self._order[::stride]), share))
        return self

    def _left_out(self, rows: Array) -> Floats:
        return np.maximum(self.kde_._density.loo_logpdf(rows), LOWEST_SCORE)

    def score_samples(self, X: Table) -> Floats:
        """Give each row's log density. Lower scores are more outlying.

        Parameters
        ----------
        X
            Rows with the features that `fit` saw. One that equals a training row is taken for it.

        Returns
        -------
        ndarray
            A score for each row.
        """
        check_is_fitted(self)
        rows = self._read(X, reset=False)
        x, scores = rows[:, self._varies], np.empty(len(rows))
        places = np.searchsorted(self._keys, keys := _row_keys(x)).clip(max=len(self._keys) - 1)
        is_known = self._keys[places] == keys
        if is_known.any():
            scores[is_known] = self._left_out(self._order[places[is_known]])
        scores[~is_known] = self.kde_.logpdf(x[~is_known]).ravel()
        is_impossible = (rows != self._first_row)[:, ~self._varies].any(axis=1)
        return np.where(is_impossible, LOWEST_SCORE, np.maximum(scores, LOWEST_SCORE))

    def decision_function(self, X: Table) -> Floats:
        """Give each row's score less `offset_`, which is negative for an outlier.

        Parameters
        ----------
        X
            As for `score_samples`.

        Returns
        -------
        ndarray
            A value for each row.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Array:
        """Say which rows are outliers.

        Parameters
        ----------
        X
            As for `score_samples`.

        Returns
        -------
        ndarray
            -1 for an outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)


def _row_keys(rows: Floats) -> Array:
    """A hash of 64 bits, which two different rows share by a chance that can be ignored."""
    keys = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        keys ^= (column + 0.0).view(np.uint64)  # adding 0 makes -0 the same as 0
        for _ in range(2):  # the shifts bring high bits down, and an odd factor takes low ones up
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(0x9E3779B97F4A7C15)
    return keys
