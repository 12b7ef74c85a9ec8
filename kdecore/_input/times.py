"""Datetimes and timedeltas, whose coordinates are seconds."""

import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kdecore._input.arrays import fill_gaps, is_missing, read_array
from kdecore._input.axes import ORIGIN_ROWS, Axis, strided_subsample, subtract
from kdecore._input.tables import is_instance
from kdecore._input.zones import in_zone, on_clock
from kdecore._native.arrays import Array, Floats

DAY = 86_400  # seconds
_NAT = np.iinfo(np.int64).min  # the ticks that NumPy reads as "not a time"
# NumPy's units of a second and less, and how many of each make a second.
_TICKS = {unit: 1000**k for k, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])}
_TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)


def unwrap(values: Any, what: str) -> tuple[Array, Any]:
    """An array that is of a NumPy time type if the values are times, in UTC, and their zone."""
    array, zone = read_array(values, what)
    if array.dtype.kind not in "iu":  # integers keep their mask until they are centred
        array = fill_gaps(array)
    if array.dtype.kind == "O":
        first = next((value for value in array.flat if not is_missing(value)), None)
        if isinstance(first, _TIME_TYPES):
            zone = first.tzinfo if isinstance(first, dt.datetime) else None
            times = [_from_object(value, zone, what) for value in array.flat]
            array = np.array(times, "m8" if _is_duration(first) else "M8").reshape(array.shape)
    return array, zone


def _all_missing(values: Array) -> bool:
    """Missing values say nothing of their kind."""
    return all(is_missing(value) or value != value for value in values.flat)


def _is_duration(value: Any) -> bool:
    return isinstance(value, dt.timedelta | dt.time | np.timedelta64)


def _from_object(value: Any, zone: Any, what: str) -> Any:
    if is_missing(value):
        return "NaT"
    if isinstance(value, dt.datetime) and (value.tzinfo is None) != (zone is None):
        raise TypeError(f"{what} mixes times with and without a time zone. Pass one kind.")
    if is_instance(value, "pandas", "Timestamp", "Timedelta"):  # keeps their nanoseconds
        return value.to_numpy()
    if not isinstance(value, _TIME_TYPES):
        raise TypeError(f"{what} mixes times with {value!r:.40}. Pass times alone.")
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    if isinstance(value, dt.datetime) and zone is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.timedelta64(value) if _is_duration(value) else np.datetime64(value)


def _seconds(times: Array, origin: int, what: str) -> Floats:
    unit, count = np.datetime_data(times.dtype)
    if times.dtype.kind == "m" and unit in ("Y", "M"):
        raise ValueError(f"{what} is in months or years, whose lengths vary. Pass it in days.")
    if unit not in _TICKS or count != 1 or not times.dtype.isnative:
        unit = unit if unit in _TICKS else "s"
        times = times.astype(f"{times.dtype.kind}8[{unit}]")
    ticks = np.atleast_1d(times).view(np.int64)
    seconds = subtract(ticks, origin * _TICKS[unit])
    seconds /= _TICKS[unit]
    seconds[ticks == _NAT] = np.nan
    return seconds.reshape(times.shape)


@dataclass(frozen=True)
class TimeAxis(Axis):
    """Seconds since `origin`, itself in seconds since 1970. Durations have no origin."""

    kind: str = "M"  # NumPy's: "M" for datetimes, "m" for timedeltas
    unit: str = "us"  # of the times handed back
    zone: Any = None
    library: str = "pandas"  # that holds zoned times, which NumPy cannot
    clock: bool = False  # whether times count as the zone's clocks show them

    @staticmethod
    def of_times(times: Array, zone: Any, source: Any, name: Hashable) -> TimeAxis:
        unit = np.datetime_data(times.dtype)[0]
        if times.dtype.kind == "M" and unit in ("fs", "as"):  # float64 seconds would round them
            raise ValueError(
                f"Datetimes in {unit!r} are too fine, in {Axis(name).label}. Convert them with "
                '.astype("M8[ps]"), or subtract a start and pass the timedeltas.'
            )
        unit = unit if _TICKS.get(unit, 1) > _TICKS["us"] else "us"
        library = "polars" if is_instance(source, "polars", "Series") else "pandas"
        origin = 0
        if times.dtype.kind == "M":
            subsample = strided_subsample(times, ORIGIN_ROWS)
            candidates = times if np.isnat(subsample).all() else subsample
            if len(present := np.sort(candidates[~np.isnat(candidates)])):
                origin = int(present[len(present) // 2].astype("M8[s]").view(np.int64))
        return TimeAxis(name, origin, False, times.dtype.kind, unit, zone, library)

    @property
    def value_kind(self) -> str:
        zoned = "" if self.zone is None else "zoned "
        zoned = f"{self.zone} " if self.clock else zoned  # the days of two zones are not the same
        return "timedeltas" if self.kind == "m" else f"{zoned}datetimes"

    def cyclic(self, period: float) -> TimeAxis:
        """The axis for a period, which starts at midnight on the first Monday of the data's year.

        Days and weeks follow the zone's clocks, which do not change in that week.
        """
        if self.kind == "m":
            return self
        new_year = np.datetime64(self.origin, "s").astype("M8[Y]").astype("M8[D]")
        monday = np.busday_offset(new_year, 0, "forward", weekmask="Mon").astype("M8[s]")
        origin = int(monday.view(np.int64))
        clock = self.zone is not None and period <= 7 * DAY and period % DAY == 0
        return replace(self, origin=origin - self._offset(origin), clock=clock)

    def _on_clock(self, times: Array) -> Array:
        unit = "ns" if np.datetime_data(times.dtype)[0] == "ns" else "us"
        shown = on_clock(times.ravel().astype(f"M8[{unit}]"), self.zone, self.library)
        return shown.reshape(times.shape)

    def _offset(self, instant: int) -> int:
        """The seconds that the zone's clocks are ahead of UTC."""
        if self.zone is None:
            return 0
        return int(_seconds(self._on_clock(np.array([instant], "M8[s]")), instant, "")[0])

    def encode(self, values: Any, what: str) -> Array:
        times, zone = unwrap(values, what)
        times = fill_gaps(times)
        if times.dtype.kind in "fOmM" and _all_missing(times):
            return np.full(times.shape, np.nan)
        wanted = "datetimes" if self.kind == "M" else "timedeltas"
        if times.dtype.kind != self.kind:
            raise TypeError(f"The data are {wanted}, but {what} is not. Pass {wanted}.")
        if (zone is None) != (self.zone is None):
            has, lacks = ("no time zone", "one") if self.zone is None else ("a time zone", "none")
            raise TypeError(f"The data have {has}, but {what} has {lacks}. Make them alike.")
        return self.seconds(times, what)

    def seconds(self, times: Array, what: str) -> Floats:
        """The coordinates of NumPy times in UTC."""
        if self.clock:
            return _seconds(self._on_clock(times), self.origin + self._offset(self.origin), what)
        return _seconds(times, self.origin, what)

    def in_utc(self, values: Floats) -> Array:
        """NumPy times, with NaT for what is not finite."""
        values = np.asarray(values)
        finite = np.isfinite(values)
        farthest = np.abs(values, where=finite, out=np.zeros(values.shape)).max(initial=0)
        farthest += abs(self.origin)
        fitting = [unit for unit in _TICKS if farthest * _TICKS[unit] < 9e18]  # just under 2**63
        if not fitting:
            raise ValueError("The result is beyond the range of times. Pass a narrower bandwidth.")
        unit = min(fitting[-1], self.unit, key=_TICKS.__getitem__)  # the coarser of the two
        ticks = np.rint(np.where(finite, values, 0) * _TICKS[unit]).astype(np.int64)
        ticks = np.where(finite, ticks + self.origin * _TICKS[unit], _NAT)
        times = ticks.view(f"{self.kind}8[{unit}]")
        if self.clock:  # undo any change of the clocks since the origin
            ahead = self._on_clock(times) - times
            return np.asarray(times - (ahead - np.timedelta64(self._offset(self.origin), "s")))
        return times

    def decode(self, values: Floats) -> Any:
        times = self.in_utc(values)
        if self.zone is None:
            return times[()]
        zoned = in_zone(times.ravel(), self.zone, self.library, self.name)
        if times.ndim < 2:
            return zoned if times.ndim else zoned[0]
        return np.array(list(zoned), object).reshape(times.shape)

    def length(self, value: Any, what: str) -> Any:
        if not isinstance(value, dt.timedelta | np.timedelta64):
            return value  # a number is in seconds
        return float(_seconds(np.asarray(_from_object(value, None, what)), 0, what))
