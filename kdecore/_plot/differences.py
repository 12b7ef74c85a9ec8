"""The difference of two densities, and where its band excludes 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes

from kdecore._api.results import Band
from kdecore._data.domain import Domain
from kdecore._input.axes import Axis
from kdecore._plot.curves import SHADE
from kdecore._plot.keys import legend_handles, name_artist, show_legend
from kdecore._plot.views import View, flat_axes

VISIBLE = 0.02  # of the highest limit: tails beyond which the band is all lower are left out
MORE, LESS = "#b2182b", "#2166ac"  # the two ends of Matplotlib's RdBu_r, which maps use


def draw_difference(
    band: Band, axes: Sequence[Axis], domains: Sequence[Domain], ax: Axes | None, style: Any
) -> Axes:
    ax, shown = ax or flat_axes(), [band.x] if len(axes) == 1 else band.x
    nodes = [np.asarray(axis.encode(x, "x"), float) for axis, x in zip(axes, shown, strict=True)]
    limits = np.array(band[1:])
    if len(axes) == 1 and not domains[0].transform:
        heights = np.abs(limits[1:]).max(axis=0)
        visible = np.flatnonzero(heights >= VISIBLE * heights.max())
        kept = slice(max(visible[0] - 1, 0), visible[-1] + 2)
        nodes, limits = [nodes[0][kept]], limits[:, kept]
    views = [View(ax, "xy"[j], axes[j], x[-1] - x[0], domains[j]) for j, x in enumerate(nodes)]
    places = [view.place(x) for view, x in zip(views, nodes, strict=True)]
    jacobian = views[0].jacobian(nodes[0])
    if len(axes) == 2:
        jacobian = np.outer(jacobian, views[1].jacobian(nodes[1]))
    centre, lower, upper = limits * jacobian
    if len(axes) == 1:
        (line,) = ax.plot(*places, centre, **{"color": "0.2", **style})
        ax.fill_between(places[0], lower, upper, color=line.get_color(), alpha=SHADE, lw=0)
        ax.axhline(0, color="0.5", lw=0.8)
        ax.set_ylabel(f"{views[0].density_title}, a less b")
    else:
        options = {"cmap": "RdBu_r", "norm": colors.CenteredNorm(), "shading": "gouraud", **style}
        ax.figure.colorbar(ax.pcolormesh(*places, centre.T, **options), label="density, a less b")
    for margin, color, text in (lower, MORE, "a is denser"), (-upper, LESS, "b is denser"):
        if margin.max() > 0 and len(axes) == 1:
            marked = ax.fill_between(
                places[0], centre, where=margin > 0, color=color, alpha=0.6, lw=0
            )
            name_artist(marked, text)
        elif margin.max() > 0:
            dashes = "solid" if color == MORE else "dashed"
            ax.contour(*places, margin.T, [0], colors="0.1", linestyles=dashes, linewidths=1)
            name_artist(ax.plot([], [], color="0.1", ls=dashes, lw=1)[0], text)
    for view in views:
        view.format_axis()
    if handles := legend_handles(ax):
        title = f"at {100 * band.level:g}% confidence"
        show_legend(
            ax, handles, title, loc="best" if len(axes) == 1 else "upper right", fontsize="small"
        )
    return ax
