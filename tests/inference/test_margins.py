"""Simultaneous limits where the observations are few, or their weights uneven."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kdecore as kc
import oracle
from kdecore._stats.inference.margins import gamma_margins


@pytest.mark.parametrize("z", [2, 3])
def test_the_limits_of_a_plain_count_are_poissons_exact_ones(z):
    counts, unit, miss = np.array([0.0, 1, 3, 10, 100, 1e6]), 0.01, stats.norm.sf(z)
    margins = gamma_margins(counts * unit, np.sqrt(counts) * unit, np.full(6, unit), z)
    exact = [np.nan_to_num(stats.gamma.ppf(miss, counts)), stats.gamma.isf(miss, counts + 1)]
    assert_allclose(counts + margins / unit, exact, rtol=0.02, atol=0.05)


def survey(rng):
    """A few rows, placed at random, hold most of the weight."""
    return rng.normal(size=5000), rng.lognormal(0, 1.5, 5000)


def tilted(rng):
    """One tail holds few rows, and the heaviest."""
    x = rng.normal(-1, size=5000)
    return x, np.exp(x)


@pytest.mark.parametrize("draw", [survey, tilted])
def test_the_default_band_covers_under_uneven_weights(draw):
    covered = 0
    for seed in range(150):
        data, weights = draw(rng := np.random.default_rng(seed))
        band = kc.KDE(data, weights=weights).confidence_band(n_resamples=200, rng=rng)
        truth = oracle.phi(band.x)
        covered += ((band.lower <= truth) & (truth <= band.upper)).all()
    assert covered >= 135  # three standard errors below 95%
