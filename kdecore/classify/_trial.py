"""The training rows that are left out in turn, to judge how well the others predict their class."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kdecore._data.points import number_cells
from kdecore._native.arrays import Array, Floats
from kdecore.classify._classes import Classes

MAX_ROWS = 2**12  # enough to show a gain of 0.002 in log loss
MIN_CLASS_ROWS = 16  # however many classes there are, so that each has a say
PAIRED = 2  # two neighbours predict each other, so left-out losses count each coincidence twice
MAX_COPIES = 0.1  # of a class: a row that is commoner than this is a pile, and not a repeat
MIN_CELLS_PER_ROW = 4  # with fewer possible rows to each that occurs, many coincide by chance


class Trial(NamedTuple):
    """An entry for each row that is tried, class by class."""

    rows: Array  # its place among the training rows
    labels: Array
    counts: Floats  # the observations that it is worth
    left_out: Floats  # those that its class loses when it is left out
    weights: Floats  # in a sum of log losses, which then varies as a log likelihood does
    priors: Floats  # the classes' shares of the observations

    @staticmethod
    def draw(columns: Sequence[Array], classes: Classes, size: int) -> Trial:
        """All of each class, or if it is larger than its even share of `size`, a random part."""
        size, rng = min(size, MAX_ROWS), np.random.default_rng(0)
        quota = _quota([len(rows) for rows in classes.members], size)
        parts, sizes = [], np.zeros(len(classes.members))
        for k, (rows, counts) in enumerate(zip(classes.members, classes.counts, strict=True)):
            some = np.sort(rng.choice(len(rows), min(quota, len(rows)), replace=False))
            sizes[k] = len(rows) if counts is None else counts.sum()
            counts = np.ones(len(some)) if counts is None else counts[some]
            parts.append((rows[some], np.full(len(some), k), counts))
        index, labels, counts = map(np.concatenate, zip(*parts, strict=True))
        left_out = counts if classes.sampled else np.ones(len(index))
        copies = _repeats([column[index] for column in columns], labels, counts)
        left_out = np.maximum(left_out, copies * (copies <= MAX_COPIES * sizes[labels]))
        inflation = (sizes / np.bincount(labels, counts))[labels]
        weights, priors = counts * inflation, sizes / sizes.sum()
        # Kish's correction, for the variance of the score where the features say nothing.
        variances = weights * (1 - priors[labels]) ** 2
        if variances.any():
            weights *= variances.sum() / (variances * left_out * inflation).sum()
        return Trial(index, labels, counts, left_out, weights / PAIRED, priors)

    def where(self, keep: Array) -> Trial:
        index, labels, counts, left_out, weights = (each[keep] for each in self[:-1])
        return Trial(index, labels, counts, left_out, weights, self.priors)

    @property
    def is_own(self) -> Array:
        """Whether each row is of each class, as (classes, rows)."""
        return self.labels == np.arange(len(self.priors))[:, None]

    def less_own(self, counts: Floats) -> Floats:
        """From (classes, rows) of observations that include the row itself."""
        return np.maximum(counts - self.is_own * self.left_out, 0)

    def ratios(
        self, near: Floats, sizes: Floats, smoothing: float, background: Floats | float = 0.0
    ) -> Floats:
        """Each class's smoothed density over the pooled one, as (..., classes, rows).

        `near` has the other observations near each row, and `background` is in the same units.
        A row that has none, or that is all of its class, gets ratios of 1.
        """
        others = self.less_own(sizes[:, None])
        alone = ((others == 0) & self.is_own).any(axis=0)
        total = np.maximum(others.sum(axis=0), np.finfo(float).tiny)
        near = near * ~alone
        pooled = near.sum(axis=-2, keepdims=True)
        floor = background + np.finfo(float).tiny
        smoothed = (near * total + smoothing * pooled) / (others + smoothing)
        return (smoothed + floor) / (pooled + floor)

    def normalised(self, logs: Floats) -> Floats:
        """Log likelihoods, as (classes, rows), less the log of their mean under the priors."""
        logs = logs - logs.max(axis=0)
        return logs - np.log(np.einsum("k,km->m", self.priors, np.exp(logs)))

    def gains(self, log_ratios: Floats) -> Floats:
        """By how much each row's weighted log loss is below the priors', as (..., rows)."""
        return log_ratios[..., self.labels, np.arange(len(self.labels))] * self.weights

    def influence(self, gains: Floats) -> Floats:
        """About what a sum of gains owes to each row: its own, and its part in its neighbours'."""
        return PAIRED * gains * (self.left_out / self.counts)


def _quota(sizes: list[int], total: int) -> int:
    """The most rows to take from a class. What small classes leave goes to the others."""
    for taken, size in enumerate(sorted(sizes)):
        quota = total // (len(sizes) - taken)
        if size > quota:
            break
        total -= size
    return max(quota, MIN_CLASS_ROWS)


def _repeats(columns: Sequence[Array], labels: Array, counts: Floats) -> Floats:
    """The count of all copies of each row, or 0 if they may be alike by chance.

    Copies that come from resampling would vouch for each other. Rows are taken to be alike by
    chance if the columns are too coarse to tell all rows apart, or if their labels differ.
    """
    groups, log_cells = np.zeros(len(labels), np.intp), 0.0
    for column in columns:
        values, ranks = np.unique(column.astype(float), return_inverse=True)
        groups, distinct = number_cells(np.array([groups, ranks], float))
        gaps = np.diff(values[np.isfinite(values)])
        if len(gaps):  # the places on its grid, taking its least gap for the step
            log_cells += math.log(len(values)) + math.log(np.median(gaps)) - math.log(gaps.min())
        if len(distinct) == len(labels) and (counts == 1).all():
            return counts
    if log_cells < math.log(MIN_CELLS_PER_ROW * len(distinct)):
        return np.zeros(len(labels))
    is_mixed = np.bincount(groups, labels != labels[distinct][groups]) > 0
    return np.where(is_mixed, 0.0, np.bincount(groups, counts))[groups]
