"""How far a band's limits lie from its centre.

Throughout, a point's `unit` is the height of the estimate at which one observation is expected.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.cells import QUERY_BLOCK, query_blocks
from kdecore._stats.inference.designs import SamplingDesign

MIN_EXPECTED = 10  # observations near a point for it to help set a band's width, by convention
MIN_ERROR = 0.01  # in units: constant data have no error, and their deviations are rounding
PRIOR_OBSERVATIONS = 3  # the weight of Kish's variance: simulated, 0 covers too little, 10 too much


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
        """The level's quantile of the largest standardised deviation, where the data are dense.

        If that is nowhere, all points count, with errors of at least one unit.
        """
        used = is_dense(mean, error, units)
        if used.any():
            scale = np.maximum(error, MIN_ERROR * units)[used]
        else:
            used, scale = ~used, np.maximum(error, units)
        largest = np.zeros(self.size)
        for index, deviations in self._blocks(y[:, used], mean[used]):
            np.maximum(largest, (np.abs(deviations) / scale[index]).max(axis=1), out=largest)
        return float(np.quantile(largest, level))


def is_dense(mean: Floats, error: Floats, units: Floats) -> Array:
    """Where enough observations are expected, or lighter ones give as small a relative error."""
    return (mean >= MIN_EXPECTED * units) | (mean > math.sqrt(MIN_EXPECTED) * error)


def gamma_margins(mean: Floats, error: Floats, units: Floats, z: float | Floats) -> Floats:
    """Margins below and above the centre, each missed as rarely as z standard errors of a normal.

    The estimate is a weighted count, whose error grows with its height. So the limits are gamma
    quantiles, the upper one with an observation added, as Poisson's exact limits are.
    """
    count, variance = mean.clip(0) / units, np.square(error / units)
    # A few rows may well lack the rare heavy ones, so a low variance is drawn towards Kish's.
    variance += (count - variance).clip(0) * PRIOR_OBSERVATIONS / (PRIOR_OBSERVATIONS + count)
    below = _gamma_quantile(count, variance, -z) - count
    above = _gamma_quantile(count + 1, variance + 1, z) - count
    # In a negative lobe the error can dwarf the height, and is then nothing like a count's.
    return np.array([below, np.maximum(above, z * np.sqrt(variance))]) * units


def _gamma_quantile(mean: Floats, variance: Floats, z: float | Floats) -> Floats:
    """Wilson and Hilferty's approximation, in which the cube root is normal."""
    with np.errstate(over="ignore"):
        spread = np.sqrt(variance) / (3 * mean.clip(np.finfo(float).tiny))
        return mean * (1 + spread * (z - spread)).clip(0) ** 3
