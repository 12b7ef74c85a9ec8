"""The gate: data as users hold them, and the errors for what cannot be used."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle

Z = oracle.normal(500)
AT = [-1, 0, 1]


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


FORMS = {
    "list": list,
    "tuple": tuple,
    "object": lambda x: x.astype(object),
    "read-only": read_only,
    "strided": lambda x: np.repeat(x, 3)[::3],
    "reversed": lambda x: x[::-1],
    "big-endian": lambda x: x.astype(">f8"),
    "float32": lambda x: x.astype(np.float32),
    "longdouble": lambda x: x.astype(np.longdouble),
    "column": lambda x: x[:, None],
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1),
    "masked": np.ma.array,
    "pandas": pd.Series,
    "nullable": lambda x: pd.Series(x, dtype="Float64"),
    "frame": lambda x: pd.DataFrame({"a": x}),
    "polars": pl.Series,
    "polars frame": lambda x: pl.DataFrame({"a": x}),
    "arrow": pa.array,
    "chunked": lambda x: pa.chunked_array([x[:7], x[7:]]),
    "table": lambda x: pa.table({"a": x}),
}


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize("form", FORMS)
def test_any_container_gives_the_clean_result(form, n):
    x = oracle.normal(n).astype(np.float32).astype(float)
    assert_allclose(kc.density(FORMS[form](x), size=9), kc.density(x, size=9), 1e-9, 1e-12)
    assert_allclose(kc.KDE(FORMS[form](x)).pdf(AT), kc.KDE(x).pdf(AT), 1e-9)
    assert kc.KDE(Z).pdf(FORMS[form](x)).size == n


MISSING = {
    "nan": np.append(Z, np.nan),
    "none": [*Z, None],
    "masked": np.ma.masked_equal(np.append(Z, 9), 9),
    "pd.NA": pd.Series([*Z, pd.NA], dtype="Float64"),
    "object pd.NA": pd.Series([*Z, pd.NA]),
    "polars": pl.Series([*Z, None]),
    "arrow": pa.array([*Z, None]),
}


@pytest.mark.parametrize("form", MISSING)
def test_missing_values_raise_or_are_omitted(form):
    for call in (kc.KDE, kc.density, kc.select_bandwidth):
        with pytest.raises(ValueError, match=r'1 of 501 values .* nan_policy="omit"'):
            call(MISSING[form])
    kde = kc.KDE(MISSING[form], 0.3, nan_policy="omit")
    assert_allclose(kde.pdf(AT), [0.266858, 0.365383, 0.247681], atol=1e-6)
    assert "1 row dropped" in repr(kde)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("bandwidth", [0.1, "auto"])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_one_bad_value_in_a_long_column_is_found(bad, bandwidth, kernel, build):
    x = oracle.normal(200_001)
    x[123_457] = bad
    with pytest.raises(ValueError, match="1 of 200,001 values"):
        kc.density(x, bandwidth, 64, (-1, 1), kernel=kernel)


def test_errors_name_the_column():
    with pytest.raises(ValueError, match="in 'delay' are infinite"):
        kc.KDE(pd.Series([1, np.inf], name="delay"), nan_policy="omit")


def test_large_integers_are_centred_before_rounding():
    ticks, start = np.round(Z * 100).astype(np.int64), 1_700_000_000_000_000_001
    assert_allclose(
        kc.KDE(start + ticks, 30).pdf(start + ticks), oracle.pdf(ticks, ticks, 30), 2e-5
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_integers_that_span_their_range(dtype):
    info = np.iinfo(dtype)
    x = np.array([info.min, info.min + 9, info.max // 2, info.max], dtype)
    assert_allclose(kc.density(x, size=9), kc.density(x.astype(float), size=9), 1e-9)


def test_zero_weights_drop_rows_and_small_integers_do_not_overflow():
    weights = np.where(np.arange(501) < 500, 200, 0).astype(np.uint8)
    kde = kc.KDE(np.append(Z, 1e9), weights=weights)
    assert_allclose(kde.pdf(AT), kc.KDE(Z).pdf(AT), 1e-6)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_the_scale_of_weights_does_not_matter(scale):
    weights = np.random.default_rng(0).random(500)
    kde = kc.KDE(Z, weights=weights * scale)
    assert_allclose(kde.bandwidth, kc.select_bandwidth(Z, weights=weights), 1e-7)
    assert_allclose(kde.effective_n, weights.sum() ** 2 / (weights**2).sum())


def test_later_edits_do_not_reach_the_estimate():
    x, weights = Z.copy(), np.ones(500)
    kde = kc.KDE(x, 0.3, weights=weights)
    x += 5
    weights[:100] = 9
    assert_array_equal(kde.pdf(AT), kc.KDE(Z, 0.3, weights=np.ones(500)).pdf(AT))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": []}, ValueError, "empty"),
        ({"data": 3.0}, ValueError, "shape"),
        ({"data": [[1, 2], [3]]}, ValueError, "unequal length"),
        ({"data": ["1", "2"]}, TypeError, "real numbers"),
        ({"data": [1j, 2]}, TypeError, "real numbers"),
        ({"data": [np.nan], "nan_policy": "omit"}, ValueError, "missing"),
        ({"bandwidth": -1}, ValueError, "above 0"),
        ({"bandwidth": np.nan}, ValueError, "finite"),
        ({"bandwidth": None}, TypeError, "number"),
        ({"bandwidth": "best"}, ValueError, "nrd0"),
        ({"bandwidth": "Scott"}, ValueError, "SciPy"),
        ({"adjust": 0}, ValueError, "adjust"),
        ({"tol": 0}, ValueError, "tol"),
        ({"method": "fast"}, ValueError, "binned"),
        ({"nan_policy": "drop"}, ValueError, "omit"),
        ({"resolution": -1}, ValueError, "resolution"),
        ({"workers": 1.5}, TypeError, "integer"),
        ({"progress": "yes"}, ValueError, "progress"),
        ({"weights": [1, -1, 1]}, ValueError, "negative"),
        ({"weights": [1, 1]}, ValueError, "each row"),
        ({"weights": [0, 0, 0]}, ValueError, "weigh 0"),
        ({"weights": [1, np.nan, 1]}, ValueError, "NaN"),
        ({"weights": [1e9, 1, 1]}, ValueError, "effective n is 1"),
        ({"counts": [1, 1.5, 1]}, ValueError, "whole"),
        ({"counts": [1, 1, 1], "weights": [1, 1, 1]}, ValueError, "one of them"),
    ],
)
def test_bad_arguments_name_cause_and_cure(arguments, error, message):
    with pytest.raises(error, match=message):
        kc.KDE(**{"data": [1, 2, 4], **arguments})
