"""Sums of a product kernel over points, pair by pair: at queries, and among the points."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kdecore import _native
from kdecore._data.points import Points
from kdecore._kernels.product import ProductKernel
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

QUERY_BATCH = 128  # queries that the compiled loop takes together


@dataclass(frozen=True)
class KDTree:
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
    may_round: bool = False,
) -> tuple[Floats, Floats]:
    """Sum a product over points at (d, m) queries, none of them NaN.

    A tree skips points beyond `reach` bandwidths, or those that change a sum by under the
    relative `error`. Returns s and t, the sums being s * exp(-t); t is 0 unless `shifted`.
    If it `may_round`, the sums need only ten digits.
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
            may_round,
            *product.packed_radial,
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
    return math.fsum(runner.map(work, points.n, product.cost * points.n / 2, max_chunk=QUERY_BATCH))
