"""One column as the selectors see it. Their lengths are in units of its robust scale."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._input.checks import check_bandwidth
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Array, Floats, lazy
from kdecore._sums.pairs import ExactPairs, LatticePairs, PairMeans
from kdecore._sums.problem import Method

GAUSSIAN = Kernel()
OVERSMOOTHED = 1.144  # times sd * n**-0.2: the largest best bandwidth for that variance
FLOOR_STEPS = 0.6  # a Gaussian this many rounding steps wide ripples by 0.16%
NARROWEST = 1e-14  # of the scale: float64 resolves no more
MIN_SIZE = 1.5  # an effective n below this has no spread to speak of


class Choice(NamedTuple):
    """A bandwidth, why it is what it is, and whether that is not what the rule defines."""

    h: float
    reason: str
    irregular: bool = False


class BandwidthWarning(UserWarning):
    """A rule that was asked for by name could not give the value that it defines."""


class Selection(NamedTuple):
    """A `Choice` for all the columns. Under a matrix, h holds the roots of its diagonal."""

    h: list[float]
    reason: str
    irregular: bool = False
    matrix: Floats | None = None

    def times(self, factor: float) -> Selection:
        if factor == 1:
            return self
        return Selection(
            [check_bandwidth(h * factor) for h in self.h],
            f"{self.reason}, times {factor:g}",
            self.irregular,
            None if self.matrix is None else self.matrix * factor**2,
        )

    def warn(self) -> None:
        """To be called straight from a public function, which `suggests_options` wraps."""
        if self.irregular:
            warnings.warn(f"The bandwidth is {self.reason}.", BandwidthWarning, stacklevel=4)


def _grid_of(values: Floats, counts: Floats) -> tuple[float, Array]:
    """The usual gap between the frequent ones of some distinct values, and which those are."""
    frequent = counts >= 0.05 * np.sort(counts)[-3:][0]
    gaps = np.sort(np.diff(values[frequent]))
    # The lower median: one outlier cannot set it.
    return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0, frequent


class Column:
    """Data that a bandwidth can be chosen for."""

    def __init__(
        self,
        data: Dataset,
        kernel: Kernel = GAUSSIAN,
        method: Method = "auto",
        resolution: float | None = None,
        label: str | None = None,
        instead: str = "as the bandwidth",
    ) -> None:
        self.data, self.kernel = data, kernel
        self.method, self.resolution = method, resolution
        self.statistics, self.n = data.statistics, data.n_eff
        self.label = label or data.axes[0].label
        if not self.statistics.range:
            raise ValueError(
                f"The values in {self.label} are constant, so no rule can find their spread. "
                f"Pass a number {instead}."
            )
        if self.n < MIN_SIZE:
            raise ValueError(
                f"One weight dominates: the effective n is {self.n:.3g}, too few for a rule. "
                f"Trim the weights, or pass a number {instead}."
            )

    def spread(self, divisor: float = 1.349, rough: bool = False) -> float:
        """min(sd, IQR / divisor), or the sd where most values are tied."""
        if self.data.boundaries[0].periodic:  # quartiles would depend on the origin
            return self.statistics.sd
        iqr = self.statistics.rough_iqr if rough else self.statistics.iqr
        return min(self.statistics.sd, iqr / divisor) or self.statistics.sd

    @lazy
    def unit(self) -> float:
        """About the robust scale, at no further pass over the rows."""
        return self.spread(rough=True)

    @lazy
    def scale(self) -> float:
        """The robust scale exactly, in units."""
        return self.spread() / self.unit

    @lazy
    def widest(self) -> float:
        """The oversmoothed Gaussian bandwidth, but that outliers do not stretch it without end."""
        return OVERSMOOTHED * min(self.statistics.sd / self.unit, 3) * self.n**-0.2

    @lazy
    def flat(self) -> float:
        """A Gaussian bandwidth that leaves the density between two walls all but constant."""
        walls = self.data.boundaries[0]
        return walls.length / self.unit / (2 if walls.periodic else 1)

    @lazy
    def to_kernel(self) -> float:
        """The kernel's normal-reference bandwidth over the Gaussian's."""
        rate = self.n ** (0.2 - 1 / (2 * self.kernel.order + 1))
        return self.kernel.normal_reference / GAUSSIAN.normal_reference * rate

    @lazy
    def step(self) -> float:
        """The step that the data were rounded to, in their own units, or 0."""
        if self.resolution is not None:
            return self.resolution
        ties = self.statistics.ties
        if ties is None or len(ties.values) < 2:
            return 0.0
        rest = ~self._heaps
        step = _grid_of(ties.values[rest], ties.counts[rest])[0]
        return step if step > ties.min_gap else 0.0

    @lazy
    def _heaps(self) -> Array:
        """Frequent values that are no grid, such as codes for "unknown": they hold few of the
        rows, and lie further apart than the rest spread."""
        ties = self.statistics.ties
        assert ties is not None
        step, frequent = _grid_of(ties.values, np.where(ties.single, ties.counts, 1))
        few = 2 * ties.counts[frequent].sum() < ties.counts.sum()
        return frequent & (few and step > self.unit)

    @lazy
    def floor(self) -> float:
        """The narrowest Gaussian bandwidth that does not show the rounding."""
        return max(FLOOR_STEPS * self.step / self.unit, NARROWEST)

    @lazy
    def kernel_floor(self) -> float:
        """The same for the kernel in use. Higher orders pass more of the ripple."""
        widening = 1 + (self.kernel.order - 2) / 8
        return self.floor * widening * self.kernel.normal_reference / GAUSSIAN.normal_reference

    @lazy
    def atoms(self) -> Floats:
        """Values that far more rows share than rounding explains."""
        ties = self.statistics.ties
        if ties is None or len(ties.values) < 5:
            return np.empty(0)
        third = np.partition(ties.counts, -3)[-3]
        heavy = (ties.counts >= 10 * third) & (ties.counts**2 >= ties.counts.sum())
        return ties.values[(heavy | self._heaps) & ties.single]

    @lazy
    def pairs(self) -> PairMeans:
        if self.method == "direct":
            return ExactPairs(self.data, self.unit)
        return LatticePairs(self.data, self.unit, tied=self.step > 0)

    def curvature(self, k: int, g: float) -> float:
        """Estimate the integral of the squared k-th derivative, with a pilot bandwidth g."""
        if g > 2 * self.flat:
            return 1e-100
        psi = self.pairs.mean(NORMAL.derivative(2 * k), g) / g ** (2 * k)
        return max((-1) ** k * psi, 1e-100)  # rounding can take that of flat data below 0
