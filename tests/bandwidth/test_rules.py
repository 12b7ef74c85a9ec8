"""Each rule against R, and against itself on the same data in another form."""

import warnings
from functools import partial
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import HermiteE
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

import kdecore as kc
import oracle
from kdecore._stats.bandwidth.rules import rule_names

Z = oracle.normal(500)
BIMODAL = np.append(Z[:200], 0.5 * Z[200:300] + 3)


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=kc.BandwidthWarning):
        return kc.select_bandwidth(*arguments, **options)


def expected_values():
    for column in oracle.COLUMNS:
        found = oracle.REFERENCE[column]["bandwidth"]
        values = {
            "nrd0": found["nrd0"],
            "nrd": found["nrd"],
            "sj": found["sj_ste"]["exact"],
            "sj-dpi": found["sj_dpi"]["exact"],
            "dpi": found["dpik"]["exact"],
            "bcv": found["bcv"]["exact"],
            "isj": max(found["isj"]["stable_roots"], default=None),
            "ucv": found["ucv"]["local_minima"][-1]["h"],
            "lcv": found["lcv"]["local_minima"][-1]["h"],
        }
        yield from ((column, rule, h) for rule, h in values.items() if h)


@pytest.mark.parametrize(("method", "rtol"), [("auto", 1e-3), ("direct", 1e-5)])
@pytest.mark.parametrize(("column", "rule", "h"), list(expected_values()))
def test_matches_the_unbinned_value(column, rule, h, method, rtol):
    assert_allclose(kc.select_bandwidth(oracle.COLUMNS[column], rule, method=method), h, rtol=rtol)


def test_rules_of_thumb():
    sd, iqr = Z.std(ddof=1), np.subtract(*np.quantile(Z, [0.75, 0.25]))
    reference = (4 / 3) ** 0.2 * min(sd, iqr / 1.349) * 500**-0.2
    assert_allclose(kc.select_bandwidth(Z, "Normal_Reference"), reference)
    assert_allclose(kc.select_bandwidth(Z, "oversmoothed"), 1.144 * sd * 500**-0.2)


@pytest.mark.parametrize("kind", oracle.HARD_DATA)
def test_a_long_column_has_exact_quartiles_and_spread(kind, build):
    x = oracle.HARD_DATA[kind](50_001)
    sd, iqr = x.std(ddof=1), np.subtract(*np.quantile(x, [0.75, 0.25]))
    assert_allclose(
        kc.select_bandwidth(x, "nrd0"), 0.9 * min(sd, iqr / 1.34) * len(x) ** -0.2, rtol=1e-9
    )
    assert_allclose(kc.select_bandwidth(x, "oversmoothed"), 1.144 * sd * len(x) ** -0.2, rtol=1e-9)


def test_the_self_piloted_rules_solve_their_equation():
    def update(h):
        u = (Z[:, None] - Z) / (g := np.sqrt(2) * h)
        psi = np.mean((u**4 - 6 * u**2 + 3) * oracle.phi(u)) / g**5
        return (2 * np.sqrt(np.pi) * len(Z) * psi) ** -0.2

    start = kc.select_bandwidth(Z, "normal_reference")
    assert_allclose(kc.select_bandwidth(Z, "plugin-step"), update(start), rtol=1e-5)
    for rule in ("plugin-iterate", "plugin-solve"):
        h = kc.select_bandwidth(Z, rule)
        assert_allclose(h, update(h), rtol=1e-5)


def test_dropping_tied_pairs_oversmooths_old_faithful():
    x = oracle.COLUMNS["waiting"]
    gaps, n = x[:, None] - x, len(x)

    def criterion(h):
        square = oracle.phi(gaps / h / 2**0.5).mean() / 2**0.5
        return (square - 2 * oracle.phi(gaps[gaps != 0] / h).sum() / n / (n - 1)) / h

    h = kc.select_bandwidth(x, "ucv-untied")
    assert_allclose(h, minimize_scalar(criterion, bounds=(2, 9)).x, rtol=1e-4)
    assert h > 2 * kc.select_bandwidth(x, "ucv")


@pytest.mark.parametrize("rule", rule_names())
@pytest.mark.parametrize("name", oracle.NAMES)
def test_the_lattice_agrees_with_all_pairs(name, rule):
    fast, exact = (quietly(BIMODAL, rule, kernel=name, method=m) for m in ("auto", "direct"))
    assert_allclose(fast, exact, rtol=1e-3)


@pytest.mark.parametrize("rule", ["sj", "isj", "dpi", "ucv", "bcv"])
def test_cells_agree_with_all_pairs(rule):
    x = np.random.default_rng(0).standard_t(3, 17_000).round(3)
    values, counts = np.unique(x, return_counts=True)
    exact = kc.select_bandwidth(values, rule, counts=counts, method="direct")
    assert_allclose(kc.select_bandwidth(x, rule), exact, rtol=1e-3)


@pytest.mark.parametrize("rule", ["auto", "sj", "dpi", "nrd0", "bcv"])
def test_kernels_convert_by_their_constants(rule):
    ratio = kc.select_bandwidth(BIMODAL, rule, kernel="biweight") / kc.select_bandwidth(
        BIMODAL, rule
    )
    assert_allclose(ratio, 2.7779 / 1.0592, rtol=1e-4)


higher_orders = pytest.mark.parametrize(("name", "order"), [k for k in oracle.KERNELS if k[1] > 2])


def quadrature(low, high):
    nodes, weights = np.polynomial.legendre.leggauss(80)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def normal_roughness(r, sd):
    """The integral of the square of a normal density's r-th derivative."""
    return factorial(2 * r) / ((2 * sd) ** (2 * r + 1) * factorial(r) * np.sqrt(np.pi))


def best_bandwidth(name, order, n, roughness):
    """It minimises the AMISE, given the roughness of the density's derivative of this order."""
    u, du = quadrature(-12, 12) if name == "gaussian" else quadrature(-1, 1)
    kernel = oracle.KERNELS[name, order](u)
    bias = (u**order * kernel) @ du / factorial(order)
    return (kernel**2 @ du / (2 * order * bias**2 * roughness * n)) ** (1 / (2 * order + 1))


def pair_roughness(x, r, g):
    """The same integral estimated from all pairs, with a Gaussian pilot of bandwidth g."""
    u, hermite = (x[:, None] - x) / g, HermiteE.basis(2 * r)
    return (-1) ** r * np.mean(hermite(u) * oracle.phi(u)) / g ** (2 * r + 1)


def two_stage_roughness(estimate, n, r, sd):
    """Wand and Jones's scheme, which starts two derivatives up from a normal density."""
    roughness = normal_roughness(r + 2, sd)
    for k in (r + 1, r):
        at_0 = abs(HermiteE.basis(2 * k)(0)) * oracle.phi(0)
        roughness = estimate(k, (2 * at_0 / (n * roughness)) ** (1 / (2 * k + 3)))
    return roughness


@higher_orders
@pytest.mark.parametrize("x", [Z, BIMODAL])
def test_higher_order_rules_follow_their_formulas(x, name, order):
    n, kernel = len(x), kc.Kernel(name, order)
    sd = min(x.std(ddof=1), np.subtract(*np.quantile(x, [0.75, 0.25])) / 1.349)
    # "auto" starts from the normal density whose best Gaussian bandwidth is the one it found.
    auto_sd = kc.select_bandwidth(x) / (4 / 3 / n) ** 0.2
    for rule, roughness in [
        ("normal_reference", normal_roughness(order, sd)),
        ("dpi", two_stage_roughness(partial(pair_roughness, x), n, order, sd)),
        ("auto", two_stage_roughness(partial(pair_roughness, x), n, order, auto_sd)),
    ]:
        expected = best_bandwidth(name, order, n, roughness)
        assert_allclose(kc.select_bandwidth(x, rule, kernel=kernel), expected, rtol=1e-4)


@higher_orders
def test_higher_order_ucv_minimises_its_criterion(name, order):
    x, kernel = BIMODAL[::2], oracle.KERNELS[name, order]
    n, grid = len(x), np.linspace(-12, 14, 5201)

    def criterion(h):
        square = np.trapezoid(np.square(kernel((grid[:, None] - x) / h).mean(axis=1) / h), grid)
        others = kernel((x[:, None] - x) / h).sum() - n * kernel(0.0)
        return square - 2 * others / (n * (n - 1) * h)

    h = kc.select_bandwidth(x, "ucv", kernel=kc.Kernel(name, order))
    # The rule takes the widest local minimum for a Gaussian, and the lowest for a compact kernel.
    narrower = [0.99] if name == "gaussian" else np.geomspace(0.5, 0.99, 10)
    trials = h * np.append(narrower, np.geomspace(1.01, 2, 10))
    assert criterion(h) < min(map(criterion, trials))


@higher_orders
def test_higher_order_rules_on_a_long_normal_column(name, order):
    """Normal quantiles have no sampling noise, so their sums over pairs have a closed form."""
    n, kernel = 30_000, kc.Kernel(name, order)
    x = ndtri((np.arange(n) + 0.5) / n)

    def smoothed_roughness(r, g):
        return normal_roughness(r, np.sqrt(1 + g * g / 2))

    auto_sd = kc.select_bandwidth(x) / (4 / 3 / n) ** 0.2
    for rule, roughness in [
        ("normal_reference", normal_roughness(order, 1)),
        ("dpi", two_stage_roughness(smoothed_roughness, n, order, 1)),
        ("auto", two_stage_roughness(smoothed_roughness, n, order, auto_sd)),
    ]:
        expected = best_bandwidth(name, order, n, roughness)
        assert_allclose(kc.select_bandwidth(x, rule, kernel=kernel), expected, rtol=1e-3)


@higher_orders
def test_higher_order_ucv_on_cells_agrees_with_all_pairs(name, order):
    x, kernel = oracle.normal(17_000).round(2), kc.Kernel(name, order)
    values, counts = np.unique(x, return_counts=True)
    exact = kc.select_bandwidth(values, "ucv", kernel=kernel, counts=counts, method="direct")
    assert_allclose(kc.select_bandwidth(x, "ucv", kernel=kernel), exact, rtol=1e-3)


@given(
    rule=st.sampled_from(rule_names()),
    power=st.integers(-150, 150),
    shift=st.floats(-1e4, 1e4),
    n=st.sampled_from([300, 20_000]),
)
def test_equivariant_to_shift_and_scale(rule, power, shift, n):
    x, scale = oracle.normal(n) + 3 * (np.arange(n) % 3 == 0), 10.0**power
    assert_allclose(quietly((x + shift) * scale, rule) / scale, quietly(x, rule), rtol=1e-3)


@pytest.mark.parametrize("rule", rule_names())
def test_counts_are_repeated_rows(rule):
    values, counts = Z[:50], 40 + np.arange(50) % 3
    assert_allclose(
        quietly(values, rule, counts=counts), quietly(values.repeat(counts), rule), rtol=1e-5
    )


@pytest.mark.parametrize("rule", rule_names())
@pytest.mark.parametrize("n", [300, 20_000])
def test_equal_weights_are_no_weights(rule, n):
    x = oracle.normal(n)
    assert_allclose(quietly(x, rule, weights=np.full(n, 0.3)), quietly(x, rule), rtol=1e-3)
