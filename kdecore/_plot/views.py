"""What part of an axis a picture shows, and in which units."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import dates, pyplot
from matplotlib.axes import Axes

from kdecore._data.domain import WHOLE_LINE, Domain
from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._input.times import DAY, TimeAxis
from kdecore._input.zones import as_tzinfo
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import Ends, fill_range

TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' words stay words
CROP_SHARES = np.array([0.005, 0.05, 0.25, 0.75, 0.95, 0.995])  # the quantiles that `crop` takes
FENCE = 10  # interquartile ranges past a quartile at which a long tail is cropped; a convention
_DURATIONS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
MIN_UNITS = 3  # that a view of durations must span, so that its ticks are whole numbers


def flat_axes() -> Axes:
    """The current Axes, unless they hold a surface."""
    return pyplot.gca() if pyplot.gca().name != "3d" else pyplot.figure().gca()


def crop(low: float, high: float, quantiles: Floats, margin: float) -> tuple[float, float]:
    """The ends, each pulled in if its tail would take over half of the view.

    A tail is cut at its fence, but no further in than the 5% quantile or out than the 0.5% one.
    """
    far_low, near_low, q1, q3, near_high, far_high = quantiles.tolist()
    fence = FENCE * (q3 - q1)
    inner = (
        min(max(q1 - fence, far_low), near_low) - margin,
        max(min(q3 + fence, far_high), near_high) + margin,
    )
    span = inner[1] - inner[0]
    return (
        inner[0] if 0 < span < inner[0] - low else low,
        inner[1] if 0 < span < high - inner[1] else high,
    )


def window(column: Density, given: Ends) -> tuple[float, float]:
    """The ends of one column's view, on the data's scale."""
    (domain,), features, ends = column.domains, column.features, fill_range(column, given)
    is_discrete = not column.point_masses.rest
    if domain.periodic or domain.transform == "logit" or None not in given or is_discrete:
        return ends
    low, high = domain.forward(np.clip(ends, domain.low, domain.high)).tolist()
    inner = crop(low, high, features.rough_quantiles(CROP_SHARES), features.margin * features.h)
    low, high = (
        float(domain.inverse(np.array(cut))) if end is None and cut != old else natural
        for cut, old, natural, end in zip(inner, (low, high), ends, given, strict=True)
    )
    return (low, high) if low < high else ends


def _duration_unit(ax: Axes, name: str, span: float) -> str:
    """The unit of the durations already on this axis or one that shares it; else one that fits.

    The choice is kept as the axis's units, which Matplotlib forgets when the Axes are cleared.
    """
    siblings = getattr(ax, f"get_shared_{name}_axes")().get_siblings(ax)
    units = [getattr(sibling, f"{name}axis").get_units() for sibling in siblings]
    in_use = [unit for unit in _DURATIONS if unit in units]
    fitting = [unit for unit, seconds in _DURATIONS.items() if span > MIN_UNITS * seconds]
    unit = (in_use or fitting or ["seconds"])[0]
    getattr(ax, f"{name}axis").set_units(unit)
    return unit


class View:
    """The axis of a picture that `name` gives: "x" or "y"."""

    def __init__(
        self, ax: Axes, name: str, axis: Axis, span: float, domain: Domain = WHOLE_LINE
    ) -> None:
        self.ax, self.name = ax, name
        self.axis, self.domain, self.unit = axis, domain, 1.0
        self.title = "" if axis.name is None else str(axis.name)
        self.logarithmic = domain.transform == "log"
        self.dated = isinstance(axis, TimeAxis) and axis.kind == "M"
        self.zone = as_tzinfo(axis.zone) if isinstance(axis, TimeAxis) else None
        self.start = 0.0
        if isinstance(axis, TimeAxis) and self.dated and domain.periodic:
            period = domain.boundary.length
            if period <= 7 * DAY:  # one week for all estimates, so that their curves overlie
                self.axis = replace(replace(axis, origin=0).cyclic(period), clock=False)
                self.start = domain.low - domain.low % (period if period <= DAY else 7 * DAY)
        per_time = "second" if isinstance(axis, TimeAxis) else ""
        self.per = "factor of 10" if self.logarithmic else per_time
        if isinstance(axis, TimeAxis) and not self.dated:
            unit = _duration_unit(ax, name, span)
            self.unit = _DURATIONS[unit]
            self.title = f"{self.title} ({unit})" if self.title else unit

    @property
    def density_title(self) -> str:
        return f"density per {self.per}" if self.per else "density"

    def place(self, x: Floats) -> Any:
        """Matplotlib's values for the data's."""
        if isinstance(self.axis, TimeAxis):
            return self.axis.in_utc(x - self.start) if self.dated else x / self.unit
        return self.axis.decode(x)

    def jacobian(self, x: Floats) -> Floats:
        """The factor on a density that keeps areas true on this axis."""
        return x * math.log(10) if self.logarithmic else np.ones(x.shape)

    def format_axis(self) -> None:
        """Set the axis's title, scale and ticks."""
        axis = getattr(self.ax, f"{self.name}axis")
        if self.title:
            axis.set_label_text(self.title, **TEXT)
        if self.logarithmic:
            getattr(self.ax, f"set_{self.name}scale")("log")
        if self.dated:
            locator = dates.AutoDateLocator(self.zone)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, self.zone))
            if self.domain.periodic and (length := self.domain.boundary.length) <= 7 * DAY:
                clock = "%H:%M" if length > 600 else "%M:%S"  # seconds show within ten minutes
                pattern = "%a" if length > 2 * DAY else clock
                axis.set_major_formatter(dates.DateFormatter(pattern, self.zone))
