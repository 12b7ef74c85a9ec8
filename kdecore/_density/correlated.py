"""A Gaussian kernel with a full covariance: a plain one, on whitened data."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.points import mesh
from kdecore._data.whitened import whiten
from kdecore._density.kernel_density import (
    KernelDensity,
    KernelEstimate,
    SumSettings,
    per_unit,
    reweighted,
)
from kdecore._density.orthants import mass_below
from kdecore._density.transformed import ChangeOfVariables
from kdecore._kernels.functions import ABOVE, BELOW, NORMAL
from kdecore._native.arrays import EVERY_ROW, Floats, RowIndex
from kdecore._sums.problem import MAX_LATTICE_AXES

MAX_SHIFTS = 10**5  # of a query, for a cdf
ORTHANT_COST = 5e7  # nanoseconds for a query, where each kernel is integrated on its own
SHIFTED_QUERIES = 2**20  # at a time, which bounds the memory


def matrix_estimate(data: Dataset, settings: SumSettings, matrix: Floats) -> KernelEstimate:
    """The estimate whose Gaussian kernel has this covariance."""
    if data.d == 1:
        return KernelDensity(data, settings, [math.sqrt(matrix[0, 0])])
    return Correlated(data, settings, matrix)


class Correlated(ChangeOfVariables):
    """Of two or more columns."""

    matrix: Floats

    def __init__(self, data: Dataset, settings: SumSettings, matrix: Floats) -> None:
        whitened = whiten(data, matrix)
        self.whitening = whitened.whitening
        data.resolve(NORMAL, self.whitening.conditional_sd.tolist(), settings.tol)
        super().__init__(KernelDensity(whitened, settings, [1.0] * data.d))
        self.data, self.matrix, self.domains = data, matrix, self.base.domains
        self.h = np.sqrt(np.diag(matrix)).tolist()

    def forward(self, x: Floats) -> tuple[Floats, float]:
        return self.whitening.forward(x), self.whitening.log_jacobian

    def inverse(self, y: Floats) -> Floats:
        return self.whitening.inverse(y)

    @property
    def ridge_widths(self) -> list[float]:
        return self.whitening.conditional_sd.tolist()

    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        return self.base.loo_logpdf(which) + self.whitening.log_jacobian

    def derivative(self, x: Floats, order: int) -> Floats:
        z, log_jacobian = self.forward(x)
        return per_unit(
            self.whitening.inverse_cholesky.T @ self.base.derivative(z, order), log_jacobian
        )

    def cdf(self, x: Floats) -> Floats:
        return self._mass(x, BELOW)

    def sf(self, x: Floats) -> Floats:
        return self._mass(x, ABOVE)

    def _mass(self, x: Floats, side: int) -> Floats:
        if self._as_shifted_product is None:
            return self._mass_row_by_row(x, side)
        narrower, shifts, weights = self._as_shifted_product
        integral, values = narrower.integral(side, 1 / 2), np.empty(x.shape[1])
        size = SHIFTED_QUERIES // len(weights)
        for start in range(0, len(values), size):
            at = (x[:, start : start + size, None] + shifts[:, None]).reshape(self.d, -1)
            values[start : start + size] = integral.at(at).reshape(-1, len(weights)) @ weights
        return values.clip(0, 1, out=values)

    def _mass_row_by_row(self, x: Floats, side: int) -> Floats:
        points, sd = self.data.positive_points(), np.array(self.h)[:, None]
        shares, correlation = points.masses / self.data.total, self.matrix / sd / sd.T
        sign = 1 if side == BELOW else -1

        def masses(part: slice) -> list[float]:
            limits = (sign * (at[:, None] - points.x) / sd for at in x.T[part])
            return [mass_below(each, shares, correlation) for each in limits]

        return np.concatenate(self.runner.map(masses, x.shape[1], ORTHANT_COST)).clip(0, 1)

    @cached_property
    def _as_shifted_product(self) -> tuple[KernelDensity, Floats, Floats] | None:
        """The kernel is a narrower product kernel, shifted by a normal of one less axis.

        This gives that estimate, and the shifts and weights of a quadrature over the normal; or
        None if the shifts would be too many.
        """
        sd = np.array(self.h)
        variances, directions = np.linalg.eigh(self.matrix / sd / sd[:, None])
        least, rest = variances[0], np.sqrt(variances[1:] - variances[0])
        # The trapezoid rule's error on a normal integral falls as exp(-2 (pi / step)**2).
        digits = -math.log(max(self.tol, 1e-15) / (8 * self.d))
        steps = math.pi * np.sqrt(2 / digits / (1 + rest**2 / least))
        counts = np.where(rest > 1e-8, np.ceil(math.sqrt(2 * digits) / steps), 0)
        if np.prod(2 * counts + 1) > MAX_SHIFTS or (self.d > MAX_LATTICE_AXES and counts.any()):
            return None
        nodes = mesh([np.arange(-k, k + 1) * step for k, step in zip(counts, steps, strict=True)])
        weights = np.exp(-np.square(nodes).sum(axis=0) / 2)
        shifts = sd[:, None] * ((directions[:, 1:] * rest) @ nodes)
        narrower = KernelDensity(self.data, self.settings, (sd * math.sqrt(least)).tolist())
        return narrower, shifts, weights / weights.sum()

    def marginal(self, axes: Sequence[int]) -> KernelEstimate:
        if list(axes) == list(range(self.d)):
            return self
        return matrix_estimate(
            self.data.columns(axes), self.settings, self.matrix[np.ix_(axes, axes)]
        )

    def conditional(self, given: dict[int, float]) -> KernelEstimate:
        """Each row's kernel is conditioned as any normal is."""
        rows, matrix = self.data.rows("A conditional density"), self.matrix
        fixed, free = list(given), [j for j in range(self.d) if j not in given]
        cross, inverse = matrix[np.ix_(free, fixed)], np.linalg.inv(matrix[np.ix_(fixed, fixed)])
        gaps = np.array(list(given.values()))[:, None] - rows.x[fixed]
        logs = np.log(rows.masses) - np.einsum("ik,ij,jk->k", gaps, inverse, gaps) / 2
        data = reweighted(self.data, rows.x[free] + cross @ inverse @ gaps, free, logs)
        return matrix_estimate(
            data, self.settings, matrix[np.ix_(free, free)] - cross @ inverse @ cross.T
        )
