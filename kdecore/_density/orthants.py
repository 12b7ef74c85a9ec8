"""The mass of correlated normal kernels below a point, in any number of columns.

Genz (1992) writes each kernel's mass as an integral over the unit cube, one column after another.
All rows share one quasi-random rule, each with its own random shift, so their errors cancel.
"""

import numpy as np
lazy import scipy

from kdecore._native.arrays import Floats

STANDARD_ERROR = 2.5e-5  # of a mass; four times the work only halves it
CERTAIN = 5.0  # standard deviations: beyond lies 3e-7 of a kernel
REPLICATES = 4  # independent shifts for each row, whose spread gives the error
MAX_DOUBLINGS = 24  # of the rule's nodes; even plain Monte Carlo on one row then meets the error
BLOCK = 2**15  # integrand values at a time, which fit in cache


def mass_below(limits: Floats, shares: Floats, correlation: Floats) -> float:
    """The sum over kernels of share x P(Z <= limit), for (d, n) limits in standard deviations."""
    if np.isnan(limits).any():
        return np.nan
    least = limits.min(axis=0)
    # Where at most one column's limit cuts a kernel, its mass is that column's.
    is_simple = (least < -CERTAIN) | ((limits < CERTAIN).sum(axis=0) <= 1)
    mass = float(scipy.special.ndtr(least[is_simple]) @ shares[is_simple])
    limits, shares = limits[:, ~is_simple], shares[~is_simple]
    d, n = limits.shape
    if not n:
        return mass
    # A fixed seed makes the answer repeat.
    shifts = np.random.default_rng(0).random((d - 1, n * REPLICATES))
    limits, factor = np.repeat(limits, REPLICATES, axis=1), np.linalg.cholesky(correlation)
    rule, sums = scipy.stats.qmc.Sobol(d - 1, scramble=False), np.zeros(n * REPLICATES)
    for _ in range(MAX_DOUBLINGS):
        nodes = rule.random(max(rule.num_generated, 1)).T
        size = max(BLOCK // nodes.shape[1], 1)
        for part in (slice(start, start + size) for start in range(0, len(sums), size)):
            sums[part] += _integrand(limits[:, part], factor, shifts[:, part], nodes).sum(axis=1)
        masses = sums.reshape(n, REPLICATES) / rule.num_generated
        variance = masses.var(axis=1, ddof=1) @ np.square(shares) / REPLICATES
        # A few values can agree by chance.
        if variance <= STANDARD_ERROR**2 and len(sums) * rule.num_generated >= BLOCK:
            return mass + float(masses.mean(axis=1) @ shares)
    raise RuntimeError("The cdf under this bandwidth matrix did not converge. Take a `marginal`.")


def _integrand(limits: Floats, factor: Floats, shifts: Floats, nodes: Floats) -> Floats:
    """The product of each column's chance of being under its limit, given those before it."""
    chance = scipy.special.ndtr(limits[0, :, None] / factor[0, 0])
    product, draws = chance, []
    for j in range(1, len(factor)):
        uniform = np.abs(2 * ((shifts[j - 1, :, None] + nodes[j - 1]) % 1) - 1)  # folded: periodic
        draws.append(scipy.special.ndtri((uniform * chance).clip(1e-300, 1 - 1e-16)))
        mean = sum(weight * draw for weight, draw in zip(factor[j], draws, strict=False))
        chance = scipy.special.ndtr((limits[j, :, None] - mean) / factor[j, j])
        product = product * chance
    return product
