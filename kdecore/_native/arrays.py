"""Array aliases, the layout that loops need, and a lazy attribute."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating]  # always float64, which NumPy's own annotations lose track of
RowIndex = slice | Array
EVERY_ROW = slice(None)
T = TypeVar("T")


def contiguous(array: Array) -> Floats:
    """As the compiled loops need it: float64, contiguous and aligned. A copy only if need be."""
    array = np.ascontiguousarray(array, dtype=float)
    return array if array.flags.aligned else array.copy()


class lazy(Generic[T]):
    """`functools.cached_property` without the lock it has in Python 3.11.

    That lock is shared by all instances, and a fork can inherit it held. Threads that race here
    just compute the same value twice.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = self.compute(instance)
        object.__setattr__(instance, self.compute.__name__, value)  # even on a frozen dataclass
        return value


def linspace(low: float, high: float, size: int) -> Floats:
    """`numpy.linspace`, whose overhead would be a fifth of a small estimate's time."""
    x = np.arange(size, dtype=float)
    x *= (high - low) / max(size - 1, 1)
    x += low
    x[-1] = high
    return x
