"""Two columns reduced to tiles of a lattice, with the rows of sparse regions kept as they are.

A tile is SIDE cells square, with its corner at key * SIDE * step. Its node j lies j - 3 steps
from that corner, and holds the rows' weights times a B-spline of order 8. Steps are powers of two,
and a coarser spline is a sum of finer ones, so tiles coarsen and merge exactly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kdecore._data.points import Points, number_cells
from kdecore._data.scatter import scatter
from kdecore._input.axes import strided_subsample
from kdecore._kernels.splines import SPLINE_ORDER, spline_prefilter
from kdecore._native.arrays import Array, Floats, contiguous
from kdecore._native.filters import correlate
from kdecore._native.threads import SERIAL, Runner

TILE_SIDE = 32  # a trade: small tiles overlap more, and large ones hold more empty nodes
TILE_NODES = TILE_SIDE + SPLINE_ORDER
MIN_TILE_ROWS = TILE_NODES**2 // 3  # rows that take as much memory as their tile would
MAX_DOUBLINGS = 1074 + 1023  # take float64's least power of two to its greatest


def doublings(axes: int = 1) -> Iterator[int]:
    """The turns of a loop that doubles the step of one axis at a time. Running out is an error."""
    yield from range(axes * MAX_DOUBLINGS + 1)
    raise RuntimeError(
        "No step within the range of float64 is coarse enough for this sketch. Rescale the data, "
        "or use them in memory."
    )


def _coarsening_matrix(parity: int) -> Floats:
    """From a tile's nodes to those of its parent, which has twice the step.

    The binomial weights are those of the B-spline's two-scale relation.
    """
    nodes, order = np.arange(TILE_NODES), SPLINE_ORDER
    offsets = TILE_SIDE * parity + nodes - 2 * nodes[:, None] + order - 1
    mask = np.array([math.comb(order, k) for k in range(order + 1)]) / 2 ** (order - 1)
    return np.where((offsets >= 0) & (offsets <= SPLINE_ORDER), mask.take(offsets, mode="clip"), 0)


@dataclass(frozen=True)
class SparseGrid2D:
    """Each layer is a weighting of the same rows."""

    step: Floats  # (2,)
    keys: Floats  # (2, tiles)
    nodes: Floats  # (layers, tiles, TILE_NODES, TILE_NODES)
    loose: Floats  # (2 + layers, rows): the values, then the weights

    def __setstate__(self, arrays: dict[str, Floats]) -> None:
        """They are aligned for the same reason as in `MomentBins`."""
        vars(self).update({name: contiguous(array) for name, array in arrays.items()})

    @staticmethod
    def of_rows(loose: Floats, step: Floats) -> SparseGrid2D:
        return SparseGrid2D(
            step, np.empty((2, 0)), np.empty((len(loose) - 2, 0, TILE_NODES, TILE_NODES)), loose
        )

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.nodes.nbytes + self.loose.nbytes

    def _with(self, keys: Floats, parts: list[Floats]) -> SparseGrid2D:
        """With these tiles in place of its own, added up where they share a key."""
        labels, first = number_cells(keys)
        nodes, start = np.zeros((len(self.nodes), len(first), TILE_NODES, TILE_NODES)), 0
        for part in parts:
            for tile in range(part.shape[1]):
                nodes[:, labels[start + tile]] += part[:, tile]
            start += part.shape[1]
        return replace(self, keys=keys[:, first], nodes=nodes)

    def coarsen(self, step: Floats) -> SparseGrid2D:
        """At these steps, or at its own where they are coarser."""
        tiles = self
        for axis in (0, 1):
            for _ in doublings():
                if not tiles.keys.size or tiles.step[axis] >= step[axis]:
                    break
                keys, nodes = tiles.keys.copy(), np.empty_like(tiles.nodes)
                keys[axis], parities = np.divmod(keys[axis], 2)
                for parity in (0, 1):
                    part, matrix = tiles.nodes[:, parities == parity], _coarsening_matrix(parity)
                    nodes[:, parities == parity] = part @ matrix.T if axis else matrix @ part
                doubled = tiles.step.copy()
                doubled[axis] *= 2
                tiles = replace(tiles._with(keys, [nodes]), step=doubled)
        return replace(tiles, step=np.maximum(tiles.step, step))

    def merge(self, other: SparseGrid2D) -> SparseGrid2D:
        one, two = self.coarsen(other.step), other.coarsen(self.step)
        if not one.keys.size:
            one, two = two, one
        if two.keys.size:
            one = one._with(np.hstack([one.keys, two.keys]), [one.nodes, two.nodes])
        return replace(one, loose=np.hstack([one.loose, two.loose]))

    def settle(self, runner: Runner) -> SparseGrid2D:
        """Scatter the loose rows that lie in a tile, or that are enough to fill a new one."""
        return self._without_repeats()._scatter_loose(runner)

    def _without_repeats(self) -> SparseGrid2D:
        """Equal loose rows become one, if about 1% of a subsample are repeats."""
        subsample = strided_subsample(self.loose[:2], 4096)
        if len(np.unique(subsample[0] + 1j * subsample[1])) > 0.99 * subsample.shape[1] - 1:
            return self
        ranks = [np.unique(row, return_inverse=True)[1] for row in self.loose[:2]]
        labels, first = number_cells(np.array(ranks, dtype=float))
        weights = [np.bincount(labels, layer) for layer in self.loose[2:]]
        return replace(self, loose=np.vstack([self.loose[:2, first], *weights]))

    def _scatter_loose(self, runner: Runner) -> SparseGrid2D:
        old = self.keys.shape[1]
        with np.errstate(over="ignore"):
            steps = self.loose[:2] / self.step[:, None]
        keys = np.empty((2, old + steps.shape[1]))
        keys[:, :old] = self.keys
        np.floor(steps / TILE_SIDE, out=keys[:, old:])
        labels, first = number_cells(keys)
        filled = np.bincount(labels) >= MIN_TILE_ROWS
        filled[labels[:old]] = True
        filled &= np.isfinite(keys[:, first]).all(axis=0)
        if not (taken := filled[labels[old:]]).any():
            return self
        places, count = np.cumsum(filled) - 1, int(filled.sum())
        # The tiles are stacked into one lattice, and each row is moved to its tile's place there.
        with np.errstate(invalid="ignore"):
            steps -= keys[:, old:] * TILE_SIDE
        steps[0] += np.where(filled, places * TILE_NODES, np.nan)[labels[old:]]
        shape, origin, unit = [count * TILE_NODES, TILE_NODES], np.zeros(2), np.ones(2)
        nodes = np.stack(
            [scatter(Points(steps, w), origin, unit, shape, runner) for w in self.loose[2:]]
        )
        nodes = nodes.reshape(-1, count, TILE_NODES, TILE_NODES)
        nodes[:, places[labels[:old]]] += self.nodes
        return SparseGrid2D(
            self.step, keys[:, first[filled]], nodes, self.loose.compress(~taken, axis=1)
        )

    def loose_points(self, layer: int) -> Points:
        return Points(self.loose[:2], self.loose[2 + layer])

    def node_points(self, layer: int, prefiltered: bool) -> Points:
        """The nodes with mass. If `prefiltered`, the smoothing is undone and some are negative."""
        nodes, support, first = self.nodes[layer], self.nodes[0], 1 - SPLINE_ORDER // 2
        if prefiltered and len(nodes):
            taps = spline_prefilter(SPLINE_ORDER)
            nodes = np.pad(nodes, [(0, 0), *[(len(taps) - 1,) * 2] * 2])
            support = nodes = correlate(correlate(nodes, taps, 1, SERIAL), taps, 2, SERIAL)
            first -= len(taps) // 2
        tile, *offsets = np.nonzero(support)
        index: Array = self.keys[:, tile] * TILE_SIDE + (np.array(offsets) + first)
        labels, kept = number_cells(index)  # neighbouring tiles overlap
        masses = np.bincount(labels, nodes[support != 0], len(kept)).astype(float)
        return Points(index[:, kept] * self.step[:, None], masses)
