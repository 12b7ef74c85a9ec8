"""Rules for several columns agree with exact sums, however the rows are shared among lattices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kdecore as kc

ROWS = 3000


def clusters(rng, d, count):
    return rng.normal(size=(ROWS, d)) + 300 * rng.normal(size=(count, d))[np.arange(ROWS) % count]


def spike_in_the_tail(rng, d):
    data = rng.lognormal(size=(ROWS, d))
    data[:150] = 40 + 0.01 * rng.normal(size=(150, d))
    return data


CASES = {
    "lognormal": (lambda rng, d: rng.lognormal(0, 1.5, (ROWS, d)), {}),
    "cauchy": (lambda rng, d: rng.standard_cauchy((ROWS, d)), {}),
    "spike": (spike_in_the_tail, {}),
    "clusters": (lambda rng, d: clusters(rng, d, 12), {}),
    "bound": (lambda rng, d: rng.lognormal(0, 1.5, (ROWS, d)), {"bounds": (0, None)}),
    "upper bound": (lambda rng, d: -rng.pareto(2, (ROWS, d)), {"bounds": (None, 0)}),
    "zeros": (lambda rng, d: (rng.lognormal(size=(ROWS, d)) - 0.7).clip(0), {"bounds": (0, None)}),
    "far bounds": (
        lambda rng, d: rng.standard_cauchy((ROWS, d)).clip(-99, 99),
        {"bounds": (-99, 99)},
    ),
    "two bounds": (lambda rng, d: rng.beta(1, 3, (ROWS // 4, d)), {"bounds": (0, 1)}),
    "period": (lambda rng, d: rng.normal(0, 0.2, (ROWS // 4, d)), {"period": 1}),
    "long period": (lambda rng, d: 9 + rng.standard_cauchy((ROWS, d)), {"period": 200}),
}


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("case", CASES)
def test_the_plugin_agrees_with_exact_sums(case, d):
    draw, options = CASES[case]
    data = draw(np.random.default_rng(d), d)
    exact = kc.select_bandwidth(data, method="direct", **options)
    assert_allclose(kc.select_bandwidth(data, **options), exact, rtol=5e-3)


def test_likelihood_cv_follows_an_outlier_however_far():
    data = np.random.default_rng(0).normal(size=(200, 2))
    data[0, 0] = 1000
    # The outlier's own term, -log(h) - 1000**2 / (2 h**2), against the other rows' -log(h) each.
    assert kc.select_bandwidth(data, "lcv")[0] == pytest.approx(1000 / np.sqrt(200), rel=0.01)
