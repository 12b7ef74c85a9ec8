"""What one observation adds to an estimate, with or without the bias corrected."""

from __future__ import annotations

import numpy as np

from kdecore._density.kernel_density import KernelDensity
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats

INFLUENCE_REACH = 6.5  # bandwidths past which a Gaussian adds nothing that a band could show


class Influence:
    """The kernel, or the debiased one, on the kernel's scale and not divided by the bandwidths.

    In several dimensions the bias is the sum of that along each axis.
    """

    def __init__(self, density: KernelDensity, debiased: bool) -> None:
        self.density, self.function = density, density.function
        self.debiased = constants_of(density.settings.kernel).debiased if debiased else None
        self.reach = np.array(density.h) * min(density.function.support_radius, INFLUENCE_REACH)

    def mean(self, y: Floats, relative: bool = False) -> Floats:
        """Its mean over the data, at (d, m) points; with `relative`, accurate in the tails too.

        Debiased, it is the sum of the d means with one axis debiased, less d - 1 plain means.
        Those 2d - 1 terms share the tolerance.
        """
        d = self.density.d

        def term(axis: int | None) -> Floats:
            functions = [self.function] * d
            if axis is not None:
                functions[axis] = self.debiased or self.function
            mean = self.density.mean_of(functions, [0] * d, 1 / (2 * d - 1))
            return mean.tail_at(y) if relative else mean.at(y)

        if self.debiased is None:
            return term(None)
        return sum(map(term, range(d)), (1 - d) * term(None) if d > 1 else np.zeros(1))

    def table(self, y: Floats, x: Floats) -> Floats:
        """Its value at each of (d, m) points for each of (d, k) observations."""
        if self.density.d == 1:
            return self._factor(self.debiased or self.function, 0, y, x)
        plain, correction = np.ones(1), np.zeros(1)
        for axis in range(self.density.d):
            factor = self._factor(self.function, axis, y, x)
            if self.debiased is not None:
                change = self._factor(self.debiased, axis, y, x) - factor
                correction = correction * factor + plain * change
            plain = plain * factor
        return plain + correction

    def _factor(self, function: KernelFunction, axis: int, y: Floats, x: Floats) -> Floats:
        boundary, h = self.density.data.boundaries[axis], self.density.h[axis]
        return boundary.kernel_matrix(function, y[axis], x[axis], h, self.reach[axis])

    @property
    def one_observation_height(self) -> float:
        """The mean's variance over the mean: the height at which one observation is expected.

        It is the integral of the squared influence, over n. With D the debiased kernel less the
        plain K, the square of the sum over axes expands in the integrals of D * K and D * D.
        """
        d, roughness = self.density.d, self.density.settings.kernel.roughness
        inflation = 1.0
        if self.debiased is not None:
            change = self.debiased.plus(-1, self.function)
            cross = change.inner(self.function) / roughness
            square = change.inner(change) / roughness
            inflation += 2 * d * cross + d * square + d * (d - 1) * cross * cross
        return roughness**d * inflation / self.density.data.n_eff
