"""Calls that must cost about what their plain neighbours do: bounds, periods and long tails."""

from functools import partial
from itertools import product

import numpy as np

import kdecore as kc
from harness import samples
from harness.model import OURS, Case, Contender, Trial
from harness.targets import memory_within, time_within

PLAIN = f"{OURS}, plain"
QUICK = 0.3  # seconds under which a bounded fit's ratio does not matter
MULTIPLE = 4  # for each column, of a plain pdf's time and memory


def zero_inflated(size: tuple[int, int]) -> np.ndarray:
    return samples.rng().lognormal(size=size) * (samples.rng(1).random(size) > 0.4)


SUPPORTS = {
    "bounds": (lambda size: samples.rng().random(size), {"bounds": (0, 1)}),
    "period": (lambda size: samples.rng().random(size), {"period": 1}),
    "bound": (lambda size: samples.rng().lognormal(size=size), {"bounds": (0, None)}),
    "zeros": (zero_inflated, {"bounds": (0, None)}),
}


def first_bandwidth(kde: kc.KDE) -> float:
    return kde.bandwidth[0]


def bounded_fit(support: str, columns: int, rows: int) -> Trial:
    draw, options = SUPPORTS[support]
    data = draw((rows, columns))
    contenders = [
        Contender(OURS, lambda: kc.KDE(data, **options)),
        Contender(PLAIN, lambda: kc.KDE(data)),
    ]
    return Trial(contenders, [time_within(8, PLAIN, QUICK)], first_bandwidth, "first h found")


def skewed_fit(columns: int, rows: int) -> Trial:
    normal = samples.rng().standard_normal((rows, columns))
    skewed = np.exp(normal)
    contenders = [Contender(OURS, lambda: kc.KDE(skewed)), Contender(PLAIN, lambda: kc.KDE(normal))]
    return Trial(contenders, [time_within(4, PLAIN)], first_bandwidth, "first h found")


def bounded_pdf(columns: int, h: float, rows: int) -> Trial:
    data, queries = samples.rng().random((rows, columns)), samples.rng(1).random((1000, columns))
    exact = kc.KDE(data, h, bounds=(0, 1), method="direct").pdf(queries[:20])
    contenders = [
        Contender(
            OURS,
            lambda: kc.KDE(data, h, bounds=(0, 1)).pdf(queries),
            lambda values: np.abs(values[:20] - exact).max() / exact.max(),
        ),
        Contender(PLAIN, lambda: kc.KDE(data, h).pdf(queries)),
    ]
    multiple = MULTIPLE * columns
    return Trial(contenders, [time_within(multiple, PLAIN), memory_within(multiple, PLAIN)])


def bounded_levels(rows: int) -> Trial:
    data = samples.rng().random((rows, 6))
    contenders = [
        Contender(OURS, lambda: kc.KDE(data, bounds=(0, 1)).levels(0.9)),
        Contender(PLAIN, lambda: kc.KDE(data).levels(0.9)),
    ]
    return Trial(contenders, [time_within(MULTIPLE * 6, PLAIN)], float, "level")


def compact_band(rows: int) -> Trial:
    data = samples.rng().lognormal(0, 2, rows)
    contenders = [
        Contender(OURS, lambda: kc.KDE(data, kernel="epanechnikov").confidence_band(rng=0)),
        Contender(PLAIN, lambda: kc.KDE(data).confidence_band(rng=0)),
    ]
    return Trial(contenders, [time_within(4, PLAIN)], lambda band: band.upper.max(), "top")


SIZES = (500, 3000, 10**5, 10**6)
JOBS = [
    *(
        Case(
            f"{name}-{d}d-{samples.short(n)}",
            f"a default fit with {name}",
            n,
            partial(bounded_fit, name, d),
        )
        for name, d, n in product(SUPPORTS, (2, 3), SIZES)
    ),
    *(
        Case(
            f"lognormal-{d}d-{samples.short(n)}",
            "a default fit, beside normal data",
            n,
            partial(skewed_fit, d),
        )
        for d, n in product((2, 3), (*SIZES, 10**4))
    ),
    *(
        Case(
            f"pdf-{d}d-h{h:g}",
            "a pdf between bounds, at 1,000 queries",
            10**4,
            partial(bounded_pdf, d, h),
        )
        for d, h in product((2, 3, 6, 12), (0.1, 1, 5))
    ),
    Case("levels-6d", "levels between bounds", 10**4, bounded_levels),
    Case(
        "band-compact",
        "an Epanechnikov band on a long tail, beside a Gaussian",
        10**6,
        compact_band,
    ),
]
