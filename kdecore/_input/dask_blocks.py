"""Reduce a Dask collection block by block, with each row beside its own weight.

Dask optimises each collection apart. Two columns of one frame would then be shuffled into different
orders, or read in different partitions. So data and weights become one collection of results
before any task is made. Dask is optional, and is imported only once a collection has been passed.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from kdecore._native.arrays import Array

T = TypeVar("T")
FAN_IN = 8  # results merged by one task: few enough to hold at once, and the tree stays shallow
ONE_FRAME = "Pass columns of one Dask frame, as in KDE(frame.x, weights=frame.w)."


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


def _is_frame(data: Any) -> bool:
    """Whether this is a Dask frame or series."""
    return is_dask(data) and hasattr(data, "divisions")


def require_same_form(data: Any, weights: Any) -> None:
    """A Dask frame's rows may come in any order, so positions cannot match them to others."""
    if weights is not None and _is_frame(data) != _is_frame(weights):
        raise ValueError(
            "Only one of the data and their weights or counts is a Dask frame or series, so they "
            f"are not partitioned alike. {ONE_FRAME}"
        )


def map_reduce(
    data: Any, weights: Any, each: Callable[[Any, Any], T], combine: Callable[[T, T], T]
) -> T:
    """Apply `each` to every block and its weights, on the user's scheduler; combine as a tree."""
    import dask
    import dask.array

    if isinstance(data, dask.array.Array) and data.ndim == 2:
        data = data.rechunk({1: -1})  # each block holds whole rows
    if weights is None:
        results = [dask.delayed(each)(block, None) for block in np.ravel(data.to_delayed())]
    else:
        pair_up = _map_frame if _is_frame(data) else _map_array
        results = [box.item() for box in pair_up(each, data, weights)]
    merge = dask.delayed(partial(reduce, combine))

    def tree(leaves: list[Any]) -> Any:
        if len(leaves) == 1:
            return leaves[0]
        size = math.ceil(len(leaves) / FAN_IN)
        return merge([tree(leaves[start : start + size]) for start in range(0, len(leaves), size)])

    return tree(results).compute()


def _map_frame(each: Callable[[Any, Any], T], data: Any, weights: Any) -> list[Any]:
    """For each partition, a delayed series whose one item is the result."""
    if weights.npartitions != data.npartitions:
        raise ValueError(
            f"The data have {data.npartitions:,} partitions and their weights or counts "
            f"{weights.npartitions:,}, so they are not partitioned alike. {ONE_FRAME}"
        )
    results = data.map_partitions(partial(_on_partition, each), weights, meta=(None, object))
    # Even within one collection, the optimiser may give each column a shuffle of its own, as it
    # does after a rename. The rows then differ in order, under an index that can look the same.
    return results.to_delayed(optimize_graph=False)


def _on_partition(each: Callable[[Any, Any], T], rows: Any, weights: Any) -> Any:
    import pandas as pd

    ours, theirs = (part if isinstance(part, pd.Index) else part.index for part in (rows, weights))
    if not ours.equals(theirs):
        raise ValueError(
            "The index of the weights or counts differs from the data's within a partition, so "
            f"the rows cannot be matched. {ONE_FRAME}"
        )
    return pd.Series(_boxed(each, rows, weights))


def _map_array(each: Callable[[Any, Any], T], data: Any, weights: Any) -> list[Any]:
    """For each block of rows, a delayed array whose one item is the result."""
    import dask.array

    weights = dask.array.asanyarray(weights)
    if weights.shape[1:] not in ((), (1,)) or weights.ndim == 0 or data.ndim not in (1, 2):
        raise ValueError(
            f"The data have shape {data.shape} and their weights or counts {weights.shape}. "
            "Pass shapes (n,) or (n, d), and (n,)."
        )
    if weights.shape[0] == data.shape[0]:  # never true of an unknown length, which is NaN
        weights = weights.rechunk({0: data.chunks[0]})
    if weights.numblocks[0] != data.numblocks[0]:
        raise ValueError(
            f"The data have chunks of {data.chunks[0]!s:.40} rows and their weights or counts of "
            f"{weights.chunks[0]!s:.40}. Pass one for each row, and call compute_chunk_sizes() on "
            "arrays of unknown length."
        )
    results = dask.array.blockwise(
        partial(_boxed, each),
        "i",
        data,
        "ij"[: data.ndim],
        weights,
        "ik"[: weights.ndim],
        concatenate=True,
        align_arrays=False,
        adjust_chunks={"i": 1},
        meta=np.empty(0, object),
    )
    return list(results.to_delayed())


def _boxed(each: Callable[[Any, Any], T], rows: Any, weights: Any) -> Array:
    """The result as the one item of an array, since a collection's blocks must be containers."""
    return np.fromiter([each(rows, weights)], object)
