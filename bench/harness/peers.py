"""Peers that several groups use, each in its fastest usual call with the Gaussian's sd as h."""

import kern
import numpy as np
from KDEpy import FFTKDE
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity

from harness.model import Array, Contender
from harness.targets import TOL

GRID_SIZE = 1024
# How many pairs of a row and a query each peer is timed on: about a second's work at most.
_PAIRS = {"SciPy": 6e7, "scikit-learn": 1e7, "kern-kde": 6e7}


def kdepy_grid(
    data: Array,
    sd: float | str,
    size: int | tuple[int, ...] | Array = GRID_SIZE,
    kernel: str = "gaussian",
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """Return KDEpy's points and densities."""
    return FFTKDE(kernel=kernel, bw=sd).fit(data, weights).evaluate(size)


def scipy_kde(data: Array, h: float) -> gaussian_kde:
    """Fit SciPy's estimate. In several dimensions the data must be whitened."""
    return gaussian_kde(data.T, h / np.std(data, ddof=1) if data.ndim == 1 else h)


def sklearn_kde(data: Array, h: float) -> KernelDensity:
    """Fit scikit-learn's tree, with the same tolerance as ours."""
    return KernelDensity(bandwidth=h, rtol=TOL).fit(data.reshape(len(data), -1))


def summing(data: Array, h: float, queries: Array, log: bool = False) -> list[Contender]:
    """Return the peers that sum over pairs, each on as many of the first queries as it can afford.

    They are fitted beforehand, so that scaling their time does not multiply the cost of the fit.
    """
    scipy, tree = scipy_kde(data, h), sklearn_kde(data, h)
    kern_class = kern.KernelDensity if data.ndim == 1 else kern.MultivariateKernelDensity
    direct = kern_class(bandwidth=h).fit(data)

    def tree_log(points: Array) -> Array:
        return tree.score_samples(points.reshape(len(points), -1))

    calls = {
        "SciPy": lambda points: (scipy.logpdf if log else scipy.pdf)(points.T),
        "scikit-learn": tree_log if log else lambda points: np.exp(tree_log(points)),
        "kern-kde": direct.score_samples if log else direct.evaluate,
    }

    def on_share(name: str) -> Contender:
        points = queries[: max(1, int(_PAIRS[name] / len(data)))]
        return Contender(name, lambda: calls[name](points), share=len(points) / len(queries))

    return [on_share(name) for name in calls]
