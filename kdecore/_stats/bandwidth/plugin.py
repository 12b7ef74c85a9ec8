"""Plug-in rules: the best bandwidth's formula, with the density's curvature estimated."""

import math

from kdecore._kernels.catalogue import Kernel, constants_of, normal_roughness
from kdecore._kernels.functions import NORMAL
from kdecore._stats.bandwidth.column import GAUSSIAN, OVERSMOOTHED, Column
from kdecore._stats.bandwidth.search import Function, largest_root

BOTEV_STAGES = 7


def best_bandwidth(column: Column, curvature: float, kernel: Kernel = GAUSSIAN) -> float:
    """The minimiser of the AMISE, given the integral of the squared derivative of its order."""
    return (constants_of(kernel).amise_constant / (column.n * curvature)) ** (
        1 / (2 * kernel.order + 1)
    )


def _pilot(column: Column, k: int, next_curvature: float) -> float:
    """The best pilot for the k-th curvature, given the one after it."""
    centre = abs(NORMAL.derivative(2 * k).centre)
    return (2 * centre / (column.n * next_curvature)) ** (1 / (2 * k + 3))


def two_stage_curvature(column: Column, k: int, scale: float) -> float:
    """Wand and Jones (1995), section 3.6: start two derivatives up, from a normal density."""
    top = k + 2
    estimate = normal_roughness(top) / scale ** (2 * top + 1)
    for stage in (k + 1, k):
        estimate = column.curvature(stage, _pilot(column, stage, estimate))
    return estimate


def direct_plugin(column: Column, kernel: Kernel = GAUSSIAN) -> float:
    """KernSmooth's dpik, for a kernel of any order."""
    return best_bandwidth(column, two_stage_curvature(column, kernel.order, column.scale), kernel)


def _sj_curvature(column: Column, k: int, g: float) -> float:
    return column.curvature(k, g) * column.n / (column.n - 1)


def _sj_third(column: Column) -> float:
    return _sj_curvature(column, 3, 1.23 * column.scale * column.n ** (-1 / 9))


def sheather_jones_direct(column: Column) -> float:
    """R's bw.SJ(method = "dpi")."""
    g = (2.394 / (column.n * _sj_third(column))) ** (1 / 7)
    return best_bandwidth(column, _sj_curvature(column, 2, g))


def _solve(column: Column, update: Function, start: float = 1.5, most: float = 4) -> float | None:
    """The largest root, from `start` oversmoothed bandwidths, going up to `most` if need be."""
    reference = OVERSMOOTHED * column.scale * column.n**-0.2
    return largest_root(update, start * reference, column.floor, most * reference)


def sheather_jones(column: Column) -> float | None:
    """Sheather and Jones (1991), solve-the-equation, with the constants of R's bw.SJ."""
    second = _sj_curvature(column, 2, 1.24 * column.scale * column.n ** (-1 / 7))
    ratio = 1.357 * (second / _sj_third(column)) ** (1 / 7)

    def update(h: float) -> float:
        return best_bandwidth(column, _sj_curvature(column, 2, ratio * h ** (5 / 7)))

    return _solve(column, update, most=30)


def _chained_curvature(column: Column, h: float) -> float:
    """Botev's chain: each stage's estimate sets the next pilot, starting from a Gaussian's h."""
    estimate = column.curvature(BOTEV_STAGES, math.sqrt(2) * h)
    for stage in range(BOTEV_STAGES - 1, 1, -1):
        adjusted = estimate * 3 / (1 + 2 ** (-stage - 0.5))
        estimate = column.curvature(stage, math.sqrt(2) * _pilot(column, stage, adjusted))
    return estimate


def improved_sheather_jones(column: Column) -> float | None:
    """Botev, Grotowski and Kroese (2010), on the whole line."""
    return _solve(column, lambda h: best_bandwidth(column, _chained_curvature(column, h)))


def _self_piloted(column: Column) -> Function:
    """The Gaussian-scale bandwidth that is best if the estimate at h has the true curvature."""
    bend = (
        constants_of(column.kernel).convolved_second_derivative
        if column.kernel.order == 2
        else None
    )
    if bend is None:
        return lambda h: best_bandwidth(column, column.curvature(2, math.sqrt(2) * h))

    def update(h: float) -> float:
        width = h * column.to_kernel
        return best_bandwidth(column, max(column.pairs.mean(bend, width) / width**4, 1e-100))

    return update


def plugin_step(column: Column) -> float:
    return _self_piloted(column)(GAUSSIAN.normal_reference * column.scale * column.n**-0.2)


def plugin_iterate(column: Column) -> float | None:
    """The root that iteration from the normal reference reaches."""
    return _solve(column, _self_piloted(column), GAUSSIAN.normal_reference / OVERSMOOTHED)


def plugin_solve(column: Column) -> float | None:
    return _solve(column, _self_piloted(column))
