"""Two samples: the test, the band and the distances."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import binom, norm

import kdecore as kc
import oracle

A, B = np.random.default_rng(0).normal(size=(2, 20_000, 2))


def clustered(rng):
    labels = np.arange(400) // 10
    return rng.normal(size=400) + rng.normal(size=40)[labels], labels


def null_pair(kind, rng):
    if kind == "clusters":
        (a, first), (b, second) = clustered(rng), clustered(rng)
        return a, b, {"cluster": (first, second)}
    if kind == "weights":  # which undo a's shift
        a = rng.normal(-0.5, 1, 400)
        return a, rng.normal(size=300), {"weights": (np.exp(0.5 * a), None)}
    if kind == "rounded":
        return rng.poisson(3, 200), rng.poisson(3, 50), {}
    return rng.lognormal(size=30), rng.lognormal(size=300), {}


@pytest.mark.parametrize("kind", ["skewed", "rounded", "weights", "clusters"])
def test_false_alarms(kind):
    p_values, excluded = [], 0
    for rng in np.random.default_rng(1).spawn(150):
        a, b, options = null_pair(kind, rng)
        both = kc.compare(a, b, level=0.8, n_resamples=99, rng=rng, **options)
        p_values.append(both.p_value)
        excluded += (both.difference.lower > 0).any() or (both.difference.upper < 0).any()
    low, high = binom.interval(0.999, 150, 0.2)
    assert low <= np.sum(np.array(p_values) <= 0.2) <= high and excluded <= high


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("shift", [0, 0.3, 1, 50])
def test_distances_of_two_normals(d, shift):
    both = kc.compare(A[:, :d], B[:, :d] + shift * np.eye(d)[0], rng=0)
    assert_allclose(both.hellinger, np.sqrt(1 - np.exp(-(shift**2) / 8)), atol=0.02)
    assert_allclose(both.overlap, 2 * norm.cdf(-shift / 2), atol=0.025)
    assert both.p_value == 0.001 if shift else both.p_value > 0.05


def test_the_band_holds_the_smoothed_difference():
    a, b = A[:, 0], B[:5000, 0] + 0.3
    both = kc.compare(a, b, rng=0)
    (x, centre, lower, upper), h = both.difference, both.bandwidth
    assert_allclose(centre, kc.KDE(a, h).pdf(x) - kc.KDE(b, h).pdf(x), atol=2e-6)
    truth = norm.pdf(x, 0, np.hypot(1, h)) - norm.pdf(x, 0.3, np.hypot(1, h))
    assert ((lower < truth) & (truth < upper)).all()
    assert (x[lower > 0] < 0.15).all() and (x[upper < 0] > 0.15).all() and (lower > 0).any()
    variance = kc.KDE(a, h).pointwise_variance(x) + kc.KDE(b, h).pointwise_variance(x)
    assert_allclose(both.difference.standard_error**2, variance, rtol=1e-3, atol=1e-10)


@given(st.integers(0, 2**32))
def test_no_monotone_map_changes_the_figures(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 60)).round(1)
    plain, mapped = (
        kc.compare(f(a), f(b + 0.5), n_resamples=100, rng=0)
        for f in (np.round, lambda x: np.exp(np.round(x)))
    )
    assert repr(plain) == repr(mapped)


def test_a_narrow_bump_is_found_and_placed():
    b = np.append(B[:1950, 0], 1 + B[:60, 1] / 100)
    both = kc.compare(A[:2000, 0], b, 0.03, rng=0)
    assert both.p_value < 0.01
    assert_allclose(both.difference.x[both.difference.upper < 0], 1, atol=0.06)


def test_counts_are_repeated_rows():
    values, counts = np.unique(A[:, 0].round(1), return_counts=True)
    counted = kc.compare(values, B[:, 0].round(1), counts=(counts, None), rng=0)
    assert counted.p_value > 0.05 and counted.hellinger < 0.02


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("digits", [1, 15])
def test_sketches(d, digits):
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(1_300_000, d)).round(digits)
    first, second = kc.Sketch().update(rows[:1_200_000]), kc.Sketch().update(rows[1_200_000:])
    batch = rng.normal(size=(500, d)).round(digits)
    assert kc.compare(first, second, rng=0).p_value > 0.05
    assert kc.compare(batch, first, rng=0).p_value > 0.05
    assert kc.compare(first, batch + 0.3, rng=0).p_value < 0.01


def test_columns_are_matched_by_name_and_times_by_their_dates():
    start = pd.Timestamp("2024-01-01")
    a, b = (
        pd.DataFrame({"t": start + pd.to_timedelta(x[:, 0], "D"), "v": x[:, 1]}) for x in (A, B + 1)
    )
    assert repr(kc.compare(a, b[["v", "t"]], rng=0)) == repr(kc.compare(A, B + 1, rng=0))
    assert kc.compare(a.t, b.t, rng=0).difference.x.dtype.kind == "M"


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (A, B[:, 0], {}, "sample b: There are 1 columns"),
        ({"x": A[:, 0], "y": A[:, 1]}, {"x": B[:, 0], "z": B[:, 1]}, {}, "sample b: The columns"),
        ([1, 2], B[:, 0], {}, "sample a: There are 2 rows"),
        (A[:, 0], [1, 2, 3, 4, np.nan], {}, "sample b: 1 of 5 .* NaN"),
        (np.c_[A, A], B, {}, "sample a: There are 4 columns"),
        (A, B, {"cluster": (None, [1, 2])}, "sample b: cluster has 2"),
        (A, B, {"weights": A[:, 0]}, "must be a pair"),
        (A[:9, 0], np.arange(9).astype("M8[D]"), {}, "sample b: There are datetimes"),
    ],
)
def test_errors_name_the_sample(a, b, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.compare(a, b, **options)


@pytest.mark.parametrize("columns", [0, slice(None)])
def test_the_picture_marks_both_signs(columns, ax):
    rows = oracle.FAITHFUL
    both = kc.compare(
        rows[rows[:, 0] < 3, columns], rows[rows[:, 0] > 3, columns], transform="log", rng=0
    )
    stored = pickle.dumps(both)
    assert b"kdecore._" not in stored
    pickle.loads(stored).plot(ax).figure.savefig(io.BytesIO(), dpi=20)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "a is denser",
        "b is denser",
    ]


def test_a_step_across_a_thin_ridge_is_seen_whole():
    a, b = (rows @ [[1, 1], [0, 0.02]] for rows in (A, B + np.array([0, 2])))
    assert_allclose(kc.compare(a, b, rng=0).overlap, 2 * norm.cdf(-1), atol=0.025)


def test_an_estimate_stands_for_its_data():
    a, b, weights = np.exp(A[:500, 0]), np.exp(B[:500, 0]), np.exp(A[:500, 1])
    expected = kc.compare(a, b, weights=(weights, None), transform="log", rng=0)
    first = kc.KDE(a, "adaptive", weights=weights, transform="log")
    for second in b, kc.KDE(b, transform="log"):
        assert_allclose(kc.compare(first, second, rng=0).difference, expected.difference)
    with pytest.raises(ValueError, match="differ in their support"):
        kc.compare(first, kc.KDE(b))
