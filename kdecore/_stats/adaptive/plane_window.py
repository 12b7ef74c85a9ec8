"""The local fit of two columns at one scale: the normal density that has a window's moments."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.blending import MADE_UP_SD, QUADRATURE
from kdecore._stats.adaptive.cells import MAX_CELL_WIDTH
from kdecore._stats.adaptive.plane_axis import PlaneAxis

EMPTY = 1e-12  # rows that every window is given, so that logarithms are finite


class LocalFit(NamedTuple):
    heights: Floats  # in rows per unit of area
    leverages: Floats
    window_masses: Floats


class Moments(NamedTuple):
    """Of the rows in each window, in bandwidths from its centre."""

    masses: Floats
    means: Sequence[Floats]
    variances: list[Floats]
    covariance: Floats


def local_fit(counts: Floats, axes: list[PlaneAxis], at: list[Array], scale: float) -> LocalFit:
    """At the chosen cells of each axis."""
    h = [axis.bandwidth(scale) for axis in axes]
    moments = _no_thinner_than_cells(_moments(counts, axes, at, h), axes, at, h)
    masses, (a, b), (across, up), covariance = moments
    determinant = np.maximum(across * up - covariance**2, 1e-12 * across * up)  # against rounding
    distances = (up * a * a + across * b * b - 2 * covariance * a * b).clip(min=0) / determinant
    logs, leverages = -(distances + np.log(determinant)) / 2, 2 + distances**2 / 2
    if any(math.isfinite(end) for axis in axes for end in axis.ends):
        logs += _cut_at_ends(moments, leverages, axes, at, h)
    per_area = axes[0].unit / h[0] * axes[1].unit / h[1] / (2 * math.pi)
    heights = np.exp(logs.clip(-100, 100)) * masses * per_area
    return LocalFit(heights, np.maximum(leverages, 1) / masses, masses)


def _moments(counts: Floats, axes: list[PlaneAxis], at: list[Array], h: list[float]) -> Moments:
    """With one made-up row in the variances, as for one column."""
    across, up = (axes[j].moment_weights(at[j], h[j]) for j in (0, 1))
    halves = [weights @ counts for weights in across]
    masses = halves[0] @ up[0].T + EMPTY
    sums = halves[1] @ up[0].T, halves[0] @ up[1].T
    squares = halves[2] @ up[0].T, halves[0] @ up[2].T
    means, share, variances = [each / masses for each in sums], 1 / (masses + 1), []
    for j, axis in enumerate(axes):
        low, high = axis.distances_to_ends(at[j], h[j])
        extent = (np.minimum(high, 2) - np.maximum(low, -2)) / 4
        made_up = np.square(np.minimum(extent, MADE_UP_SD * axis.range / h[j]))
        spread = np.maximum(squares[j] - sums[j] * means[j], 0) + np.expand_dims(made_up, 1 - j)
        variances.append(spread * share)
    return Moments(masses, means, variances, (halves[1] @ up[1].T - sums[0] * means[1]) * share)


def _no_thinner_than_cells(
    moments: Moments, axes: list[PlaneAxis], at: list[Array], h: list[float]
) -> Moments:
    """A normal that is thinner in any direction would be too high for its cell."""
    widths = (np.minimum(axes[j].widths[at[j]] / h[j], MAX_CELL_WIDTH) for j in (0, 1))
    a, b = (np.square(each) / (2 * math.pi) for each in widths)
    across, up = moments.variances
    # About the least variance in any direction, over the cell's own in that direction.
    least = (across * up - moments.covariance**2) / (across * b + up * a[:, None])
    lacking = (1 - least).clip(0, 1)
    return moments._replace(variances=[across + lacking * a[:, None], up + lacking * b])


def _cut_at_ends(
    moments: Moments, leverages: Floats, axes: list[PlaneAxis], at: list[Array], h: list[float]
) -> Floats:
    """What the ends add to the log heights. They add to `leverages` in place."""
    (a, b), (across, up) = moments.means, moments.variances
    first, second = np.zeros((2, *a.shape))
    ends = [axes[j].distances_to_ends(at[j], h[j]) for j in (0, 1)]
    _native.blend.correct_at_ends(a, across, *ends[0], QUADRATURE, first, leverages)
    _native.blend.correct_at_ends(b.T, up.T, *ends[1], QUADRATURE, second.T, leverages.T)
    # Where a ridge runs into a corner, the two ends make one and the same cut.
    shared = np.where(np.abs(first) < np.abs(second), first, second)
    return first + second - shared * moments.covariance**2 / (across * up)
