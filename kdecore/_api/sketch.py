"""The sketch that users hold."""

import os

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.files import State, read_file, write_file
from kdecore._api.stored import Saved
from kdecore._api.types import Data, NanPolicy, Progress, Weights
from kdecore._data.streams import ChunkReader, Tally, absorb, join_tallies
from kdecore._input.checks import check_number, read_runner
from kdecore._input.reading import require_one_kind
lazy from kdecore._api.sketch_file import file_axis_state, restore_tally, tally_state
lazy from kdecore._api.states import axis_state
lazy from kdecore._data.sketch_state import SketchLimits

MIN_MEMORY = 10**6


class Sketch(Saved):
    """A summary of one or two columns, of bounded size, that is built in one pass.

    Pass it to `KDE`, `density`, `select_bandwidth` or `Histogram` in place of the data. They keep
    their usual accuracy, or say why they cannot. A sketch pickles. Give each thread its own, and
    merge them.

    Parameters
    ----------
    memory
        The most bytes to hold, which must be a million or more. When they run out, the cells get
        coarser.
    step
        The widest cells wanted, for all columns or for each. None finds them from the data.

    Examples
    --------
    >>> sketch = Sketch().update([1.0, 2.0]).merge(Sketch().update([2.5, 4.0]))
    >>> sketch.n
    4
    """

    __slots__ = ("_limits", "_tally")
    _FORMAT, _IN_STATE = "kdecore sketch", __slots__

    def __init__(
        self, memory: float = SketchLimits().memory, step: ArrayLike | None = None
    ) -> None:
        memory = int(check_number("memory", memory, MIN_MEMORY - 1))
        if step is not None:
            step = tuple(check_number("step", value, 1e-300, 1e300) for value in np.ravel(step))
        self._limits = SketchLimits(memory, step or None)
        self._tally: Tally = None, 0

    def update(
        self,
        chunk: Data,
        weights: Weights | None = None,
        counts: Weights | None = None,
        *,
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Sketch:
        """Add rows. If that fails, the sketch stays as it was.

        Parameters
        ----------
        chunk
            Data as `KDE` takes them, a memory map, a Dask collection, or an iterator of chunks.
        weights, counts
            As for `KDE`. They come in the same form as the chunk.
        nan_policy, workers, progress
            As for `KDE`.

        Returns
        -------
        Sketch
            This sketch.

        Raises
        ------
        ValueError
            If `KDE` would refuse the values, if there are over two columns or they differ from the
            earlier ones, or if only some chunks have sampling weights.
        """
        require_one_kind(weights, counts)
        reader = ChunkReader(counts is not None, nan_policy, read_runner(workers, progress))
        given = counts if weights is None else weights
        self._tally = absorb(self._tally, chunk, given, reader, self._limits)
        return self

    def merge(self, other: Sketch) -> Sketch:
        """Add the rows of another sketch.

        Parameters
        ----------
        other
            The sketch to add, which is not changed.

        Returns
        -------
        Sketch
            This sketch.

        Raises
        ------
        ValueError
            If the two have different columns, or only one has sampling weights.
        """
        if not isinstance(other, Sketch):
            raise TypeError(
                f"merge takes a Sketch, not {type(other).__name__}. For data, use update."
            )
        self._tally = join_tallies(self._limits, self._tally, other._tally)
        return self

    @property
    def n(self) -> int:
        """The number of observations: the rows that were kept, or the sum of their counts."""
        state = self._tally[0]
        if state is None or state.sampled:
            return state.rows if state else 0
        return round(state.columns[0][0].masses.sum())

    @property
    def nbytes(self) -> int:
        """The bytes held."""
        return self._tally[0].nbytes if self._tally[0] else 0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the sketch to a file, which is replaced whole or not at all.

        Parameters
        ----------
        path
            The file's path. No suffix is added.

        Raises
        ------
        OSError
            If the file cannot be written.
        """
        state = {**self._limits._asdict(), **tally_state(self._tally, file_axis_state)}
        write_file(path, self._FORMAT, state)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Sketch:
        """Read a sketch that `save` wrote.

        Parameters
        ----------
        path
            The file's path.

        Returns
        -------
        Sketch
            The sketch, which can take more rows.

        Raises
        ------
        ValueError
            If the file is damaged, is not a sketch, or has a newer format.
        """
        return read_file(path, "sketch", {Sketch._FORMAT: Sketch._from_state})

    def _state(self) -> State:
        """That of the file, with the two things that it leaves out: exact axes, and `ordered`."""
        state = {**self._limits._asdict(), **tally_state(self._tally, axis_state)}
        return {**state, "ordered": self._tally[0] is not None and self._tally[0].ordered}

    def _restore(self, state: State) -> None:
        Sketch.__init__(self, state["memory"], state["step"])
        self._tally = restore_tally(state)

    def __repr__(self) -> str:
        state = self._tally[0]
        columns = "" if state is None or len(state.axes) == 1 else ", 2 columns"
        return f"Sketch(n={self.n:,}{columns}, {self.nbytes / 1e6:.2g} MB)"
