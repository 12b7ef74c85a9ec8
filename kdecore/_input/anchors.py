"""The times from which all chunks of a stream count their periods.

A period of datetimes starts in the data's year, which the chunks must not each find on their own.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from kdecore._input.axes import ORIGIN_ROWS, strided_subsample
from kdecore._input.reading import read_sample


def find_anchors(data: Any) -> tuple[Any, list[float] | None]:
    """The stream, with nothing used up, and a rough median of each column in its first rows."""
    if not isinstance(data, Iterator):  # Dask
        blocks = (data.partitions[k] for k in range(len(data.to_delayed())))
        found = (_medians(block.compute()) for block in blocks)
        return data, next(filter(None, found), None)
    seen, medians = [], None
    for chunk in data:
        seen.append(chunk)
        if isinstance(chunk, tuple) or (medians := _medians(chunk)):  # a tuple is refused later
            break
    return itertools.chain(seen, data), medians


def _medians(chunk: Any) -> list[float] | None:
    sample = read_sample(chunk, nan_policy="omit", streamed=True)
    if not sample.n_rows:
        return None
    subsample = np.sort(strided_subsample(sample.values, ORIGIN_ROWS))
    return subsample[:, subsample.shape[1] // 2].tolist()
