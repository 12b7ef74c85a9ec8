"""The outlier detector flags its stated share, of training rows and of new ones."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.utils.estimator_checks import parametrize_with_checks

from kdecore.classify import KDEOutlierDetector

RNG = np.random.default_rng(0)


@parametrize_with_checks([KDEOutlierDetector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rows", "bandwidth"),
    [
        (RNG.normal(size=(8000, 20)), "auto"),
        (RNG.lognormal(size=(8000, 5)), "auto"),
        (RNG.normal(size=(8000, 4)).round(), "auto"),
        (RNG.normal(size=(8000, 3)) @ [[1, 1, 1], [0, 0.01, 0], [0, 0, 1]], "auto"),
        (RNG.standard_t(2, (8000, 2)), "adaptive"),
        (RNG.lognormal(size=(120_000, 1)), "auto"),
    ],
    ids=["20 columns", "skewed", "tied", "collinear", "adaptive", "long"],
)
def test_the_share_that_is_flagged(rows, bandwidth):
    seen, new = np.split(rows, 2)
    model = KDEOutlierDetector(0.05, bandwidth=bandwidth).fit(seen)
    assert abs(np.mean(model.predict(seen) == -1) - 0.05) < 0.004
    assert abs(np.mean(model.predict(new) == -1) - 0.05) < 0.015  # three standard errors


def test_scores_are_log_densities_with_the_row_left_out():
    rows = RNG.normal(size=(50, 3))
    model = KDEOutlierDetector(bandwidth=0.5).fit(rows)
    kernels = norm.pdf(rows[:, None], rows, 0.5).prod(axis=2)
    left_out = (kernels.sum(axis=1) - kernels.diagonal()) / 49
    assert_allclose(model.score_samples(rows[::-1]), np.log(left_out)[::-1], atol=1e-4)
    assert_allclose(model.score_samples(rows + 1e-9), np.log(kernels.mean(axis=1)), atol=1e-4)
    stored = pickle.dumps(model)
    assert b"kdecore._" not in stored
    assert_array_equal(pickle.loads(stored).score_samples(rows), model.score_samples(rows))


def test_a_new_value_in_a_constant_column_is_an_outlier_and_a_failed_fit_changes_nothing():
    model = KDEOutlierDetector().fit(np.c_[RNG.normal(size=100), np.ones(100)])
    with pytest.raises(ValueError, match="All rows"):
        model.fit(np.ones((9, 3)))
    assert model.predict([[0, 1], [0, 2]]).tolist() == [1, -1]
