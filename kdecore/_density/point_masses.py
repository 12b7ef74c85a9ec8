"""A distribution of one column that has point masses beside its density."""

from collections.abc import Sequence

import numpy as np

from kdecore._density.density import Density, Features, PointMasses
from kdecore._density.draws import weighted_choice
from kdecore._density.kernel_density import KernelEstimate
from kdecore._native.arrays import EVERY_ROW, Array, Floats, RowIndex


class WithPointMasses(KernelEstimate):
    """`rest` has the share that the point masses leave, which may be none."""

    def __init__(self, rest: KernelEstimate, point_masses: PointMasses) -> None:
        self.rest, self.point_masses, self.share = rest, point_masses, point_masses.rest
        self.data, self.settings, self.h, self.adaptive = (
            rest.data,
            rest.settings,
            rest.h,
            rest.adaptive,
        )
        self.domains, self.tol, self.runner = rest.domains, rest.tol, rest.runner

    @property
    def continuous_part(self) -> Density:
        return self.rest

    def pdf(self, x: Floats) -> Floats:
        return self.share * self.rest.pdf(x)

    def _scaled(self, logs: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return logs + np.log(self.share)

    def logpdf(self, x: Floats) -> Floats:
        return self._scaled(self.rest.logpdf(x))

    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        return self._scaled(self.rest.loo_logpdf(which))

    def _passed(self, x: Floats) -> Array:
        """How many of the point masses are at or below each point."""
        (domain,), (values,) = self.domains, x
        if domain.periodic:
            beyond = np.isfinite(values) & ((values < domain.low) | (values > domain.high))
            values = np.where(beyond, domain.boundary.fold(values), values)
        return np.searchsorted(self.point_masses.values, values, "right")

    def cdf(self, x: Floats) -> Floats:
        below = np.append(0, np.cumsum(self.point_masses.shares))
        return np.minimum(self.share * self.rest.cdf(x) + below[self._passed(x)], 1)

    def sf(self, x: Floats) -> Floats:
        above = np.append(np.cumsum(self.point_masses.shares[::-1])[::-1], 0)
        return np.minimum(self.share * self.rest.sf(x) + above[self._passed(x)], 1)

    def derivative(self, x: Floats, order: int) -> Floats:
        return self.share * self.rest.derivative(x, order)

    def local_bandwidth(self, x: Floats) -> Floats:
        return self.rest.local_bandwidth(x)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        values, shares = self.point_masses
        chosen = weighted_choice(np.append(self.share, shares), size, rng)
        x = np.append(np.nan, values)[chosen]
        x[chosen == 0] = self.rest.sample(int((chosen == 0).sum()), rng)[0]
        return x[None]

    def marginal(self, axes: Sequence[int]) -> KernelEstimate:
        return self

    def mean_and_variance(self) -> tuple[float, float]:
        values, shares = self.point_masses
        mean, variance = self.rest.mean_and_variance() if self.share else (values[0], 0.0)
        values, shares = np.append(values, mean), np.append(shares, self.share)
        mean = float(shares @ values)
        return mean, float(shares @ np.square(values - mean) + self.share * variance)

    @property
    def features(self) -> Features:
        return self.rest.features
