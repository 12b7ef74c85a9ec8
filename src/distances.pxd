# Squared distances, in bandwidths, from several queries to a tile of points. They are summed over
# the axes in registers, so each coordinate is read once for all of those queries.

from libc.math cimport fabs

from shapes cimport TILE
from vectors cimport LANES, ZERO, load, store, vector

cdef enum:
    QUERIES_AT_ONCE = 4  # with two vectors of points each, their sums fit in any build's registers
    ROW = TILE + 8  # from one axis to the next: 4,096 bytes would put all in one set of the cache
    MAX_OFFSET = 256  # bandwidths from a tile's first point: its distances then keep 13 digits


cdef inline bint scale_tile(
    const double *x, Py_ssize_t stride, const double *h, Py_ssize_t d, Py_ssize_t n, double *scaled
) noexcept nogil:
    """Write n points' offsets from the first, in bandwidths, and say whether all are near it."""
    cdef Py_ssize_t axis, j
    cdef int far = 0
    cdef double origin, inverse, offset
    for axis in range(d):
        origin, inverse = x[axis * stride], 1 / h[axis]
        for j in range(n):
            offset = (x[axis * stride + j] - origin) * inverse
            scaled[axis * ROW + j] = offset
            far |= not fabs(offset) < MAX_OFFSET
    return not far


cdef inline void square_distances(
    const double **places, const double *x, Py_ssize_t stride, const double *h, Py_ssize_t d,
    Py_ssize_t n, double *scaled, double *squares,
) noexcept nogil:
    """To the tile in `scaled`, which has room for the places after it. A row of TILE each."""
    cdef double *at = scaled + d * ROW
    cdef vector sums[QUERIES_AT_ONCE][2]
    cdef vector gap
    cdef Py_ssize_t axis, j = 0, k, half
    for axis in range(d):
        for k in range(QUERIES_AT_ONCE):
            at[axis * QUERIES_AT_ONCE + k] = (places[k][axis] - x[axis * stride]) / h[axis]
    while j < n:
        for k in range(QUERIES_AT_ONCE):
            sums[k][0] = sums[k][1] = ZERO
        for axis in range(d):
            for k in range(QUERIES_AT_ONCE):
                for half in range(2):
                    gap = load(scaled + axis * ROW + j + half * LANES)
                    gap = gap - at[axis * QUERIES_AT_ONCE + k]
                    sums[k][half] = sums[k][half] + gap * gap
        for k in range(QUERIES_AT_ONCE):
            for half in range(2):
                store(squares + k * TILE + j + half * LANES, sums[k][half])
        j += 2 * LANES
