"""The argument `by`: which columns it means, and each row's group."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from kdecore._input.align import align
from kdecore._input.checks import is_sequence
from kdecore._input.dask_blocks import is_dask
from kdecore._input.labels import factorize, factorize_in_order
from kdecore._input.tables import is_instance, named_columns
from kdecore._native.arrays import Array


def _columns_by_name(data: Any) -> dict[Hashable, Any]:
    if is_dask(data):
        return {name: data[name] for name in getattr(data, "columns", ())}
    return dict(named_columns(data) or ())


def _only(data: Any, names: Iterable[Hashable]) -> Any:
    """A table of some of the columns. Those of a Dask frame stay in one."""
    if is_dask(data):
        return data[list(names)]
    columns = _columns_by_name(data)
    return {name: columns[name] for name in names}


def separate_column(data: Any, name: str) -> tuple[Any, Any]:
    """The table without a column, and that column."""
    if name not in (columns := _columns_by_name(data)):
        raise ValueError(f"The data have no column {name!r}. Pass the column itself.")
    return _only(data, [other for other in columns if other != name]), columns[name]


def separate_labels(data: Any, by: Any) -> tuple[Any, Any]:
    """If `by` names columns of the data: the other columns, and those. Else both as they are."""
    names = list(by) if isinstance(by, list | tuple) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        return data, by
    if set(names) <= set(columns := _columns_by_name(data)):
        return _only(data, [name for name in columns if name not in names]), _only(data, names)
    if isinstance(by, str):
        raise ValueError(f"The data have no column {by!r}. Pass the labels themselves as by.")
    return data, by


def label_columns(by: Any, rows: int) -> tuple[list[tuple[Hashable, Any]], bool]:
    """Their names and values, and whether there may be several."""
    if is_instance(by, "pandas", "MultiIndex"):
        by = [by.get_level_values(level) for level in range(by.nlevels)]
    if (named := named_columns(by)) is not None:
        return named, len(named) > 1
    if isinstance(by, list | tuple) and len(by) and all(map(is_sequence, by)):
        are_rows = len(by) == rows and isinstance(by[0], tuple)
        by = list(map(list, zip(*by, strict=True))) if are_rows else by
    elif isinstance(by, np.ndarray) and by.ndim == 2:
        by = by.T
    else:
        by = [by]
    return [(getattr(column, "name", None) or None, column) for column in by], len(by) > 1


def read_labels(
    by: Any, index: Any, rows: int, omit: bool
) -> tuple[Array, list[Any], list[Hashable]]:
    """Each row's group, or -1 for none; the groups' keys in order; and the names of their parts."""
    columns, are_several = label_columns(by, rows)
    codes = np.empty(0, np.intp)
    keys: list[Any] = []
    for position, (name, labels) in enumerate(columns):
        what = "by" if name is None else repr(name)
        own_codes, own = factorize_in_order(align(labels, index, what), what)
        if len(own_codes) != rows:
            raise ValueError(
                f"There are {len(own_codes):,} labels in {what} for {rows:,} rows. "
                "Pass one for each row."
            )
        if not omit and own_codes.min(initial=0) < 0:
            raise ValueError(
                f"{np.count_nonzero(own_codes < 0):,} of {rows:,} labels in {what} are "
                'missing. Pass nan_policy="omit" to leave their rows out.'
            )
        if position:
            codes, keys = _cross(codes, keys, own_codes, own)
        else:
            codes, keys = own_codes, [(label,) for label in own] if are_several else own
    return codes, keys, [name for name, _ in columns]


def _cross(
    codes: Array, keys: list[Any], more_codes: Array, labels: list[Any]
) -> tuple[Array, list[Any]]:
    """The combinations that occur, in order."""
    pairs = np.ma.array(codes * len(labels) + more_codes, mask=(codes < 0) | (more_codes < 0))
    codes, found = factorize(pairs, "by")
    places = (divmod(int(pair), len(labels)) for pair in found)
    return codes, [(*keys[first], labels[second]) for first, second in places]
