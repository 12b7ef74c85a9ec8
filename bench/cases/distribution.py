"""The estimate as a distribution, and on a bounded or periodic support.

Each of our calls fits its own estimate, so that nothing kept from an earlier call is reused.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr
from scipy.stats import ks_2samp

import kdecore as kc
from harness import peers, samples
from harness.exact import KERNELS, ExactSum, log_density, spread
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import TOL, error_within, faster, time_within

PDF = f"{OURS} pdf"


def beside_pdf(x: Array, h: float, queries: Array) -> Contender:
    error = partial(ExactSum(x, h).error, queries)
    return Contender(PDF, lambda: kc.KDE(x, h).pdf(queries), error)


def exact_cdf(x: Array, h: float, points: Array) -> Array:
    return np.array([ndtr((point - x) / h).mean() for point in points])


def cdf_error(x: Array, h: float, points: Array, values: Array) -> float:
    return float(np.abs(values - exact_cdf(x, h, points)).max())


def sf_error(x: Array, h: float, points: Array, values: Array) -> float:
    return float(np.abs(values / exact_cdf(-x, h, -points) - 1).max())


def ppf_error(x: Array, h: float, levels: Array, values: Array) -> float:
    return cdf_error(x, h, values, levels)


def derivative_error(x: Array, h: float, points: Array, values: Array) -> float:
    offsets = ((x - point) / h for point in points)
    exact = np.array([np.mean(u * KERNELS["gaussian"](u)) for u in offsets]) / h**2
    return float(np.abs(values - exact).max() / np.abs(exact).max())


def loo_error(x: Array, h: float, points: Array, values: Array) -> float:
    exact = [log_density(x[x != point, None], h, np.array([[point]]))[0] for point in points]
    return float(np.abs(values - exact).max())


# For each method: its error, what that error is, and the promised limit.
METHODS = {
    "cdf": (cdf_error, "error", TOL),
    "sf": (sf_error, "relative error", 100 * TOL),
    "ppf": (ppf_error, "error in q", TOL),
    "derivative": (derivative_error, "error/peak", 100 * TOL),
    "loo_logpdf": (loo_error, "error in log", 100 * TOL),
}


def method(name: str, rows: int) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)
    queries = samples.rng(1).random(rows) if name == "ppf" else x
    arguments = () if name == "loo_logpdf" else (queries,)
    error, label, limit = METHODS[name]
    probes = np.argsort(queries)[spread(rows)]  # From one extreme to the other.
    ours = Contender(
        OURS,
        lambda: getattr(kc.KDE(x, h), name)(*arguments),
        lambda values: error(x, h, queries[probes], values[probes]),
    )
    targets = [time_within(5, PDF), error_within(limit)]
    return Trial([ours, beside_pdf(x, h, x)], targets, error_label=label)


def sample(rows: int) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)
    exact = samples.rng(2).choice(x, rows) + h * samples.normal(rows, seed=3)
    contenders = [
        Contender(OURS, lambda: kc.KDE(x, h).sample(rows, rng=1)),
        Contender("SciPy", lambda: peers.scipy_kde(x, h).resample(rows, samples.rng(1))[0]),
    ]
    return Trial(
        contenders, [faster(1, "SciPy")], lambda drawn: ks_2samp(drawn, exact)[0], "KS distance"
    )


def supported(x: Array, images: list[Array], **support: Any) -> Trial:
    """Time `pdf` on a support, whose exact density is the plain sum over all `images` of x."""
    h = samples.bandwidth(len(x))
    exact = ExactSum(np.concatenate(images), h)
    ours = Contender(
        OURS,
        lambda: kc.KDE(x, h, **support).pdf(x),
        lambda values: exact.error(x, values / len(images)),
    )
    return Trial([ours, beside_pdf(x, h, x)], [time_within(1.5, PDF), error_within()])


def bounded(rows: int) -> Trial:
    x = samples.rng().exponential(size=rows)
    return supported(x, [x, -x], bounds=(0, None))


def periodic(rows: int) -> Trial:
    period = 2 * np.pi
    x = samples.normal(rows) % period
    return supported(x, [x - period, x, x + period], period=period)


JOBS = [
    *(Case(m, f"{m} at n points, beside pdf", 10**6, partial(method, m)) for m in METHODS),
    Case("sample", "n draws from the estimate", 10**6, sample),
    Case("bounds", "pdf with bounds=(0, None), beside pdf without", 10**6, bounded),
    Case("period", "pdf with a period, beside pdf without", 10**6, periodic),
]
