"""A product of kernel functions, one for each axis, as the compiled sums take it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kdecore._kernels.functions import NORMAL, KernelFunction
from kdecore._native.arrays import Floats


class ProductKernel:
    """One function and one bandwidth an axis. Compiled sums of it leave out the factor `height`."""

    multiplicity = 1  # the most terms that one point adds to a sum
    packed_radial = (0, False)  # as src/radial.pxd reads it; a product has no metric

    def __init__(
        self, functions: Sequence[KernelFunction], bandwidths: Sequence[float] | Floats
    ) -> None:
        self.functions, self.d = tuple(functions), len(functions)
        self.h = np.array([h * f.width for f, h in zip(functions, bandwidths, strict=True)])
        self.is_compact = functions[0].is_compact
        self.side, self.signed = functions[0].side, any(function.signed for function in functions)

    @cached_property
    def height(self) -> float:
        return math.prod(function.height for function in self.functions)

    @cached_property
    def log_height(self) -> float:
        return sum(math.log(abs(function.height)) for function in self.functions)

    @cached_property
    def packed(self) -> Floats:
        rows = np.zeros((self.d, max(len(function.packed) for function in self.functions)))
        for row, function in zip(rows, self.functions, strict=True):
            row[: len(function.packed)] = function.packed
        return rows

    @cached_property
    def packed_images(self) -> Floats:
        """The rows that src/images.pxd reads. Here they are headers alone, with no images."""
        return np.zeros((self.d, 5))

    @property
    def cost(self) -> float:
        """Rough nanoseconds for one pair of points."""
        if self.d > 1 and all(function is NORMAL for function in self.functions):
            return 0.2 + 0.015 * self.d  # their distances are summed in registers
        return 0.3 + sum(function.cost for function in self.functions)

    def diagonal(self, x: Floats) -> Floats | float:
        """What each of (d, n) points adds to the sum at its own place."""
        return math.prod(0.0 if function.odd else function.centre for function in self.functions)
