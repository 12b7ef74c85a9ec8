"""Plug-in rules for one column. src/plugins.pxd has the formulas of those that "auto" uses.

R(k) is the integral of the square of the density's k-th derivative. A rule with no root gives 0.
"""

import math
from functools import partial

from kdecore import _native
from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.problem import OVERSMOOTHED, SelectionProblem


def best_bandwidth(n: float, roughness: float, kernel: Kernel = GAUSSIAN) -> float:
    """The minimiser of the AMISE, given R(the kernel's order)."""
    constants = constants_of(kernel)
    return (constants.amise_constant / (n * roughness)) ** (1 / (2 * constants.order + 1))


def direct_plugin(problem: SelectionProblem, scale: float | None = None) -> float:
    """KernSmooth's dpik, for the kernel in use, of any order."""
    roughness = problem.compiled.two_stage_roughness(problem.kernel.order, scale or problem.scale)
    return best_bandwidth(problem.n, roughness, problem.kernel)


def sheather_jones_direct(problem: SelectionProblem) -> float:
    """R's bw.SJ(method = "dpi")."""
    return problem.compiled.sheather_jones_direct(problem.scale)


def sheather_jones(problem: SelectionProblem) -> float:
    """R's bw.SJ."""
    return problem.compiled.sheather_jones(problem.scale, problem.floors.item())


def improved_sheather_jones(problem: SelectionProblem) -> float:
    return problem.compiled.improved_sheather_jones(problem.scale, problem.floors.item())


def _self_piloted(problem: SelectionProblem, h: float) -> float:
    """The Gaussian bandwidth that is best if the estimate at h has the true R(2)."""
    kernel = constants_of(problem.kernel)
    function = kernel.convolved_second_derivative if kernel.order == 2 else None
    if function is None:
        return best_bandwidth(problem.n, problem.compiled.roughness(2, math.sqrt(2) * h))
    width = h * problem.to_kernel
    roughness = problem.pairs.mean([function], [width]) / width**4
    return best_bandwidth(problem.n, max(roughness, _native.rules.MIN_ROUGHNESS))


def plugin_step(problem: SelectionProblem) -> float:
    return _self_piloted(problem, problem.reference * problem.scale)


def plugin_iterate(problem: SelectionProblem) -> float:
    """The root that iteration from the normal reference reaches."""
    return plugin_solve(problem, start=GAUSSIAN.normal_reference / OVERSMOOTHED)


def plugin_solve(problem: SelectionProblem, start: float = _native.rules.FIRST_TRIAL) -> float:
    """The largest root, sought from `start` oversmoothed bandwidths."""
    update = partial(_self_piloted, problem)
    return _native.rules.solve(update, problem.n, problem.scale, start, problem.floors.item())
