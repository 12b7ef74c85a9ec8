"""The heights of the density whose contours enclose given shares of the mass."""

import math

import numpy as np

from kdecore._distribution import _grids
from kdecore._distribution._draws import draw
from kdecore._fit import Fit
from kdecore._types import Floats

DRAWS = {False: 2**18, True: 2**14}  # by whether there are too many axes for a lattice


def levels(fit: Fit, coverage: Floats) -> Floats:
    heights, masses = _on_grid(fit) or _at_draws(fit)
    return heights_enclosing(heights, masses, coverage)


def heights_enclosing(heights: Floats, masses: Floats, coverage: Floats) -> Floats:
    """The heights above which points have these totals of mass."""
    order = np.argsort(heights)[::-1]
    masses = masses[order]
    return np.interp(coverage, np.cumsum(masses) - masses / 2, heights[order])


def _on_grid(fit: Fit) -> tuple[Floats, Floats] | None:
    """The heights and masses of a grid's nodes, if it is fine enough to find all of the mass."""
    if fit.d > 2:
        return None
    axes, even = _grids.default_axes(fit, [(None, None)] * fit.d, 2**14 if fit.d == 1 else 512)
    heights = fit.on_grid(axes, even)
    masses = _grids.masses(axes, heights)
    return (
        (heights.ravel(), masses.ravel()) if math.isclose(masses.sum(), 1, abs_tol=1e-3) else None
    )


def _at_draws(fit: Fit) -> tuple[Floats, Floats]:
    """A fixed seed makes the answer repeat."""
    heights = fit.pdf(draw(fit, DRAWS[fit.d > 3], np.random.default_rng(0)))
    return heights, np.full(len(heights), 1 / len(heights))
