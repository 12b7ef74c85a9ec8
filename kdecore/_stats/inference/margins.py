"""How far a band's limits lie from its centre.

Throughout, a point's `unit` is the height of the estimate at which one observation is expected.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.cells import QUERY_BLOCK, query_blocks
from kdecore._stats.inference.designs import SamplingDesign

MIN_EXPECTED = 10  # observations near a point for it to help set a band's width, by convention
FLOOR_EXPECTED = 3  # a simultaneous band is at least as wide as this many observations make it


class Resamples:
    """Deviations of the estimate, from the bootstrap or with `normal` from the Gaussian limit."""

    def __init__(
        self, design: SamplingDesign, size: int, normal: bool, rng: np.random.Generator
    ) -> None:
        self.design, self.size = design, size
        self.deviations: Callable[[Floats, Floats], Floats] = design.resampler(size, normal, rng)

    def _blocks(self, y: Floats, mean: Floats) -> Iterator[tuple[Array, Floats]]:
        """Each block of points' indices, and a row of deviations at them for each resample."""
        cost = 1e3 * self.size * len(mean) / QUERY_BLOCK  # roughly 1 us a block and resample
        with self.design.data.runner.bar(len(mean), cost) as report:
            for index in query_blocks(y, self.design.influence.reach):
                yield index, self.deviations(y[:, index], mean[index])
                report(len(index))

    def percentiles(self, y: Floats, mean: Floats, level: float) -> Floats:
        """Pointwise margins below and above the centre."""
        margins = np.zeros((2, len(mean)))
        for index, deviations in self._blocks(y, mean):
            margins[:, index] = np.quantile(deviations, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return margins

    def critical_value(
        self, y: Floats, mean: Floats, error: Floats, units: Floats, level: float
    ) -> float:
        """The level's quantile of the largest standardised deviation, where the data are dense."""
        is_dense = mean >= MIN_EXPECTED * units
        used = is_dense if is_dense.any() else ~is_dense
        scale = np.maximum(error, math.sqrt(FLOOR_EXPECTED) * units)[used]
        largest = np.zeros(self.size)
        for index, deviations in self._blocks(y[:, used], mean[used]):
            np.maximum(largest, (np.abs(deviations) / scale[index]).max(axis=1), out=largest)
        return float(np.quantile(largest, level))


def root_margins(mean: Floats, error: Floats, units: Floats, z: float) -> Floats:
    """Margins set on the scale of the square root, whose standard error is free of the height."""
    height, scale = mean.clip(0), np.maximum(error, math.sqrt(FLOOR_EXPECTED) * units)
    root = np.sqrt(height)
    half = z * scale / (2 * np.sqrt(height.clip(FLOOR_EXPECTED * units)))
    above = np.maximum((root + half) ** 2 - height, z * scale)
    return np.array([(root - half).clip(0) ** 2 - height, above])
