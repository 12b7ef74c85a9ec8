"""The sketch file: a JSON header and float64 arrays in an .npz. See docs/sketch-format.md."""

from __future__ import annotations

import datetime as dt
import json
import math
import re
import zlib
from collections.abc import Hashable
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kdecore._api.files import atomic_write
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.sketch_state import SketchLimits, SketchState, plain_name
from kdecore._data.sparse_grid import TILE_NODES, SparseGrid2D
from kdecore._data.streams import Tally
from kdecore._input.axes import Axis
from kdecore._input.times import TimeAxis
from kdecore._native.arrays import Floats

FORMAT, VERSION = "kdecore sketch", 1


def _zone_name(zone: Any) -> str:
    """A name that pandas knows. A zone with none is saved as UTC, at the same instants."""
    if isinstance(zone, dt.tzinfo) and (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset))
    found = re.fullmatch(r"tzfile\('.*zoneinfo/(.+)'\)|([\w/+:-]+)", str(zone))
    return found[1] or found[2] if found else "UTC"


def _hashable(name: Any) -> Hashable:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name


def _describe(axis: Axis) -> dict[str, Any]:
    name = plain_name(axis.name)
    entry: dict[str, Any] = {"name": name, "time": None}
    if isinstance(name, list | float):  # readers that know only "name" expect text
        entry.update(name=str(axis.name), label=name)
    if isinstance(axis, TimeAxis):
        zone = axis.zone and _zone_name(axis.zone)
        entry["time"] = {
            "kind": axis.kind,
            "unit": axis.unit,
            "zone": zone,
            "library": axis.library,
        }
    return entry


def save_sketch(path: Any, tally: Tally, limits: SketchLimits) -> None:
    state, dropped = tally
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, **limits._asdict()}
    header.update(dropped=dropped, rows=0, sampled=False, axes=[])
    arrays: dict[str, Any] = {}
    if state is not None:
        header.update(rows=state.rows, sampled=state.sampled)
        for j, (axis, layers) in enumerate(zip(state.axes, state.columns, strict=True)):
            ends = {"low": state.low[j], "high": state.high[j], "blur": state.rounding[j]}
            header["axes"].append({**_describe(axis), **ends, "step": layers[0].step})
            for k, cells in enumerate(layers):
                arrays[f"cells_{j}_{k}"] = np.column_stack([cells.edges, cells.moments])
        if state.tiles:
            arrays.update({f"tile_{name}": array for name, array in vars(state.tiles).items()})
    with atomic_write(path) as file:
        np.savez(file, header=json.dumps(header), **arrays)


def load_sketch(path: Any) -> tuple[Tally, SketchLimits]:
    broken = (ValueError, TypeError, KeyError, IndexError, EOFError, OSError, RuntimeError)
    with open(path, "rb") as file:
        try:
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(str(arrays["header"]))
                _require(header["format"] == FORMAT and header["version"] >= 1)
                if header["version"] == VERSION:
                    step = header["step"] and tuple(map(float, header["step"]))
                    limits = SketchLimits(int(header["memory"]), step)
                    return (_read_state(header, arrays), int(header["dropped"])), limits
        except (*broken, BadZipFile, zlib.error) as error:
            raise ValueError(
                f"{path} is not a whole sketch file: it was cut off, damaged, or written by "
                "something else. Pass a file that Sketch.save wrote."
            ) from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this kdecore reads up to {VERSION}. "
        "Upgrade kdecore."
    )


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("The contents do not follow the format.")


def _finite(array: Any, *shape: int) -> Floats:
    """The compiled loops trust shapes and order, so a file's are checked. -1 is any length."""
    _require(array.ndim == len(shape) and np.isfinite(array).all())
    _require(all(wanted in (-1, size) for size, wanted in zip(array.shape, shape, strict=True)))
    return np.ascontiguousarray(array, dtype=float)


def _read_state(header: dict[str, Any], arrays: Any) -> SketchState | None:
    entries, sampled = header["axes"], bool(header["sampled"])
    if not entries:
        return None
    _require(len(entries) <= 2)
    axes, columns, tiles = [], [], None
    for j, entry in enumerate(entries):
        time, step = entry["time"], float(entry["step"])
        _require(
            step == power_of_two(step) and -math.inf < entry["low"] <= entry["high"] < math.inf
        )
        _require(not time or time["library"] in ("pandas", "polars"))
        name = _hashable(entry.get("label", entry["name"]))
        axes.append(TimeAxis(name, **time) if time else Axis(name))
        tables = [_finite(arrays[f"cells_{j}_{k}"], -1, 5) for k in range(3 if sampled else 1)]
        _require(
            all(len(t) and (np.diff(t[:, 0]) > 0).all() and (t[:, 1] > 0).all() for t in tables)
        )
        columns.append(tuple(MomentBins(step, t[:, 0].copy(), t[:, 1:].copy()) for t in tables))
    if len(entries) == 2:
        keys, steps = _finite(arrays["tile_keys"], 2, -1), _finite(arrays["tile_step"], 2)
        _require(all(step == power_of_two(step) for step in steps))
        nodes = _finite(arrays["tile_nodes"], 1 + sampled, keys.shape[1], TILE_NODES, TILE_NODES)
        tiles = SparseGrid2D(steps, keys, nodes, _finite(arrays["tile_loose"], 3 + sampled, -1))
    low, high, blur = (tuple(float(e[key]) for e in entries) for key in ("low", "high", "blur"))
    return SketchState(
        tuple(axes), sampled, int(header["rows"]), low, high, blur, tuple(columns), tiles
    )
