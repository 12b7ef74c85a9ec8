"""Every public call at each size, beside its neighbour: the same call with one thing plainer.

The plain call has normal data in an array, a Gaussian kernel and no bounds.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import kdecore as kc
from harness import samples
from harness.model import Array, Findings, Study
from harness.targets import judge

SIZES, COLUMNS = (10**2, 10**4, 10**6, 10**7), (1, 2, 3, 10)
QUERIES = 1000
MAX_VALUES = 2 * 10**7  # in a table, which keeps the whole sweep within ten minutes
MAX_SECONDS = 0.5  # A call that takes longer is not tried at the next size.
CLIFF = 10  # times the plain call's time
MAX_GROWTH = 3  # times as fast as the rows
NOTICED = 0.05  # seconds under which nobody minds a ratio


class Variant(NamedTuple):
    """One departure from the plain call."""

    values: Callable[[Array], Array] = lambda z: z  # from standard normal ones
    options: dict[str, Any] | None = None
    container: Callable[[Array], Any] = lambda x: x


def by_name(x: Array) -> dict[str, Array]:
    return {f"x{j}": column for j, column in enumerate(x.reshape(len(x), -1).T)}


VARIANTS = {
    "plain": Variant(),
    "lognormal": Variant(np.exp),
    "rounded": Variant(lambda z: z.round(1)),
    "zero-inflated": Variant(lambda z: np.exp(z) * (z > -0.25)),
    "compact": Variant(options={"kernel": "epanechnikov"}),
    "order 4": Variant(options={"kernel": kc.Kernel("gaussian", 4)}),
    "bound": Variant(np.abs, {"bounds": (0, None)}),
    "period": Variant(options={"period": 6}),
    "log": Variant(np.exp, {"transform": "log"}),
    "pandas": Variant(container=lambda x: pd.DataFrame(by_name(x))),
    "Polars": Variant(container=lambda x: pl.DataFrame(by_name(x))),
    "Arrow": Variant(container=lambda x: pa.table(by_name(x))),
}


def calls(variant: Variant, x: Array) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Those that take so many columns. All but the fits start from data and a bandwidth."""
    data, options = variant.container(x), variant.options or {}
    d, h = x[0].size, samples.bandwidth(len(x), x[0].size)
    h /= kc.KDE([0.0], 1, kernel=options.get("kernel", "gaussian")).kernel.std or 1
    queries = x[samples.rng().integers(len(x), size=QUERIES)]

    def kde() -> kc.KDE:
        return kc.KDE(data, h, copy=False, **options)

    yield "KDE", lambda: kc.KDE(data, **options)
    for name in ("pdf", "logpdf", "cdf", "derivative"):
        yield name, lambda name=name: getattr(kde(), name)(queries)
    yield "sample", lambda: kde().sample(QUERIES, 0)
    if d <= 3:
        yield "grid", lambda: kde().grid(round(4096 ** (1 / d)))
        yield "Histogram", lambda: kc.Histogram(data)
    if d <= 2:
        yield "adaptive", lambda: kc.KDE(data, "adaptive", **options)
        yield "levels", lambda: kde().levels(0.9)
        yield "Sketch", lambda: kc.Sketch().update(data)
    if d == 1:
        yield "loo_logpdf", lambda: kde().loo_logpdf()
        yield "ppf", lambda: kde().ppf(np.linspace(0.001, 0.999, QUERIES))
        yield "modes", lambda: kde().modes()
        yield "band", lambda: kde().confidence_band(rng=0)


def seconds_of(call: Callable[[], Any]) -> float:
    """The better of two runs if they are short; NaN if the call refuses its options."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < MAX_SECONDS / 2:
        start = perf_counter()
        try:
            call()
        except ValueError:
            return math.nan
        times.append(perf_counter() - start)
    return min(times)


def measure(sizes: tuple[int, ...], columns: tuple[int, ...]) -> dict[tuple, float]:
    times, too_slow = {}, set()
    for d, rows in product(columns, sizes):
        if d * rows > MAX_VALUES:
            continue
        normal = samples.rng().standard_normal((rows, d)).squeeze()
        for label, variant in VARIANTS.items():
            for name, call in calls(variant, variant.values(normal)):
                if (name, label, d) not in too_slow:
                    times[name, label, d, rows] = seconds = seconds_of(call)
                    if seconds > MAX_SECONDS:
                        too_slow.add((name, label, d))
    return times


def run(smoke: bool) -> Findings:
    sizes = SIZES[:1] if smoke else SIZES
    times, table = measure(sizes, COLUMNS[:1] if smoke else COLUMNS), []
    for (name, label, d, rows), seconds in times.items():
        fewer = max((size for size in sizes if size < rows), default=rows)
        growth = seconds / times[name, label, d, fewer] / (rows / fewer)
        ratio = seconds / times.get((name, "plain", d, rows), math.nan)
        if seconds > NOTICED and (ratio > CLIFF or growth > MAX_GROWTH):
            where = {"call": name, "variant": label, "columns": d, "n": rows}
            table.append({**where, "ms": 1e3 * seconds, "over plain": ratio, "growth": growth})
    what = f"of {len(times):,} calls, none is over {CLIFF}x the plain one or outgrows its rows"
    return Findings(sorted(table, key=lambda row: -row["ms"]), [judge(what, len(table), high=0)])


JOBS = [Study("sweep", "the calls that cost far more than their plain neighbours", run)]
