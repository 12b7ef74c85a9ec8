"""A density that is constant within each bin."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from kdecore._data.counts import BinEdges
from kdecore._data.domain import WHOLE_LINE
from kdecore._density.density import Density, Features, Purpose
from kdecore._density.draws import weighted_choice
from kdecore._kernels.tolerance import MIN_TOL
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner


class HistogramDensity(Density):
    """From the weight in each bin. Rows outside the edges play no part."""

    tol = MIN_TOL  # its values are exact; this is how closely a quantile is sought

    def __init__(self, bins: list[BinEdges], counts: Floats, runner: Runner) -> None:
        self.bins, self.counts, self.runner = bins, counts, runner
        self.domains = (WHOLE_LINE,) * len(bins)

    @property
    def volumes(self) -> Floats:
        return reduce(np.multiply.outer, [axis.widths for axis in self.bins])

    @property
    def heights(self) -> Floats:
        return self.counts / self.counts.sum() / self.volumes

    def pdf(self, x: Floats) -> Floats:
        found = [axis.find(row, self.runner) for axis, row in zip(self.bins, x, strict=True)]
        values = np.pad(self.heights, (0, 1))[tuple(found)]
        values[np.isnan(x).any(axis=0)] = np.nan
        return values

    def logpdf(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def cdf(self, x: Floats) -> Floats:
        """The running totals at the corners of each point's bin, interpolated linearly."""
        totals, corners = np.pad(self.counts, (1, 0)), []
        for j, (axis, row) in enumerate(zip(self.bins, x, strict=True)):
            totals = totals.cumsum(j)
            row = row.clip(axis.edges[0], axis.edges[-1])
            found = np.minimum(axis.find(row, self.runner), axis.size - 1)
            past = (row - axis.edges[found]) / axis.widths[found]
            corners.append([(found, 1 - past), (found + 1, past)])
        values = np.zeros(x.shape[1])
        for corner in itertools.product(*corners):
            index, shares = zip(*corner, strict=True)
            values += totals[index] * math.prod(shares)
        return (values / totals.flat[-1]).clip(max=1)

    def sf(self, x: Floats) -> Floats:
        """The cdf of the negated data, which keeps the digits of a small tail."""
        negated = [BinEdges(-axis.edges[::-1]) for axis in self.bins]
        return HistogramDensity(negated, np.flip(self.counts), self.runner).cdf(-x)

    def derivative(self, x: Floats, order: int) -> Floats:
        return np.where(np.isnan(x).any(axis=0), np.nan, np.zeros(x.shape))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        found = np.unravel_index(weighted_choice(self.counts.ravel(), size, rng), self.counts.shape)
        pairs = zip(self.bins, found, strict=True)
        return np.array([axis.edges[k] + rng.random(size) * axis.widths[k] for axis, k in pairs])

    def marginal(self, axes: Sequence[int]) -> HistogramDensity:
        others = tuple(range(len(axes), self.d))
        counts = np.moveaxis(self.counts, axes, range(len(axes))).sum(axis=others)
        return HistogramDensity([self.bins[j] for j in axes], counts, self.runner)

    def mean_and_variance(self) -> tuple[float, float]:
        (axis,), shares = self.bins, self.counts / self.counts.sum()
        mean = float(shares @ axis.middles)
        return mean, float(shares @ (np.square(axis.middles - mean) + np.square(axis.widths) / 12))

    @cached_property
    def features(self) -> Features:
        return EdgeFeatures(self.bins[0].edges, self.counts)


class EdgeFeatures(Features):
    """A histogram has no detail but its edges."""

    margin, has_kinks = 0.0, True

    def __init__(self, edges: Floats, counts: Floats) -> None:
        self.edges, self.counts, self.h = edges, counts, float(np.diff(edges).min())

    def span(self, reach: float) -> tuple[float, float]:
        occupied = np.flatnonzero(self.counts)
        return self.edges.item(occupied[0]), self.edges.item(occupied[-1] + 1)

    def rough_quantiles(self, shares: Floats) -> Floats:
        return np.interp(
            shares, np.append(0, np.cumsum(self.counts)) / self.counts.sum(), self.edges
        )

    def nodes(
        self, ends: tuple[float, float], purpose: Purpose, counts: tuple[int, int], max_step: float
    ) -> tuple[Floats, bool]:
        either_side = [*ends, *self.edges, *np.nextafter(self.edges, -np.inf)]
        return np.unique(np.clip(either_side, *ends)), False

    def cdf_nodes(self, steps: int) -> Floats:
        return self.edges
