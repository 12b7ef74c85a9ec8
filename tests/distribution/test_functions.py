"""The cdf and its relatives, derivatives, modes, draws and leave-one-out, on the whole line."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import kdecore as kc
import oracle

H = 0.23
SIZES = (700, 20_000)


@pytest.mark.parametrize("column", oracle.COLUMNS)
def test_cdf_and_derivatives_match_r(column):
    known = oracle.REFERENCE[column]["gaussian"]
    for method, tol in (("direct", 1e-10), ("binned", 1e-6)):
        kde = kc.KDE(oracle.COLUMNS[column], known["h"], method=method)
        assert_allclose(kde.cdf(known["x"]), known["cdf"], rtol=0, atol=tol)
        for order in (1, 2):
            exact = np.array(known[f"d{order}"])
            assert_allclose(
                kde.derivative(known["x"], order), exact, rtol=0, atol=tol * abs(exact).max()
            )


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", ["cauchy", "outlier", "ties"])
@pytest.mark.parametrize(("name", "order"), oracle.KERNELS)
def test_cdf_and_sf_keep_the_tolerance(name, order, kind, n):
    data, weights = oracle.HARD_DATA[kind](n), 1 + np.arange(n) % 3
    x = oracle.queries(data, H, 8)
    exact = oracle.cdf(data, x, H, name, order, weights)
    kde = kc.KDE(data, H, kernel=kc.Kernel(name, order), weights=weights, method="binned")
    assert_allclose(kde.cdf(x), exact, rtol=0, atol=1e-6)
    assert_allclose(kde.sf(x), 1 - exact, rtol=0, atol=1e-6)
    assert_allclose(kde.cdf([-np.inf, np.nan, np.inf]), [0, np.nan, 1], atol=1e-12)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", oracle.HARD_DATA)
def test_sf_is_accurate_where_one_minus_cdf_is_zero(kind, n):
    data = oracle.HARD_DATA[kind](n)
    x = np.concatenate([oracle.queries(data, H), data.max() + H * np.arange(36)])
    assert_allclose(kc.KDE(data, H, method="binned").sf(x), oracle.cdf(-data, -x, H), rtol=1e-4)


@pytest.mark.parametrize("count", [200, 100_000])
@pytest.mark.parametrize("kind", ["normal", "cauchy", "clusters", "ties"])
@pytest.mark.parametrize("name", ["gaussian", "uniform", "biweight"])
def test_quantiles_invert_the_cdf(name, kind, count):
    kde = kc.KDE(oracle.HARD_DATA[kind](20_000), H, kernel=name)
    q = np.random.default_rng(0).random(count)
    assert_allclose(kde.cdf(kde.ppf(q)), q, rtol=0, atol=1e-6)
    assert_allclose(kde.sf(kde.isf(q)), q, rtol=0, atol=1e-6)


def test_quantiles_of_one_row_are_the_kernels():
    q = np.array([0, 1e-200, 1e-12, 0.3, 0.5, 1 - 1e-9, 1, np.nan])
    assert_allclose(kc.KDE([3.0], 2).ppf(q), stats.norm(3, 2).ppf(q), rtol=1e-5)
    assert_allclose(kc.KDE([3.0], 2).isf(q), stats.norm(3, 2).isf(q), rtol=1e-5)
    assert_allclose(kc.KDE([3.0], 2, kernel="uniform").ppf([0, 0.25, 1]), [1, 2, 5])
    assert np.ndim(kc.KDE([3.0], 2).ppf(0.5)) == 0


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(
    ("name", "order"), [("gaussian", 2), ("gaussian", 4), ("triweight", 2), ("tricube", 2)]
)
def test_derivatives_match_differences(name, order, n):
    data = oracle.HARD_DATA["cauchy"](n).clip(-50, 50)
    x, step = oracle.queries(data, H, 30), 1e-6
    kde = kc.KDE(data, H, kernel=kc.Kernel(name, order), method="binned")
    left, middle, right = (oracle.pdf(data, x + k * step, H, name, order) for k in (-1, 0, 1))
    first = (right - left) / (2 * step)
    assert_allclose(kde.derivative(x), first, rtol=0, atol=1e-4 * abs(first).max())
    second = (right - 2 * middle + left) / step**2
    assert_allclose(
        kde.derivative(x, 2), second, rtol=0, atol=2e-3 * abs(second).max()
    )  # the oracle's limit


@pytest.mark.parametrize("name", ["gaussian", "triweight"])
def test_modes_are_the_local_maxima(name):
    data = np.append(oracle.COLUMNS["eruptions"], 1e6)
    h, x = 0.3 if name == "gaussian" else 0.9, np.linspace(0, 7, 7001)
    f = oracle.pdf(data, x, h, name)
    peaks = x[1:-1][(f[1:-1] > f[:-2]) & (f[1:-1] > f[2:])]
    assert_allclose(kc.KDE(data, h, kernel=name).modes(), [*peaks, 1e6], rtol=0, atol=1e-3)


def test_a_smooth_estimate_of_long_data_has_one_mode():
    assert_allclose(kc.KDE(oracle.normal(200_000), 0.5).modes(), [0], atol=0.03)


@pytest.mark.parametrize("name", oracle.NAMES)
def test_draws_follow_the_cdf_and_the_moments(name):
    kde = kc.KDE([0.0, 1, 5], 1.5, kernel=name, weights=[3, 1, 2])
    draws = kde.sample(20_000, rng=1)
    assert stats.kstest(draws, kde.cdf).pvalue > 0.001
    assert np.array_equal(draws, kde.sample(20_000, rng=1))
    assert_allclose(
        [kde.mean(), kde.var()], [11 / 6, 51 / 6 - (11 / 6) ** 2 + 2.25 * kde.kernel.mu2]
    )


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", ["cauchy", "outlier", "ties"])
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_keeps_the_outliers(weighted, kind, n):
    data = oracle.HARD_DATA[kind](n)
    weights = np.random.default_rng(0).lognormal(size=n) if weighted else np.ones(n)
    rows = np.argsort(data)[np.r_[0:6, n // 2, -6:0]]
    exact = [oracle.logpdf(np.delete(data, i), [data[i]], H, np.delete(weights, i)) for i in rows]
    logs = kc.KDE(data, H, weights=weights if weighted else None).loo_logpdf()
    assert_allclose(logs[rows], np.ravel(exact), rtol=1e-12, atol=1e-4)


def test_leave_one_out_drops_one_copy_and_lines_up_with_the_rows():
    logs = kc.KDE([0, np.nan, 9, 1], 1, counts=[2, 1, 0, 1], nan_policy="omit").loo_logpdf()
    at_zero = logsumexp(stats.norm.logpdf([0, 1]), b=0.5)
    assert_allclose(logs, [at_zero, np.nan, np.nan, stats.norm.logpdf(1)])
    assert kc.KDE([0, 0.5, 9], 1, kernel="epanechnikov").loo_logpdf()[2] == -np.inf


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({"kernel": kc.Kernel(order=4)}, lambda kde: kde.sample(3), "sample .* order 4"),
        ({"kernel": kc.Kernel(order=4)}, lambda kde: kde.ppf(0.5), "ppf .* order 4"),
        ({"kernel": "uniform"}, lambda kde: kde.derivative(0), "uniform kernel has no deriv"),
        ({"kernel": "epanechnikov"}, lambda kde: kde.derivative(0, 2), "epanechnikov"),
        ({}, lambda kde: kde.ppf([0.5, 50]), "1 values of q are outside"),
        ({}, lambda kde: kde.sample(-1), "at least 0"),
        ({}, lambda kde: kde.sample(10**12), "limit"),
    ],
)
def test_what_does_not_exist_is_refused_by_name(options, call, message):
    with pytest.raises(ValueError, match=message):
        call(kc.KDE([0.0, 1], 1, **options))
