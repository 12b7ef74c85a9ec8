"""One axis of a spline density: quadratic B-splines on uneven cells, and a tail at each end.

src/quadratic.pyx defines the basis. Arrays of coefficients have it along their first axis.
"""

from functools import cached_property
from typing import Any

import numpy as np

from kdecore._native.arrays import Floats

TAIL_POWER = 4  # the mass beyond a point falls by this power: slowly, but the variance is finite


class SplineAxis:
    """`tails` are the scales of the two tails, with 0 at an end that has none."""

    def __init__(self, edges: Floats, tails: tuple[float, float]) -> None:
        self.edges, self.tails, self.widths = edges, tails, edges[1:] - edges[:-1]
        self._padded = padded = np.zeros(len(edges) + 3)
        padded[2:-2] = self.widths
        self.areas = (padded[:-2] + padded[1:-1] + padded[2:]) / 3  # under each basis function
        self.areas[0] += tails[0] / TAIL_POWER
        self.areas[-1] += tails[1] / TAIL_POWER

    @property
    def middles(self) -> Floats:
        return self.edges[:-1] + self.widths / 2

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """As the compiled loops take it."""
        widths, areas, table = self.widths, self.areas, np.empty((len(self.widths), 7))
        before, after = self._padded[1:-3], self._padded[3:-1]
        table[:, 0] = 1 / widths
        table[:, 1] = left = widths / (before + widths)
        table[:, 2] = right = widths / (widths + after)
        table[:, 3] = left * widths / (3 * areas[:-2])
        table[:, 4] = right * widths / (3 * areas[2:])
        table[:, 5] = (1 - left) * before / (3 * areas[1:-1])
        table[:, 6] = widths / areas[1:-1]
        return self.edges, table, *self.tails, *self.tail_shares

    @property
    def tail_shares(self) -> tuple[float, float]:
        """Of the first and last functions' areas."""
        low, high = self.tails
        return low / TAIL_POWER / self.areas.item(0), high / TAIL_POWER / self.areas.item(-1)

    def negated(self) -> SplineAxis:
        return SplineAxis(-self.edges[::-1], self.tails[::-1])

    def log_tails(self, x: Floats) -> Floats:
        """The log of the factor by which the density at x is below that at the nearest end."""
        logs = np.zeros(len(x))
        distances = self.edges[0] - x, x - self.edges[-1]
        for distance, scale in zip(distances, self.tails, strict=True):
            beyond = distance > 0
            with np.errstate(divide="ignore"):
                logs[beyond] = (TAIL_POWER + 1) * (np.log(scale) - np.log(scale + distance[beyond]))
        return logs

    def moments(self, masses: Floats) -> tuple[float, float]:
        """The mean and the variance of the basis functions, as densities, mixed in these shares."""
        knots = np.lib.stride_tricks.sliding_window_view(np.pad(self.edges, 2, "edge"), 4)
        in_tails = masses[[0, -1]] * self.tail_shares
        masses = np.append(masses, in_tails)
        masses[[0, -3]] -= in_tails
        # A tail is Lomax's distribution.
        tail_means = np.array(self.tails) / (TAIL_POWER - 1)
        means = np.append(knots.mean(axis=1), self.edges[[0, -1]] + tail_means * [-1, 1])
        mean = float(masses @ means)
        with np.errstate(over="ignore"):
            tail_variances = np.square(tail_means) * TAIL_POWER / (TAIL_POWER - 2)
            variances = np.append(knots.var(axis=1) / 5, tail_variances) + np.square(means - mean)
            return mean, float(masses[masses > 0] @ variances[masses > 0])

    def draw(self, functions: Any, rng: np.random.Generator) -> Floats:
        """A value from each of these basis functions, as a density.

        A B-spline is the density of a mean of its four knots, with weights uniform on the simplex
        (Curry and Schoenberg 1966).
        """
        knots, weights = (
            np.pad(self.edges, 2, "edge"),
            rng.standard_exponential((4, len(functions))),
        )
        first = knots[functions]
        offsets = sum(weights[k] * (knots[functions + k] - first) for k in (1, 2, 3))
        x = np.minimum(first + offsets / weights.sum(axis=0), self.edges[-1])
        sides = zip((0, -1), (-1, 1), self.tails, self.tail_shares, strict=True)
        for end, sign, scale, share in sides:
            outer = np.flatnonzero(functions == end % len(self.areas))
            outer = outer[rng.random(len(outer)) < share]
            x[outer] = self.edges[end] + sign * scale * rng.pareto(TAIL_POWER, len(outer))
        return x

    def tail_points(self, shares: Floats) -> Floats:
        """In each tail, the points beyond which these shares of it lie."""
        distances = shares ** (-1 / TAIL_POWER) - 1
        with np.errstate(over="ignore"):
            low, high = self.edges[0] - self.tails[0] * distances, self.tails[1] * distances
            return np.concatenate([low, self.edges[-1] + high]).clip(-1e308, 1e308)
