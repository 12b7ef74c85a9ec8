"""Weighted points that stand for the rows, in blocks that lie close together."""

from collections.abc import Iterator

import numpy as np

from kdecore._data.points import Points, number_cells
from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.influence import Influence

BLOCK = 256  # cells that are drawn, cached and skipped together
QUERY_BLOCK = 128  # with BLOCK, it makes a table of 256 kB, which stays in cache
END_REFINEMENT = 4  # of the cells beside an end, where the kernel is about that much narrower


def local_order(x: Floats, reach: Floats) -> Array:
    """An order in which a run of (d, n) points lies close together: by strips, then along them."""
    with np.errstate(over="ignore"):
        return np.argsort(x[0]) if len(x) == 1 else np.lexsort([x[1], np.floor(x[0] / reach[0])])


def query_blocks(y: Floats, reach: Floats) -> Iterator[Array]:
    """The indices of the finite queries, a few neighbours at a time."""
    order = local_order(y, reach)
    order = order[np.isfinite(y[:, order]).all(axis=0)]
    return (order[start : start + QUERY_BLOCK] for start in range(0, len(order), QUERY_BLOCK))


def group_points(points: Points, steps: Floats, influence: Influence) -> tuple[Points, Array]:
    """The centre of mass of the points in each cell, finer beside an end, and each point's cell."""
    with np.errstate(over="ignore"):
        keys = np.floor(points.x / steps[:, None])
        for axis in influence.end_kernels:
            x, step = points.x[axis], steps[axis]
            finer = influence.is_beside_end(axis, x, step)
            keys[axis] *= END_REFINEMENT
            keys[axis, finer] = np.floor(x[finer] / step * END_REFINEMENT)
    labels, members = number_cells(keys)
    masses, first = np.bincount(labels, points.masses).astype(float), points.x[:, members]
    # Offsets from a member lose no digits.
    offsets = (points.x - first.take(labels, axis=1)) * points.masses
    return Points(first + [np.bincount(labels, row) for row in offsets] / masses, masses), labels


class ResamplingCells:
    """The weighted points whose masses a bootstrap redraws, with neighbours in the same block.

    `order` gives their places among the points that were passed in.
    """

    def __init__(self, points: Points, influence: Influence) -> None:
        self.influence, self.order = influence, local_order(points.x, influence.reach)
        self.x, self.masses = points.x.take(self.order, axis=1), points.masses[self.order]
        self.starts = np.arange(0, points.n, BLOCK)
        self._low = np.minimum.reduceat(self.x, self.starts, axis=1)
        self._high = np.maximum.reduceat(self.x, self.starts, axis=1)

    def near(self, y: Floats) -> list[int]:
        """The blocks that can reach any of these points."""
        near = np.ones(len(self.starts), bool)
        boundaries = self.influence.density.data.boundaries
        for axis, reach in enumerate(self.influence.reach):
            near &= boundaries[axis].within_reach(y[axis], self._low[axis], self._high[axis], reach)
        return np.flatnonzero(near).tolist()

    def tables(self, y: Floats) -> Iterator[tuple[int, Floats]]:
        """Each block within reach, and its cells' influence at the points."""
        table = self.influence.tabulator(y)
        return ((j, table(self.x[:, block_slice(j)])) for j in self.near(y))


def block_slice(block: int) -> slice:
    return slice(block * BLOCK, (block + 1) * BLOCK)
