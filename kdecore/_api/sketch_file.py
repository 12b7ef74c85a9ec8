"""A sketch's contents as a state, and the axes of the sketch file. See docs/saving.md."""

import datetime as dt
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kdecore._api.files import State, finite, require
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.streams import Tally
from kdecore._input.axes import Axis
from kdecore._input.times import TimeAxis
lazy from kdecore._api.labels import restore_label, zone_name
lazy from kdecore._data.sketch_state import SketchState, plain_name
lazy from kdecore._data.sparse_grid import TILE_NODES, SparseGrid2D

TIME_UNITS = ("us", "ns", "ps", "fs", "as")  # those in which times are handed back


def _zone_text(zone: Any) -> str:
    """A name that pandas knows. A zone with none is saved as UTC, at the same instants."""
    if isinstance(zone, dt.tzinfo) and (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset))
    return zone_name(zone) or "UTC"


def file_axis_state(axis: Axis) -> State:
    """An axis as the sketch file has it, with no origin, and with text for a rarer name."""
    name = plain_name(axis.name)
    entry: State = {"name": name, "time": None}
    if isinstance(name, list | float):  # readers that know only "name" expect text
        entry.update(name=str(axis.name), label=name)
    if isinstance(axis, TimeAxis):
        zone = axis.zone and _zone_text(axis.zone)
        entry["time"] = {
            "kind": axis.kind,
            "unit": axis.unit,
            "zone": zone,
            "library": axis.library,
        }
    return entry


def restore_axis(entry: State) -> Axis:
    """From `file_axis_state`, or from the fuller `axis_state`."""
    name = restore_label(entry.get("label", entry["name"]))
    origin, integral = int(entry.get("origin", 0)), bool(entry.get("integral"))
    if not (time := entry["time"]):
        return Axis(name, origin, integral)
    kind, unit, library = time["kind"], time["unit"], time["library"]
    zone = restore_label(time["zone"])
    require(kind in ("M", "m") and unit in TIME_UNITS and library in ("pandas", "polars"))
    require(isinstance(zone, str | dt.tzinfo | None))
    return TimeAxis(name, origin, integral, kind, unit, zone, library, bool(time.get("clock")))


def tally_state(tally: Tally, describe: Callable[[Axis], State]) -> State:
    sketch, dropped = tally
    state: State = {"dropped": dropped, "rows": 0, "sampled": False, "axes": []}
    if sketch is None:
        return state
    state.update(rows=sketch.rows, sampled=sketch.sampled)
    for j, (axis, layers) in enumerate(zip(sketch.axes, sketch.columns, strict=True)):
        ends = {"low": sketch.low[j], "high": sketch.high[j], "blur": sketch.rounding[j]}
        state["axes"].append({**describe(axis), **ends, "step": layers[0].step})
        for k, cells in enumerate(layers):
            state[f"cells_{j}_{k}"] = np.column_stack([cells.edges, cells.moments])
    if sketch.tiles:
        state.update({f"tile_{name}": array for name, array in vars(sketch.tiles).items()})
    return state


def restore_tally(state: State) -> Tally:
    entries, sampled = state["axes"], bool(state["sampled"])
    rows, dropped = int(state["rows"]), int(state["dropped"])
    require(len(entries) <= 2 and rows >= 0 and dropped >= 0)
    if not entries:
        return None, dropped
    axes, columns = tuple(map(restore_axis, entries)), []
    for j, entry in enumerate(entries):
        require(-math.inf < entry["low"] <= entry["high"] < math.inf and entry["blur"] >= 0)
        tables = [state[f"cells_{j}_{k}"] for k in range(3 if sampled else 1)]
        columns.append(tuple(_restore_cells(table, float(entry["step"])) for table in tables))
    tiles = _restore_tiles(state, 2 if sampled else 1) if len(entries) == 2 else None
    low, high, blur = (tuple(float(e[key]) for e in entries) for key in ("low", "high", "blur"))
    ordered = bool(state.get("ordered"))
    return SketchState(
        axes, sampled, rows, low, high, blur, tuple(columns), tiles, ordered
    ), dropped


def _restore_cells(table: Any, step: float) -> MomentBins:
    table = finite(table, -1, 5)
    edges, moments = table[:, 0].copy(), table[:, 1:].copy()
    require(step == power_of_two(step) and len(edges))
    require((np.diff(edges) > 0).all() and (moments[:, 0] > 0).all())
    return MomentBins(step, edges, moments)


def _restore_tiles(state: State, layers: int) -> SparseGrid2D:
    keys, steps = finite(state["tile_keys"], 2, -1), finite(state["tile_step"], 2)
    nodes = finite(state["tile_nodes"], layers, keys.shape[1], TILE_NODES, TILE_NODES)
    loose = finite(state["tile_loose"], 2 + layers, -1)
    require(all(step == power_of_two(step) for step in steps))
    require((keys == np.floor(keys)).all() and (loose[2:] >= 0).all())
    return SparseGrid2D(steps, keys, nodes, loose)
