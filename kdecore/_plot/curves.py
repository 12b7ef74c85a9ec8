"""Curves: densities of one column, and cross-validation criteria."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from kdecore._api.results import Band
from kdecore._density.kernel_density import Fit
from kdecore._density.reflected import mass
from kdecore._input.arguments import pair_per_column
from kdecore._input.axes import strided_subsample
from kdecore._input.queries import read_queries
from kdecore._plot.views import View, add_legend, flat_axes, note_cropped, window
from kdecore._stats.distribution.grid import as_shown, resolve_axis

if TYPE_CHECKING:
    from kdecore._api.kde import KDE
    from kdecore._api.selection import BandwidthCurve

RUG_TICKS = 2000  # more would only blacken the axis


def hidden_share(column: Fit, ends: tuple[float, float]) -> float:
    """The mass beyond those of the ends that cut off some of the data."""
    (domain,), extent = column.support.domains, np.ravel(column.summary.extent)
    low, high = domain.outward(extent)
    cut = [(end, side) for end, side in zip(ends, (1, -1), strict=True)]
    cut = [(end, side) for end, side in cut if (end > low if side > 0 else end < high)]
    return sum(mass(column, np.array([[end]]), side).item() for end, side in cut)


def curve(
    kde: KDE,
    ax: Axes | None,
    band: Any,
    rug: bool,
    given_range: Any,
    style: dict[str, Any],
    common: bool = False,
) -> Axes:
    """A group's `common` range is not the caller's choice, so what it hides is stated."""
    if not (band is None or isinstance(band, Band | bool)):
        raise TypeError(f"band must be True, or a Band from confidence_band, not {band!r:.40}.")
    fit = kde._fit
    ends = window(fit, pair_per_column("range", given_range, [fit.axes[0].name])[0])
    shown, x = as_shown(fit.axes[0], resolve_axis(fit, ends, 1)[0])
    band = kde.confidence_band(shown, rng=0) if band is True else band
    ax, label = ax or flat_axes(), style.pop("label", None)
    view = View(ax, "x", fit.axes[0], ends[1] - ends[0], fit.support.domains[0])
    (line,) = ax.plot(view.place(x), fit.pdf(x[None]) * view.stretch(x), **style)
    line.sticky_edges.y.append(0)
    color = line.get_color()
    if band:
        at = read_queries(band.x, fit.axes)[0][0]
        order = np.argsort(at)
        order = order[(at[order] >= x[0]) & (at[order] <= x[-1])]
        lower, upper = (np.ravel(y)[order] * view.stretch(at[order]) for y in band[2:])
        ax.fill_between(view.place(at[order]), lower, upper, color=color, alpha=0.25, lw=0)
    if rug:
        ticks = fit.support.outward(strided_subsample(fit.summary.rows.x, RUG_TICKS))[0]
        ticks = view.place(ticks[(ticks >= ends[0]) & (ticks <= ends[1])])
        ax.vlines(ticks, 0, 0.03, transform=ax.get_xaxis_transform(), colors=color, lw=0.5)
    view.dress()
    ax.set_ylabel(f"density per {view.per}" if view.per else "density")
    if given_range is None or common:
        note_cropped(ax, hidden_share(fit, ends), color)
    if label is not None:
        add_legend(ax, line, label)
    return ax


def groups(estimates: dict[Any, KDE], ax: Axes | None, band: bool, given_range: Any) -> Axes:
    ax, fits = ax or flat_axes(), [kde._fit for kde in estimates.values()]
    (given,) = pair_per_column("range", given_range, [fits[0].axes[0].name])
    lows, highs = zip(
        *(fit.axes[0].decode(np.array(window(fit, given))) for fit in fits), strict=True
    )
    for (label, kde), fit in zip(estimates.items(), fits, strict=True):
        common = given if fit.support.domains[0].periodic else (min(lows), max(highs))
        curve(kde, ax, band, False, common, {"label": label}, given_range is None)
    return ax


def criterion(curve: BandwidthCurve, ax: Axes | None, style: dict[str, Any]) -> Axes:
    ax = ax or flat_axes()
    (line,) = ax.semilogx(curve.bandwidths, curve.values, **style)
    for h in curve.minima:
        value = np.interp(h, curve.bandwidths, curve.values)
        ax.plot(h, value, "o", color=line.get_color())
        ax.annotate(f"{h:.3g}", (h, value), (0, 7), textcoords="offset points", ha="center")
    ax.set(xlabel="bandwidth", ylabel=curve.rule)
    return ax
