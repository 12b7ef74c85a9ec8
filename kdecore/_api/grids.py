"""A grid's arguments and its axes, in the caller's own types."""

import math
from collections.abc import Sequence
from typing import Any

from kdecore._api.results import Grid
from kdecore._density.density import Density, Purpose
from kdecore._input.arguments import per_column
from kdecore._input.axes import Axis, column_names
from kdecore._input.checks import MAX_GRID_POINTS, check_int
from kdecore._input.queries import as_shown, read_ranges
from kdecore._native.arrays import Floats
from kdecore._stats.distribution.grid import MAX_GRID_AXES, grid_axes


def read_grid(
    density: Density,
    axes: Sequence[Axis],
    size: Any,
    given_range: Any,
    purpose: Purpose = "integral",
) -> tuple[Any, list[Floats], bool]:
    """A grid's `x`, its axes in numbers, and whether they are evenly spaced."""
    if density.d > MAX_GRID_AXES:
        raise ValueError(
            f"A grid has at most {MAX_GRID_AXES} axes, and the data have {density.d} columns. Take "
            "a `marginal` first. If each row is a variable, transpose the data."
        )
    sizes = None
    if size is not None:
        given = per_column("size", size, column_names(axes))
        sizes = [check_int("size", n, 2, MAX_GRID_POINTS) for n in given]
        check_int("The grid's size", math.prod(sizes), 2, MAX_GRID_POINTS)
    nodes, even = grid_axes(density, sizes, read_ranges(given_range, axes), purpose)
    shown, nodes = zip(*map(as_shown, axes, nodes, strict=True), strict=True)
    if len(axes) == 1:
        return shown[0], list(nodes), False
    return shown, list(nodes), even and all(x[-1] > x[0] for x in nodes)


def evaluate_grid(density: Density, axes: Sequence[Axis], size: Any, given_range: Any) -> Grid:
    x, nodes, even = read_grid(density, axes, size, given_range)
    return Grid(x, density.pdf_on_grid(nodes, even))
