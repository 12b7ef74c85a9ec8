"""B-splines between points and a lattice."""

import math

import numpy as np

from kdecore import _native
from kdecore._data.points import Points, add_up
from kdecore._kernels.splines import SPLINE_ORDER, spline_basis
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

POINT_COSTS = {1: 2.0, 2: 10.0, 3: 100.0}  # nanoseconds a point, either way, by dimension
NARROW_COSTS = {1: 2.0, 2: 4.0, 3: 16.0}  # the same, for splines of order 4 or less
PIECE_QUERIES = 48  # to a node, from which it pays to work out each cell's polynomial first


def point_cost(d: int, order: int) -> float:
    return POINT_COSTS[d] if order == SPLINE_ORDER else NARROW_COSTS[d]


def scatter(
    points: Points,
    origin: Floats,
    step: Floats,
    shape: list[int],
    runner: Runner,
    margin: float = 0,
    order: int = SPLINE_ORDER,
) -> Floats:
    """Scatter weights on a lattice whose first cell starts `margin` steps before `origin`."""
    full = (1,) * (3 - points.d) + tuple(shape)

    def work(lattice: Floats, rows: slice) -> None:
        _native.splines.scatter(
            *points.part(rows), spline_basis(order), order, origin, step, margin, lattice
        )

    cost = point_cost(points.d, order)
    lattices = runner.fold(lambda: np.zeros(full), work, points.n, cost, 2 * math.prod(shape))
    return add_up(lattices).reshape(shape)


def interpolate(
    lattice: Floats,
    origin: Floats,
    step: Floats,
    queries: Floats,
    runner: Runner,
    floor: float = -math.inf,
    under: float = math.nan,
    order: int = SPLINE_ORDER,
) -> tuple[Floats, int]:
    """The spline at (d, m) queries and a count of the NaNs among its values.

    A query off the lattice gives NaN, and a value below `floor` is replaced by `under`.
    """
    full = lattice.reshape((1,) * (3 - lattice.ndim) + lattice.shape)
    out = np.empty(queries.shape[1])

    basis, pieces = spline_basis(order), None
    if lattice.ndim == 1 and len(out) > PIECE_QUERIES * (len(lattice) + 256):
        pieces = np.full((len(lattice) - SPLINE_ORDER + 2, SPLINE_ORDER), np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(lattice, SPLINE_ORDER)[:, :order]
        np.einsum("cj,kj->ck", windows, basis[:, :order], out=pieces[:-1])

    def work(rows: slice) -> int:
        if pieces is not None:
            start, width = origin.item(), step.item()
            return _native.splines.interpolate_pieces(
                queries[0, rows], pieces, start, width, floor, under, out[rows]
            )
        return _native.splines.interpolate(
            queries[:, rows], basis, order, origin, step, full, floor, under, out[rows]
        )

    return out, sum(runner.map(work, len(out), point_cost(lattice.ndim, order)))
