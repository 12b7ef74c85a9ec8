"""Bounds, periods and transforms, through every method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import kdecore as kc
import oracle

WALLS = [{"bounds": (0, None)}, {"bounds": (None, 2)}, {"bounds": (0, 2)}, {"period": 2}]
SUPPORTS = [*WALLS, {"transform": "log"}, {"transform": "logit", "bounds": (0, 2)}]


def data_of(n):
    return 2 * np.random.default_rng(0).beta(0.8, 1.2, n)


@pytest.mark.parametrize(("n", "h"), [(300, 0.1), (300, 1.1), (20_000, 0.1)])
@pytest.mark.parametrize("name", ["gaussian", "epanechnikov", "uniform"])
@pytest.mark.parametrize("support", WALLS, ids=str)
def test_walls_add_the_images(support, name, n, h):
    data, x = data_of(n), np.array([0, 0.01, 0.13, 1, 1.95, 2])
    copies = oracle.images(data, **support, depth=10 if h > 1 else 2)
    everything = np.concatenate(copies)
    exact = len(copies) * oracle.pdf(everything, x, h, name)
    below = len(copies) * oracle.cdf(everything, x, h, name)
    below -= below[0] * (support != {"bounds": (None, 2)})
    for method in ("direct", "binned"):
        kde = kc.KDE(data, h, kernel=name, method=method, **support)
        assert_allclose(kde.pdf(x), exact, rtol=0, atol=1e-6 * exact.max())
        assert_allclose(kde.logpdf(x), np.log(exact), rtol=0, atol=1e-4)
        assert_allclose(kde.cdf(x), below, rtol=0, atol=1e-6)
        assert_allclose(kde.sf(x), 1 - below, rtol=0, atol=1e-6)


@pytest.mark.parametrize("support", WALLS, ids=str)
def test_logs_and_tails_far_from_the_data(support):
    data, h = 0.5 + 0.2 * data_of(20_000), 0.04
    x = np.array([0.001, 0.2, 1.5, 1.9, 2 - 1e-6])
    copies = oracle.images(data, **support, depth=2)
    kde = kc.KDE(data, h, **support)
    exact = oracle.logpdf(np.concatenate(copies), x, h) + np.log(len(copies))
    assert_allclose(kde.logpdf(x), exact, rtol=0, atol=1e-4)
    for start in x[2:]:
        t = np.linspace(start, 3 if support == {"bounds": (0, None)} else 2, 100_001)
        assert_allclose(kde.sf(start), np.trapezoid(np.exp(kde.logpdf(t)), t), rtol=2e-4)


@pytest.mark.parametrize("name", ["gaussian", "biweight"])
@pytest.mark.parametrize("support", SUPPORTS, ids=str)
def test_every_method_sees_one_distribution(support, name):
    data = data_of(400).clip(0.01, 1.99)
    kde = kc.KDE(data, 0.3, kernel=name, **support)
    x, f = kde.grid()
    assert np.trapezoid(f, x) == pytest.approx(1, abs=1e-3)
    mean = np.trapezoid(x * f, x)
    assert_allclose(
        [kde.mean(), kde.var()], [mean, np.trapezoid((x - mean) ** 2 * f, x)], rtol=3e-3
    )
    q = np.array([1e-9, 0.01, 0.3, 0.9, 1 - 1e-5])
    assert_allclose(kde.cdf(kde.ppf(q)), q, rtol=1e-4, atol=1e-6)
    assert stats.kstest(kde.sample(5000, rng=0), kde.cdf).pvalue > 0.001
    t, step = np.array([0.05, 0.4, 1.7]), 1e-6
    exact = kc.KDE(data, 0.3, kernel=name, method="direct", **support)
    assert_allclose(kde.pdf(t), (exact.cdf(t + step) - exact.cdf(t - step)) / (2 * step), rtol=1e-5)
    for order, below in ((1, exact.pdf), (2, exact.derivative)):
        slope = (below(t + step) - below(t - step)) / (2 * step)
        assert_allclose(kde.derivative(t, order), slope, rtol=1e-4, atol=1e-4)
    assert kde.pdf(kde.modes()).max() == pytest.approx(f.max(), rel=2e-3)
    band = kde.confidence_band(t, method="asymptotic", bias="ignore", simultaneous=False)
    terms = np.array([kc.KDE([row], 0.3, kernel=name, **support).pdf(t) for row in data])
    assert_allclose(band.standard_error, terms.std(axis=0) / 20, rtol=1e-4)
    others = kc.KDE(data[1:], 0.3, kernel=name, **support)
    assert kde.loo_logpdf()[0] == pytest.approx(others.logpdf(data[0]), abs=1e-4)


@pytest.mark.parametrize("support", SUPPORTS[2:3] + SUPPORTS[5:], ids=str)
def test_the_density_is_zero_outside(support):
    kde, x = kc.KDE(data_of(100), **support), [-np.inf, -1, np.nan, 3, np.inf]
    assert_allclose(kde.pdf(x), [0, 0, np.nan, 0, 0])
    assert_allclose(kde.derivative(x), [0, 0, np.nan, 0, 0])
    assert_allclose(kde.logpdf(x), [-np.inf, -np.inf, np.nan, -np.inf, -np.inf])
    assert_allclose(kde.cdf(x), [0, 0, np.nan, 1, 1], atol=1e-9)
    assert_allclose(kde.ppf([0, 1]), [0, 2])
    assert not kde.confidence_band([-1, 3], rng=0).upper.any()
    x, f = kde.grid(range=(-1, 3))
    assert np.trapezoid(f, x) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("n", [500, 30_000])
def test_transforms_carry_the_jacobian(n):
    y = 2 * oracle.normal(n)
    t = np.linspace(-9, 7, 40)
    plain = oracle.pdf(y, t, 0.2)
    for name, inverse, slope in (
        ("log", np.exp, np.exp(t)),
        ("logit", expit, expit(t) * expit(-t)),
    ):
        values = kc.KDE(inverse(y), 0.2, transform=name).pdf(inverse(t))
        assert_allclose(values, plain / slope, rtol=0, atol=1e-6 * (plain / slope).max())
    assert kc.select_bandwidth(expit(y), transform="logit") == pytest.approx(
        kc.select_bandwidth(logit(expit(y)))
    )


def test_auto_is_smooth_and_right_at_the_edge_of_exponential_data():
    data = np.random.default_rng(0).exponential(size=20_000)
    kde, x = kc.KDE(data, bounds=(0, None)), np.linspace(0, 3, 100)
    assert kde.bandwidth > 2 * kc.select_bandwidth(data)
    # Reflection leaves a bias of 0.8 h times the slope at the edge, and the sd there is 0.018.
    assert_allclose(kde.pdf(x), np.exp(-x), rtol=0, atol=0.8 * kde.bandwidth + 0.04)
    assert kde.bandwidth < 0.1


@pytest.mark.parametrize("n", [600, 40_000])
@pytest.mark.parametrize("rule", ["auto", "nrd0", "sj", "ucv", "lcv"])
def test_the_periods_origin_does_not_change_the_bandwidth(rule, n):
    angles = np.random.default_rng(0).vonmises(0, 2, n)
    found = [kc.select_bandwidth(angles + turn, rule, period=2 * np.pi) for turn in (0, 2, np.pi)]
    assert_allclose(found, found[0], rtol=1e-3)


@pytest.mark.parametrize("rule", ["sj", "dpi", "ucv"])
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
@pytest.mark.parametrize("support", WALLS[2:], ids=str)
def test_selectors_with_walls_agree_with_exact_sums(support, kernel, rule):
    found = [
        kc.select_bandwidth(data_of(300), rule, kernel=kernel, method=method, **support)
        for method in ("direct", "auto")
    ]
    assert_allclose(*found, rtol=1e-3)


@pytest.mark.parametrize("support", WALLS[2:], ids=str)
@pytest.mark.parametrize("data", [2 * np.random.default_rng(0).random(30_000), np.arange(24) / 12])
def test_flat_data_get_a_flat_estimate(data, support):
    assert_allclose(kc.KDE(data, **support).pdf([0, 0.7, 2]), 0.5, rtol=0.15)


def test_a_period_wraps_data_and_queries():
    kde = kc.KDE([-1.0, 25], 1, period=24)
    assert_allclose(kde.pdf([0, 24, -48]), stats.norm.pdf(1))
    assert_allclose(kc.KDE([23.5, 0.5], 1, period=24, bounds=(-12, None)).modes(), [0], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0.5, None)}, "2 of 4 values in the data are outside the bounds"),
        ({"transform": "log"}, "2 of 4 values .* not positive"),
        ({"transform": "logit"}, "3 of 4 values .* between 0 and 1"),
        ({"bounds": (3, -3)}, "above the low"),
        ({"bounds": 3}, "pair"),
        ({"period": -1}, "above 0"),
        ({"period": 1, "transform": "log"}, "one of them"),
        ({"period": 1, "bounds": (0, 2)}, "one period"),
        ({"period": 1e-3}, "flat"),
        ({"transform": "sqrt"}, "log, logit"),
    ],
)
def test_bad_supports_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kc.KDE([-1, 0, 0.5, 2], 1, **options)


@pytest.mark.parametrize("name", ["uniform", "cosine"])
@pytest.mark.parametrize("support", [WALLS[0], WALLS[3]], ids=str)
def test_one_query_of_a_compact_cdf_on_long_data(support, name):
    exact, fast = (
        kc.KDE(data_of(20_000), 0.3, kernel=name, method=m, **support) for m in ("direct", "auto")
    )
    for x in (0.5, 1.7):
        assert_allclose([fast.cdf(x), fast.sf(x)], [exact.cdf(x), exact.sf(x)], rtol=0, atol=1e-6)


def test_a_wide_kernel_under_a_logarithm():
    assert_allclose(kc.KDE([1.0], 2, transform="log").modes(), [np.exp(-4)], rtol=1e-4)
    assert kc.KDE([1.0], 2, transform="log").mean() == pytest.approx(np.exp(2))
    assert kc.KDE([1.0], 100, transform="log").var() == np.inf
