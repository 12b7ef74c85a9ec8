"""Short jobs in one column, which one compiled call does whole, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kdecore as kc
import oracle
from kdecore._sums import kernel_sum


@pytest.fixture
def always_chained(monkeypatch):
    monkeypatch.setattr("kdecore._sums.chain.MAX_CHAINED_COST", 1e9)
    monkeypatch.delattr(kernel_sum, "choose_evaluator")


@pytest.mark.parametrize("kind", ["normal", "lognormal", "outlier", "ties", "offset"])
@pytest.mark.parametrize("kernel", [("gaussian", 2), ("gaussian", 4), ("tricube", 2)], ids=str)
@pytest.mark.parametrize("n", [3, 700, 9000])
def test_it_keeps_each_tolerance(kind, kernel, n, build, always_chained):
    data, h = oracle.HARD_DATA[kind](9000)[-n:], 0.23
    x = np.median(data) + np.linspace(-3, 5, 200)
    exact = oracle.pdf(data, x, h, *kernel)
    peak = max(abs(exact).max(), oracle.pdf(data, data[:20], h, *kernel).max())
    for tol in (1e-3, 1e-6, 1e-9):
        values = kc.KDE(data, h, kernel=kc.Kernel(*kernel), tol=tol).pdf(x)
        assert_allclose(values, exact, rtol=0, atol=tol * peak)


@given(
    h=st.floats(0.01, 3),
    support=st.sampled_from([{"bounds": (2, 3)}, {"bounds": (2, None)}, {"period": 1}]),
    seed=st.integers(0, 99),
)
def test_images_fall_on_the_lattice(h, support, seed):
    rng = np.random.default_rng(seed)
    data, weights, x = 2 + rng.beta(0.7, 2, 60), rng.random(60), np.linspace(2, 3, 400)
    exact = kc.KDE(data, h, weights=weights, method="direct", **support).pdf(x)
    values = kc.KDE(data, h, weights=weights, **support).pdf(x)
    assert_allclose(values, exact, rtol=0, atol=1e-6 * exact.max())
