"""The heights of the density whose contours enclose given shares of the mass."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from kdecore._data.points import mesh
from kdecore._density.draws import draw
from kdecore._density.kernel_density import Fit
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import default_axes

ERROR = 0.002  # in a share of the mass, in up to three columns
# A share of the draws has a standard error of at most 0.0005, or 0.004 in more columns.
DRAWS, DRAWS_WITHOUT_LATTICE = 2**20, 2**14


Stretch = Callable[[Floats], Floats]


def density_levels(fit: Fit, coverage: Floats, stretch: Stretch = lambda x: np.ones(1)) -> Floats:
    """Heights of the density, or of its product with a function of (d, m) points."""
    heights, enclosed = _on_grid(fit, stretch) or _at_draws(fit, stretch)
    return np.interp(coverage, enclosed, heights)


def _on_grid(fit: Fit, stretch: Stretch) -> tuple[Floats, Floats] | None:
    """Descending heights and the mass above each, if a grid is fine enough to tell.

    It is if it finds all of the mass, and if every other node alone gives the same shares.
    """
    if fit.d > 2:
        return None
    axes, even = default_axes(fit, [(None, None)] * fit.d, 2**14 if fit.d == 1 else 512)
    density = fit.on_grid(axes, even)
    heights = density.ravel() * stretch(mesh(axes))
    order = np.argsort(heights)[::-1]

    def enclosed(stride: int) -> Floats:
        kept, masses = (slice(None, None, stride),) * fit.d, np.zeros(density.shape)
        widths = [np.convolve(np.diff(axis[::stride]), [0.5, 0.5]) for axis in axes]
        masses[kept] = density[kept] * reduce(np.multiply.outer, widths)
        masses = masses.ravel()[order]
        return np.cumsum(masses) - masses / 2

    fine, coarse = enclosed(1), enclosed(2)
    if abs(fine[-1] - 1) < ERROR / 2 and np.abs(fine - coarse).max() < ERROR:
        return heights[order], fine
    return None


def _at_draws(fit: Fit, stretch: Stretch) -> tuple[Floats, Floats]:
    """The same from random draws. A fixed seed makes the answer repeat."""
    size = DRAWS if fit.d <= 3 else DRAWS_WITHOUT_LATTICE
    x = draw(fit, size, np.random.default_rng(0))
    return np.sort(fit.pdf(x) * stretch(x))[::-1], (np.arange(size) + 0.5) / size
