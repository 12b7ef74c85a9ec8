"""Density estimation on large data, within a stated tolerance of the exact sum."""

from kdecore import core
from kdecore._api.compare import Comparison, compare
from kdecore._api.densities import Densities, densities
from kdecore._api.functions import density
from kdecore._api.histogram import Histogram
from kdecore._api.information import entropy, mutual_information
from kdecore._api.kde import KDE
from kdecore._api.loading import load
from kdecore._api.plotting import plot_groups, plot_pairs
from kdecore._api.results import Band, Grid, Region
from kdecore._api.selection import BandwidthCurve, bandwidth_curve, select_bandwidth
from kdecore._api.sketch import Sketch
from kdecore._api.stored import publish as _publish
from kdecore._kernels.catalogue import Kernel
from kdecore._stats.bandwidth.problem import BandwidthWarning

__version__ = "0.2.0"
__all__ = [
    "KDE",
    "Band",
    "BandwidthCurve",
    "BandwidthWarning",
    "Comparison",
    "Densities",
    "Grid",
    "Histogram",
    "Kernel",
    "Region",
    "Sketch",
    "bandwidth_curve",
    "compare",
    "core",
    "densities",
    "density",
    "entropy",
    "load",
    "mutual_information",
    "plot_groups",
    "plot_pairs",
    "select_bandwidth",
]

_publish(globals())
