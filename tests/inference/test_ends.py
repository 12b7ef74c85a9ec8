"""Bands near the ends of the support."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kdecore as kc
import oracle

POINTWISE = {"method": "asymptotic", "simultaneous": False}


def local_cubic(data, x, h, low, high):
    """Each row's weight at each x in a local cubic fit, from a truncated normal's moments."""
    table = []
    for at in x:
        a, b = max((low - at) / h, -30), min((high - at) / h, 30)
        moments = [stats.norm.cdf(b) - stats.norm.cdf(a), oracle.phi(a) - oracle.phi(b)]
        for k in range(1, 6):  # by parts
            moments.append(k * moments[k - 1] + a**k * oracle.phi(a) - b**k * oracle.phi(b))
        c = np.linalg.inv([moments[i : i + 4] for i in range(4)])[0]
        u = (data - at) / h
        table.append(np.polyval(c[::-1], u) * oracle.phi(u) / h)
    return np.array(table)


def even_sample(distribution, n):
    return distribution.ppf((np.arange(n) + 0.5) / n)


@pytest.mark.parametrize("bounds", [(0, 1), None])
@pytest.mark.parametrize(("n", "weighted"), [(400, False), (3000, True), (30_000, False)])
def test_the_centre_and_its_error_are_those_of_a_local_cubic(n, weighted, bounds):
    rng = np.random.default_rng(0)
    data, weights = rng.random(n), rng.lognormal(size=n) if weighted else None
    low, high = bounds or (data.min(), data.max())
    x = low + (high - low) * np.array([0, 0.01, 0.1, 0.5, 0.95, 0.9999])
    m = local_cubic(data, x, 0.07, low, high)
    p = weights / weights.sum() if weighted else np.full(n, 1 / n)
    band = kc.KDE(data, 0.07, bounds=bounds, weights=weights).confidence_band(x, **POINTWISE)
    assert_allclose(band.density, (m @ p).clip(0), atol=1e-5)
    assert_allclose(band.standard_error**2, np.square(m - (m @ p)[:, None]) @ p**2, rtol=1e-3)


@pytest.mark.parametrize("h", [0.2, 5])
@pytest.mark.parametrize(("name", "order"), oracle.KERNELS)
def test_every_kernel_reproduces_a_cubic_up_to_the_bounds(name, order, h):
    cubic, x = stats.beta(2, 3), np.linspace(0, 1, 21)
    kde = kc.KDE(even_sample(cubic, 200_000), h, kernel=kc.Kernel(name, order), bounds=(0, 1))
    assert_allclose(kde.confidence_band(x, **POINTWISE).density, cubic.pdf(x), atol=5e-3)


@pytest.mark.parametrize("cluster", [None, np.arange(5000) // 2])
def test_the_bootstrap_resolves_the_kernel_at_an_end(cluster):
    data, x = np.random.default_rng(0).exponential(size=5000), np.array([0, 0.02, 0.1, 0.3])
    error = local_cubic(data, x, 0.25, 0, np.inf).std(axis=1) / np.sqrt(5000)
    kde = kc.KDE(data, 0.25, bounds=(0, None))
    band = kde.confidence_band(x, simultaneous=False, n_resamples=4000, cluster=cluster, rng=0)
    assert_allclose(band.upper - band.lower, 3.92 * error, rtol=0.06)


@pytest.mark.parametrize("n", [400, 20_000])
def test_two_bounded_columns_are_corrected_along_each(n):
    data, h = np.random.default_rng(0).random((n, 2)), 0.1
    x = np.array([[0, 0.5], [0.02, 0.97], [0.5, 0.5], [1, 1]])
    cubic = [local_cubic(data[:, j], x[:, j], h, 0, 1) for j in (0, 1)]
    reflected = [
        sum(oracle.phi((x[:, [j]] - image) / h) / h for image in (row, -row, 2 - row))
        for j, row in enumerate(data.T)
    ]
    m = cubic[0] * reflected[1] + reflected[0] * cubic[1] - reflected[0] * reflected[1]
    band = kc.KDE(data, h, bounds=(0, 1)).confidence_band(x, **POINTWISE)
    assert_allclose(band.density, m.mean(axis=1).clip(0), atol=1e-4)
    assert_allclose(band.standard_error, m.std(axis=1) / np.sqrt(n), rtol=0.02)


def test_there_is_no_band_outside_bounded_columns():
    kde = kc.KDE(np.random.default_rng(0).random((500, 2)), 0.1, bounds=(0, 1))
    assert not kde.confidence_band([[-1, 0.5], [0.5, np.inf], [2, 2]], rng=0).upper.any()


def test_past_an_abrupt_end_the_upper_limit_falls_with_the_gap():
    data = 1 + even_sample(stats.expon(), 2000)
    for bounds in (None, (0, None)):
        x = data.min() - np.array([1e-3, 0.01, 0.5])
        band = kc.KDE(data, 0.1, bounds=bounds).confidence_band(x, **POINTWISE)
        assert not band.density.any() and not band.lower.any()
        assert band.upper[0] > 1 and band.upper[2] < 0.01
        assert np.exp(-2000 * 0.01 * band.upper[1]) == pytest.approx(0.025)


def test_rounded_data_end_half_a_step_past_the_last_value():
    data = np.arange(100.0).repeat(100)
    band = kc.KDE(data, 8).confidence_band([0, 1, 5, 99], **POINTWISE)
    assert_allclose(band.density, 0.01, rtol=0.02)


@pytest.mark.parametrize(
    "data",
    [
        even_sample(stats.norm(), 1000),
        np.append(np.zeros(500), even_sample(stats.expon(), 500)),
        np.floor(even_sample(stats.expon(), 1000) * 4) / 4,
    ],
    ids=["a fading tail", "a point mass", "coarse rounding"],
)
def test_what_is_no_end_keeps_the_debiased_kernel(data):
    x = data.min() + np.array([-0.1, 0, 0.2])
    u = (x[:, None] - data) / 0.2
    centre = ((3 - u**2) / 2 * oracle.phi(u)).mean(axis=1) / 0.2
    band = kc.KDE(data, 0.2).confidence_band(x, **POINTWISE)
    assert_allclose(band.density, centre.clip(0), atol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("bounds", [None, (0, None)])
def test_streamed_data_have_the_same_ends(bounds, weighted):
    rng = np.random.default_rng(0)
    data = rng.exponential(size=200_000)
    weights = rng.lognormal(size=len(data)) if weighted else None
    sketch, x = kc.Sketch(), np.array([-0.01, 0.001, 0.02, 0.1, 1, 8])
    sketch.update(data, weights=weights)
    memory = kc.KDE(data, 0.05, bounds=bounds, weights=weights).confidence_band(x, rng=0)
    streamed = kc.KDE(sketch, 0.05, bounds=bounds).confidence_band(x, rng=0)
    assert_allclose(streamed[1:], memory[1:], rtol=1e-2)


@pytest.mark.parametrize(
    ("distribution", "bounds"),
    [(stats.beta(2, 2), (0, 1)), (stats.expon(), None), (stats.lognorm(1), None)],
    ids=["beta", "exponential", "lognormal"],
)
def test_the_default_band_covers_up_to_the_ends(distribution, bounds):
    covered = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        kde = kc.KDE(distribution.rvs(1000, rng), bounds=bounds)
        band = kde.confidence_band(n_resamples=200, rng=rng)
        truth = distribution.pdf(band.x)
        covered += ((band.lower <= truth) & (truth <= band.upper))[truth > 0].all()
    assert covered >= 88  # three standard errors below 95
