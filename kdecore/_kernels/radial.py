"""Radial kernels: a profile of the distance between two points."""

import math
from functools import cache

import numpy as np

from kdecore._kernels.catalogue import as_kernel, constants_of
from kdecore._kernels.functions import NORMAL, KernelFunction
from kdecore._kernels.product import ProductKernel

METRICS = ("manhattan", "euclidean", "chebyshev", "arc")  # in the order of src/radial.pxd
EXPONENTIAL = "exponential"  # the one profile that is not a kernel of the catalogue


def _function(profile: str) -> KernelFunction:
    return NORMAL if profile == EXPONENTIAL else constants_of(as_kernel(profile)).function


@cache
def _log_moment(profile: str, power: int) -> float:
    """That of the integral of r**power times the profile, scaled to 1 at 0, over r > 0."""
    if profile == EXPONENTIAL:
        return math.lgamma(power + 1)
    if profile == "gaussian":
        return math.lgamma((power + 1) / 2) + (power - 1) / 2 * math.log(2)
    # The integral of r**power (1 - r)**k is a beta function.
    function = _function(profile)
    betas = [1 / ((power + k + 1) * math.comb(power + k, k)) for k in range(function.packed.size)]
    (coefficients,) = function.polynomials
    return math.log(coefficients @ np.array(betas[: len(coefficients)]) / function.centre)


def log_volume(profile: str, d: int) -> float:
    """That of the profile's integral over d dimensions, under the Euclidean distance."""
    sphere = math.log(2) + d / 2 * math.log(math.pi) - math.lgamma(d / 2)
    return sphere + _log_moment(profile, d - 1)


def column_sd(profile: str, d: int) -> float:
    """The kernel's standard deviation along any one axis, at a bandwidth of 1."""
    return math.sqrt(math.exp(_log_moment(profile, d + 1) - _log_moment(profile, d - 1)) / d)


class RadialKernel(ProductKernel):
    """It takes a product's place in the direct sum and the tree. All axes have the same h."""

    def __init__(self, profile: str, metric: str, h: float, d: int) -> None:
        function = _function(profile)
        super().__init__([function] * d, [h] * d)
        self.packed_radial = 1 + METRICS.index(metric), profile == EXPONENTIAL
        self.log_centre = math.log(function.centre / function.height)  # of its compiled terms

    @property
    def cost(self) -> float:
        arcsine = 5 if METRICS[self.packed_radial[0] - 1] == "arc" else 0
        return 0.6 + 0.1 * self.d + self.functions[0].cost + arcsine
