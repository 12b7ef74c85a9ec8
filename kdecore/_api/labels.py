"""The names of columns, the labels of rows and time zones, as builtins and back."""

import datetime as dt
import math
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any
lazy from decimal import Decimal
lazy from uuid import UUID
lazy from zoneinfo import ZoneInfo

import numpy as np


def _pandas() -> Any:
    return import_module("pandas")  # only those whose labels came from it need it


def _datetime(text: str, zone: dt.tzinfo | None, fold: int) -> dt.datetime:
    return dt.datetime.fromisoformat(text).replace(tzinfo=zone, fold=fold)


def _timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> Any:
    return _pandas().Timestamp(utc, tz="UTC").tz_convert(zone)


# For each type that JSON lacks, how a value comes apart and how its parts go together.
_PARTS: dict[str, tuple[Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "builtins.float": (lambda x: [str(x)], float),
    "builtins.bytes": (lambda x: [x.hex()], bytes.fromhex),
    "decimal.Decimal": (lambda x: [str(x)], Decimal),
    "uuid.UUID": (lambda x: [str(x)], UUID),
    "datetime.date": (lambda x: [x.isoformat()], dt.date.fromisoformat),
    "datetime.time": (lambda x: [x.isoformat()], dt.time.fromisoformat),
    "datetime.datetime": (lambda x: [str(x.replace(tzinfo=None)), x.tzinfo, x.fold], _datetime),
    "datetime.timedelta": (lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "datetime.timezone": (lambda x: [x.utcoffset(None)], dt.timezone),
    "zoneinfo.ZoneInfo": (lambda x: [x.key], ZoneInfo),
    "numpy.generic": (
        lambda x: [(x.view(np.int64) if x.dtype.kind in "mM" else x).item(), x.dtype.str],
        lambda value, dtype: np.array(value, dtype)[()],
    ),
    "pandas.Timestamp": (lambda x: [x.to_numpy(), x.tz], _timestamp),
    "pandas.Timedelta": (lambda x: [x.to_numpy()], lambda length: _pandas().Timedelta(length)),
    "pandas.Period": (
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    ),
    "pandas.Interval": (
        lambda x: [x.left, x.right, x.closed],
        lambda *parts: _pandas().Interval(*parts),
    ),
    "pandas.NAType": (lambda x: [], lambda: _pandas().NA),
    "pandas.NaTType": (lambda x: [], lambda: _pandas().NaT),
}


def zone_name(zone: Any) -> str | None:
    """A zone's name, as text, zoneinfo, pytz and dateutil each give it; None if it has none."""
    found = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(\w[\w/+-]+)'\)|([\w/+:-]+)", str(zone))
    return found[1] or found[2] if found else None


def _standard_zone(zone: dt.tzinfo) -> dt.tzinfo | None:
    """The standard library's equal of a zone, by its name or else by its constant offset."""
    if not isinstance(zone, dt.timezone) and (name := zone_name(zone)):
        with suppress(KeyError, ValueError, OSError):  # the name is not one of the database's
            return ZoneInfo(name)
    offset = zone.utcoffset(None)
    return None if offset is None else dt.timezone(offset)


def label_state(label: Any) -> Any:
    """A list for a tuple, and a dict for another usual type that JSON lacks; else the label."""
    if type(label) in (str, int) or (type(label) is float and math.isfinite(label)):
        return label
    if isinstance(label, tuple):
        return [label_state(level) for level in label]
    if isinstance(label, dt.tzinfo):
        if (standard := _standard_zone(label)) is None:
            return label
        label = standard
    kind = np.generic if isinstance(label, np.generic) else type(label)
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    if name not in _PARTS or isinstance(label, np.longdouble):  # which has no builtin equal
        return label
    take_apart, _ = _PARTS[name]
    return {"type": name, "parts": [label_state(part) for part in take_apart(label)]}


def restore_label(state: Any) -> Any:
    if isinstance(state, list):
        return tuple(map(restore_label, state))
    if isinstance(state, dict):
        _, put_together = _PARTS[state["type"]]
        return put_together(*map(restore_label, state["parts"]))
    return state
