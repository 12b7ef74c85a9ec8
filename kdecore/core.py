"""The compiled kernels, on plain arrays: direct sums, binning, convolution and pair sums.

Every argument is checked. Data are (n,) or (n, d). Sums are plain: nothing is divided by n, by
the total weight or by the bandwidth.
"""

# mypy: allow-redefinition
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kdecore import _native
from kdecore._api.types import KernelLike, PerColumn, Queries, Table, Value
from kdecore._data.points import Points
from kdecore._data.scatter import scatter
from kdecore._input.align import align_to_labels
from kdecore._input.arguments import per_column
from kdecore._input.axes import as_array, column_names
from kdecore._input.checks import (
    MAX_GRID_POINTS,
    check_bandwidth,
    check_choice,
    check_int,
    check_number,
    read_runner,
)
from kdecore._input.queries import read_queries
from kdecore._input.reading import read_sample
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import as_kernel, constants_of
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.product import ProductKernel
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Floats, contiguous
from kdecore._native.filters import convolve_vectors
from kdecore._sums.near_sums import KDTree, sum_at, sum_over_pairs

__all__ = ["bin_counts", "build", "convolve", "direct_sum", "pair_sums"]
_ORDERS = {"nearest": 1, "linear": 2, "cubic": 4}


def build() -> str:
    """Name the build of the compiled loops that is in use.

    The fastest that the processor runs is chosen at import, unless the environment variable
    KDECORE_BUILD names another.

    Returns
    -------
    str
        "baseline", "avx2" or "avx512".
    """
    return _native.active


def _vector(values: ArrayLike, name: str) -> Floats:
    array = as_array(values, name)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} has shape {array.shape}. Pass a vector that is not empty.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has NaN or infinite values. Remove or replace them.")
    return contiguous(array)


def _points(data: Table, weights: ArrayLike | None) -> tuple[Sample, Points]:
    sample = read_sample(data)
    sample.scan()
    weights = align_to_labels(weights, sample.provenance.row_index, sample.n_rows, "weights")
    masses = None if weights is None else _vector(weights, "weights")
    if masses is not None and len(masses) != sample.n_rows:
        raise ValueError(
            f"There are {len(masses):,} weights for {sample.n_rows:,} rows. Match them."
        )
    return sample, Points(sample.values, masses)


def _product(shape: KernelFunction, bandwidth: Any, sample: Sample) -> ProductKernel:
    bandwidths = per_column("bandwidth", bandwidth, column_names(sample.axes))
    return ProductKernel([shape] * sample.d, [check_bandwidth(h) for h in bandwidths])


def direct_sum(
    data: Table,
    x: Queries,
    bandwidth: PerColumn[float],
    kernel: KernelLike = "gaussian",
    *,
    weights: ArrayLike | None = None,
    workers: int | None = None,
) -> Floats:
    """Sum weights[i] * K((x - data[i]) / bandwidth) over all rows i, at each point of x.

    Parameters
    ----------
    data
        The rows, of shape (n,) or (n, d). With d columns, K is the product of d kernels.
    x
        As for `KDE.pdf`.
    bandwidth
        A positive number, for all columns or for each.
    kernel, workers
        As for `KDE`.
    weights
        A finite factor for each row, which may be negative. None gives every row 1.

    Returns
    -------
    ndarray
        The sum at each point. It is not divided by n, the total weight or the bandwidth.

    Raises
    ------
    ValueError
        If the data or the weights are empty or not finite, or their lengths differ.

    Examples
    --------
    >>> direct_sum([0, 1], [0, 0.5, 3], 2, "triangular")
    array([1.5, 1.5, 0. ])
    """
    sample, points = _points(data, weights)
    product = _product(constants_of(as_kernel(kernel)).function, bandwidth, sample)
    queries, shape = read_queries(x, sample.axes)
    sums, _ = sum_at(KDTree(points), product, queries, read_runner(workers))
    sums[np.isnan(queries).any(axis=0)] = np.nan
    return (sums * product.height).reshape(shape)[()]


def pair_sums(
    data: Table,
    bandwidth: PerColumn[float],
    kernel: KernelLike = "gaussian",
    *,
    weights: ArrayLike | None = None,
    workers: int | None = None,
) -> tuple[float, float]:
    """Sum K, and its self-convolution, over all ordered pairs of different rows.

    Each term is weights[i] * weights[j] * K((data[i] - data[j]) / bandwidth), for i != j. These are
    the two double sums of cross-validation. They take O(n**2) time and O(n) memory.

    Parameters
    ----------
    data, bandwidth, kernel, weights, workers
        As for `direct_sum`.

    Returns
    -------
    tuple of float
        The sum of K, and the sum of its self-convolution.

    Raises
    ------
    ValueError
        As for `direct_sum`.

    Examples
    --------
    >>> [round(total, 12) for total in pair_sums([0, 1], 2, "uniform")]
    [1.0, 0.75]
    """
    sample, points = _points(data, weights)
    shapes, runner = constants_of(as_kernel(kernel)), read_runner(workers)

    def total(shape: KernelFunction) -> float:
        product = _product(shape, bandwidth, sample)
        return 2 * product.height * sum_over_pairs(points, product, runner)

    return total(shapes.function), total(shapes.convolved)


def bin_counts(
    data: Table,
    low: PerColumn[Value],
    high: PerColumn[Value],
    size: PerColumn[int],
    method: Literal["nearest", "linear", "cubic"] = "linear",
    *,
    weights: ArrayLike | None = None,
    workers: int | None = None,
) -> Floats:
    """Share each row's weight among the nodes `linspace(low, high, size)`, in up to 3 dimensions.

    Shares that belong to nodes beyond the ends are not returned, so leave room to keep the whole
    weight.

    Parameters
    ----------
    data, weights, workers
        As for `direct_sum`.
    low, high
        The first and the last node, for all columns or for each.
    size
        The number of nodes, which is at least 2, for all columns or for each.
    method
        "nearest", "linear" or "cubic", which share by B-splines of order 1, 2 and 4.

    Returns
    -------
    ndarray
        The weight at each node, with an axis for each column.

    Raises
    ------
    ValueError
        If there are over three columns or over 2**27 nodes, or `high` is not above `low`.

    Examples
    --------
    >>> bin_counts([0.25, 2], 0, 2, 3)
    array([0.75, 0.25, 1.  ])
    """
    order = _ORDERS[check_choice("method", method, _ORDERS)]
    sample, points = _points(data, weights)
    d, names = points.d, column_names(sample.axes)
    if d > 3:
        raise ValueError(f"The data have {d} columns. Binning takes at most 3.")
    sizes = [check_int("size", n, 2) for n in per_column("size", size, names)]
    check_int("The number of nodes", math.prod(sizes), 2, MAX_GRID_POINTS)
    lows, highs = (
        np.array(
            [
                check_number(name, axis.encode(end, name))
                for axis, end in zip(sample.axes, per_column(name, ends, names), strict=True)
            ]
        )
        for name, ends in (("low", low), ("high", high))
    )
    steps = (highs / 2 - lows / 2) / (np.array(sizes) - 1) * 2 if (lows < highs).all() else lows * 0
    if not ((steps > 1e-300) & (steps < 1e300)).all():
        raise ValueError(f"low is {low!r} and high is {high!r}. Pass a high that is above low.")
    pad = order - 1  # nodes beyond each end that a point can share with the grid's own
    shape = [n + 2 * pad for n in sizes]
    shape[-1] += SPLINE_ORDER - order
    lattice = scatter(points, lows, steps, shape, read_runner(workers), order / 2, order)
    return lattice[tuple(slice(pad, pad + n) for n in sizes)].copy()


def convolve(
    signal: ArrayLike,
    taps: ArrayLike,
    method: Literal["auto", "direct", "fft"] = "auto",
    *,
    workers: int | None = None,
) -> Floats:
    """Convolve two vectors in full, as `numpy.convolve` does.

    Parameters
    ----------
    signal, taps
        The vectors.
    method
        "direct" keeps small values accurate. "fft" leaves noise of 1e-16 of the largest value, and
        is faster for long taps. "auto" takes the faster of the two.
    workers
        As for `KDE`.

    Returns
    -------
    ndarray
        The convolution, of length `len(signal) + len(taps) - 1`.

    Raises
    ------
    ValueError
        If either is empty, is not a vector, or has values that are not finite.

    Examples
    --------
    >>> convolve([1, 2, 3], [1, 1])
    array([1., 3., 5., 3.])
    """
    method = check_choice("method", method, ("auto", "direct", "fft"))
    vectors = _vector(signal, "signal"), _vector(taps, "taps")
    return convolve_vectors(*vectors, read_runner(workers), method)
