"""The bandwidths that "auto" tries: from finer than the pooled density needs to nearly flat."""

import numpy as np

from kdecore._data.rows import in_memory
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import MIN_SIZE, ColumnFacts
from kdecore._stats.bandwidth.criteria import normal_factor
from kdecore._stats.bandwidth.select import select
from kdecore.classify._densities import ClassData
from kdecore.classify._trial import Trial

CANDIDATES, JOINT_CANDIDATES = 5, 6  # on normal data, each is under twice the last
NARROWEST = 0.5  # of the pooled density's bandwidth, as one class may have finer detail
JOINT_WIDEST = 2  # of the spread within classes: among many columns, neighbours are far off
JOINT_RANGE = 16  # widest over narrowest, at least, so that a discrete column can keep rows apart
MIN_WITHIN = 0.1  # of the pooled spread, for a column that is constant within each class


def candidate_bandwidths(data: ClassData, x: Floats, trial: Trial, kernel: Kernel) -> Floats:
    """As (candidates, columns), from the columns at the trial rows."""
    narrowest = sharp_bandwidth(data, kernel)
    widest = narrowest.copy()
    is_joint, tried = len(data.used) > 1, trial.counts.sum()
    for j, (values, axis) in enumerate(zip(x, data.axes, strict=True)):
        if tried < MIN_SIZE or values.min() == values.max():
            continue
        distinct, places = np.unique(values, return_inverse=True)  # so counts equal repeated rows
        counts = np.bincount(places, trial.counts).astype(float)
        pooled = in_memory(Sample(distinct[None], [axis], counts, "counts"))
        (h,) = select(pooled, "auto", kernel, "auto", [None]).h
        narrowest[j] = NARROWEST * h * (tried / data.sizes.sum()) ** 0.2  # as for all the rows
        widest[j] = max(h, ColumnFacts(pooled).capped_sd * normal_factor(kernel, 1, 1))
        if is_joint:
            widest[j] *= JOINT_WIDEST * max(_within_classes(values, trial), MIN_WITHIN)
    if is_joint:
        return np.geomspace(np.minimum(narrowest, widest / JOINT_RANGE), widest, JOINT_CANDIDATES)
    return np.geomspace(narrowest, widest, CANDIDATES)


def sharp_bandwidth(data: ClassData, kernel: Kernel) -> Floats:
    """For columns with no spread to measure. The span is taken for four standard deviations."""
    span = data.high - data.low
    return np.where(span > 0, span, 1) / 4 * normal_factor(kernel, 1, 1)


def _within_classes(values: Floats, trial: Trial) -> float:
    """The standard deviation within classes, over the pooled one."""
    scaled = (values - values.min()) / np.ptp(values)  # whose squares are finite
    means = np.bincount(trial.labels, trial.counts * scaled) / np.bincount(
        trial.labels, trial.counts
    )
    within = (scaled - means[trial.labels]) ** 2
    pooled = (scaled - np.average(scaled, weights=trial.counts)) ** 2
    return float(np.sqrt((trial.counts * within).sum() / (trial.counts * pooled).sum()))
