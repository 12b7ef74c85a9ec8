"""Confidence limits for a kernel estimate and for a histogram's bins."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from kdecore._density.kernel_density import KernelEstimate, per_unit
from kdecore._input.checks import check_choice, check_flag, check_int, check_number
from kdecore._input.rng import as_generator
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import MIN_SIZE, ColumnFacts
from kdecore._stats.inference.cells import QUERY_BLOCK, query_blocks
from kdecore._stats.inference.designs import ClusterDesign, RowDesign, SamplingDesign
from kdecore._stats.inference.influence import Influence

MAX_RESAMPLES = 100_000  # a block of cells then takes 100 MB of draws
MIN_BEYOND = 5  # resamples that must fall outside the limits for a quantile to mean anything
UNDERSMOOTHING = 0.1  # the bandwidth is multiplied by n to minus this power
MIN_EXPECTED = 10  # observations near a point for it to help set a band's width, by convention
FLOOR_EXPECTED = 3  # a simultaneous band is at least as wide as this many observations make it
COVERED = {
    "robust": "the true density",
    "plugin": "the true density, neglecting the noise of the bias correction",
    "undersmooth": "the true density, neglecting the bias that undersmoothing leaves",
    "ignore": "the density as smoothed by the kernel",
}


class BandRequest(NamedTuple):
    level: float
    bootstrap: bool
    bias: str
    simultaneous: bool
    resamples: int

    @staticmethod
    def read(level: Any, method: Any, bias: Any, simultaneous: Any, resamples: Any) -> BandRequest:
        request = BandRequest(
            check_number("level", level, 0, 1),
            check_choice("method", method, ("bootstrap", "asymptotic")) == "bootstrap",
            check_choice("bias", bias, COVERED),
            check_flag("simultaneous", simultaneous),
            check_int("n_resamples", resamples, 1, MAX_RESAMPLES),
        )
        least = math.ceil(MIN_BEYOND / (1 - request.level) - 1e-6)  # 1 - level is rounded
        if (request.bootstrap or request.simultaneous) and request.resamples < least:
            raise ValueError(
                f"n_resamples is {resamples}, too few for a level of {level}. "
                f"Pass at least {least:,}, or a lower level."
            )
        return request


def variances(design: SamplingDesign, y: Floats, mean: Floats) -> Floats:
    """The variance of the influence's mean, at any number of points."""
    out = mean * 0  # keeps any NaN
    blocks = list(query_blocks(y, design.influence.reach))
    with design.data.runner.bar(y.shape[1], 1e6 * len(blocks)) as report:  # roughly 1 ms a block
        for index in blocks:
            out[index] = design.variance(y[:, index], mean[index])
            report(len(index))
    return out


def _band_widths(estimate: KernelEstimate, undersmooth: bool) -> list[float]:
    """The band's bandwidths. Where the estimate does not show the data's rounding, nor may they.

    A corrected kernel passes more of the ripple, as a higher order does, so its least bandwidth
    is a quarter wider, like that of order 4.
    """
    density, widths = estimate.kernel_scale, []
    for axis, h in enumerate(density.h):
        width = h * density.data.n_eff**-UNDERSMOOTHING if undersmooth else h
        if estimate.matrix is None and density.data.n_eff >= MIN_SIZE:
            (low,), (high,) = (data := density.data.columns([axis])).scan()
            if low < high and (column := ColumnFacts(data)).step:
                floor = column.kernel_floor(density.settings.kernel)
                if h > 0.99 * floor:
                    width = max(width, floor * (1 if undersmooth else 1.25))
        widths.append(width)
    return widths


def confidence_limits(
    estimate: KernelEstimate, x: Floats, request: BandRequest, cluster: Any, rng: Any
) -> Floats:
    """Rows of the centre, the lower and upper limits, and the standard error."""
    if np.isnan(x).any():
        raise ValueError("x has NaN values, at which there is no band. Remove them.")
    density, (y, log_jacobian) = estimate.kernel_scale, estimate.pull_back(x)
    if request.bias != "ignore":
        widths = _band_widths(estimate, request.bias == "undersmooth")
        density = density if widths == density.h else density.with_data(density.data, widths)
    influence = Influence(density, request.bias == "robust")
    design = RowDesign(influence) if cluster is None else ClusterDesign(influence, cluster)
    mean = influence.mean(y)
    centre = Influence(density, True).mean(y) if request.bias == "plugin" else mean
    error = np.sqrt(variances(design, y, mean))
    if request.simultaneous or request.bootstrap:
        # The Gaussian limit is simulated too, but its user expects the same answer each time.
        rng = as_generator(0 if rng is None and not request.bootstrap else rng)
        margins = _resampled_margins(design, y, mean, error, request, rng)
    else:
        margins = np.outer([-1, 1], error) * ndtri((1 + request.level) / 2)
    # Where nothing was seen, this many expected observations are still likely enough.
    unseen = -math.log((1 - request.level) / 2) * influence.one_observation_height
    lower, upper = np.minimum(centre + margins[0], centre), centre.clip(0) + margins[1].clip(0)
    rows = np.array([centre, lower, np.maximum(upper, unseen), error]).clip(0)
    for h in density.h:
        rows /= h
    return per_unit(rows, log_jacobian)


def _resampled_margins(
    design: SamplingDesign, y: Floats, mean: Floats, error: Floats, request: BandRequest, rng: Any
) -> Floats:
    """Margins below and above the centre: percentiles, or a multiple of the standard error."""
    deviations = design.resampler(request.resamples, not request.bootstrap, rng)
    unit, margins = design.influence.one_observation_height, np.zeros((2, len(mean)))
    scale = np.maximum(error, math.sqrt(FLOOR_EXPECTED) * unit)
    used, is_dense = np.arange(len(mean)), mean >= MIN_EXPECTED * unit
    if request.simultaneous and is_dense.any():
        used = np.flatnonzero(is_dense)
    largest = np.zeros(request.resamples)
    cost = 1e3 * request.resamples * len(used) / QUERY_BLOCK  # roughly 1 us a block and resample
    with design.data.runner.bar(len(used), cost) as report:
        for block in query_blocks(y[:, used], design.influence.reach):
            index = used[block]
            found = deviations(y[:, index], mean[index])
            if request.simultaneous:
                np.maximum(largest, (np.abs(found) / scale[index]).max(axis=1), out=largest)
            else:
                tails = [(1 - request.level) / 2, (1 + request.level) / 2]
                margins[:, index] = np.quantile(found, tails, axis=0)
            report(len(index))
    if not request.simultaneous:
        return margins
    multiple = max(np.quantile(largest, request.level), ndtri((1 + request.level) / 2))
    # A low estimate has too low a standard error. The square root's is free of the height, so
    # the limits are set on that scale.
    height = mean.clip(0)
    root = np.sqrt(height)
    half = multiple * scale / (2 * np.sqrt(height.clip(FLOOR_EXPECTED * unit)))
    above = np.maximum((root + half) ** 2 - height, multiple * scale)
    return np.array([(root - half).clip(0) ** 2 - height, above])


def wilson(shares: Floats, sizes: Floats, miss: float) -> tuple[Floats, Floats]:
    """Wilson's (1927) limits for shares of samples of these sizes, missed with this chance."""
    shrinkage = ndtri(miss / 2) ** 2 / sizes
    half = np.sqrt(shrinkage * shares * (1 - shares) + shrinkage * shrinkage / 4)
    middle = shares + shrinkage / 2
    lower, upper = (middle - half) / (1 + shrinkage), (middle + half) / (1 + shrinkage)
    return lower.clip(0, shares), upper.clip(shares, 1)
