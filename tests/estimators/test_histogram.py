import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kdecore as kc
import oracle

RULES = ["auto", "normal_reference", "scott", "fd", "dpih", "cv"]
Z = oracle.normal(500)


@pytest.mark.parametrize(
    "edges",
    [
        np.linspace(-3, 3, 61),
        np.arange(-1, 1.05, 0.1),
        np.array([-9, -1, -0.3, 0, 0.1, 5]),
        np.array([0.1, 0.3]),
        1.7e9 + np.linspace(0, 1e-4, 77),
    ],
)
def test_counts_equal_numpys_on_and_beside_edges(edges, build):
    beside = [np.nextafter(edges, end) for end in (-np.inf, np.inf)]
    data = np.concatenate([oracle.normal(300_000), edges, *beside, Z.round(1), [1e300, -1e300]])
    assert_array_equal(kc.Histogram(data, edges).counts, np.histogram(data, edges)[0])
    weights = 1 + np.arange(len(data)) % 5
    exact = np.histogram(data, edges, weights=weights)[0]
    assert_array_equal(kc.Histogram(data, edges, counts=weights).counts, exact)
    assert_allclose(kc.Histogram(data, edges, weights=weights / 4).counts, exact / 4)


@given(
    st.lists(st.integers(-50, 50), min_size=1, max_size=300),
    st.integers(1, 40),
    st.floats(1e-9, 1e9),
)
def test_a_number_of_bins_is_numpys(values, bins, scale):
    data = np.array(values) * scale
    histogram, (counts, edges) = kc.Histogram(data, bins), np.histogram(data, bins)
    assert_array_equal(histogram.edges, edges)
    assert_array_equal(histogram.counts, counts)


@pytest.mark.parametrize("column", oracle.COLUMNS)
def test_widths_match_their_formulas(column):
    data, known = oracle.COLUMNS[column], oracle.REFERENCE[column]
    factor = len(data) ** (-1 / 3)
    for rule, width in {
        "dpih": known["bandwidth"]["dpih"]["exact"],
        "fd": 2 * known["iqr"] * factor,
        "normal_reference": 3.491 * min(known["sd"], known["iqr"] / 1.349) * factor,
    }.items():
        assert_allclose(np.diff(kc.Histogram(data, rule, resolution=0).edges), width, rtol=1e-3)


@pytest.mark.parametrize("n", [2000, 50_000])
@pytest.mark.parametrize("rule", RULES)
def test_bins_hold_whole_rounding_steps(rule, n):
    edges = kc.Histogram(np.round(30 * oracle.normal(n)) / 10, rule).edges
    assert_allclose(edges * 10 % 1, 0.5, atol=1e-6)
    assert edges[1] - edges[0] == pytest.approx(10.5 * n ** (-1 / 3), rel=0.8)


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize("kind", [*oracle.HARD_DATA, "tiny iqr", "zeros", "two", "low outlier"])
@pytest.mark.parametrize("rule", RULES)
def test_rules_count_every_row_in_no_more_bins_than_rows(rule, kind, n):
    z = oracle.normal(n)
    special = {
        "tiny iqr": np.r_[1 + z * 1e-13, 0, 2],
        "zeros": np.r_[np.zeros(4 * n), abs(z)],
        "two": z[:2],
        "low outlier": np.r_[z, -1e300],
    }
    data = special[kind] if kind in special else oracle.HARD_DATA[kind](n)
    histogram = kc.Histogram(data, rule)
    assert histogram.counts.sum() == len(data) >= len(histogram.counts)
    assert_array_equal(histogram.counts, np.histogram(data, histogram.edges)[0])
    if "outlier" in kind and rule != "scott":
        assert histogram.pdf(0) == pytest.approx(0.4, abs=0.15)


def test_it_is_a_distribution():
    edges = [-2, -1, 0, 0.5, 3]
    histogram = pickle.loads(pickle.dumps(kc.Histogram(Z, edges)))
    known = stats.rv_histogram(np.histogram(Z, edges), density=False)
    x = np.array([-np.inf, -2, -1.2, 0, 2.9, 4, np.nan])
    assert_allclose(histogram.pdf(x), known.pdf(x))
    assert_allclose(histogram.cdf(x), known.cdf(x))
    assert stats.kstest(histogram.sample(5000, rng=0), known.cdf).pvalue > 0.001
    assert "outside the edges" in repr(histogram)


def test_bands_are_wilsons():
    histogram = kc.Histogram(Z, np.linspace(-6, 6, 7))
    for simultaneous, level in ((False, 0.9), (True, 1 - 0.1 / 6)):
        known = [stats.binomtest(k, 500).proportion_ci(level, "wilson") for k in histogram.counts]
        band = histogram.confidence_band(0.9, simultaneous)
        assert_allclose(np.c_[band.lower, band.upper] * 2, known, atol=1e-12)
    p = np.exp(Z) / np.exp(Z).sum()
    band, inside = kc.Histogram(Z, [-9, 0, 9], weights=p).confidence_band(), Z < 0
    assert_allclose(band.standard_error * 9, np.sqrt(p**2 @ (inside - p @ inside) ** 2))


def test_several_dimensions():
    data, bins = oracle.normal(5000, 3).round(1), [4, np.array([-5, 0, 0.3, 5]), 7]
    histogram, (counts, edges) = kc.Histogram(data, bins), np.histogramdd(data, bins)
    assert_array_equal(histogram.counts, counts)
    assert_allclose(histogram.density, np.histogramdd(data, bins, density=True)[0])
    assert histogram.cdf([edges[0][2], 0, np.inf]) == pytest.approx(counts[:2, 0].sum() / 5000)
    draws, point = histogram.sample(20_000, rng=0), [0.2, 0.1, -0.4]
    assert (draws < point).all(axis=1).mean() == pytest.approx(histogram.cdf(point), abs=0.01)
    assert (histogram.pdf(draws) > 0).all()
    assert 100 < kc.Histogram(data).counts.size <= 5000


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (Z, {"bins": [0, 2, 1]}, "ascending"),
        (Z, {"bins": [0, np.inf]}, "finite"),
        (Z, {"bins": 0}, "at least 1"),
        (Z, {"bins": 10**12}, "limit"),
        (np.c_[Z, Z, Z], {"bins": 10**4}, "limit"),
        (Z, {"bins": "sturges"}, "auto, normal_reference"),
        (Z, {"range": (1, 0)}, "above the low"),
        (Z, {"bins": [50, 60]}, "No row"),
        (np.ones(5), {}, "constant"),
        (np.r_[Z, np.nan], {"bins": [0, 1]}, "1 of 501"),
        (np.r_[Z, np.inf], {"bins": [0, 1, 5]}, "infinite"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        kc.Histogram(data, **options)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "ties", "outlier"])
def test_a_histogram_is_a_whole_distribution(kind):
    histogram = kc.Histogram(oracle.HARD_DATA[kind](3000))
    known = stats.rv_histogram((histogram.counts, histogram.edges), density=False)
    x = np.append(histogram.sample(50, rng=0), [-np.inf, np.nan, np.inf])
    assert_allclose(histogram.sf(x), known.sf(x), rtol=0, atol=1e-12)
    assert_allclose(histogram.logpdf(x), known.logpdf(x), rtol=1e-9)
    edges, shares = histogram.edges, histogram.counts / histogram.counts.sum()
    mean = shares @ (edges[1:] + edges[:-1]) / 2
    low, high = edges[:-1] - mean, edges[1:] - mean
    assert histogram.mean() == pytest.approx(mean, rel=1e-9)
    assert histogram.var() == pytest.approx(shares @ (low**2 + low * high + high**2) / 3, rel=1e-9)
    for size in (50, 70_000):
        q = np.append(np.random.default_rng(0).uniform(0, 0.999, size), [0, 1])
        assert_allclose(known.cdf(histogram.ppf(q)), q, rtol=0, atol=1e-11)
    assert_allclose(known.sf(histogram.isf(q[:9])), q[:9], rtol=0, atol=1e-11)


def test_the_distribution_of_two_columns_and_of_times():
    histogram = kc.Histogram([[0.5, 1], [0.5, 3], [1.5, 3], [1.5, 3]], [[0, 1, 2], [0, 2, 4]])
    assert_allclose(histogram.mean(), [1, 2.5])
    assert_allclose(histogram.var(), [1 / 4 + 1 / 12, 3 / 4 + 4 / 12])
    assert histogram.sf([0.5, 3]) == pytest.approx(1 / 16 + 1 / 4)
    with pytest.raises(ValueError, match="one column"):
        histogram.ppf(0.5)
    days = kc.Histogram(np.datetime64("2024-01-01") + np.arange(11).astype("m8[D]"), 2)
    assert days.ppf(5 / 11) == np.datetime64("2024-01-06")
