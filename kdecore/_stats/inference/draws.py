"""Random counts of rows in the resampling cells, a block of cells at a time."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy import scipy

from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.cells import BLOCK, block_slice

POOL_RATIO = 1.25  # between the means of one pool of Poisson counts and the next
POOL_DRAWS = 2**18  # in a pool: the sums of its runs then vary as independent counts would
POISSON_MEANS = (0.01, 1e4)  # below, a cell has no say in a band; above, its counts are normal
POISSON_QUANTILES = 2**16  # in a table of them: at the least mean, a count of 2 still has three

Draw = Callable[[int], Array]  # from a block's number to an array of (resamples, cells)


def multinomial_deviations(expected: Floats, size: int, rng: np.random.Generator) -> Draw:
    """The bootstrap's counts less their means. Each block has a seed, so is drawn on its own."""
    starts, n = np.arange(0, len(expected), BLOCK), expected.sum()
    totals = rng.multinomial(round(n), (np.add.reduceat(expected, starts) / n).clip(max=1), size)
    seeds = rng.integers(2**63, size=len(starts))

    def draw(block: int) -> Array:
        own, means = np.random.default_rng(seeds[block]), expected[block_slice(block)]
        return (own.multinomial(totals[:, block], means / means.sum()) - means).astype(np.float32)

    return draw


def _standard_poisson_quantiles(mean: float) -> Array:
    """Evenly spaced ones, of mean 0 and variance 1. Picking one is far quicker than a draw."""
    counts = np.arange(int(mean + 8 * mean**0.5) + 8)  # any more has under one quantile's chance
    below = np.rint(scipy.special.pdtr(counts, mean) * POISSON_QUANTILES).astype(int)
    repeats = np.diff(below, prepend=0)
    deviations = counts - np.average(counts, weights=repeats)
    sd = np.average(deviations**2, weights=repeats) ** 0.5
    return np.repeat((deviations / sd).astype(np.float32), repeats)


def pooled_deviations(expected: Floats, size: int, normal: bool, rng: np.random.Generator) -> Draw:
    """Poisson counts, or normal ones, less their means. Given their total they are multinomial.

    Cells of about the same mean share a pool of standardised draws, and each takes a run of it.
    Means and variances are exact, and so is the skewness to 6%: it goes as mean**-0.5, and a cell's
    mean is within a factor of sqrt(POOL_RATIO) of its pool's. A pool of POOL_DRAWS is lengthened
    to hold 64 runs if need be, a number that is a convention.
    """
    levels = np.zeros(len(expected))  # normal draws share one pool
    if not normal:
        levels = np.rint(np.log(expected.clip(*POISSON_MEANS)) / np.log(POOL_RATIO))
    pools: list[Array] = []
    starts = np.empty(len(expected), np.intp)
    for level in np.unique(levels):
        members, mean = np.flatnonzero(levels == level), POOL_RATIO**level
        length = min(len(members) * size, max(POOL_DRAWS, 64 * size))
        runs = size * np.arange(len(members))
        if length < len(members) * size:
            runs = rng.choice(length - size, len(members), replace=len(members) > length - size)
        starts[members] = sum(len(pool) for pool in pools) + runs
        if normal:
            pools.append(rng.standard_normal(length))
        else:
            picks = rng.integers(POISSON_QUANTILES, size=length, dtype=np.uint16)
            pools.append(_standard_poisson_quantiles(mean).take(picks))
    windows = sliding_window_view(np.concatenate(pools, dtype=np.float32), size)
    sd = np.sqrt(expected, dtype=np.float32)
    return lambda block: windows[starts[block_slice(block)]].T * sd[block_slice(block)]
