"""The default, "auto", for one column. It never warns."""

from __future__ import annotations

import math

from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._stats.bandwidth.absolute_error import best_absolute_error
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.dispersion import ramp
from kdecore._stats.bandwidth.guards import for_kernel
from kdecore._stats.bandwidth.plugin import (
    best_bandwidth,
    improved_sheather_jones,
    sheather_jones,
    two_stage_roughness,
)
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem
from kdecore._stats.bandwidth.regular import RegularColumn, regularise

PLAIN_DETAIL = 0.8  # of the two-stage plug-in's bandwidth: anything narrower needs evidence
FIRST_SEARCH = 1 / 16  # of the same: a plug-in with no root above it has met a pole or clusters
DETAIL_IN_REPEATS = 0.7  # of the same: the least when rows repeat, as their n is then only rough
TINY_SAMPLE, SMALL_SAMPLE = 10, 30  # up to the first, Scott's rule; from the second, a plug-in
MAX_TINY_SPREAD = 30  # robust scales: beyond this, a standard deviation is one outlier's alone


def automatic(problem: SelectionProblem) -> Selection:
    """For the kernel in use."""
    regular = regularise(problem.column)
    column, kernel = regular.column, problem.kernel
    if column is not problem.column:
        problem = SelectionProblem(column.data, [column], kernel, problem.method)
    h, reason = gaussian_bandwidth(regular, problem)
    widening = column.kernel_floor(kernel) / column.floor
    floor = regular.floor * widening
    h = min(for_kernel(problem, h / problem.unit) * problem.unit, column.flat * problem.to_kernel)
    if h <= floor * (1 + 1e-9):
        h = floor
        if column.step and math.isclose(regular.floor, column.floor, rel_tol=0.01):
            reason += f", raised to {h / column.step:.2g} x the rounding step of {column.step:g}"
        elif column.domain.transform and not regular.note:
            reason += ", raised so that the rounding does not show"
    return Selection([h], reason + regular.note)


def gaussian_bandwidth(regular: RegularColumn, problem: SelectionProblem) -> tuple[float, str]:
    """The best for squared error, unless that is clearly too narrow for absolute error."""
    column, unit = regular.column, problem.unit
    roughness = two_stage_roughness(problem, 2, problem.scale)
    direct = min(best_bandwidth(problem.n, roughness, GAUSSIAN) * unit, column.flat)
    floor = max(regular.floor, DETAIL_IN_REPEATS * direct * (1 - 1 / regular.dispersion))
    lowest = max(floor, FIRST_SEARCH * direct)
    h, reason = _smaller_plugin(problem, lowest)
    if h < PLAIN_DETAIL * direct:
        floor = max(floor, column.data.narrowest(NORMAL, MAX_TOL)[0])
        best, narrowest = best_absolute_error(column, 2 * direct, h, floor)
        if h <= lowest and best < lowest:  # clusters, or a pole
            h, reason = _smaller_plugin(problem, narrowest)
            lowest = narrowest
        if h <= lowest and lowest > regular.floor:  # squared error would go narrower without end
            h, reason = best, "least absolute error"
        elif h < narrowest:
            h, reason = narrowest, f"{reason}, widened for absolute error"
    if (share := 1 - ramp(problem.n, TINY_SAMPLE, SMALL_SAMPLE)) > 0:
        scott = min(column.statistics.sd, MAX_TINY_SPREAD * unit) * problem.n**-0.2
        h = h ** (1 - share) * scott**share
        reason = "Scott's rule, for so few rows" if share == 1 else f"{reason} and Scott's rule"
    return max(h, regular.floor), reason


def _smaller_plugin(problem: SelectionProblem, lowest: float) -> tuple[float, str]:
    """sj is steadier on small samples, and isj sees finer detail. No root counts as `lowest`."""
    floor, unit = lowest / problem.unit, problem.unit
    roots = {"sj": sheather_jones(problem, floor), "isj": improved_sheather_jones(problem, floor)}
    return min((root * unit if root else lowest, name) for name, root in roots.items())
