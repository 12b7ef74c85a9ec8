"""The table of rules, and the steps from a rule's name to its bandwidths."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kdecore._input.checks import check_choice
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth import crossval, guards, plugin
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN, ColumnFacts
from kdecore._stats.bandwidth.joint_plugin import MAX_PLUGIN_COLUMNS, joint_plugin, plugin_matrix
from kdecore._stats.bandwidth.problem import OVERSMOOTHED, Selection, SelectionProblem

R_IQR = 1.34  # IQR_OF_NORMAL as R's rules have it
MAX_CV_COLUMNS = 32  # each gradient takes a sum over all pairs for every column


def _or_dpi(problem: SelectionProblem) -> tuple[float, str]:
    return plugin.direct_plugin(problem), "dpi"


def _or_sj(problem: SelectionProblem) -> tuple[float, str]:
    h = plugin.sheather_jones(problem)
    return (guards.for_kernel(problem, h), "sj") if h else _or_dpi(problem)


class Rule(NamedTuple):
    """A rule's solvers. They answer in the problem's units, and for a Gaussian kernel."""

    one: Callable[[SelectionProblem], float | None] | None  # None: `several` serves for one too
    several: Callable[[SelectionProblem], Floats] | None = None
    max_columns: float = 1
    matrix: Callable[[SelectionProblem], Floats] | None = None
    own_kernel: bool = False  # `one` answers for the kernel in use instead
    guarded: bool = True  # if not, the formula's value is never altered
    # If `one` finds nothing: the rounding floor, where the rule may take it, or else the fallback.
    takes_floor: bool = False
    fallback: Callable[[SelectionProblem], tuple[float, str]] = _or_sj


def _thumb(formula: Callable[[ColumnFacts], float], **fields: Any) -> Rule:
    """The rule h = formula * n**-0.2, which keeps its ratio to the normal reference at any d."""

    def solver(problem: SelectionProblem) -> Floats:
        ratios = [formula(column) / GAUSSIAN.normal_reference for column in problem.columns]
        return np.array(ratios) / problem.units * problem.reference

    return Rule(None, solver, math.inf, guarded=False, **fields)


_JOINT_PLUGIN = (joint_plugin, MAX_PLUGIN_COLUMNS, plugin_matrix)
RULES = {
    "normal_reference": _thumb(
        lambda column: GAUSSIAN.normal_reference * column.scale(),
        matrix=lambda problem: problem.reference**2 * problem.covariance,
    ),
    "nrd0": _thumb(lambda column: 0.9 * column.scale(R_IQR)),  # Silverman (1986), equation 3.31
    "nrd": _thumb(lambda column: 1.06 * column.scale(R_IQR)),  # R's bw.nrd
    "oversmoothed": _thumb(lambda column: OVERSMOOTHED * column.statistics.sd),  # Terrell (1990)
    "plugin": Rule(plugin.direct_plugin, *_JOINT_PLUGIN, own_kernel=True),
    "dpi": Rule(plugin.direct_plugin, *_JOINT_PLUGIN, own_kernel=True),
    "sj": Rule(plugin.sheather_jones, *_JOINT_PLUGIN, fallback=_or_dpi),
    "sj-dpi": Rule(plugin.sheather_jones_direct, *_JOINT_PLUGIN),
    "isj": Rule(plugin.improved_sheather_jones),
    "plugin-step": Rule(plugin.plugin_step),
    "plugin-iterate": Rule(plugin.plugin_iterate, takes_floor=True),
    "plugin-solve": Rule(plugin.plugin_solve, takes_floor=True),
    "bcv": Rule(crossval.minimise_bcv, fallback=lambda p: (p.oversmoothed, "oversmoothed")),
    "ucv": Rule(crossval.minimise_ucv, crossval.joint_ucv, MAX_CV_COLUMNS, own_kernel=True),
    "ucv-untied": Rule(partial(crossval.minimise_ucv, name="ucv-untied"), own_kernel=True),
    "lcv": Rule(
        crossval.minimise_lcv, crossval.joint_lcv, MAX_CV_COLUMNS, own_kernel=True, takes_floor=True
    ),
}

_AMBIGUOUS = {
    "scott": "SciPy's is data.std(ddof=1) * n**-0.2, which you can pass as a number; "
    'statsmodels\' is "normal_reference"; KDEpy\'s is that with adjust=0.944; R\'s bw.nrd is "nrd"',
    "silverman": 'R\'s bw.nrd0 and statsmodels\' is "nrd0"; KDEpy\'s is "normal_reference"; '
    "SciPy's is 1.0592 * data.std(ddof=1) * n**-0.2, which you can pass as a number",
}


def rule_names(d: int = 1, as_matrix: bool = False) -> tuple[str, ...]:
    """The names that may be asked for."""
    if as_matrix:
        return ("auto", *[name for name, rule in RULES.items() if rule.matrix])
    return ("auto", *[name for name, rule in RULES.items() if d == 1 or rule.several])


def is_rule(bandwidth: Any, name: str) -> bool:
    """Whether a bandwidth, as the caller gave it, is this name in any case."""
    return isinstance(bandwidth, str) and bandwidth.lower() == name


def rule_name(rule: Any, choices: tuple[str, ...]) -> str:
    if isinstance(rule, str) and rule.lower() in _AMBIGUOUS:
        raise ValueError(
            f"{rule!r} names different formulas in different libraries. "
            f'{_AMBIGUOUS[rule.lower()]}. For the best fit, use "auto".'
        )
    if is_rule(rule, "adaptive"):
        raise ValueError(
            '"adaptive" has no single bandwidth. Pass it to KDE as the bandwidth, and see '
            "`local_bandwidth`."
        )
    return check_choice("The rule", rule, choices)


def apply_rule(problem: SelectionProblem, name: str, as_matrix: bool = False) -> Selection:
    """A named rule's bandwidths, with the guards that it takes."""
    if not RULES[name].guarded:
        return solve(problem, name, as_matrix)
    # A named rule keeps to its definition until point masses take up the middle half of the data.
    note = ""
    if not problem.column.statistics.rough_iqr:
        problem, note = guards.without_point_masses(problem)
    h, reason, irregular, matrix = guards.within_limits(problem, solve(problem, name, as_matrix))
    return Selection(h, reason + note, irregular or bool(note), matrix)


def solve(problem: SelectionProblem, name: str, as_matrix: bool = False) -> Selection:
    """A rule's bandwidths for the kernel in use, before any floor or ceiling."""
    rule, units = RULES[name], np.array(problem.units)
    if problem.d == 1 and rule.one:
        return _solve_one(problem, "dpi" if name == "plugin" else name)
    if rule.several is joint_plugin:  # the plug-ins differ only in one column
        name = "plugin"
    if problem.d > rule.max_columns:
        raise ValueError(
            f"Rule {name!r} takes at most {rule.max_columns} columns, not {problem.d}. "
            'Use "normal_reference".'
        )
    if as_matrix and rule.matrix:
        guards.require_independent(problem)
        matrix = rule.matrix(problem) * np.outer(units, units)
        return Selection(np.sqrt(np.diag(matrix)).tolist(), name, matrix=matrix)
    assert rule.several
    return Selection((rule.several(problem) * units * problem.to_kernel).tolist(), name)


def _solve_one(problem: SelectionProblem, name: str) -> Selection:
    rule, step, unit = RULES[name], problem.column.step, problem.unit
    if rule.one and (h := rule.one(problem)):
        return Selection([unit * (h if rule.own_kernel else guards.for_kernel(problem, h))], name)
    if step and rule.takes_floor:
        return Selection([0.0], name, irregular=True)
    h, instead = rule.fallback(problem)
    sought = "interior minimum" if name in crossval.CRITERIA else "root"
    above = f" above {FLOOR_STEPS} x the rounding step of {step:g}" if step else ""
    return Selection([unit * h], f"{instead}, as {name} has no {sought}{above}", irregular=True)
