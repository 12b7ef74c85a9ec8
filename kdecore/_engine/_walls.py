"""Ends of an axis that reflect the kernel or wrap it round, as sums over images of the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kdecore._types import Array, Floats
from kdecore.core._points import Points

FULL_REACH = 11.0  # bandwidths at which a Gaussian and its derivatives are below rounding


class Image(NamedTuple):
    """The map y -> sign * y + shift, and whether it lands below the walls (-1) or above (+1)."""

    sign: float = 1.0
    shift: float = 0.0
    side: int = 0

    def __call__(self, y: Floats) -> Floats:
        return self.shift + y if self.sign > 0 else self.shift - y


class Walls(NamedTuple):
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


OPEN = Walls()


def mirror(points: Points, walls: Sequence[Walls], reaches: Sequence[float]) -> Points:
    """The points, with their images that lie within reach of the walls."""
    return _with_images(points, walls, reaches)[0]


def _with_images(
    points: Points, walls: Sequence[Walls], reaches: Sequence[float]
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
    points: Points, walls: Sequence[Walls], reaches: Sequence[float]
) -> list[tuple[float, Points]]:
    """Sets whose sums over pairs, times their factors, give that over (point, point or image)."""
    both, is_image = _with_images(points, walls, reaches)
    if both.n == points.n:
        return [(1.0, points)]
    return [(0.5, points), (0.5, both), (-0.5, both.where(is_image))]


def query_images(
    queries: Floats, walls: Sequence[Walls], h: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Each image of (d, m) queries, and its squared distance in bandwidths from the walls."""
    choices = [ends.images(FULL_REACH * width) for ends, width in zip(walls, h, strict=False)]
    for images in itertools.product(*choices):
        moved = [(axis, image) for axis, image in enumerate(images) if image.side]
        if moved:
            at, squares = queries.copy(), np.zeros(queries.shape[1])
            for axis, image in moved:
                at[axis] = image(queries[axis])
                wall = walls[axis].low if image.side < 0 else walls[axis].high
                with np.errstate(over="ignore"):
                    squares += np.square((at[axis] - wall) / h[axis])
            yield at, squares
