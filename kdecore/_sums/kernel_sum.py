"""The mean of a kernel over the data, by the cheapest evaluator that keeps the tolerance."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.points import Points
from kdecore._input.box import Box
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.tolerance import GAUSSIAN_UNDERFLOW_RADIUS, tail_step
from kdecore._native.arrays import Floats
from kdecore._sums.chain import chained_sums
from kdecore._sums.direct import Direct, Tree, direct_cost, kept_tree, tree_cost
from kdecore._sums.fft import Fft
from kdecore._sums.lattice import CubicLattice, Lattice
from kdecore._sums.near_sums import KDTree, LeftOut, sum_at
from kdecore._sums.plane_sweep import PlaneSweep
from kdecore._sums.problem import MAX_LATTICE_AXES, SETUP_COST, Evaluator, Job, Method, SumProblem
from kdecore._sums.scatter_grid import GridScatter
from kdecore._sums.sweep import Sweep

EVALUATORS: tuple[type[Evaluator], ...] = (
    Direct,
    Tree,
    Lattice,
    CubicLattice,
    Fft,
    Sweep,
    PlaneSweep,
    GridScatter,
)
# The evaluators that a `method` asks for. They do any job that one of them can.
PREFERRED: dict[str, tuple[type[Evaluator], ...]] = {
    "auto": (),
    "direct": (Direct,),
    "binned": (Lattice, CubicLattice, Sweep, PlaneSweep, GridScatter),
    "fft": (Fft,),
}
MAX_WINDOWS = 64  # lattices for one job, after which the rest of its queries get a tree
FINER_CELLS = 12  # rounds, each 8 times finer, after which cells are narrower than any data's gaps
SIGNED_TOL = 1e-11  # of the sums that give a kernel with negative lobes its relative accuracy


def choose_evaluator(problem: SumProblem, job: Job, kinds: Iterable[type[Evaluator]]) -> Evaluator:
    """The cheapest of these that can do the job, unless the method prefers another that can."""
    able = []
    for kind in kinds:
        if (evaluator := kind(problem, job)).cost < SETUP_COST and problem.method == "auto":
            return evaluator  # the others cost more than that just to start
        if evaluator.cost < math.inf:
            able.append(evaluator)
    preferred = [each for each in able if type(each) in PREFERRED[problem.method]]
    return min(preferred or able, key=lambda evaluator: evaluator.cost)


class KernelSum:
    """The weighted mean over the data of a product of functions, each over its bandwidth**power.

    Unless `reflect` is off it takes in the data's images, and queries must lie within the bounds.
    """

    def __init__(
        self,
        data: Dataset,
        functions: Sequence[KernelFunction],
        h: Sequence[float],
        powers: Sequence[int],
        method: Method,
        tol: float,
        reflect: bool = True,
    ) -> None:
        self.data, self.problem = data, SumProblem(data, functions, h, method, tol, reflect)
        self.product, self.tol = self.problem.product, self.problem.tol
        self._may_chain = data.d == 1 and method == "auto" and not self.product.side
        self._divisors = [width for width, p in zip(h, powers, strict=True) for _ in range(p)]
        self.scale = 1 / data.total
        for divisor in self._divisors:  # one at a time, as their product could overflow
            self.scale /= divisor

    @cached_property
    def _kinds(self) -> list[type[Evaluator]]:
        return [kind for kind in EVALUATORS if kind.suits(self.problem)]

    @cached_property
    def log_scale(self) -> float:
        return -math.log(self.data.total) - sum(map(math.log, self._divisors))

    def scan(self) -> Box:
        """The data's extent. The pass that every query will need finds it, if there is one."""
        if not self.data.is_scanned and self.problem.cell_width:
            self.problem.cell_points(self.problem.cell_width)
        return self.data.scan()

    def _do(self, job: Job, windows: int = MAX_WINDOWS) -> Floats:
        kinds = self._kinds if windows else (Direct, Tree)
        evaluator = choose_evaluator(self.problem, job, kinds)
        if job.relative and not evaluator.keeps_relative_accuracy:
            return np.full(job.m, np.nan)
        sums, unanswered, rest = evaluator.evaluate()
        if rest is not None:
            sums[unanswered] = self._do(rest, windows - 1)
        return sums

    def at(self, queries: Floats) -> Floats:
        """Values at (d, m) queries, within `tol` of the largest value."""
        if (
            self._may_chain
            and (sums := chained_sums(self.problem, queries, self.scale)) is not None
        ):
            return sums
        if self.data.d > MAX_LATTICE_AXES and not (self.product.signed or self.product.side):
            return np.exp(self.log_at(queries))  # the scale alone could underflow
        return self._do(Job(self.scale, queries))

    def on_even_grid(self, axes: list[Floats]) -> Floats:
        """As `at`, for an even product, on the grid of these ascending, evenly spaced axes."""
        return self._do(Job(self.scale, axes=axes)).reshape([len(axis) for axis in axes])

    # Relative accuracy

    def bulk_at(self, queries: Floats, scale: float) -> Floats:
        """Sums times `scale` where a fast evaluator gets them within 100 `tol`; else NaN."""
        if not (self.product.signed and self.problem.suits_lattice):
            return self._do(Job(scale, queries, relative=True))
        if self.tol <= SIGNED_TOL:
            return np.full(queries.shape[1], np.nan)
        sums = self._sharper.at(queries) * self.data.total
        floor = self.data.total * SIGNED_TOL / (50 * self.tol)
        return np.where(np.abs(sums) > floor, sums * scale, np.nan)

    @cached_property
    def _sharper(self) -> KernelSum:
        problem, powers = self.problem, [0] * self.data.d
        functions, method = self.product.functions, problem.method
        return KernelSum(
            self.data, functions, problem.h, powers, method, SIGNED_TOL, problem.bounded
        )

    def tail_at(self, queries: Floats) -> Floats:
        """Values within a relative error of 100 `tol`, however small."""
        values = self.bulk_at(queries, self.scale)
        if len(tail := np.flatnonzero(np.isnan(values))):
            logs, signs = self._tail_logs(queries[:, tail])
            values[tail] = signs * np.exp(logs + self.log_scale)
        return values

    def log_at(self, queries: Floats) -> Floats:
        """Logarithms within 100 `tol`, however far from the data; NaN for a negative value."""
        values = self.bulk_at(queries, 1.0)
        tail = np.flatnonzero(np.isnan(values))
        with np.errstate(invalid="ignore"):
            np.log(values, out=values)
        if len(tail):
            logs, signs = self._tail_logs(queries[:, tail])
            values[tail] = np.where(signs < 0, np.nan, logs)
        values += self.log_scale
        return values

    def log_without(self, queries: Floats, left_out: LeftOut) -> Floats:
        """As `log_at`, with some weight left out inside each sum."""
        logs, signs = self._logs_over(self.data.points(), queries, left_out)
        return np.where(signs < 0, np.nan, logs + self.log_scale)

    def _tail_logs(self, queries: Floats) -> tuple[Floats, Floats]:
        """Log sums far from the data, and their signs: on ever finer cells, until those suffice."""
        out, signs = np.full(queries.shape[1], np.nan), np.ones(queries.shape[1])
        todo, side = np.flatnonzero(~np.isnan(queries).any(axis=0)), self.product.side
        width = 0.0 if self.product.signed or self.product.is_compact else self.problem.cell_width
        for remaining in reversed(range(FINER_CELLS)):
            if not len(todo):
                break
            points = self.problem.cell_points(width if remaining else 0)
            out[todo], signs[todo] = self._logs_over(points, queries[:, todo])
            are_finest = points.n == self.data.n_points and points is self.data.points()
            if are_finest or not width:
                break
            # The points that matter lie within sqrt(-2 log(mean kernel value)) bandwidths.
            squares = 2 * (math.log(self.data.total) - out[todo])
            if side:  # an integral is not shifted, so is 0 beyond where a Gaussian underflows
                squares = np.where(
                    squares < math.inf, squares.clip(max=GAUSSIAN_UNDERFLOW_RADIUS**2), 0
                )
            todo = todo[squares > (tail_step(1, self.tol) / width) ** 2]
            width = width / 8 if 16 * points.n <= self.data.n_points else 0.0
        return out, signs

    def _logs_over(
        self, points: Points, queries: Floats, left_out: LeftOut | None = None
    ) -> tuple[Floats, Floats]:
        """Log-sum-exp over the nearest points and their images, and the sums' signs."""
        product, sizes = self.problem.folded, (points.n, queries.shape[1], self.problem.folded)
        tree_pays = tree_cost(*sizes, points.ordered) < direct_cost(*sizes)
        sums, shifts = sum_at(
            kept_tree(self.problem, points)
            if tree_pays and Tree in self._kinds
            else KDTree(points),
            product,
            queries,
            self.data.runner,
            reach=GAUSSIAN_UNDERFLOW_RADIUS if product.side else math.inf,
            # Terms of both signs may cancel to a billionth of their size.
            error=self.tol * (1e-9 if product.signed else 10) / product.multiplicity,
            shifted=not product.side,
            left_out=left_out,
            may_round=self.problem.may_round,
        )
        with np.errstate(divide="ignore"):
            logs = np.log(np.abs(sums)) + product.log_height - shifts
        return logs, np.sign(sums) * math.copysign(1, product.height)

    def check_tail_accuracy(self, queries: Floats, logs: Floats | None = None) -> None:
        """Raise if the data have lost what these logs need, or else what values in float64 need."""
        limit = self.data.tail_limit(self.product.h, self.tol)
        if limit is None or self.product.is_compact:
            return
        if logs is None and limit.bandwidths > GAUSSIAN_UNDERFLOW_RADIUS:
            return
        logs = (self.log_at(queries) if logs is None else logs) - self.log_scale
        near = logs > math.log(self.data.total) - limit.bandwidths**2 / 2
        if not len(far := np.flatnonzero(~near & np.isfinite(queries).all(axis=0))):
            return
        inexact_part, _ = self._logs_over(limit.points, queries[:, far])
        if not (inexact_part <= logs[far] + math.log(10 * self.tol)).all():
            raise ValueError(
                f"This sketch keeps relative accuracy only within {limit.bandwidths:.0f} "
                "bandwidths of its dense parts. Use pdf or cdf out there, a sketch with a finer "
                "step, or the data in memory."
            )
