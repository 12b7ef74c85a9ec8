"""The types of the public arguments. Protocols stand in for the optional libraries."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike
lazy import matplotlib.axes
lazy import pandas as pd

from kdecore._kernels.catalogue import Kernel, KernelName


class SupportsArray(Protocol):
    """An array, scalar, column or table of NumPy, pandas, Polars, Arrow or Dask."""

    def __array__(self) -> Any: ...


class LazyTable(Protocol):
    """A table that is not computed yet, such as a Polars `LazyFrame`."""

    def collect(self) -> Any: ...


RuleOfThumb = Literal["normal_reference", "nrd0", "nrd", "oversmoothed"]
PluginRule = Literal["plugin", "dpi", "sj", "sj-dpi"]
SelfPilotedRule = Literal["plugin-step", "plugin-iterate", "plugin-solve"]
Criterion = Literal["ucv", "ucv-untied", "bcv", "lcv"]
Rule = Literal["auto", RuleOfThumb, PluginRule, "isj", SelfPilotedRule, Criterion]
MatrixRule = Literal["auto", "normal_reference", PluginRule]
BinRule = Literal["auto", "dpih", "cv", "fd", "normal_reference", "scott"]
Bias = Literal["robust", "plugin", "undersmooth", "ignore"]
PlotKind = Literal["pdf", "cdf", "regions", "contour", "filled", "surface", "scatter"]
Transform = Literal["log", "logit"]
NanPolicy = Literal["raise", "omit"]
Progress = bool | Literal["auto"]
KernelLike = KernelName | Kernel

type PerColumn[T] = T | Sequence[T] | Mapping[Any, T] | SupportsArray  # for all, or for each
type Length = float | timedelta | SupportsArray
type Value = Length | date
type Vector = Sequence[Any] | SupportsArray
type Table = Vector | Mapping[Any, Any] | LazyTable
type Data = Table | Iterator[Any]
type Weights = Vector | Iterator[Any]
type Queries = Value | Table
type Bandwidth = Rule | Literal["adaptive"] | PerColumn[Length]
type BandwidthMatrix = MatrixRule | float | Sequence[ArrayLike] | SupportsArray
# Each of these has one Sequence, for with two a checker cannot infer the type of a mixed list.
type ColumnBins = int | BinRule | Sequence[Value] | SupportsArray
type Bins = int | BinRule | Sequence[Value | ColumnBins] | Mapping[Any, ColumnBins] | SupportsArray
type Ends = Sequence[Value | None] | SupportsArray | None
type Bounds = Sequence[Value | Ends] | Mapping[Any, Ends] | SupportsArray | None
type Seed = int | np.integer | Sequence[int] | np.random.SeedSequence
type Rng = Seed | np.random.Generator | np.random.BitGenerator | np.random.RandomState | None
# An alias is evaluated only on demand, so a signature can be read without these libraries.
type Axes = matplotlib.axes.Axes
type DataFrame = pd.DataFrame
