"""Quadratic B-splines on uneven cells, with a tail beyond each end, in one or two columns.

An axis of m cells has m + 2 basis functions, and has a table with a row for each cell. The
first and last functions are 1 at their ends, and fall from there as (1 + distance / scale)**-5.
"""

from libc.math cimport NAN

cdef enum:
    BLOCK = 32  # queries whose cells are sought side by side

cdef enum:  # the columns of an axis's table, for the cell that starts at each edge
    INVERSE_WIDTH
    LEFT  # the height at its left edge of the function that ends in it
    RIGHT  # the height at its right edge of the function that starts in it
    LEFT_SHARE  # of the former's area, that lies in the cell
    RIGHT_SHARE  # the same for the latter
    MIDDLE_BEFORE  # of the third function's area, that lies before the cell
    MIDDLE_RATE  # the cell's width over that area
    COLUMNS


cdef struct Axis:
    const double *edges
    const double *table
    Py_ssize_t cells
    double low_scale, high_scale  # of the tails; 0 for none
    double low_share, high_share  # of the outer functions' areas, that lies in the tails
    int order


cdef Axis describe(tuple given, int order):
    cdef const double[::1] edges = given[0]
    cdef const double[:, ::1] table = given[1]
    return Axis(
        &edges[0], &table[0, 0], table.shape[0], given[2], given[3], given[4], given[5], order
    )


cdef inline void locate(
    const Axis *axis, const double *x, Py_ssize_t n, Py_ssize_t *found
) noexcept nogil:
    """The cell of each value, or the nearest."""
    cdef Py_ssize_t j, half, size = axis.cells
    for j in range(n):
        found[j] = 0
    while size > 1:
        half = size // 2
        for j in range(n):
            found[j] += half if axis.edges[found[j] + half] <= x[j] else 0
        size -= half


cdef inline double tail(double distance, double scale, int order) noexcept nogil:
    """A tail's height or a derivative outwards, or for order -1 the share of it further out."""
    if not scale > 0:
        return 0
    cdef double u = 1 / (1 + distance / scale), beyond = u * u * u * u
    if order <= 0:
        return beyond * u if order == 0 else beyond
    return -5 * beyond * u * u / scale if order == 1 else 30 * beyond * u * u * u / scale / scale


cdef inline void weigh(const Axis *axis, double x, Py_ssize_t k, double *w) noexcept nogil:
    """The weights of coefficients k - 1 to k + 2, or for order -1 those of their running masses."""
    cdef const double *cell = axis.table + COLUMNS * k
    cdef double rate = cell[INVERSE_WIDTH], t = (x - axis.edges[k]) * rate, s = 1 - t
    cdef double left, middle, right
    w[0] = w[1] = w[2] = w[3] = 0
    if x < axis.edges[0]:
        left = tail(axis.edges[0] - x, axis.low_scale, axis.order)
        w[1] = left * (axis.low_share if axis.order == -1 else -1 if axis.order == 1 else 1)
    elif x > axis.edges[axis.cells]:
        right = tail(x - axis.edges[axis.cells], axis.high_scale, axis.order)
        if axis.order == -1:
            w[2], w[3] = right * axis.high_share, 1 - right * axis.high_share
        else:
            w[3] = right
    elif axis.order == -1:  # from the share of each function's area that lies below x
        left, right = 1 - cell[LEFT_SHARE] * s * s * s, cell[RIGHT_SHARE] * t * t * t
        middle = t - (cell[LEFT] * t * (1 + s + s * s) + cell[RIGHT] * t * t * t) / 3
        middle = cell[MIDDLE_BEFORE] + cell[MIDDLE_RATE] * middle
        w[0], w[1], w[2], w[3] = 1 - left, left - middle, middle - right, right
    elif axis.order == 0:
        w[1], w[3] = cell[LEFT] * s * s, cell[RIGHT] * t * t
        w[2] = 2 * s * t + (1 - cell[LEFT]) * s * s + (1 - cell[RIGHT]) * t * t
    else:
        w[1] = 2 * cell[LEFT] * rate * (-s if axis.order == 1 else rate)
        w[3] = 2 * cell[RIGHT] * rate * (t if axis.order == 1 else rate)
        w[2] = -w[1] - w[3] if x == x else NAN


def evaluate(
    tuple given, int order, const double[::1] values, const double[::1] x, double[::1] out
):
    """A derivative of order 0 to 2 from the coefficients, or the cdf from the running masses.

    A zero comes before either.
    """
    cdef Axis axis = describe(given, order)
    cdef Py_ssize_t found[BLOCK]
    cdef double w[4]
    cdef const double *c
    cdef Py_ssize_t first = 0, n, j
    with nogil:
        while first < x.shape[0]:
            n = min(BLOCK, x.shape[0] - first)
            locate(&axis, &x[first], n, found)
            for j in range(n):
                weigh(&axis, x[first + j], found[j], w)
                c = &values[found[j]]
                out[first + j] = w[0] * c[0] + w[1] * c[1] + w[2] * c[2] + w[3] * c[3]
            first += n


def evaluate_pairs(
    tuple given_x, int order_x, tuple given_y, int order_y, const double[:, ::1] values,
    const double[::1] x, const double[::1] y, double[::1] out,
):
    """As `evaluate`, along both axes of a table."""
    cdef Axis across = describe(given_x, order_x), up = describe(given_y, order_y)
    cdef Py_ssize_t found_x[BLOCK]
    cdef Py_ssize_t found_y[BLOCK]
    cdef double u[4]
    cdef double w[4]
    cdef const double *c
    cdef double total
    cdef Py_ssize_t first = 0, n, j, a
    with nogil:
        while first < x.shape[0]:
            n = min(BLOCK, x.shape[0] - first)
            locate(&across, &x[first], n, found_x)
            locate(&up, &y[first], n, found_y)
            for j in range(n):
                weigh(&across, x[first + j], found_x[j], u)
                weigh(&up, y[first + j], found_y[j], w)
                total = 0
                for a in range(4):
                    c = &values[found_x[j] + a, found_y[j]]
                    total += u[a] * (w[0] * c[0] + w[1] * c[1] + w[2] * c[2] + w[3] * c[3])
                out[first + j] = total
            first += n
