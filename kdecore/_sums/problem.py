"""What is to be summed, where, and the interface of the methods that can do it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from kdecore._data.boundary import OPEN, Boundary, fold_kernel, reflect_points
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points, mesh
from kdecore._input.box import Box
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.product import ProductKernel
from kdecore._kernels.tolerance import MAX_TOL, MIN_TOL, tolerance_for
from kdecore._native.arrays import Array, Floats

SETUP_COST = 1e4  # nanoseconds for the calls that any method but the direct sum makes
MAX_LATTICE_AXES = 3
MIN_ROUNDED_TOL = 1e-9  # from here on, sums of ten digits will do
# Points with their images, for each point. Past this the images are summed inside the kernel,
# which an FFT cannot do, so asking for one allows more.
MAX_REFLECTED, MAX_REFLECTED_FOR_FFT = 3, 64

Method = Literal["auto", "binned", "fft", "direct"]


class SumProblem:
    """A product kernel over the data and their images, and what its evaluators keep."""

    def __init__(
        self,
        data: Dataset,
        functions: Sequence[KernelFunction],
        h: Sequence[float],
        method: Method,
        tol: float,
        reflect: bool = True,
    ) -> None:
        self.data, self.h, self.method, self.asked_tol = data, h, method, tol
        self.tol = min(tol, MAX_TOL)
        self.product = ProductKernel(functions, h)
        self.tolerance = tolerance_for(self.product.functions, self.tol, False)
        self.exact = method == "direct" or tol < MIN_TOL
        self.may_round = not self.exact and tol >= MIN_ROUNDED_TOL
        self.suits_lattice = (
            not self.exact and not self.product.is_compact and data.d <= MAX_LATTICE_AXES
        )
        self.bounded = reflect and data.bounded
        self.boundaries = data.boundaries if reflect else (OPEN,) * data.d
        self.point_boundaries = self.boundaries  # those whose images join the points
        self.folded_axes = self._axes_to_fold() if self.bounded else {}
        if folded := self.folded_axes:
            axes = range(data.d)
            self.point_boundaries = tuple(OPEN if j in folded else self.boundaries[j] for j in axes)
            self.product = fold_kernel(functions, h, [folded.get(j, OPEN) for j in axes])
        # Neither of these ever decides which evaluator is chosen, so calls repeat exactly.
        self.kept_trees: dict[Points, Any] = {}
        self.kept_lattices: dict[Hashable, Any] = {}

    def _axes_to_fold(self) -> dict[int, Boundary]:
        """Those whose images are summed inside the kernel."""
        d, product = self.data.d, self.product
        bounded = {axis: ends for axis, ends in enumerate(self.boundaries) if ends != OPEN}
        if d == 1 and product.is_compact:  # a sweep needs its images as points
            return {}
        if d > MAX_LATTICE_AXES or (d > 1 and product.side and not self.suits_lattice):
            return bounded
        allowed = (MAX_REFLECTED_FOR_FFT if self.method == "fft" else MAX_REFLECTED) ** (1 / d)
        return {
            axis: ends
            for axis, ends in bounded.items()
            if 1 + 2 * self._image_reach[axis] / ends.length > allowed
        }

    @cached_property
    def folded(self) -> ProductKernel:
        """The product with every image inside it, for sums over the data alone."""
        if not self.bounded:
            return self.product
        return fold_kernel(self.product.functions, self.h, self.boundaries)

    @cached_property
    def _image_reach(self) -> list[float]:
        if self.exact:
            return [f.reach * h for f, h in zip(self.product.functions, self.h, strict=True)]
        return (
            self.product.h * tolerance_for(self.product.functions, self.tol, True).reach
        ).tolist()

    def with_images(self, points: Points) -> Points:
        if not self.bounded:
            return points
        return reflect_points(points, self.point_boundaries, self._image_reach)

    def reached(self, points: Points, reach: list[float]) -> Box:
        """Where the points and their images are within reach."""
        box = points.extent.widen(reach)
        for axis, ends in self.folded_axes.items():
            box.low[axis] = ends.low if ends.periodic else max(box.low[axis], ends.low)
            box.high[axis] = ends.high if ends.periodic else min(box.high[axis], ends.high)
        return box

    @cached_property
    def cell_width(self) -> float:
        """That of cells that can stand for the rows at any query, in bandwidths; else 0."""
        if self.exact or self.data.d > 1:
            return 0.0
        if self.product.is_compact:
            return self.tolerance.unbroken_cell_width or 0.0
        return self.tolerance.cell_width

    def cell_points(self, width: float) -> Points:
        """Points for cells of this width in bandwidths, placed to a tenth of the tolerance."""
        if not width:
            return self.data.points()
        return self.data.points(width * self.product.h.item(0), self.tol / 10 / width)

    @cached_property
    def points(self) -> Points:
        """The fewest points, with their images, that keep the tolerance at any query."""
        return self.with_images(self.cell_points(self.cell_width))

    @cached_property
    def sorted_rows(self) -> Points:
        """The finest points of one column, with their images, in ascending order."""
        return self.with_images(self.data.points().sorted()).sorted()

    @cached_property
    def chain_arguments(
        self,
    ) -> tuple[Floats, Floats | None, Floats, Floats, Floats | None, float, float, float]:
        """The problem of one column, as src/chain.pyx takes it."""
        points, product = self.cell_points(self.cell_width), self.folded
        (function,), plan = product.functions, self.tolerance.packed if self.suits_lattice else None
        kernel = function.packed, product.packed_images, plan, product.h.item(), function.height
        return points.x, points.weights, *kernel, product.cost

    def clip(self, sums: Floats) -> Floats:
        """Rounding must not make a sum of positive terms negative."""
        return sums if self.product.signed else np.maximum(sums, 0, out=sums)


class Job:
    """Sums at (d, m) queries or on a grid of even axes, each to be multiplied by `scale`.

    Their error is within `tol` of the largest sum. If `relative`, it is within 100 `tol` of each
    sum, and one that an evaluator cannot get so closely is NaN. A job that another evaluator left
    over has the `points` that can still reach its queries.
    """

    def __init__(
        self,
        scale: float,
        queries: Floats | None = None,
        axes: list[Floats] | None = None,
        relative: bool = False,
        points: Points | None = None,
    ) -> None:
        self.scale, self.axes, self.relative, self.points = scale, axes, relative, points
        self._queries = queries
        self.m = math.prod(map(len, axes or ())) if queries is None else queries.shape[1]

    @property
    def queries(self) -> Floats:
        if self._queries is None:
            self._queries = mesh(self.axes or [])
        return self._queries

    @property
    def box(self) -> Box | None:
        """The queries' extent, if it is known without reading them."""
        if self.axes is None:
            return None
        return Box([x.item(0) for x in self.axes], [x.item(-1) for x in self.axes])


class Answer(NamedTuple):
    """Sums at a job's queries. Those at `unanswered` are left to the job `rest`."""

    sums: Floats
    unanswered: Array | None = None
    rest: Job | None = None


class Evaluator(ABC):
    """One way to do one job. Making it does no more work than finding its cost needs."""

    keeps_relative_accuracy = False
    cost: float  # rough nanoseconds; infinite if it cannot do the job

    def __init__(self, problem: SumProblem, job: Job) -> None:
        self.problem, self.job, self.runner = problem, job, problem.data.runner

    @property
    def points(self) -> Points:
        return self.job.points or self.problem.points

    @staticmethod
    @abstractmethod
    def suits(problem: SumProblem) -> bool:
        """Whether it can keep this problem's tolerance at all."""

    @abstractmethod
    def evaluate(self) -> Answer:
        """Do the job, or as much of it as it is good for."""
