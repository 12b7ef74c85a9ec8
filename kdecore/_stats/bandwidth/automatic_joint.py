"""The default, "auto", for several columns. It never warns."""

from __future__ import annotations

from kdecore._stats.bandwidth.guards import within_limits
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem
from kdecore._stats.bandwidth.rules import solve

MAX_LATTICE_COLUMNS = 3  # the most for which the plug-in's cost is linear in the rows


def automatic_jointly(problem: SelectionProblem, as_matrix: bool = False) -> Selection:
    if problem.d <= MAX_LATTICE_COLUMNS:
        found = solve(problem, "plugin", as_matrix)
    else:
        reason = f"normal_reference, as {problem.d} columns are too many to plug in"
        found = solve(problem, "normal_reference", as_matrix)._replace(reason=reason)
    return within_limits(problem, found)._replace(irregular=False)
