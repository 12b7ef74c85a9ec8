"""Checks of scalar arguments, and the limits on sizes."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from kdecore._input.units import refuse_units
from kdecore._native.threads import Runner

MAX_GRID_POINTS = 2**27  # 1 GiB of densities
MAX_COLUMNS = 10_000  # a convention: more are most likely rows, in an array of shape (d, n)
# A bandwidth's reciprocal, and a few dozen bandwidths, must be finite.
BANDWIDTH_LIMITS = (1e-300, 1e300)


@contextmanager
def naming(what: str) -> Iterator[None]:
    """Make an error say which of several samples it is about."""
    try:
        yield
    except (ValueError, TypeError, RuntimeError) as error:
        raise type(error)(f"In {what}: {error}") from error


@contextmanager
def unchanged_on_failure(model: object) -> Iterator[None]:
    """Put a model's attributes back as they were, if its fit raises."""
    before = dict(vars(model))
    try:
        yield
    except BaseException:
        for name in vars(model).keys() - before.keys():
            delattr(model, name)
        for name, value in before.items():
            setattr(model, name, value)
        raise


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return the choice that `value` names, in any letter case."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise ValueError(f"{name} is {value!r}. Use one of: {', '.join(choices)}.")


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float strictly between `low` and `high`."""
    if type(value) not in (float, int):
        refuse_units(type(value), name)
        if getattr(value, "shape", None) == () and value.dtype.kind not in "mM":
            value = value.item()
        if isinstance(value, bool | np.timedelta64) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (low < value < high and abs(value) < 1.7e308):  # an int can be past float64's range
        above = f" above {low:g}" if low > -math.inf else ""
        below = f"{' and' if above else ''} below {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} is {value!r}. Pass a finite number{above}{below}.")
    return float(value)


def check_int(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return `value` as an int from `low` to `high`."""
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    value = int(value)
    if value < low:
        raise ValueError(f"{name} is {value}. Pass at least {low}.")
    if value > high:
        raise ValueError(f"{name} is {value:,}, past the limit of {high:,}. Pass a smaller one.")
    return value


def check_bandwidth(value: Any) -> float:
    """Return `value` as a usable bandwidth."""
    return check_number("bandwidth", check_number("bandwidth", value, 0), *BANDWIDTH_LIMITS)


def per_axis(name: str, value: Any, d: int) -> list[Any]:
    """Repeat one value for each of d axes, or check that there is one for each."""
    if value is None or isinstance(value, str | float) or not hasattr(value, "__len__"):
        return [value] * d
    refuse_units(type(value), name)
    if getattr(value, "shape", None) == ():
        return [value[()]] * d
    if len(value) != d:
        columns = "columns" if d > 1 else "column"
        raise ValueError(
            f"{name} has {len(value)} entries for data with {d} {columns}. "
            "Pass one, or one for each column."
        )
    return list(value)


def is_sequence(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and not isinstance(value, str)
    return is_sized and getattr(value, "ndim", 1) > 0


def check_pairs(name: str, value: Any, d: int) -> list[tuple[Any, Any]]:
    """A pair (low, high) for each of d axes, from one pair or a list of them. None is open."""
    if value is None:
        return [(None, None)] * d
    refuse_units(type(value), name)
    if is_sequence(value) and all(entry is None for entry in value):
        return [(None, None)] * d
    is_nested = is_sequence(value) and any(map(is_sequence, value))
    entries = per_axis(name, value, d) if is_nested else [value] * d
    for entry in entries:
        refuse_units(type(entry), name)
        if entry is not None and not (is_sequence(entry) and len(entry) == 2):
            each = " for each column" if d > 1 else ""
            raise ValueError(f"{name} is {value!r}. Pass a pair (low, high){each}.")
    return [(None, None) if entry is None else tuple(entry) for entry in entries]


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def read_runner(workers: Any, progress: Any = "auto") -> Runner:
    if progress not in ("auto", True, False):
        raise ValueError(f'progress is {progress!r}. Use "auto", True or False.')
    return Runner(None if workers is None else check_int("workers", workers, 1), progress)
