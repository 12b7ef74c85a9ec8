"""Random counts of rows in the resampling cells, a block of cells at a time."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.cells import BLOCK, block_slice

POOL_RATIO = 1.25  # between the means of one pool of Poisson counts and the next
POOL_DRAWS = 2**18  # in a pool: the sums of its runs then vary as independent counts would
POISSON_MEANS = (0.01, 1e4)  # below, a cell has no say in a band; above, its counts are normal

Draw = Callable[[int], Floats]  # from a block's number to an array of (resamples, cells)


def multinomial_deviations(expected: Floats, size: int, rng: np.random.Generator) -> Draw:
    """The bootstrap's counts less their means. Each block has a seed, so is drawn on its own."""
    starts, n = np.arange(0, len(expected), BLOCK), expected.sum()
    totals = rng.multinomial(round(n), (np.add.reduceat(expected, starts) / n).clip(max=1), size)
    seeds = rng.integers(2**63, size=len(starts))

    def draw(block: int) -> Floats:
        own, means = np.random.default_rng(seeds[block]), expected[block_slice(block)]
        return (own.multinomial(totals[:, block], means / means.sum()) - means).astype(np.float32)

    return draw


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
            pools.append((rng.poisson(mean, length) - mean) / mean**0.5)
    windows = sliding_window_view(np.concatenate(pools, dtype=np.float32), size)
    sd = np.sqrt(expected, dtype=np.float32)
    return lambda block: windows[starts[block_slice(block)]].T * sd[block_slice(block)]
