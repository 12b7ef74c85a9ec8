"""From data to an adaptive estimate, and the words that say what was found."""

import math
from collections.abc import Sequence

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._density.adaptive import AdaptiveFit, adaptive_estimate
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._density.spline import Spline
from kdecore._input.axes import Axis, column_label
from kdecore._native.arrays import Floats
from kdecore._stats.adaptive.cells import Ends
from kdecore._stats.adaptive.coefficients import coefficients_of, make_axis, padded
from kdecore._stats.adaptive.column import Column, read_column
from kdecore._stats.adaptive.line import fit_line
from kdecore._stats.adaptive.margins import mean_heights, rake
from kdecore._stats.adaptive.plane import fit_plane
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.problem import facts_of_columns

MAX_COLUMNS = 2
MAX_LISTED = 4  # point masses that the reason names one by one


def fit_adaptive(
    data: Dataset,
    domains: Sequence[Domain],
    settings: SumSettings,
    resolutions: list[float | None],
    adjust: float,
) -> tuple[KernelEstimate, str]:
    require_adaptable(data.d, settings)
    columns = [
        read_column(facts, keep_point_masses=data.d == 1)
        for facts in facts_of_columns(data, resolutions, domains)
    ]
    if data.d == 1:
        fit, ends = _one_column(columns[0], adjust, resolutions)
    else:
        fit, ends = _two_columns(data, columns, adjust, resolutions)
    reason = "adaptive" + (f", times {adjust:g}" if adjust != 1 else "")
    reason += _describe_point_masses(fit, data.axes[0])
    for j, (column, pair) in enumerate(zip(columns, ends, strict=True)):
        if found := _describe_ends(column, pair, data.axes[j]):
            reason += found + (f" in {column_label(data.axes, j)}" if data.d > 1 else "")
    return adaptive_estimate(data, domains, settings, fit), reason


def require_adaptable(d: int, settings: SumSettings) -> None:
    if d > MAX_COLUMNS:
        raise ValueError(
            f'"adaptive" is for one or two columns, and the data have {d}. '
            'Pass fewer columns, or use "auto".'
        )
    if (kernel := settings.kernel) != GAUSSIAN:
        raise ValueError(
            f'"adaptive" has its own windows, and takes no {kernel.name} kernel of order '
            f'{kernel.order}. Leave the kernel out, or use "auto".'
        )
    if settings.method != "auto":
        raise ValueError(
            f'"adaptive" is no sum of kernels, and takes no method="{settings.method}". '
            'Leave the method out, or use "auto".'
        )


def _one_column(
    column: Column, adjust: float, resolutions: list[float | None]
) -> tuple[AdaptiveFit, list[Ends]]:
    line, boundary = fit_line(column, adjust), column.domain.boundary
    axis = make_axis(line.edges, line.heights, boundary, line.ends, column.n)
    coefficients = coefficients_of(line.edges, line.heights, boundary, line.ends)
    logs = padded(line.log_bandwidths, line.edges, axis)
    leverages = padded(line.leverages, line.edges, axis) * column.facts.n
    fit = AdaptiveFit(
        (axis,), coefficients, logs[None], leverages, resolutions, column.point_masses
    )
    return fit, [line.ends if column.point_masses.rest else (boundary.low, boundary.high)]


def _two_columns(
    data: Dataset, columns: list[Column], adjust: float, resolutions: list[float | None]
) -> tuple[AdaptiveFit, list[Ends]]:
    alone = [_one_column(column, adjust, [None]) for column in columns]
    margins = [Spline(fit.axes, fit.coefficients, data.runner) for fit, _ in alone]
    ends = [pair for _, (pair,) in alone]
    edges, heights, leverages, log_bandwidths = fit_plane(data, columns, ends, adjust)
    tables, axes, shares = [leverages * data.n_eff, *log_bandwidths], [], []
    for j, column in enumerate(columns):  # each turn leaves the other axis first
        boundary, marginal = column.domain.boundary, mean_heights(margins[j], edges[j])
        axis = make_axis(edges[j], marginal, boundary, ends[j], column.n)
        shares.append(coefficients_of(edges[j], marginal, boundary, ends[j]) * axis.areas)
        heights = coefficients_of(edges[j], heights, boundary, ends[j]).T
        tables = [padded(table, edges[j], axis).T for table in tables]
        axes.append(axis)
    heights = rake(heights, [axis.areas for axis in axes], shares)
    return AdaptiveFit(tuple(axes), heights, np.array(tables[1:]), tables[0], resolutions), ends


def _in_words(values: Floats, axis: Axis) -> str:
    shown = axis.decode(values)
    return " and ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in shown)


def _describe_point_masses(fit: AdaptiveFit, axis: Axis) -> str:
    values, shares = fit.point_masses
    if not len(values):
        return ""
    places = _in_words(values, axis) if len(values) <= MAX_LISTED else f"{len(values)} values"
    return f", {100 * shares.sum():.3g}% in point masses at {places}"


def _describe_ends(column: Column, ends: Ends, axis: Axis) -> str:
    given = column.domain.boundary[:2]
    found = [
        end for end, bound in zip(ends, given, strict=True) if math.isinf(bound) > math.isinf(end)
    ]
    if not found:
        return ""
    noun = "an end" if len(found) == 1 else "ends"
    return f", {noun} found at {_in_words(column.domain.inverse(np.array(found)), axis)}"
