"""How near each default bandwidth comes to the best one, on the Marron-Wand densities."""

from collections.abc import Callable
from functools import partial

import numpy as np
from arviz_stats.base import array_stats
from KDEpy import FFTKDE
from scipy.optimize import minimize_scalar
from scipy.stats import gaussian_kde, gmean
from statsmodels.nonparametric.bandwidths import bw_normal_reference

import kdecore as kc
from harness import rlang, samples
from harness.model import OURS, Array, Findings, Study, Unavailable
from harness.targets import judge
from studies._mixtures import MARRON_WAND, Mixture

PLAN = {100: (100, 1.30), 1000: (40, 1.18), 100_000: (5, 1.15)}  # n: samples, and the target.
PERIOD = 24.0  # Twice the range of the data, so that the circular sums do not wrap.
CELLS = 2**16  # A cell is a tenth of the smallest best h.
FREQUENCIES = 2 * np.pi * np.fft.rfftfreq(CELLS, PERIOD / CELLS)
SCAN = np.geomspace(0.002, 2, 40)


def kdepy_isj(x: Array) -> float:
    try:
        return float(FFTKDE(bw="ISJ").fit(x).bw)
    except ValueError:  # It found no root.
        return np.nan


SELECTORS: dict[str, Callable[[Array], float]] = {
    OURS: lambda x: kc.select_bandwidth(x),
    "SciPy": lambda x: gaussian_kde(x).factor * x.std(ddof=1),
    "statsmodels": bw_normal_reference,
    "KDEpy ISJ": kdepy_isj,
    "ArviZ": lambda x: array_stats.kde_linear(x)[2],
}
R_SELECTORS = {"R nrd0": "bw.nrd0", "R SJ": "bw.SJ"}


def spectrum(x: Array) -> Array:
    cells = np.rint(x * CELLS / PERIOD).astype(int) % CELLS
    return np.fft.rfft(np.bincount(cells, minlength=CELLS)) / len(x)


def ise(sample: Array, truth: Array, h: float) -> float:
    """Integrate the squared error by Parseval's identity, from both Fourier transforms."""
    gap = sample * np.exp(-((h * FREQUENCIES) ** 2) / 2) - truth
    return float(2 * np.sum(gap.real**2 + gap.imag**2) / PERIOD)


def least(loss: Callable[[float], float]) -> float:
    best = np.clip(np.argmin([loss(h) for h in SCAN]), 1, len(SCAN) - 2)
    return float(minimize_scalar(loss, bounds=SCAN[[best - 1, best + 1]]).fun)


def ratios(mixture: Mixture, rows: int, count: int) -> dict[str, float]:
    """Return each selector's mean ISE over the best h's, on the samples where it gives an h."""
    draws = [mixture.sample(rows, samples.rng(seed)) for seed in range(count)]
    found = {name: [select(x) for x in draws] for name, select in SELECTORS.items()}
    for name, function in R_SELECTORS.items():
        try:
            found[name] = rlang.evaluate(f"apply(x, 2, {function})", np.transpose(draws)).result
        except Unavailable:
            continue
    truth = mixture.transform(FREQUENCIES)
    losses = [partial(ise, spectrum(x), truth) for x in draws]
    best = np.array([least(loss) for loss in losses])
    result = {}
    for name, bandwidths in found.items():
        errors = np.array([loss(h) for loss, h in zip(losses, bandwidths, strict=True)])
        result[name] = float(np.nansum(errors) / best[~np.isnan(errors)].sum())
    return result


def run(smoke: bool) -> Findings:
    table, verdicts = [], []
    for rows, (count, limit) in ({100: (2, PLAN[100][1])} if smoke else PLAN).items():
        found = {name: ratios(mixture, rows, count) for name, mixture in MARRON_WAND.items()}
        mean = {key: gmean([row[key] for row in found.values()]) for key in found["normal"]}
        found["geometric mean"] = mean
        table += [{"density": name, "n": rows, **row} for name, row in found.items()]
        verdicts.append(judge(f"mean at n = {rows:,} at most {limit}", mean[OURS], high=limit))
    return Findings(table, verdicts)


JOBS = [Study("ise", "ISE of each default h over that of the best h, on 15 mixtures", run)]
