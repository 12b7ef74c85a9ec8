"""One feature of a naive Bayes model: continuous, or categorical."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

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
from kdecore.classify._fitting import fit_densities
from kdecore.classify._trial import Trial

_LABEL_TYPES = (str, bytes, bool, np.bool_)
MAX_WHOLE = 1e18  # near the end of int64; a level is clipped to it, as infinity has no integer


class Column(NamedTuple):
    """Coordinates on an axis, or else the codes of levels, with -1 for a missing one."""

    name: Hashable
    values: Array
    axis: Axis | None = None
    levels: Sequence[Any] = ()


@dataclass
class Continuous:
    name: Hashable
    axis: Axis
    densities: Densities

    @staticmethod
    def estimate(
        column: Column, classes: Classes, settings: Settings, trial: Trial | None
    ) -> tuple[Continuous, Floats | None]:
        assert column.axis is not None
        values = np.ascontiguousarray(column.values)  # once, and not for each class
        densities, terms = fit_densities([values], [column.axis], classes, settings, trial)
        return Continuous(column.name, column.axis, densities), terms

    def raise_to(self, power: float) -> None:
        self.densities.power = power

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
    def estimate(
        column: Column, classes: Classes, settings: Settings, trial: Trial | None
    ) -> tuple[Categorical, Floats | None]:
        codes, levels = column.values, column.levels
        counts = np.zeros((len(classes.members), len(levels)))
        for k, (rows, weights) in enumerate(zip(classes.members, classes.counts, strict=True)):
            counts[k] = np.bincount(codes[rows] + 1, weights, len(levels) + 1)[1:]  # -1 is missing
        sizes, terms = counts.sum(axis=1), None
        if trial is not None and settings.smoothing:
            known = codes[trial.rows] >= 0
            tried = trial.where(known)
            others = tried.less_own(counts[:, codes[tried.rows]])
            terms = np.zeros((len(sizes), len(known)))
            terms[:, known] = np.log(tried.ratios(others, sizes, settings.smoothing))
        seen = np.flatnonzero(counts.any(axis=0))
        counts = counts[:, seen]
        own, other = mixing(sizes, settings.smoothing)
        shares = counts * (own / np.where(sizes > 0, sizes, 1))[:, None]
        shares += np.outer(other, counts.sum(axis=0) / sizes.sum())
        with np.errstate(divide="ignore"):
            table = np.pad(np.log(shares), ((0, 0), (0, 1)))
        places = {levels[old]: new for new, old in enumerate(seen.tolist())}
        return Categorical(column.name, places, table), terms

    def raise_to(self, power: float) -> None:
        self.table *= power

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


def read_feature(values: Any, name: Hashable) -> Column:
    if _is_categorical(values):
        codes, levels = factorize(values, repr(name))
        return Column(name, codes, levels=levels)
    return Column(name, *read_column(values, name))


def fit_feature(
    column: Column, classes: Classes, settings: Settings, trial: Trial | None
) -> tuple[Continuous | Categorical, Floats | None]:
    """The feature, and if it is to be shrunk, its left-out log likelihoods at the trial rows."""
    kind = Categorical if column.axis is None else Continuous
    return kind.estimate(column, classes, settings, trial)


def restore_feature(state: State) -> Continuous | Categorical:
    if "levels" in state:
        return Categorical(state["name"], state["levels"], state["table"])
    return Continuous(state["name"], restore_axis(state["axis"]), Densities.restore(state))
