"""Weighted points, and direct sums over them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._kernels.functions import ProductKernel
from kdecore._native.arrays import Array, Floats, contiguous, lazy
from kdecore._native.threads import Runner

QUERY_BATCH = 128  # queries that the compiled loop takes together


class Points:
    """Finite points as a contiguous (d, n) array, with weights or None for all ones."""

    def __init__(self, x: Array, weights: Floats | None = None, ordered: bool = False) -> None:
        self.x, self.weights = contiguous(x), weights
        self.d, self.n = x.shape
        self.ordered = ordered  # one column, known to ascend

    @lazy
    def total(self) -> float:
        return float(self.n if self.weights is None else self.weights.sum())

    @lazy
    def extent(self) -> tuple[list[float], list[float]]:
        if self.ordered:
            return [self.x.item(0)], [self.x.item(-1)]
        lows, highs = zip(*map(_native.binning.extent, self.x), strict=True)
        return list(lows), list(highs)

    @property
    def masses(self) -> Floats:
        return np.ones(self.n) if self.weights is None else self.weights

    def take(self, index: Array, ordered: bool = False) -> Points:
        weights = None if self.weights is None else self.weights[index]
        return Points(self.x.take(index, axis=1), weights, ordered)

    def where(self, keep: Array) -> Points:
        return self.take(np.flatnonzero(keep), self.ordered)

    def sorted(self) -> Points:
        """The points of one column, in ascending order."""
        return self if self.ordered else self._sorted

    @lazy
    def _sorted(self) -> Points:
        if self.weights is None:
            return Points(np.sort(self.x), ordered=True)
        return self.take(np.argsort(self.x[0]), ordered=True)

    @staticmethod
    def join(parts: list[Points]) -> Points:
        if len(parts) == 1:
            return parts[0]
        plain = all(part.weights is None for part in parts)
        weights = None if plain else np.concatenate([part.masses for part in parts])
        return Points(np.concatenate([part.x for part in parts], axis=1), weights)

    def part(self, rows: slice) -> tuple[Floats, Floats | None]:
        return self.x[:, rows], None if self.weights is None else self.weights[rows]


class KDTree(NamedTuple):
    """Points in the order of a k-d tree's leaves, with each node's box and mass."""

    points: Points
    boxes: Floats | None = None  # None: no tree, so every point is visited
    masses: Floats | None = None
    leaf_size: int = 0


def build_tree(points: Points, h: Floats, runner: Runner) -> KDTree:
    # With more axes fewer leaves can be skipped, so longer ones pay.
    leaf_size = 64 if points.d < 3 else 128 if points.d < 5 else 256
    leaves = 1 << ((points.n - 1) // leaf_size).bit_length()
    if points.d == 1:
        points = points.sorted()
    else:
        x, order, keys = points.x, np.arange(points.n), np.empty(points.n)
        size = leaves * leaf_size

        def split(nodes: slice) -> None:
            rows = slice(nodes.start * size, nodes.stop * size)
            _native.tree.split(x, h, order[rows], keys[rows], size)

        while size > leaf_size:
            runner.map(split, -(-points.n // size), 5 * size)
            size //= 2
        points = points.take(order)
    boxes, masses = np.empty((2 * leaves, 2, points.d)), np.empty(2 * leaves)
    _native.tree.bound(points.x, points.weights, leaf_size, boxes, masses)
    return KDTree(points, boxes, masses, leaf_size)


class LeftOut(NamedTuple):
    """For each query, a place (d, m) and the weight to take from the points that lie there."""

    at: Floats
    weights: Floats


def sum_at(
    tree: KDTree,
    product: ProductKernel,
    queries: Floats,
    runner: Runner,
    *,
    reach: float = math.inf,
    error: float = 0.0,
    shifted: bool = False,
    left_out: LeftOut | None = None,
) -> tuple[Floats, Floats]:
    """Sum a product over points at (d, m) queries, none of them NaN.

    A tree skips points beyond `reach` bandwidths, or those that change a sum by under the
    relative `error`. Returns s and t, the sums being s * exp(-t); t is 0 unless `shifted`.
    """
    points, m = tree.points, queries.shape[1]
    out = np.empty(m)
    shifts = np.zeros(m)
    slack = -math.log(error) if error else 0.0

    def work(rows: slice) -> None:
        _native.direct.sums(
            points.x,
            points.weights,
            product.packed,
            product.packed_images,
            product.h,
            np.ascontiguousarray(queries[:, rows].T),
            out[rows],
            shifts[rows] if shifted else None,
            None if left_out is None else np.ascontiguousarray(left_out.at[:, rows].T),
            None if left_out is None else left_out.weights[rows],
            tree.boxes,
            tree.masses,
            tree.leaf_size,
            reach * reach,
            slack,
        )

    # A tree's cost is not known beforehand: assume the worst, but not past whole batches.
    cost = 50 + points.n * product.cost
    runner.map(work, m, cost if tree.boxes is None else min(cost, max(4e4, cost / 16)))
    return out, shifts


def sum_over_pairs(points: Points, product: ProductKernel, runner: Runner) -> float:
    """Sum an even product over all pairs i < j."""

    def work(rows: slice) -> float:
        at = np.ascontiguousarray(points.x[:, rows].T)
        return _native.direct.pair_sum(
            points.x,
            points.weights,
            product.packed,
            product.packed_images,
            product.h,
            at,
            rows.start,
        )

    # Early rows have the most partners, so short chunks share the work more evenly.
    return math.fsum(runner.map(work, points.n, product.cost * points.n / 2, most=QUERY_BATCH))


def sum_on_grid(
    points: Points, product: ProductKernel, axes: list[Floats], reach: float, runner: Runner
) -> Floats:
    """Sum an even product on an even grid, adding each point to the nodes within reach."""
    sizes = np.array([len(axis) for axis in axes], dtype=np.intp)
    nodes = int(sizes.prod())
    padded = np.zeros((len(axes), sizes.max() + 8))
    for row, axis in zip(padded, axes, strict=True):
        row[: len(axis)] = axis

    def start() -> tuple[Floats, Floats]:
        return np.empty_like(padded), np.zeros(nodes + 8)

    def work(state: tuple[Floats, Floats], rows: slice) -> None:
        x, weights = points.part(rows)
        _native.direct.scatter(
            np.ascontiguousarray(x),
            weights,
            product.packed,
            product.packed_images,
            product.h,
            reach,
            padded,
            sizes,
            *state,
        )

    states = runner.fold(start, work, points.n, scatter_cost(product, axes, reach), 4 * nodes)
    return add_up([grid for _, grid in states])[:nodes].reshape(sizes)


def mesh(axes: list[Floats]) -> Floats:
    """The nodes of a grid as (d, m) queries, the last axis varying fastest."""
    nodes = np.empty((len(axes), *map(len, axes)))
    for row, axis in zip(nodes, np.meshgrid(*axes, indexing="ij", sparse=True), strict=True):
        row[...] = axis
    return nodes.reshape(len(axes), -1)


def number_cells(keys: Floats) -> tuple[Array, Array]:
    """Number the distinct columns of (d, n) whole numbers: each one's number, and one of each."""
    n = keys.shape[1]
    labels, size = np.zeros(n, np.intp), 1
    for axis, row in enumerate(keys if n else ()):
        low, high = _native.binning.extent(np.ascontiguousarray(row))
        ranks = (
            (row - low).astype(np.intp)
            if high - low < n
            else np.unique(row, return_inverse=True)[1]
        )
        width = int(ranks.max()) + 1
        labels, size = labels * width + ranks if axis else ranks, size * width
        if axis == len(keys) - 1 or size > n:  # close the gaps; few keys need no sort
            if size < 8 * n:
                labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
            else:
                labels = np.unique(labels, return_inverse=True)[1]
            size = int(labels.max()) + 1
    members = np.empty(size if n else 0, np.intp)
    members[labels] = np.arange(n)
    return labels, members


def scatter_cost(product: ProductKernel, axes: list[Floats], reach: float) -> float:
    """Rough nanoseconds that `sum_on_grid` takes for each point."""
    spans = [
        min(len(axis), 2 * reach * h * (len(axis) - 1) / (axis.item(-1) - axis.item(0)))
        for axis, h in zip(axes, product.h.tolist(), strict=True)
    ]
    return 20 * product.d + sum(spans) + math.prod(spans[:-1]) * (1.5 + spans[-1] / 8)


def add_up(parts: list[Floats]) -> Floats:
    """Add the threads' arrays into the first, in a fixed order."""
    for part in parts[1:]:
        parts[0] += part
    return parts[0]


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that a vector's store never straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 7)
    start = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[start : start + size].reshape(shape)
