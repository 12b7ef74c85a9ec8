"""Estimates seen through a change of variables: f_X(x) = f_Y(g(x)) |g'(x)|."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce

import numpy as np

from kdecore._data.domain import WHOLE_LINE, Domain, confine
from kdecore._density.density import Density, Features
from kdecore._density.kernel_density import (
    KernelDensity,
    KernelEstimate,
    LogJacobian,
    add_log_jacobian,
    confine_given,
    per_unit,
)
from kdecore._native.arrays import EVERY_ROW, Array, Floats, RowIndex


class ChangeOfVariables(KernelEstimate):
    """The density of X, where that of g(X) is `base`."""

    def __init__(self, base: KernelEstimate) -> None:
        self.base, self.settings, self.tol, self.signed = base, base.settings, base.tol, base.signed
        self.runner = base.runner

    @abstractmethod
    def forward(self, x: Floats) -> tuple[Floats, Floats | float]:
        """g(x), and the log of its Jacobian."""

    @abstractmethod
    def inverse(self, y: Floats) -> Floats: ...

    @property
    def kernel_scale(self) -> KernelDensity:
        return self.base.kernel_scale

    def pull_back(self, x: Floats) -> tuple[Floats, LogJacobian]:
        y, log_jacobian = self.forward(x)
        z, inner = self.base.pull_back(y)
        return z, log_jacobian if inner is None else log_jacobian + inner

    def pdf(self, x: Floats) -> Floats:
        y, log_jacobian = self.forward(x)
        return per_unit(self.base.pdf(y), log_jacobian)

    def logpdf(self, x: Floats) -> Floats:
        y, log_jacobian = self.forward(x)
        return add_log_jacobian(self.base.logpdf(y), log_jacobian)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.inverse(self.base.sample(size, rng))


def with_transforms(base: KernelEstimate, domains: Sequence[Domain]) -> KernelEstimate:
    """The estimate on the data's own scale."""
    return Transformed(base, domains) if any(domain.transform for domain in domains) else base


class Transformed(ChangeOfVariables):
    """A logarithm or a logit of some columns.

    Their Jacobian can lift any tail of the base above its peak, so that must be `relative`.
    """

    def __init__(self, base: KernelEstimate, domains: Sequence[Domain]) -> None:
        super().__init__(base)
        self.data, self.h, self.matrix, self.domains = (
            base.data,
            base.h,
            base.matrix,
            tuple(domains),
        )
        self.adaptive = base.adaptive
        self._transforms = [domain if domain.transform else WHOLE_LINE for domain in domains]

    def _values(self, x: Floats) -> tuple[Floats, Array | None]:
        """g(x), and which points are outside the domains, if any are."""
        confined, outside = confine(x, self._transforms)
        pairs = zip(self._transforms, confined, strict=True)
        return np.array([domain.forward(row) for domain, row in pairs]), outside

    def _log_jacobian(self, x: Floats) -> Floats:
        pairs = zip(self.domains, x, strict=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            return reduce(
                np.add, [np.log(each.slope(row)) for each, row in pairs if each.transform]
            )

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        (y, outside), log_jacobian = self._values(x), self._log_jacobian(x)
        if outside is not None:
            log_jacobian[outside] = -np.inf
        return y, log_jacobian

    def inverse(self, y: Floats) -> Floats:
        return np.array([domain.inverse(row) for domain, row in zip(self.domains, y, strict=True)])

    def cdf(self, x: Floats) -> Floats:
        """F_X(x) = F_Y(g(x)), as g increases on each axis."""
        return self.base.cdf(self._values(x)[0])

    def sf(self, x: Floats) -> Floats:
        return self.base.sf(self._values(x)[0])

    def local_bandwidth(self, x: Floats) -> Floats:
        return self.base.local_bandwidth(self._values(x)[0])

    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        logs = self.base.loo_logpdf(which)
        return logs + self._log_jacobian(self.inverse(self.data.points().x[:, which]))

    def derivative(self, x: Floats, order: int) -> Floats:
        """By the chain rule, with a, b and c the first three derivatives of g."""
        if order > 2:
            raise ValueError("Under a transform, derivatives go up to order 2. Pass 1 or 2.")
        y, log_jacobian = self.forward(x)
        values, density = self.base.derivative(y, order), self.base.pdf(y)
        with np.errstate(invalid="ignore", over="ignore"):
            for axis, domain in enumerate(self.domains):
                a, b, c = (domain.slope(x[axis], k) for k in (1, 2, 3))
                if order == 1:
                    values[axis] = values[axis] * a + density * b / a
                else:
                    slope = self.base.derivative(y, 1)[0]
                    values[0] = values[0] * a * a + 3 * slope * b + density * c / a
        values[:, density == 0] = 0
        return per_unit(values, log_jacobian)

    def marginal(self, axes: Sequence[int]) -> KernelEstimate:
        return with_transforms(self.base.marginal(axes), [self.domains[j] for j in axes])

    def conditional(self, given: dict[int, float]) -> KernelEstimate:
        values = confine_given(given, self).items()
        base = self.base.conditional(
            {j: float(self.domains[j].forward(np.array(x))) for j, x in values}
        )
        return with_transforms(base, [self.domains[j] for j in range(self.d) if j not in given])

    def mean_and_variance(self) -> tuple[float, float]:
        return self.base.moments_through(self.domains[0])

    @property
    def ridge_widths(self) -> list[float]:
        return self.base.ridge_widths

    @property
    def features(self) -> Features:
        return self.base.features

    @property
    def untransformed(self) -> Density:
        return self.base
