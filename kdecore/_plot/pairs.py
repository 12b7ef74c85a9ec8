"""A triangle of panels: each pair of columns, with each column alone on the diagonal."""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
from matplotlib import dates, pyplot

from kdecore._density.density import Density
from kdecore._input.axes import Axis
from kdecore._native.arrays import Array
from kdecore._plot.curves import Curve, draw_curve, hidden_share
from kdecore._plot.groups import common_ends
from kdecore._plot.keys import group_colors, legend_handles, note_hidden, show_legend
from kdecore._plot.maps import draw_map, read_coverage

PANEL_INCHES, MIN_INCHES, MAX_INCHES = 2.2, 6, 24
DATE_TICKS = 4  # that fit along a panel

Panels = dict[tuple[int, int], tuple[Density, Sequence[Axis]]]  # by row and column


def draw_pairs(groups: dict[Any, Panels], coverage: Any, title: str) -> Array:
    """The only key of ungrouped data is None."""
    coverage, d = read_coverage(coverage), 1 + max(down for down, _ in next(iter(groups.values())))
    inches = np.clip(PANEL_INCHES * d, MIN_INCHES, MAX_INCHES)
    figure = pyplot.figure(figsize=(inches, inches), layout="constrained")
    axes = figure.subplots(d, d, sharex="col")
    for across, down in combinations(range(d), 2):
        axes[across, down].set_visible(False)
        if across:
            axes[down, across].sharey(axes[down, 0])

    ranges = []
    for j in range(d):
        curves = [Curve(each[j, j][0], each[j, j][1][0], None) for each in groups.values()]
        all_ends = common_ends(curves, None)
        ranges.append([c.axis.decode(np.array(e)) for c, e in zip(curves, all_ends, strict=True)])
        hidden = max(map(hidden_share, [curve.density for curve in curves], all_ends, strict=True))
        note_hidden(axes[j, j], hidden, of_several=len(groups) > 1)
    colored = zip(groups.items(), group_colors(len(groups)), strict=True)
    for k, ((key, panels), color) in enumerate(colored):
        for (down, across), (density, data_axes) in panels.items():
            ax, style = axes[down, across], {"color": color}
            if down == across:
                curve = Curve(density, data_axes[0], None)
                draw_curve(curve, ax, tuple(ranges[down][k]), "pdf", True, None, style)
            else:
                ends = [tuple(ranges[across][k]), tuple(ranges[down][k])]
                draw_map(
                    density, data_axes, ax, "regions", coverage, None, ends, {**style, "label": key}
                )

    for across, down in combinations_with_replacement(range(d), 2):
        ax = axes[down, across]
        if down == across:
            ax.set(yticks=[], ylabel="")  # its heights are not the row's values
        else:
            ax.get_legend().remove()
        if isinstance(locator := ax.xaxis.get_major_locator(), dates.AutoDateLocator):
            locator.minticks, locator.maxticks = 2, dict.fromkeys(locator.maxticks, DATE_TICKS)
            ax.xaxis.get_offset_text().set_fontsize("x-small")
            ax.set_xlabel(ax.get_xlabel(), loc="left")  # clear of the year, which is on the right
        ax.label_outer()
        ax.spines[["top", "right"]].set_visible(False)
    show_legend(figure, legend_handles(axes[1, 0]), title, loc="upper right")
    figure.legends[-1].set_in_layout(False)
    return axes
