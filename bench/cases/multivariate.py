"""Several dimensions: grids, densities at points, and the plug-in."""

from functools import partial

import numpy as np
from fast_histogram import histogram2d
from scipy.ndimage import gaussian_filter

import kdecore as kc
from harness import peers, rlang, samples
from harness.exact import PROBES, ExactSum, log_density
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import TOL, error_within, faster, time_under, time_within

FILTERED = "fast-histogram + filter"
PRODUCT_BLOCK = 32  # queries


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


def by_matrix_products(data: Array, h: float, queries: Array) -> Array:
    """The quick way in plain NumPy: float32, in blocks of queries that fit in cache."""
    rows, points = (data / h).astype(np.float32), (queries / h).astype(np.float32)
    halves, logs = np.square(rows).sum(axis=1) / 2, []
    for block in np.array_split(points, max(len(points) // PRODUCT_BLOCK, 1)):
        terms = block @ rows.T
        terms -= halves
        terms -= (highest := terms.max(axis=1))[:, None]
        logs.append(np.log(np.exp(terms, out=terms).sum(axis=1)) + highest)
    scale = np.log(len(data)) + data.shape[1] * np.log(h * np.sqrt(2 * np.pi))
    return np.concatenate(logs) - np.square(points).sum(axis=1) / 2 - scale


def more_queries(rows: int) -> Trial:
    data, h = samples.clusters(rows, 2), samples.bandwidth(rows, 2)
    first, more, whole = data[:2000], data[-2000:], f"{OURS}, fit and first call"
    (kde := kc.KDE(data, h)).pdf(first)
    contenders = [
        Contender(OURS, lambda: kde.pdf(more)),
        Contender(whole, lambda: kc.KDE(data, h).pdf(more)),
    ]
    return Trial(
        contenders, [faster(30, whole), error_within()], partial(ExactSum(data, h).error, more)
    )


def heat_map(tol: float, times: float, rows: int) -> Trial:
    data, h, size = samples.clusters(rows, 2), samples.bandwidth(rows, 2), 512

    def filtered() -> tuple[tuple[Array, ...], Array]:
        ends = [(x.min() - 3 * h, x.max() + 3 * h) for x in data.T]
        steps = np.diff(ends).ravel() / size
        counts = gaussian_filter(
            histogram2d(*data.T, range=ends, bins=size), h / steps, mode="constant"
        )
        axes = [
            low + step * (np.arange(size) + 0.5) for (low, _), step in zip(ends, steps, strict=True)
        ]
        return tuple(axes), counts / (rows * steps.prod())

    contenders = [
        Contender(OURS, lambda: kc.density(data, h, size=size, tol=tol)),
        Contender(FILTERED, filtered),
    ]
    return Trial(
        contenders, [faster(times, FILTERED), error_within(tol)], ExactSum(data, h).grid_error
    )


def compact_at_data(rows: int) -> Trial:
    data, h, gaussian = samples.clusters(rows, 2), samples.bandwidth(rows, 2), f"{OURS}, Gaussian"
    contenders = [
        Contender(OURS, lambda: kc.KDE(data, 2.2 * h, kernel="epanechnikov").pdf(data)),
        Contender(gaussian, lambda: kc.KDE(data, h).pdf(data)),
    ]
    return Trial(contenders, [time_within(30, gaussian)])


def logpdf(dimensions: int, rows: int) -> Trial:
    data, h = samples.clusters(rows, dimensions), samples.bandwidth(rows, dimensions)
    queries = samples.rng(1).standard_normal((1000, dimensions))
    exact = log_density(data, h, queries[:PROBES])
    ours = Contender(OURS, lambda: kc.KDE(data, h).logpdf(queries))
    products = Contender("NumPy products", lambda: by_matrix_products(data, h, queries))
    return Trial(
        [ours, products, *peers.summing(data, h, queries, log=True)],
        [faster(4), faster(10, "SciPy", "scikit-learn"), error_within(100 * TOL)],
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
        for d in (6, 12, 28)
    ),
    Case("more-queries", "pdf at 2,000 more points", 3 * 10**6, more_queries),
    Case("heat-map", "a 512 x 512 grid", 4 * 10**6, partial(heat_map, TOL, 0.5)),
    Case("heat-map-loose", "the same, with tol=1e-3", 4 * 10**6, partial(heat_map, 1e-3, 1)),
    Case("compact-2d", "an Epanechnikov pdf at every row", 10**5, compact_at_data),
    Case("plugin-2d", "the plug-in's h for each axis", 10**5, plug_in),
    Case("auto-10d", "the default h for each of ten axes", 10**6, many_columns),
]
