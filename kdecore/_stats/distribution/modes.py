"""The local maxima of one column's density."""

import math

import numpy as np
lazy import scipy

from kdecore._density.density import Density
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Array, Floats
from kdecore._stats.distribution.grid import DEFAULT_POINTS

ZOOM, ZOOMS = 8, 6  # each round of the search for a mode narrows it by ZOOM


def find_modes(density: Density, prominence: float = 0) -> Floats:
    """In ascending order. A bound can be a mode. `prominence` is a share of the highest."""
    (domain,), features = density.domains, density.features
    ends = domain.boundary

    def heights(y: Floats) -> Floats:
        return density.pdf(domain.inverse(y.reshape(1, -1))).reshape(y.shape)

    # A transform's Jacobian moves a mode by up to h more bandwidths.
    span = features.span(1 + features.h if domain.transform else 1)
    y, _ = features.nodes(
        (ends.low, ends.high) if ends.periodic else span, "modes", DEFAULT_POINTS[1], math.inf
    )
    f = heights(y)
    if ends.periodic:  # cut the circle at its lowest point
        cut = int(f[:-1].argmin())
        y, f = np.append(y[cut:-1], y[: cut + 1] + ends.length), np.append(f[cut:-1], f[: cut + 1])
    peaks = _peaks(f, f.min() if ends.periodic else 0, density.tol, prominence)
    if density.signed or not domain.transform:  # or else even the lowest values are accurate
        peaks = peaks[f[peaks] > features.noise_floor() * domain.slope(domain.inverse(y[peaks]))]

    gaps = np.pad(np.diff(y), 1)
    best, step = y[peaks], np.maximum(gaps[peaks], gaps[peaks + 1]).clip(max=features.h)[:, None]
    offsets = np.array(sorted(np.arange(-ZOOM, ZOOM + 1) / ZOOM, key=abs))  # ties keep the middle
    for _ in range(ZOOMS):
        trials = best[:, None] + step * offsets
        trials = trials if ends.periodic else trials.clip(ends.low, ends.high)
        best, step = trials[np.arange(len(best)), heights(trials).argmax(axis=1)], step / ZOOM
    return np.sort(domain.inverse(ends.fold(best) if ends.periodic else best))


def _peaks(f: Floats, beyond: float, tol: float, prominence: float) -> Array:
    """The indices of the maxima that are more than ripples which the tolerance allows."""
    peaks, found = scipy.signal.find_peaks(np.concatenate([[beyond], f, [beyond]]), prominence=0)
    rises = found["prominences"]
    is_ripple = rises <= 2 * min(tol, MAX_TOL) * f[peaks - 1]
    is_prominent = (rises >= prominence * f.max()) | (f[peaks - 1] == f.max())
    return peaks[~is_ripple & is_prominent] - 1
