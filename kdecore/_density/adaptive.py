"""The adaptive estimate once it is fitted: a spline, and the bandwidth at each place."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain, confine
from kdecore._density.density import NO_POINT_MASSES, Features, PointMasses
from kdecore._density.kernel_density import (
    KernelEstimate,
    SumSettings,
    confine_given,
    reweighted,
)
from kdecore._density.point_masses import WithPointMasses
from kdecore._density.spline import Spline
from kdecore._density.spline_axis import SplineAxis
from kdecore._density.spline_features import SplineFeatures
from kdecore._density.transformed import with_transforms
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import EVERY_ROW, Floats, RowIndex

MAX_LEFT_OUT_DROP = 8  # in a log density: a lone row is all of its window, which would give log 0
OWN_HEIGHT = 1.5 * NORMAL.centre  # of a local quadratic's equivalent kernel at 0
NEGLECTED_TAIL = 1e-6  # of the mass, in moments under a transform, where a power tail has none
_NODES, _WEIGHTS = legendre.leggauss(6)


class AdaptiveFit(NamedTuple):
    """With the data and their domains, all that it takes to make the estimate again.

    The arrays have an entry for each coefficient, and the bandwidths one such array a column.
    """

    axes: tuple[SplineAxis, ...]
    coefficients: Floats
    log_bandwidths: Floats
    leverages: Floats  # the share of the density that all the weight would supply, if it lay there
    resolutions: list[float | None]  # as the caller gave them, on the kernel's scale
    point_masses: PointMasses = NO_POINT_MASSES


def adaptive_estimate(
    data: Dataset, domains: Sequence[Domain], settings: SumSettings, fit: AdaptiveFit
) -> KernelEstimate:
    """The data and the spline are on the scale of any transform, and the point masses are not."""
    estimate = with_transforms(AdaptiveDensity(data, settings, fit), domains)
    return WithPointMasses(estimate, fit.point_masses) if len(fit.point_masses.values) else estimate


class AdaptiveDensity(KernelEstimate):
    """On the kernel's scale, and without any point masses."""

    adaptive: AdaptiveFit

    def __init__(self, data: Dataset, settings: SumSettings, fit: AdaptiveFit) -> None:
        self.data, self.settings, self.adaptive = data, settings, fit
        self.tol, self.runner = settings.tol, data.runner
        self.spline = Spline(fit.axes, fit.coefficients, data.runner)
        self.domains = tuple(Domain(*ends) for ends in data.boundaries)
        self._periods = [domain if domain.periodic else WHOLE_LINE for domain in self.domains]

    @cached_property
    def h(self) -> list[float]:  # type: ignore[override]
        """The median local bandwidth, over the estimate's mass."""
        logs, masses = self.adaptive.log_bandwidths.reshape(self.d, -1), self.spline.masses.ravel()
        order = np.argsort(logs[0])  # which all the columns share
        below = np.cumsum(masses[order]) - masses[order] / 2
        return [math.exp(np.interp(0.5, below, row[order])) for row in logs]

    def _wrapped(self, x: Floats) -> Floats:
        wrapped, infinite = confine(x, self._periods)
        if infinite is not None:
            wrapped = np.where(np.isinf(x), x, wrapped)
        return wrapped

    def pdf(self, x: Floats) -> Floats:
        return self.spline.pdf(self._wrapped(x))

    def logpdf(self, x: Floats) -> Floats:
        return self.spline.logpdf(self._wrapped(x))

    def cdf(self, x: Floats) -> Floats:
        return self.spline.cdf(self._wrapped(x))

    def sf(self, x: Floats) -> Floats:
        return self.spline.sf(self._wrapped(x))

    def derivative(self, x: Floats, order: int) -> Floats:
        if order > 2:
            raise ValueError('An "adaptive" estimate has derivatives up to order 2. Pass 1 or 2.')
        return self.spline.derivative(self._wrapped(x), order)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.spline.sample(size, rng)

    def local_bandwidth(self, x: Floats) -> Floats:
        x = self._wrapped(x)
        return np.exp([self.spline.smooth(logs, x) for logs in self.adaptive.log_bandwidths])

    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        """To first order in each row's weight."""
        rows = self.data.rows("Leave-one-out")
        x, weights = rows.x[:, which], rows.masses[which] if self.data.has_sampling_weights else 1.0
        shares = weights / self.data.total
        left = 1 - shares * self.spline.smooth(self.adaptive.leverages, x)
        drops = np.log(np.maximum(left, math.exp(-MAX_LEFT_OUT_DROP)) / (1 - shares))
        return self.logpdf(x) + drops

    def marginal(self, axes: Sequence[int]) -> KernelEstimate:
        if list(axes) == list(range(self.d)):
            return self
        fit, data = self.adaptive, self.data.columns(axes)
        if len(axes) == 2:
            logs = fit.log_bandwidths[::-1].transpose(0, 2, 1)
            swapped = fit.coefficients.T, logs, fit.leverages.T, fit.resolutions[::-1]
            return AdaptiveDensity(data, self.settings, AdaptiveFit(fit.axes[::-1], *swapped))
        (j,) = axes
        masses = self.spline.masses + np.finfo(float).tiny
        logs = np.average(fit.log_bandwidths[j], axis=1 - j, weights=masses)
        return self._of_column(j, data, masses.sum(axis=1 - j) / fit.axes[j].areas, logs)

    def conditional(self, given: dict[int, float]) -> KernelEstimate:
        """Its data are the points near the value, weighted by a kernel of the median bandwidth."""
        ((j, value),), fit = confine_given(given, self).items(), self.adaptive
        points, weights = self.data.positive_points(), self.spline.basis_at(j, value)
        logs = np.log(points.masses)
        logs += self.data.boundaries[j].log_kernel(NORMAL, value, points.x[j], self.h[j])
        data = reweighted(self.data, points.x[[1 - j]], [1 - j], logs)
        coefficients, log_bandwidths = (
            np.tensordot(weights, table, (0, j))
            for table in (self.spline.coefficients, fit.log_bandwidths[1 - j])
        )
        return self._of_column(1 - j, data, coefficients, log_bandwidths)

    def _of_column(
        self, j: int, data: Dataset, coefficients: Floats, logs: Floats
    ) -> KernelEstimate:
        axis, resolution = self.adaptive.axes[j], self.adaptive.resolutions[j]
        heights = coefficients / (coefficients @ axis.areas)
        leverages = OWN_HEIGHT / np.maximum(heights * np.exp(logs), 1e-300)
        fit = AdaptiveFit((axis,), heights, logs[None], leverages, [resolution])
        return AdaptiveDensity(data, self.settings, fit)

    def mean_and_variance(self) -> tuple[float, float]:
        (axis,) = self.spline.axes
        return axis.moments(self.spline.masses)

    def moments_through(self, domain: Domain) -> tuple[float, float]:
        """By quadrature over each cell, and over pieces of the tails."""
        knots = self.features.cdf_nodes(0)
        holds_mass = np.minimum(self.cdf(knots[None, 1:]), self.sf(knots[None, :-1]))
        starts, widths = (
            each[holds_mass > NEGLECTED_TAIL] for each in (knots[:-1], np.diff(knots))
        )
        y = (starts + widths * (_NODES[:, None] + 1) / 2).ravel()
        masses, x = self.pdf(y[None]) * np.outer(_WEIGHTS, widths).ravel(), domain.inverse(y)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(np.average(x, weights=masses))
            variance = float(np.average(np.square(x - mean), weights=masses))
        return mean, math.inf if math.isnan(variance) else variance

    @cached_property
    def features(self) -> Features:
        return SplineFeatures(self.spline, self.data, lambda: self.h[0])
