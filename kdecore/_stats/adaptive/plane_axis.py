"""One column's cells in a fit of two, and the windows along them as matrices."""

import math

import numpy as np

from kdecore import _native
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.cells import MAX_CELL_WIDTH, Ends, fill_cells, make_edges
from kdecore._stats.adaptive.column import Column

STEEP = 0.12  # as for one column, but coarser, since the cost grows as the cube of the cells
MAX_CELLS = 256  # a million rows then take a fifth of a second
MIN_CELLS = 4  # that a spline's coefficients can be found from
TURNS = np.arange(-3, 4)  # of a circle, within reach of a window of half a period


class PlaneAxis:
    """The rows may lie on the nodes of a lattice, `node_step` apart, of which `node` is one."""

    def __init__(
        self, column: Column, ends: Ends, cells: float, node: float, node_step: float
    ) -> None:
        self.boundary, self.unit = column.domain.boundary, column.scale
        self.range, self.is_rounded = column.range, bool(column.step)
        self.peaks = column.peaks
        self.ends = (-math.inf, math.inf) if self.boundary.periodic else ends
        edges = make_edges(column, ends, column.n / cells, STEEP)
        if len(edges) > MAX_CELLS:
            places = np.linspace(0, len(edges) - 1, MAX_CELLS)
            edges = np.interp(places, np.arange(len(edges)), edges)
        # A row counts at the middle of its cell, so each cell must have whole steps.
        if column.step:
            edges = _with_inner(edges, _between_rounded(edges[1:-1], column))
        if node_step:
            edges = _with_inner(edges, _between_steps(edges[1:-1], node, node_step))
        self.edges, rows, floors = fill_cells(column, edges)
        self.widths, self.floors = np.diff(edges), floors / self.unit
        self.middles = edges[:-1] + self.widths / 2
        self.copies = np.where(rows[0] > 0, rows[1], 1) / np.where(rows[0] > 0, rows[0], 1)
        self.widest = self.boundary.length / 2 if self.boundary.periodic else math.inf

    def spread_rows(self, counts: Floats) -> None:
        """Along the first axis and in place, as the column's spans spread them."""
        for value, spans in self.peaks:
            cell = int(np.searchsorted(self.edges[1:-1], value, "right"))
            rows, total = np.zeros((4, len(self.widths))), counts[cell].sum()
            _native.mesh.fill(*spans, self.edges, rows)
            moved = counts[cell] * min(rows[0].sum() / total, 1) if total else counts[cell] * 0
            counts[cell] -= moved
            counts += np.outer(rows[0] / rows[0].sum(), moved)
        if self.boundary.periodic and self.is_rounded:  # what rounds to the start is at the end too
            widths = self.widths[[0, -1], None]
            counts[[0, -1]] = (counts[0] + counts[-1]) * widths / widths.sum()

    def bandwidth(self, scale: float) -> float:
        return min(scale * self.unit, self.widest)

    def _distances(self, at: Array, h: float) -> Floats:
        """From the chosen cells to all, in units of h, for each turn of any circle."""
        shifts = self.boundary.length * TURNS if self.boundary.periodic else np.zeros(1)
        with np.errstate(over="ignore"):
            distances = (self.middles + shifts[:, None, None] - self.middles[at, None]) / h
        return distances.clip(-1e50, 1e50)  # whose squares are finite

    def moment_weights(self, at: Array, h: float) -> list[Floats]:
        """Each cell's part in the windows' sums of weight x offset**k, for k from 0 to 2."""
        # A cell that is too wide for a fit of its own is a normal lump.
        excess = np.square(np.minimum(self.widths, 1e50 * h) / h) - MAX_CELL_WIDTH**2
        shrink, distances = 1 / (1 + excess.clip(min=0) / 12), self._distances(at, h)
        offsets = distances * shrink
        weights = _exp_or_zero(-distances * offsets / 2) * np.sqrt(shrink)
        return [(weights * power).sum(axis=0) for power in (1, offsets, offsets**2 + 1 - shrink)]

    def gain_weights(self, at: Array, width: float) -> Floats:
        """The window (1 + |t|) exp(-|t|) among the chosen cells."""
        t = np.abs(self._distances(at, width)[:, :, at])
        return ((1 + t) * _exp_or_zero(-t)).sum(axis=0)

    def distances_to_ends(self, at: Array, h: float) -> tuple[Floats, Floats]:
        return (self.ends[0] - self.middles[at]) / h, (self.ends[1] - self.middles[at]) / h


def _exp_or_zero(logs: Floats) -> Floats:
    """Products of tiny weights would be subnormal, and slow."""
    return np.exp(logs, out=np.zeros(logs.shape), where=logs > -40)


def _between_steps(x: Floats, value: float, step: float) -> Floats:
    return value + (np.floor((x - value) / step) + 0.5) * step


def _between_rounded(edges: Floats, column: Column) -> Floats:
    """Those among the rows move to halfway between two rounded values."""
    domain, spans = column.domain, column.spans
    value = float(domain.inverse(np.array(column.facts.statistics.median)))
    among_rows = (edges > spans.low[0]) & (edges < spans.high[-1])
    x = _between_steps(domain.inverse(edges[among_rows]), value, column.step)
    return np.append(edges[~among_rows], domain.forward(x[~domain.lacks(x)]))


def _with_inner(edges: Floats, inner: Floats) -> Floats:
    """Other edges between the same ends, with no slivers there, unless they leave too few cells."""
    margins = np.diff(edges)[[0, -1]] / 4
    inner = np.unique(inner[(inner > edges[0] + margins[0]) & (inner < edges[-1] - margins[1])])
    return np.concatenate([edges[:1], inner, edges[-1:]]) if len(inner) + 1 >= MIN_CELLS else edges
