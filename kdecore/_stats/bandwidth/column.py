"""What limits one column's bandwidth: its scale, rounding, point masses and boundary."""

from functools import cached_property

import numpy as np

from kdecore import _native
from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._data.statistics import IQR_OF_NORMAL, Ties
from kdecore._input.axes import column_label
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Array, Floats

GAUSSIAN = Kernel()
FLOOR_STEPS, NARROWEST = _native.rules.FLOOR_STEPS, _native.rules.NARROWEST
MIN_SIZE = 1.5  # an effective n below this has no spread to speak of
POINT_MASS_RATIO = 10  # to the third highest count, which rounding a smooth density stays under
MIN_DISTINCT = 5  # with fewer values the data are discrete, and none of them stands out


class ColumnFacts:
    """Column j of the data, which must vary. Lengths are in the data's units.

    An error asks for a number in the `role` that the rule was to fill.
    """

    def __init__(
        self,
        data: Dataset,
        j: int = 0,
        resolution: float | None = None,
        role: str = "the bandwidth",
        domain: Domain = WHOLE_LINE,
    ) -> None:
        self.data, self.label = data.columns([j]), column_label(data.axes, j)
        self.statistics, self.n, self.resolution = self.data.statistics, self.data.n_eff, resolution
        self.domain = domain
        if not self.statistics.range:
            raise ValueError(
                f"The values in {self.label} are constant, so no rule can find their spread. "
                f"Pass a number as {role}."
            )
        if self.n < MIN_SIZE:
            raise ValueError(
                f"One weight dominates: the effective n is {self.n:.3g}, too few for a rule. "
                f"Trim the weights, or pass a number as {role}."
            )

    def scale(self, divisor: float = IQR_OF_NORMAL, rough: bool = False) -> float:
        """min(sd, IQR / divisor), or the sd where most values are tied."""
        if self.data.boundaries[0].periodic:  # quartiles would depend on the origin
            return self.statistics.sd
        iqr = self.statistics.rough_iqr if rough else self.statistics.iqr
        return min(self.statistics.sd, iqr / divisor) or self.statistics.sd

    @cached_property
    def rough_scale(self) -> float:
        """About `scale`, at no further pass over the rows."""
        return self.scale(rough=True)

    @cached_property
    def capped_sd(self) -> float:
        """The standard deviation, but that outliers cannot stretch it past three scales."""
        return min(self.statistics.sd, 3 * self.rough_scale)

    @cached_property
    def flat(self) -> float:
        """A Gaussian bandwidth that leaves a bounded or periodic density all but constant."""
        (boundary,) = self.data.boundaries
        return boundary.length / 2 if boundary.periodic else boundary.length

    @cached_property
    def step(self) -> float:
        """The step that the data were rounded to, or 0."""
        if self.resolution is not None:
            return self.resolution
        ties = self.statistics.ties
        if ties is None or len(ties.values) < 2:
            return 0.0
        rest = ~self._codes(ties)
        step, _ = rounding_grid(ties.values[rest], ties.counts[rest])
        return step if step > ties.min_gap else 0.0

    @cached_property
    def floor(self) -> float:
        """The narrowest Gaussian bandwidth that does not show the rounding."""
        return max(FLOOR_STEPS * self.step, NARROWEST * self.rough_scale)

    def kernel_floor(self, kernel: Kernel) -> float:
        """The same for any kernel. Higher orders pass more of the ripple."""
        widening = 1 + (kernel.order - 2) / 8
        return self.floor * widening * (kernel.normal_reference / GAUSSIAN.normal_reference)

    @cached_property
    def point_masses(self) -> Floats:
        """Values that far more rows share than rounding explains."""
        ties = self.statistics.ties
        if ties is None or len(ties.values) < MIN_DISTINCT:
            return np.empty(0)
        stands_out = ties.counts >= POINT_MASS_RATIO * np.partition(ties.counts, -3)[-3]
        outweighs_diagonal = ties.counts**2 >= ties.counts.sum()  # in the sums over pairs
        return ties.values[((stands_out & outweighs_diagonal) | self._codes(ties)) & ties.single]

    def _codes(self, ties: Ties) -> Array:
        """Which frequent values are no rounding grid, as codes for "unknown" are not.

        They hold a minority of the rows, and lie further apart than the rest spread.
        """
        step, frequent = rounding_grid(ties.values, np.where(ties.single, ties.counts, 1))
        are_minority = 2 * ties.counts[frequent].sum() < ties.counts.sum()
        return frequent & (are_minority and step > self.rough_scale)


def rounding_grid(values: Floats, counts: Floats) -> tuple[float, Array]:
    """The usual gap between the frequent ones of some distinct values, and which those are."""
    work_space = np.empty(len(values)), np.empty(len(values), np.intp)
    step, least = _native.rules.rounding_grid(values, counts, *work_space)
    return step, counts >= least
