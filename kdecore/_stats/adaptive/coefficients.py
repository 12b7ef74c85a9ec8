"""From heights at the middles of cells to the coefficients of a spline through them.

Tables have the cells along their first axis, and may have another column's along a second.
"""

from __future__ import annotations

import math
from typing import NamedTuple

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
MAX_RATIO = 100  # of the heights in the two outer cells, from which an end's is extrapolated


class _End(NamedTuple):
    """What lies beyond the outer cell's middle, from the outside in."""

    coefficients: list[Floats]
    tail: float = 0.0
    added_width: float = 0.0  # of one more cell


def along_axis(
    edges: Floats,
    heights: Floats,
    boundary: Boundary,
    ends: Ends,
    n: float,
    areas: Floats | None = None,
) -> tuple[SplineAxis, Floats]:
    """`areas` integrate over any second axis."""
    widths = (edges[1:] - edges[:-1]).reshape(-1, *[1] * (heights.ndim - 1))
    if boundary.periodic:
        around = np.arange(-1, len(widths) + 1) % len(widths)
        inner = _less_curvature(heights[around], widths[around])[1:-1]
        joint = (widths[0] * inner[-1:] + widths[-1] * inner[:1]) / (widths[0] + widths[-1])
        return SplineAxis(edges, (0.0, 0.0)), np.concatenate([joint, inner, joint])
    inner = _less_curvature(heights, widths)
    low = _end(heights, widths, ends[0], boundary.low, n, areas)
    high = _end(heights[::-1], widths[::-1], ends[1], boundary.high, n, areas)
    if low.added_width:
        edges = np.append(edges[0] - low.added_width, edges)
    if high.added_width:
        edges = np.append(edges, edges[-1] + high.added_width)
    coefficients = np.concatenate([low.coefficients, inner, high.coefficients[::-1]])
    return SplineAxis(edges, (low.tail, high.tail)), coefficients


def _end(
    heights: Floats, widths: Floats, end: float, bound: float, n: float, areas: Floats | None
) -> _End:
    """At the start of the tables: an open end, a bound, or an end that was found."""
    width = widths.item(0)
    if math.isinf(end):
        return _End([OPEN_END * heights[0]], TAIL_WIDTHS * width)
    ratio = np.clip(heights[0] / heights[1], 1 / MAX_RATIO, MAX_RATIO)
    height = heights[0] * ratio ** (width / (width + widths.item(1)))
    if math.isfinite(bound):
        return _End([height])
    # A new row falls beyond the outermost with a chance of 1 / (n + 1).
    marginal, at_end = (heights, height) if areas is None else (heights @ areas, height @ areas)
    width = float(marginal @ widths.ravel() / at_end) / (MASS_BEYOND * n)
    width = max(min(width, float(widths.sum())), 8 * math.ulp(end))
    return _End([OPEN_END * height, height], TAIL_WIDTHS * width, width)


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
