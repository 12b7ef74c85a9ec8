# The least and the greatest of some values.

from libc.math cimport INFINITY

from vectors cimport LANES, ZERO, greater, lesser, load, store, total, vector


cdef struct Extent:
    vector low, high
    vector nonfinite  # 0 until a value is NaN or infinite


cdef inline Extent empty_extent() noexcept nogil:
    return Extent(ZERO + INFINITY, ZERO - INFINITY, ZERO)


cdef inline bint close_extent(const Extent *seen, double *low, double *high) noexcept nogil:
    """Write the ends over all the lanes, and say whether every value was finite."""
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef int k
    store(lows, seen.low)
    store(highs, seen.high)
    low[0], high[0] = lows[0], highs[0]
    for k in range(1, LANES):
        low[0], high[0] = min(low[0], lows[k]), max(high[0], highs[k])
    return total(seen.nonfinite) == 0


cdef inline bint find_extent(
    const double *x, Py_ssize_t n, double *low, double *high
) noexcept nogil:
    """Write the ends of n values, and say whether all are finite."""
    cdef Extent seen = empty_extent()
    cdef Py_ssize_t j = 0
    cdef vector a, b
    while j < n:
        if j + 2 * LANES <= n:
            a, b = load(x + j), load(x + j + LANES)
            j += 2 * LANES
        else:
            a = b = ZERO + x[j]
            j += 1
        seen.nonfinite = seen.nonfinite + ((a - a) + (b - b))
        a, b = lesser(a, b), greater(a, b)
        seen.low, seen.high = lesser(a, seen.low), greater(b, seen.high)
    return close_extent(&seen, low, high)
