import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle

N = 150_000
FRAME = pd.DataFrame(
    {"a": oracle.normal(N), "b": oracle.normal(N, seed=1), "w": 1 + np.arange(N) % 3}
)
X = np.linspace(-3, 3, 9)


def late(frame):
    return frame[frame.index > 50_000]


@pytest.mark.parametrize("kind", ["weights", "counts"])
@pytest.mark.parametrize("form", ["array", "series", "filtered"])
def test_collections_give_what_memory_gives(form, kind):
    frame, lazy = FRAME, dd.from_pandas(FRAME, npartitions=11)
    if form == "filtered":  # leaves empty partitions, of unknown length
        frame, lazy = late(FRAME), lazy.map_partitions(late)
    data, weights = lazy.a, lazy.w
    if form == "array":
        data, weights = da.from_array(FRAME.a.values, 20_000), da.from_array(FRAME.w.values, 33_333)
    ours, known = {kind: weights}, {kind: frame.w}
    h = kc.select_bandwidth(data, "sj", **ours)
    assert h == pytest.approx(kc.select_bandwidth(frame.a, "sj", **known), rel=1e-3)
    x, f = kc.density(data, h, 9, **ours)
    assert_allclose(f, oracle.pdf(frame.a, x, h, weights=frame.w), rtol=0, atol=4e-7)
    histogram = kc.Histogram(data, 7, (-1, 1.1), **ours)
    assert_allclose(histogram.counts, np.histogram(frame.a, 7, (-1, 1.1), weights=frame.w)[0])
    assert_allclose(
        histogram.confidence_band(), kc.Histogram(frame.a, 7, (-1, 1.1), **known).confidence_band()
    )


def table(n=4000):
    """Its weights follow x, so that any row with another's weight moves the estimate."""
    x, y, key = oracle.normal(3, n)
    return pd.DataFrame({"x": x, "y": y, "key": np.round(8 * key), "w": np.ceil(5 * np.exp(x))})


TABLE = table()
KEYS = TABLE[["key"]].drop_duplicates()
REORDERINGS = {
    "sort_values": lambda frame: frame.sort_values("key", ignore_index=True),
    "set_index": lambda frame: frame.set_index("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 3), on="key", broadcast=False),
}


def assert_weighted_as_the_table(data, **weights):
    exact = oracle.pdf(TABLE.x, X, 0.3, weights=TABLE.w)
    assert_allclose(kc.KDE(data, 0.3, **weights).pdf(X), exact, rtol=0, atol=4e-7)
    sketch = kc.Sketch().update(data, **weights)
    assert_allclose(kc.KDE(sketch, 0.3).pdf(X), exact, rtol=0, atol=4e-7)
    counts = np.histogram(TABLE.x, X, weights=TABLE.w)[0]
    assert_allclose(kc.Histogram(data, X, **weights).counts, counts)


@pytest.mark.parametrize("kind", ["weights", "counts"])
@pytest.mark.parametrize("reordering", REORDERINGS)
def test_reordered_rows_keep_their_weights(reordering, kind):
    frame = REORDERINGS[reordering](dd.from_pandas(TABLE, 4))
    assert_weighted_as_the_table(frame.x, **{kind: frame.w})


def test_weights_derived_after_a_merge_stay_with_their_rows():
    frame = REORDERINGS["merge"](dd.from_pandas(TABLE, 4))
    assert_weighted_as_the_table(frame.x, weights=frame.rename(columns={"w": "v"}).v)
    assert_weighted_as_the_table(frame.x, weights=frame.map_partitions(lambda rows: rows.w))
    array = frame[["x", "w"]].to_dask_array()
    assert_weighted_as_the_table(array[:, 0], weights=array[:, 1])


def test_parquet_files_with_weights(tmp_path):
    dd.from_pandas(TABLE, 8).to_parquet(tmp_path, write_index=False)
    frame, rows = dd.read_parquet(tmp_path), TABLE[["x", "y"]].to_numpy()
    exact = oracle.pdf(rows, rows[:9], 0.3, weights=TABLE.w)
    kde = kc.KDE(frame[["x", "y"]], 0.3, weights=frame.w)
    assert_allclose(kde.pdf(rows[:9]), exact, rtol=0, atol=2e-7)
    counts = kc.Histogram(frame[["x", "y"]], 5, counts=frame.w).counts
    assert_array_equal(counts, np.histogramdd(rows, 5, weights=TABLE.w)[0])


def test_separate_collections_with_the_same_rows_are_matched():
    assert_weighted_as_the_table(dd.from_pandas(TABLE.x, 3), weights=dd.from_pandas(TABLE.w, 3))
    indexed = dd.from_pandas(TABLE.set_index("x"), 3)
    assert_weighted_as_the_table(indexed.index, weights=indexed.w)
    x, w = TABLE[["x"]].to_numpy(), TABLE[["w"]].to_numpy()
    assert_weighted_as_the_table(da.from_array(x, 900), weights=w)


def test_masked_rows_of_an_array_are_left_out_with_their_weights():
    rows = TABLE[["x", "y"]].to_numpy()
    data, kept = da.ma.masked_greater(da.from_array(rows, (900, 1)), 1), (rows <= 1).all(axis=1)
    kde = kc.KDE(data, 0.3, weights=TABLE.w.to_numpy(), nan_policy="omit")
    exact = oracle.pdf(rows[kept], rows[:9], 0.3, weights=TABLE.w[kept])
    assert_allclose(kde.pdf(rows[:9]), exact, rtol=0, atol=2e-7)


@pytest.mark.parametrize("call", [kc.KDE, kc.Histogram, kc.Sketch().update])
def test_weights_that_cannot_be_matched_are_refused(call):
    frame, array = dd.from_pandas(TABLE, 4), da.from_array(TABLE.x.to_numpy(), 1000)
    for data, weights, message in [
        (frame.x, frame.shuffle("key").w, "index .* differs"),
        (frame.x, frame.w[frame.y > 0], "index .* differs"),
        (frame.x[frame.y > 0], frame.w, "index .* differs"),
        (frame.x, dd.from_pandas(TABLE.w, 1), "4 partitions"),
        (frame.x, frame.w.to_dask_array(), "Only one"),
        (array, frame.w, "Only one"),
        (TABLE.x, frame.w, "Only one"),
        (array, np.ones(5), "one for each row"),
        (array, abs(array[array > 0]), "one for each row"),
        (array, 2.0, "Pass shapes"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(data, weights=weights, nan_policy="omit")


def test_two_columns():
    values = FRAME[["a", "b"]].to_numpy()
    exact = oracle.pdf(values, values[:9], 0.3)
    for data in (
        dd.from_pandas(FRAME, npartitions=3)[["a", "b"]],
        da.from_array(values, (70_000, 1)),
    ):
        assert_allclose(kc.KDE(data, 0.3).pdf(values[:9]), exact, rtol=0, atol=1e-7)
        assert_array_equal(kc.Histogram(data, 5).counts, np.histogramdd(values, 5)[0])


def test_the_users_scheduler_runs_one_pass():
    calls = []

    def scheduler(graph, keys, **options):
        calls.append(keys)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=scheduler):
        kc.KDE(da.from_array(FRAME.a.values, 20_000)).pdf(X)
    assert len(calls) == 1
    with pytest.raises(ValueError, match="partitioned"):
        kc.KDE(dd.from_pandas(FRAME, npartitions=3).a, weights=FRAME.w)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_that_loses_a_worker(tmp_path):
    marker = tmp_path / "died"

    def block(seed):
        if seed == 7 and not marker.exists():
            marker.touch()
            os._exit(1)
        return np.random.default_rng(seed).normal(size=20_000)

    data = da.concatenate(
        [da.from_delayed(dask.delayed(block)(k), (20_000,), float) for k in range(12)]
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    # Without a dashboard the scheduler still serves its status, by default on every interface.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options["worker_dashboard_address"] = None
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        kde = kc.KDE(data, 0.1)
        frame = REORDERINGS["merge"](dd.from_pandas(TABLE, 4))  # a cluster has its own shuffle
        assert_weighted_as_the_table(frame.x, weights=frame.w)
    assert marker.exists() and kde.n == 240_000
    exact = oracle.pdf(np.concatenate([block(k) for k in range(12)]), X, 0.1)
    assert_allclose(kde.pdf(X), exact, rtol=0, atol=4e-7)


def test_a_partial_sketch_is_aligned_after_a_trip_between_workers():
    sent, _ = kc.Sketch().update(oracle.normal(1000, 2))._tally
    buffers = []
    message = pickle.dumps(sent, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"." + buffer.raw().tobytes())[1:] for buffer in buffers]
    received = pickle.loads(message, buffers=shifted)
    for arrays in (
        [state.columns[0][0].edges for state in (received, sent)],
        [state.columns[1][0].moments for state in (received, sent)],
        [state.tiles.loose for state in (received, sent)],
    ):
        assert arrays[0].flags.aligned
        assert_array_equal(*arrays)


def test_sorted_blocks_of_a_heavy_tail():
    data = np.sort(np.exp(2 * oracle.normal(800_000)))
    found = kc.select_bandwidth(da.from_array(data, 200_000))
    assert found == pytest.approx(kc.select_bandwidth(data), rel=1e-3)
