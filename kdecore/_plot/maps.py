"""Densities of two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, colors, dates, pyplot
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import Collection
from matplotlib.contour import ContourSet

from kdecore._data.points import mesh
from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._input.checks import check_number
from kdecore._input.queries import read_ranges
from kdecore._native.arrays import Floats
from kdecore._plot.curves import hidden_share
from kdecore._plot.keys import (
    add_coverage_key,
    legend_handles,
    name_artist,
    note_hidden,
    show_legend,
)
from kdecore._plot.views import TEXT, View, flat_axes, window
from kdecore._stats.distribution.grid import resolving_axes
from kdecore._stats.distribution.levels import density_levels

SCATTERED_ROWS = 100_000  # more would only hide each other
# The default shares. Other kinds get contours only if they are asked for. Past 95%, a region is
# mostly islands around single rows.
BY_COVERAGE = {"regions": (0.25, 0.5, 0.75, 0.95), "contour": (0.25, 0.5, 0.75, 0.9, 0.99)}
# The opacities of regions that hold all of the mass and none. An estimate beneath still shows.
FAINTEST, DEEPEST = 0.07, 0.9
CONTOUR_OPTIONS = ("cmap", "colors", "norm", "vmin", "vmax", "negative_linestyles")  # not setters
CORNER = 0.35  # of each side of the Axes: about what a legend covers
MAP_POINTS = 192  # on each axis, at the least, for contours that look smooth


def read_coverage(coverage: Any) -> list[float]:
    """Distinct shares, in descending order."""
    given = np.ravel(coverage)
    if not given.size:
        raise ValueError("coverage is empty. Pass at least one share, such as 0.9.")
    return sorted({check_number("coverage", share, 0, 1) for share in given}, reverse=True)


def draw_map(
    density: Density,
    data_axes: Sequence[Axis],
    ax: Any,
    kind: str,
    coverage: Any,
    rows: Floats | None,
    given_range: Any,
    style: dict[str, Any],
) -> Axes:
    """`rows` are those of a scatter plot."""
    coverage = BY_COVERAGE.get(kind) if coverage is None else coverage
    shares = [] if coverage is None else read_coverage(coverage)
    if ax is not None and (kind == "surface") != (ax.name == "3d"):
        raise ValueError('A surface, and no other kind, needs Axes made with projection="3d".')
    columns = [density.marginal([j]) for j in (0, 1)]
    ends = list(map(window, columns, read_ranges(given_range, data_axes), strict=True))
    ax = ax or (pyplot.figure().add_subplot(projection="3d") if kind == "surface" else flat_axes())
    views = [
        View(ax, "xy"[j], data_axes[j], high - low, density.domains[j])
        for j, (low, high) in enumerate(ends)
    ]

    def jacobian(x: Floats) -> Floats:
        return views[0].jacobian(x[0]) * views[1].jacobian(x[1])

    if kind != "surface":
        for view in views:
            view.format_axis()
    if rows is not None:
        _scatter(density, rows, ax, views, ends, style)
    if rows is None or shares:
        axes, even = resolving_axes(density, ends, "surface", MAP_POINTS)
        nodes, heights = mesh(axes), density.pdf_on_grid(axes, even)
        heights = (heights * jacobian(nodes).reshape(heights.shape)).T
        x, y = (view.place(axis) for view, axis in zip(views, axes, strict=True))
    if kind == "filled":
        image = ax.pcolormesh(x, y, heights, **{"shading": "gouraud", **style})
        ax.figure.colorbar(image, ax=ax, label="density")
    elif kind == "surface":
        x, y = _surface(ax, views, x, y, heights, style)
    if shares:
        found = density_levels(density, np.array(shares), jacobian)
        levels = dict(zip(found.tolist(), shares, strict=True))
        own_style = style if kind in BY_COVERAGE else {"color": "0.6", "linewidth": 0.8}
        _by_coverage(ax, kind, (x, y, heights), levels, own_style)
    if given_range is None and any(map(hidden_share, columns, ends, strict=True)):
        corners = density.cdf(mesh(list(np.array(ends))))
        note_hidden(ax, 1 - float(corners @ [1, -1, -1, 1]))  # by inclusion and exclusion
    return ax


def _by_coverage(
    ax: Axes,
    kind: str,
    grid: tuple[Any, Any, Floats],
    levels: dict[float, float],
    style: dict[str, Any],
) -> None:
    """`levels` goes from ascending heights to the shares of the mass above them."""
    label, options = style.pop("label", None), {}
    # An empty line takes the next colour, and stands for the estimate in a legend.
    (key,) = ax.plot([], [], color=style.pop("color", None))
    if kind == "regions":
        _shade(ax, grid, levels, key.get_color(), style.pop("cmap", None), style.pop("alpha", 1))
        style = {"linewidth": 0.6, **normalize_kwargs(style, Collection)}
    else:
        options = {name: style.pop(name) for name in CONTOUR_OPTIONS if name in style}
    lines = ax.contour(*grid, list(levels), **options or {"colors": [key.get_color()]})
    lines.set(**style)
    if kind not in ("regions", "surface"):
        texts = {height: f"{100 * share:g}%" for height, share in levels.items()}
        for text in ax.clabel(lines, fmt=texts, fontsize="small"):
            text.set(**TEXT)
    if label is not None:
        name_artist(key, label)
    if label is not None or kind == "regions":
        show_legend(ax, legend_handles(ax), fontsize="small", loc=_emptiest_corner(ax))


def _emptiest_corner(ax: Axes) -> str:
    """Matplotlib's own choice of a place for a legend does not see contours."""
    drawn = [each for each in ax.collections if isinstance(each, ContourSet) and not each.filled]
    vertices = np.concatenate([path.vertices for each in drawn for path in each.get_paths()])
    across, up = ax.transAxes.inverted().transform(ax.transData.transform(vertices)).T
    rows = {"upper": up > 1 - CORNER, "lower": up < CORNER}
    sides = {"right": across > 1 - CORNER, "left": across < CORNER}
    crowds = {f"{a} {b}": np.sum(rows[a] & sides[b]) for a in rows for b in sides}
    return min(crowds, key=crowds.__getitem__)


def _shade(
    ax: Axes,
    grid: tuple[Any, Any, Floats],
    levels: dict[float, float],
    color: Any,
    cmap: Any,
    alpha: float,
) -> None:
    """A share's depth of colour is the same in every picture, so one key serves overlays."""
    shades = {}
    for share in levels.values():
        depth = FAINTEST + (DEEPEST - FAINTEST) * (1 - share)
        if cmap is None:
            shades[share] = colors.to_rgba(color, alpha * depth)
        else:
            shades[share] = colors.to_rgba(colormaps.get_cmap(cmap)(depth), alpha)
    above_all = 2 * max(grid[2].max(), *levels)
    ax.contourf(*grid, [*levels, above_all], colors=list(shades.values()))
    add_coverage_key(ax, shades)


def _surface(
    ax: Any, views: list[View], x: Any, y: Any, heights: Floats, style: dict[str, Any]
) -> list[Floats]:
    """Draw it, and give the numbers that stand for x and y on its axes."""
    places = []
    for view, values, axis in zip(views, (x, y), (ax.xaxis, ax.yaxis), strict=True):
        axis.set_label_text(f"log10 {view.title}" if view.logarithmic else view.title, **TEXT)
        if view.dated:
            axis.axis_date(view.zone)
            places.append(dates.date2num(values))
        else:
            places.append(np.log10(values) if view.logarithmic else values)
    options = {"cmap": "viridis", "rcount": MAP_POINTS // 2, "ccount": MAP_POINTS // 2, **style}
    ax.plot_surface(*np.meshgrid(*places), heights, **options)
    ax.set_zlabel("density")
    return places


def _scatter(
    density: Density,
    x: Floats,
    ax: Axes,
    views: list[View],
    ends: list[tuple[float, float]],
    style: dict[str, Any],
) -> None:
    low, high = np.array(ends).T[:, :, None]
    x = x[:, ((x >= low) & (x <= high)).all(axis=0)]
    heights = density.pdf(x) * views[0].jacobian(x[0]) * views[1].jacobian(x[1])
    order = np.argsort(heights)  # the densest on top
    across, up = (view.place(row[order]) for view, row in zip(views, x, strict=True))
    dots = ax.scatter(across, up, c=heights[order], **{"s": 10, "linewidths": 0, **style})
    ax.figure.colorbar(dots, ax=ax, label="density")
