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
from kdecore._plot.views import View, add_legend, flat_axes, note_cropped, window
from kdecore._stats.distribution.grid import DEFAULT_POINTS, resolve_axis

RUG_TICKS = 2000  # more would only blacken the axis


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
    (line,) = ax.plot(view.place(x), density.pdf(x[None]) * view.jacobian(x), **style)
    line.sticky_edges.y.append(0)
    color = line.get_color()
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
    ax.set_ylabel(f"density per {view.per}" if view.per else "density")
    if given_range is None or common:
        note_cropped(ax, hidden_share(density, ends), color)
    if label is not None:
        add_legend(ax, line, label)
    return ax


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
