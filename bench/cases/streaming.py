"""Sketches: of a stream of chunks, and of a Dask array."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import kdecore as kc
from harness import samples
from harness.exact import ExactSum
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import MB, error_within, faster, memory_under, time_within

CHUNK = 4 * 10**6
BINS, SPAN = 4096, (-7.0, 7.0)


def rate(rows: int) -> Trial:
    """Drawing the rows would take longer than either contender, so a few chunks are cycled."""
    size = min(CHUNK, rows)
    pool = [samples.normal(size, seed) for seed in range(4)]
    chunks = [pool[k % len(pool)] for k in range(rows // size)]
    some = chunks[:25]
    contenders = [
        Contender(OURS, lambda: kc.Sketch().update(iter(chunks)), lambda s: s.nbytes / MB),
        Contender(
            "numpy.histogram",
            lambda: sum(np.histogram(chunk, BINS, SPAN)[0] for chunk in some),
            share=len(some) / len(chunks),
        ),
    ]
    targets = [faster(6, "numpy.histogram"), memory_under(200), error_within(16, "size in MB")]
    return Trial(contenders, targets, error_label="size in MB")


def in_chunks(x: Array) -> Iterator[Array]:
    return iter(np.array_split(x, 10))


def density(rows: int) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)
    contenders = [
        Contender(OURS, lambda: kc.density(in_chunks(x), h, 1024)),
        Contender(f"{OURS} in memory", lambda: kc.density(x, h, 1024)),
    ]
    return Trial(contenders, [error_within()], ExactSum(x, h).grid_error)


def selection(rows: int) -> Trial:
    x = samples.normal(rows)
    known = kc.select_bandwidth(x, "sj")
    ours = Contender(OURS, lambda: kc.select_bandwidth(in_chunks(x), "sj"))
    return Trial([ours], [error_within(1e-3)], lambda h: abs(h / known - 1), "against in memory")


@contextmanager
def cluster() -> Iterator[None]:
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": local}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers):
        yield


def on_dask(distributed: bool, rows: int) -> Trial:
    """On threads the rows are in memory. On the cluster each task draws its own."""
    if distributed:
        x = da.random.default_rng(0).standard_normal(rows, chunks=CHUNK)
    else:
        x = da.from_array(samples.normal(rows), CHUNK, name=False)
    contenders = [
        Contender(OURS, lambda: kc.density(x, size=1024)),
        Contender("dask histogram", lambda: da.histogram(x, BINS, SPAN)[0].compute()),
    ]
    context = cluster() if distributed else nullcontext()
    return Trial(contenders, [time_within(1.5, "dask histogram")], context=context)


JOBS = [
    Case("rate", "a sketch of chunks of 4e6 rows", 10**9, rate),
    Case("density", "1,024 points from ten chunks", 10**7, density),
    Case("sj", "sj from ten chunks", 10**7, selection),
    Case("dask-threads", "density, selection included", 10**8, partial(on_dask, False)),
    Case("dask-cluster", "the same on two worker processes", 10**8, partial(on_dask, True)),
]
