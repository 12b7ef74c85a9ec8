"""From a histogram's `bins` and `range` to its edges."""

import math
from typing import Any

import numpy as np

from kdecore._data.counts import BinEdges
from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE
from kdecore._input.arguments import is_vectors_by_name, pair_per_column, per_column
from kdecore._input.axes import Axis, column_names
from kdecore._input.checks import check_choice, check_int, check_number, is_sequence
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import ColumnFacts
from kdecore._stats.bandwidth.select import read_resolution
from kdecore._stats.histogram.rules import BIN_RULES, edges_by_rule

MAX_BINS = 2**26  # 512 MiB a thread
MAX_HISTOGRAM_AXES = 10


def read_bins(data: Dataset, bins: Any, given_range: Any, resolution: Any) -> list[BinEdges]:
    d, axes = data.d, data.axes
    if d > MAX_HISTOGRAM_AXES:
        raise ValueError(
            f"A histogram has at most {MAX_HISTOGRAM_AXES} axes, and the data have {d:,} columns. "
            "Pass fewer. If each row is a variable, transpose the data."
        )
    names = column_names(axes)
    if is_vectors_by_name(bins, names) or (is_sequence(bins) and len(bins) == d):
        each = per_column("bins", bins, names, "auto")
    else:
        each = [bins] * d
    steps = read_resolution(resolution, data, [WHOLE_LINE] * d)
    max_bins = max(int(data.n_samples ** (1 / d) + 1e-9), 1)
    max_bins = min(max_bins, int(MAX_BINS ** (1 / d)) - 1)
    given = [choice for choice in each if not isinstance(choice, str)]
    sizes = [len(c) - 1 if is_sequence(c) else check_int("bins", c, 1) for c in given]
    _require_few(sizes)
    found = []
    for j, pair in enumerate(pair_per_column("range", given_range, names)):
        column, choice = data.columns([j]), each[j]
        low, high = (_read_end(axes[j], end) for end in pair)
        if isinstance(choice, str):
            rule = check_choice("bins", choice, BIN_RULES)
            facts = ColumnFacts(data, j, steps[j], "bins")
            _ends(column, low, high, pair)
            found.append(edges_by_rule(facts, rule, (low, high), d, max_bins))
        elif is_sequence(choice):
            found.append(_read_edges(axes[j].encode(choice, "bins")))
        else:
            ends = _ends(column, low, high, pair)
            found.append(_read_edges(_even(column, int(choice), *ends, pair)))
    _require_few([len(edges) - 1 for edges in found])
    return [BinEdges(edges) for edges in found]


def _require_few(sizes: list[int]) -> None:
    check_int("The number of bins", max(math.prod(sizes), 1), 1, MAX_BINS)
    # Each axis also has a bin for the rows outside its edges.
    check_int("The number of cells", math.prod(size + 1 for size in sizes), 0, 4 * MAX_BINS)


def _read_end(axis: Axis, end: Any) -> float | None:
    return None if end is None else check_number("range", axis.encode(end, "range"), -1e307, 1e307)


def _ends(column: Dataset, low: Any, high: Any, given: tuple[Any, Any]) -> tuple[float, float]:
    low = column.scan()[0][0] if low is None else low
    high = column.scan()[1][0] if high is None else high
    if low == high and all(end is None for end in given):
        return low - 0.5, high + 0.5  # as NumPy does
    if not low < high:
        raise ValueError(f"range is {given!r}. Pass a high end that is above the low end.")
    return low, high


def _even(column: Dataset, size: int, low: float, high: float, given: tuple[Any, Any]) -> Floats:
    if all(end is None for end in given):
        return column.even_edges(low, high, size)
    return np.linspace(low, high, size + 1)


def _read_edges(values: Any) -> Floats:
    edges = np.array(values, dtype=float)
    if edges.ndim != 1 or len(edges) < 2 or not (np.abs(edges) < 8e307).all():
        raise ValueError("The edges must be two or more finite values. Pass such a vector as bins.")
    if not (edges[1:] > edges[:-1]).all():
        raise ValueError(
            "The edges are not in strictly ascending order. Sort them and drop repeats, or, if the "
            "bins are narrower than float64 can tell apart, pass fewer."
        )
    return edges
