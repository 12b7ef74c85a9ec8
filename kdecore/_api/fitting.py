"""From the arguments that the public calls share to a summary and a fit."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from kdecore._api.sketch import Sketch
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain, Support
from kdecore._data.sketch_state import SketchLimits
from kdecore._data.sketched import sketched_dataset
from kdecore._data.streams import ChunkReader, absorb, count_blocks, is_stream
from kdecore._density.correlated import with_matrix
from kdecore._density.kernel_density import Fit
from kdecore._input.anchors import find_anchors
from kdecore._input.checks import check_choice, check_number, is_sequence
from kdecore._input.dask_blocks import is_dask, require_same_form
from kdecore._input.sample import read_sample
from kdecore._kernels.catalogue import Kernel, as_kernel, constants_of
from kdecore._native.threads import Runner
from kdecore._stats.bandwidth.column import Selection
from kdecore._stats.bandwidth.select import read_resolution, select, select_matrix

MAX_RAISED = 16  # the factor by which "auto" may widen to suit a sketch; past it is a refusal
FEWEST_ROWS = 10  # data with no more rows than this, and more columns, are taken for transposed
MANY_COLUMNS = 100  # past this, so are they with one number as the bandwidth


def read_method(method: Any) -> str:
    return check_choice("method", method, ("auto", "direct", "binned"))


def summarise(
    data: Any,
    surveyed: bool,
    *,
    weights: Any = None,
    counts: Any = None,
    nan_policy: str = "raise",
    bounds: Any = None,
    period: Any = None,
    transform: Any = None,
    workers: int | None = None,
    copy: bool = False,
    progress: bool | str = "auto",
) -> tuple[Dataset, Support]:
    runner = Runner(workers, progress)
    if isinstance(data, Sketch) or is_stream(data):
        return _stream(data, weights, counts, nan_policy, runner, bounds, period, transform)
    require_same_form(data, counts if weights is None else weights)
    sample = read_sample(data, weights, counts, nan_policy, copy, runner, period)
    support = Support.read(sample.axes, bounds, period, transform)
    return support.summarise(sample, surveyed), support


def _stream(
    data: Any, weights: Any, counts: Any, nan_policy: str, runner: Runner, *where: Any
) -> tuple[Dataset, Support]:
    reader, recount = ChunkReader.of(weights, counts, nan_policy, runner, *where), None
    _, period, _ = where
    if period is not None and not isinstance(data, Sketch):
        data, anchors = find_anchors(data)
        reader = replace(reader, anchors=anchors)
    weights = counts if weights is None else weights
    if not isinstance(data, Sketch):
        state, dropped = absorb((None, 0), data, weights, reader, SketchLimits())
        if is_dask(data):
            recount = partial(count_blocks, data, weights, reader)
    elif weights is not None:
        raise ValueError("A sketch already holds its weights. Pass them to its update.")
    else:
        state, dropped = data._tally
    if state is None:
        raise ValueError("The data are empty, or all rows are missing. Pass at least one row.")
    support = Support.read(state.axes, *where)
    if isinstance(data, Sketch):
        inside = map(Domain.holds, support.domains, state.low, state.high)
        if support.transformed or not all(inside):
            raise ValueError(
                "A sketch cannot be transformed, and must lie within the bounds or one period. "
                "Pass KDE the chunks themselves, as an iterator or a Dask collection."
            )
    walls = [domain.walls for domain in support.domains]
    return sketched_dataset(replace(state, dropped=dropped), runner, walls, recount), support


class Plan(NamedTuple):
    """All that a fit is made from."""

    summary: Dataset
    support: Support
    kernel: Kernel
    selection: Selection
    method: str
    tol: float

    def fit(self) -> Fit:
        summary, support, kernel, selection, method, tol = self
        support.check_bandwidth(selection.h)
        if selection.matrix is None:
            return Fit(summary, support, kernel, selection.h, method, tol)
        return with_matrix(summary, support, selection.matrix, method, tol)


def make_plan(
    data: Any,
    bandwidth: Any,
    *,
    kernel: Any = "gaussian",
    adjust: float = 1.0,
    bandwidth_matrix: Any = None,
    resolution: Any = None,
    method: str = "auto",
    tol: float = 1e-6,
    **options: Any,
) -> Plan:
    kernel, method, tol = as_kernel(kernel), read_method(method), check_number("tol", tol, 0, 0.5)
    adjust = check_number("adjust", adjust, 0)
    if bandwidth_matrix is not None and not (isinstance(bandwidth, str) and bandwidth == "auto"):
        raise ValueError("Both bandwidth and bandwidth_matrix were given. Pass one of them.")
    summary, support = summarise(data, isinstance(bandwidth, str), **options)
    _refuse_transposed(summary, bandwidth if bandwidth_matrix is None else bandwidth_matrix)
    steps = read_resolution(resolution, summary, support)
    if bandwidth_matrix is None:
        selection = select(summary, bandwidth, kernel, method, steps)
        if summary.sketched and isinstance(bandwidth, str) and bandwidth.lower() == "auto":
            selection = _resolvable(selection, summary.narrowest(constants_of(kernel).shape, tol))
        selection = selection.times(adjust)
    else:
        selection = select_matrix(summary, bandwidth_matrix, kernel, method, steps).times(adjust)
    return Plan(summary, support, kernel, selection, method, tol)


def _refuse_transposed(summary: Dataset, bandwidth: Any) -> None:
    """A bandwidth for each column shows that the caller means them to be columns."""
    rows, d = summary.sample.rows, summary.d
    if summary.sketched or rows > FEWEST_ROWS or rows >= d or is_sequence(bandwidth):
        return
    if isinstance(bandwidth, str) or d > MANY_COLUMNS:
        raise ValueError(
            f"The data have {rows} row{'s' * (rows > 1)} and {d:,} columns, but each row must be "
            "one observation. If the rows are variables, transpose the data. If they are chains "
            "of draws, flatten them. If the shape is right, pass a bandwidth for each column."
        )


def check_options(call: str, options: Iterable[str], *accepting: Callable[..., Any]) -> None:
    """Refuse an option that none of these functions takes, in the name of the public call."""
    known = [name for function in accepting for name in function.__kwdefaults__ or ()]
    for name in options:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise TypeError(
                f"{call}() has no option {name!r}. The nearest is {nearest!r}; the others are "
                f"{', '.join(other for other in known if other != nearest)}."
            )


def _resolvable(selection: Selection, least: list[float]) -> Selection:
    """At a jump in the density the best bandwidth shrinks fast with n, while cells do not."""
    pairs = list(zip(selection.h, least, strict=True))
    if all(h >= floor for h, floor in pairs) or any(MAX_RAISED * h < floor for h, floor in pairs):
        return selection
    reason = f"{selection.reason}, raised to the least that the sketch resolves"
    return selection._replace(h=list(map(max, pairs)), reason=reason)


def describe_data(summary: Dataset) -> list[str]:
    """The facts about the data that a repr starts with."""
    facts = [f"n={summary.observations:,}"]
    if summary.sample.sampled:
        facts.append(f"effective n={summary.size:,.1f}")
    if summary.dropped:
        facts.append(f"{summary.dropped:,} row{'s' * (summary.dropped > 1)} dropped")
    return facts
