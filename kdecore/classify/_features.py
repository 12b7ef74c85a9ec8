"""One feature of a naive Bayes model: continuous, or categorical."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np

from kdecore._input.arrays import is_missing, read_array
from kdecore._input.labels import factorize
from kdecore._input.reading import read_column
from kdecore._input.tables import as_series, is_categorical
from kdecore._native.arrays import Array, Floats, contiguous
from kdecore.classify._densities import Classes, Densities, Settings, mixing

_LABEL_TYPES = (str, bytes, bool, np.bool_)


class Continuous:
    def __init__(self, values: Any, name: Hashable, classes: Classes, settings: Settings) -> None:
        column, self.axis = read_column(values, name)
        column = np.ascontiguousarray(column)  # once, and not for each class
        self.name, self.densities = name, Densities([column], [self.axis], classes, settings)
        self.bandwidths = self.densities.bandwidths[:, 0]

    def encode(self, values: Any) -> Array:
        return self.axis.encode(values, self.axis.label)

    def logs(self, encoded: Array) -> Floats:
        x = contiguous(encoded)
        if np.isinf(x).any():
            raise ValueError(
                f"{self.axis.label} has infinite values. Replace them, or make them NaN."
            )
        return self.densities.logs(x[None])


class Categorical:
    def __init__(self, values: Any, name: Hashable, classes: Classes, settings: Settings) -> None:
        codes, levels = factorize(values, repr(name))
        self.name, self.bandwidths = name, np.full(len(classes.members), np.nan)
        counts = np.array(
            [
                np.bincount(codes[rows] + 1, weights, len(levels) + 1)[1:]
                for rows, weights in zip(*classes, strict=True)
            ],
            dtype=float,
        )
        seen = np.flatnonzero(counts.any(axis=0))
        self.levels = {levels[old]: new for new, old in enumerate(seen)}
        counts, sizes = counts[:, seen], counts.sum(axis=1)
        own, other = mixing(sizes, settings.smoothing)
        shares = counts * (own / np.where(sizes > 0, sizes, 1))[:, None]
        shares += np.outer(other, counts.sum(axis=0) / sizes.sum())
        with np.errstate(divide="ignore"):
            self.table = np.pad(np.log(shares), ((0, 0), (0, 1)))  # the last is for the unknown

    def encode(self, values: Any) -> Array:
        codes, levels = factorize(values, repr(self.name))
        if levels and self.levels and not _kinds(levels) <= _kinds(self.levels):
            raise TypeError(
                f"{self.name!r} held values such as {next(iter(self.levels))!r} in fit, and now "
                f"holds {levels[0]!r}. Pass the same kind."
            )
        return np.array([*(self.levels.get(level, -1) for level in levels), -1])[codes]

    def logs(self, encoded: Array) -> Floats:
        return self.table.take(encoded, axis=1)


def _kinds(levels: Any) -> set[Any]:
    """0 and 1 may stand for booleans, and whole floats for the integers of a column with gaps."""

    def kind(level: Any) -> Any:
        if isinstance(level, Real | np.bool_):
            return "whole" if level == int(np.clip(float(level), -1e18, 1e18)) else "fraction"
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
    return (Categorical if _is_categorical(values) else Continuous)(values, name, classes, settings)
