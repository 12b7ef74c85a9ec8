"""The default bandwidth on heaped, repeated, piled and cut-off data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import kdecore as kc


def random(seed=0):
    return np.random.default_rng(seed)


def heaped(mean, sd, share, rest_step, n=50_000, seed=0):
    """Normal rows, of which a share are rounded to 5 and the rest to `rest_step`, or not at all."""
    r = random(seed)
    x = r.normal(mean, sd, n)
    rest = np.rint(x / rest_step) * rest_step if rest_step else x
    return np.where(r.random(n) < share, np.rint(x / 5) * 5, rest)


def bursts():
    r = random()
    return (r.uniform(0, 1e5, 4000)[:, None] + r.exponential(1, (4000, 50))).ravel()


def piled(n):
    x = random().normal(size=n)
    x[: n // 10] = 0
    return x


def clear_modes(kde):
    heights = kde.pdf(kde.modes())
    return np.count_nonzero(heights > 0.05 * heights.max())


def test_a_pole_leaves_the_rest_of_the_curve_readable():
    kde, at = kc.KDE(random().gamma(0.3, size=10**6)), [0.1, 0.5, 1]
    assert_allclose(kde.pdf(at), stats.gamma(0.3).pdf(at), rtol=0.25)


@pytest.mark.parametrize("truth", [stats.expon(), stats.uniform(), stats.gamma(0.7)])
def test_absolute_error_at_a_jump_or_a_pole_is_near_the_least(truth):
    x, edges = truth.rvs(3000, random_state=random()), np.linspace(-1, 8, 9001)

    def error(h):
        return np.abs(np.diff(kc.KDE(x, h).cdf(edges) - truth.cdf(edges))).sum()

    least = min(map(error, np.geomspace(0.005, 0.2, 12)))
    assert error(kc.select_bandwidth(x)) < 1.25 * least


@pytest.mark.parametrize("n", [3000, 50_000])
@pytest.mark.parametrize("rest_step", [0, 1])
def test_heaps_make_no_modes(n, rest_step):
    assert clear_modes(kc.KDE(heaped(75, 12, 0.6, rest_step, n))) == 1


@settings(max_examples=10)
@given(unit=st.floats(1e-3, 1e3), n=st.sampled_from([5000, 50_000]))
def test_heaps_are_found_in_any_units(unit, n):
    x = heaped(40, 10, 0.3, 0, n)
    h = kc.select_bandwidth(x)
    assert 2 < h < 3.5
    assert kc.select_bandwidth(x * unit) == pytest.approx(h * unit, rel=0.02)


@pytest.mark.parametrize("times", [3, 10, 400])
def test_repeated_rows_count_once(times):
    x = random().normal(size=100)
    assert kc.select_bandwidth(x.repeat(times)) == pytest.approx(kc.select_bandwidth(x), rel=0.2)


def test_a_metropolis_chain_of_a_normal_has_one_mode():
    r, chain = random(), [0.0]
    for step, uniform in zip(5 * r.normal(size=4000), r.random(4000), strict=True):
        now, proposal = chain[-1], chain[-1] + step
        chain.append(proposal if np.log(uniform) < (now**2 - proposal**2) / 2 else now)
    assert clear_modes(kc.KDE(chain)) == 1


@pytest.mark.parametrize("n", [2000, 20_000, 200_000])
def test_a_pile_changes_neither_the_bandwidth_nor_the_bins(n):
    x = piled(n)
    rest = x[x != 0]
    assert kc.select_bandwidth(x) == pytest.approx(kc.select_bandwidth(rest), rel=0.02)
    assert len(kc.Histogram(x).counts) == pytest.approx(len(kc.Histogram(rest).counts), abs=2)


def test_each_bin_holds_the_same_number_of_heaps():
    widths = np.diff(kc.Histogram(heaped(75, 12, 0.6, 1)).edges)
    assert_allclose(widths, 5 * np.rint(widths / 5), atol=1e-6)


@pytest.mark.parametrize("log", [np.log, np.log10])
def test_heaps_make_no_modes_in_logarithms_that_the_caller_took(log):
    assert clear_modes(kc.KDE(log(heaped(75, 12, 0.3, 0)))) == 1


def test_counts_have_no_dip_on_a_log_scale():
    kde = kc.KDE(random().negative_binomial(2, 0.2, 5000) + 1, transform="log")
    at_one, between, at_two = kde.pdf([1, 1.5, 2])
    assert between > 0.9 * min(at_one, at_two)


@pytest.mark.parametrize("n", [2, 5, 10])
def test_a_few_rows_get_the_bandwidth_of_scipy(n):
    x = np.array([-1.11, 0.40, 0.41, 0.44, 0.51, 0.9, -0.3, 1.7, 0.2, 0.45])[:n]
    scipy_h = np.sqrt(stats.gaussian_kde(x).covariance.item())
    assert kc.select_bandwidth(x) == pytest.approx(scipy_h)


@pytest.mark.parametrize(
    "draw", [bursts, lambda: piled(50_000), lambda: heaped(40, 10, 0.3, 0)], ids=range(3)
)
def test_a_stream_gets_the_bandwidth_that_memory_does(draw):
    x = draw()
    streamed = kc.KDE(iter(np.array_split(x, 4)))
    assert streamed.bandwidth == pytest.approx(kc.KDE(x).bandwidth, rel=0.01)


@pytest.mark.parametrize("n", [1000, 50_000])
def test_distant_clusters_keep_their_own_shape(n):
    x = random().normal(size=n)
    h = kc.select_bandwidth(x + 1e4 * (np.arange(n) % 5))
    assert h == pytest.approx(1.06 * (n / 5) ** -0.2, rel=0.25)


@given(seed=st.integers(0, 999), n=st.sampled_from([50, 500, 30_000]))
def test_clean_normal_rows_are_left_as_they_are(seed, n):
    reason = repr(kc.KDE(random(seed).normal(size=n)))
    assert not any(word in reason for word in ("leaving out", "heaps", "repeats"))


def test_negating_the_data_changes_nothing():
    x = random().lognormal(size=900)
    assert kc.select_bandwidth(-x) == pytest.approx(kc.select_bandwidth(x), rel=1e-3)


def test_repeats_finer_than_the_cells_count_in_memory_as_in_a_stream():
    r = random()
    x = r.permutation(r.lognormal(size=8000).repeat(r.zipf(2.2, 8000).clip(max=60)))
    x = np.tile(x, 2)
    assert kc.KDE(x).bandwidth == pytest.approx(kc.KDE(iter([x])).bandwidth, rel=0.01)


@pytest.mark.parametrize("n", [300, 5000, 100_000])
def test_a_coarsely_rounded_peak_is_no_pile(n):
    assert "leaving out" not in repr(kc.KDE(random().normal(size=n).round()))
