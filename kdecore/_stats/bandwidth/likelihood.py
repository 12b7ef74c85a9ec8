"""Bandwidths for many columns, by the left-out likelihood of a subsample.

At the maximum, each squared bandwidth is the mean squared distance from a row to the others, each
weighted by its share of the density at that row. Repeating that update is an EM algorithm.
"""

import math

import numpy as np

from kdecore._data.covariance import OUTLIER_DISTANCE
from kdecore._data.points import Points
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.problem import SelectionProblem

SUBSAMPLE_ROWS = 1024  # a million pairs: an update takes milliseconds, and h is good to about 5%
KEY_TURNS = 1e3  # enough to scatter the keys, and too few for rounding to move them
MAX_MASS = 10  # medians: a pile must not be all that the likelihood is about
MAX_UPDATES = 60  # each raises the likelihood, and by then only a flat direction still moves
SETTLED = 0.004  # the largest change in the log of a bandwidth at which the updates stop
NEAR_MAXIMUM = 0.2  # the same, from which on the steps fall short and are lengthened
LONGER_STEP = 1.9  # any multiple under 2 still converges
PRIOR_ROWS = 15  # the normal reference counts as this many, which steadies a small sample


class Subsample:
    """Distinct rows that stand for the problem's, in its units, without far outliers."""

    def __init__(self, problem: SelectionProblem) -> None:
        rows, share = _distinct_rows(problem.data.points())
        medians = [column.statistics.median for column in problem.columns]
        with np.errstate(over="ignore"):
            z = (rows.x.T - medians) / problem.units
        near = np.abs(z).max(axis=1) <= OUTLIER_DISTANCE
        if 2 * near.sum() < len(near):  # the tails are then the data
            near, z = np.ones_like(near), z.clip(-1e6, 1e6)  # beyond which distances lose digits
        self.z, self.shares = z[near], rows.masses[near] / rows.masses[near].sum()
        self.n, self.reference = 1 / (self.shares @ self.shares), problem.reference
        self.shrinkage = share ** (1 / (problem.d + 4))

    def best_bandwidths(self, scales: Floats, floors: Floats, axes: Floats | None = None) -> Floats:
        """For all the rows, along the columns or along orthonormal `axes` with these `scales`."""
        z, reference = self.z if axes is None else self.z @ axes, self.reference * scales
        h, floors = np.maximum(reference, floors) / self.shrinkage, floors / self.shrinkage
        if len(z) < 2:
            return h * self.shrinkage
        for _ in range(MAX_UPDATES):
            factors = _update(z / h, self.shares)
            if np.abs(np.log(factors[h > floors])).max(initial=0) < NEAR_MAXIMUM:
                factors **= LONGER_STEP
            before, h = h, np.maximum(h * factors, floors)
            if np.abs(np.log(h / before)).max() < SETTLED:
                break
        trust = self.n / (self.n + PRIOR_ROWS)
        return (h * self.shrinkage) ** trust * reference ** (1 - trust)


def _update(u: Floats, shares: Floats) -> Floats:
    """The factor for each bandwidth, given the rows in units of the present ones."""
    squares = np.square(u)
    logs = u @ u.T  # with the next line, minus half the squared distance, up to a row's constant
    logs += np.log(shares) - squares.sum(axis=1) / 2
    np.fill_diagonal(logs, -np.inf)
    logs -= logs.max(axis=1, keepdims=True)
    weights = np.exp(logs.clip(min=-100, out=logs), out=logs)  # subnormal results are slow
    scale = shares / weights.sum(axis=1)
    cross = np.einsum("i,ij,ij->j", scale, u, weights @ u)
    variances = (shares + scale @ weights) @ squares - 2 * cross
    return np.sqrt(variances.clip(min=1e-4))  # rounding must not take a variance to 0


def _distinct_rows(rows: Points) -> tuple[Points, float]:
    """Some of the distinct rows, and their share of all of those.

    Each row's values give it a key that is as good as random, and the least keys are taken. So
    neither the order, nor the units, nor one more row changes the choice. A row's copies are left
    out with it, or the likelihood would grow without end.
    """
    keys = np.zeros(rows.n)
    for j, (x, low, high) in enumerate(zip(rows.x, *rows.extent, strict=True)):
        # Its distance from the nearer end keeps its digits, even beside a far outlier.
        distances = np.minimum(x - low, high - x) / (high - low)
        keys += np.log(distances + 1e-300) * math.sqrt(2 + j / rows.d)
    keys *= KEY_TURNS
    keys -= np.floor(keys)
    distinct = np.unique(keys)
    share = distinct.item(SUBSAMPLE_ROWS) if len(distinct) > SUBSAMPLE_ROWS else 1.0
    chosen = rows.where(keys < share)
    x, index = np.unique(chosen.x, axis=1, return_inverse=True)
    masses = np.bincount(index, chosen.masses)
    capped = masses.clip(max=MAX_MASS * np.median(masses))
    return Points(x, capped), min(SUBSAMPLE_ROWS / len(distinct), 1)
