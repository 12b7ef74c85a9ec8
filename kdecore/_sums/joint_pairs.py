"""Means over all pairs of rows in two or three columns, and the choice of a `PairSums`.

One lattice cannot hold long tails, so the rows are shared among layers. The first is a window on
the crowded core. The windows are smooth and their squares add up to 1, so that the layers' sums
add up to the whole. The last layer is wrapped into a small frame: its rows are so sparse that
few of them meet there by chance.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kdecore._data.binning import densest
from kdecore._data.boundary import Boundary
from kdecore._data.dataset import Dataset
from kdecore._data.points import Points, number_cells
from kdecore._data.rows import Rows
from kdecore._input.axes import strided_subsample
from kdecore._input.box import Box
from kdecore._input.sample import Sample
from kdecore._native.arrays import Floats
from kdecore._sums.kernel_sum import KernelSum
from kdecore._sums.pairs import ExactPairs, Functions, LatticePairs, PairSums, exact_pair_sum
from kdecore._sums.problem import Method
from kdecore._sums.spectrum import Spectrum, fold_into, frame_axis

MAX_EXACT_ROWS = {2: 400, 3: 800}  # up to here, by dimension, every pair is as quick as a lattice
MAX_EXACT_BOUNDED_ROWS = 100  # the same, where every pair has dozens of images
STEPS = 1.75  # to the narrowest bandwidth: a sixth derivative's sum is then within 1e-4
SPECTRUM_REACH = 7.0  # bandwidths at which that derivative is 1e-7 of its peak
NEXT_PILOT = 0.7  # a plug-in's second pilot over its first, at the least, on smooth data
MIN_SPECTRUM_NODES = {2: 2**16, 3: 2**18}  # cost less than a window and a second layer
MAX_SPECTRUM_NODES = 2**22
MAX_LAYERS = 8  # more are needed only by many distant clusters, which suit a tree
# The share of the close pairs that may lie beyond a window, or be false. A bandwidth moves by
# about a sixth of a sum's error.
NEGLECTED_PAIRS = 0.005
CROWDING_ROWS = 2048  # with millions of pairs among them, to show where the rows are crowded

Layer = Callable[[Functions, list[float]], float]  # sums functions, at bandwidths, over its pairs


def choose_pair_sums(
    data: Dataset, units: Sequence[float], method: Method, is_rounded: bool = False
) -> PairSums:
    """The quickest sums that the method allows."""
    if method == "direct":
        return ExactPairs(data, units, gaussian_only=False)
    if data.d == 1:
        return LatticePairs(data, units, is_rounded)
    if data.d in MAX_EXACT_ROWS:
        return SpectrumPairs(data, units)
    # As under a spectrum, so that a rule means the same in four columns as in three.
    return ExactPairs(data, units, gaussian_only=True)


class SpectrumPairs(PairSums):
    """The power spectra of layers of the rows, made again for each range of bandwidths."""

    gaussian_only = True  # no lattice resolves a compact kernel's kinks
    _narrowest: Floats | float = 0.0  # of the prepared range, in the data's units
    _widest: Floats | float = 0.0

    def prepare(self, narrowest: Floats, widest: Floats) -> None:
        self._make_layers(narrowest * self.units, widest * self.units)

    def _make_layers(self, narrowest: Floats, widest: Floats) -> None:
        self._narrowest, self._widest = narrowest, widest
        self._layers = _Layering(self.data.coarsened(3 * narrowest), narrowest, widest).layers()

    def _sum(self, functions: Functions, h: list[float]) -> float:
        sd = np.array(h) * functions[0].width
        if ((sd < 0.99 * self._narrowest) | (sd > 1.01 * self._widest)).any():
            self._make_layers(NEXT_PILOT * sd, sd)
        return sum(layer(functions, h) for layer in self._layers)


class _Layering:
    """Shares the rows among layers, for one range of bandwidths."""

    def __init__(self, data: Dataset, narrowest: Floats, widest: Floats) -> None:
        self.data, self.step, self.reach = data, narrowest / STEPS, widest * SPECTRUM_REACH
        self.boundaries = data.boundaries

    def layers(self) -> list[Layer]:
        layers: list[Layer] = []
        points, close_pairs = self.data.points(), 0.0
        few = MAX_EXACT_BOUNDED_ROWS if self.data.bounded else MAX_EXACT_ROWS[points.d]
        for _ in range(MAX_LAYERS):
            if points.n <= few:
                break
            whole = points.extent
            # A node costs about as much as spreading a point does.
            nodes = min(max(points.n, MIN_SPECTRUM_NODES[points.d]), MAX_SPECTRUM_NODES)
            if self._nodes(whole) <= nodes:
                return [*layers, self._spectrum(points, self._frame(whole))]

            masses = abs(strided_subsample(points.masses, CROWDING_ROWS))
            some = Points(strided_subsample(points.x, CROWDING_ROWS), masses)
            crowding = self._crowding(some, points.n)
            close_pairs = close_pairs or crowding.sum()
            core = self._core(some.x, crowding)
            tapered = core.widen(self.reach.tolist())
            window = tapered.intersect(whole)
            if self._nodes(whole) <= min(self._nodes(window) + nodes, MAX_SPECTRUM_NODES):
                return [*layers, self._spectrum(points, self._frame(whole))]
            # The core is never wrapped: every row that fell on it would meet many.
            for size in (nodes, 2 * nodes, 4 * nodes) if layers else ():
                small = self._frame(whole, min(size, MAX_SPECTRUM_NODES))
                wrapped = self._crowding(fold_into(small, some), points.n)
                if wrapped.sum() - crowding.sum() <= NEGLECTED_PAIRS * close_pairs:
                    return [*layers, self._spectrum(points, small)]

            held, points = self._split(points, core)
            layers.append(self._spectrum(held, self._frame(tapered, of=held)))
        if points.n:
            rest = Sample(points.x, self.data.axes, points.weights, runner=self.data.runner)
            pair_sum = exact_pair_sum if points.n <= few else _sum_near_each
            layers.append(partial(pair_sum, Rows(rest, self.boundaries)))
        return layers

    def _spectrum(self, points: Points, frame: list[Boundary]) -> Layer:
        return Spectrum(points, frame, self.step, self.data.runner).sum

    def _frame(self, box: Box, nodes: float = math.inf, of: Points | None = None) -> list[Boundary]:
        """One for the points in a box, cut short if it would have more nodes."""
        if of is not None:  # round a period, only the box says where the points are
            tight = box.intersect(of.extent)
            periodic = [ends.periodic for ends in self.boundaries]
            box = Box(*(np.where(periodic, a, b).tolist() for a, b in zip(box, tight, strict=True)))
        frame = list(map(frame_axis, self.boundaries, *box, self.reach.tolist(), strict=True))
        if nodes == math.inf:
            return frame
        longest = _share_nodes(self._sizes(frame), nodes) * self.step * (1 + 1e-9)
        return list(
            map(
                frame_axis,
                self.boundaries,
                *box,
                self.reach.tolist(),
                longest.tolist(),
                strict=True,
            )
        )

    def _sizes(self, frame: list[Boundary]) -> list[float]:
        return [ends.length / step for ends, step in zip(frame, self.step.tolist(), strict=True)]

    def _nodes(self, box: Box) -> float:
        return math.prod(self._sizes(self._frame(box)))

    def _crowding(self, some: Points, rows: int) -> Floats:
        """For each point of a subsample, the weight of the close pairs that it stands for."""
        with np.errstate(over="ignore"):
            cells, _ = number_cells(np.floor(some.x / (2 * STEPS * self.step[:, None])))
        scale, masses = rows / some.n, some.masses
        others = np.bincount(cells, masses)[cells] - masses
        return scale * masses * (masses + scale * others)

    def _core(self, x: Floats, crowding: Floats) -> Box:
        """A box that holds nearly all the close pairs, or as many as a lattice can."""
        shares = (np.arange(1000) + 0.5) / 1000
        x = x[:, np.searchsorted(np.cumsum(crowding), shares * crowding.sum())]
        low, high = np.quantile(x, [NEGLECTED_PAIRS / 2, 1 - NEGLECTED_PAIRS / 2], axis=1)
        border = 3 * self.reach  # two tapers, and the gap that keeps them apart
        with np.errstate(over="ignore"):
            sizes = _share_nodes(((high - low + border) / self.step).tolist(), MAX_SPECTRUM_NODES)
        for axis, width in enumerate(np.maximum(sizes * self.step - border, 0)):
            low[axis], high[axis] = densest(np.sort(x[axis]), width)
            x = x[:, (x[axis] >= low[axis]) & (x[axis] <= high[axis])]
        return Box(low.tolist(), high.tolist())

    def _split(self, points: Points, core: Box) -> tuple[Points, Points]:
        """The points under a window that falls from 1 on the core to 0, and under the rest."""
        outside = np.flatnonzero(~core.contains(points.x))
        rest, window = points.take(outside), np.ones(len(outside))
        for x, ends, low, high, reach in zip(
            rest.x, self.boundaries, *core, self.reach, strict=True
        ):
            gaps = np.maximum(low - x, x - high)
            if ends.periodic:
                gaps = np.minimum(gaps, ends.length - np.maximum(high - x, x - low))
            t = gaps.clip(0, reach) / reach
            window *= np.cos(np.pi / 2 * t - np.sin(2 * np.pi * t) / 4) * (t < 1)
        masses = np.ones(points.n) if points.weights is None else points.weights.copy()
        masses[outside] *= window
        rest = Points(rest.x, rest.masses * np.sqrt(1 - window**2))
        return Points(points.x, masses).where(masses != 0), rest.where(window < 1)


def _share_nodes(sizes: list[float], nodes: float) -> Floats:
    """Cut the longest axes to one size, so that the lattice has at most this many nodes."""
    allowed = np.array(sizes)
    for done, axis in enumerate(np.argsort(sizes)):
        allowed[axis] = min(sizes[axis], nodes ** (1 / (len(sizes) - done)))
        nodes /= max(allowed[axis], 1)
    return allowed


def _sum_near_each(data: Dataset, functions: Functions, h: list[float]) -> float:
    means = KernelSum(data, functions, h, [0] * len(h), "auto", 1e-6).at(data.points().x)
    return float(np.einsum("i,i", means, data.points().masses)) * data.total
