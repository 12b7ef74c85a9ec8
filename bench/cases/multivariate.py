"""Several dimensions: grids, densities at points, and the plug-in."""

from functools import partial

import numpy as np

import kdecore as kc
from harness import peers, rlang, samples
from harness.exact import PROBES, ExactSum, log_density
from harness.model import OURS, Case, Contender, Trial
from harness.targets import TOL, error_within, faster, time_under


def grid(dimensions: int, size: int, times: float, rows: int) -> Trial:
    data, h = samples.clusters(rows, dimensions), samples.bandwidth(rows, dimensions)
    contenders = [
        Contender(OURS, lambda: kc.density(data, h, size=size)),
        Contender("KDEpy", lambda: peers.kdepy_grid(data, h, (size,) * dimensions)),
    ]
    return Trial(contenders, [faster(times, "KDEpy"), error_within()], ExactSum(data, h).grid_error)


def at_data(rows: int) -> Trial:
    data, h = samples.clusters(rows, 2), samples.bandwidth(rows, 2)
    contenders = [Contender(OURS, lambda: kc.KDE(data, h).pdf(data)), *peers.summing(data, h, data)]
    targets = [faster(500, "SciPy"), faster(1), error_within()]
    return Trial(contenders, targets, partial(ExactSum(data, h).error, data))


def logpdf(dimensions: int, rows: int) -> Trial:
    data, h = samples.clusters(rows, dimensions), samples.bandwidth(rows, dimensions)
    queries = samples.rng(1).standard_normal((1000, dimensions))
    exact = log_density(data, h, queries[:PROBES])
    ours = Contender(OURS, lambda: kc.KDE(data, h).logpdf(queries))
    return Trial(
        [ours, *peers.summing(data, h, queries, log=True)],
        [faster(10, "SciPy", "scikit-learn"), faster(5, "kern-kde"), error_within(100 * TOL)],
        lambda values: np.abs(values[:PROBES] - exact).max(),
        "error in log",
    )


def plug_in(rows: int) -> Trial:
    data = samples.clusters(rows, 2)
    contenders = [
        Contender(OURS, lambda: kc.select_bandwidth(data)),
        rlang.peer("R ks", "sqrt(diag(Hpi.diag(x)))", data, "ks"),
    ]
    return Trial(contenders, [faster(10, "R ks")], lambda h: h[0], "first h found")


def many_columns(rows: int) -> Trial:
    data = samples.clusters(rows, 10)
    ours = Contender(OURS, lambda: kc.select_bandwidth(data))
    return Trial([ours], [time_under(1)], lambda h: h[0], "first h found")


JOBS = [
    Case("grid-2d-1e4", "a 256 x 256 grid", 10**4, partial(grid, 2, 256, 2)),
    Case("grid-2d-1e6", "a 256 x 256 grid", 10**6, partial(grid, 2, 256, 5)),
    Case("grid-3d", "a 64 x 64 x 64 grid", 10**6, partial(grid, 3, 64, 3)),
    Case("pdf-2d", "pdf at every row", 55_000, at_data),
    *(
        Case(f"logpdf-{d}d", "logpdf at 1,000 queries", 60_000, partial(logpdf, d))
        for d in (4, 7, 10)
    ),
    Case("plugin-2d", "the plug-in's h for each axis", 10**5, plug_in),
    Case("auto-10d", "the default h for each of ten axes", 10**6, many_columns),
]
