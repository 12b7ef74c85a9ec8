"""The main job: a 1-D Gaussian estimate at a given bandwidth, on easy data and on hard."""

from collections.abc import Callable
from functools import partial

import numpy as np
from arviz_stats.base import array_stats
from fast_histogram import histogram1d
from scipy.ndimage import gaussian_filter1d
from statsmodels.nonparametric.kde import KDEUnivariate

import kdecore as kc
from harness import peers, rlang, samples
from harness.exact import ExactSum
from harness.model import OURS, Array, Case, Contender, Target, Trial
from harness.peers import GRID_SIZE
from harness.targets import error_within, faster, memory_under

Curve = tuple[Array, Array]
Span = tuple[float, float]
FILTERED = "fast-histogram + filter"
FFT_PEERS = ("KDEpy", "statsmodels")
MARGIN = 3  # In h: how far statsmodels' and R's grids reach past the data.


def statsmodels_grid(x: Array, h: float) -> Curve:
    kde = KDEUnivariate(x).fit(bw=h, gridsize=GRID_SIZE, cut=MARGIN)
    return kde.support, kde.density


def arviz_grid(x: Array, h: float) -> Curve:
    """By its function for one array, which is quicker than `arviz.kde`."""
    return array_stats.kde_linear(x, bw=h, grid_len=GRID_SIZE, bound_correction=False)[:2]


def filtered_histogram(x: Array, h: float, span: Span | None = None) -> Curve:
    low, high = span or (x.min() - MARGIN * h, x.max() + MARGIN * h)
    points, step = np.linspace(low, high, GRID_SIZE, retstep=True)
    pad = int(4 * h / step) + 1  # The filter reaches 4 sd, so data that far outside count.
    edge = (pad + 0.5) * step
    counts = histogram1d(x, GRID_SIZE + 2 * pad, (low - edge, high + edge))
    smooth = gaussian_filter1d(counts, h / step, mode="constant")
    return points, smooth[pad:-pad] / (len(x) * step)


def on_grid(x: Array, h: float, span: Span | None = None) -> list[Contender]:
    """Ask each for 1,024 points over `span`, or else over the range that it finds in the data.

    KDEpy, statsmodels and ArviZ always cover all the data: they take no narrower span.
    """
    ends = f", from = {span[0]}, to = {span[1]}" if span else ""
    limits = f", range.x = c{span}" if span else ""
    bkde = f"bkde(x, bandwidth = {h}, gridsize = {GRID_SIZE}{limits})"
    return [
        Contender(OURS, lambda: kc.density(x, h, size=GRID_SIZE, range=span)),
        Contender("KDEpy", lambda: peers.kdepy_grid(x, h)),
        Contender("statsmodels", lambda: statsmodels_grid(x, h)),
        Contender("ArviZ", partial(arviz_grid, x, h)),
        Contender(FILTERED, lambda: filtered_histogram(x, h, span)),
        rlang.peer("R density", f"density(x, bw = {h}, n = {GRID_SIZE}{ends})[1:2]", x),
        rlang.peer("R KernSmooth", bkde, x, "KernSmooth"),
    ]


def as_curve(result: Curve | Array) -> Curve:
    """Split R's flat result into points and densities; the others are pairs already."""
    points, values = np.reshape(result, (2, -1))
    return points, values


def grid(targets: list[Target], rows: int, only: tuple[str, ...] = ()) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)
    exact = ExactSum(x, h)
    contenders = [each for each in on_grid(x, h) if not only or each.name in only]
    return Trial(
        contenders, [*targets, error_within()], lambda result: exact.grid_error(as_curve(result))
    )


def hard(draw: Callable[[int], Array], rows: int) -> Trial:
    """Show the central 98% of the data. A peer whose grid lies elsewhere is interpolated."""
    x, h = draw(rows), samples.bandwidth(rows)
    low, high = np.quantile(x, [0.01, 0.99]).tolist()
    points, exact = np.linspace(low, high, GRID_SIZE), ExactSum(x, h)
    return Trial(
        on_grid(x, h, (low, high)),
        [error_within()],
        lambda result: exact.error(points, np.interp(points, *as_curve(result))),
    )


def at_data(rows: int) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)
    contenders = [
        Contender(OURS, lambda: kc.KDE(x, h).pdf(x)),
        Contender("KDEpy + interp", lambda: np.interp(x, *peers.kdepy_grid(x, h, 16_384))),
        *peers.summing(x, h, x),
    ]
    targets = [faster(8, "KDEpy + interp"), error_within()]
    return Trial(contenders, targets, partial(ExactSum(x, h).error, x))


def direct(rows: int) -> Trial:
    x, queries = samples.normal(rows), samples.normal(1000, seed=1)
    h = 2.0  # Every pair is within about 4 h, so none can be skipped.
    ours = Contender(OURS, lambda: kc.KDE(x, h, method="direct").pdf(queries))
    return Trial(
        [ours, *peers.summing(x, h, queries)],
        [faster(12, "SciPy"), faster(1), error_within(1e-12)],
        partial(ExactSum(x, h).error, queries),
    )


def default_call(times: float, rows: int) -> Trial:
    x = samples.normal(rows)
    contenders = [
        Contender(OURS, lambda: kc.density(x, size=GRID_SIZE)),
        Contender("statsmodels", lambda: KDEUnivariate(x).fit(gridsize=GRID_SIZE)),
    ]
    return Trial(contenders, [faster(times, "statsmodels")])


def one_more(rows: int) -> Trial:
    x, h, at = samples.normal(rows), samples.bandwidth(rows), np.array([0.3])
    ours, theirs = kc.KDE(x, h), peers.scipy_kde(x, h)
    contenders = [Contender(OURS, lambda: ours.pdf(at)), Contender("SciPy", lambda: theirs.pdf(at))]
    return Trial(
        contenders, [faster(5, "SciPy"), error_within()], partial(ExactSum(x, h).error, at)
    )


GRID_TARGETS = {
    **{
        rows: [faster(times, "ArviZ", FILTERED)]
        for rows, times in {100: 2, 10**3: 2, 10**4: 1.5, 10**5: 1.5, 10**6: 2}.items()
    },
    10**7: [faster(8, *FFT_PEERS), faster(2, "ArviZ", FILTERED)],
}
HARD_DATA: dict[str, tuple[str, Callable[[int], Array]]] = {
    "lognormal": ("lognormal(0, 2) data", lambda n: samples.rng().lognormal(0, 2, n)),
    "cauchy": ("Cauchy data", lambda n: samples.rng().standard_cauchy(n)),
    "outlier": ("normal data and one at 1e12", lambda n: np.append(samples.normal(n - 1), 1e12)),
    "rounded": ("normal data rounded to 0.1", lambda n: samples.normal(n).round(1)),
}
JOBS = [
    *(
        Case(f"grid-{samples.short(n)}", "density(x, h, size=1024)", n, partial(grid, targets))
        for n, targets in GRID_TARGETS.items()
    ),
    *(
        Case(
            f"default-{samples.short(n)}", "density(x, size=1024)", n, partial(default_call, times)
        )
        for n, times in {10**3: 1, 10**4: 1, 10**5: 2}.items()
    ),
    Case("one-more", "one more pdf, at one point", 10**3, one_more),
    Case("pdf", "KDE(x, h).pdf(x)", 10**6, at_data),
    Case("direct", 'method="direct" at 1,000 queries, no pair skipped', 60_000, direct),
    Case(
        "memory",
        "extra memory of density(x, h, size=1024)",
        10**8,
        partial(grid, [memory_under(32)], only=(OURS, "KDEpy", FILTERED)),
    ),
    *(
        Case(name, f"the central 98% of {about}", 10**6, partial(hard, draw))
        for name, (about, draw) in HARD_DATA.items()
    ),
]
