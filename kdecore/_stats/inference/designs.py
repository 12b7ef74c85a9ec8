"""How the data were sampled, by row or by cluster: variances and resampled masses for each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from kdecore._data.points import Points
from kdecore._input.align import align_to_labels
from kdecore._input.axes import factorize
from kdecore._native.arrays import Array, Floats, lazy
from kdecore._stats.inference.cells import BLOCK, ResamplingCells, block_slice, group_points
from kdecore._stats.inference.influence import Influence

MAX_RESAMPLED_ROWS = 512  # up to here, rows are resampled themselves
CACHE_BYTES = 2**26  # of resampled masses; the rest are drawn again from their seeds when needed
MAX_EXACT_CELLS = 1024  # up to here, drawing every count takes under a tenth of a second
POOL_RATIO = 1.25  # between the means of one pool of Poisson counts and the next
POOL_DRAWS = 2**18  # in a pool: the sums of its runs then vary as independent counts would
POISSON_MEANS = (0.01, 1e4)  # below, an atom has no say in a band; above, its counts are normal
DRAW_COST = 50  # nanoseconds for one atom in one resample
MAX_CLUSTER_DRAWS = 2**22  # past this, clusters are pooled at random, which keeps their variance

Draw = Callable[[int], Floats]  # each resample's change in the shares of one block's atoms


class SamplingDesign(ABC):
    """The variance and the resampling distribution of an influence's mean."""

    atoms: ResamplingCells

    def __init__(self, influence: Influence) -> None:
        self.influence, self.data = influence, influence.density.data
        # The cells of atoms. Kinks and jumps need narrower ones than a Gaussian.
        self.compact = influence.plain.is_compact
        self.steps = np.array(influence.density.h) / (8 if self.compact else 2)

    @abstractmethod
    def variance(self, y: Floats, mean: Floats) -> Floats:
        """At a block of points, given the influence's mean there."""

    @abstractmethod
    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        """A way to get each block's draws, and each resample's change in the total."""

    def resampler(
        self, size: int, normal: bool, rng: np.random.Generator
    ) -> Callable[[Floats, Floats], Floats]:
        """A function like `variance` that gives a row of deviations for each resample.

        With `normal`, they come from the Gaussian limit, not from the bootstrap.
        """
        draw, gain = self._draws(size, normal, rng)
        quantum, gain = self.influence.quantum, gain[:, None]

        def deviations(y: Floats, mean: Floats) -> Floats:
            total = np.zeros((size, y.shape[1]), np.float32)
            for block, table in self.atoms.tables(y):
                table[np.abs(table) < 1e-12 * quantum] = 0  # subnormal numbers are slow
                total += draw(block) @ (table.T / quantum).astype(np.float32)
            change = total * quantum - gain * mean
            return change if normal else change / (1 + gain)

        return deviations


class RowDesign(SamplingDesign):
    """Independent rows. A cell's rows are resampled as one count, so the cost is free of n."""

    @lazy
    def _squares(self) -> ResamplingCells:
        """Atoms whose masses are the sums of squared weights."""
        squared = self.data.squared
        if squared.d == 1:
            return ResamplingCells(
                squared.points(self.steps.item(0) / (8 if self.compact else 4)), self.influence
            )
        rows = squared.positive_points()
        return ResamplingCells(
            rows if rows.n < 16 * MAX_RESAMPLED_ROWS else group_points(rows, self.steps / 1.5)[0],
            self.influence,
        )

    def variance(self, y: Floats, mean: Floats) -> Floats:
        atoms, sums = self._squares, np.zeros(len(mean))
        far = self.data.squared.total
        for block, table in atoms.tables(y):
            table -= mean[:, None]
            sums += np.einsum("ij,ij,j->i", table, table, atoms.masses[block_slice(block)])
            far -= atoms.masses[block_slice(block)].sum()
        return (sums + max(far, 0) * mean**2) / self.data.total**2

    def _cells(self) -> tuple[Points, Floats]:
        """Atoms, and the weight of one row in each: the sum of squared weights over the sum."""
        data, squared = self.data, self.data.squared
        if data.d == 1 and data.n_samples > MAX_RESAMPLED_ROWS:
            # Two points to a cell allow wider cells than one does.
            step = self.steps.item(0) * (1 if self.compact else 2)
            cells, other = data.moment_bins(step), squared.moment_bins(step)
            points = cells.points()
            squares = np.zeros(len(cells))  # a weight's square can be too small to show
            squares[np.searchsorted(cells.edges, other.edges)] = other.masses
            own = np.searchsorted(cells.edges, points.x[0], side="right") - 1
            return points, (squares / cells.masses)[own]
        rows = data.positive_points()
        if rows.n <= MAX_RESAMPLED_ROWS:
            return rows, squared.positive_points().masses / rows.masses
        points, labels = group_points(rows, self.steps)
        return points, np.bincount(labels, squared.positive_points().masses) / points.masses

    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        points, units = self._cells()
        self.atoms = atoms = ResamplingCells(points, self.influence)
        units = np.maximum(units[atoms.order], 1e-12 * atoms.masses)
        counts = atoms.masses / units  # rows of that weight give the atom's mean and variance
        n, shares = round(counts.sum()), counts / counts.sum()
        blocks = range(len(atoms.starts))
        exact = not normal and len(shares) <= MAX_EXACT_CELLS
        means = n * shares
        deviations = _multinomial(means, size, rng) if exact else _pooled(means, size, normal, rng)

        @lru_cache(max(4, CACHE_BYTES // (4 * size * BLOCK)))
        def draw(block: int) -> Floats:
            return deviations(block) * (units[block_slice(block)] / self.data.total).astype(
                np.float32
            )

        def add_up(part: slice) -> Floats:
            return np.sum([draw(block).sum(axis=1, dtype=float) for block in blocks[part]], axis=0)

        cost = size * BLOCK * (DRAW_COST if exact else 1)
        gain = np.sum(self.data.runner.map(add_up, len(blocks), cost, max_chunk=64), axis=0)
        return draw, gain


def _multinomial(expected: Floats, size: int, rng: np.random.Generator) -> Draw:
    """The bootstrap's counts less their means. Each block has a seed, so is drawn on its own."""
    starts, n = np.arange(0, len(expected), BLOCK), expected.sum()
    totals = rng.multinomial(round(n), (np.add.reduceat(expected, starts) / n).clip(max=1), size)
    seeds = rng.integers(2**63, size=len(starts))

    def draw(block: int) -> Floats:
        own, means = np.random.default_rng(seeds[block]), expected[block_slice(block)]
        return (own.multinomial(totals[:, block], means / means.sum()) - means).astype(np.float32)

    return draw


def _pooled(expected: Floats, size: int, normal: bool, rng: np.random.Generator) -> Draw:
    """Poisson counts, or normal ones, less their means. Given their total they are multinomial.

    Atoms of about the same mean share a pool of standardised draws, and each takes a run of it.
    Means and variances are exact, and so is the skewness to 6%.
    """
    levels = np.rint(np.log(expected.clip(*POISSON_MEANS)) / np.log(POOL_RATIO)) * (not normal)
    pools: list[Array] = []
    starts = np.empty(len(expected), np.intp)
    for level in np.unique(levels):
        members, mean = np.flatnonzero(levels == level), POOL_RATIO**level
        length = min(len(members) * size, max(POOL_DRAWS, 64 * size))
        runs = size * np.arange(len(members))
        if length < len(members) * size:
            runs = rng.choice(length - size, len(members), replace=len(members) > length - size)
        starts[members] = sum(len(pool) for pool in pools) + runs
        pools.append(
            rng.standard_normal(length)
            if normal
            else (rng.poisson(mean, length) - mean) / mean**0.5
        )
    windows = sliding_window_view(np.concatenate(pools, dtype=np.float32), size)
    sd = np.sqrt(expected, dtype=np.float32)
    return lambda block: windows[starts[block_slice(block)]].T * sd[block_slice(block)]


class ClusterDesign(SamplingDesign):
    """Independent clusters of rows."""

    def __init__(self, influence: Influence, cluster: Any) -> None:
        super().__init__(influence)
        rows, (kept, index, _) = self.data.rows("A band by cluster"), self.data.provenance
        given = rows.n if kept is None else len(kept)
        cluster = align_to_labels(cluster, index, given, "cluster")
        codes, _ = factorize(cluster, "cluster")
        if len(codes) != given:
            raise ValueError(
                f"cluster has {len(codes):,} labels for {given:,} rows. Pass one each."
            )
        codes = codes if kept is None else codes[kept]
        if missing := np.count_nonzero(codes < 0):
            raise ValueError(f"{missing:,} rows have no cluster. Label them, or drop them.")
        codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        if not codes.any():
            raise ValueError("All rows are in one cluster, which shows no variation. Pass more.")
        points, labels = rows, np.arange(rows.n)
        if rows.n > MAX_RESAMPLED_ROWS:
            points, labels = group_points(rows, self.steps / (8 if rows.d == 1 else 1.5))
        self.atoms = ResamplingCells(points, influence)
        places = np.argsort(self.atoms.order)[labels]
        self.shares = sparse.csc_array((rows.masses / self.data.total, (codes, places)))
        self.totals = self.shares.sum(axis=1)

    def variance(self, y: Floats, mean: Floats) -> Floats:
        tables = dict(self.atoms.tables(y))
        if not tables:
            return np.zeros(len(mean))
        shares = sparse.hstack([self.shares[:, block_slice(block)] for block in tables]).tocsr()
        table = np.concatenate([table.T for table in tables.values()])
        near = np.diff(shares.indptr) > 0
        sums = np.square(self.totals[~near]).sum() * mean**2
        for index in np.array_split(np.flatnonzero(near), 1 + near.sum() // 2**12):
            sums += np.square(shares[index] @ table - np.outer(self.totals[index], mean)).sum(
                axis=0
            )
        return sums

    def _draws(self, size: int, normal: bool, rng: np.random.Generator) -> tuple[Draw, Floats]:
        shares, count = self.shares, max(MAX_CLUSTER_DRAWS // size, 256)
        if (clusters := shares.shape[0]) > count:
            pools = rng.permutation(clusters) % count
            shares = sparse.csc_array((np.ones(clusters), (pools, np.arange(clusters)))) @ shares
        count = shares.shape[0]
        if normal:
            change = rng.standard_normal((size, count), np.float32)
        else:
            change = rng.multinomial(count, np.full(count, 1 / count), size).astype(np.float32) - 1

        @lru_cache(max(4, CACHE_BYTES // (4 * size * BLOCK)))
        def draw(block: int) -> Floats:
            return change @ shares[:, block_slice(block)].astype(np.float32).toarray()

        return draw, change @ shares.sum(axis=1)
