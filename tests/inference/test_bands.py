import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import kdecore as kc
import oracle
from kdecore._stats.inference import ends

POINTWISE = {"method": "asymptotic", "simultaneous": False}
X = np.linspace(-1.5, 1.5, 7)


def terms(data, x, h, kernel="gaussian", order=2):
    return oracle.KERNELS[kernel, order]((x[:, None] - data) / h) / h


@pytest.mark.parametrize(("bias", "key"), [("ignore", "plain"), ("robust", "rbc")])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("column", oracle.COLUMNS)
def test_asymptotic_intervals_match_r(column, kernel, bias, key, monkeypatch):
    monkeypatch.setattr(ends, "MIN_SPILL", np.inf)  # R does not look for abrupt ends
    known = oracle.REFERENCE[column]["intervals"]
    kde = kc.KDE(oracle.COLUMNS[column], known[kernel]["h"], kernel=kernel)
    band = kde.confidence_band(known["x"], bias=bias, **POINTWISE)
    centre, error = (np.array(known[kernel][key][name]) for name in ("centre", "se"))
    assert_allclose(band.standard_error, error, rtol=1e-4)
    limits = [centre, (centre - 1.959964 * error).clip(0), centre + 1.959964 * error]
    assert_allclose(band[1:], limits, rtol=1e-4)


def centre_and_error(data, shares, h, kernel, bias):
    """The estimate less its estimated bias, or at a narrower bandwidth; and the plain error."""
    if bias == "undersmooth":
        h = h * (1 / (shares @ shares)) ** -0.1  # Kish's effective n
    m = terms(data, X, h, kernel)
    centre = m @ shares
    error = np.sqrt(np.square(m - centre[:, None]) @ shares**2)
    if bias == "plugin":
        u = (X[:, None] - data) / h
        if kernel == "gaussian":
            variance, second = 1, (u**2 - 1) * oracle.phi(u)
        else:  # Epanechnikov's has no second derivative, so the triweight's is used
            variance, second = 1 / 5, 105 / 16 * (6 * u**2 - 5 * u**4 - 1) * (abs(u) < 1)
        centre = centre - variance * h**2 * (second @ shares / h**3) / 2
    return centre, error


@pytest.mark.parametrize("bias", ["plugin", "undersmooth"])
@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.4), ("epanechnikov", 0.9)])
@pytest.mark.parametrize(("n", "weighted"), [(500, False), (500, True), (30_000, False)])
def test_plugin_and_undersmoothed_intervals_follow_their_formulas(n, weighted, kernel, h, bias):
    data = oracle.normal(n)
    weights = np.exp(data / 2) if weighted else np.ones(n)
    centre, error = centre_and_error(data, weights / weights.sum(), h, kernel, bias)
    kde = kc.KDE(data, h, kernel=kernel, weights=weights if weighted else None)
    band = kde.confidence_band(X, bias=bias, **POINTWISE)
    assert_allclose(band.density, centre, rtol=0, atol=1e-6)
    assert_allclose(band.standard_error, error, rtol=1e-4)
    limits = [centre - 1.959964 * error, centre + 1.959964 * error]
    assert_allclose([band.lower, band.upper], limits, rtol=1e-4)


@pytest.mark.parametrize("bias", ["plugin", "undersmooth"])
def test_plugin_and_undersmoothed_bands_agree_with_resampling_rows(bias):
    n, h = 3000, 0.4
    data, shares = oracle.normal(n), np.full(n, 1 / n)
    centre, error = centre_and_error(data, shares, h, "gaussian", bias)
    m = terms(data, X, h * n**-0.1 if bias == "undersmooth" else h)
    deviations = (np.random.default_rng(1).multinomial(n, shares, 3000) / n - shares) @ m.T
    multiple = np.quantile((abs(deviations) / error).max(axis=1), 0.95)
    band = kc.KDE(data, h).confidence_band(X, bias=bias, n_resamples=4000, rng=0)
    assert_allclose(band.density, centre, rtol=0, atol=1e-6)
    # Each of the two simulated quantiles has a standard error of about 1%.
    assert_allclose(band.upper - band.lower, 2 * multiple * error, rtol=0.05)


@pytest.mark.parametrize(("name", "order"), oracle.KERNELS)
def test_standard_errors_of_long_weighted_data(name, order):
    data = oracle.normal(30_000)
    p = np.exp(data / 2) * np.random.default_rng(1).exponential(size=len(data))
    p /= p.sum()
    m = terms(data, X, 0.3, name, order)
    exact = np.square(m - (m @ p)[:, None]) @ p**2
    kde = kc.KDE(data, 0.3, kernel=kc.Kernel(name, order), weights=p)
    assert_allclose(kde.pointwise_variance(X), exact, rtol=2e-2 if name == "uniform" else 1e-3)
    band = kde.confidence_band(X, rng=0)
    assert (band.lower < band.density).all() and (band.density < band.upper).all()


@pytest.mark.parametrize("design", ["plain", "weights", "cluster"])
@pytest.mark.parametrize("n", [300, 3000])
def test_the_cell_bootstrap_agrees_with_resampling_rows(n, design):
    rng = np.random.default_rng(1)
    labels = np.arange(n) % 100 if design == "cluster" else np.arange(n)
    data = 0.7 * (oracle.normal(n) + rng.normal(size=n)[labels])
    w = rng.lognormal(0, 0.7, n) if design == "weights" else np.ones(n)
    m, units = terms(data, X, 0.3, order=4), labels.max() + 1
    drawn = rng.multinomial(units, np.full(units, 1 / units), 3000)[:, labels] * w
    curves = drawn @ m.T / drawn.sum(axis=1, keepdims=True)
    kde = kc.KDE(data, 0.3, weights=w if design == "weights" else None)
    options = {"n_resamples": 4000, "rng": 0, "cluster": labels if design == "cluster" else None}
    band = kde.confidence_band(X, simultaneous=False, **options)
    error = curves.std(axis=0)
    assert_allclose(band.standard_error, error, rtol=0.06)
    assert_allclose((np.quantile(curves, [0.025, 0.975], axis=0) - band[2:]) / error, 0, atol=0.25)
    multiple = np.quantile((abs(curves - band.density) / error).max(axis=1), 0.95)
    # Limits are gamma quantiles, the upper one with a row added. A row's height is the integral of
    # the squared kernel, 27 / (32 sqrt(pi)), over h and Kish's n.
    unit, miss = 27 / (32 * np.sqrt(np.pi)) / 0.3 / kde.effective_n, stats.norm.sf(multiple)
    added = np.array([[0], [unit]])
    means, variances = band.density + added, error**2 + added**2
    lower, upper = stats.gamma.ppf([[miss], [1 - miss]], means**2 / variances, 0, variances / means)
    for method in ("bootstrap", "asymptotic"):
        joint = kde.confidence_band(X, method=method, **options)
        assert_allclose(joint.upper - joint.lower, upper - lower, rtol=0.1)


def test_counts_are_repeated_rows():
    values, counts = oracle.normal(50), np.arange(50) % 7 + 20
    counted = kc.KDE(values, 0.4, counts=counts).confidence_band(X, rng=0, n_resamples=4000)
    repeated = kc.KDE(values.repeat(counts), 0.4).confidence_band(X, rng=0, n_resamples=4000)
    assert_allclose(counted.standard_error, repeated.standard_error, rtol=1e-5)
    assert_allclose(counted.upper - counted.lower, repeated.upper - repeated.lower, rtol=0.05)


def test_copies_in_a_cluster_add_no_information():
    data = oracle.normal(4000)
    labels = np.array([f"day {i}" for i in range(4000)], object)
    kde = kc.KDE(np.append(data.repeat(4), np.nan), 0.3, nan_policy="omit")
    band = kde.confidence_band(X, cluster=np.append(labels.repeat(4), None), rng=0)
    alone = kc.KDE(data, 0.3).confidence_band(X, rng=0)
    assert_allclose(band.standard_error, alone.standard_error, rtol=1e-2)
    assert_allclose(band.upper - band.lower, alone.upper - alone.lower, rtol=0.08)


def test_a_band_from_ten_clusters_holds_the_true_curve():
    rng, labels, x = np.random.default_rng(0), np.arange(400) // 40, np.linspace(-3, 3, 13)
    truth, held = stats.norm.pdf(x, scale=np.sqrt(2)), 0
    for _ in range(100):
        kde = kc.KDE(rng.normal(rng.normal(size=10)[labels]), 0.4)
        band = kde.confidence_band(x, n_resamples=200, cluster=labels, rng=rng)
        held += ((band.lower <= truth) & (truth <= band.upper)).all()
    assert held >= 88  # three standard errors below 95


@pytest.mark.parametrize("simultaneous", [True, False])
@pytest.mark.parametrize("method", ["bootstrap", "asymptotic"])
@pytest.mark.parametrize("bias", ["robust", "plugin", "undersmooth", "ignore"])
def test_bands_are_ordered_and_have_width_without_data(bias, method, simultaneous):
    kde = kc.KDE(oracle.HARD_DATA["outlier"](1000), 0.3)
    x = np.append(np.linspace(-9, 9, 50), [1e12, np.inf])
    band = kde.confidence_band(x, 0.9, method, bias, simultaneous, 200, rng=0)
    assert (band.lower >= 0).all() and (band.lower <= band.density).all()
    assert (band.upper > band.density).all() and band.upper.min() > 0.002
    again = pickle.loads(
        pickle.dumps(kde.confidence_band(x, 0.9, method, bias, simultaneous, 200, rng=0))
    )
    assert np.array_equal(band, again) and again.covers == band.covers
    assert "90%" in repr(band) and ("at once" in band.covers) == simultaneous


def test_sparse_tails_do_not_widen_the_middle():
    kde = kc.KDE(oracle.HARD_DATA["cauchy"](5000))
    whole, middle = kde.confidence_band(rng=0), kde.confidence_band(np.linspace(-6, 6, 199), rng=0)
    width = np.interp(middle.x, whole.x, whole.upper - whole.lower)
    assert (width < 1.2 * (middle.upper - middle.lower)).all()


def test_the_default_band_covers():
    x, covered = np.linspace(-1.96, 1.96, 40), 0
    for seed in range(100):
        band = kc.KDE(oracle.normal(1000, seed=seed)).confidence_band(x, n_resamples=200, rng=seed)
        covered += ((band.lower <= oracle.phi(x)) & (oracle.phi(x) <= band.upper)).all()
    assert 88 <= covered <= 99


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_bias_and_amise_approach_their_formulas(kernel):
    from scipy.special import ndtri

    n, k = 100_000, kc.Kernel(kernel)
    h = 0.1 / k.std
    kde = kc.KDE(ndtri((np.arange(n) + 0.5) / n), h, kernel=k)
    assert_allclose(kde.pointwise_bias(X), 0.005 * (X**2 - 1) * oracle.phi(X), atol=5e-5)
    amise = k.roughness / (n * h) + 0.005**2 * 3 / (8 * np.sqrt(np.pi))
    assert kde.amise() == pytest.approx(amise, rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "below 1"),
        ({"level": 0.999}, "at least 5,000"),
        ({"n_resamples": 10**7}, "limit"),
        ({"cluster": [1, 2]}, "2 labels for 4 rows"),
        ({"cluster": [1, 1, 1, 1]}, "one cluster"),
        ({"cluster": [1, 2, 2, np.nan]}, "1 rows have no cluster"),
        ({"bias": "none"}, "robust, plugin"),
        ({"x": [np.nan]}, "NaN"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kc.KDE([0.0, 1, 2, 4], 1).confidence_band(**options)


@pytest.mark.parametrize("bias", ["robust", "undersmooth"])
def test_a_band_does_not_show_the_rounding(bias):
    kde = kc.KDE(np.round(8 * oracle.normal(300_000)), 0.6)
    centre = kde.confidence_band([0, 0.5, 1], bias=bias, **POINTWISE).density
    assert centre[1] == pytest.approx((centre[0] + centre[2]) / 2, rel=0.006)
