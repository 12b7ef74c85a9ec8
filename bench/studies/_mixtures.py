"""The normal mixtures of Marron and Wand (1992), "Exact mean integrated squared error"."""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

from harness.model import Array


class Mixture:
    """A 1-D normal mixture, from the (weight, mean, sd) of each component."""

    def __init__(self, *components: tuple[float, float, float]) -> None:
        self.weights, self.means, self.sds = np.array(components, dtype=float).T

    def sample(self, size: int, random: np.random.Generator) -> Array:
        component = random.choice(len(self.weights), size, p=self.weights)
        return random.normal(self.means[component], self.sds[component])

    def pdf(self, x: Array) -> Array:
        return norm.pdf(x[:, None], self.means, self.sds) @ self.weights

    def quantile(self, q: float) -> float:
        return brentq(lambda x: norm.cdf(x, self.means, self.sds) @ self.weights - q, -10, 10)

    def transform(self, t: Array) -> Array:
        """Return the mean of exp(-itX)."""
        t = t[:, None]
        return np.exp(-1j * t * self.means - (t * self.sds) ** 2 / 2) @ self.weights


MARRON_WAND = {
    "normal": Mixture((1, 0, 1)),
    "skewed": Mixture((1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)),
    "strongly skewed": Mixture(*((1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8))),
    "kurtotic": Mixture((2 / 3, 0, 1), (1 / 3, 0, 0.1)),
    "outlier": Mixture((0.1, 0, 1), (0.9, 0, 0.1)),
    "bimodal": Mixture((0.5, -1, 2 / 3), (0.5, 1, 2 / 3)),
    "separated bimodal": Mixture((0.5, -1.5, 0.5), (0.5, 1.5, 0.5)),
    "skewed bimodal": Mixture((0.75, 0, 1), (0.25, 1.5, 1 / 3)),
    "trimodal": Mixture((0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)),
    "claw": Mixture((0.5, 0, 1), *((0.1, k / 2, 0.1) for k in range(-2, 3))),
    "double claw": Mixture(
        (0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *((1 / 350, k / 2, 0.01) for k in range(-3, 4))
    ),
    "asymmetric claw": Mixture(
        (0.5, 0, 1), *((2 ** (1 - k) / 31, k + 0.5, 2**-k / 10) for k in range(-2, 3))
    ),
    "asymmetric double claw": Mixture(
        *((0.46, mean, 2 / 3) for mean in (-1, 1)),
        *((1 / 300, -k / 2, 0.01) for k in (1, 2, 3)),
        *((7 / 300, k / 2, 0.07) for k in (1, 2, 3)),
    ),
    "smooth comb": Mixture(
        *((2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6))
    ),
    "discrete comb": Mixture(
        *((2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)),
    ),
}
