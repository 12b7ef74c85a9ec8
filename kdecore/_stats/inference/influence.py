"""What one observation adds to an estimate, with or without the bias corrected."""

from collections.abc import Callable, Sequence

import numpy as np

from kdecore._data.boundary import OPEN, Boundary, reflect_points
from kdecore._data.points import Points
from kdecore._density.kernel_density import KernelDensity
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import NORMAL, KernelFunction
from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.end_kernel import EndKernel
from kdecore._sums.kernel_sum import KernelSum

INFLUENCE_REACH = 6.5  # bandwidths past which a Gaussian adds nothing that a band could show
END_TOL_SHARE = 0.01  # for each term of an end kernel, whose coefficients run into the tens
WEIGHT_TOL = 1e-5  # gives the local weight to 0.2%, and it enters only the limits' second order


class Influence:
    """The kernel, or the debiased one, on the kernel's scale and not divided by the bandwidths.

    In several dimensions the bias is the sum of that along each axis. Near any of an axis's `ends`,
    an `EndKernel` takes the place of the debiased kernel and its images.
    """

    def __init__(
        self, density: KernelDensity, debiased: bool, ends: Sequence[Boundary] = ()
    ) -> None:
        self.density, self.function, kernel = density, density.function, density.settings.kernel
        self.debiased = constants_of(kernel).debiased if debiased else None
        self.reach = np.array(density.h) * min(density.function.support_radius, INFLUENCE_REACH)
        self.end_kernels = {
            axis: EndKernel(kernel, each, density.h[axis])
            for axis, each in enumerate(ends)
            if each != OPEN
        }

    def within_ends(self, y: Floats) -> Floats:
        """The points, with any that lie beyond an end moved to it."""
        y = y.copy()
        for axis, kernel in self.end_kernels.items():
            y[axis] = y[axis].clip(kernel.ends.low, kernel.ends.high)
        return y

    def _near_ends(self, axis: int, y: Floats) -> Array:
        """The indices of the points at which this axis has an end kernel."""
        if axis not in self.end_kernels:
            return np.empty(0, np.intp)
        is_near = self.end_kernels[axis].is_within(y[axis], self.reach[axis])
        return np.flatnonzero(is_near & np.isfinite(y).all(axis=0))

    def _functions(self, axis: int, function: KernelFunction) -> list[KernelFunction]:
        """This function on one axis, and the kernel on the others."""
        return [function if j == axis else self.function for j in range(self.density.d)]

    def mean(self, y: Floats, relative: bool = False) -> Floats:
        """Its mean over the data, at (d, m) points; with `relative`, accurate in the tails too.

        Debiased, it is the sum of the d means with one axis debiased, less d - 1 plain means.
        Those 2d - 1 terms share the tolerance.
        """
        d = self.density.d

        def term(axis: int, function: KernelFunction) -> Floats:
            mean = self.density.mean_of(self._functions(axis, function), [0] * d, 1 / (2 * d - 1))
            return mean.tail_at(y) if relative else mean.at(y)

        if self.debiased is None:
            return term(0, self.function)
        total = (1 - d) * term(0, self.function) if d > 1 else np.zeros(1)
        for axis in range(d):
            values = term(axis, self.debiased)
            if len(near := self._near_ends(axis, y)):
                values[near] = self._mean_near_ends(axis, y[:, near])
            total = total + values
        return total

    def _mean_near_ends(self, axis: int, y: Floats) -> Floats:
        """The mean with the end kernel on one axis, as a sum of means of fixed functions."""
        density, kernel, m = self.density, self.end_kernels[axis], y.shape[1]
        # Only the other axes have images. Those of the points serve as well as those of the data,
        # and each carries its point's index as a weight.
        boundaries = [OPEN if j == axis else each for j, each in enumerate(density.data.boundaries)]
        images = reflect_points(Points(y, np.arange(float(m))), boundaries, self.reach.tolist())

        def term(function: KernelFunction) -> Floats:
            functions = self._functions(axis, function)
            mean = density.mean_of(functions, [0] * density.d, END_TOL_SHARE, reflect=False)
            return np.bincount(images.masses.astype(np.intp), mean.at(images.x), m).astype(float)

        terms = np.array([term(function) for function in kernel.terms])
        return term(kernel.debiased) + (kernel.coefficients(y[axis]) * terms).sum(axis=0)

    def tabulator(self, y: Floats) -> Callable[[Floats], Floats]:
        """A function from (d, k) observations to the influence of each at these (d, m) points."""
        near = {axis: index for axis in self.end_kernels if len(index := self._near_ends(axis, y))}
        fits = {axis: self.end_kernels[axis].coefficients(y[axis, near[axis]]) for axis in near}

        def corrected(axis: int, x: Floats) -> Floats:
            factor = self._factor(self.debiased or self.function, axis, y, x)
            if axis in near:
                index = near[axis]
                factor[index] = self.end_kernels[axis].table(y[axis, index], x[axis], fits[axis])
            return factor

        def table(x: Floats) -> Floats:
            if self.density.d == 1:
                return corrected(0, x)
            plain, correction = np.ones(1), np.zeros(1)
            for axis in range(self.density.d):
                factor = self._factor(self.function, axis, y, x)
                if self.debiased is not None:
                    correction = correction * factor + plain * (corrected(axis, x) - factor)
                plain = plain * factor
            return plain + correction

        return table

    def _factor(self, function: KernelFunction, axis: int, y: Floats, x: Floats) -> Floats:
        boundary, h = self.density.data.boundaries[axis], self.density.h[axis]
        return boundary.kernel_matrix(function, y[axis], x[axis], h, self.reach[axis])

    def is_beside_end(self, axis: int, x: Floats, step: float) -> Array:
        """Which values lie in cells of this step that come within a bandwidth of an end."""
        kernel, middles = self.end_kernels[axis], (np.floor(x / step) + 0.5) * step
        return kernel.is_within(middles, kernel.h + step / 2)

    def _heaviness(self, y: Floats) -> Floats:
        """How many times heavier the nearest rows are than all rows, and at least 1.

        Rows count by their weights, as in Kish's n, and by a Gaussian, which is positive anywhere.
        """
        data, d = self.density.data, self.density.d
        if not data.has_sampling_weights:
            return np.ones(y.shape[1])
        by_square, by_weight = (
            KernelSum(each, [NORMAL] * d, self.density.h, [0] * d, "auto", WEIGHT_TOL).log_at(y)
            for each in (data.squared, data)
        )
        with np.errstate(invalid="ignore"):
            return np.fmax(np.exp(by_square - by_weight), 1)

    def observation_heights(self, y: Floats) -> Floats:
        """`one_observation_height` at each point, raised among heavy rows and towards an end."""
        heights = self.one_observation_height * self._heaviness(y)
        for axis, kernel in self.end_kernels.items():
            if len(near := self._near_ends(axis, y)):
                heights[near] *= kernel.inflation(y[axis, near])
        return heights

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
