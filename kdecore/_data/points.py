"""Weighted points, and the few operations on arrays of them that several modules share."""

import math
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from kdecore import _native
from kdecore._input.box import Box
from kdecore._native.arrays import Array, Floats, contiguous


class Points:
    """Finite points as a contiguous (d, n) array, with weights or None for all ones."""

    def __init__(
        self,
        x: Array,
        weights: Floats | None = None,
        ordered: bool = False,
        extent: Box | None = None,
    ) -> None:
        self.x, self.weights = contiguous(x), weights
        self.d, self.n = x.shape
        self.ordered = ordered  # one column, known to ascend
        self._extent = extent

    @property
    def extent(self) -> Box:
        if self._extent is None and self.ordered:
            self._extent = Box([self.x.item(0)], [self.x.item(-1)])
        elif self._extent is None:
            lows, highs = zip(*map(_native.binning.extent, self.x), strict=True)
            self._extent = Box(list(lows), list(highs))
        return self._extent

    @cached_property
    def trees(self) -> WeakValueDictionary[tuple[float, ...], Any]:
        """By bandwidths, the trees on these points that some sum still keeps."""
        return WeakValueDictionary()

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

    @cached_property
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
        if high - low < n:
            ranks = (row - low).astype(np.intp)
        else:
            ranks = np.unique(row, return_inverse=True)[1]
        width = int(ranks.max()) + 1
        labels = ranks if axis == 0 else labels * width + ranks
        size *= width
        if axis == len(keys) - 1 or size > n:  # close the gaps; few keys need no sort
            if size < 8 * n:
                labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
            else:
                labels = np.unique(labels, return_inverse=True)[1]
            size = int(labels.max()) + 1
    members = np.empty(size if n else 0, np.intp)
    members[labels] = np.arange(n)
    return labels, members


def add_up(parts: list[Floats]) -> Floats:
    """Add the threads' arrays into the first, in a fixed order."""
    for part in parts[1:]:
        parts[0] += part
    return parts[0]


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that a vector's store never straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 7)  # a line is 64 bytes, or 8 values
    start = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[start : start + size].reshape(shape)
