"""From heights at the middles of cells to the coefficients of a spline through them.

Tables have the cells along their first axis, and may have another column's along a second.
"""

import math

import numpy as np

from kdecore._data.boundary import Boundary
from kdecore._density.spline_axis import TAIL_POWER, SplineAxis
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.cells import Ends

# An open end's coefficient over the next one. The slope there is then the height over the cell's
# width, which a tail with a scale of TAIL_WIDTHS continues.
OPEN_END, TAIL_WIDTHS = 2 / 3, TAIL_POWER + 1
# In a narrow cell past a found end and in its tail, as a multiple of its width x the end's height.
MASS_BEYOND = (2 + OPEN_END) / 3 + OPEN_END * TAIL_WIDTHS / TAIL_POWER
MAX_RATIO = 10  # of the heights in the two outer cells, from which an end's is extrapolated


def make_axis(
    edges: Floats, heights: Floats, boundary: Boundary, ends: Ends, n: float
) -> SplineAxis:
    """For one column's heights. A found end gets one more cell, in which they start to fall."""
    widths, tails, added = edges[1:] - edges[:-1], [0.0, 0.0], [np.empty(0), np.empty(0)]
    for side, way in enumerate((1, -1)):
        if math.isinf(ends[side]):
            tails[side] = TAIL_WIDTHS * widths.item(-side)
        elif math.isinf(boundary[side]):
            # A new row falls beyond the outermost with a chance of 1 / (n + 1).
            height = _height_at_end(heights[::way], widths[::way])
            width = float(heights @ widths / height) / (MASS_BEYOND * n)
            width = max(min(width, edges[-1] - edges[0]), 8 * math.ulp(ends[side]))
            tails[side], added[side] = TAIL_WIDTHS * width, np.array([edges[-side] - way * width])
    return SplineAxis(np.concatenate([added[0], edges, added[1]]), (tails[0], tails[1]))


def coefficients_of(edges: Floats, heights: Floats, boundary: Boundary, ends: Ends) -> Floats:
    """On such an axis."""
    widths = (edges[1:] - edges[:-1]).reshape(-1, *[1] * (heights.ndim - 1))
    if boundary.periodic:
        around = np.arange(-1, len(widths) + 1) % len(widths)
        inner = _less_curvature(heights[around], widths[around])[1:-1]
        joint = (widths[0] * inner[-1:] + widths[-1] * inner[:1]) / (widths[0] + widths[-1])
        return np.concatenate([joint, inner, joint])
    low = _outer(heights, widths, ends[0], boundary.low)
    high = _outer(heights[::-1], widths[::-1], ends[1], boundary.high)
    return np.concatenate([low, _less_curvature(heights, widths), high[::-1]])


def _outer(heights: Floats, widths: Floats, end: float, bound: float) -> list[Floats]:
    """The coefficients before the first cell's: at an open end, a bound, or a found end."""
    if math.isinf(end):
        return [OPEN_END * heights[0]]
    height = _height_at_end(heights, widths)
    return [height] if math.isfinite(bound) else [OPEN_END * height, height]


def _height_at_end(heights: Floats, widths: Floats) -> Floats:
    ratio = (heights[0] / heights[1]).clip(1 / MAX_RATIO, MAX_RATIO)
    return heights[0] * ratio ** (widths.item(0) / (widths.item(0) + widths.item(1)))


def padded(values: Floats, edges: Floats, axis: SplineAxis) -> Floats:
    """Values for these cells, with the outer ones repeated for the axis's other functions."""
    before = 2 if axis.edges[0] < edges[0] else 1
    return values.take(np.arange(len(axis.areas)) - before, axis=0, mode="clip")


def _less_curvature(heights: Floats, widths: Floats) -> Floats:
    """A coefficient is the height less width**2 / 8 times the second derivative, kept positive."""
    gaps, steps, inner = widths[:-1] + widths[1:], heights[1:] - heights[:-1], widths[1:-1]
    bends = steps[1:] * (inner / gaps[1:]) - steps[:-1] * (inner / gaps[:-1])
    bends *= inner / (gaps[1:] + gaps[:-1])
    corrected = heights.copy()
    corrected[1:-1] -= np.minimum(bends, heights[1:-1] / 2)
    return corrected
