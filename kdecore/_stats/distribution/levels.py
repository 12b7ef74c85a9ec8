"""The heights of the density whose contours enclose given shares of the mass."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from kdecore._data.points import mesh
from kdecore._density.density import Density
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import resolving_axes

LEVEL_ERROR = 0.002  # in a share of the mass, in up to three columns
# A share of the draws has a standard error of at most 0.0005, or 0.004 in more columns.
DRAWS, DRAWS_IN_MANY_COLUMNS = 2**20, 2**14  # beyond three columns each costs a pass over the data


Jacobian = Callable[[Floats], Floats]


def unchanged(x: Floats) -> Floats:
    return np.ones(1)


def density_levels(density: Density, coverage: Floats, jacobian: Jacobian = unchanged) -> Floats:
    """Heights of the density, or of its product with a function of (d, m) points."""
    if len(density.point_masses.values):  # which are denser than any height
        rest = density.point_masses.rest
        shares = 1 - np.minimum((1 - coverage) / (rest or 1), 1)
        return rest * density_levels(density.continuous_part, shares, jacobian)
    found = on_grid(density, *level_grid(density), jacobian) if density.d <= 2 else None
    heights, enclosed = found or _at_draws(density, jacobian)
    return np.interp(coverage, enclosed, heights)


def level_grid(density: Density) -> tuple[list[Floats], Floats]:
    """Fine axes for one or two columns, and the density on their grid."""
    axes, even = resolving_axes(
        density, [(None, None)] * density.d, "integral", 2**14 if density.d == 1 else 512
    )
    return axes, density.pdf_on_grid(axes, even)


def on_grid(
    density: Density, axes: list[Floats], values: Floats, jacobian: Jacobian = unchanged
) -> tuple[Floats, Floats] | None:
    """Descending heights and the mass above each, if the grid is fine enough to tell.

    It is if it finds all of the mass, and if every other node alone gives the same shares.
    """
    heights = values.ravel() * jacobian(mesh(axes))
    order = np.argsort(heights)[::-1]

    def enclosed(stride: int) -> Floats:
        kept, masses = (slice(None, None, stride),) * density.d, np.zeros(values.shape)
        widths = [np.convolve(np.diff(axis[::stride]), [0.5, 0.5]) for axis in axes]
        masses[kept] = values[kept] * reduce(np.multiply.outer, widths)
        masses = masses.ravel()[order]
        return np.cumsum(masses) - masses / 2

    fine, coarse = enclosed(1), enclosed(2)
    if abs(fine[-1] - 1) < LEVEL_ERROR / 2 and np.abs(fine - coarse).max() < LEVEL_ERROR:
        return heights[order], fine
    return None


def _at_draws(density: Density, jacobian: Jacobian) -> tuple[Floats, Floats]:
    """The same from random draws. A fixed seed makes the answer repeat."""
    size = DRAWS if density.d <= 3 else DRAWS_IN_MANY_COLUMNS
    x = density.sample(size, np.random.default_rng(0))
    return np.sort(density.pdf(x) * jacobian(x))[::-1], (np.arange(size) + 0.5) / size
