"""Exact sums of a polynomial over a window that slides along sorted points."""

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


cdef inline Py_ssize_t first_within(
    const double[::1] x, Py_ssize_t low, double query, double distance, bint closed
) noexcept nogil:
    """The first index from `low` on with query - x below `distance`, or equal if `closed`."""
    cdef Py_ssize_t jump = 1, high = x.shape[0], probe
    while low < high:  # gallop, then bisect
        probe = min(low + jump - 1, low + (high - low) // 2)
        if query - x[probe] < distance or (closed and query - x[probe] == distance):
            high = probe
        else:
            low = probe + 1
            jump *= 2
    return low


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
    cdef double near = side * piece * h if side else -h, far = side * (piece + 1) * h or h
    window.x, window.weights = &x[0], NULL
    if weights is not None:
        window.weights = &weights[0]
    window.shifts, window.terms, window.scale = &shifts[0, 0], <int>shifts.shape[0], 1 / h
    window.scale *= side or 1
    with nogil:
        for q in range(m):
            start = first_within(x, start, at[q], max(near, far), side >= 0)
            stop = first_within(x, max(start, stop), at[q], min(near, far), side > 0 and piece > 0)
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
