"""The heights of the density whose contours enclose given shares of the mass."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from kdecore._distribution import _grids
from kdecore._distribution._draws import draw
from kdecore._fit import Fit
from kdecore._types import Floats
from kdecore.core._points import mesh

DRAWS = {False: 2**18, True: 2**14}  # by whether there are too many axes for a lattice


Stretch = Callable[[Floats], Floats]


def levels(fit: Fit, coverage: Floats, stretch: Stretch = lambda x: np.ones(1)) -> Floats:
    """Heights of the density, or of its product with a function of (d, m) points."""
    heights, masses = _on_grid(fit, stretch) or _at_draws(fit, stretch)
    order = np.argsort(heights)[::-1]
    masses = masses[order]
    return np.interp(coverage, np.cumsum(masses) - masses / 2, heights[order])


def _on_grid(fit: Fit, stretch: Stretch) -> tuple[Floats, Floats] | None:
    """The heights and masses of a grid's nodes, if it is fine enough to find all of the mass."""
    if fit.d > 2:
        return None
    axes, even = _grids.default_axes(fit, [(None, None)] * fit.d, 2**14 if fit.d == 1 else 512)
    heights = fit.on_grid(axes, even)
    widths = [np.convolve(np.diff(axis), [0.5, 0.5]) for axis in axes]
    masses = heights * reduce(np.multiply.outer, widths)
    if not math.isclose(masses.sum(), 1, abs_tol=1e-3):
        return None
    return heights.ravel() * stretch(mesh(axes)), masses.ravel()


def _at_draws(fit: Fit, stretch: Stretch) -> tuple[Floats, Floats]:
    """A fixed seed makes the answer repeat."""
    x = draw(fit, DRAWS[fit.d > 3], np.random.default_rng(0))
    return fit.pdf(x) * stretch(x), np.full(x.shape[1], 1 / x.shape[1])
