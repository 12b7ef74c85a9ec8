"""Where to evaluate a density when the caller gives no points."""

import math
from collections.abc import Sequence

import numpy as np

from kdecore._data.domain import Domain
from kdecore._density.density import Density, Purpose
from kdecore._native.arrays import Floats, linspace

MAX_GRID_AXES = 4
# By dimension: the least points on an axis of a default grid, and the most that are evenly spaced.
DEFAULT_POINTS = {1: (512, 2**14), 2: (128, 1024), 3: (48, 128), 4: (24, 40)}
MAX_LOG_STEP = 0.04  # under a transform, keeps the trapezoid rule within 3e-4

Ends = tuple[float | None, float | None]  # None is the natural end


def natural_range(column: Density) -> tuple[float, float]:
    """The data's ends with room for the kernel, or the whole of a period."""
    (domain,) = column.domains
    if domain.periodic:
        return domain.low, domain.high
    low, high = column.features.span(column.features.margin)
    if domain.transform:
        low, high = np.minimum(domain.inverse(np.array([low, high])), 1e308).tolist()
    return low, high


def fill_range(column: Density, given: Ends) -> tuple[float, float]:
    """The caller's ends for one column, or for None its natural ones."""
    low, high = given
    if low is None or high is None:
        natural = natural_range(column)
        low, high = natural[0] if low is None else low, natural[1] if high is None else high
    if not low < high and given != (None, None):
        raise ValueError("The range is empty. Pass a high end that is above the low end.")
    return low, high


def resolve_axis(
    column: Density, ends: tuple[float, float], purpose: Purpose, counts: tuple[int, int]
) -> tuple[Floats, bool]:
    """As `Features.nodes`, on the data's own scale and between any ends."""
    (domain,), span, max_step = column.domains, ends, math.inf
    if domain.transform:
        max_step = MAX_LOG_STEP if purpose in ("integral", "band") else max_step
        inner = np.clip(ends, domain.low, domain.high)
        inner = np.where(domain.lacks(inner), natural_range(column), inner)
        inner = inner.clip(*np.nextafter([domain.low, domain.high], [np.inf, -np.inf]))
        span = tuple(np.sort(domain.forward(inner)).tolist())
    x, even = column.features.nodes(span, purpose, counts, max_step)
    jumps = np.empty(0)
    if not (domain.periodic or domain.contains(*ends)):
        # The density jumps at a bound, so a range that crosses one gets a point on each side.
        bounds = np.array([domain.low, domain.high])
        jumps = np.concatenate([bounds, np.nextafter(bounds, [-np.inf, np.inf])])
        jumps = jumps[(jumps > ends[0]) & (jumps < ends[1])]
    if domain.transform or len(jumps):
        x, even = np.unique(np.concatenate([domain.inverse(x[1:-1]), jumps, ends])), False
    if purpose == "surface" and len(x) > counts[1]:
        x = x[np.linspace(0, len(x) - 1, counts[1]).astype(np.intp)]
    return x, even


def resolving_axes(
    density: Density, ranges: Sequence[Ends], purpose: Purpose = "integral", min_points: int = 0
) -> tuple[list[Floats], bool]:
    """Axes that show every feature, as far as their limit allows, and whether all are even."""
    least, most = DEFAULT_POINTS[density.d]
    purpose, found = purpose if density.d == 1 else "surface", []
    for j, (given, ridge_width) in enumerate(zip(ranges, density.ridge_widths, strict=True)):
        column, count = density.marginal([j]), max(min_points, least)
        if ridge_width < math.inf:  # a node to each standard deviation integrates a Gaussian
            low, high = column.features.span(column.features.margin)
            count = max(count, math.ceil(min((high - low) / ridge_width, most)))
        found.append(resolve_axis(column, fill_range(column, given), purpose, (count, most)))
    return [x for x, _ in found], all(even for _, even in found)


def grid_axes(
    density: Density, sizes: list[int] | None, ranges: Sequence[Ends], purpose: Purpose = "integral"
) -> tuple[list[Floats], bool]:
    """Axes of these sizes, or default ones, and whether all are evenly spaced."""
    if sizes is not None:
        ends = [fill_range(density.marginal([j]), given) for j, given in enumerate(ranges)]
        return [linspace(*pair, size) for pair, size in zip(ends, sizes, strict=True)], True
    axes, even = resolving_axes(density, ranges, purpose)
    if density.d == 1 or even:
        return axes, even
    # Users add up a grid of several columns, and draw it as an image.
    axes = [_evened(x, domain, density.d) for x, domain in zip(axes, density.domains, strict=True)]
    return axes, not any(domain.transform for domain in density.domains)


def _evened(x: Floats, domain: Domain, d: int) -> Floats:
    """Points between the same ends, evenly spaced on the scale of any transform."""
    if domain.transform and domain.contains(x[0], x[-1]):
        low, high = domain.forward(x[[0, -1]])
        return np.concatenate([x[:1], domain.inverse(linspace(low, high, len(x))[1:-1]), x[-1:]])
    even = np.allclose(np.diff(x), (x[-1] - x[0]) / (len(x) - 1), rtol=1e-6, atol=0)
    return x if even else linspace(x[0], x[-1], DEFAULT_POINTS[d][1])
