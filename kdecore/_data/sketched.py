"""A sketch as the engine sees it: a summary that knows what it cannot vouch for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kdecore._data.boundary import Boundary
from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.dataset import Dataset
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.points import Points
from kdecore._data.sketch_state import SUBSAMPLE_SHARES, SketchState
from kdecore._data.sparse_grid import SparseGrid2D
from kdecore._data.statistics import MOSTLY_ONE_VALUE, SINGLE_VALUE
from kdecore._input.sample import Sample
from kdecore._kernels.functions import NORMAL, KernelFunction, PiecewisePolynomial
from kdecore._kernels.tolerance import (
    GAUSSIAN_UNDERFLOW_RADIUS,
    MAX_TOL,
    break_error,
    tail_step,
    tolerance_for,
)
from kdecore._native.arrays import Array, Floats, lazy
from kdecore._native.threads import Runner
from kdecore._sums.sweep import sweep

PLANE_STEPS = 8  # to a bandwidth, where the tiles allow: logs then hold to as many bandwidths out
IN_MEMORY = "or use the data in memory"
Recount = Callable[
    [list[BinEdges], bool], Floats
]  # reads the rows again, with weights squared or not


def sketched_dataset(
    state: SketchState,
    runner: Runner,
    walls: Sequence[Boundary] = (),
    recount: Recount | None = None,
) -> Sketched:
    return (Sketch1D if len(state.axes) == 1 else Sketch2D)(state, runner, walls, recount)


class Sketched(Dataset):
    """Weighted points in place of the rows. Layer 1 has the sampling weights squared."""

    sketched = True

    def __init__(
        self,
        state: SketchState,
        runner: Runner,
        walls: Sequence[Boundary],
        recount: Recount | None,
        layer: int = 0,
        step: Floats | None = None,
    ) -> None:
        self.state, self.recount, self.layer, self.step = state, recount, layer, step
        self.rereadable = recount is not None
        points, totals = self._points(), [float(cells.masses.sum()) for cells in state.columns[0]]
        if totals[0] < 1e-100:
            raise ValueError("A sketch takes weights from 1e-100 up. Multiply them by a constant.")
        sample = Sample(points.x, state.axes, points.weights, not state.sampled, runner)
        sample.total = totals[layer]
        size = totals[0] / totals[1] * totals[0] if state.sampled else totals[0]
        sample.__dict__.update(extent=(list(state.low), list(state.high)), effective_size=size)
        super().__init__(sample, True, walls)
        self.binned = self.d == 1
        self.__dict__["rows"] = points

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.state, self.runner, self.walls, None, self.layer, self.step)

    def _points(self) -> Points:
        raise NotImplementedError

    @property
    def observations(self) -> int:
        return self.state.rows if self.state.sampled else round(self.total)

    @property
    def dropped(self) -> int:
        return self.state.dropped

    @lazy
    def squared(self) -> Dataset:
        if not self.state.sampled:
            return self
        return type(self)(self.state, self.runner, self.walls, self.recount, 1, self.step)

    def own_rows(self, what: str) -> Points:
        raise ValueError(
            f"{what} needs the rows, which a sketch does not keep. Use data in memory."
        )

    def count(self, bins: list[BinEdges]) -> Floats:
        return (
            self.recount(bins, self.layer == 1)
            if self.recount
            else count_rows(self._countable(bins), bins)
        )

    def _countable(self, bins: list[BinEdges]) -> Sample:
        raise NotImplementedError

    def _fineness(self, shape: KernelFunction, tol: float) -> tuple[list[float], float]:
        """Each axis's step, or 0 where nothing is lost, and the widest allowed, in bandwidths."""
        raise NotImplementedError

    def narrowest(self, shape: KernelFunction, tol: float) -> list[float]:
        steps, widest = self._fineness(shape, tol)
        return [step / widest for step in steps]

    def _require_fine(self, shape: KernelFunction, h: Sequence[float], tol: float) -> None:
        steps, widest = self._fineness(shape, tol)
        for step, width, blur in zip(steps, h, self.state.blur, strict=True):
            if width < step / widest:
                raise ValueError(
                    f"The sketch's step of {step:.3g} resolves no bandwidth under "
                    f"{step / widest:.3g}, and this one is {width:.3g}. Use a wider one or a "
                    f"looser tol, or sketch with step={width * widest:.3g} and enough memory."
                )
            if blur > tol * width:
                raise ValueError(
                    f"A sketch rounds these times or integers by {blur:.2g}, too much for a "
                    f"bandwidth of {width:.3g}. Subtract an origin first, {IN_MEMORY}."
                )

    def _far_limit(self, h: Floats, tol: float) -> tuple[float, Points | None]:
        """Bandwidths out to which inexact points keep logs accurate, and those points, unsigned."""
        raise NotImplementedError

    def vouch(self, mean: Any, queries: Floats, logs: Floats | None = None) -> None:
        limit, inexact = self._far_limit(mean.product.h, mean.tol)
        if (
            inexact is None
            or mean.product.compact
            or (logs is None and limit > GAUSSIAN_UNDERFLOW_RADIUS)
        ):
            return
        logs = (mean.log_at(queries) if logs is None else logs) - mean.log_scale
        far = ~(logs > math.log(self.total) - limit**2 / 2) & np.isfinite(queries).all(axis=0)
        if (
            far.any()
            and not (
                mean.logs_over(inexact, queries[:, far])[0] <= logs[far] + math.log(10 * mean.tol)
            ).all()
        ):
            raise ValueError(
                f"This sketch keeps relative accuracy only within {limit:.0f} bandwidths of its "
                f"dense parts. Use pdf or cdf out there, a sketch with a finer step, {IN_MEMORY}."
            )


class Sketch1D(Sketched):
    """One column."""

    @lazy
    def survey(self) -> MomentBins:
        return self.state.columns[0][self.layer]

    def _points(self) -> Points:
        return self.survey.points()

    @lazy
    def _mixed(self) -> Array:
        """Which cells hold more than one value."""
        return self.survey.variances >= SINGLE_VALUE

    @property
    def _blur(self) -> float:
        """The step, or 0 if the cells lose nothing."""
        return self.survey.step if self._mixed.any() else 0.0

    @property
    def grain(self) -> float:  # type: ignore[override]
        return 0.0 if self.rereadable else self._blur

    @lazy
    def tallies(self) -> MomentBins:
        return self.state.columns[0][-1]

    @lazy
    def repeats(self) -> Floats:
        cells = self.tallies
        return cells.means[(cells.masses > 1) & (cells.variances < MOSTLY_ONE_VALUE)]

    @property
    def pilot(self) -> Floats:
        totals = np.cumsum(self.survey.masses)
        return self.survey.means.take(
            np.searchsorted(totals, SUBSAMPLE_SHARES * totals[-1]), mode="clip"
        )[None]

    def cells(self, step: float) -> MomentBins:
        return super().cells(max(step, self.survey.step))

    def without(self, values: Floats) -> Dataset:
        def rest(cells: MomentBins) -> MomentBins:
            keep = np.ones(len(cells), bool)
            keep[np.searchsorted(cells.edges, values + 1e-6 * cells.step, "right") - 1] = False
            return MomentBins(cells.step, cells.edges[keep], cells.moments[keep])

        layers = tuple(map(rest, self.state.columns[0]))
        ends = tuple(layers[0].means[[0, -1]].tolist())
        rows = round(layers[-1].masses.sum())
        state = replace(self.state, columns=(layers,), low=ends[:1], high=ends[1:], rows=rows)
        return Sketch1D(state, self.runner, self.walls, None)

    def _fineness(self, shape: KernelFunction, tol: float) -> tuple[list[float], float]:
        return [self._blur], tolerance_for((shape,), tol, False).cell

    def resolved(self, shape: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        self._require_fine(shape, h, tol)
        if isinstance(shape, PiecewisePolynomial) and self._blur:
            error = break_error(shape, self._blur / h[0])
            peak = np.abs(sweep(self.rows, shape, h[0], self.pilot[0], self.runner)).max()
            if (error := error * self.survey.masses[self._mixed].max() / peak) > tol:
                flaw = "jump" if any(shape.jumps()) else "kink"
                raise ValueError(
                    f"This kernel's {flaw} falls inside the sketch's "
                    f"cells, which could cost {error:.1g} of the peak. Use a smooth kernel such as "
                    f'"gaussian", a looser tol, {IN_MEMORY}.'
                )
        return self

    def _far_limit(self, h: Floats, tol: float) -> tuple[float, Points | None]:
        if not self._blur:
            return math.inf, None
        cells = MomentBins(
            self._blur, self.survey.edges[self._mixed], self.survey.moments[self._mixed]
        )
        return tail_step(1, tol) * h.item(0) / self._blur, cells.points()

    def _countable(self, bins: list[BinEdges]) -> Sample:
        cells, edges, (low,), (high,) = self.survey, bins[0].edges, self.state.low, self.state.high
        # The last bin is closed, so it ends just above its edge.
        cuts = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        cuts = cuts[(cuts > low) & (cuts <= high)]
        holder = np.searchsorted(cells.edges, cuts, "right") - 1
        offsets, values = cuts - cells.edges[holder], cells.means[holder]
        blurred = (np.abs(cuts - values) < 1e-4 * cells.step) & (values != cells.edges[holder])
        if ((self._mixed[holder] | blurred) & (offsets > 0) & (offsets < cells.step)).any():
            raise ValueError(
                "Some edges fall inside the sketch's cells. Use a rule; a number of bins without a "
                f"range; or edges that are multiples of {cells.step!r}, with the last one past the "
                f"data or just under such a multiple; {IN_MEMORY}."
            )
        x = cells.edges + cells.offsets.clip(0, 1 - 1e-6) * cells.step
        return Sample(x.clip(low, high)[None], self.state.axes, cells.masses)


class Sketch2D(Sketched):
    """Two columns, on tiles no finer than `step`."""

    @lazy
    def _tiles(self) -> SparseGrid2D:
        assert self.state.tiles is not None
        step = self.state.tiles.step * 16 if self.step is None else self.step
        return self.state.tiles.coarsen(step)

    def _points(self) -> Points:
        return Points.join([self._tiles.loose_points(self.layer), self._nodes])

    @lazy
    def _nodes(self) -> Points:
        return self._tiles.node_points(self.layer, sharp=True)

    @lazy
    def positive_rows(self) -> Points:
        """The finest nodes with their blur, which is far below a bandwidth's."""
        tiles = self.state.tiles
        assert tiles is not None
        return Points.join([tiles.loose_points(self.layer), tiles.node_points(self.layer, False)])

    @property
    def pilot(self) -> Floats:
        return np.vstack([self.columns([j]).pilot for j in (0, 1)])

    def columns(self, axes: Sequence[int]) -> Dataset:
        if list(axes) == [1, 0]:
            raise ValueError("A sketch's columns keep their order. Pass them in it.")
        if len(axes) == 2:
            return self
        return Sketch1D(
            self.state.column(axes[0]), self.runner, [self.walls_of(axes[0])], self.recount
        )

    @lazy
    def _levels(self) -> dict[tuple[float, ...], Sketch2D]:
        return {}

    def at_scale(self, h: Sequence[float] | Floats) -> Sketch2D:
        step = tuple(power_of_two(width / PLANE_STEPS) for width in h)
        if step not in self._levels:
            level = Sketch2D(self.state, self.runner, self.walls, None, self.layer, np.array(step))
            self._levels[step] = level
        return self._levels[step]

    def _fineness(self, shape: KernelFunction, tol: float) -> tuple[list[float], float]:
        tiles = self.state.tiles
        assert tiles is not None
        if tiles.keys.size and shape.pieces:
            raise ValueError(
                f'A sketch of two columns takes only Gaussians. Use "gaussian", {IN_MEMORY}.'
            )
        widest = tolerance_for(
            (NORMAL if shape.pieces else shape,) * 2, min(tol, MAX_TOL), False
        ).step
        return (tiles.step * bool(tiles.keys.size)).tolist(), widest

    def resolved(self, shape: KernelFunction, h: Sequence[float], tol: float) -> Dataset:
        self._require_fine(shape, h, tol)
        _, widest = self._fineness(shape, tol)
        return self.at_scale([width * min(1, PLANE_STEPS * widest) for width in h])

    def _far_limit(self, h: Floats, tol: float) -> tuple[float, Points | None]:
        if not self._nodes.n:
            return math.inf, None
        return float((h / self._tiles.step).min()), Points(
            self._nodes.x, np.abs(self._nodes.masses)
        )

    def _countable(self, bins: list[BinEdges]) -> Sample:
        if self._nodes.n:
            raise ValueError(
                "A sketch of two columns shares each row among nodes, so it has no exact counts. "
                f"Use KDE, a Dask collection, {IN_MEMORY}."
            )
        return Sample(self.rows.x, self.state.axes, self.rows.weights)
