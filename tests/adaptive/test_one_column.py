"""The adaptive estimate of one column: its accuracy, and its agreement with itself."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import kdecore as kc
import oracle
from kdecore import _native
from kdecore._stats.adaptive.blending import QUADRATURE, Blending


def adaptive(data, **options):
    return kc.KDE(data, "adaptive", **options)


def draw(truth, n, seed=0):
    return truth.rvs(n, random_state=np.random.default_rng(seed))


def absolute_error(kde, truth):
    """Twice the mass by which the estimate falls short."""
    x = truth.ppf((np.arange(4000) + 0.5) / 4000)
    return 2 * np.maximum(1 - kde.pdf(x) / truth.pdf(x), 0).mean()


def cases(n):
    r = np.random.default_rng(n)
    z = r.normal(size=n)
    return {
        "normal": (z, {}),
        "two scales": (np.r_[5 + 1e-3 * z[::2], 1e4 + 300 * z[1::2]], {}),
        "cauchy": (r.standard_cauchy(n), {}),
        "pole": (r.gamma(0.5, size=n), {}),
        "a fill value": (np.append(z, 1e20), {}),
        "rain": (np.where(r.random(n) < 0.6, 0, r.gamma(2, 5, n)), {}),
        "rounded": (r.poisson(30, n), {}),
        "a pile under a log": (np.where(r.random(n) < 0.2, 5, np.exp(z)), {"transform": "log"}),
        "logit": (r.beta(2, 5, n), {"transform": "logit"}),
        "bounds": (r.beta(1, 3, n), {"bounds": (0, 1)}),
        "period": (r.vonmises(0, 2, n), {"period": 2 * np.pi}),
        "adjusted": (z, {"adjust": 0.3}),
    }


@pytest.mark.parametrize(
    ("truth", "limit"),
    [
        (stats.norm(), 0.75),
        (stats.expon(), 0.35),
        (stats.lognorm(1), 0.7),
        (stats.uniform(), 0.4),
        (stats.gamma(0.7), 0.5),
        (stats.cauchy(), 0.7),
    ],
)
def test_it_is_closer_to_the_truth_than_sheather_and_jones(truth, limit, build):
    samples = [draw(truth, 5000, seed) for seed in range(4)]
    ours = sum(absolute_error(adaptive(x), truth) for x in samples)
    assert ours < limit * sum(absolute_error(kc.KDE(x, "sj"), truth) for x in samples)


@pytest.mark.parametrize("low", [-np.inf, 0.0])
def test_one_scale_maximises_the_local_likelihood(low, build):
    x, h = np.sort(draw(stats.gamma(1.3), 20_000)), 0.7
    edges, rows, out = np.linspace(0, 15, 301), np.zeros((4, 300)), np.zeros((5, 300))
    _native.mesh.fill(x, x, np.ones(len(x)), np.ones(len(x)), edges, rows)
    one_scale = np.array([h]), np.ones(1), 1.0, QUADRATURE, tuple(Blending())
    _native.blend.blend(edges, rows, np.zeros(300) + h / 2, low, np.inf, 0.0, *one_scale, out)

    def local_fit(at):
        t = np.linspace(max(low, at - 8 * h), at + 8 * h, 2001)
        seen, everywhere = (np.vander((y - at) / h, 3, increasing=True) for y in (x, t))
        means = oracle.phi((x - at) / h) @ seen / len(x)

        def loss(c):
            return np.trapezoid(oracle.phi((t - at) / h) * np.exp(everywhere @ c), t) - means @ c

        return np.exp(optimize.minimize(loss, [-1, 0, 0], tol=1e-9).x[0])

    cells = np.array([1, 3, 10, 30, 80])  # between the groups' middles
    assert_allclose(out[2, cells] / len(x), [local_fit(at) for at in edges[cells] + 0.025], 2e-3)


def test_a_very_wide_window_gives_the_normal_density_of_the_rows():
    x = draw(stats.norm(3, 2), 20_000)
    at = np.linspace(-3, 9, 25)
    assert_allclose(adaptive(x, adjust=100).pdf(at), stats.norm.pdf(at, x.mean(), x.std()), 0.03)


@pytest.mark.parametrize("n", [60, 3000, 40_000])
@pytest.mark.parametrize("name", cases(2))
def test_every_method_describes_one_distribution(name, n):
    data, options = cases(n)[name]
    kde, q = adaptive(data, **options), np.array([1e-9, 1e-3, 0.1, 0.5, 0.7, 0.9, 0.999])
    x, in_jump = kde.ppf(q), np.isin(kde.ppf(q), list(kde.point_masses))
    assert_allclose(kde.cdf(x)[~in_jump], q[~in_jump], rtol=1e-4)
    assert (kde.cdf(x)[in_jump] >= q[in_jump]).all()
    assert_allclose(kde.cdf(x) + kde.sf(x), 1, atol=1e-12)
    assert_allclose(kde.logpdf(x[2:]), np.log(kde.pdf(x[2:])), atol=1e-9)
    draws = kde.sample(20_000, rng=1)
    assert_allclose((draws[:, None] <= x).mean(axis=0), kde.cdf(x), atol=0.015)
    points, heights = kde.grid()
    rest = 1 - sum(kde.point_masses.values())
    assert np.trapezoid(heights, points) == pytest.approx(rest, abs=1e-3)
    assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(x), kde.pdf(x))


@pytest.mark.parametrize("name", ["normal", "rain", "a pile under a log", "logit", "period"])
def test_the_moments_and_levels_are_those_of_the_draws(name):
    data, options = cases(3000)[name]
    kde = adaptive(data, **options)
    draws = kde.sample(400_000, rng=0)
    assert kde.mean() == pytest.approx(draws.mean(), abs=0.01 * draws.std())
    assert kde.var() == pytest.approx(draws.var(), rel=0.03)
    inside = (kde.pdf(draws) > kde.levels(0.8)) | np.isin(draws, list(kde.point_masses))
    assert inside.mean() == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize("truth", [stats.norm(), stats.expon(), stats.t(2)])
def test_the_slope_is_continuous_and_is_the_derivative(truth):
    kde = adaptive(draw(truth, 500))
    edges = kde._density.spline.axes[0].edges
    step = 1e-7 * np.diff(edges).min()
    slopes = kde.derivative(edges)
    assert_allclose(kde.derivative(edges - step), slopes, atol=1e-5 * np.abs(slopes).max())
    assert_allclose(kde.derivative(edges + step), slopes, atol=1e-5 * np.abs(slopes).max())
    x = np.linspace(0.1, 3, 30)
    assert_allclose(kde.derivative(x), (kde.pdf(x + 1e-7) - kde.pdf(x - 1e-7)) / 2e-7, atol=1e-5)


def test_old_faithful_has_two_modes():
    assert_allclose(adaptive(oracle.COLUMNS["eruptions"]).modes(), [1.9, 4.4], atol=0.1)


@pytest.mark.parametrize("n", [200, 5000, 200_000])
def test_ends_are_found_and_keep_a_rows_share_beyond_them(n):
    x = draw(stats.uniform(2, 3), n)
    kde = adaptive(x)
    assert "ends found at" in repr(kde)
    assert_allclose(kde.pdf([x.min(), x.max()]), 1 / 3, rtol=9 / n**0.5)  # three standard errors
    assert 0.9 / n < kde.cdf(x.min()) < 4 / n and 0.9 / n < kde.sf(x.max()) < 4 / n
    assert np.isfinite(kde.logpdf([-1e300, 0, 10, 1e300])).all()


@pytest.mark.parametrize("truth", [stats.norm(), stats.t(3), stats.gamma(4), stats.laplace()])
@pytest.mark.parametrize("n", [2000, 100_000])
def test_a_density_that_fades_has_no_end(truth, n):
    assert "found" not in repr(adaptive(draw(truth, n)))


def test_there_is_no_droop_at_a_bound_and_nothing_beyond_it():
    kde = adaptive(draw(stats.expon(), 20_000), bounds=(0, None))
    assert kde.pdf(0) == pytest.approx(1, rel=0.03)
    assert kde.pdf(-1e-9) == kde.cdf(0) == 0 and kde.ppf(0) == 0 and "found" not in repr(kde)


@pytest.mark.parametrize("truth", [stats.cauchy(), stats.pareto(0.7), stats.lognorm(2.5)])
@pytest.mark.parametrize("seed", range(3))
def test_new_rows_from_heavy_tails_are_nearly_as_likely_as_under_the_truth(truth, seed):
    new = draw(truth, 50_000, 99)
    assert (truth.logpdf(new) - adaptive(draw(truth, 3000, seed)).logpdf(new)).mean() < 0.1


def test_a_period_joins_smoothly():
    truth = stats.vonmises(2)
    kde = adaptive(draw(truth, 5000), period=2 * np.pi)
    assert absolute_error(kde, truth) < 0.04
    assert kde.pdf(1e-9) == pytest.approx(kde.pdf(-1e-9))
    assert kde.derivative(1e-9) == pytest.approx(kde.derivative(-1e-9), abs=1e-6)


def test_weights_give_the_weighted_density():
    x = draw(stats.norm(), 20_000)
    kde = adaptive(x, weights=np.exp(x / 2))
    assert absolute_error(kde, stats.norm(0.5)) < 0.03
    assert_allclose(adaptive(x, weights=7 * np.exp(x / 2)).pdf(x[:9]), kde.pdf(x[:9]), rtol=1e-6)


def test_counts_are_repeated_rows():
    x, counts = draw(stats.gamma(3), 800), draw(stats.poisson(2), 800) + 1
    assert_allclose(adaptive(x, counts=counts).pdf(x), adaptive(x.repeat(counts)).pdf(x), 1e-6)


@pytest.mark.parametrize("n", [3000, 50_000])
def test_heaps_rounding_and_repeats_do_not_show(n):
    r, truth = np.random.default_rng(0), stats.norm(75, 12)
    x = draw(truth, n)
    heaped = np.where(r.random(n) < 0.6, np.round(x / 5) * 5, np.round(x))
    for data in (heaped, np.round(x / 4) * 4):
        kde = adaptive(data)
        assert len(kde.modes()) == 1 and not kde.point_masses
        assert absolute_error(kde, truth) < absolute_error(kc.KDE(data), truth)
    assert absolute_error(adaptive(x[: n // 10].repeat(10)), truth) < 2 / (n / 10) ** 0.5


@pytest.mark.parametrize("n", [2000, 60_000])
@pytest.mark.parametrize("name", ["normal", "two scales", "cauchy", "rain", "rounded"])
def test_units_order_and_streaming_do_not_matter(name, n):
    data, _ = cases(n)[name]
    kde = adaptive(data)
    x = kde.ppf(np.linspace(0.02, 0.98, 49))
    heights, shuffled = kde.pdf(x), np.random.default_rng(0).permutation(data)
    others = [adaptive(iter(np.array_split(data, 3))), adaptive(kc.Sketch().update(data))]
    for other in [*others, adaptive(da.from_array(data, chunks=n // 2))]:
        assert_allclose(other.pdf(x), heights, atol=0.02 * heights.max())
        assert other.point_masses == pytest.approx(kde.point_masses, abs=1e-3)
    assert_allclose(adaptive(3.7 * shuffled).pdf(3.7 * x) * 3.7, heights, atol=0.02 * heights.max())


def test_the_bandwidth_is_narrow_at_a_spike_and_scales_with_adjust():
    r = np.random.default_rng(0)
    x = np.append(r.normal(size=9000), r.normal(1, 0.02, 1000))
    kde = adaptive(x)
    narrow, wide = kde.local_bandwidth([1, -1])
    assert narrow < 0.1 < wide
    assert kde.bandwidth == pytest.approx(np.median(kde.local_bandwidth(x)), rel=0.1)
    assert_allclose(adaptive(x, adjust=2).local_bandwidth([1, -1]), [2 * narrow, 2 * wide])
    assert adaptive(x, adjust=3).pdf(1) < 0.9 * kde.pdf(1)


def test_leaving_a_row_out_is_close_to_fitting_without_it():
    x = np.append(draw(stats.gamma(3), 400), 40)
    logs = adaptive(x).loo_logpdf()
    refitted = [adaptive(np.delete(x, k)).logpdf(x[k]) for k in range(40)]
    assert np.abs(logs[:40] - refitted).mean() < 0.02 and logs.argmin() == 400
    assert (logs[:40] - refitted).mean() == pytest.approx(0, abs=0.01)


def test_the_band_is_the_fixed_estimates():
    x = oracle.COLUMNS["waiting"]
    assert_array_equal(adaptive(x).confidence_band(rng=0), kc.KDE(x).confidence_band(rng=0))


def test_times_come_back_as_times():
    seconds = draw(stats.expon(scale=3600), 2000)
    kde = adaptive(pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s"))
    median = pd.Timestamp(kde.ppf(0.5)) - pd.Timestamp("2020-01-01")
    assert median.total_seconds() == pytest.approx(adaptive(seconds).ppf(0.5), rel=0.005)
    assert "an end found at 20" in repr(kde)


def test_density_and_files_give_the_same_curve(tmp_path):
    data, options = cases(500)["a pile under a log"]
    kde = adaptive(data, **options)
    x, heights = kc.density(data, "Adaptive", size=50, **options)
    kde.save(tmp_path / "kde")
    loaded = kc.load(tmp_path / "kde")
    assert_array_equal([kde.pdf(x), loaded.pdf(x)], [heights, heights])
    assert repr(loaded) == repr(kde) and loaded.point_masses == kde.point_masses


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=2, max_size=40))
def test_any_few_rows_give_a_distribution(values):
    if min(values) < max(values):
        kde, x = adaptive(values), np.unique(values)
        assert (np.diff(kde.cdf(x)) >= -1e-12).all() and (kde.pdf(x) >= 0).all()
        assert_allclose(kde.cdf([-np.inf, np.inf]), [0, 1], atol=1e-12)
        assert np.isfinite([kde.mean(), kde.var(), kde.ppf(0.5), kde.bandwidth]).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: adaptive(x.reshape(-1, 3)), 'one or two columns.*"auto"'),
        (lambda x: adaptive(np.ones(9)), "constant"),
        (lambda x: adaptive(x, kernel="biweight"), "biweight"),
        (lambda x: adaptive(x, method="fft"), "fft"),
        (lambda x: adaptive(x, bandwidth_matrix=1.0), "bandwidth_matrix"),
        (lambda x: adaptive(x).amise(), "amise"),
        (lambda x: adaptive(x).pointwise_bias(0), "pointwise_bias"),
        (lambda x: adaptive(x).derivative(0, 3), "order 2"),
        (lambda x: kc.select_bandwidth(x, "adaptive"), "local_bandwidth"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(call, words):
    with pytest.raises(ValueError, match=words):
        call(oracle.normal(90))
