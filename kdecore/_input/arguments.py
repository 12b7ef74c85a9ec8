"""Arguments with an entry for each column, which a dict or a pandas series gives by name."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from kdecore._input.align import is_default, row_index
from kdecore._input.checks import check_pairs, per_axis
from kdecore._input.tables import PLAIN, frame_columns, is_instance

Names = Sequence[Hashable]  # of the columns; None for one that has no name
REQUIRED = object()  # as a default: no column may be left out


def find_column(names: Names, key: Any) -> int:
    """The position of a column given by name or, failing that, by position."""
    if key is not None and key in names:
        return names.index(key)
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    known = "" if None in names else f"one of {list(names)}, or "
    raise ValueError(f"There is no column {key!r}. Pass {known}0 to {len(names) - 1}.")


def _are_names(labels: list[Any], names: Names) -> bool:
    """Whether labels are meant as the columns' names, and do not just number the entries."""
    if None in names:
        return False
    return set(names) <= set(labels) or any(isinstance(label, str) for label in labels)


def is_labelled(value: Any, names: Names) -> bool:
    """Whether this is a dict, or a series whose index is meant to name columns."""
    if isinstance(value, PLAIN):
        return isinstance(value, dict)
    if is_instance(value, "pandas", "Series"):
        return _are_names(list(value.index), names)
    return isinstance(value, Mapping)


def _in_order(
    what: str, items: Iterable[tuple[Any, Any]], names: Names, default: Any = REQUIRED
) -> list[Any]:
    """The entries in the columns' order. If all are named, entries for others are ignored."""
    items = list(items)
    keys = [key for key, _ in items]
    if keys == list(names):  # the one way to tell apart columns of the same name
        return [entry for _, entry in items]
    if set(names) <= set(keys):
        items = [(key, entry) for key, entry in items if key in names]
    given = {find_column(names, key): entry for key, entry in items}
    if len(given) < len(items):
        raise ValueError(f"{what} names a column twice. Pass one entry for each.")
    absent = [j if name is None else name for j, name in enumerate(names) if j not in given]
    if absent and default is REQUIRED:
        raise ValueError(f"{what} lacks the columns {absent}. Pass an entry for each.")
    return [given.get(j, default) for j in range(len(names))]


def per_column(what: str, value: Any, names: Names, default: Any = REQUIRED) -> list[Any]:
    """An entry for each column: from one for all, from a list, or by name."""
    if value is None or type(value) is float:  # the commonest cases
        return [value] * len(names)
    if is_labelled(value, names):
        return _in_order(what, value.items(), names, default)
    return per_axis(what, value, len(names))


def is_vectors_by_name(value: Any, names: Names) -> bool:
    """As `is_labelled`, where a series may also be one vector, such as `x.agg(["min", "max"])`."""
    if not is_labelled(value, names):
        return False
    index = row_index(value)
    if index is None:
        return True
    numbers_entries = is_default(index) or index.dtype.kind == "f"  # floats label quantiles
    return not numbers_entries and not set(index).isdisjoint(names)


def pair_per_column(what: str, value: Any, names: Names) -> list[tuple[Any, Any]]:
    """A pair (low, high) for each column: from one for all, from a list, or by name."""
    if is_vectors_by_name(value, names):
        return [check_pairs(what, pair, 1)[0] for pair in per_column(what, value, names, None)]
    return check_pairs(what, value, len(names))


def square_by_name(what: str, matrix: Any, names: Names) -> Any:
    """A square frame, with rows and columns in the data's order. Anything else stays as it is."""
    columns = frame_columns(matrix) or []
    across = [name for name, _ in columns]
    if not _are_names(across, names) or len(matrix) != len(across):
        return matrix
    index = row_index(matrix)
    down = list(index) if index is not None and _are_names(list(index), names) else across
    rows = np.column_stack(_in_order(what, columns, names))
    return _in_order(what, zip(down, rows, strict=True), names)
