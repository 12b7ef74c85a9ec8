"""One feature of a naive Bayes model: continuous, or categorical."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from kdecore._api.files import State
from kdecore._api.sketch_file import restore_axis
from kdecore._api.states import axis_state
from kdecore._input.arrays import is_missing, read_array
from kdecore._input.axes import Axis
from kdecore._input.labels import factorize
from kdecore._input.reading import read_column
from kdecore._input.tables import as_series, is_categorical
from kdecore._native.arrays import Array, Floats, contiguous
from kdecore.classify._classes import Classes
from kdecore.classify._densities import Densities, Settings, mixing

_LABEL_TYPES = (str, bytes, bool, np.bool_)
MAX_WHOLE = 1e18  # near the end of int64; a level is clipped to it, as infinity has no integer


@dataclass
class Continuous:
    name: Hashable
    axis: Axis
    densities: Densities

    @staticmethod
    def estimate(values: Any, name: Hashable, classes: Classes, settings: Settings) -> Continuous:
        column, axis = read_column(values, name)
        column = np.ascontiguousarray(column)  # once, and not for each class
        return Continuous(name, axis, Densities.estimate([column], [axis], classes, settings))

    @property
    def bandwidths(self) -> Floats:
        return self.densities.bandwidths[:, 0]

    def state(self) -> State:
        return {"name": self.name, "axis": axis_state(self.axis), **self.densities.state()}

    def encode(self, values: Any) -> Array:
        return self.axis.encode(values, self.axis.label)

    def logs(self, encoded: Array) -> Floats:
        x = contiguous(encoded)
        if np.isinf(x).any():
            raise ValueError(
                f"{self.axis.label} has infinite values. Replace them, or make them NaN."
            )
        return self.densities.logs(x[None])


@dataclass
class Categorical:
    name: Hashable
    levels: dict[Any, int]  # each one's column of the table
    table: Floats  # log shares, a row for each class; the last column, of 0, is for the unknown

    @staticmethod
    def estimate(values: Any, name: Hashable, classes: Classes, settings: Settings) -> Categorical:
        codes, levels = factorize(values, repr(name))
        counts = np.zeros((len(classes.members), len(levels)))
        for k, (rows, weights) in enumerate(zip(classes.members, classes.counts, strict=True)):
            counts[k] = np.bincount(codes[rows] + 1, weights, len(levels) + 1)[1:]  # -1 is missing
        seen = np.flatnonzero(counts.any(axis=0))
        counts, sizes = counts[:, seen], counts.sum(axis=1)
        own, other = mixing(sizes, settings.smoothing)
        shares = counts * (own / np.where(sizes > 0, sizes, 1))[:, None]
        shares += np.outer(other, counts.sum(axis=0) / sizes.sum())
        with np.errstate(divide="ignore"):
            table = np.pad(np.log(shares), ((0, 0), (0, 1)))
        return Categorical(name, {levels[old]: new for new, old in enumerate(seen)}, table)

    @property
    def bandwidths(self) -> Floats:
        return np.full(len(self.table), np.nan)

    def state(self) -> State:
        return {"name": self.name, "levels": self.levels, "table": self.table}

    def encode(self, values: Any) -> Array:
        codes, levels = factorize(values, repr(self.name))
        if levels and self.levels and not _kinds(levels) <= _kinds(self.levels):
            raise TypeError(
                f"{self.name!r} held values such as {next(iter(self.levels))!r} in fit, and now "
                f"holds {levels[0]!r}. Pass the same kind."
            )
        columns = [self.levels.get(level, -1) for level in levels]
        return np.array([*columns, -1])[codes]  # a missing value's code, -1, is unknown too

    def logs(self, encoded: Array) -> Floats:
        return self.table.take(encoded, axis=1)


def _kinds(levels: Any) -> set[Any]:
    """0 and 1 may stand for booleans, and whole floats for the integers of a column with gaps."""

    def kind(level: Any) -> Any:
        if isinstance(level, Real | np.bool_):
            whole_part = int(np.clip(float(level), -MAX_WHOLE, MAX_WHOLE))
            return "whole" if level == whole_part else "fraction"
        return str if isinstance(level, str) else type(level)

    return set(map(kind, levels))


def _is_categorical(values: Any) -> bool:
    if (series := as_series(values)) is not None and is_categorical(series):
        return True
    array, _ = read_array(values, "X")
    if array.dtype.kind != "O":
        return array.dtype.kind in "bSUT"
    return any(isinstance(value, _LABEL_TYPES) for value in array if not is_missing(value))


def fit_feature(
    values: Any, name: Hashable, classes: Classes, settings: Settings
) -> Continuous | Categorical:
    if _is_categorical(values):
        return Categorical.estimate(values, name, classes, settings)
    return Continuous.estimate(values, name, classes, settings)


def restore_feature(state: State) -> Continuous | Categorical:
    if "levels" in state:
        return Categorical(state["name"], state["levels"], state["table"])
    return Continuous(state["name"], restore_axis(state["axis"]), Densities.restore(state))
