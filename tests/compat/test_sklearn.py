"""`compat.KernelDensity` beside brute force and scikit-learn's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp
from sklearn import neighbors
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kdecore as kc
from kdecore.compat import KernelDensity

RNG = np.random.default_rng(0)
ROWS, WEIGHTS = RNG.standard_t(5, (3000, 3)) / 4, RNG.random(3000)
LOG_PROFILES = {
    "gaussian": lambda u: -u * u / 2,
    "exponential": lambda u: -u,
    "tophat": lambda u: np.log(u < 1, dtype=float),
    "linear": lambda u: np.log((1 - u).clip(0)),
    "epanechnikov": lambda u: np.log((1 - u * u).clip(0)),
    "cosine": lambda u: np.log(np.cos(np.pi / 2 * u) * (u < 1)),
}


@parametrize_with_checks([KernelDensity(), KernelDensity(kernel="exponential")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", LOG_PROFILES)
@pytest.mark.parametrize(
    ("metric", "d"),
    [("euclidean", 1), ("euclidean", 3), ("manhattan", 3), ("chebyshev", 2), ("haversine", 2)],
)
def test_against_brute_force(kernel, metric, d, build):
    rows, queries = ROWS[:, :d].clip(-1.5, 1.5), (2 * ROWS[:400, :d] + 0.01).clip(-1.5, 1.5)
    options = {"bandwidth": 0.1, "kernel": kernel, "metric": metric}
    peak = KernelDensity(**options).fit(rows[:1]).score_samples(rows[:1])
    with np.errstate(divide="ignore"):
        terms = LOG_PROFILES[kernel](pairwise_distances(queries, rows, metric) / 0.1)
        expected = peak + logsumexp(terms, axis=1, b=WEIGHTS / WEIGHTS.sum())
    model = KernelDensity(**options).fit(rows, sample_weight=WEIGHTS)
    assert_allclose(model.score_samples(queries), expected, atol=1e-8)  # by the tree
    assert_allclose(model.score_samples(queries[:2]), expected[:2], atol=1e-8)  # directly
    loose = KernelDensity(rtol=1e-3, **options).fit(rows, sample_weight=WEIGHTS)
    assert_allclose(loose.score_samples(queries), expected, atol=1e-3)
    if kernel != "cosine" or d % 2:
        assert_allclose(
            peak, neighbors.KernelDensity(**options).fit(rows[:1]).score_samples(rows[:1])
        )


@pytest.mark.parametrize("kernel", LOG_PROFILES)
def test_each_kernel_integrates_to_one_in_the_plane(kernel):
    r = (np.arange(30_000) + 0.5) / 1000
    heights = np.exp(KernelDensity(kernel=kernel).fit([[0, 0]]).score_samples(np.c_[r, 0 * r]))
    assert_allclose(2 * np.pi * r @ heights / 1000, 1, rtol=1e-5)


@pytest.mark.parametrize("d", [1, 2])
def test_a_tophat_leaves_out_its_edge(d):
    rows = RNG.integers(5, size=(200, d))
    ours, theirs = (
        kind(kernel="tophat").fit(rows) for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert_allclose(ours.score_samples(rows), theirs.score_samples(rows))


@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
def test_draws(kernel):
    options = {"kernel": kernel, "bandwidth": 0.05}
    ours, theirs = (kind(**options).fit(ROWS) for kind in (KernelDensity, neighbors.KernelDensity))
    assert_allclose(ours.sample(9, 1), theirs.sample(9, 1))
    law = stats.chi(2) if kernel == "gaussian" else stats.beta(2, 1)
    for metric in "manhattan", "chebyshev", "haversine":
        centre = [[1.55, 3.1]]  # beside the pole and the date line
        draws = KernelDensity(metric=metric, **options).fit(centre).sample(2000, 0)
        distances = pairwise_distances(draws, centre, metric).ravel() / 0.05
        assert stats.kstest(distances, law.cdf).pvalue > 0.01


@pytest.mark.parametrize("rule", ["auto", "adaptive", "normal_reference"])
def test_kdecores_rules(rule):
    rows = ROWS[:, :2] * [1, 100]
    model = KernelDensity(bandwidth=rule).fit(rows)
    assert_allclose(model.score_samples(rows), kc.KDE(rows, rule).logpdf(rows), atol=1e-3)
    assert model.sample(3).shape == (3, 2)


def test_a_rule_gives_other_kernels_the_same_spread():
    rows = ROWS[:, :2] * [1, 100]
    model = KernelDensity(bandwidth="auto", kernel="epanechnikov").fit(rows)
    assert_allclose(model.bandwidth_, kc.select_bandwidth(rows) * np.sqrt(6))
    plain = KernelDensity(kernel="epanechnikov").fit(rows / model.bandwidth_)
    expected = plain.score_samples(rows / model.bandwidth_) - np.log(model.bandwidth_).sum()
    assert_allclose(model.score_samples(rows), expected, atol=1e-8)


def test_a_rule_does_not_depend_on_the_date_line():
    places = ROWS[:, :2] / 5 + [0.5, np.pi]
    wrapped = np.where(places > np.pi, places - 2 * np.pi, places)
    one, other = (
        KernelDensity(bandwidth="auto", metric="haversine").fit(x) for x in (places, wrapped)
    )
    assert_allclose(one.bandwidth_, other.bandwidth_, rtol=1e-6)


def test_point_masses_are_refused():
    with pytest.raises(ValueError, match="point masses"):
        KernelDensity(bandwidth="adaptive").fit(RNG.poisson(3, (500, 1)))


def test_in_a_search_and_a_pickle():
    steps = make_pipeline(StandardScaler(), KernelDensity(kernel="exponential"))
    search = GridSearchCV(steps, {"kerneldensity__bandwidth": [0.001, 0.2, 10]}).fit(ROWS[:300])
    assert search.best_params_ == {"kerneldensity__bandwidth": 0.2}
    scores, model = search.score_samples(ROWS), search.best_estimator_
    assert model[-1].tree_.data.shape == (300, 3)
    stored = pickle.dumps(model)
    assert b"kdecore._" not in stored and b"compat._" not in stored
    assert_array_equal(pickle.loads(stored).score_samples(ROWS), scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "canberra"}, "'canberra'.* not supported"),
        ({"metric": "minkowski", "metric_params": {"p": 3}}, "not supported"),
        ({"metric": "haversine"}, "3 columns"),
        ({"kernel": "box"}, "kernel is 'box'"),
        ({"bandwidth": "adaptive", "kernel": "tophat"}, "needs kernel"),
        ({"rtol": -1}, "0 or more"),
    ],
)
def test_a_refusal_changes_nothing(options, message):
    model = KernelDensity().fit(ROWS[:, :2])
    before = model.score(ROWS[:9, :2])
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(ROWS)
    assert model.score(ROWS[:9, :2]) == before
