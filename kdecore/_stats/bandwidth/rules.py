"""The rules for one column by name, with what happens on rounded data and when one fails."""

from collections.abc import Callable
from typing import Any

from kdecore._input.checks import check_choice
from kdecore._kernels.functions import NORMAL
from kdecore._kernels.tolerance import MAX_TOL
from kdecore._stats.bandwidth.column import FLOOR_STEPS, GAUSSIAN, MIN_SIZE, Choice, Column
from kdecore._stats.bandwidth.crossval import (
    maximise_likelihood,
    minimise_biased,
    minimise_unbiased,
    minimise_untied,
)
from kdecore._stats.bandwidth.plugin import (
    best_bandwidth,
    direct_plugin,
    improved_sheather_jones,
    plugin_iterate,
    plugin_solve,
    plugin_step,
    sheather_jones,
    sheather_jones_direct,
    two_stage_curvature,
)
from kdecore._stats.bandwidth.rule_of_thumb import normal_reference, nrd, nrd0, oversmoothed

# Never altered, and in the data's units.
THUMB_RULES = {
    "normal_reference": normal_reference,
    "nrd0": nrd0,
    "nrd": nrd,
    "oversmoothed": oversmoothed,
}
# These answer for a Gaussian kernel, in the column's units, or None.
GAUSSIAN_RULES: dict[str, Callable[[Column], float | None]] = {
    "sj": sheather_jones,
    "sj-dpi": sheather_jones_direct,
    "isj": improved_sheather_jones,
    "plugin-step": plugin_step,
    "plugin-iterate": plugin_iterate,
    "plugin-solve": plugin_solve,
    "bcv": minimise_biased,
}
# These answer for the kernel in use.
KERNEL_RULES: dict[str, Callable[[Column], float | None]] = {
    "dpi": lambda column: direct_plugin(column, column.kernel),
    "ucv": minimise_unbiased,
    "ucv-untied": minimise_untied,
    "lcv": maximise_likelihood,
}
RULES = ("auto", *THUMB_RULES, *GAUSSIAN_RULES, *KERNEL_RULES)

_AMBIGUOUS = {
    "scott": "SciPy's is data.std(ddof=1) * n**-0.2, which you can pass as a number; "
    'statsmodels\' is "normal_reference"; KDEpy\'s is that with adjust=0.944; R\'s bw.nrd is "nrd"',
    "silverman": 'R\'s bw.nrd0 and statsmodels\' is "nrd0"; KDEpy\'s is "normal_reference"; '
    "SciPy's is 1.0592 * data.std(ddof=1) * n**-0.2, which you can pass as a number",
}


def rule_name(rule: Any, choices: tuple[str, ...] = RULES) -> str:
    if isinstance(rule, str) and rule.lower() in _AMBIGUOUS:
        raise ValueError(
            f"{rule!r} names different formulas in different libraries. "
            f'{_AMBIGUOUS[rule.lower()]}. For the best fit, use "auto".'
        )
    return check_choice("The rule", rule, choices)


def choose(column: Column, rule: str) -> Choice:
    """The rule's bandwidth for the column's kernel, in the data's units."""
    if rule in THUMB_RULES:
        return Choice(THUMB_RULES[rule](column) * column.to_kernel, rule)
    rest, note = without_atoms(column, rule)
    h, reason, irregular = _automatic(rest) if rule == "auto" else _named(rest, rule)
    h = min(h, rest.flat * rest.to_kernel)
    if h <= rest.kernel_floor and rest.step:
        h, irregular = rest.kernel_floor, True
        reason += (
            f", raised to {h * rest.unit / rest.step:.2g} x the rounding step of {rest.step:g}"
        )
    return Choice(h * rest.unit, reason + note, rule != "auto" and (irregular or bool(note)))


def without_atoms(column: Column, rule: str) -> tuple[Column, str]:
    """An atom has no density. A named rule keeps to its definition until atoms are most rows."""
    if column.resolution == 0 or (rule != "auto" and column.statistics.rough_iqr):
        return column, ""
    if not len(column.atoms):
        return column, ""
    others = column.data.without(column.atoms)
    if others.n_eff < MIN_SIZE:
        return column, ""
    rest = Column(others, column.kernel, column.method, column.resolution)
    share = 1 - others.total / column.data.total
    places = " and ".join(f"{atom:g}" for atom in column.atoms)
    places = places if len(column.atoms) < 5 else f"{len(column.atoms)} values"
    return rest, f", leaving out the {share:.0%} of the data at {places}"


def _convert(column: Column, h: float) -> float:
    """From a Gaussian's bandwidth to the kernel's."""
    kernel = column.kernel
    if kernel.order == 2:
        return h * column.to_kernel
    # Higher orders depend on a higher derivative. Its pilots start from the normal density that
    # has as much detail as h found.
    scale = h * column.n**0.2 / GAUSSIAN.normal_reference
    curvature = two_stage_curvature(column, kernel.order, scale)
    return best_bandwidth(column, curvature, kernel)


def _last_resort(column: Column) -> Choice:
    return Choice(direct_plugin(column, column.kernel), "dpi")


def _automatic(column: Column) -> Choice:
    """The smaller of two plug-ins: sj is steadier on small samples, isj sees finer detail."""
    found = [(h, name) for name in ("sj", "isj") if (h := GAUSSIAN_RULES[name](column))]
    if not found:
        return _last_resort(column)
    h, name = min(found)
    if (
        name == "sj"
        and len(found) == 1
        and column.data.narrowest(NORMAL, MAX_TOL)[0]
        and not column.step
    ):
        name = "sj, as isj has no root that the sketch resolves"
    return Choice(_convert(column, h), name)


def _named(column: Column, rule: str) -> Choice:
    if rule in KERNEL_RULES:
        if h := KERNEL_RULES[rule](column):
            return Choice(h, rule)
    elif h := GAUSSIAN_RULES[rule](column):
        return Choice(_convert(column, h), rule)

    sought = "interior minimum" if "cv" in rule else "root"
    above = f" above {FLOOR_STEPS} x the rounding step of {column.step:g}" if column.step else ""
    if rule == "bcv":
        instead = Choice(column.widest * column.to_kernel, "oversmoothed")
    elif column.step and rule not in ("sj", "isj", "ucv", "ucv-untied"):
        return Choice(0.0, rule, True)  # takes the floor
    elif rule != "sj" and (h := sheather_jones(column)):
        instead = Choice(_convert(column, h), "sj")
    else:
        instead = _last_resort(column)
    return Choice(instead.h, f"{instead.reason}, as {rule} has no {sought}{above}", True)
