"""Data, a support, a kernel and a bandwidth: what every statistic of an estimate starts from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.domain import Support
from kdecore._data.points import mesh
from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.tolerance import MIN_TOL
from kdecore._native.arrays import Floats, lazy
from kdecore._sums.kernel_sum import KernelSum
from kdecore._sums.leave_out import log_left_out


class Fit:
    """A kernel estimate. `summary` and `h` are on the engine's scale, and queries on the data's."""

    def __init__(
        self,
        summary: Dataset,
        support: Support,
        kernel: Kernel,
        h: list[float],
        method: str,
        tol: float,
    ) -> None:
        self.summary = summary.resolved(constants_of(kernel).shape, h, tol)
        self.support, self.kernel = support, kernel
        self.h, self.method, self.tol = h, method, tol
        self.shape, self.d, self.axes = constants_of(kernel).shape, summary.d, summary.sample.axes

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.summary, self.support, self.kernel, self.h, self.method, self.tol)

    def with_bandwidth(self, h: list[float]) -> Fit:
        return Fit(self.summary, self.support, self.kernel, h, self.method, self.tol)

    def mean_of(
        self,
        shapes: Sequence[KernelFunction],
        powers: Sequence[int],
        share: float = 1,
        walled: bool = True,
    ) -> KernelSum:
        """A mean on the engine's scale, within a `share` of the tolerance."""
        tol = max(self.tol * share, min(self.tol, MIN_TOL))
        return KernelSum(self.summary, shapes, self.h, powers, self.method, tol, walled)

    @lazy
    def density(self) -> KernelSum:
        # A transform's Jacobian can lift any part of the engine's curve to be the peak, so the
        # relative error must be `tol` itself.
        share = 1e-2 if self.support.transformed else 1
        return self.mean_of([self.shape] * self.d, [1] * self.d, share)

    def pdf(self, x: Floats) -> Floats:
        if self.support.plain:
            return self.density.at(x)
        return self.on_data_scale(self.density, x)

    def on_data_scale(self, mean: KernelSum, x: Floats) -> Floats:
        """A mean's values at points of the data's scale, and per unit of that scale."""
        y, outside = self.support.inward(x)
        if not self.support.transformed:
            return self.rescale(mean.at(y), x, outside)
        values = mean.times_at(y, self.support.log_jacobian(x))
        if outside is not None:
            values[outside] = 0
        return values

    def rescale(self, values: Floats, x: Floats, outside: Any) -> Floats:
        """Turn values per unit of the engine's scale into values per unit of the data's."""
        if self.support.stretched:
            with np.errstate(invalid="ignore", over="ignore"):
                values *= np.exp(self.support.log_jacobian(x))
        if outside is not None:
            values[..., outside] = 0
        return values

    def logpdf(self, x: Floats) -> Floats:
        y, outside = self.support.inward(x)
        logs = self.density.log_at(y)
        self.summary.vouch(self.density, y, logs)
        if not self.support.plain:
            with np.errstate(invalid="ignore"):
                logs += self.support.log_jacobian(x)
        if outside is not None:
            logs[outside] = -np.inf
        return logs

    def loo_logpdf(self) -> Floats:
        logs = log_left_out(self.density)
        if self.support.stretched:
            logs += self.support.log_jacobian(self.support.outward(self.summary.rows.x))
        return logs

    def on_grid(self, axes: list[Floats], even: bool) -> Floats:
        support = self.support
        if support.plain or (
            not support.stretched
            and all(d.holds(x[0], x[-1]) for d, x in zip(support.domains, axes, strict=True))
        ):
            return self.density.on_grid(axes, even)
        return self.pdf(mesh(axes)).reshape([len(axis) for axis in axes])

    def require_positive(self, what: str) -> None:
        if self.shape.signed:
            raise ValueError(
                f"{what} needs a true density, but a kernel of order {self.kernel.order} takes "
                "negative values. Use a kernel of order 2."
            )

    def require_one_column(self, what: str) -> None:
        if self.d > 1:
            raise ValueError(
                f"{what} is for one column, and the data have {self.d}. Take a `marginal` first."
            )
