"""Histograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kdecore._api.results import Band
from kdecore._density.histogram import HistogramDensity
from kdecore._input.axes import Axis
from kdecore._plot.keys import add_legend, note_hidden
from kdecore._plot.views import CROP_SHARES, View, crop, flat_axes


def _in_view(column: HistogramDensity) -> slice:
    """The bins that are left when long tails are cropped."""
    edges = column.bins[0].edges
    low, high = crop(edges[0], edges[-1], column.features.rough_quantiles(CROP_SHARES), 0)
    return slice(np.searchsorted(edges, low, "right") - 1, np.searchsorted(edges, high))


def draw_histogram(
    histogram: HistogramDensity,
    axes: Sequence[Axis],
    ax: Axes | None,
    band: Band | None,
    style: dict[str, Any],
) -> Axes:
    d, density, counts = len(axes), histogram.heights, histogram.counts
    edges = [axis.edges for axis in histogram.bins]
    if d > 2 or (band and (d > 1 or np.shape(band.lower) != density.shape)):
        raise ValueError(
            "Plots are for one or two columns, and a band must be this histogram's, of one column."
        )
    kept = tuple(_in_view(histogram.marginal([j])) for j in range(d))
    edges = [x[part.start : part.stop + 1] for x, part in zip(edges, kept, strict=True)]
    ax = ax or flat_axes()
    views = [View(ax, "xy"[j], axes[j], x[-1] - x[0]) for j, x in enumerate(edges)]
    places = [view.place(x) for view, x in zip(views, edges, strict=True)]
    if d == 2:
        image = ax.pcolormesh(*places, density[kept].T, **style)
        ax.figure.colorbar(image, ax=ax, label="density")
    else:
        label = style.pop("label", None)
        steps = ax.stairs(density[kept], places[0], **style)
        color = steps.get_facecolor() if steps.get_fill() else steps.get_edgecolor()
        if band:
            shade: dict[str, Any] = {"fill": True, "color": color, "alpha": 0.25, "lw": 0}
            ax.stairs(band.upper[kept], places[0], baseline=band.lower[kept], **shade)
        ax.set_ylabel(views[0].density_title)
        if label is not None:
            add_legend(ax, steps, label)
    for view in views:
        view.format_axis()
    if counts[kept].size < counts.size:
        note_hidden(ax, 1 - counts[kept].sum() / counts.sum())
    return ax
