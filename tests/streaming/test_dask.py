import os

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
    assert_allclose(f, oracle.pdf(frame.a, x, h, weights=frame.w), 0, 4e-7)
    histogram = kc.Histogram(data, 7, (-1, 1.1), **ours)
    assert_allclose(histogram.counts, np.histogram(frame.a, 7, (-1, 1.1), weights=frame.w)[0])
    assert_allclose(
        histogram.confidence_band(), kc.Histogram(frame.a, 7, (-1, 1.1), **known).confidence_band()
    )


def test_two_columns():
    values = FRAME[["a", "b"]].to_numpy()
    exact = oracle.pdf(values, values[:9], 0.3)
    for data in (
        dd.from_pandas(FRAME, npartitions=3)[["a", "b"]],
        da.from_array(values, (70_000, 1)),
    ):
        assert_allclose(kc.KDE(data, 0.3).pdf(values[:9]), exact, 0, 1e-7)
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
    assert marker.exists() and kde.n == 240_000
    exact = oracle.pdf(np.concatenate([block(k) for k in range(12)]), X, 0.1)
    assert_allclose(kde.pdf(X), exact, 0, 4e-7)


def test_sorted_blocks_of_a_heavy_tail():
    data = np.sort(np.exp(2 * oracle.normal(800_000)))
    found = kc.select_bandwidth(da.from_array(data, 200_000))
    assert found == pytest.approx(kc.select_bandwidth(data), rel=1e-3)
