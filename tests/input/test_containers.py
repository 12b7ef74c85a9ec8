"""Values, gaps and zones survive every container."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle
from kdecore.classify import KDEClassifier, KernelNaiveBayes

XY = oracle.normal(60, 2)
TABLE = {"a": XY[:, 0], "b": XY[:, 1]}
CLASSES = np.arange(60) % 2
TABLES = {
    "lazy": lambda: pl.LazyFrame(TABLE),
    "batch": lambda: pa.record_batch(TABLE),
    "dictionaries": lambda: pa.table(
        {name: pa.array(column).dictionary_encode() for name, column in TABLE.items()}
    ),
    "pandas, one name twice": lambda: pd.DataFrame(XY, columns=["a", "a"]),
    "arrow, one name twice": lambda: pa.table(list(XY.T), names=["a", "a"]),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_data_and_as_queries(form):
    table, expected = TABLES[form](), oracle.pdf(XY, XY, np.array([0.5, 0.5]))
    assert_allclose(kc.KDE(table, 0.5).pdf(table), expected, rtol=1e-5)
    assert_allclose(kc.KDE(kc.Sketch().update(table), 0.5).pdf(table), expected, rtol=1e-5)
    assert_array_equal(kc.Histogram(table, 3).counts, np.histogramdd(XY, 3)[0])


@pytest.mark.parametrize("model", [KDEClassifier, KernelNaiveBayes])
def test_classifiers_take_a_lazy_frame(model):
    lazy, expected = pl.LazyFrame(TABLE), model().fit(XY, CLASSES).predict_proba(XY)
    assert_allclose(model().fit(lazy, CLASSES).predict_proba(lazy), expected, rtol=1e-12)


def test_arrays_and_lists_import_no_table_library():
    code = """
import sys, numpy as np, kdecore as kc
x = np.arange(20.0).reshape(10, 2) ** 2
kc.KDE(x, [1, 2], weights=[1] * 10, bounds=(0, None)).pdf([[1, 2]])
kc.KDE(x[:, 0]).pdf(0.5), kc.Histogram(x, 2), kc.density(np.arange(9)), kc.Sketch().update(x)
assert not {"narwhals", "pandas", "polars", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


class ReturnsMasked:
    def __array__(self, dtype=None, copy=None):
        return np.ma.masked_equal([1.0, 2, -1, 9], -1)


DICTIONARY = pa.array([1.0, 2, None, 9]).dictionary_encode()
GAPS = {
    "dictionary": DICTIONARY,
    "dictionary in a table": pa.table({"a": DICTIONARY}),
    "dictionary in pandas": pd.Series(pd.arrays.ArrowExtensionArray(DICTIONARY)),
    "null in the dictionary": pa.array([1, 2, None, 9]).dictionary_encode("encode"),
    "categorical": pd.Categorical([1, 2, None, 9]),
    "masked rows": list(np.ma.masked_equal([[1.0], [2], [-1], [9]], -1)),
    "masked entries": list(np.ma.masked_equal([1, 2, -1, 9], -1)),
    "__array__": ReturnsMasked(),
}


@pytest.mark.parametrize("form", GAPS)
def test_a_gap_is_a_missing_value(form):
    gappy = GAPS[form]
    with pytest.raises(ValueError, match="1 of 4 values"):
        kc.KDE(gappy, 1)
    assert_allclose(kc.KDE(gappy, 1, nan_policy="omit").mean(), 4, rtol=1e-12)
    assert np.isnan(kc.KDE([0.0], 1).pdf(gappy)).ravel().tolist() == [False, False, True, False]
    weighted = kc.KDE([12, 0, 50, 0], 1, weights=gappy, nan_policy="omit")
    assert_allclose(weighted.mean(), 1, rtol=1e-12)


def test_a_null_in_a_dictionary_is_no_label():
    labels = pa.chunked_array([pa.array(["a", "b", None, "b"]).dictionary_encode()])
    x = [[0.0], [1], [2], [4]]
    with pytest.raises(ValueError, match="1 rows have no cluster"):
        kc.KDE(x, 1).confidence_band(cluster=labels)
    with pytest.raises(ValueError, match="1 missing"):
        KernelNaiveBayes().fit(x, labels)
    with pytest.raises(ValueError, match="NaN"):
        KDEClassifier().fit(pa.table({"a": DICTIONARY}), [0, 0, 1, 1])
    table = pa.table({"a": labels})
    assert KernelNaiveBayes().fit(table, [0, 1, 0, 1]).log_odds_terms(table)[2] == 0


def test_a_dictionary_keeps_its_zone():
    times = pd.date_range("2024-06-01", periods=3, freq="h", tz="Asia/Tokyo")
    column = pa.array([*times, None]).dictionary_encode()
    for data in (pa.table({"when": column}), pd.Series(pd.arrays.ArrowExtensionArray(column))):
        mean = kc.KDE(data, 60, nan_policy="omit").mean()
        assert mean == times[1] and str(mean.tz) == "Asia/Tokyo"


TICKS = np.rint(100 * oracle.normal(60)).astype(np.int64)
STAMPS = (1_700_000_000_000_000_001 + TICKS).tolist()
LARGE = {
    "pandas": pd.Series([*STAMPS, None], dtype="Int64"),
    "unsigned": pd.array([*STAMPS, None], dtype="UInt64"),
    "pandas on arrow": pd.Series([*STAMPS, None], dtype="int64[pyarrow]"),
    "polars": pl.Series([*STAMPS, None]),
    "arrow": pa.array([*STAMPS, None]),
    "masked": np.ma.masked_equal([*STAMPS, 0], 0),
    "masked matrix": np.ma.masked_equal([*STAMPS, 0], 0)[:, None],
    "None": [*STAMPS, None],
    "NaN": [*STAMPS, np.nan],
}


@pytest.mark.parametrize("form", LARGE)
def test_large_integers_keep_their_digits_beside_a_gap(form):
    kde = kc.KDE(LARGE[form], 30, nan_policy="omit")
    assert_allclose(kde.var(), TICKS.var() + 30**2, rtol=1e-9)
    expected = np.append(oracle.pdf(TICKS, TICKS, 30), np.nan)
    assert_allclose(kde.pdf(LARGE[form]).ravel(), expected, rtol=1e-5)


@pytest.mark.parametrize("X", [pl.DataFrame({"a": LARGE["polars"]}), LARGE["masked matrix"]])
def test_naive_bayes_keeps_the_digits_too(X):
    y, small = [*CLASSES, 0], np.append(TICKS, np.nan)[:, None]
    expected = KernelNaiveBayes(30).fit(small, y).predict_proba(small)
    assert_allclose(KernelNaiveBayes(30).fit(X, y).predict_proba(X), expected, rtol=1e-5)


class Quantity(np.ndarray):
    """Like astropy's, an array whose unit NumPy drops in silence."""


METRES, METRE = XY[:, 0].view(Quantity), np.array(1.0).view(Quantity)


@pytest.mark.parametrize(
    "call",
    [
        lambda: kc.KDE(METRES),
        lambda: kc.KDE({"a": METRES}),
        lambda: kc.KDE([METRE, METRE], 1),
        lambda: kc.KDE([[METRE, 1], [METRE, 2]], 1),
        lambda: kc.KDE(XY, METRE),
        lambda: kc.KDE(XY, [1, METRE]),
        lambda: kc.KDE(XY, weights=METRES),
        lambda: kc.KDE(XY, bounds=(-9 * METRE, None)),
        lambda: kc.KDE(XY, 1).pdf(METRES[:2]),
        lambda: kc.density(XY[:, 0], 1, range=METRES[:2]),
        lambda: kc.Histogram(XY[:, 0], np.sort(METRES)),
        lambda: kc.Sketch().update(METRES),
        lambda: kc.core.pair_sums(METRES, 1),
        lambda: KDEClassifier().fit(METRES[:, None], CLASSES),
        lambda: KernelNaiveBayes().fit(METRES[:, None], CLASSES),
    ],
)
def test_units_are_refused(call):
    with pytest.raises(TypeError, match="Pass magnitudes"):
        call()
