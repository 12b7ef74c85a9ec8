"""What a rule is given and what it gives back, for any number of columns."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._data.covariance import robust_covariance
from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._input.checks import check_bandwidth
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN, ColumnFacts
from kdecore._stats.bandwidth.compiled import compiled_column
from kdecore._stats.bandwidth.criteria import normal_factor
from kdecore._sums.joint_pairs import choose_pair_sums
from kdecore._sums.pairs import PairSums
from kdecore._sums.problem import Method

OVERSMOOTHED = _native.rules.OVERSMOOTHED


class SelectionProblem:
    """Columns to choose bandwidths for. Lengths are in `units`, a robust scale for each column.

    `floors` are given in the data's units, and take the place of the columns' own.
    """

    def __init__(
        self,
        data: Dataset,
        columns: list[ColumnFacts],
        kernel: Kernel,
        method: Method,
        floors: Floats | None = None,
    ) -> None:
        self._floors = floors
        self.data, self.columns, self.kernel, self.method = data, columns, kernel, method
        self.d, self.n, self.column = data.d, data.n_eff, columns[0]
        # Several columns share one pilot bandwidth, so their units must be their scales exactly.
        self.units = [self.column.rough_scale] if self.d == 1 else [c.scale() for c in columns]
        self.unit = self.units[0]

    @cached_property
    def reference(self) -> float:
        """The Gaussian's normal reference."""
        return normal_factor(GAUSSIAN, self.d, self.n)

    @cached_property
    def to_kernel(self) -> float:
        """The kernel's normal reference over the Gaussian's."""
        return normal_factor(self.kernel, self.d, self.n) / self.reference

    @cached_property
    def pairs(self) -> PairSums:
        return choose_pair_sums(self.data, self.units, self.method, self.column.step > 0)

    @cached_property
    def floors(self) -> Floats:
        """The narrowest Gaussian bandwidths that do not show the rounding."""
        if self._floors is not None:
            return self._floors / self.units
        return np.array([column.floor for column in self.columns]) / self.units

    # Of one column, as `column` and `unit` are

    @cached_property
    def compiled(self) -> _native.rules.Column:
        """The column for the plug-in rules, which are compiled."""
        return compiled_column(self.column, self.pairs)

    @cached_property
    def scale(self) -> float:
        """The robust scale exactly."""
        return self.column.scale() / self.unit

    @cached_property
    def oversmoothed(self) -> float:
        """The widest bandwidth that is best for the kernel on any density of this spread."""
        return OVERSMOOTHED * self.column.capped_sd / self.unit * self.n**-0.2 * self.to_kernel

    # Of several columns

    @cached_property
    def covariance(self) -> Floats:
        """Without far outliers."""
        medians = [column.statistics.median for column in self.columns]
        return robust_covariance(self.data, np.array(medians), np.array(self.units))

    @cached_property
    def correlation(self) -> Floats:
        """A periodic column, which has no origin, counts as uncorrelated."""
        sd = np.sqrt(np.diag(self.covariance))
        sd = np.where(sd > 0, sd, 1)
        linear = [not boundary.periodic for boundary in self.data.boundaries]
        matrix = self.covariance / sd / sd[:, None] * np.outer(linear, linear)
        np.fill_diagonal(matrix, 1)
        return matrix


def facts_of_columns(
    data: Dataset, resolutions: Sequence[float | None], domains: Sequence[Domain]
) -> list[ColumnFacts]:
    each = enumerate(zip(resolutions, domains, strict=True))
    return [ColumnFacts(data, j, step, domain=domain) for j, (step, domain) in each]


def pose(
    data: Dataset,
    kernel: Kernel,
    method: Method,
    resolutions: Sequence[float | None],
    domains: Sequence[Domain] = (),
) -> SelectionProblem:
    """The problem for all the columns. Where a resolution is None, rounding is detected."""
    columns = facts_of_columns(data, resolutions, domains or [WHOLE_LINE] * data.d)
    return SelectionProblem(data, columns, kernel, method)


class BandwidthWarning(UserWarning):
    """A rule that was asked for by name could not give the value that it defines."""


class Selection(NamedTuple):
    """A bandwidth for each column, in the data's units, and why they are what they are.

    They are `irregular` if a named rule defines others. Under a matrix, h holds the roots of its
    diagonal.
    """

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
