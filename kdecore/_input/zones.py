"""Times with a zone, which NumPy cannot hold, in the containers of the libraries that can."""

import datetime as dt
from collections.abc import Hashable
from typing import Any
lazy from zoneinfo import ZoneInfo

import numpy as np
lazy import polars as pl

from kdecore._native.arrays import Array


def in_zone(times: Array, zone: Any, library: str, name: Hashable = None) -> Any:
    """A vector of UTC times as a Polars series or a pandas index; without pandas, as datetimes."""
    if library == "polars":
        series = pl.Series(str(name or ""), times)
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    try:
        import pandas as pd
    except ImportError:
        zone, naive = as_tzinfo(zone), times.astype("M8[us]").tolist()  # None for NaT
        zoned = [t and t.replace(tzinfo=dt.UTC).astimezone(zone) for t in naive]
        return np.array(zoned, object)
    return pd.DatetimeIndex(times, name=name).tz_localize("UTC").tz_convert(zone)


def on_clock(times: Array, zone: Any, library: str) -> Array:
    """A vector of UTC times as the zone's clocks show them."""
    zoned = in_zone(times, zone, library)
    if library == "polars":
        return zoned.dt.replace_time_zone(None).to_numpy()
    if isinstance(zoned, np.ndarray):
        return times + np.array([t and t.utcoffset() for t in zoned], "m8[us]")
    return zoned.tz_localize(None).to_numpy()


def as_tzinfo(zone: Any) -> dt.tzinfo | None:
    """Arrow and sketch files give a zone as text: a name, or an offset such as "+05:30"."""
    if not isinstance(zone, str):
        return zone
    offset = zone.removeprefix("UTC")
    if offset.startswith(("+", "-")):
        return dt.datetime.strptime(offset, "%z").tzinfo
    return ZoneInfo(zone)
