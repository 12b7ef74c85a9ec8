"""A density for each of many groups, against a loop over SciPy."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import gaussian_kde

import kdecore as kc
from harness import peers, samples
from harness.exact import ExactSum
from harness.model import OURS, Array, Case, Contender, Target, Trial
from harness.targets import error_within, faster

SIZE = 256
PEER_ROWS = 100_000  # SciPy is timed on the first groups, up to about so many rows
FORMS = {
    "integers": lambda codes: codes,
    "pandas text": lambda codes: pd.Series(codes).astype(str).str.zfill(6),
    "Polars text": lambda codes: pl.Series(codes).cast(pl.String).str.zfill(6),
}


def scipy_loop(groups: list[Array], h: float | None) -> list[tuple[Array, Array]]:
    """The groups come split already, which kdecore must do for itself."""
    curves = []
    for x in groups:
        kde = gaussian_kde(x) if h is None else peers.scipy_kde(x, h)
        points = np.linspace(x.min(), x.max(), SIZE)
        curves.append((points, kde(points)))
    return curves


def grouped(each: int, h: float | None, targets: list[Target], rows: int) -> Trial:
    count = max(rows // each, 2)
    codes = samples.rng(1).integers(count, size=rows)
    x = samples.normal(rows) + samples.normal(count, seed=2)[codes]
    split = np.split(x[np.argsort(codes)], np.cumsum(np.bincount(codes))[:-1])
    some = [group for group in split[: 1 + PEER_ROWS // each] if len(group) > 1]

    def error(result: kc.Densities) -> float:
        exact = ExactSum(x[codes == 0], result.bandwidth[0])
        return exact.error(result.x[0], result.density[0])

    def ours(labels: object) -> kc.Densities:
        return kc.densities(x, h or "auto", by=labels, size=SIZE)

    contenders = [
        Contender(
            OURS if form == "integers" else f"{OURS}, {form}", partial(ours, make(codes)), error
        )
        for form, make in FORMS.items()
    ]
    contenders.append(Contender("SciPy", partial(scipy_loop, some, h), share=len(some) / count))
    return Trial(contenders, [*targets, error_within()])


# The rows of a group, the rows in all, and the targets with the default rule and at a given h.
SHAPES = {
    "3000x100": (100, 300_000, 5, 30),
    "10x1e6": (10**6, 10**7, 5, 30),
    "1e5x10": (10, 10**6, 5, 5),
}
JOBS = [
    Case(
        f"{name}-{rule}",
        f"densities onto {SIZE} points, {about}",
        rows,
        partial(grouped, each, h, [faster(times, "SciPy")]),
    )
    for name, (each, rows, by_rule, given) in SHAPES.items()
    for rule, about, h, times in (
        ("auto", "by the default rule", None, by_rule),
        ("given", "at a given h", 0.4, given),
    )
]
