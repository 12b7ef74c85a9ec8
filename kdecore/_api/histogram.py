"""The histogram as a density estimate."""

from typing import Any

import numpy as np

from kdecore._api.describe import describe_data
from kdecore._api.distribution import Distribution
from kdecore._api.files import State, finite, require
from kdecore._api.fitting import read_dataset
from kdecore._api.options import Options, suggests_options
from kdecore._api.results import Band, describe_coverage
from kdecore._api.sketch import Sketch
from kdecore._api.stored import Saved
from kdecore._api.types import (
    Axes,
    Bins,
    Bounds,
    Data,
    Length,
    NanPolicy,
    PerColumn,
    Progress,
    Weights,
)
from kdecore._input.checks import check_flag, check_number
from kdecore._native.arrays import Array, Floats
lazy from kdecore._api.sketch_file import restore_axis
lazy from kdecore._api.states import axis_state, histogram_state, restore_histogram
lazy from kdecore._density.histogram import HistogramDensity
lazy from kdecore._plot import histograms
lazy from kdecore._stats.histogram.edges import read_bins
lazy from kdecore._stats.inference.intervals import wilson


class Histogram(Distribution, Saved):
    """A density that is constant within each bin, in up to ten dimensions.

    Bins are half-open and the last is closed, so counts equal `numpy.histogram`'s on the same
    edges. Rows outside the edges are left out, and the density of the rest integrates to 1.

    Parameters
    ----------
    data
        As for `KDE`.
    bins
        A number of even bins, their edges, or a rule, for all columns or for each. The rules are
        "auto", "dpih" (the plug-in of Wand 1997), "cv" (cross-validation), "fd"
        (Freedman-Diaconis), "normal_reference", and "scott", which is that without a robust scale.
        On rounded data their bins hold whole rounding steps. They give no more bins than rows:
        where outliers would ask for more, each empty stretch becomes one bin.
    range
        The ends (low, high) for a number of bins or a rule, for all columns or for each. None
        covers the data. Given edges ignore it.
    weights, counts, nan_policy, resolution, workers, progress
        As for `KDE`.

    Raises
    ------
    ValueError
        If `KDE` would refuse the data, if the edges do not ascend or hold no row, or if there are
        over 2**26 bins.

    References
    ----------
    - Wand, M. P. (1997). Data-based choice of histogram bin width. The American Statistician
      51, 59-64.

    Examples
    --------
    >>> histogram = Histogram([1.0, 2.0, 2.5, 4.0], bins=3)
    >>> histogram.edges, histogram.counts
    (array([1., 2., 3., 4.]), array([1, 2, 1]))
    """

    __slots__ = ("_facts", "_squares")
    _FORMAT, _IN_STATE = "kdecore histogram", ("_axes", "_density", "_facts", "_squares")
    _density: HistogramDensity

    @suggests_options
    def __init__(
        self,
        data: Data | Sketch,
        bins: Bins = "auto",
        range: Bounds = None,
        *,
        weights: Weights | None = None,
        counts: Weights | None = None,
        nan_policy: NanPolicy = "raise",
        resolution: PerColumn[Length | None] = None,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        dataset, _ = read_dataset(data, Options(locals()))
        edges, unit = read_bins(dataset, bins, range, resolution), dataset.provenance.weight_unit
        held = dataset.count(edges)
        inside = held.sum() / dataset.total
        if not inside:
            raise ValueError("No row lies between the edges. Pass bins or a range around the data.")
        self._axes, self._density = (
            dataset.axes,
            HistogramDensity(edges, held * unit, dataset.runner),
        )
        # As shares of the squared total; None where they follow from the counts.
        self._squares = None
        if dataset.has_sampling_weights:
            self._squares = dataset.squared.count(edges) / held.sum() ** 2
        self._facts = describe_data(dataset)
        if inside < 1 - 1e-12:
            self._facts.append(f"{100 * (1 - inside):.2g}% outside the edges")

    def _state(self) -> State:
        state = {"axes": [axis_state(axis) for axis in self._axes], "facts": self._facts}
        return {**state, **histogram_state(self._density), "squares": self._squares}

    def _restore(self, state: State) -> None:
        self._axes = tuple(map(restore_axis, state["axes"]))
        self._density, self._facts = restore_histogram(state), list(map(str, state["facts"]))
        self._squares = None
        if state["squares"] is not None:
            self._squares = finite(state["squares"], *self._density.counts.shape)
            require(self._squares.min() >= 0)

    def _each_axis(self, arrays: list[Floats]) -> Any:
        shown = [axis.decode(x.copy()) for axis, x in zip(self._axes, arrays, strict=True)]
        return shown[0] if len(shown) == 1 else tuple(shown)

    @property
    def edges(self) -> Any:
        """The edges of the bins. With several columns it is a tuple, with the edges of each."""
        return self._each_axis([bins.edges for bins in self._density.bins])

    @property
    def counts(self) -> Array:
        """The number of observations in each bin, or the sum of their sampling weights."""
        whole = self._squares is None and self._density.counts.max() < 2**63
        return self._density.counts.astype(np.int64 if whole else float)

    @property
    def density(self) -> Floats:
        """The density in each bin."""
        return self._density.heights

    def confidence_band(self, level: float = 0.95, simultaneous: bool = True) -> Band:
        """Give Wilson's confidence limits for each bin's average density.

        Parameters
        ----------
        level
            The share of samples in which the limits should hold, between 0 and 1.
        simultaneous
            Whether the limits hold in all bins at once, by Bonferroni's inequality, or in each on
            its own.

        Returns
        -------
        Band
            The middles of the bins, and the density and its limits in each.

        References
        ----------
        - Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
          inference. Journal of the American Statistical Association 22, 209-212.
        """
        level = check_number("level", level, 0, 1)
        total = self._density.counts.sum()
        shares = self._density.counts / total
        squares = shares / total if self._squares is None else self._squares
        variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
        sizes = np.full(shares.shape, 1 / squares.sum())
        np.divide(shares * (1 - shares), variances, sizes, where=(variances > 0) & (shares < 1))
        tests = shares.size if check_flag("simultaneous", simultaneous) else 1
        volumes = self._density.volumes
        lower, upper = wilson(shares, sizes, (1 - level) / tests)
        middles = self._each_axis([bins.middles for bins in self._density.bins])
        *curves, error = (row / volumes for row in (shares, lower, upper, np.sqrt(variances)))
        covers = describe_coverage("each bin's average density", simultaneous)
        return Band(middles, *curves, standard_error=error, level=level, covers=covers)

    def plot(self, ax: Axes | None = None, band: Band | bool | None = None, **style: Any) -> Axes:
        """Draw one column as steps, or two as a map.

        Parameters
        ----------
        ax, **style
            As for `KDE.plot`.
        band
            For one column, a `Band` of this histogram to shade, or True for the default one.

        Returns
        -------
        Axes
            The Axes that were drawn on.

        Raises
        ------
        ValueError
            If there are over two columns, or the band does not fit the bins.
        """

        band = self.confidence_band() if band is True else band or None
        return histograms.draw_histogram(self._density, self._axes, ax, band, style)

    def __repr__(self) -> str:
        shape = " x ".join(f"{size:,}" for size in self._density.counts.shape)
        return f"Histogram({', '.join(self._facts)}, {shape} bins)"
