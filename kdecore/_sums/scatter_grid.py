"""Sums on an even grid, by adding each point's kernel to the nodes within its reach."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.points import Points, add_up
from kdecore._kernels.product import ProductKernel
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner
from kdecore._sums.problem import Answer, Evaluator, Job, SumProblem

SPARE_NODES = 8  # past the end of each array, so that the loop can use whole vectors


class GridScatter(Evaluator):
    """For any kernel in two to four columns. It suits few points, or a kernel of few nodes."""

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        return not problem.exact and problem.data.d > 1

    def __init__(self, problem: SumProblem, job: Job) -> None:
        super().__init__(problem, job)
        self.cost = math.inf
        if job.axes is not None:
            self.cost = self.points.n * _point_cost(
                problem.product, job.axes, problem.tolerance.reach
            )

    def evaluate(self) -> Answer:
        problem, axes = self.problem, self.job.axes or []
        sums = _sum_on_grid(
            self.points, problem.product, axes, problem.tolerance.reach, self.runner
        )
        sums *= self.job.scale * problem.product.height
        return Answer(problem.clip(sums))


def _sum_on_grid(
    points: Points, product: ProductKernel, axes: list[Floats], reach: float, runner: Runner
) -> Floats:
    """Sum an even product on an even grid, adding each point to the nodes within reach."""
    sizes = np.array([len(axis) for axis in axes], dtype=np.intp)
    nodes = int(sizes.prod())
    padded = np.zeros((len(axes), sizes.max() + SPARE_NODES))
    for row, axis in zip(padded, axes, strict=True):
        row[: len(axis)] = axis

    def start() -> tuple[Floats, Floats]:
        return np.empty_like(padded), np.zeros(nodes + SPARE_NODES)

    def work(state: tuple[Floats, Floats], rows: slice) -> None:
        x, weights = points.part(rows)
        _native.grid.scatter(
            np.ascontiguousarray(x),
            weights,
            product.packed,
            product.packed_images,
            product.h,
            reach,
            padded,
            sizes,
            *state,
        )

    states = runner.fold(start, work, points.n, _point_cost(product, axes, reach), 4 * nodes)
    return add_up([grid for _, grid in states])[:nodes]


def _point_cost(product: ProductKernel, axes: list[Floats], reach: float) -> float:
    """Rough nanoseconds that `_sum_on_grid` takes for each point."""
    spans = [
        min(len(axis), 2 * reach * h * (len(axis) - 1) / (axis.item(-1) - axis.item(0)))
        for axis, h in zip(axes, product.h.tolist(), strict=True)
    ]
    return 20 * product.d + sum(spans) + math.prod(spans[:-1]) * (1.5 + spans[-1] / 8)
