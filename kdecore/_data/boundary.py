"""Ends of an axis that reflect the kernel or wrap it round, as sums over images of the data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kdecore._data.points import Points
from kdecore._kernels.functions import KernelFunction, ProductKernel
from kdecore._native.arrays import Array, Floats, lazy

FULL_REACH = 11.0  # bandwidths at which a Gaussian and its derivatives are below rounding
LONGEST_SERIES = 8  # bandwidths in a cycle: on a longer one, a series loses the low parts' digits


class Image(NamedTuple):
    """The map y -> sign * y + shift, and whether it lands below the walls (-1) or above (+1)."""

    sign: float = 1.0
    shift: float = 0.0
    side: int = 0

    def __call__(self, y: Floats) -> Floats:
        return self.shift + y if self.sign > 0 else self.shift - y


class Boundary(NamedTuple):
    """The two ends of one axis. An infinite one is no wall."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False

    @property
    def length(self) -> float:
        return self.high - self.low

    def images(self, reach: float) -> list[Image]:
        """The copies of the axis that come within reach of it, itself too, in ascending order."""
        depth = 1 + int(reach / self.length)
        images = [Image()]
        for side, wall in ((-1, self.low), (1, self.high)):
            for k in range(1, depth + 1) if math.isfinite(wall) else ():
                if self.periodic or k % 2 == 0:
                    image = Image(1.0, side * k * self.length, side)
                else:
                    image = Image(-1.0, 2 * wall + (k > 1 and side * (k - 1) * self.length), side)
                images.insert(0 if side < 0 else len(images), image)
        return images

    def fold(self, y: Floats) -> Floats:
        """The values between the walls of which these are images."""
        if self.length == math.inf:
            return np.minimum(np.maximum(y, 2 * self.low - y), 2 * self.high - y)
        cycle = self.length if self.periodic else 2 * self.length
        with np.errstate(invalid="ignore"):
            turns = y - self.low
            turns /= cycle
            np.floor(turns, out=turns)
            turns *= cycle
            y = np.subtract(y, turns, out=turns)
        if not self.periodic:
            y = np.minimum(y, 2 * self.high - y)
        return y.clip(self.low, self.high, out=y)


OPEN = Boundary()


def reflect_points(points: Points, walls: Sequence[Boundary], reaches: Sequence[float]) -> Points:
    """The points, with their images that lie within reach of the walls."""
    return _with_images(points, walls, reaches)[0]


def _with_images(
    points: Points, walls: Sequence[Boundary], reaches: Sequence[float]
) -> tuple[Points, Array]:
    is_image = np.zeros(points.n, bool)
    for axis, (ends, reach) in enumerate(zip(walls, reaches, strict=False)):
        if ends == OPEN:
            continue
        x, parts, flags = points.x[axis], [], []
        ordered = points.ordered and ends.low <= x[0] and x[-1] <= ends.high
        for image in ends.images(reach):
            if not image.side:
                parts.append(points)
                flags.append(is_image)
                continue
            y = image(x)
            near = np.flatnonzero(
                y >= ends.low - reach if image.side < 0 else y <= ends.high + reach
            )
            near = near[:: int(image.sign)]
            parts.append(points.take(near))
            parts[-1].x[axis] = y[near]
            flags.append(np.ones(len(near), bool))
        points, is_image = Points.join(parts), np.concatenate(flags)
        points.ordered = bool(ordered)
    return points, is_image


def pair_sets(
    points: Points, walls: Sequence[Boundary], reaches: Sequence[float]
) -> list[tuple[float, Points]]:
    """Sets whose sums over pairs, times their factors, give that over (point, point or image)."""
    both, is_image = _with_images(points, walls, reaches)
    if both.n == points.n:
        return [(1.0, points)]
    return [(0.5, points), (0.5, both), (-0.5, both.where(is_image))]


class FoldedKernel(ProductKernel):
    """A product whose factor on each axis with walls is its sum over that axis's images.

    Its cost is the sum of the axes' numbers of images, where mirrored points cost their product.
    The factor of an integral is the mass between the wall and the query.
    """

    def __init__(
        self, shapes: Sequence[KernelFunction], h: Sequence[float], walls: Sequence[Boundary]
    ) -> None:
        super().__init__(shapes, h)
        self.walls = walls
        self.images: list[list[Image]] = []
        for ends, shape, width in zip(walls, shapes, self.h.tolist(), strict=True):
            reach = width * (shape.pieces or FULL_REACH)
            # Far from the data, images on both sides can be as near as the data themselves.
            self.images.append(ends.images(reach + (ends.length if ends.length < math.inf else 0)))
        self.multiplicity = math.prod(map(len, self.images))

    @lazy
    def _series(self) -> list[Floats]:
        return list(map(_cosine_series, self.shapes, self.h, self.walls))

    @lazy
    def packed_images(self) -> Floats:
        rows = []
        for ends, images, series in zip(self.walls, self.images, self._series, strict=True):
            header = [len(images) * (ends != OPEN), ends.low, ends.high, ends.periodic, len(series)]
            itself_first = sorted(images, key=lambda image: abs(image.side))
            rows.append([*header, *(v for image in itself_first for v in image[:2]), *series])
        width = max(map(len, rows))
        return np.array([row + [0] * (width - len(row)) for row in rows], dtype=float)

    @property
    def cost(self) -> float:
        exponential = 0.8  # nanoseconds, which an image takes, and so does a whole series
        axes = zip(self.shapes, self.images, self._series, strict=True)
        return super().cost + sum(
            exponential if len(series) else (exponential + shape.cost) * (len(images) - 1)
            for shape, images, series in axes
        )

    def diagonal(self, x: Floats) -> Floats | float:
        total: Floats | float = 1.0
        for row, shape, h, images in zip(x, self.shapes, self.h, self.images, strict=True):
            others = (shape((image(row) - row) / h * shape.width) for image in images if image.side)
            total = total * sum(others, shape.centre * (not shape.odd))
        return total


def _cosine_series(shape: KernelFunction, sd: float, ends: Boundary) -> Floats:
    """Of a wide, even Gaussian's sum over all images, by Poisson's formula; else no terms."""
    cycle = ends.length if ends.periodic else 2 * ends.length
    if shape.pieces or shape.side or shape.odd or cycle > LONGEST_SERIES * sd:
        return np.empty(0)
    h, fundamental = sd / shape.width, 2 * math.pi / cycle
    frequencies = np.arange(0, FULL_REACH / sd, fundamental)
    terms = shape.fourier(frequencies * h).real * (h / ends.length / shape.height)
    terms[1:] *= 2
    return terms


def fold_kernel(
    shapes: Sequence[KernelFunction], h: Sequence[float], walls: Sequence[Boundary]
) -> ProductKernel:
    """The product, summed over the images that these walls make, if there are any."""
    return (
        FoldedKernel(shapes, h, walls)
        if any(ends != OPEN for ends in walls)
        else ProductKernel(shapes, h)
    )
