"""Highest-density regions (Hyndman 1996): the least room that holds a share of the mass."""

import math
from typing import Any

import numpy as np
lazy import scipy
lazy from contourpy import contour_generator

from kdecore._density.correlated import Correlated
from kdecore._density.density import Density
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import resolving_axes
from kdecore._stats.distribution.levels import DRAWS, level_grid, on_grid

LINE_NODES = 2**14  # at the least; the ends are interpolated between them
TILT = 1e-4  # of a height, from the median to the ends. It cuts a plateau, and its rounding, once.
GRID_NODES = 384  # on each axis, both of those that follow the features and of quantiles


def densest_intervals(density: Density, coverage: float) -> Floats:
    """Of one column, as ascending rows (low, high). A point mass is denser than any height."""
    values, shares = density.point_masses
    heaviest = np.argsort(-shares, kind="stable")
    needed = heaviest[np.cumsum(shares[heaviest]) - shares[heaviest] < coverage]
    intervals: Floats = np.empty((0, 2))
    if density.point_masses.rest and (left := coverage - shares.sum()) > 0:
        intervals = _intervals_holding(density.continuous_part, left / density.point_masses.rest)
    alone = [v for v in values[needed] if not any(low <= v <= high for low, high in intervals)]
    intervals = np.concatenate([intervals, np.transpose([alone, alone])])
    return intervals[np.argsort(intervals[:, 0])]


def _intervals_holding(density: Density, coverage: float) -> Floats:
    """The level is found from the cdf, so the coverage is right however coarse the nodes are."""
    (x,), _ = resolving_axes(density, [(None, None)], "integral", LINE_NODES)
    f = density.pdf(x[None]) * (1 - TILT * np.abs(density.cdf(x[None]) - 0.5))
    heights = np.unique(np.append(f, 0))

    def intervals(rank: float) -> Floats:
        level = np.interp(rank, np.arange(len(heights)), heights)
        inside = f > level
        k = np.flatnonzero(inside[1:] != inside[:-1])
        crossings = x[k] + (level - f[k]) / (f[k + 1] - f[k]) * (x[k + 1] - x[k])
        return np.concatenate([x[:1][inside[:1]], crossings, x[-1:][inside[-1:]]]).reshape(-1, 2)

    def excess(rank: float) -> float:
        below = density.cdf(intervals(rank).reshape(1, -1))
        return float(np.sum(below[1::2] - below[::2])) - coverage

    if excess(0) <= 0:  # the nodes leave out 1e-4 of the mass
        return intervals(0)
    return intervals(scipy.optimize.bisect(excess, 0, len(heights) - 1, xtol=1e-6))


def densest_polygons(density: Density, coverage: float) -> tuple[list[list[Floats]], float]:
    """Of two columns: each polygon's closed outline and then its holes; and the height on them."""

    if isinstance(density, Correlated):  # a grid resolves a thin ridge only along it
        polygons, level = densest_polygons(density.base, coverage)
        turned = [[density.inverse(ring.T).T for ring in rings] for rings in polygons]
        return turned, level * math.exp(density.whitening.log_jacobian)
    axes, values = level_grid(density)
    may_be_flat = density.marginal([0]).features.has_kinks
    if not may_be_flat and (found := on_grid(density, axes, values)):
        heights, enclosed = found
        level = float(np.interp(coverage, enclosed, heights))
    else:
        axes, values, level = _calibrated_on_draws(density, axes, coverage)
    x, y = axes
    contours: Any = contour_generator(x, y, values.T, fill_type="OuterOffset", quad_as_tri=True)
    outlines, offsets = contours.filled(level, np.inf)
    pairs = zip(outlines, offsets, strict=True)
    return [np.split(points, starts[1:-1]) for points, starts in pairs], level


def _calibrated_on_draws(
    density: Density, axes: list[Floats], coverage: float
) -> tuple[list[Floats], Floats, float]:
    """A grid that follows the mass, and the level at which its own contours hold the share."""
    draws, shares = density.sample(DRAWS, np.random.default_rng(0)), np.linspace(0, 1, GRID_NODES)
    axes = [
        np.union1d(np.quantile(x, shares), np.quantile(row[: DRAWS // 16], shares))
        for x, row in zip(axes, draws, strict=True)
    ]
    from_middle = np.hypot.outer(*(np.linspace(-0.5, 0.5, len(x)) for x in axes))
    values = density.pdf_on_grid(axes, even=False) * (1 - TILT * from_middle)
    surface = scipy.interpolate.RegularGridInterpolator(
        axes, values, bounds_error=False, fill_value=0
    )
    return axes, values, float(np.quantile(surface(draws.T), 1 - coverage))


def polygon_area(rings: list[Floats]) -> float:
    """By the shoelace formula. Holes run the other way round, and so count against it."""
    origin = rings[0][0]
    columns = ((ring - origin).T for ring in rings)
    return abs(sum(float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) for x, y in columns)) / 2
