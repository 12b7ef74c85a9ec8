"""The inverse of the distribution function of one column."""

import numpy as np
from scipy.optimize.elementwise import find_root

from kdecore._data.scatter import SPLINE_ORDER, interpolate
from kdecore._data.statistics import Statistics
from kdecore._density.kernel_density import Fit
from kdecore._density.nodes import linspace
from kdecore._density.reflected import tail
from kdecore._input.axes import strided_subsample
from kdecore._kernels.tolerance import GAUSSIAN_UNDERFLOW_RADIUS, MAX_TOL
from kdecore._native.arrays import Array, Floats

# A table's end goes this many bandwidths past the data, as far as is needed.
DEPTHS = (3, 8, GAUSSIAN_UNDERFLOW_RADIUS)
KNOTS = np.array([1e-3, 0.02, 0.98, 1 - 1e-3])  # shares of the data
TABLE_NODES = (256, 1024, 4096, 1024, 256)  # evenly spaced between those and the data's ends
NEWTON_STEPS = 3  # with the table's slope; they leave the root finder little to do
TABLE_ERROR = 10  # twice the most that a table can be off by, in units of the error allowed
QUERIES_PER_CELL = 128  # of a spline through evenly spaced shares
MIN_CELLS = 2**9  # fewer would be too coarse to use


def quantiles(fit: Fit, q: Floats, side: int) -> Floats:
    """The points, on the engine's scale, with these shares of the mass on that side of them."""
    solver = _Solver(fit, side, len(q))
    if len(q) < QUERIES_PER_CELL * MIN_CELLS:
        return solver.solve(q)
    y = solver.interpolate(q)
    rest = np.flatnonzero(np.isnan(y))
    y[rest] = solver.solve(q[rest])
    return y


class _Solver:
    """A table of both tails, which gives each root a first guess and a bracket."""

    def __init__(self, fit: Fit, side: int, count: int) -> None:
        self.fit, self.side = fit, side
        statistics, h = Statistics(fit.summary), fit.h[0]
        (low,), (high,) = fit.summary.extent
        self.walls = walls = fit.summary.walls_of(0)
        knots = np.array([low, *statistics.rough_quantiles(KNOTS).clip(low, high), high])
        knots += np.maximum(h, np.spacing(np.abs(knots))) * [-1, -1, 0, 0, 1, 1]
        nodes = [
            *map(linspace, knots, knots[1:], TABLE_NODES),
            strided_subsample(statistics.points.x[0], 256),
        ]
        if count >= QUERIES_PER_CELL * MIN_CELLS:  # sparse tails have steps as narrow as h
            x = fit.summary.points(h).sorted().x[0]
            nodes.append(
                strided_subsample(np.add.outer(x, h * np.array([-1, 0, 1])).ravel(), count // 2)
            )
        if walls.periodic:
            nodes.append(linspace(walls.low, walls.high, 256))
        self.nodes = np.unique(np.concatenate(nodes).clip(walls.low, walls.high))
        self._tables: dict[int, tuple[Floats, Floats]] = {}
        self.ends = {1: walls.low, -1: walls.high}
        wraps = walls.periodic and (low - h < walls.low or high + h > walls.high)
        if fit.shape.pieces and not wraps:
            self.ends = {1: max(low - h, walls.low), -1: min(high + h, walls.high)}

    def _table(self, way: int, least: float) -> tuple[Floats, Floats]:
        """Nodes in the order of rising mass on that side, from at most `least`, and that mass."""
        if way not in self._tables:
            self._tables[way] = self.nodes[::way], tail(self.fit, self.nodes[::way], way)
        nodes, table = self._tables[way]
        for depth in DEPTHS:
            if table[0] > least:
                more = nodes[0] - way * self.fit.h[0] * linspace(depth, 1 / 16, 64)
                more = more.clip(self.walls.low, self.walls.high)
                nodes, table = np.append(more, nodes), np.append(tail(self.fit, more, way), table)
        return nodes, np.maximum.accumulate(table)

    def _allowed(self, shares: Floats) -> Floats:
        """The error in a share: absolute in the middle, relative in the tails."""
        return max(min(self.fit.tol, MAX_TOL), 1e-14) * np.minimum(0.25, 20 * shares)

    def _error(self, y: Floats, shares: Floats, way: int) -> Floats:
        """In units of what is allowed."""
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            errors = (tail(self.fit, y, way) - shares) / self._allowed(shares)
        return np.where(errors == errors, errors.clip(-1e100, 1e100), 1e100)

    def _halves(self, q: Floats) -> list[tuple[Array, Floats, int]]:
        """Each share as the smaller of its two tails."""
        near, far = np.flatnonzero(q <= 0.5), np.flatnonzero(q > 0.5)
        halves = [(near, q[near], self.side), (far, 1 - q[far], -self.side)]
        return [half for half in halves if len(half[0])]

    def solve(self, q: Floats) -> Floats:
        y = np.full(len(q), np.nan)
        for index, shares, way in self._halves(q):
            y[index] = self.ends[way]
            if (inside := shares > 0).any():
                y[index[inside]] = self._solve_tail(shares[inside], way)
        return y

    def _solve_tail(self, shares: Floats, way: int) -> Floats:
        nodes, table = self._table(way, shares.min())
        order = np.argsort(shares)  # which makes every search below far quicker
        shares = shares[order]
        y = np.interp(shares, table, nodes)
        self._polish(y, shares, way, nodes, table)
        y[order] = y.copy()
        return y

    def _polish(self, y: Floats, shares: Floats, way: int, nodes: Floats, table: Floats) -> None:
        todo = np.arange(len(shares))
        for step in range(NEWTON_STEPS + 1):
            errors = self._error(y[todo], shares[todo], way)
            todo, errors = todo[np.abs(errors) > 1], errors[np.abs(errors) > 1]
            if not len(todo):
                return
            wanted = shares[todo]
            after = np.searchsorted(table, wanted).clip(1, len(table) - 1)
            if step < NEWTON_STEPS:
                a, b = nodes[after - 1], nodes[after]
                with np.errstate(all="ignore"):
                    moves = errors * self._allowed(wanted) / (table[after] - table[after - 1])
                    y[todo] = a + (b - a) * np.nan_to_num((y[todo] - a) / (b - a) - moves).clip(
                        0, 1
                    )
        y[todo] = self._find_roots(y[todo], errors > 0, wanted, way, nodes, table)

    def _find_roots(
        self, y: Floats, too_far: Array, shares: Floats, way: int, nodes: Floats, table: Floats
    ) -> Floats:
        """Between each guess and a node that is on the root's other side for certain."""
        margin = TABLE_ERROR * self._allowed(shares)
        before = np.searchsorted(table, shares - margin) - 1
        after = np.searchsorted(table, shares + margin)
        other = nodes.take(np.where(too_far, before, after), mode="clip")
        found = find_root(
            lambda at, share: self._error(at, share, way),
            (np.minimum(y, other), np.maximum(y, other)),
            args=(shares,),
            tolerances={"fatol": 1, "xrtol": 2 * np.finfo(float).eps},
        )
        if not found.success.all():
            raise RuntimeError(
                f"The search for the point with a share of {shares[~found.success][0]:g} beyond it "
                'did not converge. Try method="direct", or a looser tol.'
            )
        return found.x

    def interpolate(self, q: Floats) -> Floats:
        """Read off a cubic spline, with NaN in the cells where it fails a check at the middle."""
        cells = min(len(q) // QUERIES_PER_CELL, 2**16)
        shares = np.arange(cells + 1) / cells
        y = np.concatenate([[np.nan], self.solve(shares[1:-1]), [np.nan]])
        lattice = np.full(cells + SPLINE_ORDER, np.nan)
        lattice[2 : cells + 1] = y[1:-1] - np.diff(y, 2) / 6

        def spline(at: Floats) -> Floats:
            origin, step = np.zeros(1), np.array([1 / cells])
            return interpolate(lattice, origin, step, at[None], self.fit.summary.runner, order=4)[0]

        middles = shares[:-1] + 0.5 / cells
        good = (np.abs(np.diff(y)) < self.fit.h[0] / 2) & self._hold(spline(middles), middles)
        lattice[np.flatnonzero(~good) + 1] = np.nan
        y = spline(q)
        # A compact kernel's kinks can hide between the checks.
        return np.where(self._hold(y, q), y, np.nan) if self.fit.shape.pieces else y

    def _hold(self, y: Floats, q: Floats) -> Array:
        good = np.zeros(len(q), bool)
        for index, shares, way in self._halves(q):
            good[index] = np.abs(self._error(y[index], shares, way)) < 2
        return good
