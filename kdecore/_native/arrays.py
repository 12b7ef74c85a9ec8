"""Array aliases, and the layout that loops need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
RowIndex = slice | Array
EVERY_ROW = slice(None)


def contiguous(array: Array) -> Floats:
    """As the compiled loops need it: float64, contiguous and aligned. A copy only if need be."""
    array = np.ascontiguousarray(array, dtype=float)
    return array if array.flags.aligned else array.copy()


def linspace(low: float, high: float, size: int) -> Floats:
    """`numpy.linspace`, whose overhead would be a fifth of a small estimate's time."""
    x = np.arange(size, dtype=float)
    x *= (high - low) / max(size - 1, 1)
    x += low
    x[-1] = high
    return x
