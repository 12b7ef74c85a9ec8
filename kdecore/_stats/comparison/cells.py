"""Two samples' shares of common cells, and those shares as chance alone would make them.

The cells lie between pooled quantiles, so nothing depends on units, skewness or tails.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy import scipy

from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points, mesh
from kdecore._data.rows import in_memory
from kdecore._density.kernel_density import SumSettings
from kdecore._density.reflected import product_estimate
from kdecore._input.sample import LARGEST_VALUE, Sample
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Array, Floats
from kdecore._stats.bandwidth.column import GAUSSIAN

CELLS = {1: 256, 2: 32}  # on each axis: a thousand resamples of them take under 0.1 s
SAME_VALUE = 1e-6  # of the central spread: values this close differ only as float32 rounds them
MAX_PERMUTED = 10**9  # rows, which is NumPy's limit
POOLS = 512  # more rows or clusters are pooled at random, which keeps their variance
RIDGE_CORRELATION = 0.95  # of ranks: a ridge is then only a few cells wide
NEARBY = 0.02  # of the ranks: the sd of the window in which weights are compared
SCARCE = 0.5  # of its share. Counting smaller shortfalls made the test cautious under any weights.
SKETCH_TOL = 1e-7  # of a sketch's cdf; a cell's share of 1e9 rows has an error of 1e-6


class Cells(NamedTuple):
    """Arrays of shares have an axis for each column, after those for the sample and resample."""

    shares: Floats  # of each sample
    resampled: Floats  # of each sample, in resamples under which they do not differ
    pooled: Floats


def shared_cells(
    samples: Sequence[Dataset],
    clusters: Sequence[Array | None],
    size: int,
    rng: np.random.Generator,
) -> Cells:
    """`clusters` has a code for each row of a sample, or None if its rows are independent."""
    samples = _sheared(samples)
    edges = [_pooled_edges(samples, axis) for axis in range(samples[0].d)]
    blur = np.max([data.narrowest(NORMAL, SKETCH_TOL) for data in samples], axis=0)
    counts = np.array([_count(data, edges, blur) for data in samples])
    shape, counts = counts.shape[1:], counts.reshape(2, -1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    pooled = np.average(
        shares, axis=0, weights=list(map(_independent_units, samples, clusters, strict=True))
    )
    are_exchangeable = all(
        codes is None and not data.has_sampling_weights
        for data, codes in zip(samples, clusters, strict=True)
    )
    if are_exchangeable and not blur.any() and counts.sum() < MAX_PERMUTED:
        resampled = _permuted(np.rint(counts).astype(np.int64), size, rng)
    else:
        resampled = np.empty((2, size, len(pooled)))
        for out, data, codes, own in zip(resampled, samples, clusters, counts, strict=True):
            if codes is not None or (data.has_sampling_weights and data.has_rows):
                out[:] = _with_flipped_signs(data, codes, edges, pooled, size, rng)
                if data.has_sampling_weights:
                    out += _for_unseen_rows(data, edges, pooled.reshape(shape), size, rng)
            else:
                is_weighted = data.has_sampling_weights
                squares = _count(data.squared, edges, blur).ravel() if is_weighted else own
                out[:] = _drawn(own, squares, pooled, size, rng)
    return Cells(
        shares.reshape(2, *shape), resampled.reshape(2, size, *shape), pooled.reshape(shape)
    )


def _independent_units(data: Dataset, codes: Array | None) -> float:
    """Kish's effective number, of the rows or of their clusters."""
    if codes is None:
        return data.n_eff
    shares = np.bincount(codes, data.points().masses) / data.total
    return float(1 / np.square(shares).sum())


def _sheared(samples: Sequence[Dataset]) -> Sequence[Dataset]:
    """Two columns that nearly agree lie on a ridge, which only cells along it can cut across."""
    if samples[0].d == 1 or not all(data.has_rows and not data.bounded for data in samples):
        return samples
    some = np.hstack([data.subsample() for data in samples])
    spreads = np.ptp(np.quantile(some, [0.25, 0.75], axis=1), axis=0)
    if not spreads.all() or abs(r := scipy.stats.spearmanr(*some).statistic) < RIDGE_CORRELATION:
        return samples
    slope, sheared = math.copysign(spreads[1] / spreads[0], r), []
    for data in samples:
        (x, y), weights = data.points().x, data.points().weights
        values = np.array([x, y - slope * x])
        sheared.append(in_memory(Sample(values, data.axes, weights, data.weight_kind, data.runner)))
    return sheared


def _pooled_edges(samples: Sequence[Dataset], axis: int) -> BinEdges:
    """Each is midway between two values, so that no tie is split."""
    parts = []
    for data in samples:
        points = data.columns([axis]).statistics.points
        parts.append(Points(points.x, points.masses * (data.n_eff / data.total)))
    pooled = Points.join(parts).sorted()
    x, below = pooled.x[0], np.cumsum(pooled.masses) / pooled.masses.sum()
    low, high = x[np.searchsorted(below, [0.1, 0.9])]
    gaps = np.flatnonzero(np.diff(x) > SAME_VALUE * (high - low))
    wanted = np.linspace(0, 1, CELLS[samples[0].d] + 1)[1:-1]
    if len(gaps):  # of the gaps on either side of each quantile, the nearer
        gaps = gaps[np.unique(np.interp(wanted, below[gaps], range(len(gaps))).round().astype(int))]
    return BinEdges(np.array([-LARGEST_VALUE, *(x[gaps] / 2 + x[gaps + 1] / 2), LARGEST_VALUE]))


def _count(data: Dataset, edges: list[BinEdges], blur: Floats) -> Floats:
    """Where a sketch has moved its rows a little, both samples are blurred alike by more."""
    if not blur.any():
        points = data.positive_points()
        return count_rows(Sample(points.x, data.axes, points.weights, runner=data.runner), edges)
    estimate = product_estimate(data, SumSettings(GAUSSIAN, tol=SKETCH_TOL), blur.tolist())
    ends = [each.boundary for each in estimate.domains]
    cuts = [np.append(bins.edges[1:-1], end.high) for bins, end in zip(edges, ends, strict=True)]
    shares = estimate.cdf(mesh(cuts)).reshape([bins.size for bins in edges])
    for axis in range(data.d):
        shares = np.diff(shares, axis=axis, prepend=0)
    return data.total * shares.clip(0)


def _permuted(counts: Array, size: int, rng: np.random.Generator) -> Floats:
    """Shuffling the rows' labels is a hypergeometric draw of one sample's counts."""
    both, (n_first, n_second) = counts.sum(axis=0), counts.sum(axis=1)
    first = rng.multivariate_hypergeometric(both, n_first, size)
    return np.array([first / n_first, (both - first) / n_second])


def _with_flipped_signs(
    data: Dataset,
    codes: Array | None,
    edges: list[BinEdges],
    pooled: Floats,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    """The wild bootstrap: each cluster's or row's departure from `pooled` takes a random sign."""
    rows = data.rows("A test by cluster")
    codes = np.arange(rows.n) if codes is None else codes
    places = (rng.permutation(codes.max() + 1) % POOLS)[codes]
    for bins, x in zip(edges, rows.x, strict=True):
        places = places * bins.size + bins.find(x, data.runner)
    pools = min(codes.max() + 1, POOLS)
    shares = np.bincount(places, rows.masses / data.total, pools * len(pooled)).reshape(pools, -1)
    departures = shares - np.outer(shares.sum(axis=1), pooled)
    return pooled + rng.choice([-1.0, 1.0], (size, pools)) @ departures


def _for_unseen_rows(
    data: Dataset, edges: list[BinEdges], pooled: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """More noise where a sample is far short of its share, as heavy as its rows are nearby.

    Where weights are heavy, rows are rare. A sample that lacks them shows no sign of their noise.
    """
    exact = np.zeros(data.d)
    counts, squares = _count(data, edges, exact), _count(data.squared, edges, exact)
    widths = np.multiply(pooled.shape, NEARBY)
    counts, squares, expected = (
        scipy.ndimage.gaussian_filter(each, widths, truncate=1 / NEARBY)
        for each in (counts, squares, pooled * data.total)
    )
    heaviness = np.divide(squares, counts, out=np.zeros(counts.shape), where=counts > 0)
    sd = np.sqrt((expected - counts / SCARCE).clip(0) * heaviness).ravel() / data.total
    noise = rng.standard_normal((size, len(sd))) * sd
    return noise - np.outer(noise.sum(axis=1), pooled)


def _drawn(
    counts: Floats, squares: Floats, pooled: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """New rows from `pooled`, as heavy in each cell as the sample's own are there."""
    weights = np.full(len(counts), squares.sum() / counts.sum())
    is_seen = (counts > SKETCH_TOL * counts.sum()) & (squares > 0)
    weights[is_seen] = squares[is_seen] / counts[is_seen]
    expected = pooled * counts.sum() / weights
    drawn = weights * rng.multinomial(math.ceil(expected.sum()), expected / expected.sum(), size)
    return drawn / drawn.sum(axis=1, keepdims=True)
