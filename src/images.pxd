# A kernel's factor on an axis with bounds or a period: its sum over the images of each point.
# Summing axis by axis costs the sum of the axes' numbers of images, not their product.
#
# An axis is a row of doubles made by FoldedKernel.packed_images: a header, then the sign and the
# shift of each image x -> sign * x + shift, then any cosine series. Points and queries lie between
# LOW and HIGH.

from libc.math cimport INFINITY, M_PI, cos, fabs, isfinite

from shapes cimport (
    PIECES, SIDE, TILE, evaluate, exp_negative, has_exponent, is_gaussian, multiply_factor,
)

cdef enum:
    COUNT  # of images, the point itself included; 0 on an axis that has no others
    LOW
    HIGH
    PERIODIC
    SERIES  # the terms of a cosine series that equals the sum over all images, or 0
    FIRST_IMAGE

cdef enum:
    # An image that is this much further than the point itself, in squared bandwidths, is lost in
    # rounding, even under a polynomial factor.
    NEGLIGIBLE_SQUARE = 120


cdef inline bint reaches(
    const double *shape, const double *axis, int k, double low, double high, double h,
    double cutoff,
) noexcept nogil:
    """Whether the k-th image of the axis comes within reach of the stretch from low to high."""
    cdef double sign = axis[FIRST_IMAGE + 2 * k], shift = axis[FIRST_IMAGE + 2 * k + 1]
    cdef double one = sign * axis[LOW] + shift, other = sign * axis[HIGH] + shift
    cdef double gap = max(0.0, min(one, other) - high, low - max(one, other)) / h
    cdef double farthest = max(high - axis[LOW], axis[HIGH] - low) / h
    if shape[PIECES] != 0:
        return gap <= shape[PIECES] + 1e-9  # a kernel's closed edge is left to the exact test
    return gap * gap <= min(cutoff, farthest * farthest + <int>NEGLIGIBLE_SQUARE)


cdef inline void move(
    const double *axis, int k, const double *x, Py_ssize_t n, double *moved
) noexcept nogil:
    cdef double sign = axis[FIRST_IMAGE + 2 * k], shift = axis[FIRST_IMAGE + 2 * k + 1]
    cdef Py_ssize_t j
    for j in range(n):
        moved[j] = sign * x[j] + shift


cdef inline void multiply_mass(
    const double *shape, const double *axis, double query, const double *x, Py_ssize_t n, double h,
    double cutoff, double *factor,
) noexcept nogil:
    """Multiply by the mass that each point's images put between the axis's end and the query."""
    cdef double moved[TILE]
    cdef double term[TILE]
    cdef double total[TILE]
    cdef double end = axis[LOW] if shape[SIDE] > 0 else axis[HIGH]
    cdef Py_ssize_t j
    cdef int k
    for j in range(n):
        total[j] = 0
    for k in range(<int>axis[COUNT]):
        if reaches(shape, axis, k, min(end, query), max(end, query), h, cutoff):
            move(axis, k, x, n, moved)
            evaluate(shape, query, moved, n, h, term)
            for j in range(n):
                total[j] += term[j]
            if isfinite(end):
                evaluate(shape, end, moved, n, h, term)
                for j in range(n):
                    total[j] -= term[j]
    for j in range(n):
        factor[j] *= total[j]


cdef inline void multiply_images(
    const double *shape, const double *axis, double query, const double *x, Py_ssize_t n, double h,
    double cutoff, double *squares, double *factor,
) noexcept nogil:
    """As add_squares and multiply_factor together. The nearest image gives the square."""
    cdef double moved[TILE]
    cdef double nearest[TILE]
    cdef double term[TILE]
    cdef double total[TILE]
    cdef double u, inverse = 1 / h
    cdef bint decays = has_exponent(shape)
    cdef Py_ssize_t j
    cdef int k
    for j in range(n):
        nearest[j], total[j] = INFINITY, 0
    for k in range(<int>axis[COUNT] if decays else 0):
        if reaches(shape, axis, k, query, query, h, cutoff):
            move(axis, k, x, n, moved)
            for j in range(n):
                u = (query - moved[j]) * inverse
                nearest[j] = min(nearest[j], u * u)
    for k in range(<int>axis[COUNT]):
        if not reaches(shape, axis, k, query, query, h, cutoff):
            continue
        move(axis, k, x, n, moved)
        if decays:
            for j in range(n):
                u = (query - moved[j]) * inverse
                # The same rounded square as above, which a fused multiply-add would not keep.
                term[j] = exp_negative(0.5 * (nearest[j] - max(u * u, nearest[j])))
        else:
            for j in range(n):
                term[j] = 1
        if not is_gaussian(shape):
            multiply_factor(shape, query, moved, n, h, term)
        for j in range(n):
            total[j] += term[j]
    for j in range(n):
        factor[j] *= total[j]
    for j in range(n if decays else 0):
        squares[j] += nearest[j]


cdef inline double cos_pi(double s) noexcept nogil:
    """cos(pi * s) for s from 0 to 1, by the sine's Taylor series, so that loops vectorise."""
    cdef double t = M_PI * (0.5 - s), square = t * t, value = 1
    cdef int k
    for k in range(10):
        value = 1 - value * square * (1.0 / ((21 - 2 * k) * (20 - 2 * k)))
    return t * value


cdef inline void multiply_series(
    const double *axis, double query, const double *x, Py_ssize_t n, double *factor
) noexcept nogil:
    """A wide Gaussian has many images, but few terms. Clenshaw's recurrence sums them."""
    cdef double cosine[TILE]
    cdef double last[TILE]
    cdef double before[TILE]
    cdef const double *terms = axis + FIRST_IMAGE + 2 * <int>axis[COUNT]
    cdef double term, value, low = axis[LOW], inverse = 1 / (axis[HIGH] - low)
    cdef Py_ssize_t j
    cdef int k
    if axis[PERIODIC] != 0:
        for j in range(n):
            cosine[j] = -cos_pi(fabs(1 - 2 * fabs(query - x[j]) * inverse))
    else:
        for j in range(n):
            cosine[j] = cos_pi((x[j] - low) * inverse)
    for j in range(n):
        last[j] = before[j] = 0
    for k in range(<int>axis[SERIES] - 1, -1, -1):
        term = terms[k] * (1 if axis[PERIODIC] != 0 else cos(k * M_PI * (query - low) * inverse))
        for j in range(n):
            value = term + 2 * cosine[j] * last[j] - before[j]
            before[j], last[j] = last[j], value
    for j in range(n):
        factor[j] *= last[j] - cosine[j] * before[j]


cdef inline bint has_near_image(
    const double *shape, const double *axis, double query, double h, double cutoff
) noexcept nogil:
    """Whether any image but the points themselves, which come first, can reach the query."""
    cdef int k
    for k in range(1, <int>axis[COUNT]):
        if reaches(shape, axis, k, query, query, h, cutoff):
            return True
    return False
