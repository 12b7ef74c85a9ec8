"""The default bandwidth of several columns, on piled, repeated, clustered and collinear data."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import kdecore as kc


def normal(n, d=2):
    return np.random.default_rng(0).normal(size=(n, d))


def collinear(n, d=2):
    x = normal(n, d)
    x[:, 1] = x[:, 0] + 0.01 * x[:, 1]
    return x


def reference(n, d):
    return (4 / ((d + 2) * n)) ** (1 / (d + 4))


@pytest.mark.parametrize("n", [2000, 40_000])
@pytest.mark.parametrize("columns", [slice(None), 0])
def test_a_pile_leaves_the_bandwidths_of_the_other_rows(n, columns):
    x = normal(n)
    x[: n // 2, columns] = 0
    assert kc.KDE(x).bandwidth == pytest.approx(kc.select_bandwidth(x[n // 2 :], "plugin"), 0.02)


def test_a_pile_is_found_on_a_sketchs_tiles():
    x = normal(600_000)
    x[::4] = 0.3
    streamed = kc.KDE(iter(np.array_split(x, 3))).bandwidth
    assert streamed == pytest.approx(kc.KDE(x).bandwidth, rel=0.02)
    assert streamed == pytest.approx(reference(450_000, 2), rel=0.05)


def test_a_pile_is_found_under_a_transform():
    x = normal(3000)
    x[:1000, 1] = 0.5
    assert kc.KDE(np.exp(x), transform="log").bandwidth == pytest.approx(kc.KDE(x).bandwidth)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_repeated_rows_count_once(d):
    x = normal(300, d)
    assert kc.KDE(x.repeat(10, axis=0)).bandwidth == pytest.approx(kc.KDE(x).bandwidth, rel=0.25)


def test_a_column_that_repeats_alone_is_smoothed_as_its_distinct_values_are():
    x = normal(4000)
    x[:, 0] = x[:200, 0].repeat(20)
    assert kc.KDE(x).bandwidth == pytest.approx([reference(200, 2), reference(4000, 2)], rel=0.2)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_nearly_collinear_columns_get_a_matrix(d):
    kde = kc.KDE(collinear(2000, d))
    smoothed_peak = 100 * (2 * np.pi * (1 + reference(2000, d) ** 2)) ** (-d / 2)
    assert kde.pdf(np.zeros(d)) == pytest.approx(smoothed_peak, rel=0.1 * d)
    assert len(kde.marginal(0).modes()) == 1
    assert (kde.pdf(kde.sample(4000, rng=1)) > kde.levels(0.6)).mean() == pytest.approx(0.6, 0.05)
    assert kde.conditional({0: 1.0}).marginal(0).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_the_cdf_under_a_thin_matrix_is_scipys(d):
    x = collinear(60, d)
    kde, at = kc.KDE(x), np.full(d, 0.4)
    kernel = stats.multivariate_normal(cov=kde.bandwidth_matrix, allow_singular=True, seed=0)
    assert kde.cdf(at) == pytest.approx(kernel.cdf(at - x).mean(), abs=1e-4)
    assert kde.sf(at) == pytest.approx(kernel.cdf(x - at).mean(), abs=1e-4)
    np.testing.assert_allclose(kde.cdf(np.outer([-np.inf, np.inf, np.nan], at)), [0, 1, np.nan])


def test_the_default_grid_resolves_a_ridge():
    x = normal(1000)
    x[:, 1] = x[:, 0] + 0.04 * x[:, 1]
    (a, b), heights = kc.KDE(x).grid()
    assert np.trapezoid(np.trapezoid(heights, b), a) == pytest.approx(1, abs=1e-3)


def test_the_kernel_tilts_gradually():
    a, b = normal(2000).T
    tables = [np.c_[a, a + noise * b] for noise in np.geomspace(0.5, 0.25, 120)]
    matrices = [kc.KDE(x).bandwidth_matrix for x in tables]
    tilts = [m[0, 1] / np.sqrt(m[0, 0] * m[1, 1]) for m in matrices]
    assert tilts[0] == 0 and tilts[-1] > 0.95 and np.abs(np.diff(tilts)).max() < 0.1


@pytest.mark.parametrize("options", [{"kernel": "biweight"}, {"bounds": (-9, 9)}])
def test_what_cannot_tilt_keeps_a_bandwidth_for_each_column(options):
    assert kc.KDE(collinear(500), **options).bandwidth_matrix[0, 1] == 0


def test_a_tilted_kernel_does_not_show_the_rounding():
    matrix = kc.KDE(collinear(5000).round(1)).bandwidth_matrix
    assert matrix[0, 1] > 0 and np.linalg.eigvalsh(matrix)[0] >= 0.999 * 0.06**2


def test_distant_clusters_in_four_columns_keep_their_height():
    x = normal(20_000, 4)
    x[::2] += 30
    kde = kc.KDE(x)
    assert 0.5 < kde.pdf(np.zeros(4)) / (0.5 * (2 * np.pi) ** -2) < 1.1
    assert kde.bandwidth_matrix[0, 1] == 0


def test_four_columns_take_the_maximum_of_the_left_out_likelihood():
    x = normal(500, 4) * [1, 2, 3, 4]
    x[::2, 0] += 8
    squares = np.square(x[:, None] - x)

    def loss(log_h):
        logs = -squares @ np.exp(-2 * log_h) / 2 - np.diag(np.full(len(x), np.inf))
        return log_h.sum() - special.logsumexp(logs, axis=1).mean()

    best = np.exp(optimize.minimize(loss, np.zeros(4), tol=1e-4).x)
    assert kc.KDE(x).bandwidth == pytest.approx(best, rel=0.06)


def test_many_columns_depend_on_neither_order_nor_units_nor_an_outlier():
    r = np.random.default_rng(1)
    x, units = r.gamma(3, size=(30_000, 5)), np.array([1e-6, -1, 3, 1e9, 0.1])
    h = kc.select_bandwidth(x)
    assert kc.select_bandwidth(r.permutation(x) * units + units) == pytest.approx(
        h * np.abs(units), rel=0.01
    )
    x[0, 0] = 1e12
    assert np.exp(np.log(kc.select_bandwidth(x) / h).mean()) == pytest.approx(1, abs=0.05)


def test_counts_in_many_columns_act_as_the_rows_themselves():
    x, counts = normal(900, 4), np.random.default_rng(1).integers(1, 4, 900)
    expanded = kc.select_bandwidth(x.repeat(counts, axis=0))
    assert kc.select_bandwidth(x, counts=counts) == pytest.approx(expanded, rel=1e-6)


def test_one_more_row_hardly_moves_the_bandwidths_of_many_columns():
    x = normal(20_000, 5)
    assert kc.select_bandwidth(x[1:]) == pytest.approx(kc.select_bandwidth(x), rel=0.01)


@pytest.mark.parametrize("d", [3, 5])
def test_a_duplicated_column_leaves_the_others_alone(d):
    x = normal(2000, d)
    x[:, 1] = 1.8 * x[:, 0] + 32
    assert kc.KDE(x).bandwidth[2:] == pytest.approx(reference(2000, d), rel=0.15)


@pytest.mark.parametrize("n", [3, 10])
def test_a_few_rows_get_scotts_rule(n):
    x = normal(n)
    assert kc.KDE(x).bandwidth == pytest.approx(x.std(axis=0, ddof=1) * n ** (-1 / 6))
