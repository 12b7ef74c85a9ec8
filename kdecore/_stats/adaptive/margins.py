"""Making a fit of two columns add up to each column's own estimate.

A local fit need not have the right mass: it gains some in corners, and around far outliers.
"""

from collections.abc import Sequence

import numpy as np

from kdecore._density.spline import Spline
from kdecore._native.arrays import Floats

RAKINGS = 30  # a thin ridge needs about this many, and other shapes three or four
LEAST_SHARE = 1e-100  # that a cell is given, so that ratios stay finite


def mean_heights(margin: Spline, edges: Floats) -> Floats:
    """In each cell, from whichever tail keeps the digits."""
    below, above = margin.cdf(edges[None]), margin.sf(edges[None])
    shares = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
    return shares.clip(min=LEAST_SHARE) / np.diff(edges)


def rake(coefficients: Floats, areas: list[Floats], shares: Sequence[Floats]) -> Floats:
    """Scale the rows and the columns in turn, until their masses are in these shares."""
    masses, up = (
        coefficients * np.outer(*(each / each.max() for each in areas)),
        np.ones(len(areas[1])),
    )
    for _ in range(RAKINGS):
        across = shares[0] / (masses @ up)
        across /= across.max()
        up = shares[1] / (across @ masses)
        up /= up.max()
    return np.maximum(across[:, None] * coefficients * up, np.finfo(float).tiny)
