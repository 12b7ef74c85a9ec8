"""Bounds that reflect the kernel and periods that wrap it round. Every image is made here."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kdecore._data.points import Points
from kdecore._kernels.functions import GAUSSIAN_REACH, KernelFunction
from kdecore._kernels.product import ProductKernel
from kdecore._native.arrays import Array, Floats, contiguous

MAX_SERIES_CYCLE = 8  # in bandwidths: on a longer cycle, a series loses the low parts' digits
IMAGE_COST = 0.8  # nanoseconds for one image of one point, and for a whole cosine series


class Image(NamedTuple):
    """The map y -> sign * y + shift, and whether it lands below the axis (-1) or above it (+1)."""

    sign: float = 1.0
    shift: float = 0.0
    side: int = 0

    def __call__(self, y: Floats) -> Floats:
        return self.shift + y if self.sign > 0 else self.shift - y


class Boundary(NamedTuple):
    """The two ends of one axis. An infinite one makes no images."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False

    @property
    def length(self) -> float:
        return self.high - self.low

    def images(self, reach: float) -> list[Image]:
        """The copies of the axis that come within reach of it, itself too, in ascending order."""
        depths = range(1, 2 + int(reach / self.length))
        below = [self._image(-1, k) for k in reversed(depths) if self.low > -math.inf]
        above = [self._image(+1, k) for k in depths if self.high < math.inf]
        return [*below, Image(), *above]

    def _image(self, side: int, depth: int) -> Image:
        if self.periodic or depth % 2 == 0:
            return Image(1.0, side * depth * self.length, side)
        end = self.low if side < 0 else self.high
        further = side * (depth - 1) * self.length if depth > 1 else 0.0
        return Image(-1.0, 2 * end + further, side)

    def within_reach(self, y: Floats, lows: Floats, highs: Floats, reach: float) -> Array:
        """Which intervals come within reach of the range of y, or of an image of that range."""
        span = np.array([y.min(), y.max()])
        ends = np.sort([image(span) for image in self.images(reach)])
        reached = (highs >= ends[:, :1] - reach) & (lows <= ends[:, 1:] + reach)
        return np.asarray(reached.any(axis=0))

    def fold(self, y: Floats) -> Floats:
        """The values between the ends of which these are images."""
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

    def kernel_matrix(
        self, function: KernelFunction, at: Floats, x: Floats, h: float, reach: float
    ) -> Floats:
        """[k, j] is the function at (at[k] - image) / h, summed over the images of x[j]."""
        images = self.images(reach)
        table = function.table(contiguous(at), np.concatenate([image(x) for image in images]), h)
        return table if len(images) == 1 else table.reshape(len(at), len(images), -1).sum(axis=1)

    def log_kernel(self, function: KernelFunction, at: float, x: Floats, h: float) -> Floats:
        """The log of one row of `kernel_matrix`, up to a constant, however far `at` is from x."""
        images = self.images(function.reach * h + (self.length if self.length < math.inf else 0))
        with np.errstate(divide="ignore", over="ignore"):
            distances = ((at - image(x)) / h for image in images)
            logs = [np.log(function(u)) if function.is_compact else -u * u / 2 for u in distances]
        return np.logaddexp.reduce(np.array(logs, dtype=float), axis=0)


OPEN = Boundary()


def reflect_points(
    points: Points, boundaries: Sequence[Boundary], reach: Sequence[float]
) -> Points:
    """The points, with those of their images that lie within reach of the ends."""
    return _with_images(points, boundaries, reach)[0]


def _with_images(
    points: Points, boundaries: Sequence[Boundary], reaches: Sequence[float]
) -> tuple[Points, Array]:
    is_image = np.zeros(points.n, bool)
    for axis, (ends, reach) in enumerate(zip(boundaries, reaches, strict=True)):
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
            near = near[:: int(image.sign)]  # a reflection reverses the order
            parts.append(points.take(near))
            parts[-1].x[axis] = y[near]
            flags.append(np.ones(len(near), bool))
        points, is_image = Points.join(parts), np.concatenate(flags)
        points.ordered = bool(ordered)
    return points, is_image


def pair_sets(
    points: Points, boundaries: Sequence[Boundary], reach: Sequence[float]
) -> list[tuple[float, Points]]:
    """Sets whose sums over pairs, times their factors, give that over (point, point or image)."""
    both, is_image = _with_images(points, boundaries, reach)
    if both.n == points.n:
        return [(1.0, points)]
    return [(0.5, points), (0.5, both), (-0.5, both.where(is_image))]


def fold_kernel(
    functions: Sequence[KernelFunction], h: Sequence[float], boundaries: Sequence[Boundary]
) -> ProductKernel:
    """The product, summed over the images that these boundaries make, if they make any."""
    if all(ends == OPEN for ends in boundaries):
        return ProductKernel(functions, h)
    return FoldedKernel(functions, h, boundaries)


class FoldedKernel(ProductKernel):
    """A product whose factor on each bounded axis is its sum over that axis's images.

    Its cost is the sum of the axes' numbers of images, where reflected points cost their product.
    The factor of an integral is the mass between the axis's end and the query.
    """

    def __init__(
        self,
        functions: Sequence[KernelFunction],
        h: Sequence[float],
        boundaries: Sequence[Boundary],
    ) -> None:
        super().__init__(functions, h)
        self.boundaries = boundaries
        self.images: list[list[Image]] = []
        for ends, function, width in zip(boundaries, functions, h, strict=True):
            # Far from the data, images on both sides can be as near as the data themselves.
            beyond = ends.length if ends.length < math.inf else 0
            self.images.append(ends.images(function.reach * width + beyond))
        self.series = list(map(_cosine_series, functions, h, boundaries, strict=True))
        self.multiplicity = math.prod(map(len, self.images))

    @cached_property
    def packed_images(self) -> Floats:
        rows = []
        for ends, images, series in zip(self.boundaries, self.images, self.series, strict=True):
            count = 0 if ends == OPEN else len(images)
            itself_first = sorted(images, key=lambda image: abs(image.side))
            maps = [number for image in itself_first for number in (image.sign, image.shift)]
            rows.append([count, ends.low, ends.high, ends.periodic, len(series), *maps, *series])
        width = max(map(len, rows))
        return np.array([row + [0] * (width - len(row)) for row in rows], dtype=float)

    @property
    def cost(self) -> float:
        axes = zip(self.functions, self.images, self.series, strict=True)
        return super().cost + sum(
            IMAGE_COST if len(series) else (IMAGE_COST + function.cost) * (len(images) - 1)
            for function, images, series in axes
        )

    def diagonal(self, x: Floats) -> Floats | float:
        total: Floats | float = 1.0
        for row, function, sd, images in zip(x, self.functions, self.h, self.images, strict=True):
            h = sd / function.width
            others = (function((image(row) - row) / h) for image in images if image.side)
            total = total * sum(others, 0.0 if function.odd else function.centre)
        return total


def _cosine_series(function: KernelFunction, h: float, ends: Boundary) -> Floats:
    """Of a wide, even Gaussian's sum over all images, by Poisson's formula; else no terms."""
    cycle, sd = ends.length if ends.periodic else 2 * ends.length, h * function.width
    if function.is_compact or function.side or function.odd or cycle > MAX_SERIES_CYCLE * sd:
        return np.empty(0)
    frequencies = np.arange(0, GAUSSIAN_REACH / sd, 2 * math.pi / cycle)  # its transform is one too
    terms = function.fourier(frequencies * h).real * (h / ends.length / function.height)
    terms[1:] *= 2
    return terms
