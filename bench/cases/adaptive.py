"""The adaptive estimate: fits, and queries beside a fixed estimate's."""

from functools import partial

from arviz_stats.base import array_stats

import kdecore as kc
from harness import samples
from harness.model import OURS, Case, Contender, Trial
from harness.targets import faster, memory_under, time_under, time_within

GRID_SIZE = 512  # ArviZ's default
FIXED = f"{OURS}, fixed"


def to_a_grid(shape: str, times: float, rows: int) -> Trial:
    x = getattr(samples.rng(), shape)(size=rows)
    contenders = [
        Contender(OURS, lambda: kc.density(x, "adaptive", size=GRID_SIZE)),
        Contender("ArviZ", lambda: array_stats.kde_linear(x)[:2]),
    ]
    return Trial(contenders, [faster(times, "ArviZ"), memory_under(20)])


def two_columns(rows: int) -> Trial:
    data = samples.clusters(rows, 2)
    return Trial(
        [Contender(OURS, lambda: kc.density(data, "adaptive", size=256))], [time_under(0.3)]
    )


def queries(method: str, dimensions: int, rows: int) -> Trial:
    data = samples.clusters(rows, 2)[:, 0] if dimensions == 1 else samples.clusters(rows, 2)
    adaptive, fixed = (getattr(kc.KDE(data, rule), method) for rule in ("adaptive", "auto"))
    contenders = [Contender(OURS, lambda: adaptive(data)), Contender(FIXED, lambda: fixed(data))]
    return Trial(contenders, [time_within(1.5, FIXED)])


JOBS = [
    *(
        Case(f"{shape}-{samples.short(n)}", "a fit and a grid", n, partial(to_a_grid, shape, times))
        for shape in ("normal", "exponential", "lognormal")
        for n, times in {10**3: 2, 10**4: 2, 10**5: 2, 10**7: 10}.items()
    ),
    Case("grid-2d", "a fit and a 256 x 256 grid", 10**6, two_columns),
    *(
        Case(f"{method}-{d}d", f"{method} at every row", 10**6, partial(queries, method, d))
        for method, d in (("pdf", 1), ("logpdf", 1), ("cdf", 1), ("pdf", 2))
    ),
]
