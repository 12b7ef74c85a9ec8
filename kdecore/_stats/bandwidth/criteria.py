"""What the rules estimate and minimise, for any number of columns."""

import math
from collections.abc import Sequence
from functools import cache

from kdecore._data.dataset import Dataset
from kdecore._kernels.catalogue import Kernel, KernelConstants, constants_of, normal_roughness
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._sums.leave_out import mean_log_left_out
from kdecore._sums.pairs import PairSums, Widths
from kdecore._sums.problem import Method


def psi(pairs: PairSums, orders: Sequence[int], g: Widths) -> float:
    """Estimate the integral of f times its derivative of these orders, with pilot bandwidths g."""
    return pairs.mean(list(map(NORMAL.derivative, orders)), g) / math.prod(
        map(pow, g, orders, strict=True)
    )


def amise(kernel: KernelConstants, n: float, h: Widths, roughness: float) -> float:
    """The asymptotic mean integrated squared error.

    `roughness` is the integral of the square of the sum over columns of h**r times the density's
    r-th derivative, for a kernel of order r.
    """
    variance = kernel.roughness ** len(h) / (n * math.prod(h))
    return variance + (kernel.leading_moment / math.factorial(kernel.order)) ** 2 * roughness


def normal_factor(kernel: Kernel, d: int, n: float) -> float:
    """The normal reference: the h that minimises the AMISE on n standard normal rows."""
    constants = constants_of(kernel)
    return _normal_constant(constants, d) * n ** (-1 / (2 * constants.order + d))


@cache
def _normal_constant(kernel: KernelConstants, d: int) -> float:
    order, r0 = kernel.order, normal_roughness(0)
    roughness = normal_roughness(order) + (d - 1) * normal_roughness(order // 2) ** 2 / r0
    log_other_columns = (d - 1) * math.log(kernel.roughness / r0)  # the power could overflow
    log_power = log_other_columns + math.log(kernel.amise_constant / roughness)
    return math.exp(log_power / (2 * order + d))


def unbiased_cv(pairs: PairSums, kernel: Kernel, h: Widths, tied_share: float = 0) -> float:
    """Estimate the integrated squared error at h, up to a constant."""
    constants, d = constants_of(kernel), len(h)
    square = pairs.mean([constants.convolved] * d, h)
    return square - 2 * pairs.mean_off_diagonal([constants.function] * d, h, tied_share)


def biased_cv(pairs: PairSums, h: float) -> float:
    """Scott and Terrell (1987): a Gaussian's AMISE, with R(f'') estimated off the diagonal."""
    others = pairs.mean_off_diagonal([NORMAL.derivative(4)], [math.sqrt(2) * h])
    # psi divides by the pilot's fourth power, which is 4 * h**4.
    return amise(constants_of(GAUSSIAN), pairs.n, [h], (1 - 1 / pairs.n) * others / 4)


def likelihood_cv(data: Dataset, kernel: Kernel, h: Floats, method: Method) -> float:
    """Minus the mean leave-one-out log density, with h in the data's units."""
    if kernel.order > 2:
        raise ValueError(
            f"lcv takes the log of the density, which a kernel of order {kernel.order} "
            'can make negative. Use "ucv", or a kernel of order 2.'
        )
    return -mean_log_left_out(data, constants_of(kernel).function, h, method)
