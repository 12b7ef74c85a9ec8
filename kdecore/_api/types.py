"""The types of the public arguments. Protocols stand in for the optional libraries."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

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

T = TypeVar("T")
PerColumn: TypeAlias = T | Sequence[T] | Mapping[Any, T] | SupportsArray  # for all, or for each
Length = float | timedelta | SupportsArray
Value = Length | date
Vector = Sequence[Any] | SupportsArray
Table = Vector | Mapping[Any, Any] | LazyTable
Data = Table | Iterator[Any]
Weights = Vector | Iterator[Any]
Queries = Value | Table
Bandwidth: TypeAlias = Rule | Literal["adaptive"] | PerColumn[Length]
BandwidthMatrix = MatrixRule | float | Sequence[ArrayLike] | SupportsArray
# Each of these has one Sequence, for with two a checker cannot infer the type of a mixed list.
ColumnBins = int | BinRule | Sequence[Value] | SupportsArray
Bins = int | BinRule | Sequence[Value | ColumnBins] | Mapping[Any, ColumnBins] | SupportsArray
Ends = Sequence[Value | None] | SupportsArray | None
Bounds = Sequence[Value | Ends] | Mapping[Any, Ends] | SupportsArray | None
# In quotes, because NumPy loads `random` only when it is named, and that takes 10 ms.
Seed: TypeAlias = "int | np.integer | Sequence[int] | np.random.SeedSequence"
Rng: TypeAlias = (
    "Seed | np.random.Generator | np.random.BitGenerator | np.random.RandomState | None"
)
