"""Highest-density regions and modes."""

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import kdecore as kc
import oracle

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(5000, 2))
TURNS = RNG.uniform(0, 2 * np.pi, 5000)
RING = 5 * np.c_[np.cos(TURNS), np.sin(TURNS)] + Z / 2


def mass(kde, intervals):
    return np.sum(kde.cdf(intervals[:, 1]) - kde.cdf(intervals[:, 0]))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (oracle.FAITHFUL[:, 0], {}),
        (RNG.standard_cauchy(5000), {}),
        (RNG.gamma(0.3, size=5000), {"bandwidth": "adaptive"}),
        (np.exp(2 * Z[:, 0]), {"transform": "log"}),
        (RNG.beta(0.5, 0.5, 500), {"transform": "logit"}),
        (abs(Z[:, 0]), {"bounds": (0, None)}),
        (Z[:, 0], {"period": 24}),
        ([0.0, 5.0], {"bandwidth": 1, "kernel": "uniform"}),
    ],
)
@pytest.mark.parametrize("coverage", [0.05, 0.5, 0.99])
def test_intervals_hold_their_share_where_the_density_is_highest(data, options, coverage):
    kde = kc.KDE(data, **options)
    intervals, draws = kde.hdr(coverage), kde.sample(4000, rng=0)
    assert abs(mass(kde, intervals) - coverage) < 0.002
    assert (np.diff(intervals.ravel()) > 0).all()
    inside = np.searchsorted(intervals.ravel(), draws) % 2 == 1
    assert kde.pdf(draws[inside]).min() > 0.97 * kde.pdf(draws[~inside]).max()


@given(st.floats(0.01, 0.99), st.floats(1e-3, 1e3))
def test_one_kernels_interval_is_the_normals(coverage, h):
    expected = stats.norm.interval(coverage, 0, h)
    assert_allclose(kc.KDE([0.0], h).hdr(coverage), [expected], atol=1e-3 * h)


def test_point_masses_come_first_and_times_stay_times():
    kde = kc.KDE(np.where(Z[:, 1] < 0, 0, 10 + Z[:, 0]), "adaptive")
    assert kde.hdr(0.3).tolist() == [[0, 0]]
    pile, rest = kde.hdr(0.9)
    assert pile.tolist() == [0, 0]
    assert_allclose(mass(kde, rest[None]), 0.9 - kde.point_masses[0], atol=0.002)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(Z[:, 0], "D")
    assert kc.KDE(times).hdr(0.5).dtype.kind == "M"


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RING, {}),
        (np.exp(1.5 * Z), {}),
        (np.exp(Z), {"transform": "log"}),
        (RNG.standard_t(2, (3000, 2)), {"bandwidth": "adaptive"}),
        (RNG.random((500, 2)), {"bounds": (0, 1)}),
        (Z @ [[1, 1], [0, 0.02]], {}),
        (oracle.FAITHFUL, {"kernel": "uniform"}),
        (Z[:2], {"kernel": "uniform", "bandwidth": 1}),
    ],
)
@pytest.mark.parametrize("coverage", [0.5, 0.95])
def test_polygons_hold_their_share(data, options, coverage):
    kde = kc.KDE(data, **options)
    region = kde.hdr(coverage)
    shape = shapely.geometry.shape(region)
    assert shape.is_valid
    assert_allclose(region.area, shape.area)
    shapely.prepare(shape)
    inside = shapely.contains_xy(shape, *kde.sample(10**6, rng=1).T)
    assert abs(inside.mean() - coverage) < 0.002


def test_a_ring_has_a_hole_and_a_normal_has_its_ellipse():
    ((outline, hole),) = kc.KDE(RING, 0.6).hdr(0.9).polygons
    assert np.hypot(*hole.T).max() < 5 < np.hypot(*outline.T).min()
    assert shapely.LinearRing(outline).is_ccw
    region = kc.KDE([[0, 0]], [1, 3]).hdr(0.9)
    assert_allclose(region.area, 3 * np.pi * stats.chi2.ppf(0.9, 2), rtol=0.005)
    with pytest.raises(ValueError, match="one column, or two"):
        kc.KDE(RNG.random((50, 3))).hdr(0.5)


def test_a_thin_ridge_stays_whole():
    assert len(kc.KDE(Z @ [[1, 1], [0, 0.01]]).hdr(0.5).polygons) == 1


def test_prominence_in_one_column():
    kde = kc.KDE([0, 3, 20], 1, counts=[10, 8, 1])
    assert [len(kde.modes(share)) for share in (None, 0.09, 0.11, 0.5)] == [3, 3, 2, 1]
    with pytest.raises(ValueError, match="prominence"):
        kde.modes(5)


@pytest.mark.parametrize("d", [2, 3, 8])
def test_prominence_in_several_columns_is_that_along_their_line(d):
    rows = np.outer([0, 3, 20], np.eye(d)[0]).repeat(4, axis=0)
    line, kde = (
        kc.KDE(x, [1] * x.shape[1], counts=np.repeat([10, 8, 1], 4)) for x in (rows[:, :1], rows)
    )
    for share in 0.09, 0.11, 0.2, 0.5:
        modes = kde.modes(share)
        assert_allclose(modes, np.outer(line.modes(share), np.eye(d)[0]), atol=0.01)


@pytest.mark.parametrize(
    "options",
    [{}, {"bandwidth": "adaptive"}, {"bandwidth_matrix": "plugin"}, {"transform": "log"}],
)
def test_modes_of_two_columns_are_maxima(options):
    kde = kc.KDE(oracle.FAITHFUL, **options)
    modes = kde.modes(0.2)
    assert modes.shape == (2, 2) and kde.pdf(modes[0]) > kde.pdf(modes[1])
    for mode in modes:
        best = optimize.minimize(lambda x: -kde.logpdf(x), mode + 0.01, method="Nelder-Mead").x
        assert_allclose(mode, best, rtol=1e-3)


def test_modes_at_a_bound_round_a_period_and_along_a_ring():
    modes = kc.KDE(abs(Z) * [1, 0] + Z * [0, 1], 0.8, bounds=[(0, None), None]).modes()
    assert_allclose(modes, [[0, 0]], atol=0.1)
    ((hour, _),) = kc.KDE(Z, 0.8, period=[24, None]).modes()
    assert min(hour, 24 - hour) < 0.1
    assert len(kc.KDE(RING, 0.6).modes(0.3)) == 1  # every bump has a high pass along the ring
