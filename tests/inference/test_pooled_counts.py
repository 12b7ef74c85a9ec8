"""The random counts that stand in for a bootstrap's when there are many cells."""

import numpy as np
import pytest
from scipy import stats

from kdecore._stats.inference.cells import BLOCK
from kdecore._stats.inference.draws import pooled_deviations


@pytest.mark.parametrize("mean", [0.05, 1, 7, 900])
def test_they_have_a_poisson_counts_first_three_moments(mean):
    draw = pooled_deviations(np.full(BLOCK, float(mean)), 4000, False, np.random.default_rng(0))
    standard = draw(0).ravel().astype(float) / mean**0.5
    assert standard.mean() == pytest.approx(0, abs=0.01)
    assert standard.var() == pytest.approx(1, abs=0.04)
    assert stats.skew(standard) == pytest.approx(mean**-0.5, rel=0.08, abs=0.02)
