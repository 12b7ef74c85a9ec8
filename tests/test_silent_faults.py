"""Inputs on which a plausible shortcut gives a wrong value, or none."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import OptimizeResult

import kdecore as kc
import oracle


def three_scales(n):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.normal(5, 0.001, n), rng.normal(-20, 1, n), rng.normal(1e4, 300, n)])


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("h", [3e-10, 1e-4, 0.1])
@pytest.mark.parametrize("kind", ["pole", "mirrored pole", "scales"])
def test_quantiles_of_long_columns(kind, h, kernel):
    pole = np.random.default_rng(0).gamma(0.3, size=20_000)
    data = {"pole": pole, "mirrored pole": -pole, "scales": three_scales(7000)}[kind]
    q = np.array([1e-6, 1e-4, 0.01, 1 / 3, 0.5, 0.99, 1 - 1e-4])
    kde = kc.KDE(data, h, kernel=kernel)
    assert_allclose(oracle.cdf(data, kde.ppf(q), h, kernel), q, rtol=0, atol=1e-6)
    assert_allclose(oracle.cdf(-data, -kde.isf(q), h, kernel), q, rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", ["scales", "two columns"])
def test_levels_enclose_their_share(kind):
    kde = kc.KDE(three_scales(1000)) if kind == "scales" else kc.KDE([[0.0, 0], [200, 200]], 1)
    coverage = np.array([0.1, 0.4, 0.6, 0.9])
    heights = kde.pdf(kde.sample(2_000_000, rng=1))
    enclosed = [(heights >= level).mean() for level in kde.levels(coverage)]
    assert_allclose(enclosed, coverage, rtol=0, atol=0.002)


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_jacobian_lifts_the_far_tail(order, streamed):
    data, h, x = np.array([1.0, 2, 30]), 8.0, np.array([1e-35, 1e-28, 1e-20, 1])
    kde = kc.KDE(
        iter([data]) if streamed else data, h, kernel=kc.Kernel(order=order), transform="log"
    )

    def exact(at):
        return oracle.pdf(np.log(data), np.log(at), h, order=order) / at

    assert_allclose(kde.pdf(x), exact(x), rtol=1e-6)
    slope = (exact(x * (1 + 1e-5)) - exact(x * (1 - 1e-5))) / (2e-5 * x)
    assert_allclose(kde.derivative(x), slope, rtol=1e-4)
    higher = oracle.pdf(np.log(data), np.log(x), h, order=order + 2) / x
    assert_allclose(kde.pointwise_bias(x), exact(x) - higher, rtol=1e-4)


@pytest.mark.parametrize("rule", ["auto", "fd", "cv", "scott"])
@pytest.mark.parametrize("form", [np.asarray, lambda table: table * 0.1 + 7])
def test_a_histogram_of_a_few_rounded_rows(rule, form):
    rng = np.random.default_rng(0)
    tables = [[[1, 1, 1], [1, 2, 2], [2, 2, 3], [2, 3, 3], [3, 3, 3]]]
    tables += [
        rng.permuted(np.tile(np.arange(n) % 3, (d, 1)), axis=1).T for n, d in [(7, 3), (30, 5)]
    ]
    for table in tables:
        histogram = kc.Histogram(form(np.array(table)), rule)
        assert_array_equal(
            histogram.counts, np.histogramdd(form(np.array(table)), histogram.edges)[0]
        )
        assert histogram.counts.sum() == len(table)


@pytest.mark.parametrize("d", [2, 3, 4])
def test_default_grids_of_several_columns_are_even(d):
    data = np.random.default_rng(0).normal(size=(500, d))
    axes, values = kc.KDE(data).grid()
    assert values.sum() * np.prod([x[1] - x[0] for x in axes]) == pytest.approx(1, abs=1e-3)
    for x in (*axes, *kc.density(np.exp(2 * data)).x):
        assert_allclose(np.diff(x), x[1] - x[0], rtol=1e-6)


def test_transposed_data_are_refused():
    data = oracle.normal(2000, 2)
    with pytest.raises(ValueError, match=r"transpose.*flatten"):
        kc.KDE(data.T, 0.5)
    assert kc.KDE(data.T, np.full(2000, 0.5)).n == kc.KDE(data[:100].T, 0.5).n == 2


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (kc.density, {"kernal": "uniform"}, r"density\(\) .*'kernal'.*'kernel'"),
        (kc.select_bandwidth, {"weight": [1, 1]}, r"select_bandwidth\(\) .*'weight'.*'weights'"),
        (kc.bandwidth_curve, {"tol": 1e-4}, r"bandwidth_curve\(\) .*'tol'"),
    ],
)
def test_a_misspelt_option_names_the_call(call, options, message):
    with pytest.raises(TypeError, match=message):
        call([1.0, 2.0], **options)


def test_a_solvers_failure_is_an_error(monkeypatch):
    def fail(function, start=0.0, **options):
        x = np.atleast_2d(start)[0]
        return OptimizeResult(
            x=x, fun=0.0, success=np.zeros(x.shape[:1] if "args" in options else (), bool)
        )

    data = oracle.normal(300, 2)
    monkeypatch.setattr("kdecore._stats.distribution.quantiles.find_root", fail)
    monkeypatch.setattr("scipy.optimize.minimize_scalar", fail)
    monkeypatch.setattr("scipy.optimize.minimize", fail)
    for call in (
        lambda: kc.KDE(data[:, 0], 1e-6).ppf(0.301),
        lambda: kc.select_bandwidth(data[:, 0], "ucv"),
        lambda: kc.select_bandwidth(data**3),
    ):
        with pytest.raises(RuntimeError, match="did not converge"):
            call()
