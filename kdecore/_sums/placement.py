"""Where to put a lattice that cannot cover all of the data."""

import math

import numpy as np

from kdecore._data.binning import densest
from kdecore._input.axes import strided_subsample
from kdecore._input.box import Box
from kdecore._native.arrays import Floats

FREE_NODES = 2**12  # a lattice that costs less than looking at the queries would
MIN_HELD = 1000  # queries that repay one more pass over the points
LOOKED_AT = 2048  # queries: enough to find a cluster of one in 64


class Spacing:
    """The steps of a lattice, and the nodes that each axis has beyond its box."""

    def __init__(self, step: Floats, border: int) -> None:
        self.step, self.border = step, border
        self._steps = step.tolist()

    def shape(self, box: Box) -> list[int]:
        spans = zip(box.low, box.high, self._steps, strict=True)
        return [int((high - low) / step) + self.border for low, high, step in spans]

    def nodes(self, box: Box) -> float:
        spans = zip(box.low, box.high, self._steps, strict=True)
        return math.prod([max(high - low, 0) / step + self.border for low, high, step in spans])

    def place(self, reached: Box, queries: Floats, max_nodes: float) -> Box | None:
        """A box of at most so many nodes with a good share of the queries, if there is one."""
        if max_nodes < 2 * self.border ** len(self.step):
            return None
        looked = strided_subsample(queries, LOOKED_AT)
        some = looked.compress(reached.contains(looked), axis=1)
        if not some.size:
            return None
        box = Box(some.min(axis=1).tolist(), some.max(axis=1).tolist())
        if looked.size < queries.size:  # a subsample misses the tails; in 3-D room for them is dear
            box = _with_room(box, 0.2 if len(some) < 3 else 0.05).intersect(reached)
        if self.nodes(box) <= max_nodes:
            return box
        box, held = self._densest_box(some, max_nodes)
        if self.nodes(wider := _with_room(box, 0.2)) <= max_nodes:
            box = wider.intersect(reached)
        # A small share will do if it is crowded, as one of many distant clusters is.
        share, count = held / some.shape[1], held * queries.shape[1] / looked.shape[1]
        crowded = share > 1 / 64 and count > max(self.nodes(box) / 32, MIN_HELD)
        return box if crowded or share > 1 / 4 else None

    def _densest_box(self, x: Floats, max_nodes: float) -> tuple[Box, int]:
        """Axis by axis from the shortest, the stretch with the most points; and how many remain."""
        low, high = x.min(axis=1), x.max(axis=1)
        for done, axis in enumerate(np.argsort((high - low) / self.step)):
            nodes = max_nodes ** (1 / (len(x) - done))
            width = max(nodes - self.border, 0) * self.step[axis]
            low[axis], high[axis] = densest(np.sort(x[axis]), width)
            x = x.compress((x[axis] >= low[axis]) & (x[axis] <= high[axis]), axis=1)
            max_nodes /= (high[axis] - low[axis]) / self.step[axis] + self.border
        return Box(low.tolist(), high.tolist()), x.shape[1]


def _with_room(box: Box, share: float) -> Box:
    return box.widen([share * (high - low) for low, high in zip(*box, strict=True)])
