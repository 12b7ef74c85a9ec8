"""Curves: densities of one column, and cross-validation criteria."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from kdecore._api.results import Band
from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._input.queries import as_shown, read_queries, read_ranges
from kdecore._native.arrays import Floats
from kdecore._plot.views import TEXT, View, add_legend, flat_axes, note_cropped, window
from kdecore._stats.distribution.grid import DEFAULT_POINTS, resolve_axis

RUG_TICKS = 2000  # more would only blacken the axis
NEAR_EDGE = 0.02  # of the view: a label centred here would run into the ticks
LABEL_ROOM = 1.12  # of the highest stem, to leave room for its label
# A pole is within this share of the view from an end, and over this many times as high as the rest.
POLE_WIDTH, POLE_HEIGHT = 0.005, 1.5


class Curve(NamedTuple):
    """One column's density, its axis, and what gives its band, if any, for the points drawn."""

    density: Density
    axis: Axis
    band: Callable[[Any], Band | None]


def hidden_share(column: Density, ends: tuple[float, float]) -> float:
    """The mass beyond those of the ends that cut off some of the data."""
    low, high = column.domains[0].inverse(np.array(column.features.span(0)))
    below = column.cdf(np.array([[ends[0]]])).item() if ends[0] > low else 0.0
    above = column.sf(np.array([[ends[1]]])).item() if ends[1] < high else 0.0
    return below + above


def draw_curve(
    curve: Curve,
    ax: Axes | None,
    rug: Floats | None,
    given_range: Any,
    style: dict[str, Any],
    common: bool = False,
) -> Axes:
    """A group's `common` range is not the caller's choice, so what it hides is stated."""
    density, axis = curve.density, curve.axis
    ends = window(density, read_ranges(given_range, [axis])[0])
    shown, x = as_shown(axis, resolve_axis(density, ends, "integral", DEFAULT_POINTS[1])[0])
    band = curve.band(shown)
    ax, label = ax or flat_axes(), style.pop("label", None)
    view = View(ax, "x", axis, ends[1] - ends[0], density.domains[0])
    heights, limits = density.pdf(x[None]) * view.jacobian(x), ax.dataLim.frozen()
    (line,) = ax.plot(view.place(x), heights, **style)
    line.sticky_edges.y.append(0)
    color = line.get_color()
    if (top := _below_any_pole(density, x, heights)) < heights.max():
        ax.dataLim.y1 = max(limits.y1, top)
    _mark_point_masses(density, ax, view, ends, color)
    if band:
        at = read_queries(band.x, [axis])[0][0]
        order = np.argsort(at)
        order = order[(at[order] >= x[0]) & (at[order] <= x[-1])]
        jacobian = view.jacobian(at[order])
        lower, upper = (np.ravel(y)[order] * jacobian for y in (band.lower, band.upper))
        ax.fill_between(view.place(at[order]), lower, upper, color=color, alpha=0.25, lw=0)
    if rug is not None:
        ticks = view.place(rug[(rug >= ends[0]) & (rug <= ends[1])])
        ax.vlines(ticks, 0, 0.03, transform=ax.get_xaxis_transform(), colors=color, lw=0.5)
    view.format_axis()
    title = f"density per {view.per}" if view.per else "density"
    ax.set_ylabel(title if density.point_masses.rest else "share")
    if given_range is None or common:
        note_cropped(ax, hidden_share(density, ends), color)
    if label is not None:
        add_legend(ax, line, label)
    return ax


def _below_any_pole(density: Density, x: Floats, heights: Floats) -> float:
    """The height to leave room for. All of a pole would flatten the rest of the curve."""
    (domain,), y = density.domains, density.domains[0].forward(x)
    low, high = np.array(density.features.span(0)) + POLE_WIDTH * (y[-1] - y[0]) * np.array([1, -1])
    inner = heights[(y > low) & (y < high)]
    if domain.periodic or not len(inner) or heights.max() < POLE_HEIGHT * inner.max():
        return float(heights.max())
    return POLE_HEIGHT * float(inner.max())


def _mark_point_masses(
    density: Density, ax: Axes, view: View, ends: tuple[float, float], color: Any
) -> None:
    """A stem for each, with its share. One that is out of view is named at the edge."""
    values, shares = density.point_masses
    if not len(values):
        return
    in_view, shown = (values >= ends[0]) & (values <= ends[1]), view.axis.decode(values)
    places, heights, scale = view.place(values.clip(*ends)), shares, ax.transData
    if density.point_masses.rest:  # the axis is then the curve's, so stems are shares of the Axes
        heights, scale = shares / LABEL_ROOM, ax.get_xaxis_transform()
    else:
        ax.dataLim.y1 = max(ax.dataLim.y1, LABEL_ROOM * shares.max())
    ax.vlines(places[in_view], 0, heights[in_view], colors=color, lw=2, transform=scale)
    ax.plot(places[in_view], heights[in_view], "o", color=color, transform=scale)
    for k, share in enumerate(shares):
        text, side = f"{100 * share:.3g}%", "center"
        if values[k] < ends[0] + NEAR_EDGE * (ends[1] - ends[0]):
            side = "left"
        if not in_view[k]:
            value = f"{shown[k]:g}" if isinstance(shown[k], float) else shown[k]
            text, side = f"{text} at {value}", "left" if values[k] < ends[0] else "right"
        at = ax.convert_xunits(places[k]), heights[k]
        ax.annotate(text, at, (0, 6), scale, "offset points", ha=side, color=color, **TEXT)


def draw_groups(curves: dict[Any, Curve], ax: Axes | None, given_range: Any) -> Axes:
    ax, windows = ax or flat_axes(), []
    for density, axis, _ in curves.values():
        windows.append(axis.decode(np.array(window(density, read_ranges(given_range, [axis])[0]))))
    widest = min(low for low, _ in windows), max(high for _, high in windows)
    for label, curve in curves.items():
        common = given_range if curve.density.domains[0].periodic else widest
        draw_curve(curve, ax, None, common, {"label": label}, given_range is None)
    return ax


def draw_criterion(
    rule: str,
    bandwidths: Floats,
    values: Floats,
    minima: Floats,
    ax: Axes | None,
    style: dict[str, Any],
) -> Axes:
    ax = ax or flat_axes()
    (line,) = ax.semilogx(bandwidths, values, **style)
    for h in minima:
        value = np.interp(h, bandwidths, values)
        ax.plot(h, value, "o", color=line.get_color())
        ax.annotate(f"{h:.3g}", (h, value), (0, 7), textcoords="offset points", ha="center")
    ax.set(xlabel="bandwidth", ylabel=rule)
    return ax
