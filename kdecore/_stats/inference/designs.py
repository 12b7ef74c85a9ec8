"""How the data were sampled, by row or by cluster: variances and resampled masses for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
lazy import scipy

from kdecore._data.dataset import Dataset
from kdecore._data.moment_bins import power_of_two
from kdecore._data.points import Points
from kdecore._input.align import align_to_labels
from kdecore._input.labels import factorize
from kdecore._native.arrays import Array, Floats
from kdecore._stats.inference.cells import (
    BLOCK,
    END_REFINEMENT,
    ResamplingCells,
    block_slice,
    group_points,
    query_blocks,
)
from kdecore._stats.inference.draws import Draw, multinomial_deviations, pooled_deviations
from kdecore._stats.inference.influence import Influence

MAX_RESAMPLED_ROWS = 512  # up to here, rows are resampled themselves
CACHE_BYTES = 2**26  # of resampled masses; the rest are drawn again from their seeds when needed
MAX_EXACT_CELLS = 1024  # up to here, drawing every count takes under a tenth of a second
DRAW_COST = 50  # nanoseconds for one cell in one resample
MAX_CLUSTER_DRAWS = 2**22  # past this, clusters are pooled at random, which keeps their variance
DESIGN_EFFECT_ROWS = 32  # even quantiles at which it is measured, a convention


def _cache_blocks(n_resamples: int) -> Callable[[Draw], Draw]:
    """Keep as many blocks of float32 draws as fit in CACHE_BYTES, and at least four."""
    return lru_cache(max(4, CACHE_BYTES // (4 * n_resamples * BLOCK)))


class SamplingDesign(ABC):
    """The variance and the resampling distribution of an influence's mean.

    The widths of cells, here and in the subclasses, are conventions, not derived from `tol`.
    """

    cells: ResamplingCells

    def __init__(self, influence: Influence) -> None:
        self.influence, self.data = influence, influence.density.data
        self.is_compact = influence.function.is_compact  # kinks and jumps need narrower cells
        self.steps = np.array(influence.density.h) / (8 if self.is_compact else 2)

    @abstractmethod
    def variance(self, y: Floats, mean: Floats) -> Floats:
        """The variance at a block of points, given the influence's mean there."""

    def variances(self, y: Floats, mean: Floats) -> Floats:
        """As `variance`, at any number of points."""
        out = mean * 0  # keeps any NaN
        blocks = list(query_blocks(y, self.influence.reach))
        with self.data.runner.bar(y.shape[1], 1e6 * len(blocks)) as report:  # roughly 1 ms a block
            for index in blocks:
                out[index] = self.variance(y[:, index], mean[index])
                report(len(index))
        return out

    def units(self, y: Floats) -> Floats:
        """The height of the mean at which one independent observation is expected."""
        return self.influence.observation_heights(y)

    def widen(self, z: float) -> float:
        """A critical value for known errors, made to allow for their being estimated."""
        return z

    @abstractmethod
    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        """Each resample's change in the shares of a block's cells, and in the sum of all shares."""

    def resampler(
        self, size: int, normal: bool, rng: np.random.Generator
    ) -> Callable[[Floats, Floats], Floats]:
        """A function like `variance` that gives a row of deviations for each resample.

        With `normal`, they come from the Gaussian limit, not from the bootstrap.
        """
        draw, total_change = self._draws(size, normal, rng)
        unit, total_change = self.influence.one_observation_height, total_change[:, None]

        def deviations(y: Floats, mean: Floats) -> Floats:
            sums = np.zeros((size, y.shape[1]), np.float32)
            for block, table in self.cells.tables(y):
                table[np.abs(table) < 1e-12 * unit] = 0  # subnormal float32 products are slow
                sums += draw(block) @ (table.T / unit).astype(np.float32)
            change = sums * unit - total_change * mean
            return change if normal else change / (1 + total_change)

        return deviations


class RowDesign(SamplingDesign):
    """Independent rows. A cell's rows are resampled as one count, so the cost is free of n."""

    @cached_property
    def _squared_cells(self) -> ResamplingCells:
        """Cells whose masses are the sums of squared weights."""
        squared = self.data.squared
        if squared.d == 1:
            points = squared.points(self.steps.item(0) / (8 if self.is_compact else 4))
        else:
            points = squared.positive_points()
            if points.n >= 16 * MAX_RESAMPLED_ROWS:  # one pass affords more rows than resampling
                points, _ = group_points(points, self.steps / 1.5, self.influence)
        return ResamplingCells(points, self.influence)

    def variance(self, y: Floats, mean: Floats) -> Floats:
        cells, sums = self._squared_cells, np.zeros(len(mean))
        out_of_reach = self.data.squared.total  # the mass at which the influence is 0
        for block, table in cells.tables(y):
            table -= mean[:, None]
            sums += np.einsum("ij,ij,j->i", table, table, cells.masses[block_slice(block)])
            out_of_reach -= cells.masses[block_slice(block)].sum()
        return (sums + max(out_of_reach, 0) * mean**2) / self.data.total**2

    def _binned_points(self, step: float) -> tuple[Points, Floats]:
        """As `_points_to_resample`, from one column's moment bins."""
        bins, squared_bins = self.data.moment_bins(step), self.data.squared.moment_bins(step)
        points = bins.points()
        squares = np.zeros(len(bins))  # a weight's square can underflow, and lose its bin
        squares[np.searchsorted(bins.edges, squared_bins.edges)] = squared_bins.masses
        index = np.searchsorted(bins.edges, points.x[0], side="right") - 1
        return points, (squares / bins.masses)[index]

    def _graded_points(self, step: float) -> tuple[Points, Floats]:
        """As `_binned_points`, with the bins beside an end split into finer ones."""
        if not self.influence.end_kernels:
            return self._binned_points(step)
        parts, row_weights = [], []
        for width, beside_end in ((step, False), (step / END_REFINEMENT, True)):
            points, weights = self._binned_points(width)
            keep = self.influence.is_beside_end(0, points.x[0], step) == beside_end
            parts.append(points.where(keep))
            row_weights.append(weights[keep])
        return Points.join(parts), np.concatenate(row_weights)

    def _points_to_resample(self) -> tuple[Points, Floats]:
        """Points, and the weight of one row in each: the sum of squared weights over the sum."""
        data, squared = self.data, self.data.squared
        if data.d == 1 and data.n_samples > MAX_RESAMPLED_ROWS:
            # Two points to a cell allow wider cells than one does.
            step = self.steps.item(0) * (1 if self.is_compact else 2)
            return self._graded_points(power_of_two(step))
        rows = data.positive_points()
        if rows.n <= MAX_RESAMPLED_ROWS:
            return rows, squared.positive_points().masses / rows.masses
        points, labels = group_points(rows, self.steps, self.influence)
        return points, np.bincount(labels, squared.positive_points().masses) / points.masses

    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        points, row_weights = self._points_to_resample()
        self.cells = cells = ResamplingCells(points, self.influence)
        row_weights = np.maximum(row_weights[cells.order], 1e-12 * cells.masses)  # never 0
        counts = cells.masses / row_weights  # such rows give the cell's mean and variance
        means = round(counts.sum()) * (counts / counts.sum())
        blocks = range(len(cells.starts))
        if exact := not normal and len(means) <= MAX_EXACT_CELLS:
            deviations = multinomial_deviations(means, size, rng)
        else:
            deviations = pooled_deviations(means, size, normal, rng)

        @_cache_blocks(size)
        def draw(block: int) -> Floats:
            row_shares = row_weights[block_slice(block)] / self.data.total
            return deviations(block) * row_shares.astype(np.float32)

        def add_up(part: slice) -> Floats:
            return np.sum([draw(block).sum(axis=1, dtype=float) for block in blocks[part]], axis=0)

        cost = size * BLOCK * (DRAW_COST if exact else 1)
        return draw, np.sum(self.data.runner.map(add_up, len(blocks), cost, max_chunk=64), axis=0)


class ClusterDesign(SamplingDesign):
    """Independent clusters of rows."""

    def __init__(self, influence: Influence, codes: Array) -> None:
        super().__init__(influence)
        rows = self.data.rows("A band by cluster")
        points, labels = rows, np.arange(rows.n)
        if rows.n > MAX_RESAMPLED_ROWS:
            points, labels = group_points(rows, self.steps / (8 if rows.d == 1 else 1.5), influence)
        self.cells = ResamplingCells(points, influence)
        places = np.argsort(self.cells.order)[labels]
        self.shares = scipy.sparse.csc_array((rows.masses / self.data.total, (codes, places)))
        self.totals = self.shares.sum(axis=1)
        self.rows = rows

    @cached_property
    def _design_effect(self) -> float:
        """Kish's: how many times the variance is that of independent rows, where that is most.

        The average would be too low: clusters that are shifted whole add no variance at a mode.
        """
        in_order = np.argsort(self.rows.x[0])
        shares = (np.arange(DESIGN_EFFECT_ROWS) + 0.5) / DESIGN_EFFECT_ROWS
        mass_below = np.cumsum(self.rows.masses[in_order])
        y = self.rows.x[:, in_order[np.searchsorted(mass_below, shares * mass_below[-1])]]
        mean, units = self.influence.mean(y), super().units(y)
        if_independent = np.maximum(mean, units) * units
        return max(1.0, (self.variances(y, mean) / if_independent).max())

    def units(self, y: Floats) -> Floats:
        return super().units(y) * self._design_effect

    def widen(self, z: float) -> float:
        """Student's t, since the errors come from the spread of the clusters.

        Clusters of unequal weight count as fewer. The root undoes the shrinking of their spread
        that comes of measuring it from their own mean.
        """
        clusters = max(1 / np.square(self.totals).sum(), 2)
        t = -scipy.special.stdtrit(clusters - 1, scipy.special.ndtr(-z))
        return float(t * np.sqrt(clusters / (clusters - 1)))

    def variance(self, y: Floats, mean: Floats) -> Floats:
        tables = dict(self.cells.tables(y))
        if not tables:
            return np.zeros(len(mean))
        shares = scipy.sparse.hstack(
            [self.shares[:, block_slice(block)] for block in tables]
        ).tocsr()
        table = np.concatenate([table.T for table in tables.values()])
        near = np.diff(shares.indptr) > 0
        sums = np.square(self.totals[~near]).sum() * mean**2
        batches = 1 + near.sum() // 2**12  # of clusters, which bounds the temporaries
        for index in np.array_split(np.flatnonzero(near), batches):
            residuals = shares[index] @ table - np.outer(self.totals[index], mean)
            sums += np.square(residuals).sum(axis=0)
        return sums

    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        shares, count = (
            self.shares,
            max(MAX_CLUSTER_DRAWS // size, 256),
        )  # the floor is a convention
        if (clusters := shares.shape[0]) > count:
            pools = rng.permutation(clusters) % count
            shares = (
                scipy.sparse.csc_array((np.ones(clusters), (pools, np.arange(clusters)))) @ shares
            )
        count = shares.shape[0]
        if normal:
            change = rng.standard_normal((size, count), np.float32)
        else:
            change = rng.multinomial(count, np.full(count, 1 / count), size).astype(np.float32) - 1

        @_cache_blocks(size)
        def draw(block: int) -> Floats:
            return change @ shares[:, block_slice(block)].astype(np.float32).toarray()

        return draw, change @ shares.sum(axis=1)


def read_clusters(data: Dataset, cluster: Any) -> Array | None:
    """The number of each row's cluster, from the caller's labels; None for no labels."""
    if cluster is None:
        return None
    rows, (kept, index, _) = data.rows("A band by cluster"), data.provenance
    given = rows.n if kept is None else len(kept)
    cluster = align_to_labels(cluster, index, given, "cluster")
    codes, _ = factorize(cluster, "cluster")
    if len(codes) != given:
        raise ValueError(f"cluster has {len(codes):,} labels for {given:,} rows. Pass one each.")
    codes = codes if kept is None else codes[kept]
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(f"{missing:,} rows have no cluster. Label them, or drop them.")
    codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]  # skips clusters with no rows left
    if not codes.any():
        raise ValueError("All rows are in one cluster, which shows no variation. Pass more.")
    return codes


def sampling_design(influence: Influence, codes: Array | None) -> SamplingDesign:
    return RowDesign(influence) if codes is None else ClusterDesign(influence, codes)
