"""Where to evaluate an estimate when the caller gives no points."""

import math
from typing import Any, NamedTuple

import numpy as np

from kdecore._data.domain import Domain
from kdecore._density.correlated import marginal
from kdecore._density.kernel_density import Fit
from kdecore._density.nodes import linspace, resolving_nodes
from kdecore._input.arguments import is_labelled, pair_per_column, per_column
from kdecore._input.axes import Axis, column_names
from kdecore._input.checks import MAX_GRID_POINTS, check_int, check_number
from kdecore._native.arrays import Floats

MAX_GRID_AXES = 4
# By dimension: the least points on an axis of a default grid, and the most that are evenly spaced.
DEFAULT_POINTS = {1: (512, 2**14), 2: (128, 1024), 3: (48, 128), 4: (24, 40)}
BAND_POINTS = {2: 64, 3: 20, 4: 10}  # on each axis of a band's default grid
LONGEST_LOG_STEP = 0.04  # under a transform, keeps the trapezoid rule within 3e-4


class Grid(NamedTuple):
    """Points and the density at them.

    With several columns, `x` is a tuple of axes, and density[i, j] lies at (x[0][i], x[1][j]).
    """

    x: Any
    density: Floats


def margin(fit: Fit) -> float:
    """Bandwidths beyond the data, past which a kernel has under 1e-4 of its mass."""
    return 1.0 if fit.shape.pieces else 3 + fit.kernel.order / 2


def _spacing(fit: Fit) -> float:
    """In bandwidths, for the trapezoid rule to give 1 within 1e-3."""
    return 1 / (12 * fit.kernel.order * (1 + (fit.kernel.order > 2))) if fit.shape.pieces else 1 / 3


def _natural_end(column: Fit, side: int, alone: bool = False) -> float:
    """The data's end with room for the kernel. A column that is `alone` is binned on the way."""
    (domain,) = column.support.domains
    if domain.periodic:
        return domain.high if side else domain.low
    if alone:
        column.density.prepare()
    end = column.summary.extent[side][0] + (2 * side - 1) * margin(column) * column.h[0]
    if domain.transform:
        end = min(float(domain.outward(np.array(end))), 1e308)
    return min(max(end, domain.low), domain.high)


def read_range(column: Fit, given: tuple[Any, Any], alone: bool) -> tuple[float, float]:
    """The caller's ends for one column, or for None its natural ones."""
    low, high = (
        _natural_end(column, side, alone)
        if end is None
        else check_number("range", column.axes[0].encode(end, "range"), -1e308, 1e308)
        for side, end in enumerate(given)
    )
    if not low < high and any(end is not None for end in given):
        raise ValueError(f"range is {given!r}. Pass a high end that is above the low end.")
    return low, high


def default_axes(
    fit: Fit, ranges: list[tuple[Any, Any]], least: int = 0
) -> tuple[list[Floats], bool]:
    """Axes that resolve the estimate, and whether all are evenly spaced."""
    columns = [marginal(fit, [j]) for j in range(fit.d)]
    ends = [
        read_range(column, given, fit.d == 1) for column, given in zip(columns, ranges, strict=True)
    ]
    axes, even = zip(
        *(resolve_axis(*pair, fit.d, least) for pair in zip(columns, ends, strict=True)),
        strict=True,
    )
    return list(axes), all(even)


def resolve_axis(
    column: Fit, ends: tuple[float, float], d: int, least: int = 0
) -> tuple[Floats, bool]:
    """One of d axes, between ends on the data's scale."""
    (domain,), h = column.support.domains, column.h[0]
    counts = max(least, DEFAULT_POINTS[d][0]), DEFAULT_POINTS[d][1]
    step, span = h * (_spacing(column) if d == 1 else 0.25 if column.shape.pieces else 0.5), ends
    if domain.transform:
        step = min(step, LONGEST_LOG_STEP) if d == 1 else step
        inner = np.clip(ends, domain.low, domain.high)
        natural = [_natural_end(column, side) for side in (0, 1)]
        inner = np.where(domain.lacks(inner), natural, inner)
        inner = inner.clip(*np.nextafter([domain.low, domain.high], [np.inf, -np.inf]))
        span = tuple(np.sort(domain.inward(inner)).tolist())
    x, even = resolving_nodes(column.summary, column.shape, h, step, span, counts)
    if not column.support.plain:
        # The density jumps at a bound, so a range that crosses one gets a point on each side.
        bounds = np.array([domain.low, domain.high] * (not domain.periodic))
        rim = np.concatenate([bounds, np.nextafter(bounds, [-np.inf, np.inf][: len(bounds)])])
        rim = rim[(rim > ends[0]) & (rim < ends[1])] if not domain.holds(*ends) else rim[:0]
        if domain.transform or len(rim):
            x, even = np.unique(np.concatenate([domain.outward(x[1:-1]), rim, ends])), False
    if d > 1 and len(x) > counts[1]:
        x = x[np.linspace(0, len(x) - 1, counts[1]).astype(np.intp)]
    return x, even


def _evened(x: Floats, domain: Domain, size: int) -> Floats:
    """Points between the same ends, evenly spaced on the scale of any transform."""
    if domain.transform and domain.holds(x[0], x[-1]):
        low, high = domain.inward(x[[0, -1]])
        inner = domain.outward(linspace(low, high, len(x))[1:-1])
        return np.concatenate([x[:1], inner, x[-1:]])
    even = np.allclose(np.diff(x), (x[-1] - x[0]) / (len(x) - 1), rtol=1e-6, atol=0)
    return x if even else linspace(x[0], x[-1], size)


def as_shown(axis: Axis, x: Floats) -> tuple[Any, Floats]:
    """The caller's values, and the engine's for them: a time is rounded to its unit."""
    shown = axis.decode(x)
    return shown, x if shown is x else np.asarray(axis.encode(shown, "x"), dtype=float)


def read_axes(fit: Fit, size: Any, given_range: Any) -> tuple[Any, list[Floats], bool]:
    """A grid's `x`, its axes in numbers, and whether they are evenly spaced."""
    names = column_names(fit.axes)
    if fit.d == 1 and size is not None and not is_labelled(size, names):  # the commonest case
        size = check_int("size", size, 2, MAX_GRID_POINTS)
        (pair,) = pair_per_column("range", given_range, names)
        x, numbers = as_shown(fit.axes[0], linspace(*read_range(fit, pair, True), size))
        return x, [numbers], False
    if fit.d > MAX_GRID_AXES:
        raise ValueError(
            f"A grid has at most {MAX_GRID_AXES} axes, and the data have {fit.d} columns. Take a "
            "`marginal` first. If each row is a variable, transpose the data."
        )
    ranges = pair_per_column("range", given_range, names)
    if fit.d > 1:
        fit.summary.sample.require_finite()
    if size is None:
        axes, even = default_axes(fit, ranges)
        if fit.d > 1 and not even:  # users add up such grids, and draw them as images
            axes = list(map(_evened, axes, fit.support.domains, [DEFAULT_POINTS[fit.d][1]] * fit.d))
            even = not fit.support.transformed
    else:
        sizes = [check_int("size", n, 2) for n in per_column("size", size, names)]
        check_int("The grid's size", math.prod(sizes), 2, MAX_GRID_POINTS)
        ends = [read_range(marginal(fit, [j]), ranges[j], False) for j in range(fit.d)]
        axes, even = [linspace(*pair, n) for pair, n in zip(ends, sizes, strict=True)], True
    shown, axes = map(list, zip(*map(as_shown, fit.axes, axes), strict=True))
    even = even and fit.d > 1 and all(axis[-1] > axis[0] for axis in axes)
    return shown[0] if fit.d == 1 else tuple(shown), axes, even


def band_axes(fit: Fit) -> tuple[Any, list[Floats]]:
    """A band's default `x`, and its axes in numbers. It is not integrated, so needs fewer."""
    x, axes, _ = read_axes(fit, BAND_POINTS.get(fit.d), None)
    if fit.d == 1 and len(x) > DEFAULT_POINTS[1][1]:
        stride = round(1 / 3 / _spacing(fit))  # a third of a bandwidth, as for a Gaussian
        kept = np.append(np.arange(0, len(x) - 1, stride), -1)
        x, numbers = as_shown(fit.axes[0], axes[0][kept])
        return x, [numbers]
    return x, axes


def evaluate_grid(fit: Fit, size: Any, given_range: Any) -> Grid:
    x, axes, even = read_axes(fit, size, given_range)
    return Grid(x, fit.on_grid(axes, even))
