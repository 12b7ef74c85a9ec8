"""Each group's result is what KDE gives for it alone."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import kdecore as kc

RNG = np.random.default_rng(0)
SIZES = {"d": 3, "b": 15, "a": 400, "c": 20_000}
LABELS = RNG.permutation(np.repeat(list(SIZES), list(SIZES.values())))
X = RNG.lognormal(size=len(LABELS)) + (LABELS == "b")
W = RNG.gamma(2, size=len(X))
FRAME = pd.DataFrame({"v": X, "g": LABELS, "half": np.arange(len(X)) % 2, "w": W})


def assert_same(one, other, tol=1e-12):
    assert one.keys == other.keys
    assert_array_equal(one.n, other.n)
    assert_allclose(one.x, other.x, rtol=1e-9)
    assert_allclose(one.density, other.density, atol=tol * other.density.max())


@pytest.mark.parametrize("data", [X, X.round(1) + 0.1], ids=["skewed", "tied"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": 0.2, "adjust": 2},
        {"bandwidth": "nrd0"},
        {"bandwidth": "adaptive"},
        {"kernel": "epanechnikov", "adjust": 1.5},
        {"kernel": kc.Kernel(order=4), "bandwidth": 0.3},
        {"weights": W},
        {"counts": np.ceil(W), "bandwidth": 0.2},
        {"bounds": (0, None)},
        {"period": 3},
        {"transform": "log"},
        {"method": "direct", "bandwidth": 0.2},
        {"resolution": 0.5},
    ],
    ids=lambda options: ",".join(options),
)
def test_each_group_is_as_alone(data, options):
    result = kc.densities(data, by=LABELS, size=64, **options)
    assert result.keys == list("abcd") and len(result) == 4
    for i, key in enumerate(result):
        rows = key == LABELS
        own = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in options.items()}
        alone = kc.KDE(data[rows], **own)
        x, f = alone.grid(64)
        assert (result.n[i], repr(result[key])) == (alone.n, repr(alone))
        assert_allclose(result.bandwidth[i], alone.bandwidth, rtol=1e-12)
        assert_allclose(result.x[i], x, atol=1e-9)
        assert_allclose(result.density[i], f, atol=2e-6 * f.max())


@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(0.01, 30))
def test_against_brute_force(seed, groups, h):
    rng = np.random.default_rng(seed)
    x, labels, w = rng.standard_t(2, 300), rng.integers(groups, size=300), rng.random(300)
    result = kc.densities(x, h, by=labels, weights=w, size=100, range="shared")
    for key, at, found in zip(result.keys, result.x, result.density, strict=True):
        rows = labels == key
        exact = norm.pdf(at[:, None], x[rows], h) @ w[rows] / w[rows].sum()
        peak = norm.pdf(x[rows, None], x[rows], h) @ w[rows] / w[rows].sum()
        assert_allclose(found, exact, atol=1e-6 * peak.max())
        assert_array_equal(at, result.x[0])


def test_threads_change_nothing(build):
    labels = np.arange(len(X)) % 300
    assert_same(kc.densities(X, by=labels, workers=1), kc.densities(X, by=labels, workers=3), 0)


@pytest.mark.parametrize(
    "labels",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: pl.Series(v, dtype=pl.Categorical),
        lambda v: pa.array(v).dictionary_encode(),
        lambda v: pd.array(v, "string"),
    ],
)
def test_labels_in_any_container(labels):
    given = [None, *LABELS[1:].tolist()]
    with pytest.raises(ValueError, match=r"1 of 20,418 labels .* missing"):
        kc.densities(X, 0.3, by=labels(given))
    found = kc.densities(X, 0.3, by=labels(given), nan_policy="omit")
    assert_same(found, kc.densities(X[1:], 0.3, by=LABELS[1:]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64, float, bool])
def test_numbers_as_labels_are_sorted(dtype):
    labels = np.resize(np.array([120, -128, 0, 7]), 400).astype(dtype)
    assert kc.densities(X[:400], by=labels).keys == np.unique(labels).tolist()


def test_ordered_categories_keep_their_order():
    order = ["d", "unused", "a", "c", "b"]
    for by in pd.Categorical(LABELS, order, ordered=True), pl.Series(LABELS, dtype=pl.Enum(order)):
        result = kc.densities(X, by=by)
        assert result.keys == list("dacb") and result.n.tolist() == [3, 400, 20_000, 15]


def test_several_columns_of_labels():
    result = kc.densities(FRAME.v, by=FRAME[["g", "half"]], weights=FRAME.w)
    sizes = FRAME.groupby(["g", "half"]).size()
    assert result.keys == list(sizes.index) and result.n.tolist() == sizes.tolist()
    shuffled = FRAME.sample(frac=1, random_state=0)
    assert_same(kc.densities(FRAME.v, by=[shuffled.g, shuffled.half], weights=shuffled.w), result)
    for table in FRAME.drop(columns="w"), pl.from_pandas(FRAME).drop("w").lazy():
        assert_same(kc.densities(table, by=["g", "half"], weights=W), result)
    assert_same(kc.densities(FRAME, by=["g", "half"], weights="w"), result)
    assert [kde.n for _, kde in result.items()] == sizes.tolist()
    long = result.to_frame()
    assert list(long) == ["g", "half", "x", "density"]
    assert_array_equal(long.query("g == 'b' and half == 1").density, result.density[3])


def test_columns_are_groups():
    table = {"b": X[:50], "a": [*X[50:70], np.nan]}
    result = kc.densities(table, nan_policy="omit", bounds={"a": (0, None)})
    assert result.keys == ["a", "b"] and result.n.tolist() == [20, 50]
    assert result.x[0, 0] == 0 > result.x[1, 0]
    assert result["b"].bandwidth == kc.KDE(X[:50]).bandwidth
    matrix = X[:300].reshape(100, 3)
    assert_same(
        kc.densities(matrix, weights=W[:100]), kc.densities(pd.DataFrame(matrix), weights=W[:100])
    )


def test_axes_of_an_array():
    draws, weights = X[:1200].reshape(4, 100, 3), W[:400].reshape(4, 100)
    result = kc.densities(draws, axis=(0, 1), weights=weights)
    assert result.keys == [0, 1, 2]
    assert result[2].bandwidth == kc.KDE(draws[..., 2].ravel(), weights=W[:400]).bandwidth
    assert_same(kc.densities(np.moveaxis(draws, 2, 0), axis=(-1, 1), weights=weights), result)
    assert kc.densities(draws, axis=1).keys[:4] == [(0, 0), (0, 1), (0, 2), (1, 0)]

    theta = xr.DataArray(draws, {"school": list("zyx")}, ("chain", "draw", "school"))
    named = kc.densities(theta, axis=("chain", "draw"), weights=weights)
    assert named.keys == list("xyz") and named["x"].bandwidth == result[2].bandwidth
    posterior = xr.Dataset({"theta": theta, "mu": theta.mean("school")})
    keys = kc.densities(posterior, axis=("chain", "draw")).keys
    assert keys == ["mu", ("theta", "x"), ("theta", "y"), ("theta", "z")]


@pytest.mark.parametrize("options", [{}, {"bandwidth": "adaptive"}, {"weights": np.ones(304)}])
def test_a_group_with_no_spread_borrows(options):
    x, labels = [*X[:300], 5, 7, 7, 7], [*np.arange(300) % 3, 3, 4, 4, 4]
    result = kc.densities(x, by=labels, **options)
    h = np.median(kc.densities(x, by=labels, weights=options.get("weights")).bandwidth[:3])
    assert result.bandwidth[3:].tolist() == [h, h] and "median" in repr(result[3])
    assert_allclose(result.density[4], norm.pdf(result.x[4], 7, h), atol=1e-6 / h)


def test_a_common_bandwidth_and_one_for_each():
    own = kc.densities(X, by=LABELS)
    common = kc.densities(X, by=LABELS, common_bandwidth=True, range=(0, 5))
    assert_same(common, kc.densities(X, np.median(own.bandwidth), by=LABELS, range=(0, 5)), 1e-6)
    assert common["c"].bandwidth == np.median(own.bandwidth)
    assert_same(kc.densities(X, dict(zip(own, own.bandwidth, strict=True)), by=LABELS), own, 1e-6)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_times(zone):
    times = pd.Series(pd.Timestamp("2024-03-01", tz=zone) + pd.to_timedelta(X[:200], "D"))
    result = kc.densities(times, by=np.arange(200) % 2, size=8)
    x, f = kc.KDE(times[1::2]).grid(8)
    assert result.x.shape == (2, 8) and abs(result.x[1, 3] - x[3]) < np.timedelta64(1, "ms")
    assert_allclose(result.to_frame().density[8:], f, atol=2e-6 * f.max())


BAD = np.where(np.arange(len(X)) == np.flatnonzero(LABELS == "b")[0], -1, 1)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.where(BAD < 0, np.nan, X), {}, "group 'b': 1 of 15 .* NaN"),
        (np.where(BAD < 0, np.inf, X), {"nan_policy": "omit"}, "group 'b': 1 of 15 .* infinite"),
        (X * BAD, {"transform": "log"}, "group 'b': 1 of 15 .* not positive"),
        (X, {"weights": BAD}, "group 'b': 1 of the weights are negative"),
        (X, {"bandwidth": [1, -1, 1, 1]}, "group 'b': bandwidth"),
        (X * 0, {}, "group 'a' has no spread"),
        (X[1:], {}, "20,418 labels in by for 20,417 rows"),
        (X, {"axis": 0}, "Both by and axis"),
        (X, {"bandwidth": "adaptive", "common_bandwidth": True}, "no meaning"),
        (X, {"bounds": {"e": (0, 1)}}, "not the key"),
        (X, {"transform": {"a": "log"}, "common_bandwidth": True}, "one transform"),
        (X, {"range": "all"}, "shared"),
        (X, {"size": 2**26}, "past the limit"),
        (X * np.nan, {"nan_policy": "omit"}, "all rows are missing"),
        (np.c_[X, X], {}, "one column of values"),
    ],
)
def test_errors_name_their_group(data, options, message):
    with pytest.raises(ValueError, match=message):
        kc.densities(data, by=LABELS, **options)


def test_a_rules_warning_names_its_group():
    with pytest.warns(kc.BandwidthWarning, match="in the group 'tied'") as caught:
        kc.densities({"tied": RNG.integers(4, size=5000), "fine": X[:99]}, "sj")
    assert caught[0].filename == __file__


def test_dask_gives_what_memory_gives():
    frame = dd.from_pandas(FRAME, 11)
    expected = kc.densities(FRAME.v, 0.3, by=FRAME[["g", "half"]], weights=W)
    assert_same(
        kc.densities(frame.v, 0.3, by=[frame.g, frame.half], weights=frame.w), expected, 2e-6
    )
    assert_same(kc.densities(frame, 0.3, by=["g", "half"], weights="w"), expected, 2e-6)
    named = kc.densities(frame[["g", "v"]], by="g")
    assert_allclose(named.bandwidth, kc.densities(X, by=LABELS).bandwidth, rtol=0.02)
    assert_same(kc.densities(frame[["w", "v"]], 0.3), kc.densities(FRAME[["w", "v"]], 0.3), 2e-6)
    draws = X[:1200].reshape(4, 100, 3)
    found = kc.densities(da.from_array(draws, (1, 40, 2)), 0.3, axis=(0, 1))
    assert_same(found, kc.densities(draws, 0.3, axis=(0, 1)), 2e-6)
    with pytest.raises(ValueError, match="not partitioned alike"):
        kc.densities(frame.v, by=LABELS)


def test_a_result_pickles_and_owns_its_data():
    x = X.copy()
    result = kc.densities(x, by=LABELS)
    x[:] = 0
    stored = pickle.dumps(result)
    again = pickle.loads(stored)
    assert b"kdecore._" not in stored
    assert_same(again, result)
    assert again["a"].pdf(1) == kc.KDE(X[LABELS == "a"]).pdf(1)
    with pytest.raises(KeyError, match="no group 'e'"):
        again["e"]


def test_labels_stay_as_they_were_given():
    assert kc.densities(X[:4], 1, by=["a", np.nan, 1, "b"], nan_policy="omit").keys == [1, "a", "b"]
    days = pl.Series(np.array(["2020-01-08", "2020-01-01"] * 2, "M8[D]"))
    for labels in days, days.cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"):
        assert kc.densities(X[:4], by=labels).keys == [labels[1], labels[0]]
    series = FRAME.set_index(["g", "half"]).v
    assert_same(kc.densities(series, by=series.index), kc.densities(X, by=FRAME[["g", "half"]]))
    ordered = FRAME[["v"]].assign(g=pd.Categorical(LABELS, list("dacb"), ordered=True))
    assert kc.densities(dd.from_pandas(ordered, 3), by="g").keys == list("dacb")


def test_the_days_of_two_zones_are_not_mixed():
    times = pd.Series(pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(X[:200], "D"))
    both = {"a": times, "b": times.dt.tz_convert("America/New_York")}
    with pytest.raises(TypeError, match="different kinds"):
        kc.densities(both, period=86400)
    with pytest.raises(TypeError, match="America/New_York datetimes"):
        kc.compare(*both.values(), period=86400)
