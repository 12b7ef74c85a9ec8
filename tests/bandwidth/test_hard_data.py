"""Selection on rounded, heaped, heavy-tailed and degenerate data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kdecore as kc
import oracle
from kdecore._stats.bandwidth.rules import rule_names

Z = oracle.normal(500)


@pytest.mark.parametrize("rule", ["auto", "sj", "isj", "dpi", "ucv"])
@pytest.mark.parametrize("far", [1e5, 1e9, 1e300])
def test_an_outlier_hardly_matters(rule, far):
    assert_allclose(
        kc.select_bandwidth(np.append(Z, far), rule), kc.select_bandwidth(Z, rule), rtol=0.15
    )


@pytest.mark.parametrize("rule", ["auto", "sj", "isj"])
def test_heavy_tails(rule):
    assert 0.1 < kc.select_bandwidth(np.random.default_rng(0).standard_cauchy(5000), rule) < 0.35


@pytest.mark.parametrize("n", [2000, 20_000, 1_000_000])
@pytest.mark.parametrize("unit", [1, 0.1, 1 / 60])
def test_rounded_data_show_no_comb(n, unit):
    kde = kc.KDE(np.round(5 * oracle.normal(n)) * unit)
    assert kde.bandwidth >= 0.6 * unit * (1 - 1e-9)
    on, between, next_on = kde.pdf(np.array([0, 0.5, 1]) * unit)
    assert_allclose(between, (on + next_on) / 2, rtol=0.02)


def test_a_few_unrounded_strays_do_not_hide_the_step():
    x = np.append(np.round(oracle.normal(100_000)), Z)
    assert "0.6 x the rounding step of 1" in repr(kc.KDE(x))


def test_a_named_rule_warns_when_the_floor_acts():
    with pytest.warns(kc.BandwidthWarning, match="rounding step of 1"):
        assert kc.select_bandwidth(np.round(Z[:150]), "ucv") >= 0.6


def test_resolution_sets_or_lifts_the_floor():
    x = np.round(oracle.normal(5000))
    assert kc.select_bandwidth(x, "dpi", resolution=0) < 0.3
    assert_allclose(kc.select_bandwidth(Z, resolution=2), 1.2)


@pytest.mark.parametrize("repeats", [1, 100])
def test_mostly_zeros(repeats):
    x = np.append(np.zeros(400 * repeats), abs(oracle.normal(100 * repeats)))
    kde = kc.KDE(x)
    assert 0.05 / repeats**0.5 < kde.bandwidth / x.std() < 1
    assert "80% of the data at 0" in repr(kde)


def test_bcv_without_a_minimum_warns():
    with pytest.warns(kc.BandwidthWarning, match="oversmoothed, as bcv has no interior minimum"):
        h = kc.select_bandwidth(oracle.COLUMNS["precip"][:12], "bcv")
    assert_allclose(h, kc.select_bandwidth(oracle.COLUMNS["precip"][:12], "oversmoothed"))


AWKWARD = {
    "two rows": [1, 2],
    "three rows": [0, 0, 5],
    "two values": np.arange(1000) % 2,
    "one stray": np.append(np.zeros(30_000), 1),
    "heaped": np.where(Z > 0, np.round(Z * 2) * 5, np.round(Z * 10)),
    "sentinels": np.append(Z, np.full(300, 1e9)),
    "tiny IQR": np.append(1 + Z * 1e-13, [0, 2]),
    "tiny IQR, long": np.append(1 + oracle.normal(30_000) * 1e-13, [0, 2]),
    "neighbouring floats": [1, np.nextafter(1, 2)],
    "even": np.arange(30_000),
    "geometric": 2.0 ** np.arange(200),
    "vast": np.exp(30 * oracle.normal(30_000)),
}


@pytest.mark.parametrize("kernel", ["gaussian", "uniform", kc.Kernel(order=4)], ids=str)
@pytest.mark.parametrize("kind", AWKWARD)
def test_auto_is_usable_and_silent(kind, kernel):
    x = np.asarray(AWKWARD[kind], float)
    kde = kc.KDE(x, kernel=kernel)
    assert 0 < kde.bandwidth < 3 * np.ptp(x)
    assert np.isfinite(kde.pdf(x[:50])).all()


@pytest.mark.filterwarnings("ignore::kdecore.BandwidthWarning")
@pytest.mark.parametrize("rule", rule_names())
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_rule_gives_a_bandwidth(kind, rule):
    assert 0 < kc.select_bandwidth(AWKWARD[kind], rule) < np.inf


@pytest.mark.parametrize("rule", rule_names())
@pytest.mark.parametrize("n", [1, 37, 20_000])
def test_constant_data_are_refused(rule, n):
    with pytest.raises(ValueError, match="constant"):
        kc.select_bandwidth(np.full(n, 1234.567), rule)


def test_rounding_finer_than_the_cells_sets_no_floor():
    data = np.round(np.exp(8 + oracle.normal(100_000)))
    data[:2000] = 5e4 + 1e3 * (np.arange(2000) % 40)  # heaps in the sparse tail
    assert kc.select_bandwidth(data, "sj") == pytest.approx(
        kc.select_bandwidth(data, "sj", resolution=1), rel=1e-3
    )
    assert (kc.Histogram(data).edges % 1 == 0.5).all()


@pytest.mark.parametrize("n", [5000, 50_000])
def test_a_few_heaps_are_not_a_rounding_step(n):
    data = 50 + 10 * oracle.normal(n)
    heaped = np.append(data, np.repeat([0, -999, 9999], n // 100))
    assert kc.select_bandwidth(heaped) == pytest.approx(kc.select_bandwidth(data), rel=0.02)
