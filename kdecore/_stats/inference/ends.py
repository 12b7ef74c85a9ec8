"""Where the support ends: at a bound, or where the data stop abruptly."""

import math

import numpy as np
lazy import scipy

from kdecore._data.boundary import OPEN, Boundary
from kdecore._density.kernel_density import KernelDensity
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Floats

# The data stop abruptly if the estimate puts more rows than this beyond them. A tail that fades
# gets about one. A bound is overruled only by a gap that chance leaves in under 1% of samples.
MIN_SPILL, MIN_SPILL_TO_BOUND = 3, 5
TIE_WIDTH = 1 / 32  # in bandwidths: rows this close count as one value, in memory or in a sketch
MAX_TIED_SHARE = 0.25  # of the rows within a bandwidth: a cubic needs four values to rest on
MIN_HEAP = 5  # rows: fewer fall that close together by chance


def support_ends(density: KernelDensity, axis: int, step: float) -> Boundary:
    """The ends up to which a polynomial can be fitted, in a column that is rounded to `step`.

    Among several columns only bounds count, as their data may stop along any curve.
    """
    bounds = density.data.boundaries[axis]
    if bounds.periodic or (bounds == OPEN and density.d > 1):
        return OPEN
    statistics, kernel = density.data.columns([axis]).statistics, density.settings.kernel
    if not statistics.range:
        return OPEN
    # The Gaussian bandwidth that smooths as much.
    h = density.h[axis] * Kernel(order=kernel.order).normal_reference / kernel.normal_reference
    rows, ends = statistics.row_counts, []
    sides = (-1, statistics.low, bounds.low), (1, statistics.high, bounds.high)
    for side, extreme, bound in sides:
        with np.errstate(over="ignore"):
            depths = np.abs(rows.x[0] - extreme) / h
        near = depths < NORMAL.reach
        depths, counts = depths[near], rows.masses[near]
        edge = extreme + side * step / 2
        if _is_heaped(depths, counts):
            if math.isfinite(bound):
                return OPEN  # which leaves the kernel reflected
            ends.append(bound)
        elif density.d == 1 and _stops_abruptly(depths, counts, side * (bound - edge) / h):
            ends.append(edge)
        else:
            ends.append(bound)
    return Boundary(ends[0], ends[1])


def _is_heaped(depths: Floats, counts: Floats) -> bool:
    """Whether the extreme value is a point mass, or is rounded coarsely for the bandwidth.

    The depths are the rows' distances from that value, in bandwidths.
    """
    tied = counts[depths < TIE_WIDTH].sum()
    return bool(tied >= MIN_HEAP and tied > MAX_TIED_SHARE * counts[depths < 1].sum())


def _stops_abruptly(depths: Floats, counts: Floats, gap: float) -> bool:
    """Whether a reflected estimate puts too many rows in the gap between the data and the bound."""
    spill = counts @ (scipy.special.ndtr(-depths) - scipy.special.ndtr(-depths - 2 * gap))
    return bool(spill > (MIN_SPILL_TO_BOUND if math.isfinite(gap) else MIN_SPILL))
