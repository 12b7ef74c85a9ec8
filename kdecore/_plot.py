"""Pictures, with Matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._columns import pilot
from kdecore._estimators import _grids
from kdecore._fit import Fit

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ImportError("Plots need Matplotlib: install it, or kdecore's `plot` extra.") from error

if TYPE_CHECKING:
    from kdecore._estimators._selection import BandwidthCurve

RUG_TICKS = 2000  # more would only blacken the axis


def curve(fit: Fit, ax: Axes | None, rug: bool, style: dict[str, Any]) -> Axes:
    x, density = _grids.grid(fit, None, None)
    ax = ax or pyplot.gca()
    (line,) = ax.plot(x, density, **style)
    line.sticky_edges.y.append(0)
    if rug:
        ticks = fit.axes[0].decode(pilot(fit.summary.rows.x[0], RUG_TICKS))
        ax.vlines(
            ticks, 0, 0.03, transform=ax.get_xaxis_transform(), colors=line.get_color(), lw=0.5
        )
    if fit.axes[0].name is not None:
        ax.set_xlabel(str(fit.axes[0].name), parse_math=False, usetex=False)
    ax.set_ylabel("density")
    return ax


def criterion(curve: BandwidthCurve, ax: Axes | None, style: dict[str, Any]) -> Axes:
    ax = ax or pyplot.gca()
    (line,) = ax.semilogx(curve.bandwidths, curve.values, **style)
    for h in curve.minima:
        value = np.interp(h, curve.bandwidths, curve.values)
        ax.plot(h, value, "o", color=line.get_color())
        ax.annotate(f"{h:.3g}", (h, value), (0, 7), textcoords="offset points", ha="center")
    ax.set(xlabel="bandwidth", ylabel=curve.rule)
    return ax
