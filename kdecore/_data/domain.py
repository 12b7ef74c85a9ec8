"""Where the density lives, and the change of variables between the data and the engine.

Every method, selector, band and plot goes through this layer. A transform and a bandwidth matrix
change the variables. Bounds and periods become the engine's walls.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import linalg, special

from kdecore import _native
from kdecore._data.boundary import OPEN, Boundary
from kdecore._data.dataset import Dataset, WhitenedData
from kdecore._input.arguments import pair_per_column, per_column
from kdecore._input.axes import Axis, column_label
from kdecore._input.checks import check_choice, check_number
from kdecore._input.sample import Sample
from kdecore._native.arrays import Array, Floats, lazy

MAX_BOUNDED_AXES = 100  # the product of their images' sums then stays within float64
WIDEST = 8  # the bandwidth over the length between two walls; the density is flat from 1 on


@dataclass(frozen=True)
class Domain:
    """One axis's ends in the data's units, and its transform."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False
    transform: str | None = None

    @lazy
    def walls(self) -> Boundary:
        low, high = self.inward(np.array([self.low, self.high])).tolist()
        return Boundary(low, high, self.periodic)

    def inward(self, x: Floats) -> Floats:
        """The engine's values for those between the ends."""
        if self.transform is None:
            return x
        with np.errstate(divide="ignore"):
            logs = np.log(x if self.transform == "log" else x - self.low)
            return logs if self.transform == "log" else logs - np.log(self.high - x)

    def outward(self, y: Floats) -> Floats:
        if self.transform is None:
            return y
        with np.errstate(over="ignore"):
            if self.transform == "log":
                return np.exp(y).clip(self.low, self.high)
        return (self.low + (self.high - self.low) * special.expit(y)).clip(self.low, self.high)

    def slope(self, x: Floats, order: int = 1) -> Floats:
        """A derivative of `inward`."""
        if self.transform is None:
            return np.full(x.shape, float(order == 1))
        factor = math.factorial(order - 1)
        with np.errstate(divide="ignore", over="ignore"):
            if self.transform == "log":
                return -factor / (-x) ** order
            return factor / (self.high - x) ** order - factor / (self.low - x) ** order

    def lacks(self, x: Array) -> Array:
        """Which values have no density. A transform sends its own ends to infinity."""
        below = x <= self.low if self.transform and self.walls.low == -math.inf else x < self.low
        return below | (x >= self.high if self.transform == "logit" else x > self.high)

    def holds(self, low: float, high: float) -> bool:
        """Whether a whole range has density."""
        if self.transform:
            return low <= high and not self.lacks(np.array([low, high])).any()
        return self.low <= low and high <= self.high


WHOLE_LINE = Domain()


def _read_domain(axis: Axis, bounds: tuple[Any, Any], period: Any, transform: Any) -> Domain:
    low, high = (
        default if end is None else float(axis.encode(end, "bounds"))
        for end, default in zip(bounds, (-math.inf, math.inf), strict=True)
    )
    if not low < high:
        raise ValueError(f"bounds is {bounds!r}. Pass a high bound that is above the low one.")
    if period is not None:
        if transform is not None:
            raise ValueError("A column has both a period and a transform. Pass one of them.")
        length = check_number("period", axis.length(period, "period"), 0, 1e300)
        if math.isfinite(high - low) and not math.isclose(high - low, length):
            raise ValueError(
                f"With a period, bounds say where it starts, but {bounds!r} are not one period "
                "apart. Pass (start, None)."
            )
        low = low if low > -math.inf else high - length if high < math.inf else 0.0
        return Domain(low, low + length, True)
    if transform is None:
        return Domain(low, high)
    transform = check_choice("transform", transform, ("log", "logit"))
    if axis.origin or axis.holds.endswith("datetimes"):
        raise ValueError(
            f"A {transform} transform does not apply to datetimes, or to integers beyond 2**52. "
            "Subtract an origin first."
        )
    if transform == "logit":
        low, high = low if low > -math.inf else 0.0, high if high < math.inf else 1.0
    if transform == "log":
        low = max(low, 0.0)
    if not low < high:
        raise ValueError(f"bounds is {bounds!r}, which leaves a {transform} transform no values.")
    return Domain(low, high, transform=transform)


@dataclass(frozen=True, eq=False)
class Support:
    """A domain for each axis and, under a bandwidth matrix, the map that makes the kernel round."""

    domains: tuple[Domain, ...]
    root: Floats | None = None  # the matrix's lower Cholesky factor
    centre: Floats | float = 0.0  # subtracted first, so that an offset loses no digits
    source: Dataset | None = None  # the data before that map

    @staticmethod
    def read(axes: Sequence[Axis], bounds: Any, period: Any, transform: Any) -> Support:
        d = len(axes)
        if bounds is None and period is None and transform is None:
            return whole_space(d)
        names = [axis.name for axis in axes]
        each = (
            pair_per_column("bounds", bounds, names),
            per_column("period", period, names, None),
            per_column("transform", transform, names, None),
        )
        support = Support(tuple(map(_read_domain, axes, *each)))
        if sum(domain.walls != OPEN for domain in support.domains) > MAX_BOUNDED_AXES:
            raise ValueError(
                f"Too many columns have bounds or a period: the limit is {MAX_BOUNDED_AXES}. "
                "Use a transform for the others."
            )
        return support

    @lazy
    def plain(self) -> bool:
        return self.root is None and self.domains.count(WHOLE_LINE) == len(self.domains)

    @lazy
    def transformed(self) -> bool:
        return any(domain.transform for domain in self.domains)

    @lazy
    def stretched(self) -> bool:
        """Whether densities need a Jacobian."""
        return self.transformed or self.root is not None

    def describe(self, axes: Sequence[Axis]) -> list[str]:
        """For a repr."""
        facts = []
        for j, domain in enumerate(self.domains):
            where = f" in {column_label(axes, j)}" * (len(axes) > 1)
            if domain.transform:
                facts.append(f"transform={domain.transform}{where}")
            if domain.periodic:
                facts.append(f"period={domain.high - domain.low:g}{where}")
            elif domain.walls != OPEN:
                ends = (axes[j].decode(np.array(end)) for end in (domain.low, domain.high))
                facts.append(f"bounds=({', '.join(map(str, ends))}){where}")
        return facts

    def summarise(self, sample: Sample, surveyed: bool) -> Dataset:
        """Check the data against the domains, and put them on the engine's scale."""
        if self.plain:
            return Dataset(sample, surveyed)
        moved = self.transformed
        for j, (domain, *ends) in enumerate(zip(self.domains, *sample.extent, strict=True)):
            if not domain.holds(*ends):
                if not domain.periodic:
                    raise _outside(sample, j, domain)
                moved = True
        if moved:
            sample = _mapped(sample, self._enter)
        return Dataset(sample, surveyed, [domain.walls for domain in self.domains])

    def _enter(self, x: Floats) -> list[Floats]:
        """As `inward`, for data that are known to have density."""
        pairs = zip(self.domains, x, strict=True)
        return [each.walls.fold(row) if each.periodic else each.inward(row) for each, row in pairs]

    def check_bandwidth(self, h: Sequence[float]) -> None:
        for domain, width in zip(() if self.plain else self.domains, h, strict=False):
            if width > WIDEST * domain.walls.length:
                raise ValueError(
                    f"The bandwidth of {width:g} is over {WIDEST} times the length of the support, "
                    "on which the density would be flat. Pass a narrower one."
                )

    def whiten(self, summary: Dataset, matrix: Floats, h: float = 1) -> tuple[Support, Dataset]:
        """The support and the summary on which this covariance is the identity.

        They serve bandwidths from about h up.
        """
        root, centre = linalg.cholesky(matrix, lower=True), np.median(summary.pilot, axis=1)
        support = replace(self, root=root, centre=centre[:, None], source=summary)
        summary.sample.require_finite()
        source = summary.at_scale(h * support.narrowest)
        return support, WhitenedData(_mapped(source.sample, support.round), source, support.round)

    @lazy
    def inverse_root(self) -> Floats:
        assert self.root is not None
        return linalg.solve_triangular(self.root, np.eye(len(self.root)), lower=True)

    @property
    def narrowest(self) -> Floats:
        """The matrix kernel's standard deviation along each axis, the others held fixed."""
        return np.array([1 / math.hypot(*column) for column in self.inverse_root.T])

    def round(self, y: Floats) -> Floats:
        if self.root is None:
            return y
        with np.errstate(invalid="ignore", over="ignore"):
            z = np.einsum("ij,jk->ik", self.inverse_root, y - self.centre)
        if np.isnan(z[-1]).any():  # infinities have met
            z[:, np.isnan(z).any(axis=0) & ~np.isnan(y).any(axis=0)] = np.inf
        return z

    def unround(self, z: Floats) -> Floats:
        return z if self.root is None else np.einsum("ij,jk->ik", self.root, z) + self.centre

    def inward(self, x: Floats, rounded: bool = True) -> tuple[Floats, Array | None]:
        """The engine's values for (d, m) points, and which have no density, if any has none.

        Those are moved to the nearest end, and values beyond a period are wrapped into it.
        """
        if self.plain or not x.size:
            return x, None
        y, outside = x, None
        for j, domain in enumerate(self.domains):
            if domain == WHOLE_LINE:
                continue
            column = np.ascontiguousarray(x[j])
            if not domain.holds(*_native.binning.extent(column)):
                lacking = np.isinf(column) if domain.periodic else domain.lacks(column)
                outside = lacking if outside is None else outside | lacking
                inside = column.clip(domain.low, domain.high)
                if domain.periodic:
                    inside = np.where(
                        lacking | (inside == column), inside, domain.walls.fold(column)
                    )
                column = inside
            elif not domain.transform:
                continue
            y = x.copy() if y is x else y
            y[j] = domain.inward(column)
        return self.round(y) if rounded else y, outside

    def outward(self, z: Floats) -> Floats:
        """The data's values for the engine's."""
        y = self.unround(z)
        if not self.transformed:
            return y
        return np.array([domain.outward(row) for domain, row in zip(self.domains, y, strict=True)])

    def log_jacobian(self, x: Floats) -> Floats | float:
        """What turns the engine's log density into the data's. Meaningless outside the support."""
        total: Floats | float = 0.0 if self.root is None else -np.log(np.diag(self.root)).sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            for domain, row in zip(self.domains, x, strict=True):
                if domain.transform:
                    total = total + np.log(domain.slope(row))
        return total


@lru_cache(maxsize=64)
def whole_space(d: int) -> Support:
    return Support((WHOLE_LINE,) * d)


def _mapped(sample: Sample, function: Any) -> Sample:
    values = np.empty(sample.values.shape)

    def fill(rows: slice) -> None:
        for target, row in zip(values, function(sample.block(rows)), strict=True):
            target[rows] = row

    sample.runner.map(fill, sample.rows, 3 * sample.d, most=2**16)
    return sample.like(values)


def _outside(sample: Sample, j: int, domain: Domain) -> ValueError:
    count = np.count_nonzero(domain.lacks(sample.values[j].astype(float)))
    start = f"{count:,} of {sample.rows:,} values in {column_label(sample.axes, j)} are"
    if domain.transform == "log" and (domain.low, domain.high) == (0, math.inf):
        return ValueError(
            f"{start} not positive, so they have no logarithm. Remove them, or pass "
            "bounds=(0, None) in place of the transform."
        )
    if domain.transform == "logit":
        return ValueError(
            f"{start} not strictly between {domain.low:g} and {domain.high:g}, so they have no "
            "logit. Remove them, or pass bounds in place of the transform."
        )
    return ValueError(f"{start} outside the bounds. Remove them, or widen the bounds.")
