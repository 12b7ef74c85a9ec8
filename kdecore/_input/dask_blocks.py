"""Reduce a Dask collection block by block, with each row beside its own weight.

Dask optimises each collection apart. Two columns of one frame would then be shuffled into different
orders, or read in different partitions. So data and weights become one collection of results
before any task is made. Dask is optional, and is imported only once a collection has been passed.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
lazy import dask
lazy import dask.array
lazy import pandas as pd

from kdecore._native.arrays import Array

Beside = list[tuple[str, Any]]  # what goes with the rows, each with its name for messages
FAN_IN = 8  # results merged by one task: few enough to hold at once, and the tree stays shallow
WEIGHTS = "weights or counts"
ONE_FRAME = "Pass columns of one Dask frame, as in KDE(frame.x, weights=frame.w)."


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


def _is_frame(data: Any) -> bool:
    """Whether this is a Dask frame or series."""
    return is_dask(data) and hasattr(data, "divisions")


def require_same_form(data: Any, column: Any, what: str = WEIGHTS) -> None:
    """A Dask frame's rows may come in any order, so positions cannot match them to others."""
    if column is not None and _is_frame(data) != _is_frame(column):
        raise ValueError(
            f"Only one of the data and their {what} is a Dask frame or series, so they are not "
            f"partitioned alike. {ONE_FRAME}"
        )


def map_reduce[T](
    data: Any,
    weights: Any,
    each: Callable[..., T],
    combine: Callable[[T, T], T],
    labels: Sequence[Any] = (),
) -> T:
    """Call each(block, weights, *labels) on the user's scheduler, and combine as a tree."""

    if isinstance(data, dask.array.Array) and data.ndim == 2:
        data = data.rechunk({1: -1})  # each block holds whole rows
    beside = [("labels", column) for column in labels]
    if weights is None:
        each = partial(_without_weights, each)
    else:
        beside.insert(0, (WEIGHTS, weights))
    if beside:
        pair_up = _map_frame if _is_frame(data) else _map_array
        results = [box.item() for box in pair_up(each, data, beside)]
    else:
        results = [dask.delayed(each)(block) for block in np.ravel(data.to_delayed())]
    merge = dask.delayed(partial(reduce, combine))

    def tree(leaves: list[Any]) -> Any:
        if len(leaves) == 1:
            return leaves[0]
        size = math.ceil(len(leaves) / FAN_IN)
        return merge([tree(leaves[start : start + size]) for start in range(0, len(leaves), size)])

    return tree(results).compute()


def _without_weights[T](each: Callable[..., T], rows: Any, *labels: Any) -> T:
    return each(rows, None, *labels)


def _map_frame[T](each: Callable[..., T], data: Any, beside: Beside) -> list[Any]:
    """For each partition, a delayed series whose one item is the result."""
    for what, column in beside:
        if column.npartitions != data.npartitions:
            raise ValueError(
                f"The data have {data.npartitions:,} partitions and their {what} "
                f"{column.npartitions:,}, so they are not partitioned alike. {ONE_FRAME}"
            )
    names, columns = zip(*beside, strict=True)
    work = partial(_on_partition, each, names)
    results = data.map_partitions(work, *columns, meta=(None, object))
    # Even within one collection, the optimiser may give each column a shuffle of its own, as it
    # does after a rename. The rows then differ in order, under an index that can look the same.
    return results.to_delayed(optimize_graph=False)


def _on_partition[T](each: Callable[..., T], names: Sequence[str], rows: Any, *columns: Any) -> Any:

    ours, *others = (x if isinstance(x, pd.Index) else x.index for x in (rows, *columns))
    for what, theirs in zip(names, others, strict=True):
        if not ours.equals(theirs):
            raise ValueError(
                f"The index of the {what} differs from the data's within a partition, so the "
                f"rows cannot be matched. {ONE_FRAME}"
            )
    return pd.Series(_boxed(each, rows, *columns))


def _map_array[T](each: Callable[..., T], data: Any, beside: Beside) -> list[Any]:
    """For each block of rows, a delayed array whose one item is the result."""

    arguments = [data, "ij"[: data.ndim]]
    for what, given in beside:
        column = _chunked_like(data, dask.array.asanyarray(given), what)
        arguments += [column, "ik"[: column.ndim]]
    results = dask.array.blockwise(
        partial(_boxed, each),
        "i",
        *arguments,
        concatenate=True,
        align_arrays=False,
        adjust_chunks={"i": 1},
        meta=np.empty(0, object),
    )
    return list(results.to_delayed())


def _chunked_like(data: Any, column: Any, what: str) -> Any:
    if column.shape[1:] not in ((), (1,)) or column.ndim == 0 or data.ndim not in (1, 2):
        raise ValueError(
            f"The data have shape {data.shape} and their {what} {column.shape}. "
            "Pass shapes (n,) or (n, d), and (n,)."
        )
    if column.shape[0] == data.shape[0]:  # never true of an unknown length, which is NaN
        column = column.rechunk({0: data.chunks[0]})
    if column.numblocks[0] != data.numblocks[0]:
        raise ValueError(
            f"The data have chunks of {data.chunks[0]!s:.40} rows and their {what} of "
            f"{column.chunks[0]!s:.40}. Pass one for each row, and call compute_chunk_sizes() on "
            "arrays of unknown length."
        )
    return column


def _boxed[T](each: Callable[..., T], *blocks: Any) -> Array:
    """The result as the one item of an array, since a collection's blocks must be containers."""
    return np.fromiter([each(*blocks)], object)
