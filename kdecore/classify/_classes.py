"""The rows of each class, and how many observations they are worth."""

from typing import NamedTuple

import numpy as np

from kdecore._native.arrays import Array, Floats


class Classes(NamedTuple):
    members: list[Array]  # each class's rows
    counts: list[Floats | None]  # the observations that each of those is worth; None for 1
    shares: Floats  # of the weights as they were given
    sampled: bool  # whether a row is one draw whatever its count, as under sampling weights

    @staticmethod
    def of(members: list[Array], weights: Floats | None) -> Classes:
        """Whole weights are counts. Any others are scaled to each class's effective size."""
        if weights is None:
            sizes = np.array([len(rows) for rows in members])
            return Classes(members, [None] * len(members), sizes / sizes.sum(), False)
        sampled, largest = bool((weights % 1).any()), weights.max()
        given = [weights[rows] for rows in members]
        totals = np.array([(each / largest).sum() for each in given])
        counts: list[Floats | None] = [_effective(each) if sampled else each for each in given]
        return Classes(members, counts, totals / totals.sum(), sampled)


def _effective(weights: Floats) -> Floats:
    """Weights in the same proportions, that add up to Kish's effective sample size."""
    relative = weights / weights.max()  # whose squares cannot all underflow
    return relative * (relative.sum() / np.square(relative).sum())
