"""Slopes of the density, and its modes."""

from typing import Any

import numpy as np

from kdecore._density.kernel_density import Fit
from kdecore._density.nodes import resolving_nodes
from kdecore._input.checks import check_int
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats

HIGHEST_ORDER = 6
ZOOM, ZOOMS = 8, 6  # each round of the search for a mode narrows it by ZOOM


def read_order(fit: Fit, order: Any) -> int:
    order = check_int("order", order, 1, HIGHEST_ORDER)
    if order > (smoothness := constants_of(fit.kernel).smoothness):
        raise ValueError(
            f"The {fit.kernel.name} kernel has no derivative of order {order}: its highest is "
            f'{smoothness}. Use a smoother kernel, such as "gaussian".'
        )
    if fit.d > 1 and order > 1:
        raise ValueError("With several columns there is only the gradient. Pass order=1.")
    if fit.support.transformed and order > 2:
        raise ValueError("Under a transform, derivatives go up to order 2. Pass 1 or 2.")
    if fit.d == 1:
        fit.summary.resolved(fit.shape.derivative(order), fit.h, 100 * fit.tol)
    return order


def _partial(fit: Fit, x: Floats, axis: int, order: int) -> Floats:
    """Along the engine's axis. A derivative's terms mostly cancel, so they need more digits."""
    orders = [order * (j == axis) for j in range(fit.d)]
    share = 1e-2 if fit.support.transformed else 0.1 ** max(order, 1)
    mean = fit.mean_of([fit.shape.derivative(k) for k in orders], [1 + k for k in orders], share)
    return fit.on_data_scale(mean, x)


def derivative(fit: Fit, x: Floats, order: int) -> Floats:
    """A row for each axis."""
    support = fit.support
    values = np.array([_partial(fit, x, axis, order) for axis in range(fit.d)])
    if support.root is not None:
        values = support.inverse_root.T @ values
    if support.transformed:  # by the chain rule; each term has the Jacobian already
        density = fit.pdf(x)
        with np.errstate(invalid="ignore", over="ignore"):
            for axis, domain in enumerate(support.domains):
                a, b, c = (domain.slope(x[axis], k) for k in (1, 2, 3))
                if order == 1:
                    values[axis] = values[axis] * a + density * b / a
                else:
                    values[0] = values[0] * a * a + 3 * _partial(fit, x, 0, 1) * b + density * c / a
        values[:, density == 0] = 0
    return values


def find_modes(fit: Fit) -> Floats:
    """The local maxima of one column's density, in ascending order."""
    from scipy.signal import find_peaks  # it loads scipy.stats

    (domain,), h, walls = fit.support.domains, fit.h[0], fit.summary.walls_of(0)
    ((low,), (high,)), step = fit.summary.extent, h / (32 if fit.shape.pieces else 12)
    if domain.transform:  # its Jacobian moves a mode by up to h**2
        low, high = low - h * h, high + h * h
    ends = max(low - h, walls.low), min(high + h, walls.high)
    ends = (walls.low, walls.high) if walls.periodic else ends
    y, _ = resolving_nodes(fit.summary, fit.shape, h, step, ends, (512, 2**14))

    def heights(at: Floats) -> Floats:
        return fit.pdf(domain.outward(at.reshape(1, -1))).reshape(at.shape)

    f = heights(y)
    if walls.periodic:  # cut the circle at its lowest point
        cut = int(f[:-1].argmin())
        y, f = np.append(y[cut:-1], y[: cut + 1] + walls.length), np.append(f[cut:-1], f[: cut + 1])
    rim = [f.min() if walls.periodic else 0]  # a bound can be a mode
    peaks, found = find_peaks(np.concatenate([rim, f, rim]), prominence=0)
    peaks -= 1
    # Leave out ripples that the tolerance allows, and side lobes fainter than one observation.
    lightest = fit.summary.rows.masses.min() if fit.summary.sample.sampled else 1
    faintest = 0.25 * fit.shape.centre / h * min(lightest, 1) / fit.summary.total
    if domain.transform and not fit.shape.signed:  # its densities have small relative errors
        faintest = 0
    real = found["prominences"] > 2 * min(fit.tol, MAX_TOL) * f[peaks]
    best = y[peaks[real & (f[peaks] > faintest * domain.slope(domain.outward(y[peaks])))]]
    offsets = np.array(sorted(np.arange(-ZOOM, ZOOM + 1) / ZOOM, key=abs))  # ties keep the middle
    for _ in range(ZOOMS):
        trials = best[:, None] + step * offsets
        trials = trials if walls.periodic else trials.clip(walls.low, walls.high)
        best, step = trials[np.arange(len(best)), heights(trials).argmax(axis=1)], step / ZOOM
    return np.sort(domain.outward(walls.fold(best) if walls.periodic else best))
