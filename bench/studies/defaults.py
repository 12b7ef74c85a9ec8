"""The default bandwidth on data as they really come: real columns, and simulated flaws."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.signal import fftconvolve

import kdecore as kc
from harness import samples
from harness.model import OURS, Array, Findings, Study
from harness.targets import judge
from studies._mixtures import MARRON_WAND
from studies._real_columns import (
    COLUMNS,
    REPORTING,
    cdf_gap,
    contact_sheet,
    count_modes,
    draw_columns,
)

SHEET = "real_columns.png"
RULES: dict[str, Callable[[Array], Any]] = {
    OURS: lambda x: "auto",
    "SciPy": lambda x: x.std(ddof=1) * len(x) ** -0.2,
    "nrd0": lambda x: "nrd0",
}


def real_columns(smoke: bool, half: int = REPORTING) -> Findings:
    columns, table = draw_columns(3 if smoke else COLUMNS, half), []
    for name, rule in RULES.items():
        estimates = [(kc.KDE(x, rule(x)), x) for x in columns.values()]
        modes = np.array([count_modes(kde) for kde, _ in estimates])
        gap = np.median([cdf_gap(kde, x) for kde, x in estimates])
        shares = {"over 10 modes": np.mean(modes > 10), "over 25": np.mean(modes > 25)}
        table.append({"rule": name, **shares, "median cdf gap": gap})
    if not smoke:
        contact_sheet(columns, "auto", SHEET)
    limits = {"over 10 modes": 0.06, "over 25": 0.01, "median cdf gap": 0.022}
    return Findings(
        table, [judge(f"{k} at most {v}", table[0][k], high=v) for k, v in limits.items()]
    )


class Flawed(NamedTuple):
    """A distribution, what is done to its draws, and the limit on the ratio of L1 errors."""

    truth: Any
    spoil: Callable[[Array, np.random.Generator], Array] = lambda x, random: x
    limit: float = 1.5
    pile: float | None = None  # a value whose rows are no part of the density


def heaped(*levels: tuple[float, float]) -> Callable[[Array, np.random.Generator], Array]:
    """Round each (share, step) of the rows to that step; a step of 0 leaves them alone."""

    def spoil(x: Array, random: np.random.Generator) -> Array:
        shares, steps = zip(*levels, strict=True)
        step = random.choice(steps, len(x), p=shares)
        return np.where(step > 0, np.rint(x / np.where(step > 0, step, 1)) * step, x)

    return spoil


def repeated(mean: float, jitter: float = 0) -> Callable[[Array, np.random.Generator], Array]:
    def spoil(x: Array, random: np.random.Generator) -> Array:
        rows = x.repeat(random.geometric(1 / mean, len(x)))[: len(x)]
        return rows + jitter * random.standard_normal(len(x))

    return spoil


def piled(share: float, value: float) -> Callable[[Array, np.random.Generator], Array]:
    return lambda x, random: np.where(random.random(len(x)) < share, value, x)


FLAWED = {
    "heaps of 5 and 1": Flawed(stats.norm(75, 12), heaped((0.6, 5), (0.4, 1))),
    "heaps of 5 among exact": Flawed(stats.norm(40, 10), heaped((0.3, 5), (0.7, 0))),
    "heaps of 10, 5 and 1": Flawed(stats.gamma(6, scale=10), heaped((0.3, 10), (0.3, 5), (0.4, 1))),
    "rounded": Flawed(stats.lognorm(0.5), heaped((1, 0.1))),
    "repeated": Flawed(stats.norm(), repeated(8)),
    "repeated, skewed": Flawed(stats.gamma(3), repeated(4)),
    "bursts": Flawed(stats.norm(), repeated(20, 1e-4)),
    "pile at the mean": Flawed(stats.norm(), piled(0.1, 0), pile=0),
    "pile at zero": Flawed(stats.gamma(2), piled(0.4, 0), pile=0),
    "exponential": Flawed(stats.expon(), limit=1.25),
    "uniform": Flawed(stats.uniform(), limit=1.25),
    "cut-off normal": Flawed(stats.truncnorm(-0.5, 9), limit=1.25),
    "Pareto(2.5)": Flawed(stats.pareto(2.5), limit=1.25),
    "gamma(0.7)": Flawed(stats.gamma(0.7), limit=1.25),
    "gamma(0.3)": Flawed(stats.gamma(0.3), limit=1.25),
    "beta(0.5, 0.5)": Flawed(stats.beta(0.5, 0.5), limit=1.25),
}
SAMPLES = {300: 10, 3000: 5, 50_000: 3}  # by n
CELLS = 2**17  # of the mesh on which errors are summed: under a third of the narrowest best h


def l1_ratio(case: Flawed, rows: int, seed: int) -> tuple[float, float]:
    """The L1 error at the default h, and at the best one, from the mass in each cell of a mesh."""
    random = samples.rng(seed)
    x = case.spoil(case.truth.rvs(rows, random_state=random), random)
    h, x = kc.select_bandwidth(x), x[x != case.pile]
    low, high = case.truth.ppf([1e-4, 1 - 1e-3]) + case.truth.std() * np.array([-1.5, 1.5])
    edges, step = np.linspace(low, high, CELLS + 1, retstep=True)
    shares, truth = np.histogram(x, edges)[0] / len(x), np.diff(case.truth.cdf(edges))

    def error(width: float) -> float:
        radius = min(int(6 * width / step) + 1, CELLS // 2)
        taps = np.diff(stats.norm.cdf((np.arange(-radius, radius + 2) - 0.5) * step / width))
        return float(np.abs(fftconvolve(shares, taps, "same") - truth).sum())

    coarse = min(case.truth.std() / 2.0 ** np.arange(-1, 14), key=error)
    return error(h), min(error(coarse * 2**k) for k in (-0.5, -0.25, 0, 0.25, 0.5))


def flawed_data(smoke: bool) -> Findings:
    table, verdicts = [], []
    for name, case in FLAWED.items():
        ratios = {}
        for rows, count in ({300: 1} if smoke else SAMPLES).items():
            ours, best = np.mean([l1_ratio(case, rows, seed) for seed in range(count)], axis=0)
            ratios[f"n = {rows:,}"] = ours / best
        table.append({"data": name, **ratios})
        verdicts.append(
            judge(f"{name}: at most {case.limit}", max(ratios.values()), high=case.limit)
        )
    return Findings(table, verdicts)


def tiny_samples(smoke: bool) -> Findings:
    table, x = [], np.linspace(-12, 12, 2401)
    for rows in (2, 3, 5, 10, 20):
        errors = {OURS: 0.0, "SciPy": 0.0}
        for name in ("normal", "skewed", "bimodal", "kurtotic"):
            truth = MARRON_WAND[name].pdf(x)
            for seed in range(2 if smoke else 100):
                data = MARRON_WAND[name].sample(rows, samples.rng(seed))
                for rule in errors:
                    errors[rule] += np.square(kc.KDE(data, RULES[rule](data)).pdf(x) - truth).sum()
        table.append({"n": rows, "ISE over SciPy's": errors[OURS] / errors["SciPy"]})
    worst = max(row["ISE over SciPy's"] for row in table if row["n"] <= 10)
    return Findings(table, [judge("up to ten rows, no worse than SciPy", round(worst, 6), high=1)])


JOBS = [
    Study(
        "real-columns", f"modes and cdf gap on {COLUMNS} real columns; draws {SHEET}", real_columns
    ),
    Study(
        "flawed-data", "L1 error over the best h's, on heaps, repeats, piles and ends", flawed_data
    ),
    Study(
        "tiny-samples", "squared error on a few rows, over that of SciPy's default", tiny_samples
    ),
]
