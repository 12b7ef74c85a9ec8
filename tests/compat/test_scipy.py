"""`compat.gaussian_kde` beside SciPy's."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import seaborn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kdecore as kc
from kdecore.compat import gaussian_kde


def skewed(d, n, seed=0):
    return np.cumsum(np.random.default_rng(seed).lognormal(0, 0.5, (d, n)), axis=0)


@given(
    st.integers(1, 5),
    st.sampled_from([8, 3000]),
    st.sampled_from([None, "silverman", 0.1]),
    st.booleans(),
)
def test_densities_keep_their_digits_in_the_tails(d, n, method, is_weighted):
    data, points = skewed(d, n), 1.5 * skewed(d, 400, 1)
    weights = np.arange(n) % 7 if is_weighted else None
    ours, theirs = gaussian_kde(data, method, weights), stats.gaussian_kde(data, method, weights)
    for name in (
        "d",
        "n",
        "neff",
        "factor",
        "weights",
        "covariance",
        "inv_cov",
        "cho_cov",
        "log_det",
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    assert_allclose(ours(points), theirs(points), rtol=1e-6, atol=1e-300)
    assert_allclose(np.exp(ours.logpdf(points)), theirs(points), rtol=1e-6, atol=1e-300)
    if not is_weighted:  # SciPy's logarithms are NaN if any weight is 0
        assert_allclose(ours.logpdf(points), theirs.logpdf(points), atol=1e-6)
    assert_allclose(ours.resample(5, seed=3), theirs.resample(5, seed=3))


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_integrals(d):
    data, low = skewed(d, 30), np.append(np.arange(1, d) * 0.8, -np.inf)
    ours, theirs = gaussian_kde(data, weights=data[0]), stats.gaussian_kde(data, weights=data[0])
    high = np.arange(d) + 2.0
    assert_allclose(ours.integrate_box(low, high), theirs.integrate_box(low, high), atol=1e-4)
    assert_allclose(
        ours.integrate_gaussian(high, np.eye(d)), theirs.integrate_gaussian(high, np.eye(d))
    )
    other = stats.gaussian_kde(skewed(d, 20, 1))
    assert_allclose(ours.integrate_kde(other), theirs.integrate_kde(other))
    estimate = kc.KDE(data.T, weights=data[0], bandwidth_matrix=theirs.covariance)
    assert_allclose(estimate.cdf(high), theirs.integrate_box(np.full(d, -np.inf), high), atol=2e-4)


def test_a_far_interval_keeps_its_digits():
    ours = gaussian_kde([-1, 1], 0.5**0.5)
    expected = (stats.norm.sf(19) + stats.norm.sf(21)) / 2
    assert_allclose(
        [ours.integrate_box_1d(20, np.inf), ours.integrate_box_1d(-np.inf, -20)], expected
    )


def test_unaligned_arrays_give_the_same_results():
    """`make sanitize` also fails here if such an array reaches a compiled loop."""
    x = np.random.default_rng(0).normal(size=200)
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1)
    ours, theirs = gaussian_kde(unaligned), stats.gaussian_kde(x)
    assert_allclose(ours(unaligned), theirs(x))
    assert_allclose(ours.integrate_kde(ours), theirs.integrate_kde(theirs))


def test_changes_are_followed_and_a_bad_one_changes_nothing():
    ours = gaussian_kde([-1, 1])
    ours(0)
    ours.covariance = np.array([[4.0]])
    assert_allclose(ours(0), stats.norm.pdf(1, 0, 2))
    with pytest.raises(np.linalg.LinAlgError):
        ours.set_bandwidth(0)
    stored = pickle.dumps(ours)
    assert b"kdecore._" not in stored and b"compat._" not in stored
    assert_array_equal(pickle.loads(stored)(0), ours(0))
    assert_allclose(ours(0), stats.norm.pdf(1, 0, 2))


def curves(ax, frame):
    frame.a.plot.kde(ax=ax)
    seaborn.kdeplot(frame, x="a", weights="b", bw_adjust=0.5, ax=ax)
    seaborn.kdeplot(frame, x="a", cumulative=True, ax=ax)
    seaborn.kdeplot(frame, x="a", y="b", gridsize=60, ax=ax)
    found = [line.get_xydata() for line in ax.lines] + [ax.collections[0].levels]
    ax.clear()
    return found


def test_seaborn_and_pandas_draw_the_same(ax, monkeypatch):
    frame = pd.DataFrame(skewed(2, 1500).T, columns=["a", "b"])
    before = curves(ax, frame)
    monkeypatch.setattr(stats, "gaussian_kde", gaussian_kde)
    monkeypatch.setattr(seaborn._statistics, "gaussian_kde", gaussian_kde)
    for ours, theirs in zip(curves(ax, frame), before, strict=True):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-15)


def test_it_needs_no_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from kdecore.compat import gaussian_kde"
    subprocess.run([sys.executable, "-P", "-c", f"{code}; gaussian_kde([1, 2])(0)"], check=True)
