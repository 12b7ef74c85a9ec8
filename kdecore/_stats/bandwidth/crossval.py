"""Cross-validation: the criteria, and where to look for their minima."""

import math
from functools import partial

import numpy as np

from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import NORMAL
from kdecore._stats.bandwidth.column import GAUSSIAN, OVERSMOOTHED, Column
from kdecore._stats.bandwidth.search import STRIDE, Function, local_minima
from kdecore._sums.leave_out import mean_log_left_out


def unbiased(column: Column, h: float, tied_share: float = 0) -> float:
    """Estimate the integrated squared error at h, up to a constant."""
    pairs, kernel = column.pairs, constants_of(column.kernel)
    return pairs.mean(kernel.convolved, h) - 2 * pairs.mean_off_diagonal(
        kernel.function, h, tied_share
    )


def untied(column: Column, h: float) -> float:
    """`unbiased` with tied pairs left out of the second sum."""
    return unbiased(column, h, column.statistics.tied_share)


def biased(column: Column, h: float) -> float:
    """Scott and Terrell (1987): a Gaussian's AMISE, its curvature estimated off the diagonal."""
    others = column.pairs.mean_off_diagonal(NORMAL.derivative(4), math.sqrt(2) * h)
    return GAUSSIAN.roughness / (column.n * h) + others * (1 - 1 / column.n) / 16


def likelihood(column: Column, h: float) -> float:
    """Minus the mean leave-one-out log density."""
    if column.kernel.order > 2:
        raise ValueError(
            f"lcv takes the log of the density, which a kernel of order {column.kernel.order} "
            'can make negative. Use "ucv", or a kernel of order 2.'
        )
    shape = constants_of(column.kernel).function
    mean = mean_log_left_out(column.data, shape, np.array([h * column.unit]), column.method)
    return -mean - math.log(column.unit)


def _minimum(column: Column, criterion: Function, top: float) -> float | None:
    """The widest minimum, since ties add false ones below it.

    The lowest is taken if the caller says that nothing was rounded, and under a compact kernel,
    whose kinks add shallow minima everywhere.
    """
    floor = column.kernel_floor
    if column.resolution == 0 or (column.kernel.support == 1 and not column.step):
        minima = local_minima(criterion, top, floor, 0.1 * column.widest * column.to_kernel)
        return min(minima, default=(None, None))[1]
    usual = 1.3 * column.widest * column.to_kernel
    return next(local_minima(criterion, top, floor, usual=usual), (None, None))[1]


def minimise_unbiased(column: Column) -> float | None:
    return _minimum(column, partial(unbiased, column), 4 * column.widest * column.to_kernel)


def minimise_untied(column: Column) -> float | None:
    return _minimum(column, partial(untied, column), 4 * column.widest * column.to_kernel)


def minimise_biased(column: Column) -> float | None:
    """The lowest interior minimum up to the oversmoothed bandwidth: far beyond, it tends to 0."""
    if column.floor > column.widest / 2:
        return None
    minima = local_minima(partial(biased, column), column.widest, column.floor, column.widest / 10)
    return min(minima, default=(None, None))[1]


def maximise_likelihood(column: Column) -> float | None:
    criterion = partial(likelihood, column)
    top = 2 * OVERSMOOTHED * column.statistics.sd / column.unit * column.n**-0.2 * column.to_kernel
    widest = 8 * column.to_kernel * column.statistics.range / column.unit
    for _ in range(math.ceil(math.log2(widest / top))):  # an outlier asks for a very wide kernel
        if criterion(top * STRIDE) > criterion(top):
            break
        top *= 2
    return _minimum(column, criterion, top * STRIDE)
