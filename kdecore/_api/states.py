"""Estimates as plain states, which files and pickles share. See docs/saving.md.

A state names no class of the package, so those can change. Whatever is restored is checked.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kdecore._api.files import State, finite, require
from kdecore._api.options import Options
from kdecore._data.counts import BinEdges
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._data.rows import in_memory
from kdecore._density.estimates import make_estimate
from kdecore._density.kernel_density import KernelEstimate
from kdecore._input.align import plain_labels
from kdecore._input.axes import Axis
from kdecore._input.checks import MAX_COLUMNS, read_runner
from kdecore._input.sample import Provenance, Sample
from kdecore._input.times import TimeAxis
from kdecore._kernels.catalogue import Kernel
from kdecore._native.threads import Runner
lazy from kdecore._api.adaptive_state import adaptive_state, restore_adaptive
lazy from kdecore._api.labels import label_state, restore_label
lazy from kdecore._api.sketch_file import restore_axis, restore_tally, tally_state
lazy from kdecore._data.sketched import sketched_dataset
lazy from kdecore._density.adaptive import adaptive_estimate
lazy from kdecore._density.histogram import HistogramDensity


def axis_state(axis: Axis) -> State:
    time = None
    if isinstance(axis, TimeAxis):
        time = {"kind": axis.kind, "unit": axis.unit, "zone": label_state(axis.zone)}
        time.update(library=axis.library, clock=bool(axis.clock))
    name = label_state(axis.name)
    return {"name": name, "origin": axis.origin, "integral": axis.integral, "time": time}


def runner_state(runner: Runner) -> State:
    progress = "auto" if runner.progress == "auto" else bool(runner.progress)
    return {"workers": runner.workers, "progress": progress}


def restore_runner(state: State) -> Runner:
    return read_runner(state["workers"], state["progress"])


def estimate_state(estimate: KernelEstimate) -> State:
    data, settings, contents = estimate.data, estimate.settings, estimate.data.contents()
    if isinstance(contents, Sample):
        held = {"data": "rows", "prebin": data.prebin, **_sample_state(contents)}
    else:
        held = {"data": "sketch", **tally_state((contents, contents.dropped), axis_state)}
    return {
        **held,
        **runner_state(data.runner),
        "domains": [_domain_state(domain) for domain in estimate.domains],
        "kernel": settings.kernel.name,
        "order": settings.kernel.order,
        "method": settings.method,
        "tol": settings.tol,
        "relative": settings.relative,
        "bandwidth": np.array(estimate.h, float),
        "matrix": estimate.matrix,
        **(adaptive_state(estimate.adaptive) if estimate.adaptive else {}),
    }


def restore_estimate(state: State) -> KernelEstimate:
    domains = [_restore_domain(entry) for entry in state["domains"]]
    data = _restore_data(state, domains)
    for domain, low, high in zip(domains, *data.scan(), strict=True):
        require(domain.transform or domain.contains(low, high))
    kernel = Kernel(state["kernel"], state["order"])
    options = Options({"kernel": kernel, "method": state["method"], "tol": state["tol"]})
    settings = options.settings._replace(relative=bool(state["relative"]))
    if "adaptive" in state:
        return adaptive_estimate(data, domains, settings, restore_adaptive(state, data.d))
    h, matrix = finite(state["bandwidth"], data.d), state["matrix"]
    require((h > 0).all())
    if matrix is not None:  # factoring it shows whether it is positive definite
        matrix = finite(matrix, data.d, data.d)
        require(kernel == Kernel("gaussian") and not data.bounded)
    return make_estimate(data, domains, settings, h.tolist(), matrix)


def _restore_data(state: State, domains: list[Domain]) -> Dataset:
    require(state["data"] in ("rows", "sketch") and len(state["axes"]) == len(domains))
    runner, boundaries = restore_runner(state), [domain.boundary for domain in domains]
    if state["data"] == "rows":
        return in_memory(_restore_sample(state, runner), boundaries, bool(state["prebin"]))
    sketch, dropped = restore_tally(state)
    if sketch is None:
        raise ValueError("An estimate has no data.")
    return sketched_dataset(replace(sketch, dropped=dropped), runner, boundaries)


def _domain_state(domain: Domain) -> State:
    """JSON has no infinity, so an open end is None."""
    low, high = (float(end) if math.isfinite(end) else None for end in (domain.low, domain.high))
    return {"low": low, "high": high, "periodic": domain.periodic, "transform": domain.transform}


def _restore_domain(entry: State) -> Domain:
    low = -math.inf if entry["low"] is None else float(entry["low"])
    high = math.inf if entry["high"] is None else float(entry["high"])
    periodic, transform = bool(entry["periodic"]), entry["transform"]
    require(low < high and transform in ((None,) if periodic else (None, "log", "logit")))
    if periodic or transform == "logit":
        require(math.isfinite(low) and math.isfinite(high))
    require(transform != "log" or low >= 0)
    return Domain(low, high, periodic, transform)


def _sample_state(sample: Sample) -> State:
    provenance = sample.provenance
    labels: Any = plain_labels(provenance.row_index)
    if labels is not None and labels.dtype == object:  # which NumPy could only pickle
        labels = [label_state(label) for label in labels]
    return {
        "axes": [axis_state(axis) for axis in sample.axes],
        "values": np.asarray(sample.values),
        "weights": sample.weights,
        "sampled": sample.weight_kind == "sampling",
        "weight_unit": float(provenance.weight_unit),
        "kept": provenance.kept,
        "row_labels": labels,
    }


def _restore_sample(state: State, runner: Runner) -> Sample:
    """The values keep their dtype, so a memory map is not copied. `scan` checks them."""
    axes, values = [restore_axis(entry) for entry in state["axes"]], np.asarray(state["values"])
    d, rows = values.shape
    require(values.dtype.kind in "biuf" and 0 < d == len(axes) <= MAX_COLUMNS and rows)
    if (weights := state["weights"]) is not None:
        weights = finite(weights, rows)
        require(weights.min() >= 0 and weights.max() > 0)
        if state["sampled"]:  # these are kept at a scale at which their squares are finite
            require(1e-100 < weights.max() < 1e100)
    if (kept := state["kept"]) is not None:
        require(kept.dtype == bool and kept.ndim == 1 and np.count_nonzero(kept) == rows)
    if isinstance(labels := state["row_labels"], list):
        labels = np.fromiter(map(restore_label, labels), object)
    passed = rows if kept is None else len(kept)
    require(labels is None or labels.shape in ((0,), (passed,)))
    require(0 < state["weight_unit"] < math.inf)
    provenance = Provenance(kept, labels, state["weight_unit"])
    return Sample(
        values, axes, weights, "sampling" if state["sampled"] else "counts", runner, provenance
    )


def histogram_state(density: HistogramDensity) -> State:
    edges = {f"edges_{j}": bins.edges for j, bins in enumerate(density.bins)}
    return {**edges, "counts": density.counts, **runner_state(density.runner)}


def restore_histogram(state: State) -> HistogramDensity:
    edges = [finite(state[f"edges_{j}"], -1) for j in range(len(state["axes"]))]
    require(edges and all(len(x) > 1 and (x[1:] > x[:-1]).all() for x in edges))
    counts = finite(state["counts"], *(len(x) - 1 for x in edges))
    require(counts.min() >= 0 and counts.max() > 0)
    return HistogramDensity([BinEdges(x) for x in edges], counts, restore_runner(state))
