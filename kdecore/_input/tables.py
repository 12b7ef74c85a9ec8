"""Frames and series of pandas, Polars and Arrow.

narwhals is imported only when a value could be one of them, so that arrays never pay for it.
"""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw
lazy from narwhals.stable.v2 import Series

from kdecore._native.arrays import Array

Columns = list[tuple[Hashable, Any]]
PLAIN = (np.ndarray, float, int, str, list, tuple, dict, range, np.generic, type(None))


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` for an optional library, which has no instances until it is imported."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _wrap(data: Any) -> Any:
    """narwhals' view of a frame or a series. Anything else comes back as it is."""

    return nw.from_native(data, pass_through=True, allow_series=True)


def collect(data: Any) -> Any:
    """Run a lazy frame's query, for a caller that reads the frame more than once."""
    return data.collect() if is_instance(data, "polars", "LazyFrame") else data


def frame_columns(data: Any) -> Columns | None:
    """The names and the columns of a data frame or a table; None for anything else."""
    if isinstance(data, PLAIN) or is_instance(data, "pandas", "Series"):
        return None
    # These may repeat a name, which narwhals refuses, so it gets their columns one at a time.
    if is_instance(data, "pandas", "DataFrame") or is_instance(data, "astropy.table", "Table"):
        return list(data.items())
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return list(zip(data.column_names, data.columns, strict=True))

    frame = _wrap(data)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    return [(column.name, column.to_native()) for column in frame.iter_columns()]


def named_columns(data: Any) -> Columns | None:
    """As `frame_columns`, and also of a mapping or a record array."""
    if isinstance(data, np.ndarray):
        return [(name, data[name]) for name in data.dtype.names] if data.dtype.names else None
    return list(data.items()) if isinstance(data, Mapping) else frame_columns(data)


def as_series(values: Any) -> Series[Any] | None:
    """narwhals' view of a single column; None for anything else, or if NumPy holds it already."""
    if isinstance(values, PLAIN):
        return None
    if is_instance(values, "pandas", "Series") and isinstance(values.dtype, np.dtype):
        return None

    # narwhals takes a library's series, but not the arrays that they are made of.
    if is_instance(values, "pyarrow", "Array"):
        values = sys.modules["pyarrow"].chunked_array([values])
    elif is_instance(values, "pandas", "Index") or is_instance(
        values, "pandas.api.extensions", "ExtensionArray"
    ):
        values = sys.modules["pandas"].Series(values, copy=False)
    series = _wrap(values)
    return series if isinstance(series, nw.Series) else None


def is_categorical(series: Series[Any]) -> bool:
    """Whether the column's type is a categorical, an enumeration or an Arrow dictionary."""

    return isinstance(series.dtype, nw.Categorical | nw.Enum)


def _decoded(series: Series[Any]) -> Series[Any]:
    """An Arrow dictionary as its values. Handed to NumPy as it is, it loses nulls and zones."""
    if not is_categorical(series):
        return series
    column = series.to_native()
    if series.implementation.is_pandas() and is_instance(column.dtype, "pandas", "ArrowDtype"):
        column = sys.modules["pyarrow"].table({"values": column})["values"]
    if is_instance(column, "pyarrow", "ChunkedArray"):
        return _wrap(column.cast(column.type.value_type))
    return series


def category_order(values: Any) -> list[Any]:
    """The categories of a column whose type orders them; none for any other."""
    if (series := as_series(values)) is None:
        return []

    return series.cat.get_categories().to_list() if nw.is_ordered_categorical(series) else []


def factorize_text(values: Any) -> tuple[Array, list[Any]] | None:
    """As `factorize`, by the library's own hashing, for a column of text; else None."""
    if (series := as_series(values)) is None:
        return None

    series = _decoded(series)
    if not (series.dtype == nw.String or is_categorical(series)) or not len(series.drop_nulls()):
        return None
    series = series.cast(nw.String)
    labels = series.drop_nulls().unique(maintain_order=True).to_list()
    codes = series.replace_strict(labels, list(range(len(labels))), return_dtype=nw.Int64)
    return codes.fill_null(-1).to_numpy(), labels


def read_series(series: Series[Any]) -> tuple[Array, Any]:
    """A column's values, and their time zone if they have one, in which case they are in UTC.

    Integers with nulls come masked, since a NaN would round them all to float64.
    """

    series = _decoded(series)
    column, dtype = series.to_native(), series.dtype
    if series.implementation.is_pandas() and is_instance(column.dtype, "pandas", "DatetimeTZDtype"):
        # narwhals knows a zone by its name, and those of dateutil have none that pandas reads.
        return column.dt.tz_convert(None).to_numpy(), column.dt.tz
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return in_utc.to_numpy(), dtype.time_zone
    if (dtype.is_integer() or is_categorical(series)) and series.null_count():
        missing, present = series.is_null().to_numpy(), series.drop_nulls().to_numpy()
        values = np.zeros(len(series), present.dtype)
        values[~missing] = present
        return np.ma.array(values, mask=missing), None
    return series.to_numpy(), None
