"""The default, "auto": one bandwidth for all classes, chosen by left-out log loss.

The classes share it because unequal ones would pass for evidence: the height of a density at a
tie, at a pole or in a tail depends more on the bandwidth than on the data.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._native.arrays import Floats
from kdecore.classify._candidates import candidate_bandwidths
from kdecore.classify._densities import ClassData, Settings, plain_estimate
from kdecore.classify._powers import MAX_JOINT_POWER, common_power
from kdecore.classify._trial import Trial

# Observations that are added at every place, in the classes' shares. The least lets one neighbour
# all but decide, and the most asks for a dozen.
BACKGROUNDS = np.array([0.03, 0.3, 3])
TRIAL_SMOOTHING = 1.0  # in place of none, under which one stray row would choose the bandwidth


class Found(NamedTuple):
    h: Floats  # for each column
    background: float  # a density, or 0
    terms: Floats  # left-out log likelihoods, as (classes, trial rows)


def search(data: ClassData, x: Floats, trial: Trial, settings: Settings) -> Found:
    """`x` has the columns at the trial rows."""
    kernel, smoothing = settings.kernel, settings.smoothing or TRIAL_SMOOTHING
    known = ~np.isnan(x[0])
    x, trial = x[:, known], trial.where(known)
    candidates = candidate_bandwidths(data, x, trial, kernel)
    terms, background = np.zeros((len(data.sizes), len(known))), 0.0
    if not known.any():
        return Found(candidates[0], background, terms)
    x, widths = x[data.used], candidates[:, data.used]
    if len(x) == 1:
        near = np.array([_near_in_one_column(data, x, trial, kernel, h) for h in widths])
        background = _choose_background(near, data.sizes, trial, smoothing)
        logs = np.log(trial.ratios(near, data.sizes, smoothing, background))
        gains = trial.gains(logs)
    else:  # a row's neighbours may weigh 1e-100, so there is no scale for a background
        near = np.array([_near_jointly(data, x, trial, kernel, h) for h in widths])
        logs = np.log(trial.ratios(near, data.sizes, smoothing))
        raised = [each * common_power(each, trial, MAX_JOINT_POWER)[0] for each in logs]
        gains = np.array([trial.gains(trial.normalised(each)) for each in raised])
    # The posterior mean is steadier than the best candidate, and changes smoothly with the data.
    support = gains.sum(axis=1)
    h = np.exp(softmax(support) @ np.log(candidates))
    # A row has no say in the bandwidth that it is judged at, or noise would seem to predict it.
    support_without = support[:, None] - trial.influence(gains)
    terms[:, known] = np.einsum("cm,ckm->km", softmax(support_without, axis=0), logs)
    return Found(h, background * _peak(kernel, h[data.used[0]]) / data.sizes.sum(), terms)


def _peak(kernel: Kernel, h: float) -> float:
    return constants_of(kernel).function.centre / h


def _choose_background(near: Floats, sizes: Floats, trial: Trial, smoothing: float) -> float:
    """Its posterior mean on a log scale, over all the candidate bandwidths."""
    backgrounds = BACKGROUNDS * np.average(trial.left_out, weights=trial.counts)
    ratios = trial.ratios(near, sizes, smoothing, backgrounds[:, None, None, None])
    posterior = softmax(trial.gains(np.log(ratios)).sum(axis=-1)).sum(axis=1)
    return math.exp(posterior @ np.log(backgrounds))


def _near_in_one_column(
    data: ClassData, x: Floats, trial: Trial, kernel: Kernel, h: Floats
) -> Floats:
    """Each class's other observations near each row, where one at the same place counts as 1."""
    near = np.zeros((len(data.sizes), x.shape[1]))
    for k, rows in data.by_class.items():
        near[k] = plain_estimate(rows.columns(data.used), kernel, h).pdf(x)
    return trial.less_own(near * (data.sizes[:, None] / _peak(kernel, h.item())))


def _near_jointly(data: ClassData, x: Floats, trial: Trial, kernel: Kernel, h: Floats) -> Floats:
    """The same up to a factor for each row. Its own part is too large to be subtracted."""
    logs = np.full((len(data.sizes), x.shape[1]), -np.inf)
    for k, rows in data.by_class.items():
        density, own = plain_estimate(rows.columns(data.used), kernel, h), trial.labels == k
        logs[k, own] = density.kernel_scale.logpdf_without(x[:, own], trial.left_out[own])
        logs[k, ~own] = density.logpdf(x[:, ~own])
        logs[k] += math.log(data.sizes[k])
    highest = logs.max(axis=0)
    return np.exp(logs - np.where(highest > -np.inf, highest, 0))
