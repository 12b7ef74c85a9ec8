"""The powers to which likelihoods are raised, so that they claim only what left-out rows bear out.

Naive Bayes counts correlated features twice, and any estimate counts its own noise.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from kdecore import _native
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.automatic import SMALL_SAMPLE, TINY_SAMPLE
from kdecore.classify._trial import Trial

MAX_NAIVE_POWER = 1.0  # so that `smoothing` still bounds what one feature can do
MAX_JOINT_POWER = 3.0  # many columns need a wide kernel, whose flattening a power above 1 undoes
# The prior of a power, as a share of the highest. Its density falls as the inverse root.
SHARES = 2 ** (-np.arange(22) / 3)
LOG_PRIOR = np.log(np.sqrt(SHARES) / np.sqrt(SHARES).sum())
PRIOR_ODDS = 0.05  # that the features say anything: low, so a few dozen rows of noise seldom pass
SPREAD = 0.5  # the prior standard deviation of a feature's power, over the common one
OUT_OF_STEPS = 1  # the status of L-BFGS-B at its limit of iterations


def choose_powers(terms: Floats, trial: Trial, highest: float) -> Floats:
    """A power for each of the left-out log likelihoods, which are (features, classes, rows).

    A handful of rows cannot bear anything out, however far apart the classes are. They keep the
    textbook's power of 1.
    """
    trust = _native.rules.ramp(trial.counts.sum(), TINY_SAMPLE, SMALL_SAMPLE)
    return trust * _posterior_powers(terms, trial, highest) + (1 - trust)


def _posterior_powers(terms: Floats, trial: Trial, highest: float) -> Floats:
    common, chance = common_power(terms.sum(axis=0), trial, highest)
    if len(terms) == 1:
        return np.array([chance * common])

    def negative_log_posterior(factors: Floats) -> tuple[float, Floats]:
        ratios = trial.normalised(np.einsum("j,jkm->km", common * factors, terms))
        residuals = (trial.is_own - np.exp(ratios) * trial.priors[:, None]) * trial.weights
        departures = (factors - 1) / SPREAD
        slopes = departures / SPREAD - common * np.einsum("jkm,km->j", terms, residuals)
        return departures @ departures / 2 - trial.gains(ratios).sum(), slopes

    start, bounds = np.ones(len(terms)), [(0, highest / common)] * len(terms)
    mode = minimize(negative_log_posterior, start, jac=True, method="L-BFGS-B", bounds=bounds)
    # The function is convex, so a line search stalls only where rounding hides what is left.
    if mode.status == OUT_OF_STEPS or not np.isfinite(mode.fun):
        raise RuntimeError("The features' powers did not converge. Pass a named rule as bandwidth.")
    return chance * common * mode.x


def common_power(logs: Floats, trial: Trial, highest: float) -> tuple[float, float]:
    """The posterior mean of the power if the logs say anything, and the chance that they do."""
    powers = highest * SHARES
    posterior = LOG_PRIOR + [trial.gains(trial.normalised(each * logs)).sum() for each in powers]
    chance = expit(logsumexp(posterior) + math.log(PRIOR_ODDS))
    return float(softmax(posterior) @ powers), float(chance)
