"""Density estimation on large data, within a stated tolerance of the exact sum."""

from kdecore import core
from kdecore._bandwidth._column import BandwidthWarning
from kdecore._distribution._grids import Grid
from kdecore._estimators._histogram import Histogram
from kdecore._estimators._kde import KDE, density, plot_groups
from kdecore._estimators._selection import BandwidthCurve, bandwidth_curve, select_bandwidth
from kdecore._inference._band import Band
from kdecore._kernels import Kernel
from kdecore._streaming._sketch import Sketch

__all__ = [
    "KDE",
    "Band",
    "BandwidthCurve",
    "BandwidthWarning",
    "Grid",
    "Histogram",
    "Kernel",
    "Sketch",
    "bandwidth_curve",
    "core",
    "density",
    "plot_groups",
    "select_bandwidth",
]
