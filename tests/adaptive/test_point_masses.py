"""Values that an adaptive estimate keeps as they are."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc


def piled(n, value, share=0.3):
    r = np.random.default_rng(0)
    return np.where(r.random(n) < share, value, r.gamma(3, size=n))


@pytest.mark.parametrize("n", [200, 5000, 100_000])
@pytest.mark.parametrize("value", [0, 2.7, 1 / 3, -999])
def test_a_pile_keeps_its_value_and_its_share(n, value):
    x = piled(n, value)
    kde, share = kc.KDE(x, "adaptive"), np.mean(x == value)
    assert kde.point_masses == pytest.approx({value: share})
    assert kde.cdf(value) - kde.cdf(np.nextafter(value, -np.inf)) == pytest.approx(share)
    assert kde.ppf(kde.cdf(value) - share / 2) == kde.ppf(kde.cdf(value)) == value
    assert kde.isf(kde.sf(value) + share / 2) == value
    assert np.mean(kde.sample(20_000, rng=0) == value) == pytest.approx(share, abs=0.015)
    rest = kc.KDE(x[x != value], "adaptive")
    assert_allclose(kde.pdf([1, 3]), (1 - share) * rest.pdf([1, 3]), rtol=0.02)
    assert kde.mean() == pytest.approx(share * value + (1 - share) * rest.mean(), abs=0.01)


def test_rain_is_hardly_ever_negative():
    r = np.random.default_rng(0)
    rain = np.where(r.random(3000) < 0.6, 0, r.gamma(0.8, 5, 3000))
    for data in (rain, rain.round(1)):
        kde = kc.KDE(data, "adaptive")
        assert kde.point_masses == pytest.approx({0: np.mean(data == 0)})
        assert kde.cdf(-1e-9) < 1.5 / 3000 and "in point masses at 0" in repr(kde)


@pytest.mark.parametrize("n", [40, 50_000])
@pytest.mark.parametrize("transform", [None, "log"])
def test_ratings_are_all_point_masses(n, transform):
    x = np.random.default_rng(0).integers(1, 6, n)
    kde, shares = kc.KDE(x, "adaptive", transform=transform), np.bincount(x)[1:] / n
    assert kde.point_masses == pytest.approx(dict(zip(range(1, 6), shares, strict=True)))
    assert not kde.pdf(np.linspace(0, 6, 25)).any() and not len(kde.modes())
    assert_allclose(kde.cdf([1, 1.5, 2, 5]), np.cumsum(shares)[[0, 0, 1, 4]])
    q = np.array([0, 0.11, 0.31, 0.51, 0.99, 1])
    assert_array_equal(kde.ppf(q), np.quantile(x, q, method="inverted_cdf"))
    assert_allclose([kde.mean(), kde.var()], [x.mean(), x.var()])
    assert set(kde.sample(200, rng=0)) == {1, 2, 3, 4, 5}


def test_weights_set_the_shares():
    kde = kc.KDE([0, 0, 0, 1, 1, 1], "adaptive", weights=[1, 1, 1, 3, 3, 3])
    assert kde.point_masses == pytest.approx({0: 0.25, 1: 0.75})


def test_a_fixed_bandwidth_and_resolution_0_have_none():
    x = piled(500, 0)
    assert kc.KDE(x).point_masses == kc.KDE(x, "adaptive", resolution=0).point_masses == {}


@pytest.mark.parametrize(("value", "label"), [(0, "25%"), (-999, "25% at -999")])
def test_the_plot_marks_each_with_its_share(value, label):
    x = piled(1000, 0, share=0)
    x[::4] = value
    ax = kc.plot_groups({"a": x}, Figure().gca(), bandwidth="adaptive")
    assert label in [text.get_text() for text in ax.texts] and ax.get_xlim()[0] > -10


def test_the_plot_of_a_pole_leaves_room_for_the_rest():
    ax = kc.KDE(np.random.default_rng(0).gamma(0.3, size=5000), "adaptive").plot(Figure().gca())
    assert ax.get_ylim()[1] < 20 < ax.lines[0].get_ydata().max()


@pytest.mark.parametrize("n", [16_000, 17_000, 300_000])
@pytest.mark.parametrize(("shape", "share"), [(0.3, 0), (0.3, 0.4), (0.5, 0.03), (0.8, 0.4)])
def test_a_pile_is_told_from_the_pole_beside_it(n, shape, share):
    r = np.random.default_rng(0)
    x = np.where(r.random(n) < share, 0, r.gamma(shape, 5, n))
    expected = {0: np.mean(x == 0)} if share else {}
    assert kc.KDE(x, "adaptive").point_masses == pytest.approx(expected)
    assert kc.KDE(iter([x]), "adaptive").point_masses == pytest.approx(expected, abs=0.003)
    assert kc.KDE(x).bandwidth > 1e-5


def test_coarse_rounding_takes_no_positive_value_below_zero():
    r = np.random.default_rng(0)
    x = r.exponential(300, 5000)
    assert kc.KDE(np.where(x < 40, x, x.round(-2) + 1), "adaptive").cdf(0) < 2 / 5000
