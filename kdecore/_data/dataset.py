"""What the sums and the statistics may ask of the data, however those are held."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kdecore._data.boundary import OPEN, Boundary
from kdecore._data.counts import BinEdges
from kdecore._data.moment_bins import MomentBins
from kdecore._data.points import Points
from kdecore._input.axes import Axis
from kdecore._input.box import Box
from kdecore._input.sample import AS_PASSED, Sample, WeightKind
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner
lazy from kdecore._data.sketch_state import SketchState
lazy from kdecore._data.statistics import Statistics


class TailLimit(NamedTuple):
    """Points that only approximate their rows, and how far from them a logarithm is still right."""

    bandwidths: float
    points: Points


class Dataset(ABC):
    """Weighted data on the scale that the kernel smooths, with each axis's boundary.

    The methods with a body here are those of data that have lost nothing. A sketch overrides them.
    """

    total: float  # the sum of the weights
    n_samples: int  # the rows that were kept, or the sum of their counts
    n_dropped: int  # the rows that were missing or weighed nothing
    n_points: int  # of `points()`, which a sum's cost follows
    provenance = AS_PASSED
    has_rows = True  # whether `rows` can answer
    prebin = False  # see `in_memory`
    edge_grain = 0.0  # a histogram's edges must be multiples of this, unless it is 0

    def __init__(
        self,
        axes: Sequence[Axis],
        weight_kind: WeightKind,
        runner: Runner,
        boundaries: Sequence[Boundary] = (),
    ) -> None:
        self.axes, self.d, self.runner = tuple(axes), len(axes), runner
        self.weight_kind, self.has_sampling_weights = weight_kind, weight_kind == "sampling"
        self.boundaries = tuple(boundaries) or (OPEN,) * self.d
        self.bounded = self.boundaries.count(OPEN) < self.d

    @property
    @abstractmethod
    def n_eff(self) -> float:
        """The n of the formulas: `n_samples`, or Kish's under sampling weights."""

    @property
    def is_scanned(self) -> bool:
        """Whether `scan` can answer without a pass over the data."""
        return True

    @abstractmethod
    def scan(self) -> Box:
        """Refuse values that are not finite, and give each column's extent."""

    @abstractmethod
    def points(self, step: float = 0.0, slack: float = math.inf) -> Points:
        """Few points that stand for the rows under any function that is cubic over `step`.

        A step of 0 gives the finest that there are. See `MomentBins.points` for `slack`.
        """

    @abstractmethod
    def rows(self, purpose: str) -> Points:
        """The rows themselves, or an error that says that `purpose` needs them."""

    @abstractmethod
    def contents(self) -> Sample | SketchState:
        """What it was made from, to be stored."""

    @abstractmethod
    def subsample(self) -> Floats:
        """About a thousand points, as (d, m), that are spread as the rows are."""

    @abstractmethod
    def columns(self, axes: Sequence[int]) -> Dataset:
        """The data in some of the columns."""

    @property
    @abstractmethod
    def squared(self) -> Dataset:
        """The same rows with their sampling weights squared, as variances need."""

    @abstractmethod
    def count(self, edges: list[BinEdges]) -> Floats:
        """The weight in each bin of a histogram."""

    # Of one column

    @property
    def statistics(self) -> Statistics:
        """Its moments, quantiles and ties."""
        raise NotImplementedError

    def plain_values(self) -> Floats | None:
        """Its rows in ascending order, if they have no weights and are too few to need bins."""
        return None

    def moment_bins(self, step: float) -> MomentBins:
        """Its rows in cells that are no wider than `step`, or in the finest that there are."""
        raise NotImplementedError

    def rows_in_cells(self, edges: Floats, step: float) -> Points | None:
        """Its rows in the cells that start at these ascending edges, if it still has them."""
        return None

    def without(self, values: Floats) -> Dataset:
        """It, less its rows at a few values."""
        raise NotImplementedError

    def compressed(self, function: KernelFunction, h: float) -> Dataset:
        """Counted rows, as few as may be, that keep its log density at this bandwidth."""
        return self

    def points_between(
        self, knots: Floats, width: float, step: float, slack: float
    ) -> list[Points] | None:
        """As `points`, in parts, for a function that may also break at the knots; or None."""
        return None

    def even_edges(self, low: float, high: float, size: int) -> Floats:
        """The edges of `size` equal bins over its extent, placed so that it can count them."""
        return np.linspace(low, high, size + 1)

    # What the data resolve

    def positive_points(self) -> Points:
        """Points with positive weights, to draw from."""
        return self.points()

    @property
    def blur(self) -> list[float]:
        """On each axis, the width over which `positive_points` spread a row."""
        return [0.0] * self.d

    def coarsened(self, h: Sequence[float] | Floats) -> Dataset:
        """Data that stand for these under Gaussians at least this wide."""
        return self

    def narrowest(self, function: KernelFunction, tol: float) -> list[float]:
        """The least bandwidth on each axis at which sums keep the tolerance."""
        return [0.0] * self.d

    def resolve(self, function: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        """Data on which sums at these bandwidths keep the tolerance, or an error."""
        return self

    def tail_limit(self, h: Floats, tol: float) -> TailLimit | None:
        """Where sums stop keeping their relative accuracy, if anywhere."""
        return None
