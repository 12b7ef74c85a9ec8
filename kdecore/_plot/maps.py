"""Densities of two columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, pyplot
from matplotlib.axes import Axes

from kdecore._data.points import mesh
from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._input.checks import check_number
from kdecore._input.queries import read_ranges
from kdecore._native.arrays import Floats
from kdecore._plot.curves import hidden_share
from kdecore._plot.views import TEXT, View, add_legend, flat_axes, note_cropped, window
from kdecore._stats.distribution.grid import resolving_axes
from kdecore._stats.distribution.levels import density_levels

SCATTERED_ROWS = 100_000  # more would only hide each other
MAP_POINTS = 192  # on each axis, at the least, for contours that look smooth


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
    shares = sorted({check_number("coverage", c, 0, 1) for c in np.ravel(coverage)}, reverse=True)
    if ax is not None and (kind == "surface") != (ax.name == "3d"):
        raise ValueError('A surface, and no other kind, needs Axes made with projection="3d".')
    columns = [density.marginal([j]) for j in (0, 1)]
    ends = list(map(window, columns, read_ranges(given_range, data_axes)))
    ax = ax or (pyplot.figure().add_subplot(projection="3d") if kind == "surface" else flat_axes())
    views = [
        View(ax, "xy"[j], data_axes[j], high - low, density.domains[j])
        for j, (low, high) in enumerate(ends)
    ]

    def jacobian(x: Floats) -> Floats:
        return views[0].jacobian(x[0]) * views[1].jacobian(x[1])

    hidden = 0.0
    if given_range is None and any(map(hidden_share, columns, ends)):
        corners = density.cdf(mesh(list(np.array(ends))))
        hidden = 1 - float(corners @ [1, -1, -1, 1])  # by inclusion and exclusion
    if rows is not None:
        _scatter(density, rows, ax, views, ends, style)
    else:
        axes, even = resolving_axes(density, ends, "surface", MAP_POINTS)
        nodes, heights = mesh(axes), density.pdf_on_grid(axes, even)
        heights = (heights * jacobian(nodes).reshape(heights.shape)).T
        x, y = (view.place(axis) for view, axis in zip(views, axes, strict=True))
        if kind == "contour":
            found = density_levels(density, np.array(shares), jacobian)
            labels = {height: f"{100 * c:g}%" for height, c in zip(found, shares, strict=True)}
            _contours(ax, x, y, heights, labels, style)
        elif kind == "filled":
            image = ax.pcolormesh(x, y, heights, **{"shading": "gouraud", **style})
            ax.figure.colorbar(image, ax=ax, label="density")
        else:
            _surface(ax, views, x, y, heights, style)
    if kind != "surface":
        for view in views:
            view.format_axis()
    note_cropped(ax, hidden)
    return ax


def _contours(
    ax: Axes, x: Any, y: Any, heights: Floats, labels: dict[float, str], style: dict[str, Any]
) -> None:
    label = style.pop("label", None)
    # An empty line takes the next colour, and stands for the contours in a legend.
    (key,) = ax.plot([], [], color=style.pop("color", None))
    if "cmap" not in style and "colors" not in style:
        style = {**style, "colors": [key.get_color()]}
    lines = ax.contour(x, y, heights, sorted(labels), **style)
    for text in ax.clabel(lines, fmt=labels, fontsize="small"):
        text.set(**TEXT)
    if label is not None:
        add_legend(ax, key, label)


def _surface(
    ax: Any, views: list[View], x: Any, y: Any, heights: Floats, style: dict[str, Any]
) -> None:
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
