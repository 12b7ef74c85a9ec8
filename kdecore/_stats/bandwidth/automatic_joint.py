"""The default, "auto", for several columns. It never warns."""

from functools import cached_property
from typing import Literal

import numpy as np

from kdecore import _native
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.automatic import (
    SMALL_SAMPLE,
    TINY_SAMPLE,
    gaussian_bandwidth,
)
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.criteria import normal_factor
from kdecore._stats.bandwidth.guards import COLLINEAR, require_independent, within_limits
from kdecore._stats.bandwidth.joint_plugin import joint_plugin, plugin_matrix
from kdecore._stats.bandwidth.likelihood import Subsample
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem
from kdecore._stats.bandwidth.regular import RegularColumn, regularise
from kdecore._stats.bandwidth.regular_table import regular_rows

MAX_LATTICE_COLUMNS = 3  # the most for which the plug-in's cost is linear in the rows
# The least eigenvalue of the correlations at which the kernel is wholly tilted, and at which it
# starts to be. In two normal columns one h for each then has 2.7 and 2.1 times the squared error.
TILT_RAMP = (0.04, 0.08)
KERNEL_RAMP = (0.15, 0.3)  # the same for the kernel, which rounding may have made rounder
MIN_ROWS_PER_COLUMN = 10  # with fewer, columns look collinear by chance
MAX_NOTES = 2  # columns whose flaws the reason spells out

Shape = Literal["columns", "matrix", "either"]


def automatic_jointly(problem: SelectionProblem, shape: Shape, tol: float) -> Selection:
    """A bandwidth for each column, or a matrix. `tol` sets how thin a sketch lets a matrix be."""
    table = RegularTable(problem)
    if shape == "matrix":
        require_independent(table.problem)
        return table.as_selection(table.matrix(tol))
    if shape == "columns" or not (tilt := table.tilt_of(table.problem.correlation, TILT_RAMP)):
        return table.bandwidths
    matrix = table.matrix(tol)
    # Distant clusters correlate the columns too, but there the best kernel is round.
    if not (tilt := min(tilt, table.tilt_of(matrix, KERNEL_RAMP))):
        return table.bandwidths
    if tilt < 1:
        matrix = tilt * matrix + (1 - tilt) * np.diag(np.square(table.bandwidths.h / table.units))
    return table.as_selection(matrix)


class RegularTable:
    """The problem without its point masses, heaps and repeats. Matrices are in its units."""

    def __init__(self, problem: SelectionProblem) -> None:
        columns = [regularise(column) for column in problem.columns]
        self.columns = columns
        self.original, self.plugs_in = problem, problem.d <= MAX_LATTICE_COLUMNS
        self.name = "plugin" if self.plugs_in else "left-out likelihood"
        pairs = zip(columns, problem.columns, strict=True)
        notes = [f"{column.note} in {given.label}" for column, given in pairs if column.note]
        if len(notes) > MAX_NOTES:
            notes = [f", allowing for piles, heaps or repeats in {len(notes)} columns"]
        self.note = "".join(notes)
        self.floors = np.array([self._floor(column) for column in columns])
        self.problem = SelectionProblem(
            regular_rows(problem.data, columns) if self.plugs_in else problem.data,
            [column.column for column in columns],
            problem.kernel,
            problem.method,
            self.floors,
        )
        self.units = np.array(self.problem.units)

    def _floor(self, regular: RegularColumn) -> float:
        """A column whose flaws stay in the rows is smoothed at least as it would be alone."""
        keeps_point_masses = not self.plugs_in and len(regular.point_masses.values)
        if regular.dispersion == 1 and not keeps_point_masses:
            return regular.floor
        return self._alone(regular)

    def _alone(self, regular: RegularColumn) -> float:
        """A column's own bandwidth, widened as the normal reference is for this many columns."""
        column, d = regular.column, self.original.d
        alone = SelectionProblem(column.data, [column], GAUSSIAN, self.original.method)
        h, _ = gaussian_bandwidth(regular, alone)
        return (
            h if h <= regular.floor else h * normal_factor(GAUSSIAN, d, column.n) / alone.reference
        )

    @property
    def _has_rows_enough(self) -> bool:
        return self.problem.n >= MIN_ROWS_PER_COLUMN * self.problem.d

    @property
    def _scott(self) -> Floats:
        """Scott's rule, for a few rows."""
        spreads = np.array([column.statistics.sd for column in self.problem.columns]) / self.units
        return spreads.clip(max=_native.rules.MAX_TINY_SPREAD) * self.problem.n ** (
            -1 / (self.problem.d + 4)
        )

    @cached_property
    def subsample(self) -> Subsample:
        return Subsample(self.problem)

    @cached_property
    def bandwidths(self) -> Selection:
        problem = self.problem
        if self._has_rows_enough and _least_eigenvalue(problem.correlation) < COLLINEAR:
            self.name = "each column's own, as some are collinear"
            h = np.array([self._alone(column) for column in self.columns]) / self.units
        elif self.plugs_in:
            h = joint_plugin(problem)
        else:
            h = self.subsample.best_bandwidths(np.ones(problem.d), problem.floors)
        trust = _native.rules.ramp(problem.n, TINY_SAMPLE, SMALL_SAMPLE)
        h = h**trust * self._scott ** (1 - trust)
        # A rounding floor is left to `within_limits`, which names it.
        is_rounding = self.floors <= [column.floor for column in problem.columns]
        h = np.where(is_rounding & (h <= problem.floors), 0, np.maximum(h, problem.floors))
        found = Selection((h * self.units * problem.to_kernel).tolist(), self.name + self.note)
        return within_limits(problem, found)._replace(irregular=False)

    def matrix(self, tol: float) -> Floats:
        problem = self.problem
        if self.plugs_in:
            matrix = plugin_matrix(problem)
        else:
            variances, axes = np.linalg.eigh(problem.covariance)
            floors = np.sqrt(np.square(problem.floors) @ np.square(axes))
            h = self.subsample.best_bandwidths(np.sqrt(variances), floors, axes)
            # One column's outliers widen a whole principal axis, and so the other columns too.
            sd = np.array([column.statistics.sd for column in self.original.columns]) / self.units
            factor = axes * h
            factor *= np.minimum(sd / np.linalg.norm(factor, axis=1), 1)[:, None]
            matrix = factor @ factor.T
        # A hundredth more keeps rounding from putting the kernel under what a sketch resolves.
        resolved = 1.01 * np.array(self.original.data.narrowest(NORMAL, tol)) / self.units
        matrix = _at_least(matrix, problem.floors)
        widened = _at_least(matrix, resolved)
        if np.linalg.det(np.linalg.solve(matrix, widened)) > 1.01:
            self.note += ", raised to the least that the sketch resolves"
        return widened

    def tilt_of(self, covariance: Floats, limits: tuple[float, float]) -> float:
        """From 0, where a bandwidth for each column will do, to 1."""
        if not self._has_rows_enough or (least := _least_eigenvalue(covariance)) < COLLINEAR:
            return 0.0
        return 1 - _native.rules.ramp(least, *limits)

    def as_selection(self, matrix: Floats) -> Selection:
        matrix = matrix * np.outer(self.units, self.units)
        return Selection(np.sqrt(np.diag(matrix)).tolist(), self.name + self.note, matrix=matrix)


def _least_eigenvalue(covariance: Floats) -> float:
    """Of the correlations."""
    sd = np.sqrt(np.diag(covariance))
    return float(np.linalg.eigvalsh(covariance / sd / sd[:, None])[0])


def _at_least(matrix: Floats, floors: Floats) -> Floats:
    """Widen a kernel just in the directions where one with these bandwidths is wider."""
    factor = np.linalg.cholesky(matrix)
    directions, widths, _ = np.linalg.svd(np.linalg.solve(factor, np.diag(floors)))
    factor = factor @ (directions * np.maximum(widths, 1))
    return factor @ factor.T
