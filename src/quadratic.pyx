"""Quadratic B-splines on uneven cells, with a tail beyond each end, in one or two columns.

An axis of m cells has m + 2 basis functions, and has a table with a row for each cell. The
first and last functions are 1 at their ends, and fall from there as (1 + distance / scale)**-5.
"""

from libc.math cimport NAN

cdef enum:
    BLOCK = 64  # queries whose cells are found before any is evaluated, so that their waits overlap
    MAX_BUCKETS = 4096  # of a guide to the cells, which then stays in the first-level cache
    QUERIES_PER_BUCKET = 4  # that repay making it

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
    # Even buckets over the middle cells. Those from guide[b] to guide[b + 1] meet bucket b.
    double start, rate, last_bucket
    int *guide


cdef inline int bucket(const Axis *axis, double x) noexcept nogil:
    cdef double place = (x - axis.start) * axis.rate
    return <int>min(place if place > 0 else 0, axis.last_bucket)


cdef inline Axis describe(tuple given, Py_ssize_t queries, int *guide):
    cdef const double[::1] edges = given[0]
    cdef const double[:, ::1] table = given[1]
    cdef Py_ssize_t cells = table.shape[0], outer = cells // 16, k, b
    cdef Py_ssize_t buckets = min(queries // QUERIES_PER_BUCKET + 1, MAX_BUCKETS)
    cdef Axis axis = Axis(
        &edges[0], &table[0, 0], cells, given[2], given[3], given[4], given[5], edges[outer],
        buckets / (edges[cells - outer] - edges[outer]), buckets - 1, guide,
    )
    for b in range(buckets + 1):
        guide[b] = 0
    for k in range(1, cells):
        guide[bucket(&axis, edges[k]) + 1] += 1
    for b in range(buckets):
        guide[b + 1] += guide[b]
    return axis


cdef inline Py_ssize_t locate(const Axis *axis, double x) noexcept nogil:
    """The value's cell, or the nearest."""
    cdef int b = bucket(axis, x)
    cdef Py_ssize_t cell = axis.guide[b], size = axis.guide[b + 1] - cell + 1, half
    while size > 2:
        half = size // 2
        cell += half if axis.edges[cell + half] <= x else 0
        size -= half
    return cell + ((size > 1) & (axis.edges[cell + 1] <= x))


cdef inline double tail(double distance, double scale, int order) noexcept nogil:
    """A tail's height or a derivative outwards, or for order -1 the share of it further out."""
    if not scale > 0:
        return 0
    cdef double u = 1 / (1 + distance / scale), beyond = u * u * u * u
    if order <= 0:
        return beyond * u if order == 0 else beyond
    return -5 * beyond * u * u / scale if order == 1 else 30 * beyond * u * u * u / scale / scale


cdef inline void weigh(
    const Axis *axis, int order, double x, Py_ssize_t k, double *w
) noexcept nogil:
    """The weights of coefficients k - 1 to k + 2, or for order -1 those of their running masses."""
    cdef const double *cell = axis.table + COLUMNS * k
    cdef double rate = cell[INVERSE_WIDTH], t = (x - axis.edges[k]) * rate, s = 1 - t
    cdef double left, middle, right
    w[0] = w[1] = w[2] = w[3] = 0
    if x < axis.edges[0]:
        left = tail(axis.edges[0] - x, axis.low_scale, order)
        w[1] = left * (axis.low_share if order == -1 else -1 if order == 1 else 1)
    elif x > axis.edges[axis.cells]:
        right = tail(x - axis.edges[axis.cells], axis.high_scale, order)
        if order == -1:
            w[2], w[3] = right * axis.high_share, 1 - right * axis.high_share
        else:
            w[3] = right
    elif order == -1:  # from the share of each function's area that lies below x
        left, right = 1 - cell[LEFT_SHARE] * s * s * s, cell[RIGHT_SHARE] * t * t * t
        middle = t - (cell[LEFT] * t * (1 + s + s * s) + cell[RIGHT] * t * t * t) / 3
        middle = cell[MIDDLE_BEFORE] + cell[MIDDLE_RATE] * middle
        w[0], w[1], w[2], w[3] = 1 - left, left - middle, middle - right, right
    elif order == 0:
        w[1], w[3] = cell[LEFT] * s * s, cell[RIGHT] * t * t
        w[2] = 2 * s * t + (1 - cell[LEFT]) * s * s + (1 - cell[RIGHT]) * t * t
    else:
        w[1] = 2 * cell[LEFT] * rate * (-s if order == 1 else rate)
        w[3] = 2 * cell[RIGHT] * rate * (t if order == 1 else rate)
        w[2] = -w[1] - w[3] if x == x else NAN


cdef inline void evaluate_along(
    Axis axis, int order, const double *values, const double *x, Py_ssize_t n, double *out
) noexcept nogil:
    cdef Py_ssize_t cells[BLOCK]
    cdef double w[4]
    cdef const double *c
    cdef Py_ssize_t j, size
    while n > 0:
        size = min(n, BLOCK)
        for j in range(size):
            cells[j] = locate(&axis, x[j])
        for j in range(size):
            weigh(&axis, order, x[j], cells[j], w)
            c = values + cells[j]
            out[j] = (w[0] * c[0] + w[1] * c[1]) + (w[2] * c[2] + w[3] * c[3])
        x, out, n = x + size, out + size, n - size


def evaluate(
    tuple given, int order, const double[::1] values, const double[::1] x, double[::1] out
):
    """A derivative of order 0 to 2 from the coefficients, or the cdf from the running masses.

    A zero comes before either.
    """
    if not x.shape[0]:
        return
    cdef int guide[MAX_BUCKETS + 1]
    cdef Axis axis = describe(given, x.shape[0], guide)
    with nogil:  # with the order a constant, the compiler makes a loop for each common one
        if order == 0:
            evaluate_along(axis, 0, &values[0], &x[0], x.shape[0], &out[0])
        elif order == -1:
            evaluate_along(axis, -1, &values[0], &x[0], x.shape[0], &out[0])
        else:
            evaluate_along(axis, order, &values[0], &x[0], x.shape[0], &out[0])


def evaluate_pairs(
    tuple given_x, int order_x, tuple given_y, int order_y, const double[:, ::1] values,
    const double[::1] x, const double[::1] y, double[::1] out,
):
    """As `evaluate`, along both axes of a table."""
    cdef int guides[2][MAX_BUCKETS + 1]
    cdef Axis across = describe(given_x, x.shape[0], guides[0])
    cdef Axis up = describe(given_y, x.shape[0], guides[1])
    cdef double u[4]
    cdef double w[4]
    cdef const double *c
    cdef double total
    cdef Py_ssize_t j, a, column, row
    with nogil:
        for j in range(x.shape[0]):
            column, row = locate(&across, x[j]), locate(&up, y[j])
            weigh(&across, order_x, x[j], column, u)
            weigh(&up, order_y, y[j], row, w)
            total = 0
            for a in range(4):
                c = &values[column + a, row]
                total += u[a] * (w[0] * c[0] + w[1] * c[1] + w[2] * c[2] + w[3] * c[3])
            out[j] = total
