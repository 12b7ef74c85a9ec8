"""B-splines, and the filter that undoes their smoothing."""

import math
from functools import cache

import numpy as np

from kdecore._native.arrays import Floats

SPLINE_ORDER = 8  # the highest order, and the nodes that the loops touch on the last axis


@cache
def spline_basis(order: int) -> Floats:
    """[k, j] is the coefficient of t**k in node j's weight, for a point t into its cell.

    The point lies between nodes order / 2 - 1 and order / 2.
    """
    matrix = np.zeros((SPLINE_ORDER, SPLINE_ORDER))
    for k in range(order):
        for j in range(order):
            piece = order - 1 - j
            terms = (
                (-1) ** i * math.comb(order, i) * (piece - i) ** (order - 1 - k)
                for i in range(piece + 1)
            )
            matrix[k, j] = math.comb(order - 1, k) * sum(terms) / math.factorial(order - 1)
    return matrix


@cache
def spline_prefilter(order: int) -> Floats:
    """A short filter that undoes the smoothing by B-splines whose orders add up to `order`.

    They multiply the spectrum by (sin x / x)**order. Its inverse is a power series in
    sin(x)**2, which is a second difference. Being local, it keeps small tail values accurate.
    """
    terms = 13  # the series is then exact, to rounding, at the frequencies that a lattice holds
    arcsine = [math.comb(2 * k, k) / (4**k * (2 * k + 1)) for k in range(terms)]
    series = np.polynomial.polynomial.polypow(arcsine, order)[:terms]
    taps = series[-1:]
    for coefficient in series[-2::-1]:
        taps = np.convolve(taps, [-0.25, 0.5, -0.25])
        taps[len(taps) // 2] += coefficient
    return taps


@cache
def spline_self_pair() -> Floats:
    """The mean autocorrelation of one point's spline, over its offsets in a cell."""
    nodes, weights = np.polynomial.legendre.leggauss(SPLINE_ORDER)
    splines = np.vander((nodes + 1) / 2, SPLINE_ORDER, increasing=True) @ spline_basis(SPLINE_ORDER)
    return weights / 2 @ np.array([np.convolve(spline, spline[::-1]) for spline in splines])
