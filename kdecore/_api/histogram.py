"""The histogram as a density estimate."""

from __future__ import annotations

import itertools
import math
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from kdecore._api.fitting import describe_data, summarise
from kdecore._api.results import Band
from kdecore._density.draws import MAX_DRAWN, weighted_choice
from kdecore._input.checks import check_flag, check_int, check_number
from kdecore._input.queries import read_queries, write_rows
from kdecore._input.rng import as_generator
from kdecore._native.arrays import Array, Floats
from kdecore._stats.histogram.edges import read_bins
from kdecore._stats.inference.intervals import wilson

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Histogram:
    """A density that is constant within each bin, in one or several dimensions.

    Bins are half-open and the last is closed, so counts equal `numpy.histogram`'s on the same
    edges. Rows outside the edges are left out, and the density of the rest integrates to 1.

    Parameters
    ----------
    data
        As for `KDE`.
    bins
        A number of even bins, their edges, or a rule; with several columns, one for all or a
        list of one each. The rules are "auto", "dpih" (the plug-in), "cv" (cross-validation),
        "fd" (Freedman-Diaconis), "normal_reference", and "scott", which is that without a robust
        scale. On rounded data their bins hold whole rounding steps. They give no more bins than
        rows: where outliers would ask for more, each empty stretch becomes one bin.
    range
        (low, high) for a number of bins or a rule, or a list of one for each column.
    weights, counts, nan_policy, resolution, workers, progress
        As for `KDE`.

    Examples
    --------
    >>> histogram = Histogram([1.0, 2.0, 2.5, 4.0], bins=3)
    >>> histogram.edges, histogram.counts
    (array([1., 2., 3., 4.]), array([1, 2, 1]))
    """

    __slots__ = ("_axes", "_bins", "_counts", "_facts", "_runner", "_squares")

    def __init__(
        self,
        data: Any,
        bins: Any = "auto",
        range: Any = None,
        *,
        weights: Any = None,
        counts: Any = None,
        nan_policy: str = "raise",
        resolution: Any = None,
        workers: int | None = None,
        progress: bool | str = "auto",
    ) -> None:
        summary, _ = summarise(
            data,
            True,
            weights=weights,
            counts=counts,
            nan_policy=nan_policy,
            workers=workers,
            progress=progress,
        )
        sample = summary.sample
        self._axes, self._runner = sample.axes, summary.runner
        self._bins = read_bins(summary, bins, range, resolution)
        self._counts = summary.count(self._bins) * sample.weight_unit
        inside = self._counts.sum() / sample.weight_unit / summary.total
        if not inside:
            raise ValueError("No row lies between the edges. Pass bins or a range around the data.")
        # As shares of the squared total; None where they follow from the counts.
        self._squares = None
        if sample.sampled:
            self._squares = summary.squared.count(self._bins) / (inside * summary.total) ** 2
        self._facts = describe_data(summary)
        if inside < 1 - 1e-12:
            self._facts.append(f"{100 * (1 - inside):.2g}% outside the edges")

    def _each_axis(self, arrays: list[Floats]) -> Any:
        shown = [axis.decode(x.copy()) for axis, x in zip(self._axes, arrays, strict=True)]
        return shown[0] if len(shown) == 1 else tuple(shown)

    @property
    def edges(self) -> Any:
        """The edges of the bins; with several columns, a tuple of them."""
        return self._each_axis([bins.edges for bins in self._bins])

    @property
    def counts(self) -> Array:
        """The observations in each bin, or the sum of their sampling weights."""
        whole = self._squares is None and self._counts.max() < 2**63
        return self._counts.astype(np.int64 if whole else float)

    @property
    def density(self) -> Floats:
        """The density in each bin."""
        return self._counts / self._counts.sum() / self._volumes

    @property
    def _volumes(self) -> Floats:
        return reduce(np.multiply.outer, [np.diff(bins.edges) for bins in self._bins])

    def pdf(self, x: Any) -> Floats:
        """Evaluate the density at x. NaN gives NaN."""
        queries, shape = read_queries(x, self._axes)
        found = [
            bins.find(row, self._runner) for bins, row in zip(self._bins, queries, strict=True)
        ]
        values = np.pad(self.density, (0, 1))[tuple(found)]
        values[np.isnan(queries).any(axis=0)] = np.nan
        return values.reshape(shape)[()]

    def cdf(self, x: Any) -> Floats:
        """Evaluate the share of the mass at or below x, in every column at once."""
        queries, shape = read_queries(x, self._axes)
        totals, corners = np.pad(self._counts, (1, 0)), []
        for axis, (bins, row) in enumerate(zip(self._bins, queries, strict=True)):
            totals = totals.cumsum(axis)
            row = row.clip(bins.edges[0], bins.edges[-1])
            found = np.minimum(bins.find(row, self._runner), bins.size - 1)
            past = (row - bins.edges[found]) / np.diff(bins.edges)[found]
            corners.append([(found, 1 - past), (found + 1, past)])
        values = np.zeros(queries.shape[1])
        for corner in itertools.product(*corners):
            index, shares = zip(*corner, strict=True)
            values += totals[index] * math.prod(shares)
        return (values / totals.flat[-1]).clip(max=1).reshape(shape)[()]

    def sample(self, size: int, rng: Any = None) -> Any:
        """Draw `size` rows at random, as `KDE.sample` does."""
        size = check_int("size", size, 0, MAX_DRAWN // len(self._bins))
        rng = as_generator(rng)
        found = np.unravel_index(
            weighted_choice(self._counts.ravel(), size, rng), self._counts.shape
        )
        rows = [
            bins.edges[index] + rng.random(size) * np.diff(bins.edges)[index]
            for bins, index in zip(self._bins, found, strict=True)
        ]
        return write_rows(np.array(rows), self._axes)

    def confidence_band(self, level: float = 0.95, simultaneous: bool = True) -> Band:
        """Give Wilson's limits for each bin's average density, at the middles of the bins.

        `simultaneous` limits hold in all bins at once, by Bonferroni's inequality.
        """
        level = check_number("level", level, 0, 1)
        total = self._counts.sum()
        shares = self._counts / total
        squares = shares / total if self._squares is None else self._squares
        variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
        sizes = np.full(shares.shape, 1 / squares.sum())
        np.divide(shares * (1 - shares), variances, sizes, where=(variances > 0) & (shares < 1))
        tests = shares.size if check_flag("simultaneous", simultaneous) else 1
        volumes = self._volumes
        lower, upper = wilson(shares, sizes, (1 - level) / tests)
        middles = self._each_axis(
            [bins.edges[:-1] + np.diff(bins.edges) / 2 for bins in self._bins]
        )
        band = Band(middles, shares / volumes, lower / volumes, upper / volumes)
        error = np.sqrt(variances) / volumes
        return band._described(error, level, "each bin's average density", simultaneous)

    def plot(self, ax: Axes | None = None, band: Band | bool | None = None, **style: Any) -> Axes:
        """Draw steps, or for two columns a map. `band=True` shades the default band."""
        from kdecore._plot import bins

        band = self.confidence_band() if band is True else band or None
        edges = [bins.edges for bins in self._bins]
        return bins.histogram(self._axes, edges, self.density, self._counts, ax, band, style)

    def __repr__(self) -> str:
        shape = " x ".join(f"{size:,}" for size in self._counts.shape)
        return f"Histogram({', '.join(self._facts)}, {shape} bins)"
