"""From the caller's data to a dataset, a bandwidth and an estimate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kdecore._api.options import Options
from kdecore._api.sketch import Sketch
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain, onto_kernel_scale
from kdecore._data.rows import in_memory
from kdecore._data.streams import ChunkReader, absorb, count_blocks, is_stream
from kdecore._density.estimates import make_estimate
from kdecore._density.kernel_density import KernelEstimate
from kdecore._input.anchors import find_anchors
from kdecore._input.checks import is_sequence
from kdecore._input.dask_blocks import is_dask, require_same_form
from kdecore._input.reading import read_sample
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.functions import NORMAL
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.problem import Selection
from kdecore._stats.bandwidth.rules import is_rule
from kdecore._stats.bandwidth.select import read_resolution, select, select_matrix
lazy from kdecore._data.sketch_state import SketchLimits
lazy from kdecore._data.sketched import sketched_dataset
lazy from kdecore._stats.adaptive.fit import fit_adaptive

MAX_RAISED = 16  # the factor by which "auto" may widen to suit a sketch; past it is a refusal
MAX_TRANSPOSED_ROWS = 10  # data with no more rows, and more columns, are taken for transposed
MIN_TRANSPOSED_COLUMNS = 101  # from here on, so are they with one number as the bandwidth


def read_dataset(
    data: Any, options: Options, prebin: bool = True
) -> tuple[Dataset, tuple[Domain, ...]]:
    """The data on the kernel's scale, and their domains. See `in_memory` for `prebin`."""
    if isinstance(data, Sketch) or is_stream(data):
        return _read_stream(data, options)
    weights, counts = options.weights, options.counts
    require_same_form(data, counts if weights is None else weights)
    sample = read_sample(
        data, weights, counts, options.nan_policy, options.copy, options.runner, options.period
    )
    domains = options.domains(sample.axes)
    boundaries = [domain.boundary for domain in domains]
    return in_memory(onto_kernel_scale(sample, domains), boundaries, prebin), domains


def _read_stream(data: Any, options: Options) -> tuple[Dataset, tuple[Domain, ...]]:
    weights, recount = options.counts if options.weights is None else options.weights, None
    if isinstance(data, Sketch):
        if weights is not None:
            raise ValueError("A sketch already holds its weights. Pass them to its update.")
        state, dropped = data._tally
    else:
        data, anchors = (data, None) if options.period is None else find_anchors(data)
        support = options.bounds, options.period, options.transform
        reader = ChunkReader(
            options.counts is not None, options.nan_policy, options.runner, support, anchors
        )
        state, dropped = absorb((None, 0), data, weights, reader, SketchLimits())
        recount = partial(count_blocks, data, weights, reader) if is_dask(data) else None
    if state is None:
        raise ValueError("The data are empty, or all rows are missing. Pass at least one row.")
    domains = options.domains(state.axes)
    if isinstance(data, Sketch):
        inside = all(map(Domain.contains, domains, state.low, state.high, strict=True))
        if not inside or any(domain.transform for domain in domains):
            raise ValueError(
                "A sketch cannot be transformed, and must lie within the bounds or one period. "
                "Pass KDE the chunks themselves, as an iterator or a Dask collection."
            )
    boundaries = [domain.boundary for domain in domains]
    return sketched_dataset(
        replace(state, dropped=dropped), options.runner, boundaries, recount
    ), domains


def choose_bandwidth(
    data: Dataset, domains: Sequence[Domain], bandwidth: Any, options: Options, may_tilt: bool
) -> Selection:
    """The numbers that the caller gave, or those of the rule that the caller named."""
    kernel, method, tol, _ = options.settings
    method = "auto" if method == "fft" else method  # which is for the density alone
    matrix = options.bandwidth_matrix
    if matrix is not None and not (isinstance(bandwidth, str) and bandwidth == "auto"):
        raise ValueError("Both bandwidth and bandwidth_matrix were given. Pass one of them.")
    _refuse_transposed(data, bandwidth if matrix is None else matrix)
    steps = read_resolution(options.resolution, data, domains)
    if matrix is not None:
        selection = select_matrix(data, matrix, kernel, method, steps, domains, tol)
        return selection.times(options.adjust)
    selection = select(data, bandwidth, kernel, method, steps, domains, may_tilt, tol)
    if is_rule(bandwidth, "auto"):
        selection = _resolvable(selection, data.narrowest(constants_of(kernel).function, tol))
    return selection.times(options.adjust)


def fit(data: Any, bandwidth: Any, options: Options) -> tuple[KernelEstimate, Selection]:
    """Read the data, choose the bandwidth, and make the estimate."""
    dataset, domains = read_dataset(data, options, prebin=isinstance(bandwidth, str))
    return fit_dataset(dataset, domains, bandwidth, options)


def fit_dataset(
    dataset: Dataset, domains: Sequence[Domain], bandwidth: Any, options: Options
) -> tuple[KernelEstimate, Selection]:
    if is_rule(bandwidth, "adaptive") and options.bandwidth_matrix is None:
        _refuse_transposed(dataset, bandwidth)
        steps = read_resolution(options.resolution, dataset, domains)
        estimate, reason = fit_adaptive(dataset, domains, options.settings, steps, options.adjust)
        return estimate, Selection([], reason)
    selection = choose_bandwidth(dataset, domains, bandwidth, options, may_tilt=True)
    estimate = make_estimate(dataset, domains, options.settings, selection.h, selection.matrix)
    return estimate, selection


def with_fixed_bandwidth(estimate: KernelEstimate) -> KernelEstimate:
    """The estimate, or in place of an adaptive one, the default of the same data."""
    if estimate.adaptive is None:
        return estimate
    data, domains, settings = estimate.data, estimate.domains, estimate.settings
    steps, tol = estimate.adaptive.resolutions, settings.tol
    selection = select(data, "auto", GAUSSIAN, "auto", steps, domains, True, tol)
    h, _, _, matrix = _resolvable(selection, data.narrowest(NORMAL, tol))
    return make_estimate(data, domains, settings, h, matrix)


def _refuse_transposed(data: Dataset, bandwidth: Any) -> None:
    """A bandwidth for each column shows that the caller means them to be columns."""
    rows, d = data.n_points, data.d
    if rows > MAX_TRANSPOSED_ROWS or rows >= d or is_sequence(bandwidth):
        return
    if isinstance(bandwidth, str) or d >= MIN_TRANSPOSED_COLUMNS:
        raise ValueError(
            f"The data have {rows} row{'s' * (rows > 1)} and {d:,} columns, but each row must be "
            "one observation. If the rows are variables, transpose the data. If they are chains "
            "of draws, flatten them. If the shape is right, pass a bandwidth for each column."
        )


def _resolvable(selection: Selection, least: list[float]) -> Selection:
    """At a jump in the density the best bandwidth shrinks fast with n, while cells do not."""
    pairs = list(zip(selection.h, least, strict=True))
    if all(h >= floor for h, floor in pairs) or any(MAX_RAISED * h < floor for h, floor in pairs):
        return selection
    reason = f"{selection.reason}, raised to the least that the sketch resolves"
    return selection._replace(h=list(map(max, pairs)), reason=reason)
