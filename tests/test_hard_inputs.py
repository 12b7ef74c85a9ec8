"""Inputs that break other libraries give every estimator what a clean array gives it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import kdecore as kc
import oracle
from kdecore.classify import KDEClassifier, KernelNaiveBayes

Z = oracle.normal(500).astype(np.float32).astype(float)
AT = np.array([-1.0, 0, 1])


def classifier(model):
    def posterior(data, at, counts=None):
        X, y = np.asarray(data).reshape(-1, 1), np.arange(len(data)) % 5 < 2
        return model().fit(X, y, counts).predict_proba(at[:, None])[:, 0]

    return posterior


# Each gives a number that has no units.
ESTIMATORS = {
    "KDE": lambda data, at, **options: kc.KDE(data, **options).cdf(at),
    "Histogram": lambda data, at, **options: kc.Histogram(data, **options).cdf(at),
    "Sketch": lambda data, at, **options: kc.KDE(kc.Sketch().update(data, **options)).cdf(at),
    "KDEClassifier": classifier(KDEClassifier),
    "KernelNaiveBayes": classifier(KernelNaiveBayes),
}
every_estimator = pytest.mark.parametrize("estimate", ESTIMATORS.values(), ids=ESTIMATORS)


@every_estimator
@pytest.mark.parametrize(
    "convert",
    [list, pd.Series, pl.Series, np.float32, lambda z: z.astype(">f8"), lambda z: z.repeat(2)[::2]],
)
def test_containers(estimate, convert):
    assert_allclose(estimate(convert(Z), AT), estimate(Z, AT), rtol=1e-9)


@every_estimator
@pytest.mark.parametrize(("scale", "shift"), [(1e4, 0), (1e-100, 0), (1e-3, 1.7e9)])
def test_units_and_offsets(estimate, scale, shift):
    assert_allclose(
        estimate(Z * scale + shift, AT * scale + shift), estimate(Z, AT), rtol=0, atol=1e-3
    )


@every_estimator
def test_integers(estimate):
    small = np.rint(Z * 30).astype(np.int8)
    assert_allclose(estimate(small, AT * 30), estimate(small.astype(float), AT * 30))
    stamps, at = np.rint(Z * 1e9).astype(int), (AT * 1e9).astype(int)
    assert_allclose(
        estimate(stamps + 17 * 10**17, at + 17 * 10**17), estimate(stamps, at), rtol=0, atol=1e-5
    )


@every_estimator
def test_a_far_outlier(estimate):
    assert_allclose(estimate(np.append(Z, 1e12), AT), estimate(Z, AT), rtol=0, atol=0.02)


@every_estimator
def test_counts_and_zero_weights(estimate):
    repeated = estimate(np.tile(Z[:50], 40), AT)
    assert_allclose(estimate(Z[:50], AT, counts=np.full(50, 40, np.uint8)), repeated, rtol=1e-4)
    dropped = estimate(np.append(Z, 77), AT, counts=np.append(np.ones(500), 0))
    assert_allclose(dropped, estimate(Z, AT), rtol=1e-6)
    with pytest.raises(ValueError, match="negative"):
        estimate(Z, AT, counts=np.sign(Z))


@every_estimator
def test_infinite_values_are_refused(estimate):
    with pytest.raises(ValueError, match="infinit"):
        estimate(np.append(Z, np.inf), AT)


def test_later_edits_change_nothing():
    data, y = Z[:, None].copy(), Z > 0.3
    held = [kc.KDE(data).pdf, kc.Histogram(data).pdf]
    held += [model().fit(data, y).predict_proba for model in (KDEClassifier, KernelNaiveBayes)]
    sketch = kc.Sketch().update(data)
    held.append(lambda at: kc.KDE(sketch).pdf(at))
    before = [call(AT[:, None]) for call in held]
    data += 5
    for call, values in zip(held, before, strict=True):
        assert np.array_equal(call(AT[:, None]), values)
