"""A simultaneous band for the difference of two estimates that have one bandwidth."""

import math
from collections.abc import Sequence

import numpy as np
lazy import scipy

from kdecore._density.kernel_density import KernelEstimate, per_unit
from kdecore._native.arrays import Array, Floats, linspace
from kdecore._stats.inference.cells import query_blocks
from kdecore._stats.inference.designs import sampling_design
from kdecore._stats.inference.influence import Influence
from kdecore._stats.inference.margins import gamma_margins, is_dense

NODES = {1: 256, 2: 48}  # on each axis
NODES_PER_BANDWIDTH = {1: 2, 2: 1}  # at the least, for even nodes to show every difference
TAIL_ROWS = 5  # the grid stops where so few rows lie beyond, since they cannot show a difference


def difference_axes(estimates: Sequence[KernelEstimate]) -> list[Floats]:
    """Even axes if they resolve the bandwidths; else half of the nodes follow the data."""
    d, axes = estimates[0].d, []
    for j, (domain, h) in enumerate(zip(estimates[0].domains, estimates[0].h, strict=True)):
        quantiles = []
        for estimate in estimates:
            tail = min(TAIL_ROWS / estimate.data.n_eff, 0.01)
            shares = np.linspace(tail, 1 - tail, NODES[d] // 4)
            quantiles.append(estimate.data.columns([j]).statistics.rough_quantiles(shares))
        ends = domain.boundary
        low, high = (
            max(np.min(quantiles) - 2 * h, ends.low),
            min(np.max(quantiles) + 2 * h, ends.high),
        )
        low, high = (ends.low, ends.high) if ends.periodic else (low, high)
        if (high - low) / h * NODES_PER_BANDWIDTH[d] < NODES[d]:
            y = linspace(low, high, NODES[d])
        else:
            y = np.union1d(linspace(low, high, NODES[d] // 2), quantiles)
        axes.append(domain.inverse(y))
    return axes


def difference_limits(
    estimates: Sequence[KernelEstimate],
    clusters: Sequence[Array | None],
    x: Floats,
    level: float,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    """Rows of the first less the second, the lower and upper limits, and the standard error.

    Both are smoothed alike, so where the densities are equal the biases cancel.
    """
    y, log_jacobian = estimates[0].pull_back(x)
    influences = [Influence(estimate.kernel_scale, debiased=False) for estimate in estimates]
    designs = list(map(sampling_design, influences, clusters, strict=True))
    means = np.array([influence.mean(y) for influence in influences])
    units = np.array([design.units(y) for design in designs])
    errors = np.sqrt(
        [design.variances(y, mean) for design, mean in zip(designs, means, strict=True)]
    )
    error = np.hypot(*errors)

    # The normal limit gives the critical value, and the margins below allow for skewness.
    first, second = (design.resampler(size, True, rng) for design in designs)
    dense = is_dense(means, errors, units).any(axis=0)
    used = np.flatnonzero(dense if dense.any() else ~dense)
    # A sample that has no rows at a point might still have had some.
    scale = np.sqrt(np.square(np.maximum(errors, units)).sum(axis=0))
    largest = np.zeros(size)
    for block in query_blocks(y[:, used], influences[0].reach):
        at = used[block]
        deviations = first(y[:, at], means[0, at]) - second(y[:, at], means[1, at])
        np.maximum(largest, (np.abs(deviations) / scale[at]).max(axis=1), out=largest)
    z = max(scipy.special.ndtri((1 + level) / 2), np.quantile(largest, level))

    # Each sample's own skewed margins add in squares (Zou and Donner 2008).
    widened = np.array([[design.widen(z)] for design in designs])
    below, above = gamma_margins(means, errors, units, widened)
    centre = means[0] - means[1]
    lower, upper = centre - np.hypot(below[0], above[1]), centre + np.hypot(above[0], below[1])
    rows = np.array([centre, lower, upper, error]) / math.prod(estimates[0].h)
    return per_unit(rows, log_jacobian)
