"""Gaussian sums inside a box: scatter the points on a lattice, convolve, and interpolate."""

import math
from functools import cached_property

import numpy as np

from kdecore._data.boundary import Boundary
from kdecore._data.points import Points
from kdecore._data.scatter import interpolate, point_cost, scatter
from kdecore._input.axes import strided_subsample
from kdecore._input.box import Box
from kdecore._kernels.splines import SPLINE_ORDER, spline_prefilter
from kdecore._kernels.tolerance import MAX_LOOSE_TOL, MIN_RELATIVE_SUM, tolerance_for
from kdecore._native.arrays import Floats
from kdecore._native.filters import TAP_COST, correlate
from kdecore._native.threads import SERIAL
from kdecore._sums.direct import direct_cost, tree_cost
from kdecore._sums.placement import FREE_NODES, Spacing
from kdecore._sums.problem import SETUP_COST, Answer, Evaluator, Job, SumProblem

MAX_LATTICE_NODES = 2**24  # 128 MiB an array, of which a call holds three
MAX_KEPT_LATTICES = 2  # for each sum: one for its values, and one for their logarithms
FORCED_NODES = {1: 2**15, 2: 2**18, 3: 2**21}  # allowed under method="binned", whatever they cost
SPARE_COST = (
    0.25  # the share of its cost that a call adds to get a lattice that later calls can use
)
MIN_LOOSE_TOL = 1e-4  # below this, a lattice of lower order is always far the larger
MIN_CORE_SHARE = 0.9  # of the queries that the data's own box must hold, to be used for them


class Lattice(Evaluator):
    """B-splines of order 8 and a direct convolution, which keeps the tails' relative accuracy.

    The step is tied to the bandwidth, never to the range. Along a folded axis the points are
    scattered from end to end, and a matrix that holds all the images replaces the convolution.
    """

    keeps_relative_accuracy = True
    order = SPLINE_ORDER  # of the spline that the sums are read from

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        return problem.suits_lattice

    def __init__(self, problem: SumProblem, job: Job) -> None:
        super().__init__(problem, job)
        product, d = problem.product, problem.data.d
        self.tolerance = tolerance_for(product.functions, self._tol, job.relative, self.order)
        self.radius, self.reach = self.tolerance.radius, (product.h * self.tolerance.reach).tolist()
        self.spacing = Spacing(
            product.h * self.tolerance.lattice_step, 2 * self.radius + SPLINE_ORDER + 1
        )
        node_cost = 1.5 + d * (0.5 + 2 * self.radius * TAP_COST)
        n, m = self.points.n, job.m
        fixed_cost = SETUP_COST + (n + m) * point_cost(d, self.order)
        rival = min(direct_cost(n, m, product), tree_cost(n, m, product, self.points.ordered))
        max_nodes = (rival - fixed_cost) / node_cost
        if problem.method == "binned":
            max_nodes = max(max_nodes, FORCED_NODES[d])
        self.reached = problem.reached(self.points, self.reach)
        self.box = self._place(
            min(max_nodes, MAX_LATTICE_NODES), n * point_cost(d, self.order) / node_cost
        )
        self.cost = math.inf
        if self.box:
            self.cost = (fixed_cost + self.spacing.nodes(self.box) * node_cost) * self._windows()

    @property
    def _tol(self) -> float:
        return self.problem.tol

    def _windows(self) -> float:
        """How many such lattices a grid needs. Other queries left over are few, or are crowded."""
        if self.job.axes is None or self.box is None or self.box is self.reached:
            return 1.0

        def grid_nodes_in(box: Box) -> int:
            spans = zip(self.job.axes or [], box.low, box.high, strict=True)
            return math.prod(int(((low <= x) & (x <= high)).sum()) for x, low, high in spans)

        return max(grid_nodes_in(self.reached), 1) / max(grid_nodes_in(self.box), 1)

    def _place(self, max_nodes: float, scatter_nodes: float) -> Box | None:
        """A box that depends on the data alone if that costs little more, or one on the queries.

        `scatter_nodes` cost as much as scattering the points does.
        """
        spacing, job, reached = self.spacing, self.job, self.reached
        whole, spare = spacing.nodes(reached), FREE_NODES + SPARE_COST * scatter_nodes + job.m / 8
        if whole <= min(spare, max_nodes):
            return reached
        box = job.box and job.box.intersect(reached)
        if not box or spacing.nodes(box) > max_nodes or np.less(box.high, box.low).any():
            box = self._core(reached, scatter_nodes, max_nodes)
            box = box or spacing.place(reached, job.queries, max_nodes)
        if box and whole <= min((1 + SPARE_COST) * spacing.nodes(box), max_nodes):
            return reached
        return box

    def _core(self, reached: Box, nodes: float, max_nodes: float) -> Box | None:
        """Where many points of several columns are crowded, if nearly all the queries are too."""
        points, job, nodes = self.points, self.job, min(nodes, MAX_LATTICE_NODES)
        if points.d == 1 or job.points or job.axes or nodes > max_nodes:
            return None
        core = self.spacing.place(reached, points.x, nodes)
        if core and core.contains(strided_subsample(job.queries)).mean() >= MIN_CORE_SHARE:
            return core
        return None

    def evaluate(self) -> Answer:
        assert self.box is not None
        problem, job, kept = self.problem, self.job, self._kept(self.box)
        # A value under the floor becomes `under`.
        floor, under = -math.inf if problem.product.signed else 0.0, 0.0
        if job.relative:
            floor, under = MIN_RELATIVE_SUM * problem.data.total * job.scale, math.nan
        origin, step = np.array(self.box.low), self.spacing.step
        sums, missed = interpolate(
            kept.values, origin, step, job.queries, self.runner, floor, under, self.order
        )
        if not missed:
            return Answer(sums)
        rest = np.flatnonzero(np.isnan(sums))
        left = job.queries[:, rest]
        settled = self.box.contains(left)
        if not problem.product.side:  # no point reaches these, so no other lattice need try
            unreached = ~self.reached.contains(left) & ~np.isnan(left).any(axis=0)
            sums[rest[unreached]] = under
            settled |= unreached
        rest = rest[~settled]
        if not len(rest):
            return Answer(sums)
        wraps = any(ends.periodic for ends in problem.folded_axes.values())
        all_reach = problem.data.d == 1 or problem.product.side or wraps
        points = self.points if all_reach else kept.rim_points
        return Answer(sums, rest, Job(job.scale, job.queries[:, rest], None, job.relative, points))

    def _kept(self, box: Box) -> BuiltLattice:
        """Threads that race here build equal lattices, and each swaps in a whole dict."""
        key = (type(self), self.job.relative, self.job.scale, *box.low, *box.high)
        lattices = self.problem.kept_lattices
        if self.job.points is None and key in lattices:
            return lattices[key]
        built = BuiltLattice(self._smooth(box), self.points, box, self.reach)
        if self.job.points is None:
            self.problem.kept_lattices = dict(
                [*lattices.items(), (key, built)][-MAX_KEPT_LATTICES:]
            )
        return built

    def _smooth(self, box: Box) -> Floats:
        """The spline's coefficients in the box."""
        problem, step, radius = self.problem, self.spacing.step, self.radius
        start, shape, side = np.array(box.low), self.spacing.shape(box), problem.product.side
        for axis, ends in problem.folded_axes.items():  # from a step before the end to one after
            start[axis] = ends.low + (radius - 1) * step[axis]
            shape[axis] = int(ends.length / step[axis]) + SPLINE_ORDER + 3
        if side:
            points, unit = self._gathered(start, shape), np.ones(len(shape))
            values = scatter(points, np.zeros(len(shape)), unit, shape, self.runner, radius)
        else:
            values = scatter(self.points, start, step, shape, self.runner, radius, self.order)
        for axis, taps in enumerate(self.tolerance.taps):
            scale = self.job.scale if axis == 0 else 1.0
            if axis in problem.folded_axes:
                matrix = self._image_matrix(axis, start[axis], shape[axis], box) * scale
                values = np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis).copy()
                continue
            if side:  # an integral's taps go over running totals of the mass
                view = values if side > 0 else np.flip(values, axis)
                np.cumsum(view, axis, out=view)
            values = correlate(values, taps * scale, axis, self.runner)
        return values

    def _gathered(self, start: Floats, shape: list[int]) -> Points:
        """Points in steps, those beyond the lattice moved to its rim: an integral counts them."""
        with np.errstate(over="ignore"):
            steps = (self.points.x - start[:, None]) / self.spacing.step[:, None]
        top = np.array(shape)[:, None] - self.radius - SPLINE_ORDER + 0.5
        return Points(steps.clip(-self.radius, top, out=steps), self.points.weights)

    def _image_matrix(self, axis: int, start: float, size: int, box: Box) -> Floats:
        """From the nodes that hold the masses to those of the box, along a folded axis."""
        ends, function = self.problem.folded_axes[axis], self.problem.product.functions[axis]
        step, prefilter = self.spacing.step[axis], spline_prefilter(SPLINE_ORDER)

        def nodes(first: float, count: int) -> Floats:
            """Measured from the low end, with the prefilter's margin on either side."""
            before = len(prefilter) // 2 + SPLINE_ORDER // 2 - 1
            return first + step * (np.arange(count + len(prefilter) - 1) - before)

        sources = nodes(start - ends.low - self.radius * step, size)
        count = int((box.high[axis] - box.low[axis]) / step) + SPLINE_ORDER + 1
        integral_start = 0 if function.side > 0 else ends.length
        targets = np.append(nodes(box.low[axis] - ends.low, count), integral_start)
        reach = (
            self.reach[axis] + (len(prefilter) + SPLINE_ORDER) * step
        )  # nodes overhang both ends
        from_zero = Boundary(0.0, ends.length, ends.periodic)
        table = from_zero.kernel_matrix(function, targets, sources, self.problem.h[axis], reach)
        table = table[:-1] - table[-1] if function.side else table[:-1]
        return correlate(correlate(table, prefilter, 0, SERIAL), prefilter, 1, SERIAL)


class CubicLattice(Lattice):
    """For a loose tolerance: a point then meets 4 nodes on each axis in place of 8."""

    keeps_relative_accuracy = False
    order = 4

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        is_plain = not (problem.folded_axes or problem.product.side)
        is_loose = problem.asked_tol >= MIN_LOOSE_TOL
        return problem.suits_lattice and problem.data.d > 1 and is_plain and is_loose

    def __init__(self, problem: SumProblem, job: Job) -> None:
        self.cost = math.inf
        if not job.relative:
            super().__init__(problem, job)

    @property
    def _tol(self) -> float:
        return min(self.problem.asked_tol, MAX_LOOSE_TOL)


class BuiltLattice:
    """A spline's coefficients in a box. It never changes."""

    def __init__(self, values: Floats, points: Points, box: Box, reach: list[float]) -> None:
        self.values, self._points, self._box, self._reach = values, points, box, reach

    @cached_property
    def rim_points(self) -> Points:
        """Those that reach queries outside the box: they are near its rim, or outside it too."""
        rim = ~self._box.widen([-reach for reach in self._reach]).contains(self._points.x)
        return self._points.where(rim) if rim.any() else self._points
