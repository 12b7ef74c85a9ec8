"""Rows of data with their weights, as they have been read."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from kdecore import _native
from kdecore._input.axes import Axis, column_label
from kdecore._input.box import Box
from kdecore._native.arrays import Array, Floats, contiguous
from kdecore._native.threads import SERIAL, Runner

SCAN_COST = 0.25  # nanoseconds to read a value from memory
LARGEST_VALUE = 1e307  # so that the difference of any two is finite

WeightKind = Literal["counts", "sampling"]  # rows without weights count once each


class Provenance(NamedTuple):
    """How a sample's rows and weights relate to those that the caller passed."""

    kept: Array | None = None  # which of the caller's rows these are, if not all
    row_index: Any = None  # the pandas index of all the caller's rows, or its plain labels
    weight_unit: float = 1.0  # what extreme sampling weights were divided by


AS_PASSED = Provenance()


class Sample:
    """Rows of data, with positive weights if any. `values` is (d, n), in any real dtype or layout.

    The values are not known to be finite until `scan` has returned. A pass that reads them all
    anyway hands its findings to `finish_scan`, which saves a pass of its own.
    """

    def __init__(
        self,
        values: Array,
        axes: Sequence[Axis],
        weights: Floats | None = None,
        weight_kind: WeightKind = "sampling",
        runner: Runner = SERIAL,
        provenance: Provenance = AS_PASSED,
        extent: Box | None = None,
    ) -> None:
        self.values, self.axes, self.weights = values, tuple(axes), weights
        self.weight_kind: WeightKind = "counts" if weights is None else weight_kind
        self.runner, self.provenance, self._extent = runner, provenance, extent
        self.d, self.n_rows = values.shape
        self.total = float(self.n_rows if weights is None else weights.sum())

    @property
    def n_dropped(self) -> int:
        """The caller's rows that were missing or weighed nothing."""
        kept = self.provenance.kept
        return 0 if kept is None else len(kept) - self.n_rows

    def block(self, rows: slice) -> Floats:
        """Some rows, as contiguous float64."""
        return contiguous(self.values[:, rows])

    def subset(self, keep: Array) -> Sample:
        weights = None if self.weights is None else self.weights[keep]
        values = self.values.compress(keep, axis=1)
        return Sample(values, self.axes, weights, self.weight_kind, self.runner)

    def columns(self, axes: Sequence[int]) -> Sample:
        """The same rows and weights in some of the columns. One column is not copied."""
        index = slice(axes[0], axes[0] + 1) if len(axes) == 1 else list(axes)
        extent = self._extent and Box(*([ends[j] for j in axes] for ends in self._extent))
        return self._with_values(self.values[index], [self.axes[j] for j in axes], extent)

    def mapped(self, function: Callable[[Floats], Iterable[Floats]]) -> Sample:
        """The same rows and weights, under a function from (d, m) points to d columns."""
        values = np.empty(self.values.shape)

        def fill(rows: slice) -> None:
            for target, column in zip(values, function(self.block(rows)), strict=True):
                target[rows] = column

        # A function such as the logarithm takes about 3 ns, and its temporaries must fit in cache.
        self.runner.map(fill, self.n_rows, 3 * self.d, max_chunk=2**16)
        return self._with_values(values, self.axes, None)

    def reweighted(self, weights: Floats | None) -> Sample:
        """The same rows with other sampling weights, or none."""
        return Sample(self.values, self.axes, weights, runner=self.runner, extent=self._extent)

    def _with_values(self, values: Array, axes: Sequence[Axis], extent: Box | None) -> Sample:
        kind = self.weight_kind
        return Sample(values, axes, self.weights, kind, self.runner, self.provenance, extent)

    @property
    def is_scanned(self) -> bool:
        return self._extent is not None

    def scan(self) -> Box:
        """Refuse values that are not finite, and give each column's extent. It reads them once."""

        values = self.values

        def extents(rows: slice) -> list[tuple[float, float]]:
            return [_native.binning.extent(contiguous(values[j, rows])) for j in range(self.d)]

        cost = SCAN_COST * self.d
        return self._extent or self.finish_scan(self.runner.map(extents, self.n_rows, cost))

    def finish_scan(self, blocks: Sequence[Sequence[tuple[float, float]]]) -> Box:
        """As `scan`, from the extent of each column in each block of rows."""
        lows, highs = [math.inf] * self.d, [-math.inf] * self.d
        for block in blocks:
            for j, (low, high) in enumerate(block):
                if not (low >= -LARGEST_VALUE and high <= LARGEST_VALUE):
                    raise not_finite(self.values[j], column_label(self.axes, j))
                lows[j], highs[j] = min(lows[j], low), max(highs[j], high)
        self._extent = Box(lows, highs)
        return self._extent


def not_finite(values: Array, label: str) -> ValueError:
    """The error for a column that has infinite, missing or enormous values."""
    size = f"of {len(values):,} values in {label} are"
    if infinite := np.count_nonzero(np.isinf(values)):
        return ValueError(f"{infinite:,} {size} infinite. Remove or replace them.")
    if missing := np.count_nonzero(np.isnan(values)):
        return ValueError(f'{missing:,} {size} NaN. Pass nan_policy="omit" to leave them out.')
    large = np.count_nonzero(np.abs(values) > LARGEST_VALUE)
    return ValueError(f"{large:,} {size} beyond {LARGEST_VALUE:g}. Remove or rescale them.")
