"""The default, "auto", for one column. It never warns. src/automatic.pxd has the rule itself."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.boundary import OPEN
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._kernels.catalogue import Kernel
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN
from kdecore._stats.bandwidth.compiled import compiled_tools
from kdecore._stats.bandwidth.guards import for_kernel, rounding_note
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem
from kdecore._stats.bandwidth.regular import RegularColumn, regularise
lazy from kdecore._data.groups import Packed, short_groups

TINY_SAMPLE, SMALL_SAMPLE = _native.rules.TINY_SAMPLE, _native.rules.SMALL_SAMPLE
AT_FLOOR = 1 + 1e-9  # times a floor: a bandwidth no wider is the floor, but for rounding
PLAIN_RULE_COST = 2e4  # rough nanoseconds for one short column
BASES = (
    "sj",
    "isj",
    "sj, widened for absolute error",
    "isj, widened for absolute error",
    "least absolute error",
)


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
    if h <= floor * AT_FLOOR:
        h = floor
        if column.step and math.isclose(regular.floor, column.floor, rel_tol=0.01):
            reason += rounding_note(h, column.step)
        elif column.domain.transform and not regular.note:
            reason += ", raised so that the rounding does not show"
    return Selection([h], reason + regular.note)


def gaussian_bandwidth(regular: RegularColumn, problem: SelectionProblem) -> tuple[float, str]:
    """In the data's units, with the reason for it."""
    column = regular.column
    (resolved,) = column.data.narrowest(NORMAL, MAX_TOL)
    h, basis, scott_share = problem.compiled.choose_default(
        problem.scale, column.statistics.sd, regular.floor, resolved, regular.dispersion
    )
    return h, _reason(basis, scott_share)


def _reason(basis: int, scott_share: float) -> str:
    if scott_share == 1:
        return "Scott's rule, for so few rows"
    return f"{BASES[basis]} and Scott's rule" if scott_share else BASES[basis]


def automatic_if_plain(data: Dataset, domain: Domain, kernel: Kernel) -> Selection | None:
    """As `automatic`, in one compiled call, for a short column that needs no `regularise`."""
    if data.bounded or kernel.order > 2 or (values := data.plain_values()) is None:
        return None
    # A transform makes a rounding step uneven.
    if (found := compiled_tools().choose_for_plain(values, not domain.transform)) is None:
        return None
    gaussian_h, basis, scott_share, step = found
    h, reason = gaussian_h * from_gaussian(kernel), _reason(basis, scott_share)
    if gaussian_h <= FLOOR_STEPS * step * AT_FLOOR:
        reason += rounding_note(h, step)
    return Selection([h], reason)


def automatic_for_groups(packed: Packed, domain: Domain, kernel: Kernel, runner: Runner) -> Floats:
    """As `automatic_if_plain`, for each group, with NaN for those that are not plain."""
    starts, groups = packed.starts, short_groups(packed)
    h = np.full(len(starts) - 1, np.nan)
    if domain.boundary != OPEN or kernel.order > 2 or packed.weights is not None or not len(groups):
        return h
    values, tools, ends = packed.values.copy(), compiled_tools(), starts.tolist()

    def work(some: slice) -> None:
        for i in groups[some].tolist():
            values[ends[i] : ends[i + 1]].sort()
        tools.choose_for_groups(values, starts, groups[some], not domain.transform, h)

    runner.map(work, len(groups), PLAIN_RULE_COST)
    return h * from_gaussian(kernel)


def from_gaussian(kernel: Kernel) -> float:
    """The factor from a Gaussian's bandwidth to that of another kernel of order 2."""
    return kernel.normal_reference / GAUSSIAN.normal_reference
