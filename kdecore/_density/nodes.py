"""Points along one axis that show every feature of an estimate."""

import math

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._input.checks import MAX_GRID_POINTS
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Floats


def linspace(low: float, high: float, size: int) -> Floats:
    """`numpy.linspace`, whose overhead would be a fifth of a small estimate's time."""
    x = np.arange(size, dtype=float)
    x *= (high - low) / max(size - 1, 1)
    x += low
    x[-1] = high
    return x


def resolving_nodes(
    column: Dataset,
    shape: KernelFunction,
    h: float,
    step: float,
    ends: tuple[float, float],
    counts: tuple[int, int],
) -> tuple[Floats, bool]:
    """Points at most `step` apart between the ends, and whether they are evenly spaced.

    There are at least counts[0]. Where even ones would be over counts[1], stretches with no data
    are skipped.
    """
    (low, high), (least, most) = ends, counts
    if (high - low) / step < most:
        return linspace(low, high, max(least, math.ceil((high - low) / step) + 1)), True
    # Beyond `silence` the kernel is exactly 0 in float64, so a long gap adds nothing to the area.
    near, silence = (h + 4 * step, 0.0) if shape.pieces else (7 * h, 33 * h)
    x = column.points(max(step, h / 16)).sorted().x[0]
    if (walls := column.walls_of(0)).periodic:
        x = np.concatenate([x - walls.length, x, x + walls.length])
    # Where float64 is too coarse to show a kernel, as at a fill value, one node on it would give
    # the whole gap its height.
    x = x[np.spacing(np.abs(x)) < h]
    low -= 64 * math.ulp(low) * (math.ulp(low) >= h)
    high += 64 * math.ulp(high) * (math.ulp(high) >= h)
    x = x[(x >= low - near) & (x <= high + near)]
    if not len(x):
        return linspace(low, high, least), True
    breaks = np.flatnonzero(np.diff(x) > 2 * near)
    starts = np.maximum(x[np.append(0, breaks + 1)] - near, low)
    stops = np.minimum(x[np.append(breaks, -1)] + near, high)
    step = min(step, float((stops - starts).sum()) / least) or step
    sizes = np.ceil((stops - starts) / step).astype(np.intp) + 1
    if sizes.sum() > MAX_GRID_POINTS // 4:
        raise ValueError(
            f"A grid that resolves this bandwidth needs {sizes.sum():,} points. "
            "Pass a size, a narrower range or a wider bandwidth."
        )
    index = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    steps = (stops - starts) / np.maximum(sizes - 1, 1)
    dense = np.repeat(starts, sizes) + index * np.repeat(steps, sizes)
    quiet = np.concatenate([starts - silence, stops + silence])
    return np.unique(np.concatenate([dense, quiet, [low, high]]).clip(low, high)), False
