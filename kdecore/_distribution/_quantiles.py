"""The inverse of the distribution function of one column."""

import numpy as np
from scipy.optimize.elementwise import find_root

from kdecore._columns import pilot
from kdecore._distribution._cumulative import tail
from kdecore._engine._nodes import evenly
from kdecore._engine._statistics import Statistics
from kdecore._fit import Fit
from kdecore._types import Array, Floats
from kdecore.core._splines import WIDTH, read

SILENT = 39  # bandwidths at which a Gaussian's tail is 0 in float64
TABLE_NODES = 2**12
QUERIES_PER_CELL = 128  # of a spline through evenly spaced shares
LEAST_CELLS = 2**9  # fewer would be too coarse to use


def quantiles(fit: Fit, q: Floats, side: int) -> Floats:
    """The points, on the engine's scale, with these shares of the mass on that side of them."""
    solver = _Solver(fit, side)
    if len(q) < QUERIES_PER_CELL * LEAST_CELLS:
        return solver.solve(q)
    y = solver.interpolate(q)
    rest = np.flatnonzero(np.isnan(y))
    y[rest] = solver.solve(q[rest])
    return y


class _Solver:
    """A table of both tails, which gives each root a first guess and a bracket."""

    def __init__(self, fit: Fit, side: int) -> None:
        self.fit, self.side = fit, side
        statistics, h = Statistics(fit.summary), fit.h[0]
        (low,), (high,) = fit.summary.extent
        walls, beyond = fit.summary.walls_of(0), h * evenly(0, fit.shape.pieces or SILENT, 64)
        inner = statistics.rough_quantiles(np.array([1e-3, 0.02, 0.98, 1 - 1e-3])) + h * np.array(
            [-3, 0, 0, 3]
        )
        nodes = [
            *(
                evenly(inner[k], inner[k + 1], TABLE_NODES // (1 if k == 1 else 2))
                for k in range(3)
            ),
            pilot(statistics.points.x[0], 256),
            low - beyond,
            high + beyond,
            [walls.low, walls.high] if walls.periodic else [],
        ]
        self.nodes = np.unique(np.concatenate(nodes).clip(walls.low, walls.high))
        self.tables = {
            way: np.maximum.accumulate(tail(fit, self.nodes, way)[::way]) for way in (1, -1)
        }
        self.ends = {1: walls.low, -1: walls.high}
        if fit.shape.pieces:
            self.ends = {1: self.nodes[0], -1: self.nodes[-1]}

    def _error(self, y: Floats, shares: Floats, way: int) -> Floats:
        """In units of the error that is allowed: absolute in the middle, relative in the tails."""
        allowed = max(self.fit.tol, 1e-14) * np.minimum(0.25, 20 * shares)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            return np.nan_to_num((tail(self.fit, y, way) - shares) / allowed).clip(-1e100, 1e100)

    def _halves(self, q: Floats) -> list[tuple[Array, Floats, int]]:
        """Each share as the smaller of its two tails."""
        near, far = np.flatnonzero(q <= 0.5), np.flatnonzero(q > 0.5)
        halves = [(near, q[near], self.side), (far, 1 - q[far], -self.side)]
        return [half for half in halves if len(half[0])]

    def solve(self, q: Floats) -> Floats:
        y = np.full(len(q), np.nan)
        for index, shares, way in self._halves(q):
            y[index] = np.where(shares > 0, self._solve_tail(shares, way), self.ends[way])
        return y

    def _solve_tail(self, shares: Floats, way: int) -> Floats:
        nodes, table = self.nodes[::way], self.tables[way]
        y = np.interp(shares, table, nodes)
        errors = self._error(y, shares, way)
        rough = np.flatnonzero((np.abs(errors) > 1) & (shares > 0))
        if len(rough):
            # One more node on the far side keeps the root bracketed despite the table's error.
            after = np.searchsorted(table, shares[rough])
            other = nodes.take(np.where(errors[rough] > 0, after - 2, after + 1), mode="clip")
            found = find_root(
                lambda at, wanted: self._error(at, wanted, way),
                (np.minimum(y[rough], other), np.maximum(y[rough], other)),
                args=(shares[rough],),
                tolerances={"fatol": 1},
            )
            y[rough] = np.where(found.success, found.x, y[rough])
        return y

    def interpolate(self, q: Floats) -> Floats:
        """Read off a cubic spline, with NaN in the cells where it fails a check at the middle."""
        cells = min(len(q) // QUERIES_PER_CELL, 2**16)
        shares = np.arange(cells + 1) / cells
        y = np.concatenate([[np.nan], self.solve(shares[1:-1]), [np.nan]])
        lattice = np.full(cells + WIDTH, np.nan)
        lattice[2 : cells + 1] = y[1:-1] - np.diff(y, 2) / 6

        def spline(at: Floats) -> Floats:
            origin, step = np.zeros(1), np.array([1 / cells])
            return read(lattice, origin, step, at[None], self.fit.summary.runner, order=4)[0]

        middles = shares[:-1] + 0.5 / cells
        guesses, good = spline(middles), np.abs(np.diff(y)) < self.fit.h[0] / 2
        for index, wanted, way in self._halves(middles):
            good[index] &= np.abs(self._error(guesses[index], wanted, way)) < 2
        lattice[np.flatnonzero(~good) + 1] = np.nan
        return spline(q)
