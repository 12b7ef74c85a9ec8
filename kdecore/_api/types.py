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


Criterion = Literal["ucv", "ucv-untied", "bcv", "lcv"]
Rule = Literal[
    "auto",
    Literal["normal_reference", "nrd0", "nrd", "oversmoothed"],
    Literal["sj", "sj-dpi", "dpi", "isj"],
    Literal["plugin", "plugin-step", "plugin-iterate", "plugin-solve"],
    Criterion,
]
MatrixRule = Literal["auto", "normal_reference", "plugin", "dpi", "sj", "sj-dpi"]
BinRule = Literal["auto", "dpih", "cv", "fd", "normal_reference", "scott"]
Bias = Literal["robust", "plugin", "undersmooth", "ignore"]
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
Bandwidth: TypeAlias = Rule | PerColumn[Length]
BandwidthMatrix = MatrixRule | float | Sequence[ArrayLike] | SupportsArray
Bins: TypeAlias = PerColumn[int | BinRule | Sequence[Value] | SupportsArray]
Bounds: TypeAlias = PerColumn[Sequence[Value | None] | SupportsArray | None]
Seed = int | np.integer | Sequence[int] | np.random.SeedSequence
Rng = Seed | np.random.Generator | np.random.BitGenerator | np.random.RandomState | None
