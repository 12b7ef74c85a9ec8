"""Where to evaluate an estimate when the caller gives no points."""

import math
from typing import Any, NamedTuple

import numpy as np

from kdecore import _checks
from kdecore._fit import Fit
from kdecore._types import Floats

LEAST_POINTS = 512
MOST_EVEN_POINTS = 2**14  # past this, empty stretches are skipped


class Grid(NamedTuple):
    """Points and the density at them. With several columns, `x` is a tuple of axes."""

    x: Any
    density: Floats


def margin(fit: Fit) -> float:
    """Bandwidths beyond the data, past which a kernel has under 1e-4 of its mass."""
    return 1.0 if fit.shape.pieces else 3 + fit.kernel.order / 2


def _spacing(fit: Fit) -> float:
    """In bandwidths, for the trapezoid rule to give 1 within 1e-3."""
    return 1 / (12 * fit.kernel.order * (1 + (fit.kernel.order > 2))) if fit.shape.pieces else 1 / 3


def evenly(low: float, high: float, size: int) -> Floats:
    """`numpy.linspace`, whose overhead would be a fifth of a small estimate's time."""
    x = np.arange(size, dtype=float)
    x *= (high - low) / max(size - 1, 1)
    x += low
    x[-1] = high
    return x


def read_range(fit: Fit, given: Any) -> tuple[float, float]:
    """The caller's ends, or for None the data's with room for the kernel."""
    if given is not None and (not hasattr(given, "__len__") or len(given) != 2):
        raise ValueError(f"range is {given!r}. Pass a pair (low, high).")
    ends = []
    for side, end in enumerate((None, None) if given is None else given):
        if end is None:
            fit.density.prepare()
            ends.append(fit.summary.extent[side][0] + (2 * side - 1) * margin(fit) * fit.h[0])
        else:
            ends.append(_checks.number("range", fit.axes[0].encode(end, "range"), -1e308, 1e308))
    if given is not None and not ends[0] < ends[1]:
        raise ValueError(f"range is {given!r}. Pass a high end that is above the low end.")
    return ends[0], ends[1]


def resolving(fit: Fit, low: float, high: float) -> Floats:
    """Points that show every feature between low and high, with few where there are no data."""
    h = fit.h[0]
    step = _spacing(fit) * h
    if (high - low) / step < MOST_EVEN_POINTS:
        return evenly(low, high, max(LEAST_POINTS, math.ceil((high - low) / step) + 1))
    # Beyond `silence` the kernel is exactly 0 in float64, so a long gap adds nothing to the area.
    near, silence = (h + 4 * step, 0.0) if fit.shape.pieces else (7 * h, 33 * h)
    x = fit.summary.points(step).sorted().x[0]
    x = x[(x >= low - near) & (x <= high + near)]
    if not len(x):
        return evenly(low, high, LEAST_POINTS)
    breaks = np.flatnonzero(np.diff(x) > 2 * near)
    starts = np.maximum(x[np.append(0, breaks + 1)] - near, low)
    stops = np.minimum(x[np.append(breaks, -1)] + near, high)
    step = min(step, float((stops - starts).sum()) / LEAST_POINTS) or step
    counts = np.ceil((stops - starts) / step).astype(np.intp) + 1
    if counts.sum() > _checks.MOST_GRID_POINTS // 4:
        raise ValueError(
            f"A grid that resolves this bandwidth needs {counts.sum():,} points. "
            "Pass a size, a narrower range or a wider bandwidth."
        )
    index = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    steps = (stops - starts) / np.maximum(counts - 1, 1)
    dense = np.repeat(starts, counts) + index * np.repeat(steps, counts)
    quiet = np.concatenate([starts - silence, stops + silence])
    return np.unique(np.concatenate([dense, quiet, [low, high]]).clip(low, high))


def grid(fit: Fit, size: Any, range: Any) -> Grid:
    if size is not None:
        size = _checks.whole("size", size, 2, _checks.MOST_GRID_POINTS)
    low, high = read_range(fit, range)
    x = resolving(fit, low, high) if size is None else evenly(low, high, size)
    axis = fit.axes[0]
    shown = axis.decode(x)
    if shown is not x:  # it may have been rounded
        x = axis.encode(shown, "x")
    return Grid(shown, fit.density.on_grid([x]))
