"""From the shares of common cells to a p-value and two distances."""

import math
from functools import reduce

import numpy as np
lazy import scipy

from kdecore._native.arrays import Floats
from kdecore._stats.comparison.cells import CELLS, Cells

WIDEST, RATIO = (
    0.25,
    3,
)  # the test's widest bandwidth, in ranks from 0 to 1, and from one to the next
CAUTION = 2  # standard deviations of chance, which finer cells must gain before they are believed
MAX_NOISE = 0.03  # in a squared Hellinger distance: cells then hold about ten rows of each sample


def _margins(pooled: Floats) -> list[Floats]:
    return [pooled] if pooled.ndim == 1 else [pooled.sum(axis=1), pooled.sum(axis=0)]


def _smoother(widths: Floats, h: float, size: int) -> Floats:
    """From the shares of cells of these widths to a reflected Gaussian estimate on (0, 1).

    It is a cosine series, given at `size` even places.
    """
    k, middles = np.arange(size), np.cumsum(widths) - widths / 2
    cell_means = np.cos(np.pi * np.outer(middles, k)) * np.sinc(np.outer(widths, k) / 2)
    return scipy.fft.dct(cell_means * np.exp(-np.square(np.pi * k * h) / 2), type=3)


def p_value(cells: Cells) -> float:
    """By the difference of two Gaussian estimates of the pooled ranks, at several bandwidths.

    Its integrated square sees shifts, and its largest value sees bumps. Each gets a p-value, and
    the least of those is compared with the resamples' least (Westfall and Young 1993).
    """
    observed, size = cells.shares[0] - cells.shares[1], CELLS[cells.pooled.ndim]
    differences = np.concatenate([observed[None], cells.resampled[0] - cells.resampled[1]])
    statistics = []
    for h in WIDEST / RATIO ** np.arange(math.log(2 * WIDEST * size, RATIO)):
        smoothers = [_smoother(widths, h, size) for widths in _margins(cells.pooled)]
        smooth = reduce(lambda x, matrix: np.tensordot(x, matrix, (1, 0)), smoothers, differences)
        squares = np.square(smooth, out=smooth).reshape(len(smooth), -1)
        statistics += [squares.sum(axis=1), squares.max(axis=1)]
    # Single precision lets statistics that differ only by rounding tie.
    ranks = scipy.stats.rankdata(-np.array(statistics, np.float32), "max", axis=1)
    least = ranks.min(axis=0) + ranks.mean(axis=0) / (1 + len(differences))  # so that few tie
    return float(np.mean(least <= least[0]))


def distances(cells: Cells) -> tuple[float, float]:
    """The Hellinger distance and the overlap.

    Wide cells hide a difference, and narrow ones add noise. So each is found on ever narrower
    cells, and taken where it is most surely large.
    """
    shares = np.concatenate([cells.shares[:, None], cells.resampled], axis=1).clip(0)
    margins = _margins(cells.shares.mean(axis=0))  # so that a small sample has its say
    hellingers: list[tuple[float, float]] = []
    variations = []
    for size in 2 ** np.arange(1, math.log2(CELLS[len(margins)]) + 1):
        merged = shares
        for axis, widths in enumerate(margins, 2):
            places = np.floor((np.cumsum(widths) - widths / 2) * size)
            merged = np.add.reduceat(merged, np.flatnonzero(np.diff(places, prepend=-1)), axis)
        first, second = merged.reshape(2, shares.shape[1], -1)
        squares = 1 - np.sqrt(first * second).sum(axis=1)
        if hellingers and squares[1:].mean() > MAX_NOISE:
            break
        hellingers.append(_beyond_chance(squares))
        variations.append(_beyond_chance(np.square(np.abs(first - second).sum(axis=1) / 2)))
    return math.sqrt(max(hellingers)[1]), 1 - math.sqrt(max(variations)[1])


def _beyond_chance(squares: Floats) -> tuple[float, float]:
    """A lower limit and an estimate, from a squared distance followed by those of the resamples."""
    noise = squares[1:].mean()
    excess, sd = (squares[0] - noise) / (1 - noise), squares[1:].std() / (1 - noise)
    return excess - CAUTION * sd, float(np.clip(excess, 0, 1))
