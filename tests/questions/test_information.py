"""Entropy and mutual information, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import kdecore as kc

N = 20_000
X, Y = np.random.default_rng(0).normal(size=(2, N))


@pytest.mark.parametrize(
    "law",
    [
        stats.norm(),
        stats.uniform(),
        stats.expon(),
        stats.laplace(),
        stats.lognorm(2),
        stats.cauchy(),
        stats.t(2),
        stats.pareto(1),
        stats.gamma(0.5),
        stats.beta(0.5, 0.5),
    ],
    ids=lambda law: law.dist.name,
)
def test_entropy(law):
    """Evenly spread quantiles would be too regular, so the sample's own luck is allowed for."""
    x = law.rvs(N, random_state=1)
    assert abs(kc.entropy(x) + law.logpdf(x).mean()) < 0.015
    assert abs(kc.entropy(x) - law.entropy()) < 0.03


def t_information(df):
    """That of the uncorrelated bivariate t, whose columns share only their scale."""
    joint = np.log(df * np.pi) + special.betaln(df / 2, 1) + (df + 2) / df
    return 2 * stats.t(df).entropy() - joint, joint


@pytest.mark.parametrize("df", [1, 3])
def test_two_heavy_tailed_columns(df):
    rows = stats.multivariate_t(shape=np.eye(2), df=df).rvs(N, random_state=2)
    information, entropy = t_information(df)
    assert abs(kc.mutual_information(*rows.T) - information) < 0.03
    assert abs(kc.entropy(rows) - entropy) < 0.03


@pytest.mark.parametrize("r", [0.3, -0.9, 0.9999])
def test_information_of_normals_on_any_scale(r):
    y = r * X + np.sqrt(1 - r * r) * Y
    found = kc.mutual_information(X, y)
    assert abs(found + np.log(1 - r * r) / 2) < 0.03
    assert found == kc.mutual_information(np.exp(3 * X), y**3)


def test_independence_ties_and_weights():
    for x, y in (
        (X, Y),
        (X.round(), np.exp(Y) * (Y > 0)),
        (X, 0 * Y),
        (X[:2000].repeat(4), Y[:2000].repeat(4)),
    ):
        assert 0 <= kc.mutual_information(x, y) < 0.002
    coin = X > 0
    expected = np.log(2) - stats.entropy([stats.norm.cdf(1), stats.norm.cdf(-1)])
    assert abs(kc.mutual_information(coin, Y + 2 * coin > 1) - expected) < 0.03
    assert kc.mutual_information(X, np.exp(X)) == np.inf
    weights = np.exp(-X * X / 2)  # which halve the variance of X
    assert abs(kc.entropy(X, weights=weights) - stats.norm(0, 0.5**0.5).entropy()) < 0.03
    assert abs(kc.mutual_information(X, X + Y, weights=weights) - np.log(1.5) / 2) < 0.03
    assert abs(kc.entropy((10 * X).round()) - stats.norm(0, 10).entropy()) < 0.03


def test_series_are_matched_by_label():
    x, y = pd.Series(X[:500]), pd.Series(X[:500] + Y[:500])
    assert kc.mutual_information(x, y.sort_values()) == kc.mutual_information(x, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kc.mutual_information(X, Y[1:]), "'y' has 19,999 rows"),
        (lambda: kc.mutual_information(X, np.where(Y > 3, np.nan, Y)), "in 'y' are NaN"),
        (lambda: kc.mutual_information(np.c_[X, Y], Y), "In x: There are 2 columns"),
        (lambda: kc.entropy(X[:5]), "5 rows"),
        (lambda: kc.entropy(np.c_[X, Y, X * Y]), "one or two columns"),
        (lambda: kc.entropy(X.clip(0)), "point masses"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
