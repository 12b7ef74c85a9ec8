import numpy as np
import pytest
from numpy.testing import assert_allclose

import kdecore as kc
import oracle
from kdecore import core


@pytest.mark.parametrize(("name", "order"), oracle.KERNELS)
@pytest.mark.parametrize("d", [1, 3])
def test_direct_sum_matches_brute_force(name, order, d, build):
    data, x, h = oracle.normal(1100, d), oracle.normal(140, d, seed=1), np.arange(1, d + 1) / 2
    weights = np.random.default_rng(0).random(len(data))
    sums = core.direct_sum(data, x, h, kc.Kernel(name, order), weights=weights)
    exact = oracle.pdf(data, x, h, name, order, weights) * weights.sum() * h.prod()
    assert_allclose(sums.ravel(), exact, atol=1e-12 * exact.max())


@pytest.mark.parametrize("name", oracle.NAMES)
def test_pair_sums_match_brute_force(name, build):
    x, kernel = oracle.normal(700), kc.Kernel(name)
    weights = np.random.default_rng(0).random(len(x))
    u, products = (x[:, None] - x) / 0.4, np.outer(weights, weights) * (1 - np.eye(len(x)))
    exact = [np.sum(products * f(u)) for f in (oracle.KERNELS[name, 2], kernel.self_convolution)]
    assert_allclose(core.pair_sums(x, 0.4, name, weights=weights), exact, rtol=1e-11)


def test_threads_change_only_the_rounding():
    x = oracle.normal(4000)
    assert_allclose(core.pair_sums(x, 1, workers=3), core.pair_sums(x, 1, workers=1), rtol=1e-13)
    assert_allclose(
        core.direct_sum(x, x, 1, workers=3), core.direct_sum(x, x, 1, workers=1), rtol=1e-13
    )


def test_queries_that_are_not_finite():
    assert_allclose(core.direct_sum([0, 1], [np.nan, np.inf, -np.inf], 1), [np.nan, 0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": []}, "empty"),
        ({"data": [1, np.inf]}, "infinite"),
        ({"bandwidth": 0}, "above 0"),
        ({"bandwidth": [1, 2]}, "2 entries"),
        ({"weights": [1]}, "1 weights for 2 rows"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        core.pair_sums(**{"data": [1, 2], "bandwidth": 1, **arguments})
