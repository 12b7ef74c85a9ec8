"""A sketch as a dataset: it knows what it has lost, and refuses what that would spoil."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kdecore._data.boundary import Boundary
from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.dataset import Dataset, TailLimit
from kdecore._data.heaps import share_at_a_pole
from kdecore._data.moment_bins import SINGLE_VALUE, MomentBins, power_of_two
from kdecore._data.points import Points
from kdecore._data.sketch_state import SUBSAMPLE_SHARES, SketchState
from kdecore._data.sparse_grid import SparseGrid2D
from kdecore._data.statistics import MOSTLY_ONE_VALUE, BinnedStatistics, Statistics
from kdecore._input.box import Box
from kdecore._input.sample import Sample
from kdecore._kernels.functions import NORMAL, KernelFunction, PiecewisePolynomial
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._kernels.tolerance import MAX_TOL, break_error, tail_step, tolerance_for
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner

TILE_STEPS_PER_BANDWIDTH = 8  # where the tiles allow: logs then hold to as many bandwidths out
UNRESOLVED_COARSENING = 16  # of the tiles, for jobs that name no bandwidth
PEAK_CANDIDATES = 16  # the heaviest cells, among which an estimate is near its highest
IN_MEMORY = "or use the data in memory"
Recount = Callable[
    [list[BinEdges], bool], Floats
]  # reads the rows again, with squared weights or not


def sketched_dataset(
    state: SketchState,
    runner: Runner,
    boundaries: Sequence[Boundary] = (),
    recount: Recount | None = None,
) -> Sketched:
    return (Sketch1D if len(state.axes) == 1 else Sketch2D)(state, runner, boundaries, recount)


class Sketched(Dataset):
    """Weighted points in place of the rows. Layer 1 has the sampling weights squared."""

    has_rows = False

    def __init__(
        self,
        state: SketchState,
        runner: Runner,
        boundaries: Sequence[Boundary],
        recount: Recount | None,
        layer: int = 0,
        tile_step: Floats | None = None,
    ) -> None:
        super().__init__(state.axes, "sampling" if state.sampled else "counts", runner, boundaries)
        self.state, self.recount, self.layer, self.tile_step = state, recount, layer, tile_step
        self._totals = [float(bins.masses.sum()) for bins in state.columns[0]]
        if self._totals[0] < 1e-100:  # their squares would be lost
            raise ValueError("A sketch takes weights from 1e-100 up. Multiply them by a constant.")
        self.total, self.n_dropped, self.n_points = (
            self._totals[layer],
            state.dropped,
            self.points().n,
        )
        self.n_samples = state.rows if state.sampled else round(self.total)

    @abstractmethod
    def _countable(self, edges: list[BinEdges]) -> Points:
        """Points that fall in the same bins as the rows did, or an error."""

    @abstractmethod
    def _fineness(self, function: KernelFunction, tol: float) -> tuple[list[float], float]:
        """Each axis's step, or 0 where nothing is lost, and the widest allowed, in bandwidths."""

    @property
    def n_eff(self) -> float:
        total = self._totals[0]
        return total / self._totals[1] * total if self.has_sampling_weights else total

    def scan(self) -> Box:
        return Box(list(self.state.low), list(self.state.high))

    def rows(self, purpose: str) -> Points:
        raise ValueError(
            f"{purpose} needs the rows, which a sketch does not keep. Use data in memory."
        )

    def contents(self) -> SketchState:
        return self.state

    @cached_property
    def squared(self) -> Dataset:
        if not self.has_sampling_weights:
            return self
        return type(self)(self.state, self.runner, self.boundaries, self.recount, 1, self.tile_step)

    def count(self, edges: list[BinEdges]) -> Floats:
        if self.recount:
            return self.recount(edges, self.layer == 1)
        points = self._countable(edges)
        return count_rows(Sample(points.x, self.axes, points.weights), edges)

    def narrowest(self, function: KernelFunction, tol: float) -> list[float]:
        steps, widest = self._fineness(function, tol)
        return [step / widest for step in steps]

    def resolve(self, function: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        steps, widest = self._fineness(function, tol)
        for step, width, rounding in zip(steps, h, self.state.rounding, strict=True):
            if width < step / widest:
                raise ValueError(
                    f"The sketch's step of {step:.3g} resolves no bandwidth under "
                    f"{step / widest:.3g}, and this one is {width:.3g}. Use a wider one or a "
                    f"looser tol, or sketch with step={width * widest:.3g} and enough memory."
                )
            if rounding > tol * width:
                raise ValueError(
                    f"A sketch rounds these times or integers by {rounding:.2g}, too much for a "
                    f"bandwidth of {width:.3g}. Subtract an origin first, {IN_MEMORY}."
                )
        return self.coarsened([width * min(1, TILE_STEPS_PER_BANDWIDTH * widest) for width in h])


class Sketch1D(Sketched):
    """One column, in moment bins."""

    @property
    def fine_bins(self) -> MomentBins:
        return self.state.columns[0][self.layer]

    @cached_property
    def _mixed(self) -> Array:
        """Which cells hold more than one value."""
        return self.fine_bins.variances >= SINGLE_VALUE

    @cached_property
    def _lossy_step(self) -> float:
        """The cells' width, or 0 if they lose nothing."""
        return self.fine_bins.step if self._mixed.any() else 0.0

    @property
    def edge_grain(self) -> float:  # type: ignore[override]
        return 0.0 if self.recount else self._lossy_step

    @cached_property
    def statistics(self) -> Statistics:
        return SketchStatistics(self, self.fine_bins)

    def moment_bins(self, step: float) -> MomentBins:
        if (step := power_of_two(step)) not in self._bins:
            self._bins[step] = self.fine_bins.coarsen(step)
        return self._bins[step]

    @cached_property
    def _bins(self) -> dict[float, MomentBins]:
        return {}

    def points(self, step: float = 0.0, slack: float = math.inf) -> Points:
        return self.moment_bins(step).points(slack)

    def subsample(self) -> Floats:
        return self.fine_bins.means[self.fine_bins.locate(SUBSAMPLE_SHARES)[0]][None]

    def columns(self, axes: Sequence[int]) -> Dataset:
        return self

    def without(self, values: Floats) -> Dataset:
        def rest(bins: MomentBins) -> MomentBins:
            return bins.select(np.delete(np.arange(len(bins)), bins.find(values)))

        layers = tuple(map(rest, self.state.columns[0]))
        low, high = layers[0].means[[0, -1]].tolist()
        rows = round(layers[-1].masses.sum())
        state = replace(self.state, columns=(layers,), low=(low,), high=(high,), rows=rows)
        return Sketch1D(state, self.runner, self.boundaries, None)

    def _fineness(self, function: KernelFunction, tol: float) -> tuple[list[float], float]:
        return [self._lossy_step], tolerance_for((function,), tol, False).cell_width

    def resolve(self, function: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        resolved = super().resolve(function, h, tol)
        if isinstance(function, PiecewisePolynomial) and self._lossy_step:
            coarse, points = self.moment_bins(h[0] / 2), self.points()
            candidates = coarse.means[np.argsort(coarse.masses)[-PEAK_CANDIDATES:]]
            peak = np.abs(function.table(candidates, points.x[0], h[0]) @ points.masses).max()
            heaviest = self.fine_bins.masses[self._mixed].max()
            error = break_error(function, self._lossy_step / h[0]) * heaviest / peak
            if error > tol:
                flaw = "jump" if any(function.jumps()) else "kink"
                raise ValueError(
                    f"This kernel's {flaw} falls inside the sketch's "
                    f"cells, which could cost {error:.1g} of the peak. Use a smooth kernel such as "
                    f'"gaussian", a looser tol, {IN_MEMORY}.'
                )
        return resolved

    def tail_limit(self, h: Floats, tol: float) -> TailLimit | None:
        if not self._lossy_step:
            return None
        distance = tail_step(1, tol) * h.item(0) / self._lossy_step
        return TailLimit(distance, self._mixed_points)

    @cached_property
    def _mixed_points(self) -> Points:
        return self.fine_bins.select(self._mixed).points()

    def even_edges(self, low: float, high: float, size: int) -> Floats:
        if grain := self.edge_grain:
            low -= low % grain
            return low + np.arange(size + 1) * (((high - low) / size // grain + 1) * grain)
        edges, step = np.linspace(low, high, size + 1), self.fine_bins.step
        if not self.recount:  # a tied value is known only to rounding, so an edge goes just below
            edges[1:-1] -= 1e-3 * step * (edges[1:-1] % step > 0)
        return edges

    def _countable(self, edges: list[BinEdges]) -> Points:
        bins, (low,), (high,) = self.fine_bins, self.state.low, self.state.high
        # The last bin is closed, so it ends just above its edge.
        cuts = np.append(edges[0].edges[:-1], np.nextafter(edges[0].edges[-1], np.inf))
        cuts = cuts[(cuts > low) & (cuts <= high)]
        holder = np.searchsorted(bins.edges, cuts, "right") - 1
        offsets, values = cuts - bins.edges[holder], bins.means[holder]
        on_a_tie = (np.abs(cuts - values) < 1e-4 * bins.step) & (values != bins.edges[holder])
        if ((self._mixed[holder] | on_a_tie) & (offsets > 0) & (offsets < bins.step)).any():
            raise ValueError(
                "Some edges fall inside the sketch's cells. Use a rule; a number of bins without a "
                f"range; or edges that are multiples of {bins.step!r}, with the last one past the "
                f"data or just under such a multiple; {IN_MEMORY}."
            )
        x = bins.edges + bins.offsets.clip(0, 1 - 1e-6) * bins.step  # each stays in its cell
        return Points(x.clip(low, high)[None], bins.masses)


class SketchStatistics(BinnedStatistics):
    data: Sketch1D

    @cached_property
    def value_error(self) -> float:  # type: ignore[override]
        """A value is the mean of its cell, whose sums gather rounding errors."""
        return 1e-9 * self.cell_width

    @property
    def unweighted_bins(self) -> MomentBins:
        return self.data.state.columns[0][-1]

    def _piles_at_poles(self) -> Iterator[tuple[float, float]]:
        """Only at the least value, such as 0, where the moments can tell them apart."""
        bins = self.unweighted_bins
        length = (bins.edges[0] + bins.step - self.low) / bins.step
        if len(bins) > 1 and length > 0:
            mean = (bins.means[0] - self.low) / bins.step / length
            if share := share_at_a_pole(bins.masses[0], mean, bins.variances[0] / length**2):
                yield self.low, share * bins.masses[0]

    @cached_property
    def repeats(self) -> Floats:
        bins = self.unweighted_bins
        return bins.means[(bins.masses > 1) & (bins.variances < MOSTLY_ONE_VALUE)]


class Sketch2D(Sketched):
    """Two columns, on tiles no finer than `tile_step`."""

    @property
    def _finest(self) -> SparseGrid2D:
        assert self.state.tiles is not None
        return self.state.tiles

    @cached_property
    def _tiles(self) -> SparseGrid2D:
        default = self._finest.step * UNRESOLVED_COARSENING
        return self._finest.coarsen(default if self.tile_step is None else self.tile_step)

    @cached_property
    def _nodes(self) -> Points:
        return self._tiles.node_points(self.layer, prefiltered=True)

    @cached_property
    def _points(self) -> Points:
        return Points.join([self._tiles.loose_points(self.layer), self._nodes])

    def points(self, step: float = 0.0, slack: float = math.inf) -> Points:
        return self._points

    def positive_points(self) -> Points:
        """The finest nodes as the splines left them, smoothed by far less than a bandwidth."""
        nodes = self._finest.node_points(self.layer, prefiltered=False)
        return Points.join([self._finest.loose_points(self.layer), nodes])

    @property
    def blur(self) -> list[float]:
        return (SPLINE_ORDER * self._finest.step).tolist() if self._finest.keys.size else [0.0, 0.0]

    def subsample(self) -> Floats:
        return np.vstack([self.columns([j]).subsample() for j in (0, 1)])

    def columns(self, axes: Sequence[int]) -> Dataset:
        if list(axes) == [1, 0]:
            raise ValueError("A sketch's columns keep their order. Pass them in it.")
        if len(axes) == 2:
            return self
        (j,) = axes
        return Sketch1D(self.state.column(j), self.runner, [self.boundaries[j]], self.recount)

    @cached_property
    def _coarsenings(self) -> dict[tuple[float, ...], Sketch2D]:
        return {}

    def coarsened(self, h: Sequence[float] | Floats) -> Dataset:
        step = tuple(power_of_two(width / TILE_STEPS_PER_BANDWIDTH) for width in h)
        if step not in self._coarsenings:
            self._coarsenings[step] = Sketch2D(
                self.state, self.runner, self.boundaries, None, self.layer, np.array(step)
            )
        return self._coarsenings[step]

    def _fineness(self, function: KernelFunction, tol: float) -> tuple[list[float], float]:
        has_tiles = self._finest.keys.size > 0
        if has_tiles and function.is_compact:
            raise ValueError(
                f'A sketch of two columns takes only Gaussians. Use "gaussian", {IN_MEMORY}.'
            )
        functions = (NORMAL if function.is_compact else function,) * 2
        widest = tolerance_for(functions, min(tol, MAX_TOL), False).lattice_step
        return self._finest.step.tolist() if has_tiles else [0.0, 0.0], widest

    def tail_limit(self, h: Floats, tol: float) -> TailLimit | None:
        if not self._nodes.n:
            return None
        unsigned = Points(self._nodes.x, np.abs(self._nodes.masses))
        return TailLimit(float((h / self._tiles.step).min()), unsigned)

    def _countable(self, edges: list[BinEdges]) -> Points:
        if self._nodes.n:
            raise ValueError(
                "A sketch of two columns shares each row among nodes, so it has no exact counts. "
                f"Use KDE, a Dask collection, {IN_MEMORY}."
            )
        return self._points
