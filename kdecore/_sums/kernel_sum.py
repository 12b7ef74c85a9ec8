"""The one place that decides how a sum over the data is computed."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kdecore._data.boundary import FULL_REACH, OPEN, Boundary, fold_kernel, reflect_points
from kdecore._data.dataset import Dataset
from kdecore._data.points import (
    KDTree,
    LeftOut,
    Points,
    build_tree,
    mesh,
    scatter_cost,
    sum_at,
    sum_on_grid,
)
from kdecore._data.scatter import POINT_COSTS
from kdecore._kernels.functions import KernelFunction, ProductKernel
from kdecore._kernels.tolerance import (
    GAUSSIAN_UNDERFLOW_RADIUS,
    MAX_TOL,
    MIN_RELATIVE_SUM,
    MIN_TOL,
    tail_step,
    tolerance_for,
)
from kdecore._native.arrays import Array, Floats, lazy
from kdecore._native.threads import SERIAL, Runner
from kdecore._sums.lattice import FREE_NODES, MAX_LATTICE_NODES, Box, Lattice
from kdecore._sums.sweep import rounding_error, sweep

# Rough nanoseconds. They choose among methods that all keep the tolerance, so only speed rests
# on them.
SETUP_COST = 1e4  # of the calls that any method but the full sum makes
TREE_ROW_COSTS = (8, 100)  # to sort a row of one column, or to place one of several in a tree
TREE_QUERY_COSTS = {1: 200, 2: 3e3, 3: 3e4}
OBVIOUS_PAIRS = 10**5  # with more, a small lattice needs no weighing up
MAX_WINDOWS = 64
MAX_MIRRORED = 3  # points with their images, for each point; past this the kernel is folded
FINER_CELLS = 12  # rounds, each 8 times finer, after which cells are narrower than any data's gaps
SIGNED_TOL = 1e-11  # of the sums that give a kernel with negative lobes its relative accuracy


class KernelSum:
    """The weighted mean over the data of a product of shapes, each over its bandwidth**power.

    Unless `walled` is off, it takes in the data's images, and queries must lie between the walls.
    """

    def __init__(
        self,
        summary: Dataset,
        shapes: Sequence[KernelFunction],
        h: Sequence[float],
        powers: Sequence[int],
        method: str,
        tol: float,
        walled: bool = True,
    ) -> None:
        self.summary, self.runner, self.method = summary, summary.runner, method
        self.tol = tol = min(tol, MAX_TOL)
        self.product, self.walls = ProductKernel(shapes, h), summary.walls if walled else ()
        self._arguments = shapes, h, powers, method
        self._divisors = [width for width, p in zip(h, powers, strict=True) for _ in range(p)]
        self.scale = 1 / summary.total
        for divisor in self._divisors:
            self.scale /= divisor
        self._accuracy = tolerance_for(self.product.shapes, tol, False)
        self._approximate = method != "direct" and tol >= MIN_TOL
        self._latticed = self._approximate and not self.product.compact and summary.d <= 3
        self._cell = None  # in bandwidths, if cells can stand for the rows at any query
        if self._approximate and summary.binned:
            self._cell = self._accuracy.cell if self._latticed else self._accuracy.unbroken_cell
        self.mirror_walls, self._folded_axes = self.walls, self._axes_to_fold()
        if self._folded_axes:
            self.mirror_walls = tuple(
                OPEN if axis in self._folded_axes else ends for axis, ends in enumerate(self.walls)
            )
            self.product = fold_kernel(
                shapes, h, [self._folded_axes.get(j, OPEN) for j in range(len(h))]
            )

    def _axes_to_fold(self) -> dict[int, Boundary]:
        """Those whose images are summed inside the kernel. The others' join the points."""
        d, product = self.summary.d, self.product
        walled = {axis: ends for axis, ends in enumerate(self.walls) if ends != OPEN}
        if d == 1 and product.compact:  # a sweep needs them as points
            return {}
        if d > 3 or (d > 1 and product.side and not self._latticed):
            return walled
        return {
            axis: ends
            for axis, ends in walled.items()
            if 1 + 2 * self._mirror_reach[axis] / ends.length > MAX_MIRRORED ** (1 / d)
        }

    @lazy
    def folded(self) -> ProductKernel:
        """The product with every image inside it, for sums over the data alone."""
        shapes, h, *_ = self._arguments
        return fold_kernel(shapes, h, self.walls)

    @lazy
    def log_scale(self) -> float:
        return -math.log(self.summary.total) - sum(map(math.log, self._divisors))

    @lazy
    def _mirror_reach(self) -> list[float]:
        reach = tolerance_for(self.product.shapes, self.tol, True).reach
        reach = reach if self._approximate or self.product.compact else FULL_REACH
        return (self.product.h * reach).tolist()

    def _mirrored(self, points: Points) -> Points:
        return (
            reflect_points(points, self.mirror_walls, self._mirror_reach) if self.walls else points
        )

    def _reached(self, points: Points, reach: list[float]) -> Box:
        """Where the points and their images are within reach."""
        box = Box(*points.extent).widen(reach)
        for axis, ends in self._folded_axes.items():
            box.low[axis] = ends.low if ends.periodic else max(box.low[axis], ends.low)
            box.high[axis] = ends.high if ends.periodic else min(box.high[axis], ends.high)
        return box

    @lazy
    def _rows(self) -> Points:
        return self._mirrored(self.summary.rows)

    @lazy
    def _sorted_rows(self) -> Points:
        return self._mirrored(self.summary.rows.sorted()).sorted()

    def _cell_points(self, cell: float) -> Points:
        return self.summary.points(cell * self.product.h.item(0), self.tol / 10 / cell)

    @lazy
    def _points(self) -> Points:
        """The fewest points that keep the tolerance at any query."""
        return self._mirrored(self._cell_points(self._cell)) if self._cell else self._rows

    @lazy
    def _row_tree(self) -> KDTree:
        return build_tree(self.summary.rows, self.product.h, self.runner)

    def prepare(self) -> None:
        """Make the pass over the data that every query needs, which also finds their extent."""
        if self._cell:
            self._points  # noqa: B018

    def at(self, queries: Floats, box: Box | None = None) -> Floats:
        """Values at (d, m) queries, within `tol` of the largest value. `box` may bound them."""
        if self._latticed:
            return self._through_lattices(queries, False, self.scale, box)
        if self._sweeps(queries):
            return self._swept_between(queries) * self.scale
        if self.summary.d > 3 and not (self.product.signed or self.product.side):
            return np.exp(self.log_at(queries))  # the scale alone could underflow
        return self._summed(self._rows, queries) * self.scale

    def on_grid(self, axes: list[Floats], even: bool) -> Floats:
        """Values of an even product on the grid of ascending axes, `even`ly spaced or not."""
        if len(axes) == 1:
            return self.at(axes[0][None])
        sizes = [len(axis) for axis in axes]
        box = Box([axis.item(0) for axis in axes], [axis.item(-1) for axis in axes])
        if even and self._approximate:
            cost = self._rows.n * scatter_cost(self.product, axes, self._accuracy.reach)
            if not self._latticed or cost < self._lattice_cost(box, math.prod(sizes)):
                sums = sum_on_grid(
                    self._rows, self.product, axes, self._accuracy.reach, self.runner
                )
                return self._clip(np.multiply(sums, self.scale * self.product.height, out=sums))
        return self.at(mesh(axes), box).reshape(sizes)

    def tail_at(self, queries: Floats) -> Floats:
        """Values within a relative error of 100 `tol`, however small."""
        values = self.vouched(queries, self.scale)
        if len(missed := np.flatnonzero(np.isnan(values))):
            logs, signs = self._faint_logs(queries[:, missed])
            values[missed] = signs * np.exp(logs + self.log_scale)
        return values

    def signed_log_at(self, queries: Floats) -> tuple[Floats, Array]:
        """Logarithms of the absolute values, within 100 `tol` anywhere, and which are negative."""
        values = self.vouched(queries, 1.0)
        negative = values < 0
        np.log(np.abs(values, out=values) if self.product.signed else values, out=values)
        if len(missed := np.flatnonzero(np.isnan(values))):
            values[missed], signs = self._faint_logs(queries[:, missed])
            negative[missed] = signs < 0
        values += self.log_scale
        return values, negative

    def log_at(self, queries: Floats) -> Floats:
        """Logarithms within 100 `tol`, however far from the data; NaN for a negative value."""
        logs, negative = self.signed_log_at(queries)
        return np.where(negative, np.nan, logs) if self.product.signed else logs

    def times_at(self, queries: Floats, log_factor: Floats | float) -> Floats:
        """Values times a factor that can lift any tail above the peak, as a Jacobian can."""
        logs, negative = self.signed_log_at(queries)
        with np.errstate(invalid="ignore", over="ignore"):
            values = np.exp(logs + log_factor)
        return np.negative(values, out=values, where=negative)

    def log_without(self, queries: Floats, left_out: LeftOut) -> Floats:
        """As `log_at`, with some weight left out inside each sum."""
        logs, signs = self.logs_over(self.summary.rows, queries, left_out)
        return np.where(signs < 0, np.nan, logs + self.log_scale)

    # Smooth shapes in up to three dimensions

    def _lattice(self, relative: bool) -> Lattice:
        needs = tolerance_for(self.product.shapes, self.tol, relative)
        return Lattice(self.product, needs, self.runner, self._folded_axes)

    def _lattice_cost(self, box: Box, m: int) -> float:
        lattice = self._lattice(False)
        nodes = lattice.nodes(box.intersect(self._reached(self._points, lattice.reach)))
        cost = nodes * lattice.node_cost + (self._points.n + m) * POINT_COSTS[self.summary.d]
        return cost if nodes <= MAX_LATTICE_NODES else math.inf

    def _most_nodes(self, lattice: Lattice, points: Points, m: int) -> float:
        """The largest lattice that beats summing near each query."""
        tree = points.n * self._tree_row_cost(points) + m * TREE_QUERY_COSTS[points.d]
        saved = min(points.n * m * self.product.cost, tree) - SETUP_COST
        nodes = (saved - (points.n + m) * POINT_COSTS[points.d]) / lattice.node_cost
        return min(
            max(nodes, 2 ** (12 + 3 * points.d) * (self.method == "binned")), MAX_LATTICE_NODES
        )

    def _window(
        self, lattice: Lattice, reached: Box, box: Box | None, points: Points, queries: Floats
    ) -> Box | None:
        """Where the next lattice goes. `box` may bound the queries."""
        m = queries.shape[1]
        if points.n * m > OBVIOUS_PAIRS and m > 64 and lattice.nodes(reached) <= FREE_NODES:
            return reached
        most, box = self._most_nodes(lattice, points, m), box and box.intersect(reached)
        if box and lattice.nodes(box) <= most and not np.less(box.high, box.low).any():
            return box
        return lattice.place(reached, queries, most)

    def _through_lattices(
        self, queries: Floats, relative: bool, scale: float, box: Box | None = None
    ) -> Floats:
        """Lattices where queries crowd. The rest get near sums, or NaN if `relative`."""
        points, lattice = self._points, self._lattice(relative)
        reached = self._reached(points, lattice.reach)
        floor, under = -math.inf if self.product.signed else 0.0, 0.0
        if relative:
            floor, under = MIN_RELATIVE_SUM * self.summary.total * scale, math.nan
        out = todo = None
        for _ in range(MAX_WINDOWS):
            box = self._window(lattice, reached, box, points, queries)
            if box is None:
                break
            values, missed = lattice.evaluate(points, box, queries, scale, floor, under)
            if out is None:
                out = values
            else:
                out[todo] = values
            if not missed:
                return out
            rest = np.flatnonzero(np.isnan(values))
            rest = rest[~box.holds(queries[:, rest])]
            todo, queries = rest if todo is None else todo[rest], queries[:, rest]
            wraps = any(ends.periodic for ends in self._folded_axes.values())
            if points.d > 1 and not (self.product.side or wraps) and len(rest) > 8:
                # Only points near the box's rim, or outside it, reach the queries that are left.
                rim = ~box.widen([-reach for reach in lattice.reach]).holds(points.x)
                points = points.where(rim) if rim.any() else points
            box = None
        sums = np.full(queries.shape[1], np.nan) if relative else self._summed(points, queries)
        if out is None:
            return sums * scale
        out[todo] = sums * scale
        return out

    # Compact shapes in one dimension

    def _sweeps(self, queries: Floats) -> bool:
        if not (self._approximate and self.product.compact and self.summary.d == 1):
            return False
        cost = self.summary.sample.rows * queries.shape[1] * self.product.cost
        worthwhile = self.method == "binned" or cost > 3 * SETUP_COST
        return worthwhile and 4 * rounding_error(self.product.shapes[0]) < self.tol

    def _swept_between(self, queries: Floats) -> Floats:
        """Few queries leave long stretches between the kernel's breaks, where cells will do."""
        shape, h, cell = self.product.shapes[0], self.product.h.item(0), self._accuracy.cell
        if self._cell:
            return self._swept(queries, self._points.sorted())
        parts = None
        if self.summary.binned and queries.size * 100 <= self.summary.sample.rows:
            knots = (queries[0, np.isfinite(queries[0]), None] + h * shape.breaks).ravel()
            knots = self.walls[0].fold(knots) if self.walls else knots
            slack = self.tol / 10 / cell
            parts = self.summary.points_between(knots, shape.pieces * h, cell * h, slack)
        if parts is None:
            return self._swept(queries, self._sorted_rows)

        def work(some: slice) -> Floats:
            sets = (self._mirrored(part.sorted()).sorted() for part in parts[some])
            return np.sum([self._swept(queries, points, SERIAL, False) for points in sets], axis=0)

        cost = 10 * sum(part.n for part in parts) / len(parts)
        return self._clip(np.sum(self.runner.map(work, len(parts), cost, most=1), axis=0))

    def _swept(
        self, queries: Floats, points: Points, runner: Runner | None = None, clip: bool = True
    ) -> Floats:
        shape, h = self.product.shapes[0], self.product.h.item(0)
        missing = np.isnan(queries[0])
        at = np.where(missing, 0, queries[0]).clip(-1.5e308, 1.5e308)
        sums = sweep(points, shape, h, at, runner or self.runner)
        sums[missing] = np.nan
        return self._clip(sums) if clip else sums

    # Sums over the points near each query

    @staticmethod
    def _tree_row_cost(points: Points) -> float:
        return 1 if points.ordered else TREE_ROW_COSTS[points.d > 1]

    def _tree(self, points: Points, m: int) -> KDTree:
        """A tree if it repays building. What is cached never decides, so calls repeat exactly."""
        share = 1 if points.d <= 3 else 0.25  # of the points that a tree may hope to skip
        saved = points.n * (share * m * self.product.cost - self._tree_row_cost(points))
        if self.method == "direct" or saved < SETUP_COST:
            return KDTree(points)
        if points is self.summary.__dict__.get("rows"):
            return self._row_tree
        return build_tree(points, self.product.h, self.runner)

    def _clip(self, sums: Floats) -> Floats:
        return sums if self.product.signed else np.maximum(sums, 0, out=sums)

    def _summed(self, points: Points, queries: Floats) -> Floats:
        """Sums within `tol` of the largest; NaN at a NaN query."""
        reach = self._accuracy.reach if self._approximate else math.inf
        missing = np.isnan(queries).any(axis=0)
        wanted = ~missing
        if not (self.product.side or self.product.compact):
            wanted = self._reached(points, (self.product.h * reach).tolist()).holds(queries)
        out = np.where(missing, np.nan, 0.0)
        if len(index := np.flatnonzero(wanted)):
            tree = self._tree(points, len(index))
            sums, _ = sum_at(tree, self.product, queries[:, index], self.runner, reach=reach)
            out[index] = self._clip(sums * self.product.height)
        return out

    def logs_over(
        self, points: Points, queries: Floats, left_out: LeftOut | None = None
    ) -> tuple[Floats, Floats]:
        """Log-sum-exp over the nearest points and their images, and the sums' signs."""
        tree, product = self._tree(points, queries.shape[1]), self.folded
        sums, shifts = sum_at(
            tree,
            product,
            queries,
            self.runner,
            reach=GAUSSIAN_UNDERFLOW_RADIUS
            if product.side
            else math.inf,  # its sums are not shifted, so end there
            error=self.tol * (1e-9 if product.signed else 10) / product.multiplicity,
            shifted=not product.side,
            left_out=left_out,
        )
        with np.errstate(divide="ignore"):
            logs = np.log(np.abs(sums)) + product.log_height - shifts
        return logs, np.sign(sums) * math.copysign(1, product.height)

    # Relative accuracy

    def vouched(self, queries: Floats, scale: float) -> Floats:
        """Sums that a fast method gets to within 100 `tol` relatively, and NaN elsewhere."""
        if self._latticed and not self.product.signed:
            return self._through_lattices(queries, True, scale)
        if self._latticed and self.tol > SIGNED_TOL:
            sharper = KernelSum(self.summary, *self._arguments, SIGNED_TOL, bool(self.walls))
            sums = sharper._through_lattices(queries, False, 1.0)
            floor = self.summary.total * SIGNED_TOL / (50 * self.tol)
            return np.where(np.abs(sums) > floor, sums * scale, np.nan)
        if self._sweeps(queries):
            sums = self._swept(queries, self._sorted_rows)
            error = rounding_error(self.product.shapes[0]) * self.summary.total
            return np.where(np.abs(sums) > error / (10 * self.tol), sums * scale, np.nan)
        return np.full(queries.shape[1], np.nan)

    def _faint_logs(self, queries: Floats) -> tuple[Floats, Floats]:
        """Log sums far from the data: on ever finer cells while they suffice, then on the rows."""
        out, signs = np.full(queries.shape[1], np.nan), np.ones(queries.shape[1])
        todo = np.flatnonzero(~np.isnan(queries).any(axis=0))
        if self._latticed and self.summary.binned and not self.product.signed:
            cell = self._accuracy.cell
            for _ in range(FINER_CELLS):
                points = self._cell_points(cell)
                logs, signs[todo] = self.logs_over(points, queries[:, todo])
                out[todo] = logs
                # The points that matter lie within sqrt(-2 log(mean kernel value)) bandwidths.
                farthest = tail_step(1, self.tol) / cell
                farthest = (
                    math.inf
                    if self.product.side and farthest > GAUSSIAN_UNDERFLOW_RADIUS
                    else farthest
                )
                silent = (logs == -np.inf) & bool(self.product.side)
                todo = todo[(math.log(self.summary.total) - logs > farthest**2 / 2) & ~silent]
                if not len(todo) or 16 * points.n > self.summary.sample.rows:
                    break
                cell /= 8
        if len(todo):
            out[todo], signs[todo] = self.logs_over(self.summary.rows, queries[:, todo])
        return out, signs
