"""A dict or a series gives an argument's entries by name, whatever their order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle
from kdecore.classify import KDEClassifier, KernelNaiveBayes

ROWS = np.exp(oracle.normal(80, 2) / 2) * [1, 10]
FRAME = pd.DataFrame(ROWS, columns=["a", "b"])
CLASSES = (np.arange(80) % 4 > 0).astype(int)
MODELS = [KDEClassifier, KernelNaiveBayes]
CALLS = {
    "bandwidth": (lambda v: kc.KDE(FRAME, v).pdf(ROWS), [0.3, 3]),
    "bounds": (lambda v: kc.KDE(FRAME, 1, bounds=v).pdf(ROWS), [(0, 9), (0, 90)]),
    "period": (lambda v: kc.KDE(FRAME, 1, period=v).pdf(ROWS), [3, 30]),
    "transform": (lambda v: kc.KDE(FRAME, 1, transform=v).pdf(ROWS), ["log", None]),
    "resolution": (lambda v: kc.KDE(FRAME, resolution=v).bandwidth, [0, 20]),
    "size": (lambda v: kc.density(FRAME, 1, v).density, [4, 7]),
    "range": (lambda v: kc.density(FRAME, 1, 5, v).density, [(0, 3), (0, 30)]),
    "bins": (lambda v: kc.Histogram(FRAME, v).counts, [3, [0, 10, 50]]),
    "bins' range": (lambda v: kc.Histogram(FRAME, 3, v).counts, [(0, 3), (0, 30)]),
    "core bandwidth": (lambda v: kc.core.pair_sums(FRAME, v), [0.3, 3]),
    "core high": (lambda v: kc.core.bin_counts(FRAME, 0, v, 4), [3, 30]),
    "joint": (lambda v: KDEClassifier(v).fit(FRAME, CLASSES).bandwidths_, [0.3, 30]),
    "naive": (lambda v: KernelNaiveBayes(v).fit(FRAME, CLASSES).bandwidths_, [0.3, 30]),
}


@pytest.mark.parametrize("form", [dict, lambda entries: pd.Series(entries, dtype=object)])
@pytest.mark.parametrize("argument", CALLS)
def test_entries_go_to_the_columns_that_they_name(argument, form):
    call, (a, b) = CALLS[argument]
    assert_array_equal(call(form({"b": b, "a": a})), call([a, b]))


def test_columns_that_are_left_out_get_the_default():
    assert_array_equal(
        kc.Histogram(FRAME, {"b": 3}).counts, kc.Histogram(FRAME, ["auto", 3]).counts
    )
    X = FRAME.assign(kind="same")
    assert_array_equal(KernelNaiveBayes({"b": 5}).fit(X, CLASSES).bandwidths_[:, 1], 5)
    assert_array_equal(kc.density(FRAME.a, 1, {"a": 3}, {"a": (0, 2)}).x, [0, 1, 2])


def test_a_series_that_names_no_column_is_read_in_order():
    assert_array_equal(kc.KDE(FRAME, pd.Series([1, 2])).bandwidth, [1, 2])
    assert_array_equal(kc.KDE(ROWS, pd.Series({"b": 1, "a": 2})).bandwidth, [1, 2])
    assert kc.KDE(FRAME.a, bounds=FRAME.a.agg(["min", "max"])).pdf(FRAME.a.max() + 0.01) == 0
    numbered = pd.DataFrame(ROWS)[0]
    for edges in (pd.Series([0, 1, 9]), numbered.quantile([0, 0.5, 1])):
        assert_array_equal(kc.Histogram(numbered, edges).edges, edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": pd.Series({"a": 1, "B": 2})}, "no column 'B'"),
        ({"bandwidth": {"a": 1}}, r"bandwidth lacks the columns \['b'\]"),
        ({"bandwidth": pd.Series([1, 2, 3], ["a", "b", "a"])}, "twice"),
        ({"bounds": {"a": 0, "b": 99}}, "Pass a pair"),
    ],
)
def test_wrong_names_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kc.KDE(FRAME, **options)


def test_a_bandwidth_matrix_by_name():
    swapped = FRAME[["b", "a"]].cov()
    for matrix in (swapped, swapped.loc[["a", "b"]], pl.from_pandas(swapped)):
        kde = kc.KDE(FRAME, bandwidth_matrix=matrix)
        assert_allclose(kde.bandwidth_matrix, np.cov(ROWS.T), rtol=1e-12)


@pytest.mark.parametrize("labels", [[0, 1], ["a", "b"], [False, True], [1, 2]])
@pytest.mark.parametrize("model", MODELS)
def test_priors_by_label(model, labels):
    y, (rare, common) = pd.Series(np.array(labels)[CLASSES]), labels
    for priors in (
        y.value_counts(normalize=True),
        {common: 0.6, "unseen": 0.2, rare: 0.2},
        pd.Series([0.25, 0.75]),
    ):
        assert_allclose(model(priors=priors).fit(ROWS, y).class_prior_, [0.25, 0.75], rtol=1e-12)
    with pytest.raises(ValueError, match="for the labels"):
        model(priors={common: 0.5, "unseen": 0.5}).fit(ROWS, y)
