"""What a sketch holds, and how it grows. A state never changes: each step makes a new one."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kdecore._data.binning import bin_moments
from kdecore._data.moment_bins import MomentBins, power_of_two
from kdecore._data.sparse_grid import SparseGrid2D, doublings
from kdecore._input.axes import Axis, strided_subsample
from kdecore._input.sample import LARGEST_VALUE, Sample
from kdecore._input.times import TimeAxis
from kdecore._native.arrays import Floats
from kdecore._native.threads import SERIAL, Runner

FINEST_STEP = 2.0**-1000  # a step at which every value has a cell of its own
FEW_CELLS = 2**17  # up to this many are kept however fine they are, so small data stay exact
MAX_SORTED_CHUNK = 2**16  # rows of a chunk that is sorted into cells at any step
FEW_LOOSE = 2**19  # rows of two columns that are kept before any go on tiles
CELL_BYTES = 40  # an edge and four moments
TILE_STEPS = 4  # a tile's finest step over a cell's. Memory usually asks for a coarser one.
HEAVY_TAIL = 9  # the span of the central 99.8% in interquartile ranges; a normal's is 4.6
SUBSAMPLE_SHARES = (np.arange(1024) + 0.5) / 1024


class SketchLimits(NamedTuple):
    memory: int = 64 * 10**6
    step: tuple[float, ...] | None = None  # the widest cells wanted, for all axes or for each

    def wanted(self, subsample: Floats, axis: int) -> float:
        """A step that is fine enough for data of which these are a fair sample.

        It is about 1 / 4,000 of the scale of their densest part, whatever gaps lie elsewhere:
        the lesser of the interquartile range over 4,096 and a short gap over 128. Gaps are between
        tied values, or else between 64 quantiles, so that 32 of them make an interquartile range.
        """
        if self.step is not None:
            return power_of_two(self.step[axis % len(self.step)])
        values = np.unique(subsample)
        if len(values) < 2:
            return FINEST_STEP
        is_tied = len(values) < len(subsample) / 2
        stride = 1 if is_tied else max(len(values) // 64, 1)
        gaps = np.sort(np.diff(values[::stride]))
        iqr = values[3 * len(values) // 4] - values[len(values) // 4]
        return max(power_of_two(min(gaps[len(gaps) // 10] / 128, iqr / 4096)), FINEST_STEP)


@dataclass(frozen=True)
class SketchState:
    """`columns[axis]` has cells of the weights; for sampling weights, also of squares and ones."""

    axes: tuple[Axis, ...]
    sampled: bool  # whether the rows have sampling weights
    rows: int
    low: tuple[float, ...]
    high: tuple[float, ...]
    rounding: tuple[float, ...]  # the most that a value was rounded by, on its way to float64
    columns: tuple[tuple[MomentBins, ...], ...]
    tiles: SparseGrid2D | None = None
    ordered: bool = False  # whether every chunk came sorted, and so may be unlike the rest
    dropped: int = 0  # rows; counted in the tally, and copied here for an estimate's repr

    @property
    def nbytes(self) -> int:
        cells = sum(len(layer) for layers in self.columns for layer in layers)
        return CELL_BYTES * cells + (self.tiles.nbytes if self.tiles else 0)

    def column(self, j: int) -> SketchState:
        one = slice(j, j + 1)
        fields = ("axes", "low", "high", "rounding", "columns")
        return replace(self, tiles=None, **{name: getattr(self, name)[one] for name in fields})


def _quantiles(cells: MomentBins) -> Floats:
    """The rows of a cell that holds several values are taken to fill it evenly."""
    index, below = cells.locate(SUBSAMPLE_SHARES)
    held = cells.select(index)
    is_spread_out = held.variances > 0.04  # about half of a uniform's 1 / 12
    return held.edges + np.where(is_spread_out, cells.step * below, 0.0)


def wanted_steps(state: SketchState, limits: SketchLimits) -> tuple[float, ...]:
    return tuple(limits.wanted(_quantiles(layers[0]), j) for j, layers in enumerate(state.columns))


def _max_cells(limits: SketchLimits, d: int, layers: int) -> int:
    """Two columns leave three quarters of the memory to the tiles, so each has an eighth."""
    return limits.memory // (CELL_BYTES * layers * (1 if d == 1 else 8))


def _may_be_a_tail(subsample: Floats, ordered: bool) -> bool:
    """Whether sorted data are so spread out that a far denser part may be still to come."""
    if not ordered:
        return False
    low, q1, q3, high = np.quantile(subsample, [1e-3, 0.25, 0.75, 1 - 1e-3]).tolist()
    return high - low > HEAVY_TAIL * (q3 - q1)


def _chunk_step(
    column: Sample, before: float | None, wanted: float, max_cells: int, fine: bool
) -> float:
    """The sketch's own step, unless the chunk is long and would fill too many cells at it.

    The step then rises towards `wanted`, until the chunk would take a quarter of `max_cells`.
    """
    if column.n_rows <= MAX_SORTED_CHUNK:
        return before or FINEST_STEP
    step = FINEST_STEP if fine else wanted
    if before is not None and before > FINEST_STEP:
        step = before
    gaps = np.diff(np.sort(strided_subsample(column.values[0]).astype(float)))
    with np.errstate(over="ignore"):
        for _ in doublings():
            if step >= wanted:
                break
            n_cells = np.minimum(gaps / step, column.n_rows / len(gaps)).sum()
            if n_cells <= max_cells / 4:
                break
            step = max(2 * step, wanted / 2**20)  # skips the thousand doublings from FINEST_STEP
    return step


def _rounding(axis: Axis, size: float) -> float:
    """The most that a value of this size was rounded by, on its way to float64."""
    is_rounded = isinstance(axis, TimeAxis) or (axis.integral and size > 2**53)
    return math.ulp(size) if is_rounded else 0.0


def state_of_chunk(sample: Sample, before: SketchState | None, limits: SketchLimits) -> SketchState:
    """A chunk with rows, at steps that suit the state it will join."""
    if sample.d > 2:
        raise ValueError(
            f"A sketch takes one or two columns, not {sample.d:,}. Pass fewer, or use KDE on data "
            "in memory."
        )
    layers, weighted = [sample.weights], sample.weight_kind == "sampling"
    unit = sample.provenance.weight_unit
    if sample.weights is not None and weighted:
        if unit > 1e100:
            raise ValueError("A sketch takes weights up to 1e100. Divide them by a constant.")
        weights = sample.weights if unit == 1 else sample.weights * unit
        layers = [weights, np.maximum(weights * weights, 1e-300), None]  # a square must not be 0
    columns, extents, ordered = [], [], False
    for j in range(sample.d):
        parts = [
            Sample(sample.values[j : j + 1], [sample.axes[j]], weights, runner=sample.runner)
            for weights in layers
        ]
        subsample = strided_subsample(parts[0].values[0], 2048).astype(float)
        if not np.abs(subsample).max() < LARGEST_VALUE:
            sample.scan()  # raises the error
        known = before.columns[j][0].step if before and len(before.axes) == sample.d else None
        max_cells = _max_cells(limits, sample.d, len(layers))
        rises = np.diff(subsample) if sample.d == 1 else None
        ordered = rises is not None and bool((rises >= 0).all() or (rises <= 0).all())
        fine = _may_be_a_tail(subsample, ordered and limits.step is None)
        step = _chunk_step(parts[0], known, limits.wanted(subsample, j), max_cells, fine)
        columns.append(tuple(bin_moments(part, step) for part in parts))
        extents.append(np.ravel(parts[0].scan()).tolist())
    low, high = zip(*extents, strict=True)
    rounding = tuple(map(_rounding, sample.axes, np.abs(extents).max(axis=1).tolist(), strict=True))
    tiles = None
    if sample.d == 2:
        masses = [np.ones(sample.n_rows) if w is None else w for w in layers[:2]]
        loose = np.vstack([sample.values, *masses], dtype=float)
        tiles = SparseGrid2D.of_rows(loose, np.full(2, FINEST_STEP))
    return SketchState(
        sample.axes,
        weighted,
        sample.n_rows,
        low,
        high,
        rounding,
        tuple(columns),
        tiles,
        ordered,
    )


def plain_name(name: Hashable) -> Any:
    """A column's name as JSON can hold it: a list for a tuple, and text for what JSON lacks."""
    if isinstance(name, tuple):
        return [plain_name(level) for level in name]
    if isinstance(name, np.number | np.bool_):
        name = name.item()
    is_finite_float = isinstance(name, float) and math.isfinite(name)
    return name if is_finite_float or isinstance(name, str | int | None) else str(name)


def _same_name(one: Hashable, two: Hashable) -> bool:
    """A loaded sketch has its names in their plain form, or only as text."""
    return plain_name(one) == plain_name(two) or str(one) == str(two)


def _require_alike(one: SketchState, two: SketchState) -> None:
    def kinds(state: SketchState) -> list[str]:
        return [axis.value_kind for axis in state.axes]

    if kinds(one) != kinds(two):
        raise ValueError(
            f"The sketch has columns of {kinds(one)}, and the new data of {kinds(two)}. Match them."
        )
    names = [[axis.name for axis in state.axes] for state in (one, two)]
    if (
        len(one.axes) > 1
        and None not in names[0] + names[1]
        and not all(map(_same_name, *names, strict=True))
    ):
        raise ValueError(f"The sketch has columns {names[0]}, not {names[1]}. Pass them in order.")
    if one.sampled != two.sampled:
        raise ValueError("Only some of the data have sampling weights. Pass them for all, or none.")


def merge_states(
    one: SketchState | None, two: SketchState, limits: SketchLimits, runner: Runner = SERIAL
) -> SketchState:
    """Both together, within the limits."""
    if one is None:
        return _coarsen_to_limits(two, limits, runner, True)
    _require_alike(one, two)
    merged = SketchState(
        one.axes,
        one.sampled,
        one.rows + two.rows,
        tuple(map(min, one.low, two.low, strict=True)),
        tuple(map(max, one.high, two.high, strict=True)),
        tuple(map(max, one.rounding, two.rounding, strict=True)),
        tuple(
            tuple(map(MomentBins.merge, zip(ours, theirs, strict=True)))
            for ours, theirs in zip(one.columns, two.columns, strict=True)
        ),
        one.tiles and two.tiles and one.tiles.merge(two.tiles),
        one.ordered and two.ordered,
    )
    # The steps are looked at again each time that the rows double.
    due = merged.rows.bit_length() > max(one.rows, two.rows).bit_length()
    settled = max(state.tiles.loose.shape[1] if state.tiles else 0 for state in (one, two))
    # Small chunks wait until the loose rows grow by a quarter, since each look costs them all.
    threshold = settled if settled < two.rows else settled * 1.25
    return _coarsen_to_limits(merged, limits, runner, due, threshold)


def _coarsen_to_limits(
    state: SketchState, limits: SketchLimits, runner: Runner, due: bool, settled: float = 0
) -> SketchState:
    """Coarsen to the step that is wanted, and further if memory requires.

    Cells are looked at when `due`, and loose rows once they outnumber those `settled` before.
    """
    max_cells, columns = _max_cells(limits, len(state.axes), len(state.columns[0])), []
    for j, layers in enumerate(state.columns):
        cells = layers[-1]
        needs_step = due or len(cells) > max_cells or cells.step == FINEST_STEP
        if needs_step and len(cells) > min(FEW_CELLS, max_cells):
            subsample = _quantiles(layers[0])
            if not _may_be_a_tail(subsample, state.ordered and limits.step is None):
                cells = cells.coarsen(limits.wanted(subsample, j))
        for _ in doublings():
            if len(cells) <= max_cells:
                break
            cells = cells.coarsen(max(2 * cells.step, power_of_two(np.diff(cells.edges).min())))
        columns.append((*(layer.coarsen(cells.step) for layer in layers[:-1]), cells))
    tiles, room = state.tiles, 0.75 * limits.memory
    if tiles and (tiles.loose.shape[1] >= max(FEW_LOOSE, settled) or tiles.nbytes > room):
        finest = np.array(wanted_steps(state, limits)) * (1 if limits.step else TILE_STEPS)
        # A column that is constant so far has no scale, but its values must count in steps.
        scales = np.array([power_of_two(abs(low) * 2.0**-60) for low in state.low])
        finest = np.where(finest < 1e-290, np.maximum(finest, scales), finest)
        tiles = tiles.coarsen(finest).settle(runner)
        for _ in doublings(axes=2):
            if tiles.nbytes <= 0.7 * room:  # the rest is for the next rows
                break
            step = tiles.step.copy()
            step[np.argmin(np.log(step) - np.log(finest))] *= 2  # the axis coarsened least so far
            tiles = tiles.coarsen(step).settle(runner)
    return replace(state, columns=tuple(columns), tiles=tiles)
