"""What is done to the data before a rule sees them, and to its answer afterwards."""

import numpy as np

from kdecore._input.axes import column_labels
from kdecore._stats.bandwidth.column import MIN_SIZE
from kdecore._stats.bandwidth.plugin import direct_plugin
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem, pose

COLLINEAR = 1e-10  # an eigenvalue of the correlations that is only rounding
MAX_LISTED = 4  # point masses that a reason names one by one


def require_independent(problem: SelectionProblem) -> None:
    variances, directions = np.linalg.eigh(problem.correlation)
    if variances[0] < COLLINEAR:
        names = column_labels(problem.data.axes, np.abs(directions[:, 0]) > 1e-4)
        raise ValueError(
            f"The values in {names} are collinear, so no rule can find a bandwidth matrix. "
            "Drop one of them, or use a bandwidth for each column."
        )


def without_point_masses(problem: SelectionProblem) -> tuple[SelectionProblem, str]:
    """The problem less its point masses, which have no density, and a note on them.

    They are set aside only from a single column.
    """
    column = problem.column
    if problem.d > 1 or column.resolution == 0 or not len(values := column.point_masses):
        return problem, ""
    rest = problem.data.without(values)
    if rest.n_eff < MIN_SIZE:
        return problem, ""
    places = " and ".join(f"{value:g}" for value in values)
    places = places if len(values) <= MAX_LISTED else f"{len(values)} values"
    note = f", leaving out the {1 - rest.total / problem.data.total:.0%} of the data at {places}"
    return pose(rest, problem.kernel, problem.method, [column.resolution]), note


def for_kernel(problem: SelectionProblem, h: float) -> float:
    """From one column's Gaussian bandwidth to the kernel's."""
    if problem.kernel.order == 2:
        return h * problem.to_kernel
    # Higher orders depend on a higher derivative. Its pilots start from the normal density that
    # has as much detail as h found.
    return direct_plugin(problem, scale=h / problem.reference)


def rounding_note(h: float, step: float) -> str:
    return f", raised to {h / step:.2g} x the rounding step of {step:g}"


def within_limits(problem: SelectionProblem, found: Selection) -> Selection:
    """Hold each bandwidth between its column's rounding floor and flat ceiling."""
    widths, notes, several = [], "", problem.d > 1
    for column, unit, h in zip(problem.columns, problem.units, found.h, strict=True):
        floor = column.floor * problem.to_kernel if several else column.kernel_floor(problem.kernel)
        h = min(h, column.flat * problem.to_kernel)
        if h <= floor and column.step:
            h = floor
            notes += rounding_note(h, column.step)
            notes += f" in {column.label}" if several else ""
        elif h <= floor and several:
            h = problem.reference * problem.to_kernel * unit
            notes += f", with no interior minimum in {column.label}"
        widths.append(h)
    if found.matrix is not None:
        np.fill_diagonal(found.matrix, np.square(widths))
    return Selection(widths, found.reason + notes, found.irregular or bool(notes), found.matrix)
