"""A kernel that keeps its order of bias up to the ends of the support."""

from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.polynomial import polynomial as poly

from kdecore._data.boundary import Boundary
from kdecore._kernels.catalogue import Kernel, as_kernel, constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Array, Floats, contiguous

_NODES, _WEIGHTS = legendre.leggauss(32)  # they take a Gaussian's moments to about rounding error


@cache
def _weighted_powers(weight: KernelFunction, count: int) -> list[KernelFunction]:
    """u**k W(u). They are made once, as an estimate keeps its sums by their functions."""
    return [weight.times_power(k) for k in range(count)]


class EndKernel:
    """M(u) + p(u) W(u) at u = (y - x) / h, with a polynomial p for each point y.

    M is the debiased kernel, and W the kernel of order 2. An end cuts off part of M, and p restores
    the moments that this spoils, so p is 0 far from the ends. For a Gaussian the sum is the
    equivalent kernel of a local cubic fit.
    """

    def __init__(self, kernel: Kernel, ends: Boundary, h: float) -> None:
        self.ends, self.h = ends, h
        self.debiased = constants_of(kernel).debiased
        self.weight = constants_of(as_kernel(kernel.name)).function
        self.n_terms = kernel.order + 2  # M's moments vanish below this power
        self.terms = _weighted_powers(self.weight, self.n_terms)

    def is_within(self, y: Floats, distance: float) -> Array:
        """Which points have an end within this distance."""
        return (y < self.ends.low + distance) | (y > self.ends.high - distance)

    def _quadrature(self, y: Floats) -> tuple[Floats, Floats]:
        """Rows of nodes and weights over the u that lie in the support, split at the kink at 0."""
        limits = (y[:, None] - [self.ends.low, self.ends.high]) / self.h
        halves = limits.clip(-self.weight.reach, self.weight.reach)[:, :, None] / 2
        nodes, weights = halves * (_NODES + 1), np.abs(halves) * _WEIGHTS
        return nodes.reshape(len(y), -1), weights.reshape(len(y), -1)

    def coefficients(self, y: Floats) -> Floats:
        """Those of p, as (n_terms, m), which give a mass of 1 and further moments of 0."""
        y, index = np.unique(y, return_inverse=True)  # a grid of several columns repeats them
        u, du = self._quadrature(y)
        powers = poly.polyvander(u, self.n_terms - 1).transpose(0, 2, 1)
        gram = (powers * (self.weight(u) * du)[:, None]) @ powers.transpose(0, 2, 1)
        lost = np.eye(self.n_terms, 1) - powers @ (self.debiased(u) * du)[:, :, None]
        return np.linalg.solve(gram, lost)[index, :, 0].T

    def table(self, y: Floats, x: Floats, coefficients: Floats) -> Floats:
        """Its value at each point y, whose coefficients these are, for each observation x."""
        y, x = contiguous(y), contiguous(x)
        with np.errstate(over="ignore"):
            u = ((y[:, None] - x) / self.h).clip(-self.weight.reach, self.weight.reach)
        p = poly.polyval(u, coefficients[:, :, None], tensor=False)
        return self.debiased.table(y, x, self.h) + p * self.weight.table(y, x, self.h)

    def inflation(self, y: Floats) -> Floats:
        """The integral of its square over that of M's, which is the ratio of their variances."""
        y, index = np.unique(y, return_inverse=True)
        u, du = self._quadrature(y)
        p = poly.polyval(u, self.coefficients(y)[:, :, None], tensor=False)
        roughness = (np.square(self.debiased(u) + p * self.weight(u)) * du).sum(axis=1)
        return roughness[index] / self.debiased.inner(self.debiased)
