"""What one observation adds to an estimate, with or without the bias corrected."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kdecore._density.kernel_density import Fit
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats
from kdecore._sums.kernel_sum import KernelSum

INFLUENCE_REACH = 6.5  # bandwidths past which a Gaussian adds nothing that a band could show
Evaluate = Callable[[KernelSum, Floats], Floats]


class Influence:
    """The kernel, or the debiased one, on the engine's scale and not divided by the bandwidths.

    In several dimensions the bias is the sum of that along each axis.
    """

    def __init__(self, fit: Fit, debiased: bool) -> None:
        self.fit, self.plain = fit, fit.shape
        self.debiased = constants_of(fit.kernel).debiased if debiased else None
        self.reach = np.array(fit.h) * (fit.shape.pieces or INFLUENCE_REACH)

    def mean(self, y: Floats, evaluate: Evaluate = KernelSum.at) -> Floats:
        """Its mean over the data, at (d, m) points."""
        d = self.fit.d

        def term(axis: int | None) -> Floats:
            shapes = [self.debiased or self.plain if j == axis else self.plain for j in range(d)]
            return evaluate(self.fit.mean_of(shapes, [0] * d, 1 / (2 * d - 1)), y)

        if self.debiased is None:
            return term(None)
        return sum(map(term, range(d)), (1 - d) * term(None) if d > 1 else np.zeros(1))

    def table(self, y: Floats, x: Floats) -> Floats:
        """Its value at each of (d, m) points for each of (d, k) observations."""
        if self.fit.d == 1:
            return self._factor(self.debiased or self.plain, 0, y, x)
        plain, correction = np.ones(1), np.zeros(1)
        for axis in range(self.fit.d):
            factor = self._factor(self.plain, axis, y, x)
            if self.debiased is not None:
                change = self._factor(self.debiased, axis, y, x) - factor
                correction = correction * factor + plain * change
            plain = plain * factor
        return plain + correction

    def _factor(self, shape: KernelFunction, axis: int, y: Floats, x: Floats) -> Floats:
        images = self.fit.summary.walls_of(axis).images(self.reach[axis])
        source = np.ascontiguousarray(x[axis])
        first, *rest = (shape.table(image(y[axis]), source, self.fit.h[axis]) for image in images)
        return sum(rest, first)

    @property
    def quantum(self) -> float:
        """The mean's variance over the mean: the height at which one observation is expected."""
        d, roughness = self.fit.d, self.fit.kernel.roughness
        ratio = 1.0
        if self.debiased is not None:
            change = self.debiased.plus(-1, self.plain)
            a, b = change.inner(self.plain) / roughness, change.inner(change) / roughness
            ratio += 2 * d * a + d * b + d * (d - 1) * a * a
        return roughness**d * ratio / self.fit.summary.size
