# The ends of a window on ascending values, by the very comparison that a kernel makes.


cdef inline Py_ssize_t first_within(
    const double *x, Py_ssize_t n, Py_ssize_t low, double query, double distance, bint closed
) noexcept nogil:
    """The first index from `low` on with query - x below `distance`, or equal if `closed`."""
    cdef Py_ssize_t jump = 1, high = n, probe
    while low < high:  # gallop, then bisect
        probe = min(low + jump - 1, low + (high - low) // 2)
        if query - x[probe] < distance or (closed and query - x[probe] == distance):
            high = probe
        else:
            low = probe + 1
            jump *= 2
    return low
