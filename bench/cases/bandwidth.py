"""Bandwidth selection, alone and as part of an estimate."""

from functools import partial

from KDEpy import FFTKDE
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import kdecore as kc
from harness import peers, rlang, samples
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import faster

R_RULES = {
    "sj": ("bw.SJ", "stats"),
    "ucv": ("bw.ucv", "stats"),
    "bcv": ("bw.bcv", "stats"),
    "dpi": ("dpik", "KernSmooth"),
}


def automatic(times: float, rows: int) -> Trial:
    x = samples.normal(rows)
    contenders = [
        Contender(
            OURS,
            lambda: kc.density(x, size=peers.GRID_SIZE),
            error=lambda _: kc.select_bandwidth(x),
        ),
        Contender(
            "KDEpy ISJ",
            lambda: peers.kdepy_grid(x, "ISJ"),
            error=lambda _: FFTKDE(bw="ISJ").fit(x).bw,
        ),
    ]
    return Trial(contenders, [faster(times, "KDEpy ISJ")], error_label="h found")


def against_r(rule: str, rows: int) -> Trial:
    x, (function, package) = samples.normal(rows), R_RULES[rule]
    contenders = [
        Contender(OURS, lambda: kc.select_bandwidth(x, rule)),
        rlang.peer(f"R {function}", f"{function}(x)", x, package, error=only_value),
    ]
    return Trial(contenders, [faster(20, f"R {function}")], float, "h found")


def cross_validation(rows: int) -> Trial:
    x, direct, peer = samples.normal(rows), f"{OURS} direct", "statsmodels cv_ls"
    contenders = [
        Contender(OURS, lambda: kc.select_bandwidth(x, "ucv")),
        Contender(direct, lambda: kc.select_bandwidth(x, "ucv", method="direct")),
        Contender(peer, lambda: KDEMultivariate(x, "c", bw="cv_ls").bw, error=only_value),
    ]
    targets = [faster(500, peer), faster(20, peer, subject=direct)]
    return Trial(contenders, targets, float, "h found")


def only_value(values: Array) -> float:
    return float(values.item())


JOBS = [
    *(
        Case(f"auto-{samples.short(n)}", "density(x, size=1024)", n, partial(automatic, times))
        for n, times in {10**3: 2, 10**5: 2, 10**7: 10}.items()
    ),
    *(Case(r, f'select_bandwidth(x, "{r}")', 10**7, partial(against_r, r)) for r in R_RULES),
    Case("ucv-small", 'select_bandwidth(x, "ucv"), binned and direct', 2000, cross_validation),
]
