"""A column of labels, such as classes or clusters, as integer codes."""

from collections.abc import Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from kdecore._input.arrays import as_given, is_missing
from kdecore._input.tables import as_series, category_order, factorize_text, is_instance
from kdecore._native.arrays import Array


def factorize(values: Any, what: str) -> tuple[Array, list[Any]]:
    """Number the distinct labels of a column: each row's number, -1 if missing, and the labels."""
    is_extension = is_instance(values, "pandas.api.extensions", "ExtensionArray")
    if is_extension or is_instance(values, "pandas", "Series", "Index"):  # hashes, with no sort
        codes, labels = values.factorize()
        return codes, list(labels)
    if (text := factorize_text(values)) is not None:
        return text
    array = as_given(values, what)
    if array.ndim != 1:
        raise ValueError(f"{what} has shape {array.shape}. Pass one label for each row.")
    if isinstance(array, np.ma.MaskedArray):
        codes = np.full(len(array), -1)
        codes[~array.mask], labels = factorize(array.compressed(), what)
        return codes, labels
    if array.dtype.kind == "O":
        numbers: dict[Any, int] = {}
        codes = np.array([numbers.setdefault(label, len(numbers)) for label in array], np.intp)
        labels = list(numbers)
        present = np.array([not is_missing(label) for label in labels], bool)
    elif array.dtype.kind in "iub" and len(array) and _span(array) <= len(array):
        low = array.min()  # a narrow range is counted, not sorted
        codes = np.subtract(array, low, dtype=np.intp, casting="unsafe")
        present = np.bincount(codes) > 0
        labels = np.add(np.arange(len(present)), low, dtype=array.dtype, casting="unsafe")
    else:
        labels, codes = np.unique(array, return_inverse=True)
        present = labels == labels  # false of NaN and NaT
    if present.all():
        return codes, list(labels)
    renumbered = np.where(present, np.cumsum(present) - 1, -1)
    return renumbered[codes], list(compress(labels, present))


def _span(integers: Array) -> int:
    return int(integers.max()) - int(integers.min())


def sorted_order(labels: Sequence[Any]) -> list[int]:
    """Positions in ascending order of the labels. Those that do not compare go by their text."""
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return sorted(range(len(labels)), key=lambda k: _comparable(labels[k]))


def _comparable(label: Any) -> list[tuple[bool, Any]]:
    """Numbers come before text, and a single label is as a tuple of one."""
    parts = label if isinstance(label, tuple) else (label,)
    return [(False, part) if isinstance(part, Real) else (True, str(part)) for part in parts]


def plain_label(label: Any) -> Any:
    """Python's own number or text for NumPy's. Its times stay, as some would become integers."""
    is_plain = isinstance(label, np.generic) and label.dtype.kind not in "mM"
    return label.item() if is_plain else label


def as_ranked(labels: Sequence[Any], categories: Sequence[Any]) -> Sequence[Any]:
    """What to sort labels by: their places among ordered categories, if there are any."""
    ranks = {label: rank for rank, label in enumerate(categories)}
    return [ranks[label] for label in labels] if ranks else labels


def factorize_in_order(values: Any, what: str) -> tuple[Array, list[Any]]:
    """As `factorize`, with the labels sorted: by their categories' order, if they have one."""
    codes, labels = factorize(values, what)
    labels = list(map(plain_label, labels))
    if (series := as_series(values)) is not None and series.dtype.is_temporal():
        found, firsts = np.unique(codes, return_index=True)
        labels = series[firsts[found >= 0]].to_list()  # with their zone, or as dates
    order = sorted_order(as_ranked(labels, category_order(values)))
    if order == list(range(len(order))):
        return codes, labels
    renumbered = np.append(np.argsort(order), -1)
    return renumbered[codes], [labels[k] for k in order]
