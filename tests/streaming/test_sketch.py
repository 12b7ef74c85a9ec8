"""A sketch gives what the data in memory give, or refuses."""

import pickle
import time
from functools import cache, reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kdecore as kc
import oracle

N = 200_000
KINDS = {
    **oracle.HARD_DATA,
    "descending": lambda n: np.sort(oracle.normal(n))[::-1],
    "drifting": lambda n: oracle.normal(n) + np.linspace(0, 50, n),
    "zeros": lambda n: np.where(np.arange(n) % 5, 0, abs(oracle.normal(n))),
    "sentinels": lambda n: np.where(np.arange(n) < 20_000, 1e12, oracle.normal(n)),
}


def sketch_of(data, cuts=(0, 3, 3, 1000, 40_000, 120_000), weights=None, **options):
    sketch = kc.Sketch(**options)
    for rows in np.split(np.arange(len(data)), cuts):
        sketch.update(data[rows], None if weights is None else weights[rows])
    return sketch


@cache
def normal_sketch():
    return oracle.normal(N), sketch_of(oracle.normal(N))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_one_column_gives_what_memory_gives(kind, weighted):
    data = KINDS[kind](N)
    weights = np.random.default_rng(1).exponential(size=N) if weighted else None
    sketch = sketch_of(data, weights=weights)
    memory, streamed = kc.KDE(data, weights=weights), kc.KDE(sketch)
    assert streamed.bandwidth == pytest.approx(memory.bandwidth, rel=1e-3)
    assert (streamed.n, streamed.effective_n) == pytest.approx((N, memory.effective_n))
    h = streamed.bandwidth
    x = oracle.queries(data, h, 15)
    exact = oracle.pdf(data, x, h, weights=weights)
    assert_allclose(streamed.pdf(x), exact, rtol=0, atol=1e-6 * exact.max())
    assert_allclose(streamed.logpdf(x), np.log(exact), rtol=0, atol=1e-4)
    assert_allclose(streamed.cdf(x), oracle.cdf(data, x, h, weights=weights), rtol=0, atol=1e-6)
    histogram = kc.Histogram(sketch)
    exact = np.histogram(data, histogram.edges, weights=weights)[0]
    assert_allclose(histogram.counts, exact, rtol=1e-12, atol=1e-8 * weighted)


@given(
    n=st.sampled_from([1, 50, 20_000, 60_000]),
    cuts=st.lists(st.floats(0, 1), max_size=4),
    kind=st.sampled_from(["normal", "sorted", "cauchy", "ties"]),
    seed=st.integers(0, 9),
)
def test_any_split_in_any_order(n, cuts, kind, seed):
    data = KINDS[kind](n)
    parts = [kc.Sketch().update(x) for x in np.split(data, sorted(int(c * n) for c in cuts))]
    sketch = reduce(kc.Sketch.merge, np.random.default_rng(seed).permutation(parts))
    x = oracle.queries(data, 0.2, 5)
    exact = oracle.pdf(data, x, 0.2)
    assert_allclose(kc.KDE(sketch, 0.2).pdf(x), exact, rtol=0, atol=1e-6 * exact.max())


@pytest.mark.parametrize("rule", ["nrd0", "sj", "dpi", "isj", "ucv", "bcv"])
def test_rules(rule):
    data, sketch = normal_sketch()
    assert kc.select_bandwidth(sketch, rule) == pytest.approx(kc.select_bandwidth(data, rule), 1e-3)
    rounded = np.round(data * 5)
    with pytest.warns(kc.BandwidthWarning):
        assert kc.select_bandwidth(sketch_of(rounded), "isj") == pytest.approx(0.6)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "triweight"])
def test_the_rest_of_the_estimate(kernel, ax):
    data, sketch = normal_sketch()
    memory, streamed = (kc.KDE(x, 0.3, kernel=kernel, bounds=(-5, None)) for x in (data, sketch))
    streamed, x = pickle.loads(pickle.dumps(streamed)), np.linspace(-4, 4, 33)
    assert_allclose(streamed.pdf(x), memory.pdf(x), rtol=0, atol=4e-7)
    assert_allclose(streamed.ppf([0.01, 0.5]), memory.ppf([0.01, 0.5]), rtol=0, atol=2e-5)
    assert_allclose(streamed.sf(x), memory.sf(x), rtol=1e-4)
    assert stats.kstest(streamed.sample(5000, rng=0), memory.cdf).pvalue > 0.001
    assert_allclose(
        streamed.confidence_band(x, rng=0)[1:], memory.confidence_band(x, rng=0)[1:], rtol=1e-2
    )
    assert streamed.plot(ax, rug=True).lines


def test_tied_data_stay_exact_under_any_kernel_and_edges():
    data = np.round(5 * oracle.normal(N))
    sketch, x = sketch_of(data), np.linspace(-9, 9, 20)
    assert_allclose(
        kc.KDE(sketch, 1.3, kernel="uniform").pdf(x), oracle.pdf(data, x, 1.3, "uniform")
    )
    for bins in (np.arange(-9, 9), np.linspace(-7, 7.1, 9), 11):
        assert_array_equal(kc.Histogram(sketch, bins).counts, np.histogram(data, bins)[0])


def test_counts_are_repeated_rows():
    values, counts = oracle.normal(50), np.full(50, 40)
    sketch = kc.Sketch().update(values[:20], counts=counts[:20]).update(values[20:].repeat(40))
    assert sketch.n == 2000
    assert kc.select_bandwidth(sketch) == pytest.approx(
        kc.select_bandwidth(values.repeat(40)), 1e-3
    )


@pytest.mark.parametrize("kind", ["normal", "sorted", "cauchy", "outlier", "ties", "drifting"])
@pytest.mark.parametrize("weighted", [False, True])
def test_two_columns_give_what_memory_gives(kind, weighted):
    data = np.c_[KINDS[kind](N), 50 * oracle.normal(N, seed=1)]
    weights = np.random.default_rng(1).exponential(size=N) if weighted else None
    sketch = sketch_of(data[: N // 2], weights=weights).merge(
        kc.Sketch().update(data[N // 2 :], None if weights is None else weights[N // 2 :])
    )
    streamed = kc.KDE(sketch)
    h = streamed.bandwidth
    assert_allclose(h, kc.select_bandwidth(data, weights=weights), rtol=2e-3)
    x = oracle.queries(data, h, 10)
    exact = oracle.pdf(data, x, h, weights=weights)
    assert_allclose(streamed.pdf(x), exact, rtol=0, atol=1e-6 * exact.max())
    assert_allclose(streamed.logpdf(x), np.log(exact), rtol=0, atol=1e-4)
    assert_allclose(streamed.cdf(x), oracle.cdf(data, x, h, weights=weights), rtol=0, atol=1e-6)


@pytest.mark.parametrize("options", [{"bandwidth": 0.2}, {"bandwidth_matrix": "plugin"}])
def test_the_rest_of_an_estimate_of_two_columns(options, ax):
    data, weights = oracle.normal(3 * N, 2) @ [[1, 0.5], [0, 1]], 1.0 + np.arange(3 * N) % 3
    memory = kc.KDE(data, weights=weights, **options)
    streamed = pickle.loads(pickle.dumps(kc.KDE(sketch_of(data, weights=weights), **options)))
    assert_allclose(streamed.bandwidth_matrix, memory.bandwidth_matrix, rtol=2e-3)
    assert_allclose(streamed.grid(20).density, memory.grid(20).density, rtol=0, atol=1e-5)
    assert_allclose(streamed.marginal(1).pdf(0), memory.marginal(1).pdf(0), rtol=1e-4)
    assert_allclose(
        np.cov(streamed.sample(50_000, rng=0).T),
        np.cov(data.T) + memory.bandwidth_matrix,
        atol=0.03,
    )
    bands = [kde.confidence_band(data[:5], n_resamples=200, rng=0) for kde in (streamed, memory)]
    assert_allclose(bands[0].standard_error, bands[1].standard_error, rtol=0.02)
    assert streamed.plot(ax).collections


@pytest.mark.parametrize("d", [1, 2])
def test_memory_has_a_cap(d):
    data = np.random.default_rng(0).standard_cauchy((N, d))
    sketch = sketch_of(data, memory=1e6)
    assert sketch.nbytes <= 1e6 and sketch.n == N
    with pytest.raises(ValueError, match="resolves no bandwidth under"):
        kc.KDE(sketch, 1e-3)
    exact = oracle.pdf(data, data[:9], 30)
    assert_allclose(
        kc.KDE(sketch, 30).pdf(data[:9].squeeze()), exact, rtol=0, atol=1e-6 * exact.max()
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: kc.KDE(s, 1e-4), "step="),
        (lambda s: kc.KDE(s, kernel="uniform"), "jump"),
        (lambda s: kc.KDE(s, 0.3, kernel="epanechnikov").derivative(0), "jump"),
        (lambda s: kc.KDE(s).loo_logpdf(), "needs the rows"),
        (lambda s: kc.KDE(s, "lcv"), "needs the rows"),
        (lambda s: kc.KDE(s).confidence_band(cluster=[1]), "needs the rows"),
        (lambda s: kc.KDE(s, transform="log"), "iterator"),
        (lambda s: kc.KDE(s, bounds=(0, None)), "within the bounds"),
        (lambda s: kc.KDE(s, weights=[1]), "update"),
        (lambda s: kc.Histogram(s, [0, 0.1, 0.2]), "multiples of"),
        (lambda _: kc.KDE(kc.Sketch().update([])), "empty"),
        (
            lambda _: kc.KDE(sketch_of(np.random.default_rng(0).random(N)), 0.01).logpdf(500),
            "only within",
        ),
        (lambda _: kc.KDE(kc.Sketch().update(2**60 + np.arange(9)), 1), "rounds"),
    ],
)
def test_what_a_sketch_cannot_vouch_for_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(normal_sketch()[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.r_[oracle.normal(50_000), np.nan],), "NaN"),
        ((iter([[1.0], [np.inf]]),), "infinite"),
        (([1.0], [2.0]), "Only some"),
        (([[1.0, 2]],), "columns"),
        ((oracle.normal(5, 3),), "one or two"),
        ((np.array(["2020"], "M8[s]"),), "datetimes"),
    ],
)
def test_a_failed_update_changes_nothing(arguments, message):
    sketch = kc.Sketch().update(oracle.normal(100))
    before = pickle.dumps(sketch)
    with pytest.raises(ValueError, match=message):
        sketch.update(*arguments)
    assert pickle.dumps(sketch) == before


def test_iterators_memory_maps_and_times(tmp_path, monkeypatch):
    data = np.exp(oracle.normal(N))
    chunks = np.array_split(np.r_[np.nan, data], [1, 70_000])
    streamed = kc.KDE(iter(chunks), transform="log", nan_policy="omit")
    assert "1 row dropped" in repr(streamed)
    assert_allclose(streamed.pdf([0.1, 1]), kc.KDE(data, transform="log").pdf([0.1, 1]), rtol=1e-4)
    np.save(tmp_path / "x.npy", data)
    monkeypatch.setattr("kdecore._data.streams.PIECE_VALUES", 2**16)
    sketch = kc.Sketch().update(np.load(tmp_path / "x.npy", mmap_mode="r"), counts=np.full(N, 2))
    assert_allclose(kc.KDE(sketch, 0.1).pdf(1), oracle.pdf(data, [1], 0.1), rtol=1e-6)
    times = pd.Series(
        pd.Timestamp("2024-05-01", tz="Europe/Paris") + pd.to_timedelta(data[:999], "D")
    )
    for options in ({}, {"period": pd.Timedelta("1D")}):
        streamed = kc.KDE(iter([times[:500], times[500:]]), 3600, **options)
        assert_allclose(streamed.pdf(times), kc.KDE(times, 3600, **options).pdf(times), rtol=1e-5)


def test_a_last_edge_never_loses_its_ties():
    data = np.append(oracle.normal(N), np.ones(5000))
    sketch = sketch_of(data)
    with pytest.raises(ValueError, match="just under"):
        kc.Histogram(sketch, [-1, 0, 1])
    for options in ({"bins": [-1, 0, np.nextafter(1, 0)]}, {"range": (-1, 1)}, {"bins": 10}):
        histogram = kc.Histogram(sketch, **options)
        assert_array_equal(histogram.counts, np.histogram(data, histogram.edges)[0])
    assert_allclose(kc.Histogram(sketch, range=(-1, 1)).edges[[0, -1]], [-1, 1])
    histogram = kc.Histogram(sketch_of(data.round(2), cuts=()), 10)
    assert_array_equal(histogram.counts, np.histogram(data.round(2), histogram.edges)[0])


def test_a_heavy_tail_that_comes_first_does_not_set_the_step():
    data = np.sort(np.exp(1.5 * oracle.normal(3 * N)))[::-1]
    found = kc.select_bandwidth(iter(np.array_split(data, 4)))
    assert found == pytest.approx(kc.select_bandwidth(data), rel=1e-3)


@pytest.mark.parametrize("kind", ["rounded", "correlated", "zeros"])
def test_two_columns_with_detail_that_their_margins_do_not_show(kind):
    a, b = oracle.normal(2, 4 * N)
    data = {
        "rounded": np.round(np.c_[np.exp(2 + a), 30 * b]),
        "correlated": np.c_[a, a + 0.14 * b],
        "zeros": np.c_[a.clip(0), b],
    }[kind]
    kde = kc.KDE(iter(np.array_split(data, 4)))
    factor = np.linalg.cholesky(kde.bandwidth_matrix)
    whitened = np.linalg.solve(factor, data.T).T
    exact = oracle.pdf(whitened, whitened[:6], 1.0) / np.linalg.det(factor)
    assert_allclose(kde.pdf(data[:6]), exact, rtol=0, atol=1e-6 * exact.max())


def test_rows_are_not_taken_for_chunks():
    with pytest.raises(TypeError, match="tuples"):
        kc.KDE(zip([1, 2], [3, 4], strict=True))


def test_auto_widens_to_what_the_cells_resolve_and_says_so():
    data = np.random.default_rng(0).exponential(size=N)
    sketch = kc.Sketch(step=2**-9).update(data)
    kde = kc.KDE(sketch)
    assert "raised to the least that the sketch resolves" in repr(kde)
    assert_allclose(kde.pdf([0, 1]), oracle.pdf(data, [0, 1], kde.bandwidth), rtol=0, atol=1e-6)
    with pytest.raises(ValueError, match="resolves no bandwidth"):
        kc.KDE(sketch, "isj")


@pytest.mark.parametrize(("progress", "shown"), [(True, True), ("auto", False)])
def test_a_slow_stream_shows_a_bar_unless_there_is_no_terminal(progress, shown, capsys):
    def chunks():
        yield [1.0]
        time.sleep(2.1)  # the bar's delay
        yield [2.0]

    kc.Sketch().update(chunks(), progress=progress)
    assert ("kdecore" in capsys.readouterr().err) == shown


@pytest.mark.parametrize("d", [1, 2])
def test_a_sketch_that_cannot_coarsen_is_an_error_and_stays_as_it_was(d, monkeypatch):
    sketch = kc.Sketch(memory=1e6, step=1e-9).update(oracle.normal(10, d))
    monkeypatch.setattr("kdecore._data.sparse_grid.MAX_DOUBLINGS", 1)
    with pytest.raises(RuntimeError, match="coarse enough"):
        sketch.update(oracle.normal(60_000, d))
    assert sketch.n == 10
