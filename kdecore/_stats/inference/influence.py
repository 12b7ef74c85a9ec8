"""What one observation adds to an estimate, with or without the bias corrected."""

from __future__ import annotations

import numpy as np

from kdecore._density.kernel_density import KernelDensity
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats
from kdecore._sums.kernel_sum import KernelSum

INFLUENCE_REACH = 6.5  # bandwidths past which a Gaussian adds nothing that a band could show


class Influence:
    """The kernel, or the debiased one, on the engine's scale and not divided by the bandwidths.

    In several dimensions the bias is the sum of that along each axis.
    """

    def __init__(self, density: KernelDensity, debiased: bool) -> None:
        self.density, self.plain = density, density.function
        self.debiased = constants_of(density.settings.kernel).debiased if debiased else None
        self.reach = np.array(density.h) * min(density.function.support_radius, INFLUENCE_REACH)

    def mean(self, y: Floats, relative: bool = False) -> Floats:
        """Its mean over the data, at (d, m) points."""
        d = self.density.d

        def term(axis: int | None) -> Floats:
            shapes = [self.debiased or self.plain if j == axis else self.plain for j in range(d)]
            return self._evaluate(
                self.density.mean_of(shapes, [0] * d, 1 / (2 * d - 1)), y, relative
            )

        if self.debiased is None:
            return term(None)
        return sum(map(term, range(d)), (1 - d) * term(None) if d > 1 else np.zeros(1))

    @staticmethod
    def _evaluate(mean: KernelSum, y: Floats, relative: bool) -> Floats:
        return mean.tail_at(y) if relative else mean.at(y)

    def table(self, y: Floats, x: Floats) -> Floats:
        """Its value at each of (d, m) points for each of (d, k) observations."""
        if self.density.d == 1:
            return self._factor(self.debiased or self.plain, 0, y, x)
        plain, correction = np.ones(1), np.zeros(1)
        for axis in range(self.density.d):
            factor = self._factor(self.plain, axis, y, x)
            if self.debiased is not None:
                change = self._factor(self.debiased, axis, y, x) - factor
                correction = correction * factor + plain * change
            plain = plain * factor
        return plain + correction

    def _factor(self, shape: KernelFunction, axis: int, y: Floats, x: Floats) -> Floats:
        boundary, h = self.density.data.boundaries[axis], self.density.h[axis]
        return boundary.kernel_matrix(shape, y[axis], x[axis], h, self.reach[axis])

    @property
    def quantum(self) -> float:
        """The mean's variance over the mean: the height at which one observation is expected."""
        d, roughness = self.density.d, self.density.settings.kernel.roughness
        ratio = 1.0
        if self.debiased is not None:
            change = self.debiased.plus(-1, self.plain)
            a, b = change.inner(self.plain) / roughness, change.inner(change) / roughness
            ratio += 2 * d * a + d * b + d * (d - 1) * a * a
        return roughness**d * ratio / self.density.data.n_eff
