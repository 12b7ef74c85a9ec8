"""Bandwidths for several columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize

import kdecore as kc
import oracle

KNOWN = oracle.REFERENCE["faithful"]
RULES = ["auto", "normal_reference", "nrd0", "plugin", "ucv", "lcv"]


def correlated(n, d=2):
    z = oracle.normal(n, d)
    return z + 0.8 * z[:, :1] + 3 * (np.arange(n) % 2)[:, None]


def test_rules_match_the_reference():
    assert_allclose(kc.select_bandwidth(oracle.FAITHFUL), KNOWN["plugin_scalar_pilot_h"], rtol=1e-4)
    assert_allclose(kc.select_bandwidth(oracle.FAITHFUL, "ucv"), KNOWN["ucv_exact_h"], rtol=1e-3)
    normal = kc.KDE(oracle.FAITHFUL, bandwidth_matrix="normal_reference")
    assert_allclose(normal.bandwidth_matrix, KNOWN["Hns"])
    assert_allclose(kc.select_bandwidth(oracle.FAITHFUL, "normal_reference"), normal.bandwidth)


def plugin_matrix(data, last_pilot=None):
    """The two-stage plug-in on sphered data, with one scalar pilot a stage, from all pairs."""
    n, d = data.shape
    root = np.linalg.cholesky(np.cov(data.T))
    z = np.linalg.solve(root, data.T).T
    gaps = (z[:, None] - z).reshape(-1, d)

    def laplacian_at_0(m):
        """The size of the m-th power of the Laplacian of the standard normal density, at 0."""
        return np.prod(d + 2 * np.arange(m)) / (2 * np.pi) ** (d / 2)

    def pilot(m, next_functional):
        return (2 * laplacian_at_0(m) / (n * abs(next_functional))) ** (1 / (2 * m + d + 2))

    g = pilot(3, laplacian_at_0(4) / np.sqrt(2) ** (d + 8))  # pairs of normal rows differ by √2
    r2 = np.square(gaps / g).sum(axis=1)
    cubic = r2**3 - 3 * (d + 4) * r2**2 + 3 * (d + 2) * (d + 4) * r2 - d * (d + 2) * (d + 4)
    g = pilot(2, np.mean(cubic * oracle.phi(gaps / g).prod(axis=1)) / g ** (d + 6))
    g = last_pilot or g
    u = gaps / g
    density = oracle.phi(u).prod(axis=1)

    def log_amise(entries):
        factor = np.zeros((d, d))
        factor[np.tril_indices(d)] = entries
        matrix = factor @ factor.T
        # The operator tr(H D²), applied twice to the normal density, multiplies it by a quartic.
        hu = u @ matrix
        once = (hu * u).sum(axis=1) - np.trace(matrix)
        twice = once**2 - 4 * (hu * hu).sum(axis=1) + 2 * np.trace(matrix @ matrix)
        squared_bias = np.mean(twice * density) / g ** (d + 4) / 4
        return np.log(1 / (n * np.sqrt(np.linalg.det(4 * np.pi * matrix))) + squared_bias)

    factor = np.zeros((d, d))
    factor[np.tril_indices(d)] = minimize(log_amise, 0.3 * np.eye(d)[np.tril_indices(d)]).x
    return root @ factor @ factor.T @ root.T


@pytest.mark.parametrize(("method", "rtol"), [("auto", 1e-3), ("direct", 1e-4)])
@pytest.mark.parametrize("data", [oracle.FAITHFUL, correlated(150, 3)])
def test_the_plugin_matrix_follows_its_formula(data, method, rtol):
    found = kc.KDE(data, bandwidth_matrix="plugin", method=method).bandwidth_matrix
    assert_allclose(found, plugin_matrix(data), rtol=rtol)


def test_hpi_differs_only_in_its_pilot():
    """ks's Hpi takes the SAMSE pilot of Duong and Hazelton (2003), and is here 17% to 24% larger.

    The pilot that matches its determinant gives all of its entries.
    """

    def excess(g):
        return np.linalg.det(plugin_matrix(oracle.FAITHFUL, g)) / np.linalg.det(KNOWN["Hpi"]) - 1

    pilot = brentq(excess, 0.3, 1, xtol=1e-5)
    assert_allclose(plugin_matrix(oracle.FAITHFUL, pilot), KNOWN["Hpi"], rtol=1e-4)


def test_likelihood_cv_maximises_the_likelihood():
    data = correlated(60)

    def loss(t):
        return -sum(
            oracle.logpdf(np.delete(data, i, 0), data[[i]], np.exp(t))[0] for i in range(60)
        )

    assert_allclose(
        kc.select_bandwidth(data, "lcv"), np.exp(minimize(loss, [-0.7, -0.7]).x), rtol=2e-3
    )


@pytest.mark.parametrize("kind", ["plain", "cauchy", "outlier", "bounded", "3-d"])
@pytest.mark.parametrize("rule", ["plugin", "ucv", "matrix"])
def test_the_lattice_agrees_with_exact_sums(rule, kind):
    data = correlated(2600, 3) if kind == "3-d" else correlated(1000)
    options = {"bandwidth_matrix": "plugin"} if rule == "matrix" else {"bandwidth": rule}
    if kind == "cauchy":
        data = data / oracle.normal(1000, 2, seed=1)
    if kind == "outlier":
        data[0] = 1e12
    if kind == "bounded" and rule != "matrix":
        data, options["bounds"] = abs(data), (0, None)
    found = [kc.KDE(data, method=method, **options).bandwidth for method in ("auto", "direct")]
    assert_allclose(*found, rtol=2e-3)


@pytest.mark.parametrize("rule", RULES)
def test_rules_follow_units_and_counts(rule):
    data, scales = correlated(500), np.array([1e-120, 1e90])
    h = kc.select_bandwidth(data, rule)
    assert_allclose(kc.select_bandwidth((data[::-1] + 50) * scales, rule), h * scales, rtol=1e-3)
    assert_allclose(kc.select_bandwidth(data, rule, weights=np.full(500, 3.0)), h, rtol=1e-3)
    counts = 1 + (np.arange(500) % 9 == 0)
    repeated = kc.select_bandwidth(data.repeat(counts, axis=0), rule)
    assert_allclose(kc.select_bandwidth(data, rule, counts=counts), repeated, rtol=1e-3)


@pytest.mark.parametrize("options", [{}, {"bandwidth_matrix": "auto"}])
def test_an_outlier_does_not_move_the_bandwidth(options):
    data = correlated(20_000)
    spoilt = kc.KDE(np.vstack([data, [1e12, -1e9]]), **options)
    assert_allclose(spoilt.bandwidth, kc.KDE(data, **options).bandwidth, rtol=0.15)


def test_each_axis_has_its_own_rounding_floor():
    data = oracle.normal(5000, 2)
    data[:, 1] = data[:, 1].round()
    kde = kc.KDE(data)
    assert 0.15 < kde.bandwidth[0] < 0.3 and kde.bandwidth[1] == pytest.approx(0.6)
    assert "rounding step of 1 in column 1" in repr(kde)
    for rule in ("plugin", "ucv", "lcv"):
        with pytest.warns(kc.BandwidthWarning, match="rounding"):
            assert kc.select_bandwidth(data, rule)[1] == pytest.approx(0.6)
    over_floor = kc.KDE(data, bandwidth_matrix="auto").bandwidth_matrix - np.diag([0, 0.6**2])
    assert np.linalg.eigvalsh(over_floor)[0] == pytest.approx(0, abs=1e-9)


def test_auto_says_which_rule_it_took():
    assert "(plugin)" in repr(kc.KDE(oracle.normal(300, 3)))
    data = oracle.normal(300, 7)
    assert "(left-out likelihood)" in repr(kc.KDE(data))
    assert_allclose(kc.KDE(data).bandwidth, kc.select_bandwidth(data, "lcv"), rtol=0.03)


def test_other_kernels_are_converted():
    data, kernel = correlated(300), kc.Kernel("epanechnikov")
    factor = ((2 * np.sqrt(np.pi) * 0.6) ** 2 / 0.2**2) ** (1 / 6)
    assert_allclose(kc.select_bandwidth(data, kernel=kernel), factor * kc.select_bandwidth(data))


def test_degenerate_columns():
    z = oracle.normal(500)
    collinear = {"a": z, "b": oracle.normal(500, seed=1), "c": 3 * z + 1}
    assert (kc.select_bandwidth(collinear) > 0.03).all()
    with pytest.raises(ValueError, match="'a' and 'c' are collinear"):
        kc.KDE(collinear, bandwidth_matrix="plugin")
    with pytest.raises(ValueError, match="'b' are constant"):
        kc.KDE({"a": z, "b": np.ones(500)})
    with pytest.raises(ValueError, match="transpose"):
        kc.KDE(np.array([z, z**2]))
