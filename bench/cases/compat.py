"""`kdecore.compat` beside the classes whose interfaces it has: a fit and an evaluation."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn import neighbors

from harness import samples
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import faster
from kdecore import compat

LABEL = "gap from the peer"


def data(rows: int, columns: int) -> tuple[Array, Array]:
    queries = max(rows // 5, 100)
    return samples.clusters(rows, columns), samples.rng(1).standard_normal((queries, columns))


def scipy_trial(columns: int, times: float, rows: int) -> Trial:
    x, at = data(rows, columns)
    kinds = {OURS: compat.gaussian_kde, "SciPy": stats.gaussian_kde}
    contenders = [
        Contender(name, lambda kind=kind: kind(x.T)(at.T)) for name, kind in kinds.items()
    ]
    exact = stats.gaussian_kde(x.T)(at[:100].T)
    return Trial(contenders, [faster(times)], lambda f: np.abs(f[:100] / exact - 1).max(), LABEL)


def sklearn_trial(kernel: str, metric: str, times: float, rows: int) -> Trial:
    x, at = (each / 4 for each in data(rows, 2))  # in range as latitudes
    h = samples.bandwidth(rows, 2) / 4 * (1 if kernel in ("gaussian", "exponential") else 2.4)

    def run(kind: type, queries: Array) -> Array:
        return np.exp(kind(bandwidth=h, kernel=kernel, metric=metric).fit(x).score_samples(queries))

    kinds = {OURS: compat.KernelDensity, "scikit-learn": neighbors.KernelDensity}
    contenders = [Contender(name, partial(run, kind, at)) for name, kind in kinds.items()]
    exact = run(neighbors.KernelDensity, at[:100])
    return Trial(
        contenders, [faster(times)], lambda f: np.abs(f[:100] - exact).max() / exact.max(), LABEL
    )


# The kernel, the metric, and the target at 20,000 rows.
SKLEARN = [
    ("gaussian", "euclidean", 100),
    ("tophat", "euclidean", 10),
    ("epanechnikov", "euclidean", 10),
    ("linear", "manhattan", 10),
    ("exponential", "euclidean", 10),
    ("gaussian", "haversine", 10),
]
JOBS = [
    Case(
        "scipy",
        "gaussian_kde of two columns, at 4,000 points",
        20_000,
        partial(scipy_trial, 2, 100),
    ),
    *(
        Case(f"scipy-small-{d}d", "gaussian_kde at 100 points", 100, partial(scipy_trial, d, 1))
        for d in (1, 2)
    ),
    *(
        Case(
            f"{kernel}-{metric}{suffix}",
            "KernelDensity of two columns",
            rows,
            partial(sklearn_trial, kernel, metric, target),
        )
        for kernel, metric, times in SKLEARN
        for suffix, rows, target in (("", 20_000, times), ("-small", 100, 1))
    ),
]
