"""Confidence limits for a kernel estimate and for a histogram's bins."""

import math
from typing import Any, NamedTuple

import numpy as np
lazy import scipy

from kdecore._density.kernel_density import KernelEstimate, per_unit
from kdecore._input.checks import check_choice, check_flag, check_int, check_number
from kdecore._input.rng import as_generator
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import MIN_SIZE, ColumnFacts
from kdecore._stats.inference.designs import read_clusters, sampling_design
from kdecore._stats.inference.ends import support_ends
from kdecore._stats.inference.influence import Influence
from kdecore._stats.inference.margins import Resamples, gamma_margins

MAX_RESAMPLES = 100_000  # a block of cells then takes 100 MB of draws
MIN_BEYOND = 5  # resamples that must fall outside the limits for a quantile to mean anything
UNDERSMOOTHING = 0.1  # the bandwidth is multiplied by n to minus this power
MAX_WIDTH_BETWEEN_ENDS = 0.5  # of their distance: a wider fit is global already, and loses digits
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


def _rounding(estimate: KernelEstimate, axis: int) -> tuple[float, float]:
    """The step that a column was rounded to, and the least bandwidth that hides it; or zeros."""
    density = estimate.kernel_scale
    if estimate.matrix is None and density.data.n_eff >= MIN_SIZE:
        (low,), (high,) = (data := density.data.columns([axis])).scan()
        if low < high and (column := ColumnFacts(data)).step:
            return column.step, column.kernel_floor(density.settings.kernel)
    return 0.0, 0.0


def _band_influence(estimate: KernelEstimate, bias: str) -> Influence:
    """With the band's bandwidths. Where the estimate does not show any rounding, nor may they.

    A corrected kernel passes more of the ripple, as a higher order does, so its least bandwidth
    is a quarter wider, like that of order 4.
    """
    density = estimate.kernel_scale
    if bias == "ignore":
        return Influence(density, False)
    steps, floors = np.transpose([_rounding(estimate, axis) for axis in range(density.d)])
    h = np.array(density.h)
    floors[h <= 0.99 * floors] = 0  # the estimate itself shows the rounding
    if bias == "undersmooth":
        widths = np.maximum(h * density.data.n_eff**-UNDERSMOOTHING, floors)
    else:
        widths = np.maximum(h, 1.25 * floors)
    ends = []
    if bias == "robust":
        ends = [support_ends(density, axis, step) for axis, step in enumerate(steps.tolist())]
        widths = np.minimum(widths, [MAX_WIDTH_BETWEEN_ENDS * each.length for each in ends])
    if widths.tolist() != density.h:
        density = density.with_data(density.data, widths.tolist())
    return Influence(density, bias == "robust", ends)


def confidence_limits(
    estimate: KernelEstimate, x: Floats, request: BandRequest, cluster: Any, rng: Any
) -> Floats:
    """Rows of the centre, the lower and upper limits, and the standard error."""
    if np.isnan(x).any():
        raise ValueError("x has NaN values, at which there is no band. Remove them.")
    influence = _band_influence(estimate, request.bias)
    asked, log_jacobian = estimate.pull_back(x)
    density, y = influence.density, influence.within_ends(asked)
    design = sampling_design(influence, read_clusters(density.data, cluster))
    mean, units = influence.mean(y), design.units(y)
    centre = Influence(density, True).mean(y) if request.bias == "plugin" else mean
    error = np.sqrt(design.variances(y, mean))
    z = scipy.special.ndtri((1 + request.level) / 2)
    margins = np.outer([-1, 1], design.widen(z) * error)
    if request.simultaneous or request.bootstrap:
        # The Gaussian limit is simulated too, but its user expects the same answer each time.
        rng = as_generator(0 if rng is None and not request.bootstrap else rng)
        resamples = Resamples(design, request.resamples, not request.bootstrap, rng)
        if request.simultaneous:
            z = max(z, resamples.critical_value(y, mean, error, units, request.level))
            margins = gamma_margins(mean, error, units, design.widen(z))
        else:
            margins = resamples.percentiles(y, mean, request.level) * (design.widen(z) / z)
    # Where nothing was seen, so many expected are still likely enough.
    unseen = -scipy.special.log_ndtr(-z)
    lower, upper = np.minimum(centre + margins[0], centre), centre.clip(0) + margins[1].clip(0)
    rows = np.array([centre, lower, np.maximum(upper, unseen * units), error]).clip(0)
    if len(beyond := np.flatnonzero((asked[0] < y[0]) | (asked[0] > y[0]))):
        rows[:, beyond] = _beyond_an_end(
            influence, asked[0, beyond], y[0, beyond], rows[2, beyond], unseen
        )
    for h in density.h:
        rows /= h
    return per_unit(rows, log_jacobian)


def _beyond_an_end(
    influence: Influence, y: Floats, end: Floats, upper: Floats, unseen: float
) -> Floats:
    """The rows of a band past the end of one column's data, given the upper limit at that end.

    The support may go on a little, so that limit falls only as the empty gap rules its height out.
    """
    (h,), n = influence.density.h, influence.density.data.n_eff
    with np.errstate(over="ignore"):
        units = np.maximum(h / np.abs(y - end) / n, influence.one_observation_height)
    return np.outer([0, 0, 1, 0], np.minimum(unseen * units, upper))


def wilson(shares: Floats, sizes: Floats, miss: float) -> tuple[Floats, Floats]:
    """Wilson's (1927) limits for shares of samples of these sizes, missed with this chance."""
    shrinkage = scipy.special.ndtri(miss / 2) ** 2 / sizes
    half = np.sqrt(shrinkage * shares * (1 - shares) + shrinkage * shrinkage / 4)
    middle = shares + shrinkage / 2
    lower, upper = (middle - half) / (1 + shrinkage), (middle + half) / (1 + shrinkage)
    return lower.clip(0, shares), upper.clip(shares, 1)
