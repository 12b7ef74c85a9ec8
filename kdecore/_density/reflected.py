"""The mass below a point (side +1) or above it (side -1)."""

import itertools
import math

import numpy as np
from numpy.polynomial import legendre

from kdecore._data.boundary import FULL_REACH, OPEN
from kdecore._data.points import mesh
from kdecore._density.correlated import unrounded
from kdecore._density.kernel_density import Fit
from kdecore._native.arrays import Floats
from kdecore._sums.kernel_sum import KernelSum

SMALL = 0.02  # below this, an error of 2 tol is over 100 tol of the mass
MAX_SHIFTS = 10**5  # of a query under a bandwidth matrix
_NODES, _WEIGHTS = legendre.leggauss(6)


def mass(fit: Fit, x: Floats, side: int) -> Floats:
    """At (d, m) points of the data's scale: the mass on that side in every column at once."""
    y, _ = fit.support.inward(x, rounded=False)
    if fit.summary.sketched and fit.d == 1 and side < 0:
        fit.summary.vouch(fit.density, y.clip(min=fit.summary.extent[1][0]))
    if fit.support.root is not None:
        values = _under_matrix(fit, y, side)
    else:
        values = tail(fit, y[0], side) if fit.d == 1 else _between_walls(fit, y, side)
    return values if fit.shape.signed else values.clip(0, 1, out=values)


def _integral(fit: Fit, side: int, share: float = 1, walled: bool = True) -> KernelSum:
    shape = fit.shape.below if side > 0 else fit.shape.above
    return fit.mean_of([shape] * fit.d, [0] * fit.d, share, walled)


def tail(fit: Fit, y: Floats, side: int) -> Floats:
    """In one column, on the engine's scale, with a small relative error however small it is."""
    if not fit.summary.walls:
        integral = _integral(fit, side)
        return integral.at(y[None]) if fit.shape.signed else integral.tail_at(y[None])
    values = _between_walls(fit, y[None], side)
    if not fit.shape.signed and len(small := np.flatnonzero(values < SMALL)):
        values[small] = _over_images(fit, y[small], side)
    return values


def _between_walls(fit: Fit, y: Floats, side: int) -> Floats:
    """The integral of the mirrored data, less what lies beyond each wall."""
    walls = [ends.low if side > 0 else ends.high for ends in fit.summary.walls]
    walled = [axis for axis, wall in enumerate(walls) if math.isfinite(wall)]
    integral = _integral(fit, side, 4.0 ** -min(len(walled), 3))
    if fit.d == 1 and walled:  # in one call, so that both ends see the same images
        values = integral.at(np.append(y, walls)[None])
        return values[:-1] - values[-1]
    walled = [axis for axis in walled if integral.mirror_walls[axis] != OPEN]
    values = integral.at(y)
    for count in range(1, len(walled) + 1):
        for axes in itertools.combinations(walled, count):
            corner = y[:, :1].copy() if count == fit.d else y.copy()
            corner[list(axes)] = [[walls[axis]] for axis in axes]
            values += (-1) ** count * integral.at(corner)
    return values


def _over_images(fit: Fit, y: Floats, side: int) -> Floats:
    """Add the mass that the data alone put on each image of the stretch from y to the end."""
    (walls,) = fit.summary.walls
    end = np.array([walls.low if side > 0 else walls.high])
    integrals = {way: _integral(fit, way, 1 / 8, walled=False) for way in (1, -1)}
    total, largest = np.zeros(len(y)), np.zeros(len(y))
    (low,), (high,) = fit.summary.extent
    for image in sorted(walls.images(FULL_REACH * fit.h[0]), key=lambda image: abs(image.side)):
        at = image(np.append(y, end))
        gaps = np.maximum(low - np.maximum(at[:-1], at[-1]), np.minimum(at[:-1], at[-1]) - high)
        with np.errstate(over="ignore"):
            most = np.exp(-np.square(gaps.clip(0) / fit.h[0]) / 2)
        if len(near := np.flatnonzero(most > fit.tol * total)):
            # The integral that runs away from the data is the small one, which keeps its digits.
            ends = integrals[-image.side or side].tail_at(at[None, np.append(near, -1)])
            total[near] += np.abs(ends[:-1] - ends[-1])
            largest[near] = np.maximum(largest[near], np.maximum(ends[:-1], ends[-1]))
    # The differences cancel only over a stretch so short that the density barely changes on it.
    short = np.flatnonzero(total < largest * (1e-6 if fit.shape.pieces else 0.25))
    if len(short):
        half = (end - y[short]) / 2
        at = (y[short] + half * (1 + _NODES[:, None])).reshape(1, -1)
        total[short] = np.abs(half) * (_WEIGHTS @ fit.density.tail_at(at).reshape(len(_NODES), -1))
    return total


def _under_matrix(fit: Fit, y: Floats, side: int) -> Floats:
    """A correlated kernel is a narrower product kernel, shifted by a normal of one less axis."""
    summary, matrix = unrounded(fit)
    sd = np.sqrt(np.diag(matrix))
    variances, directions = np.linalg.eigh(matrix / sd / sd[:, None])
    least, rest = variances[0], np.sqrt(variances[1:] - variances[0])
    # The trapezoid rule's error on a normal integral falls as exp(-2 (pi / step)**2).
    digits = -math.log(max(fit.tol, 1e-15) / (8 * fit.d))
    steps = math.pi * np.sqrt(2 / digits / (1 + rest**2 / least))
    counts = np.ceil(math.sqrt(2 * digits) / steps) * (rest > 1e-8)
    if np.prod(2 * counts + 1) > MAX_SHIFTS or (fit.d > 3 and counts.any()):
        raise ValueError(
            "A cdf under this bandwidth matrix would take too many sums for each "
            "point. Take a `marginal` of fewer columns, or use one bandwidth a column."
        )
    nodes = mesh([np.arange(-k, k + 1) * step for k, step in zip(counts, steps, strict=True)])
    weights = np.exp(-np.square(nodes).sum(axis=0) / 2)
    shifts = sd[:, None] * ((directions[:, 1:] * rest) @ nodes)
    h = (sd * math.sqrt(least)).tolist()
    integral = _integral(Fit(summary, fit.support, fit.kernel, h, fit.method, fit.tol), side, 0.5)
    values = np.empty(y.shape[1])
    size = 2**20 // len(weights)
    for start in range(0, len(values), size):
        at = (y[:, start : start + size, None] + shifts[:, None]).reshape(fit.d, -1)
        values[start : start + size] = integral.at(at).reshape(-1, len(weights)) @ weights
    return values / weights.sum()
