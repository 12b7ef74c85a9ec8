"""The same data give the same answers on both sides of every internal switch.

A switch on the number of rows is moved, so that one sample can take either way. The second way
also gets the data shuffled and in other units. docs/architecture.md lists the switches.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle
from kdecore.classify import KernelNaiveBayes

NEVER = 10**9
KINDS = {
    "skewed": lambda rng, size: rng.lognormal(0, 1.2, size),
    "tied": lambda rng, size: 1.0 + rng.negative_binomial(3, 0.2, size),
    "scales": lambda rng, size: 50 + rng.normal(size=size) * rng.choice([0.05, 1, 8], size),
}
SHARES = np.array([1e-4, 0.02, 0.3, 0.5, 0.9, 0.999])
samples = given(
    kind=st.sampled_from(list(KINDS)),
    seed=st.integers(0, 999),
    scale=st.sampled_from([1e-30, 0.37, 1, 7e40]),
)
few = settings(max_examples=5)


def draw(kind, seed, *size):
    return KINDS[kind](np.random.default_rng(seed), size)


def shuffled(data):
    return np.random.default_rng(0).permutation(data)


def assert_alike(found, expected):
    """Each answer comes with the error that either way is allowed."""
    for name, (values, allowed) in expected.items():
        assert_allclose(found[name][0], values, rtol=0, atol=2 * allowed, err_msg=name)


def sums(data, scale, at, kernel="gaussian", source=np.asarray):
    kde, x = kc.KDE(source(data * scale), 0.3 * scale, kernel=kernel), at * scale
    d = data[0].size
    density = kde.pdf(x) * scale**d
    answers = {"pdf": (density, 1e-6 * density.max()), "cdf": (kde.cdf(x), 1e-6)}
    answers["logpdf"] = kde.logpdf(x) + d * np.log(scale), 1e-4
    answers["mean"] = kde.mean() / scale, 1e-6
    answers["var"] = kde.var() / scale**2, 1e-6 * data.var()
    if d == 1:
        answers["ppf"] = oracle.cdf(data, kde.ppf(SHARES) / scale, 0.3, kernel), 1e-6
    return answers


def compact_sums(data, scale, at):
    return sums(data, scale, at, "epanechnikov")


def features(data, scale, at):
    kde = kc.KDE(data * scale, 0.7 * scale)
    heights = kde.pdf(kde.modes()) * scale
    slopes = kde.derivative(at * scale) * scale**2
    return {
        "modes": (np.sort(heights), 1e-5 * heights.max()),
        "levels": (kde.levels([0.5, 0.9]) * scale, 0.005 * heights.max()),
        "derivative": (slopes, 1e-4 * abs(slopes).max()),
        "loo_logpdf": (np.sort(kde.loo_logpdf()) + np.log(scale), 1e-4),
    }


def bandwidths(data, scale, at, source=np.asarray):
    rules = ["auto", "nrd0", "dpi"] + ["sj", "isj"] * (data.ndim == 1)
    found = {rule: kc.KDE(source(data * scale), rule).bandwidth / scale for rule in rules}
    return {rule: (np.log(h), 0.01) for rule, h in found.items()}


def bounded_bandwidths(data, scale, at):
    return {"auto": (np.log(kc.select_bandwidth(data * scale, bounds=(0, None)) / scale), 0.01)}


def histograms(data, scale, at):
    histogram = kc.Histogram(data * scale)
    assert_array_equal(histogram.counts, np.histogram(data * scale, histogram.edges)[0])
    return {"width": (np.log(np.diff(histogram.edges).min() / scale), 0.01)}


def bands(data, scale, at):
    x = np.quantile(data, [0.3, 0.5, 0.6], axis=0) * scale
    band = kc.KDE(data * scale, 0.7 * scale).confidence_band(x, n_resamples=2000, rng=0)
    unit = np.log(scale) * data[0].size
    return {
        "standard_error": (np.log(band.standard_error) + unit, 0.01),
        "width": (np.log(band.upper - band.lower) + unit, 0.04),  # of 2,000 resamples
    }


def posteriors(data, scale, at):
    X, y = data * scale, np.rint(data * 1e3).sum(axis=1) % 3 == 0
    return {"proba": (KernelNaiveBayes(0.5 * scale).fit(X, y).predict_proba(at * scale), 1e-4)}


def in_chunks(data):
    return iter(np.array_split(data, 4))


def streamed(data, scale, at):
    return sums(data, scale, at, source=in_chunks) | bandwidths(data, scale, at, in_chunks)


# The constant, a value that 3,000 rows are past, the columns, and the questions that it bears on.
ROW_SWITCHES = [
    *(
        ("_data.rows.MAX_UNBINNED_ROWS", 100, 1, question)
        for question in (sums, compact_sums, features, bandwidths, histograms, bands)
    ),
    ("_data.rows.MAX_UNBINNED_ROWS", 100, 2, bandwidths),
    ("_data.rows.MAX_UNBINNED_ROWS", 100, 2, posteriors),
    ("_sums.joint_pairs.MAX_EXACT_ROWS", {2: 100, 3: 100}, 2, bandwidths),
    ("_sums.joint_pairs.MAX_EXACT_ROWS", {2: 100, 3: 100}, 3, bandwidths),
    ("_sums.joint_pairs.MAX_EXACT_BOUNDED_ROWS", 100, 2, bounded_bandwidths),
    ("_sums.joint_pairs.MIN_SPECTRUM_NODES", {2: 2**12}, 2, bandwidths),
    ("_stats.inference.designs.MAX_RESAMPLED_ROWS", 100, 1, bands),
    ("_stats.inference.designs.MAX_RESAMPLED_ROWS", 100, 2, bands),
    ("_stats.inference.designs.MAX_EXACT_CELLS", 4, 1, bands),
    ("_stats.inference.designs.MAX_EXACT_CELLS", 4, 2, bands),
    ("_stats.histogram.rules.MAX_EVEN_BINS", 4, 1, histograms),
    ("_data.sketch_state.MAX_SORTED_CHUNK", 100, 1, streamed),
    ("_data.sketch_state.FEW_CELLS", 100, 1, streamed),
    ("_native.threads.THREAD_COST", 100, 1, sums),
    ("_native.threads.THREAD_COST", 100, 2, sums),
    ("classify._naive.THREADED_ROWS", 100, 2, posteriors),
]


@pytest.mark.filterwarnings("ignore::kdecore.BandwidthWarning")
@pytest.mark.parametrize(
    ("constant", "low", "d", "question"), ROW_SWITCHES, ids=lambda v: getattr(v, "__name__", str(v))
)
@few
@samples
def test_switches_on_rows(constant, low, d, question, kind, seed, scale):
    data = draw(kind, seed, 3000, d).squeeze()
    with pytest.MonkeyPatch.context() as patch:
        high = dict.fromkeys(low, NEVER) if isinstance(low, dict) else NEVER
        patch.setattr(f"kdecore.{constant}", high)
        expected = question(data, 1, data[:40])
        patch.setattr(f"kdecore.{constant}", low)
        assert_alike(question(shuffled(data), scale, data[:40]), expected)


@pytest.mark.parametrize("constant", ["SORTED_ROWS", "MAX_SPILLED", "MAX_WINDOW_CELLS"])
@few
@samples
def test_switches_in_binning(constant, kind, seed, scale):
    data = draw(kind, seed, 17_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"kdecore._data.binning.{constant}", NEVER)
        expected = sums(data, 1, data[:40])
        patch.setattr(f"kdecore._data.binning.{constant}", 16)
        assert_alike(sums(shuffled(data), scale, data[:40]), expected)


@pytest.mark.filterwarnings("ignore::kdecore.BandwidthWarning")
@pytest.mark.parametrize(("rows", "d"), [(3000, 1), (200_000, 1), (3000, 2)])
@few
@samples
def test_a_sketch_gives_what_memory_gives(rows, d, kind, seed, scale):
    data = draw(kind, seed, rows, d).squeeze()
    expected = sums(data, 1, data[:40]) | bandwidths(data, 1, None)
    assert_alike(streamed(shuffled(data), scale, data[:40]), expected)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize(("rows", "d"), [(500, 1), (20_000, 1), (500, 2), (500, 3), (500, 4)])
@few
@samples
def test_the_number_of_queries(rows, d, kernel, kind, seed, scale):
    data = draw(kind, seed, rows, d).squeeze() * scale
    kde, count = kc.KDE(data, 0.3 * scale, kernel=kernel), 70_000 if d == 1 else 3000
    x = np.concatenate([data[:5], kde.sample(count, rng=0)])
    for method, allowed in (
        (kde.pdf, 1e-6 * kde.pdf(x).max()),
        (kde.cdf, 1e-6),
        (kde.logpdf, 1e-4),
    ):
        assert_allclose(method(x)[:10], method(x[:10]), rtol=0, atol=2 * allowed)
    if d == 1:
        q = np.random.default_rng(seed).random(count)
        assert_allclose(kde.cdf(kde.ppf(q)), q, rtol=0, atol=2e-6)


@pytest.mark.parametrize("options", [{}, {"bounds": (0, None)}, {"period": 2.5}], ids=str)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 8])
@few
@samples
def test_the_number_of_columns(d, options, kind, seed, scale):
    """One more column, of zeros, multiplies the density by the kernel's height."""
    data, scale = draw(kind, seed, 500, d), scale ** (1 / 8)
    fewer = kc.KDE(data, 0.3, **options)
    wider = np.column_stack([data, np.zeros(500)]) * scale
    scaled = {
        name: [np.multiply(v, scale) if name == "period" else v] * d + [None]
        for name, v in options.items()
    }
    more = kc.KDE(shuffled(wider), 0.3 * scale, **scaled)
    factor = scale ** (d + 1) * 0.3 / oracle.phi(0)
    expected = fewer.pdf(data).ravel()
    assert_allclose(more.pdf(wider) * factor, expected, rtol=0, atol=2e-6 * expected.max())
    assert_allclose(more.logpdf(wider) + np.log(factor), np.log(expected), rtol=0, atol=2e-4)
    assert_allclose(2 * more.cdf(wider[:20]), fewer.cdf(data[:20]).ravel(), rtol=0, atol=3e-6)
