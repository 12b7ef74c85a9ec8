"""Where chunks come from: one array, an iterator, or the blocks of a Dask collection."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.domain import onto_kernel_scale, read_domains
from kdecore._data.sketch_state import (
    SketchLimits,
    SketchState,
    merge_states,
    state_of_chunk,
    wanted_steps,
)
from kdecore._input.axes import as_array
from kdecore._input.dask_blocks import is_dask, map_reduce, require_same_form
from kdecore._input.reading import read_sample
from kdecore._input.sample import Sample
from kdecore._native.arrays import Floats
from kdecore._native.threads import SERIAL, Runner

Tally = tuple[SketchState | None, int]  # with the rows dropped, which can precede any state
PIECE_VALUES = 2**23  # of a long array at a time, which bounds every temporary


def is_stream(data: Any) -> bool:
    return type(data) is not np.ndarray and (isinstance(data, Iterator) or is_dask(data))


@dataclass(frozen=True)
class ChunkReader:
    """How each chunk is read, and gets onto the kernel's scale."""

    counted: bool  # whether the weights that come with a chunk are counts
    nan_policy: str
    runner: Runner
    support: tuple[Any, ...] = (None, None, None)  # bounds, period, transform
    anchors: list[float] | None = None  # see find_anchors

    def __call__(self, chunk: Any, weights: Any) -> Sample:
        weights, counts = (None, weights) if self.counted else (weights, None)
        sample = read_sample(
            chunk,
            weights,
            counts,
            self.nan_policy,
            runner=self.runner,
            period=self.support[1],
            streamed=True,
            anchors=self.anchors,
        )
        if not sample.n_rows or all(entry is None for entry in self.support):
            return sample
        return onto_kernel_scale(sample, read_domains(sample.axes, *self.support))


def _add(
    tally: Tally, reader: ChunkReader, limits: SketchLimits, chunk: Any, weights: Any
) -> Tally:
    state, dropped = tally
    for piece, part in _pieces(chunk, weights):
        sample = reader(piece, part)
        dropped += sample.n_dropped
        if sample.n_rows:
            addition = state_of_chunk(sample, state, limits)
            state = merge_states(state, addition, limits, reader.runner)
    return state, dropped


def _pieces(chunk: Any, weights: Any) -> Iterator[tuple[Any, Any]]:
    if not isinstance(chunk, np.ndarray) or chunk.size <= PIECE_VALUES:
        yield chunk, weights
        return
    if weights is not None and len(weights := as_array(weights, "weights")) != len(chunk):
        raise ValueError(f"There are {len(weights):,} weights for {len(chunk):,} rows. Match them.")
    size = PIECE_VALUES // (1 if chunk.ndim == 1 else 8)  # the 8, for tables, is a convention
    for start in range(0, len(chunk), size):
        rows = slice(start, start + size)
        yield chunk[rows], None if weights is None else weights[rows]


def _rows_seen(tally: Tally) -> int:
    state, dropped = tally
    return dropped if state is None else dropped + state.rows


def join_tallies(limits: SketchLimits, one: Tally, two: Tally) -> Tally:
    """Both together, within the limits."""
    (first, dropped), (second, more_dropped) = one, two
    if second is None:
        first, second = None, first
    state = None if second is None else merge_states(first, second, limits)
    return state, dropped + more_dropped


def absorb(
    tally: Tally, data: Any, weights: Any, reader: ChunkReader, limits: SketchLimits
) -> Tally:
    """The tally with all of the data added."""
    require_same_form(data, weights)
    if is_dask(data):
        blocks = _sketch_blocks(data, weights, replace(reader, runner=SERIAL), limits)
        return join_tallies(limits, tally, blocks)
    pairs, total = _pieces(data, weights), None
    if isinstance(data, Iterator):
        if not (weights is None or isinstance(weights, Iterator)):
            raise TypeError(
                "The data are an iterator. Pass their weights as one too, chunk by chunk."
            )
        if weights is None:
            pairs = zip(data, itertools.repeat(None))
        else:
            pairs = zip(data, weights, strict=True)
    elif isinstance(data, np.ndarray) and data.size > PIECE_VALUES:
        total = len(data)
    else:
        return _add(tally, reader, limits, data, weights)
    with reader.runner.bar(total) as report:
        for chunk, part in pairs:
            if isinstance(chunk, tuple):
                raise TypeError(
                    "The iterator gives tuples, but each item must be a chunk of rows. For rows, "
                    "pass a list of them; for weights, a second iterator."
                )
            seen = _rows_seen(tally)
            tally = _add(tally, reader, limits, chunk, part)
            report(_rows_seen(tally) - seen)
    return tally


def _sketch_blocks(data: Any, weights: Any, reader: ChunkReader, limits: SketchLimits) -> Tally:
    """One pass, unless a block unlike the rest made the cells coarser than the whole data want.

    A second pass is made only for cells over four times too wide, in a sketch with the memory for
    four times as many.
    """

    def read(limits: SketchLimits) -> Tally:
        return map_reduce(
            data, weights, partial(_add, (None, 0), reader, limits), partial(join_tallies, limits)
        )

    state, _ = tally = read(limits)
    if state is None or len(state.axes) > 1 or limits.step or state.nbytes > limits.memory / 4:
        return tally
    wanted = wanted_steps(state, limits)
    return read(limits._replace(step=wanted)) if state.columns[0][0].step > 4 * wanted[0] else tally


def count_blocks(
    data: Any, weights: Any, reader: ChunkReader, bins: list[BinEdges], squared: bool
) -> Floats:
    """Exact counts, from a second pass over a Dask collection."""
    each = partial(_count, replace(reader, runner=SERIAL), bins, squared)
    return map_reduce(data, weights, each, np.add)


def _count(
    reader: ChunkReader, bins: list[BinEdges], squared: bool, chunk: Any, weights: Any
) -> Floats:
    sample = reader(chunk, weights)
    if sample.weights is not None:
        weights = sample.weights * sample.provenance.weight_unit
        sample = sample.reweighted(weights**2 if squared else weights)
    return count_rows(sample, bins) if sample.n_rows else np.zeros([axis.size for axis in bins])
