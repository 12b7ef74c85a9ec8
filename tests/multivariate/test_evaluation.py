"""Densities and their relatives in several dimensions, against brute force."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kdecore as kc
import oracle

KNOWN = oracle.REFERENCE["faithful"]
MATRIX = np.array([[0.3, 0.2, -0.1], [0.2, 0.25, 0], [-0.1, 0, 0.4]])


def table(kind, n, d):
    rng = np.random.default_rng(5)
    return np.stack([rng.permutation(oracle.HARD_DATA[kind](n)) for _ in range(d)], axis=1)


def widths(d):
    return np.linspace(0.3, 0.5, d)


def mixture(data, matrix):
    return [stats.multivariate_normal(row, matrix) for row in data]


@pytest.mark.parametrize("name", ["Hpi", "Hpi_diag"])
def test_densities_match_ks(name):
    for method, tol in (("direct", 1e-10), ("binned", 1e-4)):
        kde = kc.KDE(oracle.FAITHFUL, bandwidth_matrix=KNOWN[name], method=method)
        assert_allclose(np.exp(kde.logpdf(KNOWN["x"])), KNOWN[f"pdf_{name}"], rtol=tol)
        assert_allclose(kde.pdf(KNOWN["x"]), KNOWN[f"pdf_{name}"], rtol=0, atol=tol * 4e-4)
        assert_allclose(kde.bandwidth_matrix, KNOWN[name])


@pytest.mark.parametrize("d", [2, 3, 5])
@pytest.mark.parametrize("kind", oracle.HARD_DATA)
def test_gaussian_sums_keep_each_tolerance(kind, d, build):
    data, h = table(kind, 3000, d), widths(d)
    x = np.concatenate([oracle.queries(data, h, 30), data[:5] + 30])
    logs = oracle.logpdf(data, x, h)
    for tol in (1e-3, 1e-6, 1e-9) if d != 3 else (1e-6,):
        kde = kc.KDE(data, h, tol=tol, method="binned")
        assert_allclose(kde.pdf(x), np.exp(logs), rtol=0, atol=tol * np.exp(logs.max()))
        assert_allclose(kde.logpdf(x), logs, rtol=1e-14, atol=100 * tol)


@pytest.mark.parametrize("d", [2, 3, 4])
@pytest.mark.parametrize("kind", ["normal", "cauchy", "ties"])
@pytest.mark.parametrize(
    ("name", "order"), [("gaussian", 2), ("gaussian", 4), ("uniform", 2), ("tricube", 2)]
)
def test_grids_and_cdfs_of_each_kind_of_kernel(name, order, kind, d):
    data, h, weights = table(kind, 2000, d), widths(d), 1 + np.arange(2000) % 4
    kde = kc.KDE(data, h, kernel=kc.Kernel(name, order), weights=weights)
    axes, f = kde.grid([13, 9, 6, 5][:d], (-2.05, 2.5))
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, d)[::23]
    exact = oracle.pdf(data, nodes, h, name, order, weights)
    assert_allclose(f.ravel()[::23], exact, rtol=0, atol=1e-6 * kde.pdf(data).max())
    assert_allclose(
        kde.cdf(nodes[:6]), oracle.cdf(data, nodes[:6], h, name, order, weights), rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("kind", ["normal", "cauchy", "outlier", "clusters", "ties"])
def test_long_data_at_every_row_and_on_a_grid(kind):
    data, h = table(kind, 60_000, 2), np.array([0.15, 0.2])
    kde, rows = kc.KDE(data, h), np.argsort(abs(data).sum(axis=1))[np.r_[0:60_000:4000, -8:0]]
    exact = oracle.pdf(data, data[rows], h)
    assert_allclose(kde.pdf(data)[rows], exact, rtol=0, atol=1e-6 * exact.max())
    assert_allclose(kde.cdf(data)[rows], oracle.cdf(data, data[rows], h), rtol=0, atol=1e-6)
    others = [oracle.logpdf(np.delete(data, i, 0), data[[i]], h)[0] for i in rows]
    assert_allclose(kde.loo_logpdf()[rows], others, rtol=1e-12, atol=1e-4)
    (x, y), f = kde.grid(64, (-3, 3))
    assert_allclose(
        np.diag(f)[::8], oracle.pdf(data, np.c_[x, y][::8], h), rtol=0, atol=1e-6 * exact.max()
    )


def test_logpdf_in_300_dimensions():
    data, x = 10 * oracle.normal(400, 300), 10 * oracle.normal(5, 300, seed=1)
    assert_allclose(kc.KDE(data, 5).logpdf(x), oracle.logpdf(data, x, 5), rtol=0, atol=1e-4)
    assert np.isfinite(kc.KDE(data).loo_logpdf()).all()


@pytest.mark.parametrize("d", [2, 3])
def test_a_matrix_kernel_is_a_normal_mixture(d):
    data, matrix, x = oracle.normal(6, d), MATRIX[:d, :d], oracle.normal(3, d, seed=1)
    kde, parts = (
        pickle.loads(pickle.dumps(kc.KDE(data, bandwidth_matrix=matrix))),
        mixture(data, matrix),
    )
    assert_allclose(kde.pdf(x), np.mean([part.pdf(x) for part in parts], axis=0), rtol=1e-6)
    assert_allclose(kde.cdf(x), np.mean([part.cdf(x) for part in parts], axis=0), rtol=0, atol=3e-5)
    covariance = np.cov(data.T, ddof=0) + matrix
    assert_allclose(np.cov(kde.sample(100_000, rng=0).T), covariance, atol=0.02)
    assert_allclose([kde.mean(), kde.var()], [data.mean(axis=0), np.diag(covariance)])
    assert_allclose(kde.pdf([np.full(d, np.inf), np.full(d, np.nan)]), [0, np.nan])


OPTIONS = [
    {"bandwidth": [0.3, 0.4, 0.5]},
    {"bandwidth": [0.9, 1, 1.1], "kernel": "biweight"},
    {"bandwidth_matrix": MATRIX},
    {"bandwidth_matrix": MATRIX / 2, "transform": ["log", None, "log"]},
    {
        "bandwidth": 0.3,
        "bounds": [(0, None), None, None],
        "period": [None, 2, None],
        "transform": [None, None, "log"],
    },
]


@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
def test_slices_gradients_and_draws_agree_with_the_density(options):
    data = np.random.default_rng(0).uniform(0.1, 1.9, (200, 3))
    kde, x = kc.KDE(data, **options, weights=data[:, 0]), data[:4] + 0.03
    joint, step = kde.pdf(x), 1e-5 * np.eye(3)
    slopes = np.stack([kde.pdf(x + e) - kde.pdf(x - e) for e in step], axis=1) / 2e-5
    assert_allclose(kde.derivative(x), slopes, rtol=1e-4, atol=1e-6)
    for point, f in zip(x, joint, strict=True):
        one, two = kde.conditional({1: point[1]}), kde.conditional({2: point[2], 0: point[0]})
        assert one.pdf(point[[0, 2]]) * kde.marginal(1).pdf(point[1]) == pytest.approx(f, 1e-5)
        assert two.pdf(point[1]) * kde.marginal([2, 0]).pdf(point[[2, 0]]) == pytest.approx(f, 1e-5)
    draws = kde.sample(40_000, rng=0)
    assert_allclose(kde.cdf(x), [(draws <= point).all(axis=1).mean() for point in x], atol=0.01)
    assert_allclose(
        (kde.pdf(draws)[:, None] > kde.levels([0.5, 0.9])).mean(axis=0), [0.5, 0.9], atol=0.01
    )
    rest = kc.KDE(data[1:], **options, weights=data[1:, 0])
    assert kde.loo_logpdf()[0] == pytest.approx(rest.logpdf(data[0]), abs=1e-4)
    axes, f = kde.marginal([0, 1]).grid()
    assert np.trapezoid(np.trapezoid(f, axes[1]), axes[0]) == pytest.approx(1, abs=5e-3)


@pytest.mark.parametrize("d", [2, 5])
def test_bounds_on_every_axis(d):
    data, x = abs(oracle.normal(500, d)), abs(oracle.normal(200, d, seed=1))
    signs = np.stack(np.meshgrid(*[[1, -1]] * d), axis=-1).reshape(-1, 1, d)
    exact = 2**d * oracle.pdf((signs * data).reshape(-1, d), x[:9], 0.4)
    kde = kc.KDE(data, 0.4, bounds=(0, None))
    assert_allclose(kde.pdf(x)[:9], exact, rtol=0, atol=1e-6 * exact.max())
    within = stats.norm.cdf(x[:, None], data, 0.4) - stats.norm.cdf(-x[:, None], data, 0.4)
    assert_allclose(kde.cdf(x), within.prod(axis=2).mean(axis=1), rtol=0, atol=1e-6)
    assert_allclose(kde.sf(x), (1 - within).prod(axis=2).mean(axis=1), rtol=0, atol=1e-6)


def test_labelled_arguments_are_matched_by_name():
    frame = pd.DataFrame(abs(oracle.normal(50, 2)) * [1, 10], columns=["a", "b"])
    kde = kc.KDE(frame, pd.Series({"b": 2, "a": 0.1}), bounds={"b": (0, None)})
    plain = kc.KDE(frame, [0.1, 2], bounds=[None, (0, None)])
    assert kde.pdf(frame.iloc[0][["b", "a"]]) == plain.pdf(frame.to_numpy()[0])
    assert_allclose(kc.KDE(frame, bandwidth_matrix=frame[["b", "a"]].cov()).bandwidth, frame.std())


def test_levels_of_one_row_are_the_normals():
    shares = np.array([0.1, 0.5, 0.9, 0.99])
    assert_allclose(kc.KDE([[0.0, 0]], 1).levels(shares) * 2 * np.pi, 1 - shares, atol=1e-3)
    ends = np.sqrt(-2 * np.log(kc.KDE([0.0], 1).levels(shares) * np.sqrt(2 * np.pi)))
    assert_allclose(2 * stats.norm.cdf(ends) - 1, shares, atol=1e-3)


@pytest.mark.parametrize("n", [400, 20_000])
def test_bands(n):
    data, x, h = oracle.normal(n, 2), 0.5 * oracle.normal(5, 2, seed=1), 0.4
    u = (x[:, None] - data) / h
    terms = oracle.phi(u).prod(axis=2) * (2 - (u**2).sum(axis=2) / 2) / h**2
    band = kc.KDE(data, h).confidence_band(x, simultaneous=False, rng=0)
    assert_allclose(band.density, terms.mean(axis=1), rtol=1e-5)
    assert_allclose(band.standard_error, terms.std(axis=1) / np.sqrt(n), rtol=0.01)
    assert_allclose(band.upper - band.lower, 3.92 * band.standard_error, rtol=0.12)
    whole = kc.KDE(data, h).confidence_band(n_resamples=100, rng=0)
    assert whole.upper.shape == tuple(map(len, whole.x)) and (whole.upper > whole.lower).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_columns_are_matched_by_name(frame):
    a, b = oracle.FAITHFUL.T
    kde = kc.KDE(frame({"a": a, "b": b}), [0.3, 4])
    assert_allclose(kde.pdf(frame({"b": b, "c": b, "a": a})), kde.pdf(oracle.FAITHFUL))
    assert kde.marginal("b").bandwidth == kde.conditional({"a": 2}).bandwidth == 4
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        kde.pdf(frame({"a": a}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda kde: kde.grid(10**5), "limit"),
        (lambda kde: kde.ppf(0.5), "marginal"),
        (lambda kde: kde.pdf([1, 2, 3]), "shape"),
        (lambda kde: kde.marginal("z"), "no column 'z'"),
        (lambda kde: kde.conditional({0: 1, 1: 1}), "at least one free"),
        (lambda kde: kde.levels(90), "outside 0 to 1"),
        (lambda _: kc.density(oracle.normal(9, 5), 1), "at most 4 axes"),
        (lambda _: kc.KDE({"a": [1], "b": [2]}, bandwidth_matrix=[[1, 2], [2, 1]]), "'a' and 'b'"),
        (lambda _: kc.KDE([[1, 2]], bandwidth_matrix=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda _: kc.KDE([[1, 2]], 1, bandwidth_matrix=np.eye(2)), "one of them"),
        (lambda _: kc.KDE([[1, 2]], bandwidth_matrix=np.eye(2), kernel="uniform"), "Gaussian"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(kc.KDE(oracle.FAITHFUL, [0.3, 4]))


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("d", [2, 5, 30])
def test_queries_that_share_their_distance_sums_are_exact(d, offset, build):
    r = np.random.default_rng(d)
    data, weights = r.normal(size=(1301, d)) + offset, r.random(1301)
    data[600] += 1e7  # its tile is too wide to share
    x, h = np.vstack([data[:10] + 0.3, data[600] + 1]), r.uniform(0.5, 1, d)
    kde = kc.KDE(data, h, weights=weights, method="direct")
    assert_allclose(kde.logpdf(x), oracle.logpdf(data, x, h, weights), rtol=1e-12)
