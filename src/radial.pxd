# A radial kernel: a profile of the distance between two points, in place of a product over axes.
# All axes have one bandwidth. The profile is a packed shape, or else exp(-distance).

from libc.math cimport INFINITY, asin, fabs, sqrt

from shapes cimport PIECES, multiply_factor

cdef enum:
    PRODUCT  # not radial
    MANHATTAN
    EUCLIDEAN
    CHEBYSHEV
    ARC  # the angle between points that lie on the unit sphere


cdef struct Radial:
    int metric
    bint is_exponential


cdef inline void add_gaps(
    int metric, double query, const double *x, Py_ssize_t n, double *totals
) noexcept nogil:
    """Take in one more axis. The totals start at 0."""
    cdef Py_ssize_t j
    if metric == MANHATTAN:
        for j in range(n):
            totals[j] += fabs(query - x[j])
    elif metric == CHEBYSHEV:
        for j in range(n):
            totals[j] = max(totals[j], fabs(query - x[j]))
    else:
        for j in range(n):
            totals[j] += (query - x[j]) * (query - x[j])


cdef inline void finish_distances(int metric, double *totals, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    if metric == EUCLIDEAN or metric == ARC:
        for j in range(n):
            totals[j] = sqrt(totals[j])
    if metric == ARC:
        for j in range(n):
            totals[j] = 2 * asin(min(totals[j] / 2, 1.0))


cdef inline double as_square(Radial radial, double u) noexcept nogil:
    """The s for which a profile that never ends is exp(-s / 2), at u bandwidths."""
    return 2 * u if radial.is_exponential else u * u


cdef inline void apply_profile(
    Radial radial, const double *shape, double h, const double *distances, Py_ssize_t n,
    double *squares, double *factor,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double inverse = 1 / h
    if shape[PIECES] != 0:
        multiply_factor(shape, 0, distances, n, h, factor)
    else:
        for j in range(n):
            squares[j] += as_square(radial, distances[j] * inverse)


cdef inline double least_square(
    Radial radial, const double *shape, double h, const double *low, const double *high,
    const double *at, Py_ssize_t d,
) noexcept nogil:
    """As `as_square`, at the nearest point of a box. Beyond a compact profile it is infinite."""
    cdef double nearest, distance = 0
    cdef Py_ssize_t axis
    for axis in range(d):
        nearest = min(max(at[axis], low[axis]), high[axis])
        add_gaps(radial.metric, at[axis], &nearest, 1, &distance)
    finish_distances(radial.metric, &distance, 1)
    if shape[PIECES] != 0:  # the margin leaves the profile's very edge to the exact test
        return INFINITY if distance > h * (1 + 1e-12) else 0
    return as_square(radial, distance / h)
