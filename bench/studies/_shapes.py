"""Densities of one and two columns whose truth is known."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from harness.model import Array
from studies._mixtures import MARRON_WAND

POINTS = 8000  # at which an error is summed


class Shape:
    """A mixture of SciPy's distributions, from the (weight, distribution) of each part."""

    def __init__(self, *parts: tuple[float, Any]) -> None:
        self.parts = parts

    def sample(self, size: int, random: np.random.Generator) -> Array:
        weights = np.array([weight for weight, _ in self.parts])
        sizes = random.multinomial(size, weights / weights.sum())
        pairs = zip(self.parts, sizes, strict=True)
        return np.concatenate([part.rvs(k, random_state=random) for (_, part), k in pairs])

    def pdf(self, x: Array) -> Array:
        return sum(weight * part.pdf(x) for weight, part in self.parts)

    def typical_points(self) -> Array:
        """Points that are spread as the density is, with no noise."""
        sizes = [round(weight * POINTS) for weight, _ in self.parts]
        pairs = zip(self.parts, sizes, strict=True)
        return np.concatenate([part.ppf((np.arange(k) + 0.5) / k) for (_, part), k in pairs])


def _alone(**distributions: Any) -> dict[str, Shape]:
    return {name.replace("_", " "): Shape((1, each)) for name, each in distributions.items()}


MIXTURES = {
    name: Shape(*zip(each.weights, map(stats.norm, each.means, each.sds, strict=True), strict=True))
    for name, each in MARRON_WAND.items()
}
EVERYDAY = {
    **_alone(
        exponential=stats.expon(),
        lognormal=stats.lognorm(1),
        gamma_2=stats.gamma(2),
        gamma_pole=stats.gamma(0.7),
        uniform=stats.uniform(),
        beta_2_5=stats.beta(2, 5),
        beta_poles=stats.beta(0.7, 0.7),
        t_3=stats.t(3),
        Cauchy=stats.cauchy(),
        Laplace=stats.laplace(),
        Pareto=stats.pareto(2.5),
        half_normal=stats.halfnorm(),
    ),
    "exponential and spike": Shape((0.9, stats.expon()), (0.1, stats.norm(1.5, 0.02))),
}
# No constant of the estimate was chosen on these.
HELD_OUT = {
    **_alone(
        Gumbel=stats.gumbel_r(),
        logistic=stats.logistic(),
        triangle=stats.triang(0.3),
        Weibull=stats.weibull_min(1.5),
        inverse_gamma=stats.invgamma(2),
        semicircle=stats.semicircular(),
        cut_off_normal=stats.truncnorm(-1, 2),
    ),
    "stairs": Shape((0.6, stats.uniform(0, 3)), (0.4, stats.uniform(0, 1))),
    "two lognormals": Shape((0.7, stats.lognorm(0.4)), (0.3, stats.lognorm(0.5, scale=8))),
    "normal and far t": Shape((0.85, stats.norm()), (0.15, stats.t(4, 12, 3))),
}


class Surface(NamedTuple):
    """A first column, and the second's distribution given it."""

    first: Shape
    second: Callable[[Array], Any]

    def sample(self, size: int, random: np.random.Generator) -> Array:
        x = self.first.sample(size, random)
        return np.c_[x, self.second(x).rvs(size, random_state=random)]

    def pdf(self, points: Array) -> Array:
        return self.first.pdf(points[:, 0]) * self.second(points[:, 0]).pdf(points[:, 1])


SURFACES = {
    "correlated normal": Surface(MIXTURES["normal"], lambda x: stats.norm(0.8 * x, 0.6)),
    "two clusters": Surface(MIXTURES["separated bimodal"], lambda x: stats.norm(x > 0, 0.4)),
    "banana": Surface(MIXTURES["normal"], lambda x: stats.norm(x * x, 0.5)),
    "wave": Surface(EVERYDAY["uniform"], lambda x: stats.norm(np.sin(9 * x), 0.25)),
    "funnel": Surface(MIXTURES["normal"], lambda x: stats.norm(0, np.exp(x))),
    "incomes": Surface(EVERYDAY["lognormal"], lambda x: stats.lognorm(0.5, scale=np.sqrt(x))),
    "heavy tails": Surface(EVERYDAY["t 3"], lambda x: stats.t(3, x / 2)),
    "peak and waits": Surface(MIXTURES["kurtotic"], lambda x: stats.expon(scale=1 + x * x)),
}
