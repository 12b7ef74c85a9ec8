"""A column of labels, such as classes or clusters, as integer codes."""

from typing import Any

import numpy as np

from kdecore._input.arrays import is_missing, read_array
from kdecore._input.tables import is_instance
from kdecore._native.arrays import Array


def factorize(values: Any, what: str) -> tuple[Array, list[Any]]:
    """Number the distinct labels of a column: each row's number, -1 if missing, and the labels."""
    if is_instance(values, "pandas", "Series", "Index", "Categorical"):  # hashes, with no sort
        codes, labels = values.factorize()
        return codes, list(labels)
    array, _ = read_array(values, what)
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
    elif array.dtype.kind in "iub" and len(array) and int(array.max()) - int(array.min()) < 127:
        low = array.min()  # a narrow range is counted, not sorted; 127 is what int8 can hold
        codes = np.subtract(array, low, dtype=np.intp, casting="unsafe")
        present = np.bincount(codes) > 0
        labels = [array.dtype.type(int(low) + k) for k in range(len(present))]
    else:
        labels, codes = np.unique(array, return_inverse=True)
        present = labels == labels  # false of NaN and NaT
    renumbered = np.where(present, np.cumsum(present) - 1, -1)
    return renumbered[codes], [label for label, kept in zip(labels, present, strict=True) if kept]
