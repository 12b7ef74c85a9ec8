"""Exact sums of a polynomial over a window that slides along sorted points, or over a plane."""

from libc.stdlib cimport calloc, free

from bisection cimport first_within
from quadrants cimport Axis, Half, sweep_half
from vectors cimport LANES, ZERO, add_up, load, store, total, vector

cdef enum:
    MAX_TERMS = 32
    RUN = 256  # points whose powers are taken by vector loops


cdef struct Window:
    const double *x
    const double *weights  # or NULL
    const double *shifts  # (terms, MAX_TERMS): see `slide`
    double moments[MAX_TERMS]  # of (x - anchor) * scale
    double anchor, scale
    int terms


cdef inline void clear(Window *window) noexcept nogil:
    cdef int k
    for k in range(MAX_TERMS // LANES):
        store(window.moments + k * LANES, ZERO)


cdef void take_run(Window *window, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef double t[RUN]
    cdef double powers[RUN]
    cdef Py_ssize_t i
    cdef int k
    for i in range(n):
        t[i] = (window.x[start + i] - window.anchor) * window.scale
        powers[i] = 1 if window.weights == NULL else window.weights[start + i]
    for k in range(window.terms):
        window.moments[k] += add_up(powers, n)
        for i in range(n):
            powers[i] *= t[i]


cdef inline void take(Window *window, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i
    cdef int k
    cdef double t, power
    while stop - start >= 2 * LANES + 8:
        i = min(stop - start, <Py_ssize_t>RUN)
        take_run(window, start, i)
        start += i
    for i in range(start, stop):
        t = (window.x[i] - window.anchor) * window.scale
        power = 1 if window.weights == NULL else window.weights[i]
        for k in range(window.terms):
            window.moments[k] += power
            power *= t


cdef inline double apply(const Window *window, double v) noexcept nogil:
    """The sum of the polynomial at v + t, over the points taken."""
    cdef vector result = ZERO, row
    cdef int j, k = 0
    while k < window.terms:
        row = ZERO
        for j in range(window.terms - 1 - k, -1, -1):
            row = row * v + load(window.shifts + j * MAX_TERMS + k)
        result = result + row * load(window.moments + k)
        k += LANES
    return total(result)


def slide(
    const double[::1] x, const double[::1] weights, const double[:, ::1] shifts, double h,
    int piece, int side, const double[::1] at, Py_ssize_t[:, ::1] ends, double[::1] out,
):
    """Add to `out` one side of one piece of a compact function, at sorted queries.

    The piece is P(piece + 1 - |u|) for piece < |u| <= piece + 1, where u has the sign `side`
    (0 counts as positive); with side 0 it is P(1 - u) for all |u| <= 1. shifts[j, k] is the
    coefficient of v**j * t**k in P(v + t). `ends` is work space. Windows that share a point are
    summed outwards from it, so nothing is subtracted.
    """
    cdef Window window
    cdef Py_ssize_t m = at.shape[0], q, first = 0, last, pivot, reached, start = 0, stop = 0
    cdef Py_ssize_t n = x.shape[0]
    cdef double near = side * piece * h if side else -h, far = side * (piece + 1) * h or h
    window.x, window.weights = &x[0], NULL
    if weights is not None:
        window.weights = &weights[0]
    window.shifts, window.terms, window.scale = &shifts[0, 0], <int>shifts.shape[0], 1 / h
    window.scale *= side or 1
    with nogil:
        for q in range(m):
            start = first_within(window.x, n, start, at[q], max(near, far), side >= 0)
            stop = first_within(
                window.x, n, max(start, stop), at[q], min(near, far), side > 0 and piece > 0
            )
            ends[q, 0], ends[q, 1] = start, stop
        while first < m:
            pivot = ends[first, 1]
            if ends[first, 0] == pivot:
                first += 1
                continue
            window.anchor = x[pivot - 1]
            clear(&window)
            last, reached = first, pivot
            while last < m and ends[last, 0] < pivot:
                take(&window, reached, ends[last, 1])
                reached = ends[last, 1]
                out[last] += apply(&window, (far - (at[last] - window.anchor)) * window.scale)
                last += 1
            clear(&window)
            reached = pivot
            for q in range(last - 1, first - 1, -1):
                take(&window, ends[q, 0], reached)
                reached = ends[q, 0]
                out[q] += apply(&window, (far - (at[q] - window.anchor)) * window.scale)
            first = last


def find_strips(
    const double[::1] x, double h, const double[::1] at, Py_ssize_t[::1] starts,
    Py_ssize_t[::1] stops, Py_ssize_t[::1] strips,
):
    """Write each ascending query's window on x, and number the runs whose windows share a point."""
    cdef Py_ssize_t q, n = x.shape[0], start = 0, stop = 0, pivot = 0, strip = -1
    with nogil:
        for q in range(at.shape[0]):
            start = first_within(&x[0], n, start, at[q], h, True)
            stop = first_within(&x[0], n, max(start, stop), at[q], -h, False)
            if start >= pivot:
                pivot, strip = stop, strip + 1
            starts[q], stops[q], strips[q] = start, stop, strip


def sweep_strips(
    const double[:, ::1] x, const double[::1] weights, const Py_ssize_t[:, ::1] passed,
    const Py_ssize_t[::1] segments, const double[::1] anchors, const double[:, ::1] at,
    const Py_ssize_t[::1] ranks, const Py_ssize_t[::1] strips, const double[:, ::1] shifts,
    const double[::1] h, double[::1] out,
):
    """Add to `out` the sums over both halves of each strip, as quadrants.pxd describes them.

    Strip k has the queries from strips[k] on, whose order across is their `ranks`. Its halves are
    segments k and k + 1 of the points. `passed` counts, for each point, the windows that have
    started by it, and those that have stopped.
    """
    cdef Half half
    cdef Py_ssize_t k, j, side, start, first, m = at.shape[1], n = x.shape[1], row = shifts.shape[1]
    half.terms = <int>shifts.shape[0]
    half.size = (half.terms * half.terms + LANES - 1) // LANES * LANES
    half.across, half.up = Axis(&shifts[0, 0], row, h[0], 0), Axis(&shifts[0, 0], row, h[1], 0)
    cdef double *room = <double *>calloc((m + 1) * half.size + LANES, sizeof(double))
    cdef Py_ssize_t *work = <Py_ssize_t *>calloc(3 * m + n, sizeof(Py_ssize_t))
    if room == NULL or work == NULL:
        free(room)
        free(work)
        raise MemoryError
    cdef Py_ssize_t *rank = work + 2 * m
    cdef Py_ssize_t *first_rank = work + 3 * m
    half.tree = <double *>((<size_t>room + 8 * LANES - 1) & ~<size_t>(8 * LANES - 1))
    half.rank, half.first_rank, half.weights = rank, first_rank, NULL
    with nogil:
        for k in range(strips.shape[0] - 1):
            first, half.m, half.across.anchor = strips[k], strips[k + 1] - strips[k], anchors[k]
            half.at_x, half.at_y, half.out = &at[0, first], &at[1, first], &out[first]
            for side in range(2):
                start, half.n = segments[k + side], segments[k + side + 1] - segments[k + side]
                if half.n == 0:
                    continue
                half.x, half.y = &x[0, start], &x[1, start]
                if weights is not None:
                    half.weights = &weights[start]
                # On the left a point counts for the first queries, so ranks go from the last.
                for j in range(half.m):
                    rank[j] = ranks[first + j] - first
                    rank[j] = rank[j] if side else half.m - 1 - rank[j]
                for j in range(half.n):
                    first_rank[j] = passed[side, start + j] - first
                    first_rank[j] = max(first_rank[j] if side else half.m - first_rank[j], 0)
                sweep_half(&half, work)
    free(room)
    free(work)
