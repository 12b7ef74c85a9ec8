"""Many densities of one column over one range: as lines, ridges or violins."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from kdecore._data.domain import WHOLE_LINE
from kdecore._input.checks import check_flag
from kdecore._input.queries import read_ranges
from kdecore._kernels.functions import BELOW
from kdecore._native.arrays import Floats
from kdecore._plot.curves import (
    Curve,
    below_any_pole,
    draw_pdf,
    fill_under,
    hidden_share,
    points_to_draw,
)
from kdecore._plot.keys import add_group_key, group_colors, label_text, note_hidden
from kdecore._plot.views import TEXT, View, flat_axes, window
from kdecore._stats.distribution.grid import natural_range
from kdecore._stats.distribution.quantiles import quantiles

MAX_GROUPS = 2000  # more than a picture has pixels across
MAX_TICKS = 40  # labels that fit along an axis
MAX_LEVEL_LETTERS = 60  # in all the violins' labels, past which they are slanted
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
TYPICAL_RIDGE, TALLEST_RIDGE = 1.3, 3.0  # in rows: some overlap, but no wall
WIDEST_VIOLIN = 0.45  # to either side, in the violins' spacing
BODY = 0.75  # the opacity of a ridge or a violin

Ends = tuple[float, float]


class Outline(NamedTuple):
    """One group's curve, on an axis that the groups share."""

    curve: Curve
    view: View
    x: Floats
    heights: Floats
    top: float  # the greatest height, short of any pole

    @property
    def point_masses(self) -> Iterable[tuple[Any, float]]:
        """The place and the share of each that is in view."""
        values, shares = self.curve.density.point_masses
        shown = (values >= self.x[0]) & (values <= self.x[-1])
        return zip(self.view.place(values[shown]), shares[shown].tolist(), strict=True)


def require_few_enough(count: int) -> None:
    if count > MAX_GROUPS:
        raise ValueError(
            f"There are {count:,} groups, and a picture holds at most {MAX_GROUPS:,}. Pass fewer."
        )


def common_ends(curves: Iterable[Curve], given_range: Any) -> list[Ends]:
    """One stretch that holds every curve's own view, in each curve's coordinates."""
    curves, windows = list(curves), []
    for density, axis, _ in curves:
        windows.append(window(density, read_ranges(given_range, [axis])[0]))
    pairs = list(zip(curves, windows, strict=True))
    shown = [curve.axis.decode(np.array(own)) for curve, own in pairs]
    widest = min(low for low, _ in shown), max(high for _, high in shown)
    return [
        own if density.domains[0].periodic else window(density, read_ranges(widest, [axis])[0])
        for (density, axis, _), own in pairs
    ]


def draw_groups(
    curves: dict[Any, Curve],
    ax: Axes | None,
    given_range: Any,
    kind: str,
    fill: bool | None,
    title: str,
    style: dict[str, Any],
) -> Axes:
    """The `title` says what the keys are."""
    if kind != "line" and any(curve.band for curve in curves.values()):
        raise ValueError(f"band does not apply to kind={kind!r}. Leave it out, or draw lines.")
    if "label" in style:
        raise ValueError("label does not apply to groups, whose keys are their labels.")
    fill = kind != "line" if fill is None else check_flag("fill", fill)
    keys, all_ends = list(curves), common_ends(curves.values(), given_range)
    ax, name = ax or flat_axes(), "y" if kind == "violin" else "x"
    domains = [curve.density.domains[0] for curve in curves.values()]
    is_one_scale = len({domain.transform == "log" for domain in domains}) == 1
    is_one_name = len({curve.axis.name for curve in curves.values()}) == 1
    views = []
    for curve, domain, (low, high) in zip(curves.values(), domains, all_ends, strict=True):
        axis = curve.axis if is_one_name else replace(curve.axis, name=None)
        views.append(View(ax, name, axis, high - low, domain if is_one_scale else WHOLE_LINE))
    is_colored = not style.keys().isdisjoint({"color", "c"})
    styles = [style if is_colored else {"color": c, **style} for c in group_colors(len(keys))]
    each = list(zip(curves.values(), views, all_ends, strict=True))

    if kind == "line":
        lines = [draw_pdf(*group, own) for group, own in zip(each, styles, strict=True)]
        for line in lines if fill else ():
            fill_under(ax, line)
        add_group_key(ax, lines, keys, title)
    else:
        draw = _draw_ridges if kind == "ridge" else _draw_violins
        draw(ax, [_outline(*group) for group in each], fill, styles)
        views[0].format_axis()
        _name_rows(ax, kind, keys, title)
    if given_range is None:
        hidden = max(hidden_share(curve.density, ends) for curve, _, ends in each)
        note_hidden(ax, hidden, of_several=len(keys) > 1)
    return ax


def _outline(curve: Curve, view: View, ends: Ends) -> Outline:
    """It stops where the group's own data do."""
    low, high = natural_range(curve.density)
    inner = max(low, ends[0]), min(high, ends[1])
    _, x = points_to_draw(curve, inner if inner[0] < inner[1] else ends)
    heights = curve.density.pdf(x[None]) * view.jacobian(x)
    return Outline(curve, view, x, heights, below_any_pole(curve.density, x, heights))


def _draw_ridges(
    ax: Axes, outlines: list[Outline], fill: bool, styles: list[dict[str, Any]]
) -> None:
    tops = np.array([outline.top for outline in outlines])
    unit = max(np.median(tops) / TYPICAL_RIDGE, tops.max() / TALLEST_RIDGE) or 1
    for row, (outline, style) in enumerate(zip(outlines, styles, strict=True)):
        places, level = outline.view.place(outline.x), -row
        y = level + np.minimum(outline.heights, outline.top) / unit
        depth = 2 + row / len(outlines)  # each is in front of the one above
        (line,) = ax.plot(places, y, **{"zorder": depth, **style})
        color = line.get_color()
        if fill:
            ax.fill_between(places, level, y, color=color, alpha=BODY, lw=0, zorder=depth)
            line.set_path_effects([withStroke(linewidth=line.get_linewidth() + 1, foreground="w")])
        for place, share in outline.point_masses:
            ax.plot([place] * 2, [level, level + share], color="0.2", lw=2, zorder=3)
            _name_share(ax, share, (ax.convert_xunits(place), level + share))


def _draw_violins(
    ax: Axes, outlines: list[Outline], fill: bool, styles: list[dict[str, Any]]
) -> None:
    unit = max(outline.top for outline in outlines) / WIDEST_VIOLIN or 1
    for middle, (outline, style) in enumerate(zip(outlines, styles, strict=True)):
        view, x, density = outline.view, outline.x, outline.curve.density
        widths = np.minimum(outline.heights, outline.top) / unit
        around = view.place(np.concatenate([x, x[::-1], x[:1]]))
        across = middle + np.concatenate([widths, -widths[::-1], widths[:1]])
        (line,) = ax.plot(across, around, **{"linewidth": 1, **normalize_kwargs(style, Line2D)})
        if fill:
            ax.fill(across, around, color=line.get_color(), alpha=BODY, lw=0)
        if not (density.signed or density.domains[0].periodic):  # a circle has no quartiles
            quartiles = quantiles(density, np.array([0.25, 0.5, 0.75]), BELOW)
            ends, median = view.place(quartiles[::2].clip(x[0], x[-1])), quartiles[1:2]
            ax.plot([middle] * 2, ends, color="0.2", lw=3, solid_capstyle="butt")
            if x[0] <= median[0] <= x[-1]:
                ax.plot([middle], view.place(median), "o", color="w", mec="0.2", ms=4)
        for place, share in outline.point_masses:
            reach = WIDEST_VIOLIN * share
            ax.plot([middle - reach, middle + reach], [place] * 2, color="0.2", lw=2)
            _name_share(ax, share, (middle + reach, ax.convert_yunits(place)))


def _name_share(ax: Axes, share: float, at: tuple[float, float]) -> None:
    text = f"{100 * share:.3g}%"
    ax.annotate(text, at, (3, 0), textcoords="offset points", va="center", fontsize="x-small")


def _name_rows(ax: Axes, kind: str, keys: list[Any], title: str) -> None:
    rows = np.arange(0, len(keys), math.ceil(len(keys) / MAX_TICKS))
    labels = [label_text(keys[row]) for row in rows]
    if kind == "ridge":
        ax.set_yticks(-rows, labels, **TEXT)
        ax.set_ylabel(title, **TEXT)
    else:
        is_crowded = sum(map(len, labels)) > MAX_LEVEL_LETTERS
        ax.set_xticks(rows, labels, **SLANTED if is_crowded else {}, **TEXT)
        ax.set_xlabel(title, **TEXT)
