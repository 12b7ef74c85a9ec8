"""False alarms and power of `compare`, and its distance between two halves of a real column."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import binom, ks_2samp

import kdecore as kc
from harness import rlang, samples
from harness.model import OURS, Array, Findings, Study, Unavailable
from harness.targets import judge
from studies._real_columns import COLUMNS, REPORTING, draw_columns

LEVEL, SAMPLES, ROWS = 0.05, 1000, 500
Rng = np.random.Generator
Pair = tuple[Array, Array, dict[str, Any]]


def alike(draw: Callable[[Rng, int], Array], rows: int = ROWS) -> Callable[[Rng], Pair]:
    return lambda rng: (draw(rng, rows), draw(rng, ROWS), {})


def tilted(shift: float, rng: Rng) -> Pair:
    """The weights undo the first sample's shift."""
    a = rng.normal(-shift, 1, ROWS)
    return a, rng.normal(size=ROWS), {"weights": (np.exp(shift * a), None)}


def few_clusters(rng: Rng) -> Pair:
    labels = np.arange(ROWS) // 50
    a = rng.normal(size=ROWS) + rng.normal(size=ROWS // 50)[labels]
    return a, rng.normal(0, np.sqrt(2), 4 * ROWS), {"cluster": (labels, None)}


def weighted(rng: Rng) -> Pair:
    return *rng.normal(size=(2, ROWS)), {"weights": tuple(rng.lognormal(size=(2, ROWS)))}


def clustered(rng: Rng) -> Pair:
    labels = np.arange(ROWS) // 10
    rows = rng.normal(size=(2, ROWS)) + rng.normal(size=(2, ROWS // 10))[:, labels]
    return *rows, {"cluster": (labels, labels)}


def bump(share: float, centre: float, sd: float) -> Callable[[Rng], Array]:
    def draw(rng: Rng) -> Array:
        z = rng.normal(size=ROWS)
        return np.where(rng.random(ROWS) < share, centre + sd * z, z)

    return draw


NULLS = {
    "normal": alike(lambda rng, n: rng.normal(size=n)),
    "lognormal, 20 rows against 500": alike(lambda rng, n: rng.lognormal(size=n), 20),
    "rounded": alike(lambda rng, n: rng.normal(size=n).round()),
    "lognormal weights": weighted,
    "weights that undo a shift of 0.5": partial(tilted, 0.5),
    "weights that undo a shift of 1.5": partial(tilted, 1.5),
    "10 clusters against single rows": few_clusters,
    "50 clusters": clustered,
    "two columns": alike(lambda rng, n: rng.lognormal(size=(n, 2))),
}
ALTERNATIVES = {  # to the standard normal
    "shift of 0.15": lambda rng: rng.normal(0.15, 1, ROWS),
    "sd of 1.2": lambda rng: rng.normal(0, 1.2, ROWS),
    "6% in a bump of sd 0.02 at 0.5": bump(0.06, 0.5, 0.02),
    "8% in a bump of sd 0.1 at 1": bump(0.08, 1, 0.1),
    "3% in a bump of sd 0.2 at 3": bump(0.03, 3, 0.2),
}


def false_alarms(smoke: bool) -> Findings:
    count, table, verdicts = 5 if smoke else SAMPLES, [], []
    low, high = np.array(binom.interval(0.99, count, LEVEL)) / count
    for name, draw in NULLS.items():
        by_test = by_band = 0
        for rng in samples.rng().spawn(count):
            a, b, options = draw(rng)
            both = kc.compare(a, b, n_resamples=199, rng=rng, **options)
            by_test += both.p_value <= LEVEL
            by_band += both.difference.lower.max() > 0 or both.difference.upper.min() < 0
        table.append({"samples": name, "test": by_test / count, "band": by_band / count})
        verdicts.append(judge(f"{name}: from {low:g} to {high:g}", by_test / count, low, high))
    return Findings(table, verdicts)


def kde_test(pairs: list[tuple[Array, Array]]) -> float | None:
    code = f"apply(x, 2, function(v) kde.test(v[1:{ROWS}], v[-(1:{ROWS})])$pvalue)"
    try:
        p_values = rlang.evaluate(code, np.reshape(pairs, (len(pairs), -1)).T, "ks").result
    except Unavailable:
        return None
    return float(np.mean(p_values <= LEVEL))


def power(smoke: bool) -> Findings:
    table = []
    for name, draw in ALTERNATIVES.items():
        rngs = samples.rng().spawn(3 if smoke else SAMPLES // 2)
        pairs = [(rng.normal(size=ROWS), draw(rng)) for rng in rngs]
        ours = [kc.compare(a, b, n_resamples=199, rng=k).p_value for k, (a, b) in enumerate(pairs)]
        classic = [ks_2samp(a, b).pvalue for a, b in pairs]
        row = {
            OURS: np.mean(np.array(ours) <= LEVEL),
            "Kolmogorov-Smirnov": np.mean(np.array(classic) <= LEVEL),
        }
        table.append({"difference": name, **row, "kde.test": kde_test(pairs)})
    return Findings(table)


def halves(smoke: bool) -> Findings:
    found = []
    for column in draw_columns(3 if smoke else COLUMNS, REPORTING).values():
        a, b = np.array_split(samples.rng().permutation(column), 2)
        found.append((len(column), kc.compare(a, b, rng=0).hellinger))
    rows, distances = np.transpose(found)
    table = [
        {
            "rows": f"{low:,} or more",
            "columns": len(some),
            "median": np.median(some),
            "worst": some.max(),
        }
        for low in (0, 1000, 10_000)
        if len(some := distances[rows >= low])
    ]
    return Findings(table)


JOBS = [
    Study("false-alarms", "how often compare finds a difference where there is none", false_alarms),
    Study("power", "how often each test finds a difference, with 500 rows a sample", power),
    Study("halves", "the Hellinger distance between random halves of real columns", halves),
]
