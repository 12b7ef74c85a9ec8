"""Minima, sought from wide bandwidths downwards: ties add false ones near zero."""

import math
from collections.abc import Callable, Iterator

import numpy as np
lazy import scipy

from kdecore import _native
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.problem import SelectionProblem

Function = Callable[[float], float]
JointFunction = Callable[[Floats], float]

STRIDE, MAX_STEPS = _native.rules.STRIDE, _native.rules.MAX_STEPS
CLOSE_STRIDES = 35  # cover a factor of 50, past which only well-separated clusters have minima
PROBE = 0.005  # a move that tests a minimum, in the log of a bandwidth
MAX_RESTARTS = 20  # of L-BFGS-B, each from a better point than the last
NARROWEST_SEARCHED = 1e-3  # of the normal reference: only ties draw a criterion further down
RANGE_RATIO = 1.35  # on either side of a bandwidth: a lattice for more costs more than another
MAX_RANGES = 200  # enough to go from the narrowest bandwidth to that of an outlier at 1e20


def search_failed() -> RuntimeError:
    return RuntimeError(
        "The search for a bandwidth did not converge. Pass a number, or a rule of thumb such as "
        '"normal_reference".'
    )


def _descend(top: float, floor: float, usual: float) -> Iterator[float]:
    h = top
    for count in range(1, MAX_STEPS):
        if h <= floor * 1.02:
            break
        yield h
        if h > usual and count > 1:
            h /= STRIDE**2
        else:
            h /= STRIDE if count < CLOSE_STRIDES else STRIDE**4
    yield floor * 1.01  # so that a minimum just above the floor counts as interior
    yield floor


def refine(criterion: Function, low: float, middle: float, high: float) -> tuple[float, float]:
    """The minimum (value, h) that three bandwidths bracket."""
    found = scipy.optimize.minimize_scalar(
        lambda t: min(criterion(middle * math.exp(t)), 1e200),  # it cannot work with infinity
        bounds=(math.log(low / middle), math.log(high / middle)),
        method="bounded",
        options={"xatol": 1e-7},
    )
    if not found.success:
        raise search_failed()
    return found.fun, middle * math.exp(found.x)


def local_minima(
    criterion: Function, top: float, floor: float, bottom: float = 0, usual: float = math.inf
) -> Iterator[tuple[float, float]]:
    """Interior minima (value, h) up to `top`, widest first.

    The search ends at the floor, or below `bottom` once the criterion is rising. Above `usual`
    it takes longer strides.
    """
    trials = [(math.inf, math.inf)] * 2
    for h in _descend(max(top, 2 * floor) * STRIDE, floor, max(usual, 3 * floor)):
        trials = [*trials[-2:], (criterion(h), h)]
        (above, high), (middle, at), (below, low) = trials
        if above > middle <= below and high < math.inf:
            value, best = min(refine(criterion, low, at, high), (middle, at))
            if best <= max(top, 2 * floor):
                yield value, best
        if h < bottom and below >= middle:
            return


def minimise(
    criterion: JointFunction, start: Floats, low: Floats, high: Floats, noise: float
) -> Floats:
    """A local minimum between bounds, for a criterion that is smooth over steps above `noise`."""
    options = {"eps": noise, "gtol": noise, "ftol": 1e-13, "maxls": 8}
    for _ in range(MAX_RESTARTS):
        found = scipy.optimize.minimize(
            criterion,
            start,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(low, high),
            options=options,
        )
        if not np.isfinite(found.fun):
            break
        if found.success:
            return found.x
        # Noise stops the line search near a minimum, so see whether this is one.
        moves = PROBE * np.vstack([np.eye(len(start)), -np.eye(len(start))])
        start = min(np.clip(found.x + moves, low, high), key=criterion)
        if criterion(start) >= criterion(found.x):
            return found.x
    raise search_failed()


def joint_minimum(
    problem: SelectionProblem, criterion: JointFunction, noise: float, uses_pairs: bool = False
) -> Floats:
    """The local minimum that the normal reference leads to, with 0 for a column at its floor.

    A criterion that `uses_pairs` is smooth only within the range that they are prepared for, so
    the search moves from one such range to the next.
    """
    start = np.maximum(problem.reference, problem.floors)
    # Bandwidths that leave nothing of a column's shape.
    flat = np.array([min(c.statistics.range, c.flat) for c in problem.columns]) / problem.units
    lowest = np.log(np.maximum(problem.floors / start, NARROWEST_SEARCHED))
    highest = np.log(np.maximum(np.maximum(flat, 8 * problem.reference) / start, 1))
    t: Floats = np.zeros(problem.d)  # log(h / start)
    radius = math.log(RANGE_RATIO) if uses_pairs else math.inf
    for _ in range(MAX_RANGES):
        low, high = np.maximum(t - radius, lowest), np.minimum(t + radius, highest)
        if uses_pairs:  # a Gaussian's self-convolution is wider by the root of 2
            problem.pairs.prepare(start * np.exp(low), start * np.exp(high) * math.sqrt(2))
        t = minimise(lambda t: criterion(start * np.exp(t)), t, low, high, noise)
        at_end_of_range = ((t <= low) & (low > lowest)) | ((t >= high) & (high < highest))
        if not at_end_of_range.any():
            return np.where(t > lowest, start * np.exp(t), 0)
    raise search_failed()
