"""The curves of a naive Bayes model's additive form."""

import math
from typing import Any

import numpy as np
from matplotlib import pyplot

from kdecore._native.arrays import Array
from kdecore._plot.keys import add_legend
from kdecore._plot.views import TEXT, View
from kdecore.classify._features import Categorical, Continuous

SHOWN = np.array([0.01, 0.99])  # of each class's data; beyond them a curve is mostly noise
MAX_LEVELS = 30  # more names than this do not fit along a panel
PANELS_ACROSS = 4  # at 3 inches each, the width of a screen
CURVE_POINTS = 400  # over one for each pixel of a panel


def terms(features: list[Continuous | Categorical], classes: Array, axes: Any) -> Array:
    if axes is None:
        across = min(len(features), PANELS_ACROSS)
        down = math.ceil(len(features) / across)
        figure = pyplot.figure(figsize=(3 * across, 2.5 * down), layout="constrained")
        axes = [figure.add_subplot(down, across, j + 1) for j in range(len(features))]
    axes = np.ravel(axes)
    if len(axes) != len(features):
        raise ValueError(f"There are {len(axes)} Axes for {len(features)} features. Pass one each.")
    x: Array
    for feature, ax in zip(features, axes, strict=True):
        if isinstance(feature, Categorical):
            x = places = np.arange(min(len(feature.levels), MAX_LEVELS))
            names = [str(level) for level in feature.levels][:MAX_LEVELS]
            ax.set_xticks(x, names, rotation=30, ha="right", **TEXT)
            ax.set_xlabel(str(feature.name), **TEXT)
        else:
            densities = feature.densities.by_class.values()
            ends = [density.features.rough_quantiles(SHOWN) for density in densities] or [SHOWN]
            x = np.linspace(np.min(ends), np.max(ends), CURVE_POINTS)
            view = View(ax, "x", feature.axis, x[-1] - x[0])
            places = view.place(x)
            view.format_axis()
        logs = feature.logs(x)
        style = "o" if isinstance(feature, Categorical) else "-"
        for label, row in zip(classes[1:], logs[1:], strict=True):
            with np.errstate(invalid="ignore"):
                (line,) = ax.plot(places, row - logs[0], style)
            if len(classes) > 2 and ax is axes[0]:
                add_legend(ax, line, label)
        ax.axhline(0, color="0.7", lw=0.8)
    odds = f"{classes[1]} against" if len(classes) == 2 else "against"
    axes[0].set_ylabel(f"log-odds, {odds} {classes[0]}", **TEXT)
    return axes
