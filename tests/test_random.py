"""What every `rng` argument takes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kdecore as kc
import oracle

Z = oracle.normal(200)
each_call = pytest.mark.parametrize(
    "call",
    [
        lambda rng: kc.KDE(Z, 0.3).sample(5, rng),
        lambda rng: kc.Histogram(Z).sample(5, rng),
        lambda rng: kc.KDE(Z, 0.3).confidence_band([-1, 0, 1], rng=rng).upper,
    ],
)


@each_call
def test_a_random_state_sets_the_draws_and_advances(call):
    state = np.random.RandomState(0)
    first, second = call(state), call(state)
    assert_array_equal(first, call(np.random.RandomState(0)))
    assert (first != second).all()


@each_call
def test_a_seed_stands_for_numpys_generator(call):
    assert_array_equal(call(7), call(np.random.default_rng(7)))


@each_call
@pytest.mark.parametrize(("rng", "kind"), [(-1, ValueError), (0.5, TypeError)])
def test_other_values_are_refused(call, rng, kind):
    with pytest.raises(kind, match=r"rng is .* Pass an integer"):
        call(rng)
