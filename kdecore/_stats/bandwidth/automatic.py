"""The default, "auto": a policy over the rules and the guards, which never warns."""

from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._stats.bandwidth.guards import for_kernel, within_limits, without_point_masses
from kdecore._stats.bandwidth.plugin import improved_sheather_jones, sheather_jones
from kdecore._stats.bandwidth.problem import Selection, SelectionProblem
from kdecore._stats.bandwidth.rules import solve

MAX_LATTICE_COLUMNS = 3  # the most for which the plug-in's cost is linear in the rows


def automatic(problem: SelectionProblem, as_matrix: bool = False) -> Selection:
    problem, note = without_point_masses(problem)
    if problem.d == 1:
        found = _smaller_plugin(problem)
    elif problem.d <= MAX_LATTICE_COLUMNS:
        found = solve(problem, "plugin", as_matrix)
    else:
        reason = f"normal_reference, as {problem.d} columns are too many to plug in"
        found = solve(problem, "normal_reference", as_matrix)._replace(reason=reason)
    h, reason, _, matrix = within_limits(problem, found)
    return Selection(h, reason + note, matrix=matrix)


def _smaller_plugin(problem: SelectionProblem) -> Selection:
    """The smaller of two plug-ins: sj is steadier on small samples, isj sees finer detail."""
    sj, isj = sheather_jones(problem), improved_sheather_jones(problem)
    found = [(h, name) for h, name in ((sj, "sj"), (isj, "isj")) if h]
    if not found:
        return solve(problem, "dpi")
    h, reason = min(found)
    if not isj and not problem.column.step and problem.data.narrowest(NORMAL, MAX_TOL)[0]:
        reason = "sj, as isj has no root that the sketch resolves"
    return Selection([for_kernel(problem, h) * problem.unit], reason)
