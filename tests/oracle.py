"""Slow, obvious versions of what the package computes, sharing no code with it."""

import json
from pathlib import Path

import numpy as np
from scipy.special import logsumexp, ndtr

DATA = Path(__file__).parent / "data"
REFERENCE = json.loads((DATA / "reference.json").read_text())
FAITHFUL = np.loadtxt(DATA / "faithful.csv", delimiter=",", skiprows=1)
COLUMNS = {
    "eruptions": FAITHFUL[:, 0],
    "waiting": FAITHFUL[:, 1],
    "velocity": np.loadtxt(DATA / "galaxies.csv", skiprows=1),
    "precip": np.loadtxt(DATA / "precip.csv", skiprows=1),
}


def phi(u):
    return np.exp(-u * u / 2) / np.sqrt(2 * np.pi)


def _compact(formula):
    return lambda u: np.where(abs(u) <= 1, formula(np.minimum(abs(u), 1)), 0.0)


KERNELS = {
    ("gaussian", 2): phi,
    ("uniform", 2): _compact(lambda a: 0.5),
    ("triangular", 2): _compact(lambda a: 1 - a),
    ("epanechnikov", 2): _compact(lambda a: 3 / 4 * (1 - a**2)),
    ("biweight", 2): _compact(lambda a: 15 / 16 * (1 - a**2) ** 2),
    ("triweight", 2): _compact(lambda a: 35 / 32 * (1 - a**2) ** 3),
    ("tricube", 2): _compact(lambda a: 70 / 81 * (1 - a**3) ** 3),
    ("cosine", 2): _compact(lambda a: np.pi / 4 * np.cos(np.pi * a / 2)),
    ("raised_cosine", 2): _compact(lambda a: (1 + np.cos(np.pi * a)) / 2),
    ("gaussian", 4): lambda u: (3 - u**2) / 2 * phi(u),
    ("gaussian", 6): lambda u: (15 - 10 * u**2 + (u**2) ** 2) / 8 * phi(u),
    ("epanechnikov", 4): _compact(lambda a: 15 / 32 * (1 - a**2) * (3 - 7 * a**2)),
    ("epanechnikov", 6): _compact(lambda a: 35 / 256 * (1 - a**2) * (15 - 90 * a**2 + 99 * a**4)),
}
NAMES = [name for name, order in KERNELS if order == 2]


def _columns(values):
    values = np.asarray(values, float)
    return values.reshape(len(values), -1)


def pdf(data, x, h, kernel="gaussian", order=2, weights=None):
    data, function = _columns(data), KERNELS[kernel, order]
    terms = (np.prod(function((point - data) / h) / h, axis=1) for point in _columns(x))
    return np.array([np.average(row, weights=weights) for row in terms])


def logpdf(data, x, h, weights=None):
    data = _columns(data)
    shares = np.ones(len(data)) if weights is None else np.asarray(weights, float)
    logs = (
        np.sum(-(((point - data) / h) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * h), axis=1)
        for point in _columns(x)
    )
    return np.array([logsumexp(row, b=shares / shares.sum()) for row in logs])


def kernel_cdf(u, kernel="gaussian", order=2):
    """The integral of a kernel up to u, by quadrature from the nearer end."""
    if (kernel, order) == ("gaussian", 2):
        return ndtr(u)
    end = 12 if kernel == "gaussian" else 1
    nodes, weights = np.polynomial.legendre.leggauss(40 if kernel == "gaussian" else 12)
    half = (end - np.minimum(abs(u), end)) / 2
    tail = KERNELS[kernel, order](end - half[..., None] * (nodes + 1)) @ weights * half
    return np.where(u < 0, tail, 1 - tail)


def cdf(data, x, h, kernel="gaussian", order=2, weights=None):
    data = _columns(data)
    terms = (kernel_cdf((point - data) / h, kernel, order).prod(axis=1) for point in _columns(x))
    return np.array([np.average(row, weights=weights) for row in terms])


def images(data, bounds=None, period=None, depth=6):
    """Copies of one column whose plain estimate, times their number, is the one on the support."""
    if period:
        return [data + k * period for k in range(-depth, depth + 1)]
    low, high = bounds
    if low is None or high is None:
        return [data, 2 * (high if low is None else low) - data]
    return [
        *images(data, period=2 * (high - low), depth=depth // 2),
        *images(2 * low - data, period=2 * (high - low), depth=depth // 2),
    ]


def normal(*size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def _hard_data():
    def cauchy(n):
        return np.random.default_rng(1).standard_cauchy(n)

    return {
        "normal": normal,
        "sorted": lambda n: np.sort(normal(n)),
        "cauchy": cauchy,
        "lognormal": lambda n: np.exp(2 * normal(n)),
        "outlier": lambda n: np.append(normal(n - 1), 1e12),
        "clusters": lambda n: normal(n) + 1e4 * (np.arange(n) % 5),
        "ties": lambda n: np.round(normal(n)) * 1.37,
        "offset": lambda n: 1.7e9 + normal(n),
    }


HARD_DATA = _hard_data()


def queries(data, h, count=60):
    """Points among the data, beside them and between them, with both extremes."""
    random = np.random.default_rng(2)
    some = np.concatenate([random.choice(data, count), [data.min(axis=0), data.max(axis=0)]])
    return some + h * random.normal(size=some.shape) * random.choice([0.1, 1], some.shape)
