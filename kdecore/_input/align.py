"""Put what goes with the rows, such as weights or labels, in the order of the rows.

Only pandas labels its rows, so pandas is already imported wherever there is an index to match.
"""

import warnings
from typing import Any

import numpy as np
lazy import pandas as pd

from kdecore._input.tables import is_instance
from kdecore._native.arrays import Array

_CURE = "Give them one index, or pass NumPy arrays to match them by position."


def row_index(data: Any) -> Any:
    """The pandas index of a frame or a series; None for anything else."""
    if type(data) is np.ndarray or not is_instance(data, "pandas", "Series", "DataFrame"):
        return None
    return data.index


def is_default(index: Any) -> bool:
    """Whether this is the index 0, 1, 2, ... that pandas gives to rows with no labels."""
    return is_instance(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1)


def _positions(own: Any, index: Any) -> Array | None:
    """Where each label of `index` is in `own`; None unless both have the same labels, once each."""
    comparable = len(own) == len(index) and own.nlevels == index.nlevels
    if not (comparable and own.is_unique and index.is_unique):
        return None
    positions = own.get_indexer(index)
    return positions if (positions >= 0).all() else None


def _reorder(values: Any, own: Any, index: Any, what: str) -> Any:
    if own.equals(index):
        return values
    if (positions := _positions(own, index)) is None:
        raise ValueError(
            f"The index of {what} is not that of the data, and they cannot be matched by label, "
            f"which takes the same labels, once each. {_CURE}"
        )
    return values.take(positions)


def align(values: Any, index: Any, what: str) -> Any:
    """Values in the order of the data's index: by label if both have one, else as they are."""
    if index is None or (own := row_index(values)) is None:
        return values
    return _reorder(values, own, index, what)


def align_columns(columns: list[Any]) -> tuple[list[Any], Any]:
    """Columns in the order of the first that has an index, and that index, or None."""
    index = next((own for own in map(row_index, columns) if own is not None), None)
    return [align(column, index, "a column") for column in columns], index


def plain_labels(index: Any) -> Array | None:
    """An index as an array, to keep without pandas. The default one is kept as an empty array."""
    if index is None or isinstance(index, np.ndarray):
        return index
    if is_default(index):
        return np.empty(0, int)
    zoned = is_instance(index.dtype, "pandas", "DatetimeTZDtype")
    return (index.tz_convert(None) if zoned else index).to_numpy()


def align_to_labels(values: Any, index: Any, rows: int, what: str) -> Any:
    """As `align`, for an index of which only the `plain_labels` may have been kept."""
    own = plain_labels(row_index(values))
    if own is None or (labels := plain_labels(index)) is None:
        return values
    return _reorder(values, _as_index(own, len(values)), _as_index(labels, rows), what)


def _as_index(labels: Array, rows: int) -> Any:

    if not len(labels):
        return pd.RangeIndex(rows)
    return pd.Index(labels.tolist() if labels.dtype == object else labels)  # tuples become levels


def align_to_features(values: Any, index: Any, what: str) -> Any:
    """As `align`, for the X of a scikit-learn estimator, whose index is less to be trusted.

    A step of a pipeline may number the rows afresh, and cross-validation splits X and y by
    position. So a default index on X says nothing, and indexes that disagree are no error.
    """
    own = row_index(values)
    if index is None or own is None or own.equals(index):
        return values
    positions = _positions(own, index)
    if positions is not None and not is_default(index):
        return values.take(positions)
    renumbered = positions is None and is_default(index)
    if not renumbered and len(own) == len(index):
        message = f"The index of {what} is not that of X, and they were matched by position."
        warnings.warn(f"{message} {_CURE}", stacklevel=3)
    return values
