"""Open the pickles that release 0.1.0 wrote.

They name private classes that are gone. While one is read, stand-ins take those names, and the
contents that they collect become the state that a pickle holds now.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import RLock
from types import ModuleType
from typing import Any, BinaryIO

import kdecore
from kdecore._api.files import VERSION, FilePath, State
from kdecore._api.sketch_file import tally_state
from kdecore._api.states import axis_state, estimate_state, histogram_state, runner_state
from kdecore._api.stored import STATE_KEY, Pickled, flat_attributes
from kdecore._data.counts import BinEdges
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._data.moment_bins import MomentBins
from kdecore._data.rows import in_memory
from kdecore._data.sketch_state import SketchLimits, SketchState
from kdecore._data.sketched import sketched_dataset
from kdecore._data.sparse_grid import SparseGrid2D
from kdecore._density.estimates import make_estimate
from kdecore._density.histogram import HistogramDensity
from kdecore._density.kernel_density import SumSettings
from kdecore._input.axes import Axis
from kdecore._input.sample import Provenance, Sample, WeightKind
from kdecore._input.times import TimeAxis
from kdecore._native.threads import Runner

__all__ = ["load_pickle"]

_LOCK = RLock()  # the stand-ins are the whole process's


def load_pickle(path: FilePath, loader: Callable[[BinaryIO], Any] = pickle.load) -> Any:
    """Open a pickle that release 0.1.0, or any later one, wrote.

    Like every pickle it can run code, so open only a file that you trust. Store the result again,
    and it opens without this function.

    Parameters
    ----------
    path
        The file. kdecore's objects may lie anywhere within it, as in a list or a pipeline.
    loader
        What reads the open file: `pickle.load`, or `joblib.load` for one that joblib wrote.

    Returns
    -------
    object
        What was stored, with kdecore's objects in their present form.

    Raises
    ------
    OSError
        If the file cannot be opened. The loader's own errors pass through.
    ValueError
        If the pickle has a newer format.
    """
    with open(path, "rb") as file, _LOCK, _stand_ins():
        return loader(file)


class _Old:
    """The attributes of an object of 0.1.0."""

    round = None  # a method, to which an estimate under a bandwidth matrix refers


class _OldTuple(tuple[Any, ...]):
    """The fields of a named tuple of 0.1.0, or the arguments that an object was made of."""

    def __new__(cls, *fields: Any) -> _OldTuple:
        return super().__new__(cls, fields)


# The names in each module of 0.1.0 that its pickles use.
_NAMES: dict[str, dict[str, Any]] = {
    "_columns": {"Axis": _Old},
    "_distribution._grids": {"Grid": kdecore.Grid},
    "_engine._summary": {"Summary": _OldTuple, "Mapped": _OldTuple},
    "_engine._walls": {"Walls": _OldTuple},
    "_estimators._histogram": {"Histogram": kdecore.Histogram},
    "_estimators._kde": {"KDE": kdecore.KDE},
    "_estimators._selection": {"BandwidthCurve": kdecore.BandwidthCurve},
    "_fit": {"Fit": _OldTuple},
    "_inference._band": {"Band": kdecore.Band},
    "_kernels": {"Kernel": kdecore.Kernel},
    "_sample": {"Sample": _Old},
    "_streaming._sketch": {"Sketch": kdecore.Sketch},
    "_streaming._state": {"Limits": _OldTuple, "State": _Old},
    "_streaming._summary": {"Line": _OldTuple, "Plane": _OldTuple},
    "_support": {"Domain": _Old, "Support": _Old},
    "_threads": {"Runner": _Old},
    "_times": {"TimeAxis": _Old},
    "core._cells": {"Cells": _OldTuple},
    "core._counts": {"Bins": _Old},
    "core._tiles": {"Tiles": _Old},
}
# The private attributes that each public class had. Any others are a subclass's, and stay.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    kdecore.KDE: ("_fit", "_reason"),
    kdecore.Histogram: ("_axes", "_bins", "_counts", "_facts", "_runner", "_squares"),
    kdecore.Sketch: ("_limits", "_tally"),
}
with suppress(ImportError):  # scikit-learn is optional. This must come before any stand-in.
    _classify = import_module("kdecore.classify")
    _ATTRIBUTES[_classify.KDEClassifier] = ("_axes", "_densities")
    _ATTRIBUTES[_classify.KernelNaiveBayes] = ("_features", "_runner")
    _NAMES |= {
        "classify._densities": {"Densities": _Old},
        "classify._features": {"Categorical": _Old, "Continuous": _Old},
        "classify._joint": {"KDEClassifier": _classify.KDEClassifier},
        "classify._naive": {"KernelNaiveBayes": _classify.KernelNaiveBayes},
    }


@contextmanager
def _stand_ins() -> Iterator[None]:
    """The public classes stand for themselves, so that a user's subclasses are upgraded too."""
    names = {f"kdecore.{module}": contents for module, contents in _NAMES.items()}
    found = {name: sys.modules[name] for name in names if name in sys.modules}
    set_state = Pickled.__setstate__

    def upgrade_and_set_state(self: Pickled, pickled: Any) -> None:
        attributes = flat_attributes(pickled)
        if STATE_KEY not in attributes:
            replaced = next(each for kind, each in _ATTRIBUTES.items() if isinstance(self, kind))
            old = {name: attributes.pop(name) for name in replaced if name in attributes}
            attributes[STATE_KEY] = {"version": VERSION, **_state(old)}
        set_state(self, attributes)

    try:
        for name, contents in names.items():
            stand_in = ModuleType(name)
            vars(stand_in).update(vars(found.get(name, stand_in)), **contents)
            sys.modules[name] = stand_in
        Pickled.__setstate__ = upgrade_and_set_state  # type: ignore[method-assign]
        yield
    finally:
        Pickled.__setstate__ = set_state  # type: ignore[method-assign]
        sys.modules.update(found)
        for name in names.keys() - found.keys():
            sys.modules.pop(name, None)


def _state(old: dict[str, Any]) -> State:
    """From the private attributes of one of the public classes."""
    if "_fit" in old:
        return {**_estimate(*old["_fit"]), "reason": old["_reason"]}
    if "_tally" in old:
        sketch, dropped = old["_tally"]
        state = tally_state((sketch and _sketch(sketch), dropped), axis_state)
        limits = SketchLimits(*old["_limits"])
        return {**limits._asdict(), **state, "ordered": sketch and sketch.ordered}
    if "_features" in old:
        features = [_feature(feature) for feature in old["_features"]]
        return {"features": features, **runner_state(old["_runner"])}
    if "_axes" not in old:  # a classifier that is not fitted
        return {}
    axes = [axis_state(_axis(axis)) for axis in old["_axes"]]
    if "_densities" in old:
        return {"axes": axes, **_densities(old["_densities"])}
    bins = [BinEdges(each.edges) for each in old["_bins"]]
    state = histogram_state(HistogramDensity(bins, old["_counts"], _runner(old["_runner"])))
    return {**state, "axes": axes, "facts": old["_facts"], "squares": old["_squares"]}


def _axis(old: Any) -> Axis:
    return TimeAxis(**vars(old)) if hasattr(old, "zone") else Axis(**vars(old))


def _runner(old: Any) -> Runner:
    return Runner(old.workers, old.progress)


def _sketch(old: Any) -> SketchState:
    axes, tiles = tuple(map(_axis, old.axes)), old.tiles
    columns = tuple(tuple(MomentBins(*cells) for cells in layers) for layers in old.columns)
    tiles = tiles and SparseGrid2D(tiles.step, tiles.keys, tiles.nodes, tiles.loose)
    ends = old.low, old.high, old.blur
    return SketchState(axes, old.sampled, old.rows, *ends, columns, tiles, old.ordered, old.dropped)


def _dataset(summary: Any, domains: list[Domain]) -> Dataset:
    boundaries = [domain.boundary for domain in domains]
    if hasattr(summary[0], "columns"):
        sketch, runner, *_ = summary
        return sketched_dataset(_sketch(sketch), _runner(runner), boundaries)
    old, prebin, _ = summary
    kind: WeightKind = "counts" if old.counted else "sampling"
    axes, provenance = list(map(_axis, old.axes)), Provenance(old.kept, None, old.weight_unit)
    sample = Sample(old.values, axes, old.weights, kind, _runner(old.runner), provenance)
    return in_memory(sample, boundaries, prebin)


def _estimate(
    summary: Any, support: Any, kernel: kdecore.Kernel, h: list[float], method: Any, tol: float
) -> State:
    domains = [Domain(old.low, old.high, old.periodic, old.transform) for old in support.domains]
    matrix = None
    if support.root is not None:  # the matrix's Cholesky factor, by which `summary` was whitened
        summary, matrix = support.source, support.root @ support.root.T
    settings = SumSettings(kernel, method, tol)
    return estimate_state(make_estimate(_dataset(summary, domains), domains, settings, h, matrix))


def _densities(old: Any) -> State:
    state = {name: getattr(old, name) for name in ("sizes", "bandwidths", "used", "smoothing")}
    return {**state, "by_class": {k: _estimate(*fit) for k, fit in old.fits.items()}}


def _feature(old: Any) -> State:
    if hasattr(old, "levels"):
        return {"name": old.name, "levels": old.levels, "table": old.table}
    return {"name": old.name, "axis": axis_state(_axis(old.axis)), **_densities(old.densities)}
