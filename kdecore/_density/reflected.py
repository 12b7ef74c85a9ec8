"""A kernel estimate between bounds, or on a circle."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre

from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain, confine
from kdecore._density.kernel_density import KernelDensity, LogJacobian, SumSettings
from kdecore._kernels.functions import BELOW
from kdecore._native.arrays import Floats
from kdecore._sums.problem import MAX_LATTICE_AXES

SMALL_MASS = 0.02  # below this, an error of 2 tol is over 100 tol of the mass
MAX_RELATIVE_BANDWIDTH = 8  # over the length between two ends; the density is flat from 1 on
_NODES, _WEIGHTS = legendre.leggauss(6)


def product_estimate(data: Dataset, settings: SumSettings, h: list[float]) -> KernelDensity:
    """The estimate with one bandwidth a column, within the data's boundaries."""
    return (Reflected if data.bounded else KernelDensity)(data, settings, h)


def require_narrow_enough(data: Dataset, h: Sequence[float]) -> None:
    for ends, width in zip(data.boundaries, h, strict=True):
        if width > MAX_RELATIVE_BANDWIDTH * ends.length:
            raise ValueError(
                f"The bandwidth of {width:g} is over {MAX_RELATIVE_BANDWIDTH} times the length "
                "of the support, on which the density would be flat. Pass a narrower one."
            )


class Reflected(KernelDensity):
    """The mean of the kernel over the data and their images, and 0 outside the bounds."""

    def __init__(self, data: Dataset, settings: SumSettings, h: list[float]) -> None:
        require_narrow_enough(data, h)
        super().__init__(data, settings, h)
        self.domains = tuple(Domain(*ends) for ends in data.boundaries)

    def with_data(self, data: Dataset, h: list[float]) -> KernelDensity:
        return product_estimate(data, self.settings, h)

    def pull_back(self, x: Floats) -> tuple[Floats, LogJacobian]:
        y, outside = confine(x, self.domains)
        return y, None if outside is None else np.where(outside, -np.inf, 0.0)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        draws = zip(self.data.boundaries, super().sample(size, rng), strict=True)
        return np.array([ends.fold(row) for ends, row in draws])

    def mean_and_variance(self) -> tuple[float, float]:
        return self.moments_through(self.domains[0])

    def tail_mass(self, y: Floats, side: int) -> Floats:
        values = self._mass_from_ends(y, side)
        if self.d == 1 and not self.signed and len(small := np.flatnonzero(values < SMALL_MASS)):
            values[small] = self._small_mass(y[0, small], side)
        return values

    def _mass_from_ends(self, y: Floats, side: int) -> Floats:
        """The integral of the data and their images, less what lies beyond each end."""
        ends = [each.low if side == BELOW else each.high for each in self.data.boundaries]
        bounded = [axis for axis, end in enumerate(ends) if math.isfinite(end)]
        # Each end doubles the sums that are added, and its images can double each of those.
        integral = self.integral(side, 4.0 ** -min(len(bounded), MAX_LATTICE_AXES))
        bounded = [axis for axis in bounded if axis not in integral.problem.folded_axes]
        if self.d == 1 and bounded:  # in one call, which is quicker than two
            values = integral.at(np.append(y, ends)[None])
            return values[:-1] - values[-1]
        values = integral.at(y)
        for count in range(1, len(bounded) + 1):  # by inclusion and exclusion
            for axes in itertools.combinations(bounded, count):
                corner = y[:, :1].copy() if count == self.d else y.copy()
                corner[list(axes)] = [[ends[axis]] for axis in axes]
                values += (-1) ** count * integral.at(corner)
        return values

    def _small_mass(self, y: Floats, side: int) -> Floats:
        """Add the mass that the data alone put on each image of the stretch from y to the end."""
        (boundary,), (h,), ((low,), (high,)) = self.data.boundaries, self.h, self.data.scan()
        end = np.array([boundary.low if side == BELOW else boundary.high])
        total, largest = np.zeros(len(y)), np.zeros(len(y))
        for image in sorted(
            boundary.images(self.function.reach * h), key=lambda each: abs(each.side)
        ):
            at = image(np.append(y, end))
            gaps = np.maximum(low - np.maximum(at[:-1], at[-1]), np.minimum(at[:-1], at[-1]) - high)
            with np.errstate(over="ignore"):
                at_most = np.exp(-np.square(gaps.clip(0) / h) / 2)
            if len(near := np.flatnonzero(at_most > self.tol * total)):
                # The integral away from the data is the small one, which keeps its digits.
                integral = self.integral(-image.side or side, 1 / 8, reflect=False)
                masses = integral.tail_at(at[None, np.append(near, -1)])
                total[near] += np.abs(masses[:-1] - masses[-1])
                larger = np.maximum(masses[:-1], masses[-1])
                largest[near] = largest[near].clip(min=larger)
        # The differences cancel only over a stretch so short that the density barely changes on
        # it. A compact kernel's are exact, so may cancel further.
        short = np.flatnonzero(total < largest * (1e-6 if self.function.is_compact else 0.25))
        if len(short):
            half = (end - y[short]) / 2
            at = (y[short] + half * (1 + _NODES[:, None])).reshape(1, -1)
            total[short] = np.abs(half) * (_WEIGHTS @ self.sum.tail_at(at).reshape(len(_NODES), -1))
        return total
