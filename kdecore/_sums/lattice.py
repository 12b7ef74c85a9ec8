"""Smooth sums inside a box: spread on a lattice, convolve, and read off the spline."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kdecore._data.binning import densest
from kdecore._data.boundary import Boundary
from kdecore._data.points import Points
from kdecore._data.scatter import SPLINE_ORDER, interpolate, scatter, spline_prefilter
from kdecore._input.axes import strided_subsample
from kdecore._kernels.functions import ProductKernel
from kdecore._kernels.tolerance import Tolerance
from kdecore._native.arrays import Array, Floats
from kdecore._native.filters import TAP_COST, correlate
from kdecore._native.threads import SERIAL, Runner

MAX_LATTICE_NODES = 2**24  # 128 MiB an array, of which a call holds three
FREE_NODES = 2**12  # a lattice that costs less than looking at the queries would
MIN_HELD = 1000  # queries that repay one more pass over the points


class Box(NamedTuple):
    low: list[float]
    high: list[float]

    def widen(self, margins: list[float]) -> Box:
        return Box(
            [low - margin for low, margin in zip(self.low, margins, strict=True)],
            [high + margin for high, margin in zip(self.high, margins, strict=True)],
        )

    def intersect(self, other: Box) -> Box:
        return Box(list(map(max, self.low, other.low)), list(map(min, self.high, other.high)))

    def holds(self, x: Floats) -> Array:
        inside = (x[0] >= self.low[0]) & (x[0] <= self.high[0])
        for column, low, high in zip(x[1:], self.low[1:], self.high[1:], strict=True):
            inside &= (column >= low) & (column <= high)
        return inside


class Spacing:
    """The steps of a lattice, and the nodes that each axis has beyond its box."""

    def __init__(self, step: Floats, border: int) -> None:
        self.step, self.border = step, border

    def shape(self, box: Box) -> list[int]:
        spans = zip(box.low, box.high, self.step.tolist(), strict=True)
        return [int((high - low) / step) + self.border for low, high, step in spans]

    def nodes(self, box: Box) -> float:
        spans = zip(box.low, box.high, self.step.tolist(), strict=True)
        return math.prod(max(high - low, 0) / step + self.border for low, high, step in spans)

    def place(self, reached: Box, queries: Floats, most: float) -> Box | None:
        """A box of at most `most` nodes with a good share of the queries, if there is one."""
        if self.nodes(reached) <= min(most, FREE_NODES + queries.shape[1] / 8):
            return reached
        if most < 2 * self.border ** len(self.step):
            return None
        looked = strided_subsample(queries, 2048)
        some = looked.compress(reached.holds(looked), axis=1)
        if not some.size:
            return None
        low, high = some.min(axis=1), some.max(axis=1)
        box = Box(low.tolist(), high.tolist())
        if looked.size < queries.size:  # a pilot misses the tails
            box = box.widen(((high - low) * (0.2 if len(low) < 3 else 0.05)).tolist()).intersect(
                reached
            )
        if self.nodes(box) <= most:
            return box
        count, budget = some.shape[1], most
        for done, axis in enumerate(np.argsort((high - low) / self.step)):
            nodes = most ** (1 / (len(low) - done))
            width = max(nodes - self.border, 0) * self.step[axis]
            box.low[axis], box.high[axis] = ends = densest(np.sort(some[axis]), width)
            some = some.compress((some[axis] >= ends[0]) & (some[axis] <= ends[1]), axis=1)
            most /= (ends[1] - ends[0]) / self.step[axis] + self.border
        wider = box.widen([0.2 * (high - low) for low, high in zip(*box, strict=True)])
        box = wider.intersect(reached) if self.nodes(wider) <= budget else box
        # A small share will do if it is crowded, as one of many distant clusters is.
        held = some.shape[1] * queries.shape[1] / looked.shape[1]
        crowded = 64 * some.shape[1] > count and held > max(self.nodes(box) / 32, MIN_HELD)
        return box if crowded or 4 * some.shape[1] > count else None


class Lattice(Spacing):
    """The lattices of one smooth product. Their step is tied to the bandwidth, never the range.

    Along a `folded` axis the points are spread from wall to wall, and a matrix that holds all the
    images takes the place of the convolution.
    """

    def __init__(
        self,
        product: ProductKernel,
        accuracy: Tolerance,
        runner: Runner,
        folded: dict[int, Boundary],
    ) -> None:
        super().__init__(product.h * accuracy.step, 2 * accuracy.radius + SPLINE_ORDER + 1)
        self.product, self.accuracy, self.runner = product, accuracy, runner
        self.folded = folded
        self.reach = (product.h * accuracy.reach).tolist()
        self.node_cost = 1.5 + product.d * (0.5 + 2 * accuracy.radius * TAP_COST)

    def evaluate(
        self, points: Points, box: Box, queries: Floats, scale: float, floor: float, under: float
    ) -> tuple[Floats, int]:
        """Sums times `scale`, with NaN outside the box, and a count of the NaNs."""
        side, radius = self.product.side, self.accuracy.radius
        origin, shape = np.array(box.low), self.shape(box)
        start = origin.copy()
        for axis, walls in self.folded.items():  # from one step before the wall to one after
            start[axis] = walls.low + (radius - 1) * self.step[axis]
            shape[axis] = int(walls.length / self.step[axis]) + SPLINE_ORDER + 3
        if side:
            points, unit = self._gather(points, start, shape), np.ones(points.d)
            values = scatter(points, np.zeros(points.d), unit, shape, self.runner, radius)
        else:
            values = scatter(points, start, self.step, shape, self.runner, radius)
        for axis, taps in enumerate(self.accuracy.taps):
            if axis in self.folded:
                matrix = self._image_matrix(axis, start[axis], shape[axis], box)
                values = np.tensordot(matrix if axis else matrix * scale, values, (1, axis))
                values = np.ascontiguousarray(np.moveaxis(values, 0, axis))
                continue
            if side:
                view = values if side > 0 else np.flip(values, axis)
                np.cumsum(view, axis, out=view)
            values = correlate(values, taps if axis else taps * scale, axis, self.runner)
        return interpolate(values, origin, self.step, queries, self.runner, floor, under)

    def _image_matrix(self, axis: int, start: float, size: int, box: Box) -> Floats:
        """From the nodes that hold the masses to those of the box, along a folded axis."""
        walls, shape, step = self.folded[axis], self.product.shapes[axis], self.step[axis]
        h, sharpen = self.product.h[axis] / shape.width, spline_prefilter(SPLINE_ORDER)

        def nodes(first: float, count: int) -> Floats:
            """Measured from the low wall, with the filter's margin on either side."""
            index = (
                np.arange(count + len(sharpen) - 1) - len(sharpen) // 2 - (SPLINE_ORDER // 2 - 1)
            )
            return first + step * index

        sources = nodes(start - walls.low - self.accuracy.radius * step, size)
        count = int((box.high[axis] - box.low[axis]) / step) + SPLINE_ORDER + 1
        targets = nodes(box.low[axis] - walls.low, count)
        targets = np.append(targets, 0 if shape.side > 0 else walls.length)
        reach = (
            self.reach[axis] + (len(sharpen) + SPLINE_ORDER) * step
        )  # the nodes overhang both walls
        images = Boundary(0, walls.length, walls.periodic).images(reach)
        table = shape.table(targets, np.concatenate([image(sources) for image in images]), h)
        table = table.reshape(len(targets), len(images), -1).sum(axis=1)
        table = table[:-1] - table[-1] if shape.side else table[:-1]
        return correlate(correlate(table, sharpen, 0, SERIAL), sharpen, 1, SERIAL)

    def _gather(self, points: Points, origin: Floats, shape: list[int]) -> Points:
        """Points in steps, those beyond the lattice moved to its rim: an integral counts them."""
        with np.errstate(over="ignore"):
            steps = (points.x - origin[:, None]) / self.step[:, None]
        radius = self.accuracy.radius
        top = np.array(shape)[:, None] - radius - SPLINE_ORDER + 0.5
        return Points(steps.clip(-radius, top, out=steps), points.weights)
