"""Where each column's density lives, and the scale on which the kernel smooths it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import scipy

from kdecore import _native
from kdecore._data.boundary import OPEN, Boundary
from kdecore._input.arguments import pair_per_column, per_column
from kdecore._input.axes import Axis, column_label, column_names
from kdecore._input.checks import check_choice, check_number
from kdecore._input.sample import Sample
from kdecore._native.arrays import Array, Floats

MAX_BOUNDED_AXES = 100  # the product of their images' sums then stays within float64


@dataclass(frozen=True)
class Domain:
    """One axis's ends in the data's units, and its transform."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False
    transform: str | None = None

    @cached_property
    def boundary(self) -> Boundary:
        low, high = self.forward(np.array([self.low, self.high])).tolist()
        return Boundary(low, high, self.periodic)

    def forward(self, x: Floats) -> Floats:
        """The kernel's scale for those between the ends."""
        if self.transform is None:
            return x
        with np.errstate(divide="ignore"):
            logs = np.log(x if self.transform == "log" else x - self.low)
            return logs if self.transform == "log" else logs - np.log(self.high - x)

    def inverse(self, y: Floats) -> Floats:
        if self.transform is None:
            return y
        with np.errstate(over="ignore"):
            if self.transform == "log":
                return np.exp(y).clip(self.low, self.high)
        return (self.low + (self.high - self.low) * scipy.special.expit(y)).clip(
            self.low, self.high
        )

    def slope(self, x: Floats, order: int = 1) -> Floats:
        """A derivative of `forward`."""
        if self.transform is None:
            return np.full(x.shape, float(order == 1))
        factor = math.factorial(order - 1)
        with np.errstate(divide="ignore", over="ignore"):
            if self.transform == "log":
                return -factor / (-x) ** order
            return factor / (self.high - x) ** order - factor / (self.low - x) ** order

    def lacks(self, x: Array) -> Array:
        """Which values have no density. A transform sends its own ends to infinity."""
        low_is_open = self.transform is not None and self.boundary.low == -math.inf
        below = x <= self.low if low_is_open else x < self.low
        return below | (x >= self.high if self.transform == "logit" else x > self.high)

    def contains(self, low: float, high: float) -> bool:
        """Whether a whole range has density."""
        if self.transform:
            return low <= high and not self.lacks(np.array([low, high])).any()
        return self.low <= low and high <= self.high


WHOLE_LINE = Domain()


def read_domains(
    axes: Sequence[Axis], bounds: Any, period: Any, transform: Any
) -> tuple[Domain, ...]:
    """One for each column, from the caller's arguments."""
    if bounds is None and period is None and transform is None:
        return (WHOLE_LINE,) * len(axes)
    names = column_names(axes)
    each = (
        pair_per_column("bounds", bounds, names),
        per_column("period", period, names, None),
        per_column("transform", transform, names, None),
    )
    domains = tuple(map(_read_domain, axes, *each, strict=True))
    if sum(domain.boundary != OPEN for domain in domains) > MAX_BOUNDED_AXES:
        raise ValueError(
            f"Too many columns have bounds or a period: the limit is {MAX_BOUNDED_AXES}. "
            "Use a transform for the others."
        )
    return domains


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
    if axis.origin or axis.value_kind.endswith("datetimes"):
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


def onto_kernel_scale(sample: Sample, domains: Sequence[Domain]) -> Sample:
    """The sample transformed, and wrapped into its periods. Values out of bounds are refused."""
    if all(domain is WHOLE_LINE for domain in domains):
        return sample
    moves = any(domain.transform for domain in domains)
    for j, (domain, low, high) in enumerate(zip(domains, *sample.scan(), strict=True)):
        if not domain.contains(low, high):
            if not domain.periodic:
                raise _outside(sample, j, domain)
            moves = True

    def move(x: Floats) -> list[Floats]:
        pairs = zip(domains, x, strict=True)
        return [
            each.boundary.fold(row) if each.periodic else each.forward(row) for each, row in pairs
        ]

    return sample.mapped(move) if moves else sample


def confine(x: Floats, domains: Sequence[Domain]) -> tuple[Floats, Array | None]:
    """(d, m) queries moved into their domains, and which have no density, if any has none.

    Those go to the nearest end, and values beyond a period are wrapped into it.
    """
    confined, outside = x, None
    for j, domain in enumerate(domains):
        if domain == WHOLE_LINE or not x.size:
            continue
        column = np.ascontiguousarray(x[j])
        if domain.contains(*_native.binning.extent(column)):
            continue
        lacking = np.isinf(column) if domain.periodic else domain.lacks(column)
        outside = lacking if outside is None else outside | lacking
        confined = x.copy() if confined is x else confined
        confined[j] = column.clip(domain.low, domain.high)
        if domain.periodic:
            wrapped = ~lacking & (confined[j] != column)
            confined[j, wrapped] = domain.boundary.fold(column[wrapped])
    return confined, outside


def _outside(sample: Sample, j: int, domain: Domain) -> ValueError:
    count = np.count_nonzero(domain.lacks(sample.values[j].astype(float)))
    start = f"{count:,} of {sample.n_rows:,} values in {column_label(sample.axes, j)} are"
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
