"""The sums of one column in one call. line.pxd has the method."""

from line cimport Line, sum_on_line
from tiles cimport Points


def sums(
    const double[:, ::1] x, const double[::1] weights, const double[::1] shape,
    const double[:, ::1] images, const double[::1] plan, double h, double height,
    double pair_cost, double budget, const double[:, ::1] at, double scale, double[::1] out,
):
    """Write the sums at one row of queries, times `scale`, and say whether that was done."""
    cdef Line line = Line(
        Points(&x[0, 0], NULL, &shape[0], &images[0, 0], &h, 1, x.shape[1], 0, 0, NULL),
        NULL, height, pair_cost, budget,
    )
    cdef bint is_done
    if weights is not None:
        line.points.weights = &weights[0]
    if plan is not None:
        line.plan = &plan[0]
    with nogil:
        is_done = sum_on_line(&line, &at[0, 0], at.shape[1], scale, &out[0])
    return is_done
