"""The inverse of the distribution function of one column."""

import itertools
import math

import numpy as np
lazy from scipy.optimize.elementwise import find_root

from kdecore._data.scatter import interpolate
from kdecore._density.density import Density
from kdecore._kernels.functions import BELOW
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._kernels.tolerance import GAUSSIAN_UNDERFLOW_RADIUS, MAX_TOL
from kdecore._native.arrays import Array, Floats, linspace

# A table's end goes this many bandwidths past the data, as far as is needed.
DEPTHS = (1, 3, 8, GAUSSIAN_UNDERFLOW_RADIUS + 1)
TAIL_NODES = 32  # from each depth to the next
NEWTON_STEPS = 3  # with the table's slope; they leave the root finder little to do
TABLE_ERROR = 10  # twice the most that a table can be off by, in units of the error allowed
QUERIES_PER_CELL = 128  # of a spline through evenly spaced shares
MIN_CELLS = 2**9  # fewer would be too coarse to use


def quantiles(density: Density, q: Floats, side: int) -> Floats:
    """The points with these shares of one column's mass on that side of them."""
    if len(density.point_masses.values):
        return _among_point_masses(density, q, side)
    many = len(q) >= QUERIES_PER_CELL * MIN_CELLS
    solver = _Solver(density.untransformed, side, len(q) // 2 if many else 0)
    y = solver.interpolate(q) if many else np.full(len(q), np.nan)
    rest = np.flatnonzero(np.isnan(y))
    y[rest] = solver.solve(q[rest])
    return density.domains[0].inverse(y)


def _among_point_masses(density: Density, q: Floats, side: int) -> Floats:
    """A share that falls within a jump of the cdf gives the value that jumps."""
    values, shares = (array[::side] for array in density.point_masses)
    rest, rest_share = density.continuous_part, density.point_masses.rest
    passed = np.append(0, np.cumsum(shares))
    starts = passed[:-1] + rest_share * rest.tail_mass(values[None], side)
    # A share at the very top of a jump belongs to it, whatever the rounding.
    ahead = np.searchsorted(starts + shares, q - 1e-14)
    nearest = ahead.clip(max=len(values) - 1)
    x = np.where(np.isnan(q), np.nan, values[nearest])
    if rest_share:
        between = np.flatnonzero((ahead > nearest) | (q < starts[nearest]) | (q == 1))
        within_rest = np.where(q == 1, 1, (q - passed[ahead]) / rest_share)[between].clip(0, 1)
        x[between] = quantiles(rest, within_rest, side)
        x[q == 1] = side * np.maximum(side * x[q == 1], side * values[-1])
    return x


class _Solver:
    """A table of both tails, which gives each root a first guess and a bracket."""

    def __init__(self, density: Density, side: int, steps: int) -> None:
        self.density, self.features, self.side = density, density.features, side
        self.nodes = self.features.cdf_nodes(steps)
        self._tables: dict[int, tuple[Floats, Floats]] = {}

    def _tail(self, y: Floats, way: int) -> Floats:
        return self.density.tail_mass(y[None], way)

    def _end(self, reach: float, way: int) -> float:
        low, high = self.features.span(reach)
        return low if way == BELOW else high

    def _table(self, way: int, least: float) -> tuple[Floats, Floats]:
        """Nodes in the order of rising mass on that side, from at most `least`, and that mass."""
        if way not in self._tables:
            self._tables[way] = self.nodes[::way], self._tail(self.nodes[::way], way)
        nodes, table = self._tables[way]
        for inner, outer in itertools.pairwise(DEPTHS):
            if table[0] > least:
                more = linspace(self._end(outer, way), self._end(inner, way), TAIL_NODES + 1)[:-1]
                nodes, table = np.append(more, nodes), np.append(self._tail(more, way), table)
        return nodes, np.maximum.accumulate(table)

    def _allowed(self, shares: Floats) -> Floats:
        """The error in a share: absolute in the middle, relative in the tails."""
        return max(min(self.density.tol, MAX_TOL), 1e-14) * np.minimum(0.25, 20 * shares)

    def _error(self, y: Floats, shares: Floats, way: int) -> Floats:
        """In units of what is allowed."""
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            errors = (self._tail(y, way) - shares) / self._allowed(shares)
        return np.where(errors == errors, errors.clip(-1e100, 1e100), 1e100)

    def _halves(self, q: Floats) -> list[tuple[Array, Floats, int]]:
        """Each share as the smaller of its two tails."""
        near, far = np.flatnonzero(q <= 0.5), np.flatnonzero(q > 0.5)
        halves = [(near, q[near], self.side), (far, 1 - q[far], -self.side)]
        return [half for half in halves if len(half[0])]

    def solve(self, q: Floats) -> Floats:
        y = np.full(len(q), np.nan)
        for index, shares, way in self._halves(q):
            y[index] = self._end(math.inf, way)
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
            return interpolate(lattice, origin, step, at[None], self.density.runner, order=4)[0]

        middles = shares[:-1] + 0.5 / cells
        good = (np.abs(np.diff(y)) < self.features.h / 2) & self._hold(spline(middles), middles)
        lattice[np.flatnonzero(~good) + 1] = np.nan
        y = spline(q)
        # A compact kernel's kinks can hide between the checks.
        return np.where(self._hold(y, q), y, np.nan) if self.features.has_kinks else y

    def _hold(self, y: Floats, q: Floats) -> Array:
        good = np.zeros(len(q), bool)
        for index, shares, way in self._halves(q):
            good[index] = np.abs(self._error(y[index], shares, way)) < 2
        return good
