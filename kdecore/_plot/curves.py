"""Curves: densities of one column, and cross-validation criteria."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from kdecore._api.results import Band
from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._input.queries import as_shown, read_queries, read_ranges
from kdecore._native.arrays import Floats
from kdecore._plot.keys import add_legend, note_hidden
from kdecore._plot.views import TEXT, View, flat_axes, window
from kdecore._stats.distribution.grid import DEFAULT_POINTS, resolve_axis

RUG_TICKS = 2000  # more would only blacken the axis
SHADE = 0.25  # the opacity of a band or a fill, through which others still show
NEAR_EDGE = 0.02  # of the view: a label centred here would run into the ticks
LABEL_ROOM = 1.12  # of the highest stem, to leave room for its label
# A pole is within this share of the view from an end, and over this many times as high as the rest.
POLE_WIDTH, POLE_HEIGHT = 0.005, 1.5


class Curve(NamedTuple):
    """One column's density, its axis, and what gives its band, if any, for the points drawn."""

    density: Density
    axis: Axis
    band: Callable[[Any], Band] | None


def hidden_share(column: Density, ends: tuple[float, float]) -> float:
    """The mass beyond those of the ends that cut off some of the data."""
    low, high = column.domains[0].inverse(np.array(column.features.span(0)))
    below = column.cdf(np.array([[ends[0]]])).item() if ends[0] > low else 0.0
    above = column.sf(np.array([[ends[1]]])).item() if ends[1] < high else 0.0
    return below + above


def points_to_draw(curve: Curve, ends: tuple[float, float]) -> tuple[Any, Floats]:
    """Points that show every feature between the ends, as `as_shown` gives them."""
    return as_shown(curve.axis, resolve_axis(curve.density, ends, "integral", DEFAULT_POINTS[1])[0])


def draw_curve(
    curve: Curve,
    ax: Axes | None,
    given_range: Any,
    kind: str,
    fill: bool,
    rug: Floats | None,
    style: dict[str, Any],
) -> Axes:
    ends = window(curve.density, read_ranges(given_range, [curve.axis])[0])
    ax, label = ax or flat_axes(), style.pop("label", None)
    view = View(ax, "x", curve.axis, ends[1] - ends[0], curve.density.domains[0])
    line = (draw_pdf if kind == "pdf" else _draw_cdf)(curve, view, ends, style)
    if fill:
        fill_under(ax, line)
    if rug is not None:
        ticks, scale = (
            view.place(rug[(rug >= ends[0]) & (rug <= ends[1])]),
            ax.get_xaxis_transform(),
        )
        ax.vlines(ticks, 0, 0.03, transform=scale, colors=line.get_color(), lw=0.5)
    if given_range is None and kind == "pdf":  # a cdf shows for itself what is left
        note_hidden(ax, hidden_share(curve.density, ends))
    if label is not None:
        add_legend(ax, line, label)
    return ax


def fill_under(ax: Axes, line: Line2D) -> None:
    limits = ax.dataLim.frozen()  # which may leave out the top of a pole
    ax.fill_between(*line.get_data(), color=line.get_color(), alpha=SHADE, lw=0)
    ax.dataLim.y1 = limits.y1


def draw_pdf(curve: Curve, view: View, ends: tuple[float, float], style: dict[str, Any]) -> Line2D:
    density, ax, (shown, x) = curve.density, view.ax, points_to_draw(curve, ends)
    band = curve.band and curve.band(shown)
    heights, limits = density.pdf(x[None]) * view.jacobian(x), ax.dataLim.frozen()
    (line,) = ax.plot(view.place(x), heights, **style)
    line.sticky_edges.y.append(0)
    if (top := below_any_pole(density, x, heights)) < heights.max():
        ax.dataLim.y1 = max(limits.y1, top)
    _mark_point_masses(density, ax, view, ends, line.get_color())
    if band:
        at = read_queries(band.x, [curve.axis])[0][0]
        order = np.argsort(at)
        order = order[(at[order] >= x[0]) & (at[order] <= x[-1])]
        jacobian = view.jacobian(at[order])
        lower, upper = (np.ravel(y)[order] * jacobian for y in (band.lower, band.upper))
        ax.fill_between(
            view.place(at[order]), lower, upper, color=line.get_color(), alpha=SHADE, lw=0
        )
    view.format_axis()
    ax.set_ylabel(view.density_title if density.point_masses.rest else "share")
    return line


def _draw_cdf(curve: Curve, view: View, ends: tuple[float, float], style: dict[str, Any]) -> Line2D:
    jumps = curve.density.point_masses.values
    jumps = jumps[(jumps >= ends[0]) & (jumps <= ends[1])]
    x = np.unique([*points_to_draw(curve, ends)[1], *jumps, *np.nextafter(jumps, -np.inf)])
    (line,) = view.ax.plot(view.place(x), curve.density.cdf(x[None]), **style)
    line.sticky_edges.y.append(0)
    view.ax.update_datalim([(0, 0), (0, 1)], updatex=False)
    view.format_axis()
    view.ax.set_ylabel("share at or below")
    return line


def below_any_pole(density: Density, x: Floats, heights: Floats) -> float:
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
