"""The adaptive estimate's error beside other packages', and its curves on real columns."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable

import getdist
import numpy as np
import pyvinecopulib
from arviz_stats.base import array_stats
from scipy import stats

import kdecore as kc
from harness import rlang, samples
from harness.model import OURS, Array, Findings, Study, Unavailable
from harness.targets import judge
from studies._real_columns import (
    COLUMNS,
    REPORTING,
    cdf_gap,
    contact_sheet,
    count_modes,
    draw_columns,
)
from studies._shapes import EVERYDAY, HELD_OUT, MIXTURES, SURFACES, Shape

PLAN = {
    100: (40, 0.82),
    1000: (20, 0.62),
    10_000: (10, 0.50),
    100_000: (5, 0.42),
}  # samples, target
WORST = 1.35  # for any one density
PEER_SAMPLES = {100: 5, 1000: 3, 10_000: 1}  # as some peers take seconds for one
GROUPS = {"Marron-Wand": MIXTURES, "everyday": EVERYDAY, "held out": HELD_OUT}
SHAPES = MIXTURES | EVERYDAY | HELD_OUT
SHEET = "adaptive_columns.png"

Estimator = Callable[[Array, Array], Array]  # the density of some data at some points


def with_arviz(x: Array, at: Array) -> Array:
    return np.interp(at, *array_stats.kde_linear(x, adaptive=True)[:2], left=0, right=0)


def with_getdist(x: Array, at: Array) -> Array:
    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(io.StringIO()):
        found = getdist.MCSamples(samples=x[:, None], names=["x"]).get1DDensity("x")
    return np.interp(at, found.x, found.P / np.trapezoid(found.P, found.x), left=0, right=0)


def with_kde1d(x: Array, at: Array) -> Array:
    fit = pyvinecopulib.core.Kde1d()
    fit.fit(x)
    return fit.pdf(at)


def in_r(package: str, code: str) -> Estimator:
    def estimate(x: Array, at: Array) -> Array:
        split = f"{{ at <- x[-(1:{len(x)})]; x <- x[1:{len(x)}]; {code} }}"
        return rlang.evaluate(split, np.append(x, at), package).result

    return estimate


def with_rule(rule: str) -> Estimator:
    return lambda x, at: kc.KDE(x, rule).pdf(at)


PEERS: dict[str, Estimator] = {
    OURS: with_rule("adaptive"),
    "ArviZ": with_arviz,
    "GetDist": with_getdist,
    "kde1d": with_kde1d,
    "logspline": in_r("logspline", "dlogspline(at, logspline(x))"),
    "mclust": in_r("mclust", "predict(densityMclust(x, plot = FALSE, verbose = FALSE), at)"),
}


def absolute_error(heights: Array, truth: Array) -> float:
    """Twice the mass by which an estimate falls short, from points spread as the truth is."""
    return 2 * float(np.maximum(1 - heights / truth, 0).mean())


def error_ratio(estimator: Estimator, shape: Shape, rows: int, count: int) -> float:
    """Over Sheather and Jones's, on the samples where the estimator does not fail; else NaN."""
    at, errors = shape.typical_points(), []
    for seed in range(count):
        x = shape.sample(rows, samples.rng(seed))
        with (
            contextlib.suppress(RuntimeError, Unavailable),
            warnings.catch_warnings(action="ignore"),
        ):
            both = estimator(x, at), with_rule("sj")(x, at)
            errors.append([absolute_error(heights, shape.pdf(at)) for heights in both])
    return float(np.divide(*np.sum(errors, axis=0))) if errors else np.nan


def one_column(smoke: bool) -> Findings:
    table, verdicts = [], []
    for rows, (count, limit) in ({100: (1, PLAN[100][1])} if smoke else PLAN).items():
        ratios = {
            name: error_ratio(PEERS[OURS], each, rows, count) for name, each in SHAPES.items()
        }
        means = {title: stats.gmean([ratios[k] for k in group]) for title, group in GROUPS.items()}
        mean, worst = stats.gmean(list(ratios.values())), max(ratios, key=ratios.__getitem__)
        table.append({"n": rows, **means, "all": mean, "worst": ratios[worst], "which": worst})
        verdicts.append(judge(f"mean at n = {rows:,} at most {limit}", mean, high=limit))
        verdicts.append(judge(f"worst at n = {rows:,} at most {WORST}", ratios[worst], high=WORST))
    return Findings(table, verdicts)


def beside_peers(smoke: bool) -> Findings:
    table, shapes = [], list(SHAPES.values())[: 1 if smoke else None]
    for rows, count in ({100: 1} if smoke else PEER_SAMPLES).items():
        row = {"n": rows}
        for name, estimator in PEERS.items():
            ratios = np.array([error_ratio(estimator, shape, rows, count) for shape in shapes])
            if np.isfinite(ratios).any():
                row[name] = stats.gmean(ratios[np.isfinite(ratios)])
        table.append(row)
    return Findings(table)


def two_columns(smoke: bool) -> Findings:
    table, plan = [], {5000: 1} if smoke else {300: 10, 5000: 5, 100_000: 2}
    for name, surface in SURFACES.items():
        at, row = surface.sample(20_000, samples.rng(99)), {}
        for rows, count in plan.items():
            draws = [surface.sample(rows, samples.rng(seed)) for seed in range(count)]
            ours, plug_in = (
                sum(absolute_error(kc.KDE(x, rule).pdf(at), surface.pdf(at)) for x in draws)
                for rule in ("adaptive", "plugin")
            )
            row[f"n = {rows:,}"] = ours / plug_in
        table.append({"density": name, **row})
    means = {key: stats.gmean([row[key] for row in table]) for key in list(table[0])[1:]}
    verdict = judge("mean at n = 5,000 at most 0.75", means["n = 5,000"], high=0.75)
    return Findings([*table, {"density": "geometric mean", **means}], [verdict])


def real_columns(smoke: bool) -> Findings:
    columns = draw_columns(3 if smoke else COLUMNS, REPORTING)
    estimates = [(kc.KDE(x, "adaptive"), x) for x in columns.values()]
    row = {
        "over 5 modes": np.mean([count_modes(kde) > 5 for kde, _ in estimates]),
        "median cdf gap": np.median([cdf_gap(kde, x) for kde, x in estimates]),
    }
    if not smoke:
        contact_sheet(columns, "adaptive", SHEET)
    limits = {"over 5 modes": 0.10, "median cdf gap": 0.015}
    return Findings([row], [judge(f"{k} at most {v}", row[k], high=v) for k, v in limits.items()])


JOBS = [
    Study("adaptive", "L1 error over Sheather and Jones's, on 38 densities", one_column),
    Study("adaptive-peers", "the same, beside other packages, on fewer samples", beside_peers),
    Study("adaptive-2d", "L1 error over the plug-in's, on 8 densities", two_columns),
    Study("adaptive-columns", f"modes and cdf gap on real columns; draws {SHEET}", real_columns),
]
