"""Density estimation on large data, within a stated tolerance of the exact sum."""

from kdecore import core
from kdecore._bandwidth._select import BandwidthWarning
from kdecore._estimators._grids import Grid
from kdecore._estimators._kde import KDE, density
from kdecore._estimators._selection import BandwidthCurve, bandwidth_curve, select_bandwidth
from kdecore._kernels import Kernel

__all__ = [
    "KDE",
    "BandwidthCurve",
    "BandwidthWarning",
    "Grid",
    "Kernel",
    "bandwidth_curve",
    "core",
    "density",
    "select_bandwidth",
]
