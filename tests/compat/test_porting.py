"""Each row of the table in docs/porting.md that can be run."""

import KDEpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.kde import KDEUnivariate
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import kdecore as kc

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # the peers announce their plans

N = 200
ROWS = np.cumsum(np.random.default_rng(0).lognormal(0, 0.4, (N, 2)), axis=1)
X, AT = ROWS[:, 0], ROWS[:20] + 0.01


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, atol=1e-5 * np.max(theirs))


@pytest.mark.parametrize("d", [1, 2])
def test_scipy_and_scikit_learn(d):
    rows, at = ROWS[:, :d], AT[:, :d]
    factors = {
        0.3: 0.3,
        "scott": N ** (-1 / (d + 4)),
        "silverman": (N * (d + 2) / 4) ** (-1 / (d + 4)),
    }
    for method, c in factors.items():
        ours = (
            kc.KDE(rows, c * X.std(ddof=1))
            if d == 1
            else kc.KDE(rows, bandwidth_matrix=c**2 * np.cov(rows.T))
        )
        assert_close(ours.pdf(at).ravel(), stats.gaussian_kde(rows.T, method)(at.T))
        theirs = KernelDensity(bandwidth=method).fit(rows).score_samples(at)
        assert_close(kc.KDE(rows, c).pdf(at).ravel(), np.exp(theirs))


@pytest.mark.parametrize(("theirs", "ours"), [("tophat", "uniform"), ("linear", "triangular")])
def test_scikit_learns_kernels_match_in_one_column_only(theirs, ours):
    def gap(d):
        logs = KernelDensity(bandwidth=0.3, kernel=theirs).fit(ROWS[:, :d]).score_samples(AT[:, :d])
        return np.abs(kc.KDE(ROWS[:, :d], 0.3, kernel=ours).logpdf(AT[:, :d]).ravel() - logs).max()

    assert gap(1) < 1e-6 and gap(2) > 0.01


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gau", "gaussian"),
        ("epa", "epanechnikov"),
        ("uni", "uniform"),
        ("tri", "triangular"),
        ("biw", "biweight"),
        ("triw", "triweight"),
        ("tric", "tricube"),
        ("cos", "cosine"),
        ("cos2", "raised_cosine"),
    ],
)
def test_statsmodels(theirs, ours):
    s, half = min(X.std(ddof=1), stats.iqr(X) / 1.349), 0.5 if theirs == "cos2" else 1
    numbers = {0.3: 0.3, "scott": 1.059 * s * N**-0.2, "silverman": 0.9 * s * N**-0.2}
    for bw, h in {
        **{k: v * half for k, v in numbers.items()},
        "normal_reference": "normal_reference",
    }.items():
        fitted = KDEUnivariate(X).fit(kernel=theirs, bw=bw, fft=False)
        kde = kc.KDE(X, h, kernel=ours)
        assert_allclose(kde.bandwidth, fitted.bw * half, rtol=1e-4)
        assert_allclose(kde.pdf(fitted.support), fitted.density, atol=1e-3)


def test_statsmodels_in_several_columns():
    fitted = KDEMultivariate(ROWS, "cc", "normal_reference")
    assert_allclose(fitted.bw, 1.06 * ROWS.std(axis=0) * N ** (-1 / 6))
    assert_close(kc.KDE(ROWS, fitted.bw).pdf(AT), fitted.pdf(AT))
    for theirs, ours in ("cv_ls", "ucv"), ("cv_ml", "lcv"):
        expected = KDEMultivariate(ROWS, "cc", theirs).bw
        assert_allclose(kc.select_bandwidth(ROWS, ours), expected, rtol=0.01)


def test_kdepy():
    for theirs, ours in ("gaussian", "gaussian"), ("epa", "epanechnikov"), ("tri", "triangular"):
        kde = kc.KDE(X, 0.2 / kc.Kernel(ours).std, kernel=ours)
        assert_close(kde.pdf(AT[:, 0]), KDEpy.NaiveKDE(theirs, 0.2).fit(X)(AT[:, 0]))
    assert_close(kc.KDE(ROWS, 0.2).pdf(AT), KDEpy.NaiveKDE(bw=0.2).fit(ROWS)(AT))
    for rule, adjust in ("silverman", 1), ("scott", 0.944):
        ours = kc.KDE(X, "normal_reference", adjust=adjust).bandwidth
        assert_allclose(ours, KDEpy.NaiveKDE(bw=rule).fit(X).bw, rtol=1e-3)
    assert KDEpy.NaiveKDE(bw="ISJ").fit(X).bw < kc.select_bandwidth(X, "isj")
