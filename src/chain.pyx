"""The sums of one column in one call, or those of many groups. line.pxd has the method."""

from line cimport Line, sum_on_line
from tiles cimport plain_points


def sums(
    const double[:, ::1] x, const double[::1] weights, const double[::1] shape,
    const double[:, ::1] images, const double[::1] plan, double h, double height,
    double pair_cost, double budget, const double[:, ::1] at, double scale, double[::1] out,
):
    """Write the sums at one row of queries, times `scale`, and say whether that was done."""
    cdef Line line = Line(
        plain_points(&x[0, 0], &shape[0], &images[0, 0], &h, 1, x.shape[1]),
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


def sums_of_groups(
    const double[::1] x, const double[::1] weights, const Py_ssize_t[::1] starts,
    const Py_ssize_t[::1] groups, const double[::1] shape, const double[:, ::1] images,
    const double[::1] plan, const double[::1] h, double height, double pair_cost, double budget,
    const double[:, ::1] at, const double[::1] scales, double[:, ::1] out,
    unsigned char[::1] is_done,
):
    """As `sums`, for some groups. Group i has the rows from starts[i] to starts[i + 1]."""
    cdef Line line = Line(
        plain_points(NULL, &shape[0], &images[0, 0], NULL, 1, 0),
        NULL, height, pair_cost, budget,
    )
    cdef bint is_weighted = weights is not None
    cdef Py_ssize_t i, k
    if plan is not None:
        line.plan = &plan[0]
    with nogil:
        for k in range(groups.shape[0]):
            i = groups[k]
            line.points.x, line.points.n = &x[starts[i]], starts[i + 1] - starts[i]
            line.points.h = &h[i]
            if is_weighted:
                line.points.weights = &weights[starts[i]]
            is_done[i] = sum_on_line(&line, &at[i, 0], at.shape[1], scales[i], &out[i, 0])


def find_starts(const Py_ssize_t[::1] codes, Py_ssize_t[::1] starts):
    """From zeros, write where each group starts once rows are in order. Code -1 is no group."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            starts[codes[i] + 1] += 1
        starts[0] = 0
        for i in range(1, starts.shape[0]):
            starts[i] += starts[i - 1]


def into_groups(
    const Py_ssize_t[::1] codes, Py_ssize_t[::1] places, const double[::1] x, double[::1] out
):
    """Copy each value to its group's next place. The places begin at the groups' starts."""
    cdef Py_ssize_t i, group
    with nogil:
        for i in range(codes.shape[0]):
            group = codes[i]
            if group >= 0:
                out[places[group]] = x[i]
                places[group] += 1
