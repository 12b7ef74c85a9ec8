"""Files and pickles hold a plain state, from which an object answers as it did."""

import copy
import datetime as dt
import json
import pickle
import pickletools
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil import tz
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import kdecore as kc
import oracle
import stored
from kdecore.classify import KDEClassifier, KernelNaiveBayes

XY = oracle.FAITHFUL
X, WEIGHTS, LATE = XY[:, 0], 1.0 + np.arange(272) % 4, XY[:, 1] > 70
FRAME = pd.DataFrame(XY, columns=["eruptions", "waiting"])
GAPS = np.where(np.arange(272) % 9, X, np.nan)
TIMES = pd.Series(pd.date_range("2024-03-20", periods=272, freq="97min", tz="Europe/London"))
DAY, ODD_OFFSET = dt.timedelta(days=1), dt.timedelta(hours=-3, minutes=-7)
LARGE = 2**62 + XY[:, 1].astype(np.int64)
LONG, PLANE = oracle.normal(20_000).astype(np.float32), oracle.normal(40_000, 2)


def tiled():
    return kc.Sketch(1e6, 0.05).update(PLANE)


# How each is made, and the points at which it is asked.
CASES = {
    "plain": (lambda: kc.KDE(X, workers=2, progress=False), X),
    "long": (lambda: kc.KDE(LONG, copy=False), X),
    "long, given h": (lambda: kc.KDE(LONG, 0.2, method="fft", tol=1e-4), X),
    "weights": (lambda: kc.KDE(GAPS, weights=1e200 * WEIGHTS, nan_policy="omit"), X),
    "counts": (lambda: kc.KDE(X, counts=WEIGHTS - 1, kernel=kc.Kernel("biweight", 4)), X),
    "bounds": (lambda: kc.KDE(XY, bounds=[(1.6, None), (40, 96)]), XY),
    "transforms": (lambda: kc.KDE(XY, bounds=[(1, 6), (0, 99)], transform=["logit", "log"]), XY),
    "marginal": (lambda: kc.KDE(XY, transform=[None, "log"]).marginal(0), X),
    "matrix": (lambda: kc.KDE(FRAME, bandwidth_matrix="plugin", transform="log"), FRAME),
    "conditional": (lambda: kc.KDE(XY, bandwidth_matrix="plugin").conditional({1: 70}), X),
    "integers": (lambda: kc.KDE(LARGE, 3), LARGE),
    "clock": (lambda: kc.KDE(TIMES, 3600, period=DAY), TIMES),
    "dateutil": (lambda: kc.KDE(TIMES.dt.tz_convert("dateutil/Asia/Tokyo"), period=DAY), TIMES),
    "offset": (lambda: kc.KDE(TIMES.dt.tz_convert(tz.tzoffset(None, ODD_OFFSET))), TIMES),
    "polars": (lambda: kc.KDE(pl.from_pandas(TIMES), 3600, period=DAY), TIMES),
    "durations": (lambda: kc.KDE(TIMES - TIMES[0]), TIMES - TIMES[0]),
    "stream": (lambda: kc.KDE(iter([GAPS, X]), transform="log", nan_policy="omit"), X),
    "stream of times": (lambda: kc.KDE(iter([TIMES]), 3600, period=DAY), TIMES),
    "tiles": (lambda: kc.KDE(tiled(), 0.4), PLANE[:9]),
    "tiles, matrix": (lambda: kc.KDE(tiled(), bandwidth_matrix=[[1, 0.2], [0.2, 1]]), PLANE[:9]),
    "tiles, marginal": (lambda: kc.KDE(tiled(), 0.4).marginal(1), X),
    "histogram": (lambda: kc.Histogram(GAPS, 7, (2, 5), nan_policy="omit"), X),
    "histogram, weights": (lambda: kc.Histogram(FRAME, weights=WEIGHTS), FRAME),
    "histogram, times": (lambda: kc.Histogram(TIMES), TIMES),
}


def through_file(thing, path):
    thing.save(path)
    return kc.load(path)


def through_pickle(thing, path):
    pickled = pickle.dumps(thing)
    assert not [name for name in names_in(pickled) if name.startswith("pandas.core")]
    return pickle.loads(pickled)


def through_memory_map(thing, path):
    joblib.dump(thing, path)
    return joblib.load(path, mmap_mode="r")


def names_in(pickled):
    names = [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)]
    assert not [name for name in names if "kdecore" in name and "._" in name]
    return names


WAYS = [through_file, through_pickle, through_memory_map]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES)
def test_an_estimate_answers_as_it_did(case, way, tmp_path):
    make, x = CASES[case]
    before, x = make(), x[:20]
    after = way(before, tmp_path / "estimate")
    assert type(after) is type(before) and repr(after) == repr(before)
    assert_allclose(after.pdf(x), before.pdf(x), rtol=1e-12)
    assert_allclose(after.cdf(x), before.cdf(x), rtol=1e-12)
    assert vars(after._density.runner) == vars(before._density.runner)
    if isinstance(before, kc.Histogram):
        assert_array_equal(after.counts, before.counts, strict=True)
        assert_allclose(after.confidence_band().upper, before.confidence_band().upper, rtol=1e-12)
    elif before.kernel.order == 2:
        assert list(map(str, np.ravel(after.sample(3, rng=0)))) == list(
            map(str, np.ravel(before.sample(3, rng=0)))
        )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "make", [kc.Sketch, tiled, lambda: kc.Sketch().update([np.nan] * 2, nan_policy="omit")]
)
def test_a_sketch_goes_on_as_it_would_have(make, way, tmp_path):
    before = make()
    after = way(before, tmp_path / "sketch")
    kdes = [kc.KDE(each.update(PLANE[:99]), 0.4) for each in (after, before)]
    assert repr(after) == repr(before) and repr(kdes[0]) == repr(kdes[1])
    assert_allclose(kdes[0].pdf(PLANE[:9]), kdes[1].pdf(PLANE[:9]), rtol=1e-12)


LABELS = {
    "text": lambda n: pd.Index([f"row {i}" for i in range(n)]),
    "floats": lambda n: pd.Index([np.inf, *np.arange(1, n) / 2]),
    "times": lambda n: pd.date_range("2024", periods=n, freq="ns"),
    "zoned": lambda n: pd.date_range("2024-10-27", periods=n, freq="h", tz="Europe/London"),
    "dates": lambda n: pd.Index(pd.date_range("2024", periods=n).date),
    "durations": lambda n: pd.timedelta_range(0, periods=n),
    "periods": lambda n: pd.period_range("2024", periods=n, freq="M"),
    "intervals": lambda n: pd.interval_range(0, n),
    "levels": lambda n: pd.MultiIndex.from_product([["a"], pd.date_range("2024", periods=n)]),
    "mixed": lambda n: pd.Index([b"\xff", Decimal("0.1"), *np.arange(2, n)], object),
}


@pytest.mark.parametrize("way", WAYS[:2])
@pytest.mark.parametrize("kind", LABELS)
def test_columns_and_rows_keep_their_labels(kind, way, tmp_path):
    frame = pd.DataFrame(np.c_[GAPS, XY[:, 1]], LABELS[kind](272), LABELS[kind](2))
    before = kc.KDE(frame, [0.3, 4], bounds=[(0, None), (None, None)], nan_policy="omit")
    after = way(before, tmp_path / "estimate")
    assert repr(after) == repr(before)
    assert_allclose(after.pdf(frame.iloc[1:9, ::-1]), before.pdf(XY[1:9]), rtol=1e-12)
    assert_allclose(after.loo_logpdf(), before.loo_logpdf(), rtol=1e-12)
    sites = pd.Series(np.arange(272) // 10, frame.index)
    errors = [
        kde.confidence_band(XY[:2], cluster=cluster, n_resamples=100, rng=0).standard_error
        for kde, cluster in [(after, sites.iloc[::-1]), (before, sites.to_numpy())]
    ]
    assert_allclose(*errors, rtol=1e-9)


def test_a_zone_with_no_name_and_no_constant_offset_needs_a_pickle(tmp_path):
    zone = tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3")
    kde = kc.KDE([dt.datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)], 3600)
    with pytest.raises(ValueError, match="neither a name nor a constant offset"):
        kde.save(tmp_path / "estimate")
    assert repr(copy.deepcopy(kde)) == repr(kde) and not list(tmp_path.iterdir())


def test_version_1_files_open():
    """Both hold Old Faithful with weights 1, 2, 3, ..."""
    weights, h = 1 + np.arange(272), np.array([0.3, 4])
    kde = kc.load(oracle.DATA / "kde-v1.npz")
    exact = oracle.pdf(XY, XY, h, weights=weights)
    assert_allclose(kde.pdf(FRAME.iloc[:, ::-1]), exact, rtol=0, atol=1e-6 * exact.max())
    histogram = kc.load(oracle.DATA / "histogram-v1.npz")
    assert_array_equal(histogram.counts, np.histogram(X, 7, weights=weights)[0])
    assert kc.load(oracle.DATA / "sketch-v1-line.npz").n == 272


def test_a_version_1_adaptive_file_opens_with_its_own_fit():
    """It holds Old Faithful's eruptions and 128 zeros. These are the heights it was saved with."""
    kde = kc.load(oracle.DATA / "adaptive-v1.npz")
    assert kde.n == 400 and kde.point_masses == {0: 0.32}
    assert_allclose(kde.pdf([2, 3, 4.5]), [0.36814301, 0.02284122, 0.41235255], atol=1e-8)


@pytest.mark.parametrize("key", ["edges_0", "coefficients", "tails", "leverages", "point_shares"])
def test_a_damaged_adaptive_fit_is_refused(key, tmp_path):
    kc.load(oracle.DATA / "adaptive-v1.npz").save(path := tmp_path / "kde.npz")
    with np.load(path) as file:
        shorter = file[key][1:]
    rewrite(path, **{key: shorter})
    with pytest.raises(ValueError, match="not a whole"):
        kc.load(path)


def test_version_1_pickles_open():
    kde, histogram, sketch, *models = pickle.loads((oracle.DATA / "pickle-v1.pkl").read_bytes())
    assert_allclose(kde.pdf(X), oracle.pdf(X, X, 0.3), rtol=1e-5)
    assert histogram.counts.sum() == sketch.n == 272
    for model in models:
        assert_allclose(model.predict_proba(XY), clone(model).fit(XY, LATE).predict_proba(XY), 1e-4)


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(str(arrays.pop("header")))
    for key, value in changes.items():
        arrays.pop(key, None)
        (arrays if isinstance(value, np.ndarray) else header)[key] = value
    np.savez(path, header=json.dumps(header), **arrays)


@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("plain", {"format": "other"}),
        ("plain", {"version": "1"}),
        ("plain", {"values": X}),
        ("plain", {"values": XY.T}),
        ("plain", {"values": GAPS[None]}),
        ("plain", {"values": X[None, :0]}),
        ("plain", {"values": X[None].astype(object)}),
        ("plain", {"weights": WEIGHTS[1:]}),
        ("plain", {"weights": WEIGHTS - 2}),
        ("plain", {"kept": LATE}),
        ("plain", {"row_labels": ["a"]}),
        ("plain", {"bandwidth": np.zeros(1)}),
        ("plain", {"tol": 0}),
        ("plain", {"kernel": "other"}),
        ("plain", {"workers": -1}),
        ("plain", {"axes": [{"name": {"type": "other", "parts": []}, "time": None}]}),
        ("bounds", {"values": -XY.T}),
        ("matrix", {"matrix": -np.eye(2)}),
        ("tiles", {"tile_step": np.full(2, 0.3)}),
        ("tiles", {"axes": []}),
        ("histogram", {"edges_0": -np.arange(8.0)}),
        ("histogram", {"counts": np.ones(8)}),
        ("histogram", {"counts": np.zeros(7)}),
        ("histogram", {"squares": np.ones(2)}),
    ],
)
def test_wrong_contents_are_refused(case, changes, tmp_path):
    CASES[case][0]().save(path := tmp_path / "estimate.npz")
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="not a whole kdecore file"):
        kc.load(path)


def test_damaged_foreign_and_newer_files_are_refused(tmp_path):
    kde, path = kc.KDE(X), tmp_path / "estimate.npz"
    kde.save(path)
    whole = path.read_bytes()
    for contents in (b"", whole[:-30], whole[:3000] + b"flip" + whole[3004:], pickle.dumps(kde)):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="not a whole kdecore file"):
            kc.load(path)
    kde.save(path)
    with pytest.raises(ValueError, match="not a whole sketch file"):
        kc.Sketch.load(path)
    rewrite(path, version=2)
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        kc.load(path)


def test_a_newer_pickle_is_refused():
    pickled = kc.KDE(X).__getstate__()
    pickled["kdecore state"]["version"] = 2
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        object.__new__(kc.KDE).__setstate__(pickled)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_only_public_modules(protocol):
    kde, kernel = kc.KDE(FRAME.eruptions), kc.Kernel("biweight")
    things = [kde, kc.Histogram(X), kc.Sketch().update(X), kernel, kde.grid()]
    things += [kde.confidence_band(X[:3], rng=0), kc.bandwidth_curve(X, bandwidths=[0.2, 0.3])]
    things += [KDEClassifier().fit(XY, LATE), KernelNaiveBayes(kernel=kernel).fit(XY, LATE)]
    pickled = pickle.dumps(things, protocol)
    assert not [name for name in names_in(pickled) if name.startswith(("pandas", "sklearn"))]
    assert repr(pickle.loads(pickled)) == repr(things)


@pytest.mark.parametrize("way", WAYS[1:])
@pytest.mark.parametrize("kind", [KDEClassifier, KernelNaiveBayes])
def test_a_classifier_answers_as_it_did(kind, way, tmp_path):
    features = FRAME if kind is KDEClassifier else stored.FEATURES
    with pytest.raises(NotFittedError):
        way(kind(0.5), tmp_path / "unfitted").predict(features)
    before = kind().fit(features, LATE, WEIGHTS)
    after = way(before, tmp_path / "fitted")
    assert vars(after).keys() == vars(before).keys()
    assert_allclose(after.predict_proba(features), before.predict_proba(features), rtol=1e-12)


def test_estimates_travel_to_dask_workers_and_back():
    kde, model = kc.KDE(X), KDEClassifier().fit(XY, LATE)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, threads_per_worker=1, **local) as client:
        returned = client.gather(client.map(copy.copy, [kde, model]))
    assert_allclose(returned[0].pdf(X), kde.pdf(X), rtol=1e-12)
    assert_allclose(returned[1].predict_proba(XY), model.predict_proba(XY), rtol=1e-12)


class Slotted(kc.KDE):
    __slots__ = ("note",)


class Noted(kc.Sketch):
    pass


class NotedModel(KernelNaiveBayes):
    pass


@pytest.mark.parametrize("make", [lambda: Slotted(X), Noted, lambda: NotedModel().fit(XY, LATE)])
def test_a_subclass_keeps_its_attributes(make):
    before = make()
    before.note = ["mine", before]
    for after in (copy.deepcopy(before), pickle.loads(pickle.dumps(before))):
        assert type(after) is type(before) and repr(after) == repr(before)
        assert after.note == ["mine", after]
