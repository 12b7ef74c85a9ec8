"""The classical binned estimate: linear binning, then convolution by FFT (Wand 1994).

Linear binning replaces the kernel, between two nodes, by its chord. That is off by 0 to step**2 / 8
times the second derivative, so taking step**2 / 16 of that out of the taps halves the worst error.
The sums are read from a cubic spline, whose own error is of fourth order.
"""

import math
from functools import lru_cache

import numpy as np

from kdecore._data.points import Points
from kdecore._data.scatter import point_cost, scatter
from kdecore._input.box import Box
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._kernels.tolerance import MAX_LOOSE_TOL, tolerance_for
from kdecore._native.arrays import Floats
from kdecore._native.filters import correlate_by_fft
from kdecore._sums.lattice import MAX_LATTICE_NODES, MIN_LOOSE_TOL, SPARE_COST, Lattice
from kdecore._sums.placement import FREE_NODES, Spacing
from kdecore._sums.problem import MAX_LATTICE_AXES, SETUP_COST, Evaluator, Job, SumProblem

FFT_NODE_COST = 12  # nanoseconds for a node along one axis, there and back
CHORD_BIAS, CUBIC_SPLINE_BIAS = 1 / 16, 1 / 6  # times step**2 and the second derivative
KINK_ERROR = (
    0.5  # times the step and a jump in the slope: 1 / 4 from the chord, less from the spline
)


def why_fft_cannot(d: int, function: KernelFunction) -> str | None:
    """A reason that no step keeps any tolerance, if there is one."""
    if d > MAX_LATTICE_AXES:
        return f"it is for at most {MAX_LATTICE_AXES} columns, and the data have {d}"
    if function.is_compact and any(function.slope_jumps[0]):
        return "binning blurs this kernel's jump, however fine its step"
    return None


@lru_cache(maxsize=64)
def binning_step(functions: tuple[KernelFunction, ...], tol: float) -> float:
    """The widest step, in bandwidths, at which binning errs by under `tol` of the peak."""
    curved = kinked = 0.0  # the errors are curved * step**2 + kinked * step
    for function in functions:
        # Neighbouring ties add their errors: half as much again covers that, and twice that again
        # covers the jumps in a compact kernel's second derivative.
        curved += (3 if function.is_compact else 1.5) * CHORD_BIAS * function.steepness(2)
        if function.is_compact:
            middle, edge = function.slope_jumps[1]
            kinked += KINK_ERROR * (middle + 2 * edge) / function.peak
    return 2 * tol / (kinked + math.sqrt(kinked**2 + 4 * curved * tol))


class Fft(Lattice):
    """One lattice over all the queries. Its error is absolute, so it serves densities alone."""

    keeps_relative_accuracy = False
    order = 4

    @staticmethod
    def suits(problem: SumProblem) -> bool:
        wanted = problem.method == "fft" or problem.asked_tol >= MIN_LOOSE_TOL
        if not wanted or problem.exact or problem.folded_axes:
            return False
        functions, d = problem.product.functions, problem.data.d
        return not any(f.odd or f.side or why_fft_cannot(d, f) for f in functions)

    def __init__(self, problem: SumProblem, job: Job) -> None:
        Evaluator.__init__(self, problem, job)
        product, d, tol = problem.product, problem.data.d, min(problem.asked_tol, MAX_LOOSE_TOL)
        # A quarter is left for cutting the kernel off, and cells need under half of their own.
        budget = 0.75 * tol - (problem.tol / 2 if problem.cell_width else 0)
        self._step = binning_step(product.functions, budget)
        reach = tolerance_for(product.functions, tol, False).reach
        self.radius, self.reach = math.ceil(reach / self._step) + 1, (product.h * reach).tolist()
        self.spacing = Spacing(product.h * self._step, 2 * self.radius + SPLINE_ORDER + 1)
        self.cost = math.inf
        if job.relative or job.points:
            return
        self.reached = problem.reached(self.points, self.reach)
        self.box = self._around_queries(self.reached)
        nodes = self.spacing.nodes(self.box) if self.box else 0
        if self.box and nodes <= MAX_LATTICE_NODES:
            points_cost = (self.points.n + job.m) * point_cost(d, self.order)
            self.cost = SETUP_COST + points_cost + nodes * d * FFT_NODE_COST
        elif self.box and problem.method == "fft":
            raise ValueError(
                f'method="fft" cannot keep tol={problem.asked_tol:g} here: that takes a step of '
                f"{self._step:.2g} bandwidths, and {nodes:.2g} nodes to cover these points, "
                f"past the limit of {MAX_LATTICE_NODES:,}. Pass a looser tol (up to "
                f'{MAX_LOOSE_TOL:g}), a narrower range or method="auto".'
            )

    def _around_queries(self, reached: Box) -> Box | None:
        """All that the data reach if that is little more than the queries need; None if nothing."""
        box = self.job.box
        if box is None:
            near = self.job.queries.compress(reached.contains(self.job.queries), axis=1)
            box = Points(near).extent if near.size else None
        if box is None or np.less((box := box.intersect(reached)).high, box.low).any():
            return None
        affordable = min(FREE_NODES + (1 + SPARE_COST) * self.spacing.nodes(box), MAX_LATTICE_NODES)
        return reached if self.spacing.nodes(reached) <= affordable else box

    def _smooth(self, box: Box) -> Floats:
        start, shape = np.array(box.low), self.spacing.shape(box)
        margin = self.radius + 1  # a cubic spline starts one node before its box
        values = scatter(self.points, start, self.spacing.step, shape, self.runner, margin, order=2)
        u = np.arange(-self.radius - 1, self.radius + 2) * self._step
        for axis, function in enumerate(self.problem.product.functions):
            samples = function(u)
            taps = samples[1:-1] - (CHORD_BIAS + CUBIC_SPLINE_BIAS) * np.diff(samples, 2)
            values = correlate_by_fft(values, taps * (self.job.scale if axis == 0 else 1.0), axis)
        return values
