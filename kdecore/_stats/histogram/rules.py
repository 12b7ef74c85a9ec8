"""Rules for a histogram's bins."""

import math
from collections.abc import Callable

import numpy as np

from kdecore._data.statistics import IQR_OF_NORMAL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN, ColumnFacts
from kdecore._stats.bandwidth.problem import SelectionProblem
from kdecore._stats.bandwidth.regular import regularise

NORMAL_REFERENCE = (24 * math.sqrt(math.pi)) ** (1 / 3)  # (6 / R(f'))**(1 / 3) for a normal f
OVERSMOOTHED_WIDTH = 3.729  # times sd * n**(-1 / 3): the widest best bin for that variance
MAX_EVEN_BINS = 2**16  # past this many, or past one a row, each empty stretch becomes one bin
TRIAL_WIDTHS = 96  # about 4% apart
MAX_DOUBLINGS = 2100  # of a width: from the least number in float64 to the greatest


def _normal_reference(column: ColumnFacts) -> float:
    return NORMAL_REFERENCE * column.scale() * column.n ** (-1 / 3)


def _freedman_diaconis(column: ColumnFacts) -> float:
    iqr = column.statistics.iqr or IQR_OF_NORMAL * column.statistics.sd
    return 2 * iqr * column.n ** (-1 / 3)


def _plugin(column: ColumnFacts) -> float:
    """KernSmooth's dpih: the width that minimises a histogram's AMISE."""
    problem = SelectionProblem(column.data, [column], GAUSSIAN, "auto")
    roughness = problem.compiled.two_stage_roughness(1, problem.scale)
    return problem.unit * (6 / (problem.n * roughness)) ** (1 / 3)


def _cross_validated(column: ColumnFacts) -> float:
    """Rudemo (1982). On long data, trial edges lie on those of cells, so the counts are exact."""
    data, points = column.data, column.statistics.points
    x, quantum, origin = points.x[0], column.step, _origin(column, None)
    if not column.step and column.statistics.cell_width > 1e-9 * column.rough_scale:
        quantum = column.statistics.cell_width
        origin -= origin % quantum
    widest = OVERSMOOTHED_WIDTH * column.capped_sd * column.n ** (-1 / 3)
    widths = widest * np.geomspace(1 / 24, 1.5, TRIAL_WIDTHS)
    widths = np.unique(np.maximum(np.rint(widths / quantum), 1)) * quantum if quantum else widths
    totals = np.append(0, np.cumsum(points.masses)) / data.total

    def criterion(width: float) -> float:
        bins = np.floor((x - math.fmod(origin, width)) / width)
        ends = np.flatnonzero(np.concatenate([[True], bins[1:] != bins[:-1], [True]]))
        return (2 - (column.n + 1) * np.square(np.diff(totals[ends])).sum()) / width

    return min(widths.tolist(), key=criterion)


BIN_RULES: dict[str, Callable[[ColumnFacts], float]] = {
    "auto": _plugin,
    "normal_reference": _normal_reference,
    "scott": lambda column: NORMAL_REFERENCE * column.statistics.plain_sd * column.n ** (-1 / 3),
    "fd": _freedman_diaconis,
    "dpih": _plugin,
    "cv": _cross_validated,
}


def _origin(column: ColumnFacts, low: float | None) -> float:
    """The first edge. On rounded data it lies halfway between two possible values."""
    low = column.data.scan()[0][0] if low is None else low
    if not column.step:
        return low
    ties, anchor = column.statistics.ties, float(column.data.subsample()[0, 0])
    if ties is not None and ties.single.any():
        anchor = ties.values[(ties.counts * ties.single).argmax()]
    anchor += column.step / 2
    return anchor + math.floor((low - anchor) / column.step) * column.step


def _with_fine_step(column: ColumnFacts) -> ColumnFacts:
    """Rounding too fine for a long column's cells to show is found in the rows near its median."""
    if column.step or column.resolution == 0 or not (near := column.statistics.near_median()):
        return column
    return ColumnFacts(column.data, resolution=ColumnFacts(near).step)


def _exact_spacing(column: ColumnFacts, step: float) -> float:
    """A spacing of heaps that was found to within a cell, from as many of them as there are."""
    gaps = column.statistics.heaps.values - column.statistics.heaps.values[0]
    steps = np.rint(gaps / step)
    on_grid = np.abs(gaps / step - steps) < 0.1
    return float(gaps[on_grid] @ steps[on_grid] / max(steps[on_grid] @ steps[on_grid], 1)) or step


def edges_by_rule(
    column: ColumnFacts, rule: str, ends: tuple[float | None, float | None], d: int, max_bins: int
) -> Floats:
    """At most `max_bins` bins for one of d columns, from the data's ends or those given."""
    seen = column  # by the rule
    if rule == "auto":
        regular = regularise(column)
        seen = regular.column
        if regular.heap_step:  # each bin then holds the same number of heaps
            column = ColumnFacts(column.data, resolution=_exact_spacing(column, regular.heap_step))
    width = BIN_RULES[rule](seen) * seen.n ** (1 / 3 - 1 / (2 + d))
    column = _with_fine_step(column)
    low = _origin(column, ends[0])
    high = column.data.scan()[1][0] if ends[1] is None else ends[1]
    grain = column.data.edge_grain
    quantum = max(column.step, grain)
    low -= low % grain if grain and not column.step else 0
    span = math.ceil((high - low) / quantum) * quantum if quantum else high - low
    for _ in range(MAX_DOUBLINGS):
        width = min(width, max(span, quantum))  # which is wide enough for a single bin
        if ends[1] is not None:
            width = (high - low) / math.ceil((high - low) / width - 1e-9)
        if quantum:
            width = max(round(width / quantum), 1) * quantum
        found = _cover(column, low, high, width, max_bins)
        if ends[1] is not None:  # the last bin ends with the range, or with its last whole step
            end = low + math.ceil((high - low) / column.step) * column.step if column.step else high
            found = np.append(found[(found < end - width / 2) | (found == low)], end)
        if grain:  # the last bin is closed, so it stops just short of the next cell
            end = max(-(-found[-1] // grain), high // grain + (ends[1] is None)) * grain
            found = np.append(np.unique(found[:-1] // grain) * grain, np.nextafter(end, -np.inf))
        if len(found) <= max_bins + 1:
            return found
        width *= 2
    raise RuntimeError(f"No width gives {column.label} few enough bins. Pass a number of bins.")


def _cover(column: ColumnFacts, low: float, high: float, width: float, max_bins: int) -> Floats:
    count = max(math.ceil(min((high - low) / width, 1e300) - 1e-9), 1)
    if count <= min(max_bins, MAX_EVEN_BINS):
        found = low + width * np.arange(count + 1.0)
    else:
        x = column.statistics.points.x[0]
        if column.statistics.cell_width:
            cells = column.data.moment_bins(width)
            x = np.concatenate([cells.edges, cells.edges + cells.step])
        # Measured from among the data, so that an outlier at the low end costs no digits.
        start = column.statistics.median
        start -= math.fmod(start - low, width) if count < 2**40 else 0
        bins = np.unique(np.floor((x[(x >= low) & (x <= high)] - start) / width))
        inner = start + width * np.union1d(bins, bins + 1)
        inner = inner[(inner > low + width / 2) & (inner < high)]
        found = np.concatenate([[low], inner, [min(inner.max(initial=low) + width, high + width)]])
    found[-1] = max(found[-1], high)
    return np.unique(found)
