"""The adaptive estimate of two columns."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kdecore as kc


def banana(n, seed=0):
    a, b = np.random.default_rng(seed).normal(size=(2, n))
    return np.c_[a, a * a + 0.4 * b]


def spike(n, seed=0):
    x = np.random.default_rng(seed).normal(size=(n, 2))
    x[::4] = 0.5 + 0.1 * x[::4]
    return x


def spike_pdf(x):
    return 0.75 * stats.norm.pdf(x).prod(axis=1) + 0.25 * stats.norm.pdf(x, 0.5, 0.1).prod(axis=1)


def absolute_error(kde, x, truth):
    """From draws of the true density, and its heights there."""
    return 2 * np.maximum(1 - kde.pdf(x) / truth, 0).mean()


def test_it_is_closer_to_the_truth_than_the_plug_in(build):
    data, new = spike(5000), spike(20_000, 1)
    errors = [absolute_error(kc.KDE(data, h), new, spike_pdf(new)) for h in ("adaptive", "plugin")]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize("options", [{}, {"transform": "log"}, {"period": [3, None]}])
def test_every_method_describes_one_distribution(options):
    data = np.exp(banana(2000) / 8) if "transform" in options else banana(2000)
    kde = kc.KDE(data, "adaptive", **options)
    draws = kde.sample(100_000, rng=0)
    at = draws[:10]
    assert_allclose(kde.cdf(at), (draws[:, None] <= at).all(axis=2).mean(axis=0), atol=0.006)
    assert_allclose(kde.sf(at), (draws[:, None] > at).all(axis=2).mean(axis=0), atol=0.006)
    assert (kde.pdf(draws) > kde.levels(0.7)).mean() == pytest.approx(0.7, abs=0.006)
    assert_allclose(kde.mean(), draws.mean(axis=0), atol=0.02)
    slopes = [(kde.pdf(at + step) - kde.pdf(at - step)) / 2e-7 for step in 1e-7 * np.eye(2)]
    assert_allclose(kde.derivative(at), np.transpose(slopes), atol=1e-4)
    assert_allclose(kde.marginal([1, 0]).pdf(at[:, ::-1]), kde.pdf(at))
    assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(at), kde.pdf(at))
    assert kde.local_bandwidth(at).shape == (10, 2) and kde.loo_logpdf().shape == (2000,)


@pytest.mark.parametrize("given", [0, 1])
def test_the_joint_density_is_a_marginal_times_a_conditional(given):
    kde, x = kc.KDE(banana(2000), "adaptive"), np.linspace(-1, 3, 9)
    for value in (0.7, 50):
        points = np.insert(x[:, None], given, value, axis=1)
        product = kde.marginal(given).pdf(value) * kde.conditional({given: value}).pdf(x)
        assert_allclose(product, kde.pdf(points), rtol=1e-9)


@pytest.mark.parametrize("bounds", [None, [(0, None), (0, 1)]])
def test_there_is_no_droop_at_an_edge_or_a_corner(bounds):
    r = np.random.default_rng(0)
    kde = kc.KDE(np.c_[r.exponential(size=20_000), r.random(20_000)], "adaptive", bounds=bounds)
    assert_allclose(kde.pdf([[0.001, 0.5], [0.001, 0.001], [1, 0.999]]), [1, 1, 1 / np.e], 0.06)
    assert (kde.logpdf([-1, 0.5]) == -np.inf) == (bounds is not None)


def test_weights_rounding_and_repeats():
    x, new = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    truth = stats.norm.pdf(new).prod(axis=1)
    weighted = kc.KDE(x - [0.5, 0], "adaptive", weights=np.exp(x[:, 0] / 2))
    assert absolute_error(weighted, new, truth) < 0.05
    assert absolute_error(kc.KDE((4 * x).round() / 4, "adaptive"), new, truth) < 0.05
    assert absolute_error(kc.KDE(x[:2000].repeat(10, axis=0), "adaptive"), new, truth) < 0.1


@pytest.mark.parametrize("n", [3000, 600_000])
def test_units_and_streaming_do_not_matter(n):
    data, at, units = spike(n), spike(200, 1), np.array([1e-5, 370])
    heights = kc.KDE(data, "adaptive").pdf(at)
    scaled = kc.KDE(data * units, "adaptive").pdf(at * units) * units.prod()
    streamed = kc.KDE(iter(np.array_split(data, 3)), "adaptive").pdf(at)
    assert_allclose([scaled, streamed], [heights, heights], atol=0.02 * heights.max())


@pytest.mark.parametrize(
    "data", [[[0, 1], [2, 5]], [[0, 0], [1, 1], [2, 2]], [[0, 1]] * 9 + [[1, 0]] * 9]
)
def test_a_few_rows_give_a_distribution(data):
    kde = kc.KDE(data, "adaptive")
    assert np.isfinite(kde.logpdf(data)).all() and kde.cdf([np.inf, np.inf]) == pytest.approx(1)


def awkward_pairs(n=3000):
    r = np.random.default_rng(0)
    z, waits = r.normal(size=(n, 2)), r.exponential(10, n)
    return {
        "a rounded ridge into a corner": np.floor(waits)[:, None] + [0, 1] * (z > 0),
        "a ridge that narrows to a corner": waits[:, None] * np.exp([0, 0.1] * z),
        "a far outlier": np.vstack([z, [1e6, 1e6]]),
        "a pile at an end": np.c_[waits * (z[:, 0] > 0), z[:, 1]],
        "a rare yes": np.c_[z[:, 0] > 1.3, z[:, 1]],
    }


@pytest.mark.parametrize("name", awkward_pairs(9))
def test_the_marginals_hold_the_datas_mass(name):
    data = awkward_pairs()[name]
    kde = kc.KDE(data, "adaptive")
    for j, x in enumerate(data.T):
        at = np.floor(np.quantile(x, [0.1, 0.6, 0.95])) + 0.5
        assert_allclose(kde.marginal(j).cdf(at), (x[:, None] <= at).mean(axis=0), atol=0.04)


def test_a_rounded_column_under_a_log_or_a_period():
    r = np.random.default_rng(0)
    kde = kc.KDE(r.lognormal(size=(3000, 2)).round(1) + 0.1, "adaptive", transform="log")
    assert kde.marginal(0).cdf(1e-3) < 1e-4
    week = kc.KDE(
        np.c_[r.integers(7, size=9000), r.normal(size=9000)], "adaptive", period=[7, None]
    )
    assert_allclose(7 * week.marginal(0).pdf([0, 1, 6.5]), 1, rtol=0.05)


def test_two_rows_are_enough_and_an_absurd_one_is_refused():
    assert kc.KDE([[0, 0], [1, 1]], "adaptive").pdf([0.5, 0.5]) > 0
    with pytest.raises(ValueError, match="too far"):
        kc.KDE(np.vstack([banana(99), [1e300, 0]]), "adaptive")
