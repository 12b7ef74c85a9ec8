"""Densities are within `tol` of the exact sum, whichever way the planner goes."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kdecore as kc
import oracle

TOLERANCES = (1e-3, 1e-4, 1e-6, 1e-8, 1e-10)
H = 0.23
SIZES = (700, 20_000)  # on either side of the size from which rows are binned


@cache
def data_and_queries(kind, n):
    data = oracle.HARD_DATA[kind](n)
    return data, oracle.queries(data, H)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", oracle.HARD_DATA)
@pytest.mark.parametrize(("name", "order"), oracle.KERNELS)
def test_pdf_keeps_each_tolerance(name, order, kind, n):
    data, x = data_and_queries(kind, n)
    exact = oracle.pdf(data, x, H, name, order)
    for method, tol in [
        ("direct", 1e-12),
        *((m, t) for m in ("auto", "binned") for t in TOLERANCES),
    ]:
        values = kc.KDE(data, H, kernel=kc.Kernel(name, order), method=method, tol=tol).pdf(x)
        assert_allclose(values, exact, rtol=0, atol=tol * exact.max(), err_msg=f"{method}, {tol}")
        assert order > 2 or values.min() >= 0


@pytest.mark.parametrize("kind", oracle.HARD_DATA)
@pytest.mark.parametrize("name", ["gaussian", "epanechnikov", "uniform"])
def test_each_build_on_long_weighted_data(name, kind, build):
    data = oracle.HARD_DATA[kind](300_000)
    weights = np.random.default_rng(3).exponential(size=len(data))
    low, high = np.quantile(data, [0.02, 0.15]) + np.array([-H, H])
    x, values = kc.density(data, H, 200, (low, high), kernel=name, weights=weights, workers=2)
    exact = oracle.pdf(data, x[::25], H, name, weights=weights)
    assert_allclose(values[::25], exact, rtol=0, atol=1e-6 * values.max())


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", oracle.HARD_DATA)
def test_logpdf_keeps_each_tolerance_far_from_the_data(kind, n):
    data, x = data_and_queries(kind, n)
    x = np.concatenate([x, data.min() - H * np.geomspace(1, 300, 50)])
    exact = oracle.logpdf(data, x, H)
    for tol in TOLERANCES:
        values = kc.KDE(data, H, method="binned", tol=tol).logpdf(x)
        assert_allclose(values, exact, rtol=1e-15, atol=100 * tol, err_msg=str(tol))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", oracle.NAMES[1:])
def test_logpdf_of_compact_kernels_at_their_edge(name, n):
    data, x = data_and_queries("cauchy", n)
    x = np.concatenate([x, data.min() - H * np.array([0.9, 0.99, 1.01])])
    with np.errstate(divide="ignore"):
        exact = np.log(oracle.pdf(data, x, H, name))
    assert_allclose(
        kc.KDE(data, H, kernel=name, method="binned").logpdf(x), exact, rtol=0, atol=1e-4
    )


@pytest.mark.parametrize("kind", oracle.HARD_DATA)
def test_pdf_at_every_row(kind):
    data = oracle.HARD_DATA[kind](100_000)
    rows = np.argsort(data)[np.r_[0:10, 10:-10:2500, -10:0, 0:100_000:2500]]
    exact = oracle.pdf(data, data[rows], 0.05)
    assert_allclose(kc.KDE(data, 0.05).pdf(data)[rows], exact, rtol=0, atol=1e-6 * exact.max())


@given(
    kind=st.sampled_from(["normal", "cauchy", "clusters", "ties"]),
    n=st.sampled_from([2, 50, 3000, 20_000]),
    name=st.sampled_from([name for name in oracle.NAMES if name != "uniform"]),
    power=st.integers(-150, 150),
    shift=st.floats(-1e3, 1e3),
    workers=st.integers(1, 4),
)
def test_units_order_and_threads_do_not_matter(kind, n, name, power, shift, workers):
    data, x = data_and_queries(kind, n)
    scale = 10.0**power
    moved = np.random.default_rng(0).permutation(data + shift) * scale
    values = kc.KDE(moved, H * scale, kernel=name, workers=workers).pdf((x + shift) * scale)
    exact = oracle.pdf(data, x, H, name)
    assert_allclose(values * scale, exact, rtol=0, atol=1e-6 * exact.max())


def test_more_queries_than_a_sweep_takes_at_once(monkeypatch):
    monkeypatch.setattr("kdecore._sums.sweep.CHUNK_QUERIES", 16)
    data, x = data_and_queries("cauchy", 700)
    kde = kc.KDE(data, H, kernel="epanechnikov", method="binned")
    assert_allclose(kde.pdf(x), oracle.pdf(data, x, H, "epanechnikov"), rtol=0, atol=1e-12)


@pytest.mark.parametrize("strays", [0, 3])
@pytest.mark.parametrize("step", [1, 0.1])
def test_rounded_rows_with_a_bandwidth_far_under_their_step(step, strays):
    r = np.random.default_rng(0)
    data = np.rint(300 * r.normal(size=50_000)) * step
    data[1 : 1 + strays] = data[0] + step * 0.03  # which share a wide cell with that value
    x, h = np.append(data[:20], data[:20] + 0.04 * step), 0.05 * step
    exact = oracle.pdf(data, x, h)
    np.testing.assert_allclose(kc.KDE(data, h).pdf(x), exact, rtol=0, atol=1e-6 * exact.max())


@pytest.mark.parametrize(("bandwidth", "adjust"), [(0.02, 1), ("auto", 1 / 40)])
def test_a_light_row_between_whole_numbers_is_kept(bandwidth, adjust):
    data = np.rint(8 * np.random.default_rng(0).normal(size=50_000))
    weights = np.ones(len(data))
    data[1], weights[1] = 0.5, 1e-20
    kde = kc.KDE(data, bandwidth, weights=weights, adjust=adjust)
    height = weights[1] / weights.sum() * oracle.phi(0) / kde.bandwidth
    assert_allclose(kde.logpdf(0.5), np.log(height), rtol=0, atol=1e-4)
