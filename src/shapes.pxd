# Every kernel, derivative, integral and self-convolution, evaluated on a tile of points.
# `shape` is a kernel function as the row of doubles that KernelFunction.packed makes: a header,
# then polynomial coefficients in rising powers.

from libc.math cimport erfc, fabs
from libc.stdint cimport int64_t

cdef enum:
    TILE = 512  # points at a time: the buffers stay in the first-level cache

cdef enum:
    PIECES  # 0: a polynomial in |u| times exp(-u**2 / 2); else that many pieces of width 1
    TERMS  # coefficients in each polynomial
    ODD  # whether the sign of u multiplies the value
    SIDE  # 0, or +1 or -1 for a share of mass below or above: the polynomial is then the tail's
    HEADER


cdef inline double split_exponent(double x, double *rest) noexcept nogil:
    """A power of two, and the rest of x near 0: exp(x) is that times exp(rest), for x <= 0."""
    # Adding 1.5 * 2**52 rounds to an integer and leaves it in the low bits, with the bias.
    x = x if x > -709 else -709  # gives the bits of 0
    cdef double rounded = x * 1.4426950408889634 + 6755399441056767.0
    cdef unsigned long long bits = (<unsigned long long *>&rounded)[0] << 52
    rest[0] = x - (rounded - 6755399441056767.0) * 0.6931471805599453
    return (<double *>&bits)[0]


cdef inline double exp_near_zero(double r) noexcept nogil:
    """Chebyshev's fit, good to 5e-16. Two chains of products halve the wait for results."""
    cdef double s = r * r
    cdef double even = 2.763265575933203e-06 * s + 0.0001984119061583585
    cdef double odd = 2.7620088445409746e-07 * s + 2.4801521295954376e-05
    even = (even * s + 0.008333333367332009) * s + 0.16666666666615607
    odd = (odd * s + 0.0013888888917213717) * s + 0.04166666666662413
    return 1 + r * ((even * s + 1.0000000000000013) + r * (odd * s + 0.5000000000000001))


cdef inline double exp_negative(double x) noexcept nogil:
    """exp(x) for x <= 0, free of branches so that loops over it vectorise."""
    cdef double rest, power = split_exponent(x, &rest)
    return power * exp_near_zero(rest)


cdef inline double exp_within(double x) noexcept nogil:
    """exp(x), for x held between -200 and 100."""
    return exp_negative(min(max(x, -200), 100) - 100) * 2.6881171418161356e43


cdef inline double log_positive(double x) noexcept nogil:
    """log(x) within 2e-11 for a normal x > 0, free of branches so that loops over it vectorise."""
    # Subtracting the bits of sqrt(1 / 2) leaves the power of two that brings x nearest to 1.
    cdef int64_t bits = (<int64_t *>&x)[0]
    cdef int64_t power = (bits - 0x3FE6A09E667F3BCDLL) >> 52
    bits -= power * (1LL << 52)
    cdef double r = ((<double *>&bits)[0] - 1) / ((<double *>&bits)[0] + 1), s = r * r
    cdef double series = 2 + s * (2. / 3 + s * (2. / 5 + s * (2. / 7 + s * (2. / 9 + s * 2. / 11))))
    return <int>power * 0.6931471805599453 + r * series


cdef inline double least(const double *values, Py_ssize_t n) noexcept nogil:
    """The least of non-negative values, which order as their bits do."""
    cdef int64_t low = 0x7FF0000000000000
    cdef Py_ssize_t j
    for j in range(n):
        low = min(low, (<const int64_t *>values)[j])
    return (<double *>&low)[0]


cdef inline void horner(
    const double *coefficients, int terms, const double *v, Py_ssize_t n, double *out
) noexcept nogil:
    cdef Py_ssize_t j
    cdef int k = terms - 1
    cdef double a = coefficients[k], b, c
    for j in range(n):
        out[j] = a
    while k >= 3:
        a, b, c = coefficients[k - 1], coefficients[k - 2], coefficients[k - 3]
        for j in range(n):
            out[j] = ((out[j] * v[j] + a) * v[j] + b) * v[j] + c
        k -= 3
    while k >= 1:
        a = coefficients[k - 1]
        for j in range(n):
            out[j] = out[j] * v[j] + a
        k -= 1


cdef inline bint is_gaussian(const double *shape) noexcept nogil:
    """Whether the function is exp(-u**2 / 2) and no more."""
    return shape[PIECES] == 0 and shape[TERMS] == 0 and shape[SIDE] == 0


cdef inline bint has_exponent(const double *shape) noexcept nogil:
    return shape[PIECES] == 0 and shape[SIDE] == 0


cdef inline void add_squares(
    double query, const double *x, Py_ssize_t n, double inverse, double *squares
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double u
    for j in range(n):
        u = (query - x[j]) * inverse
        squares[j] += u * u


cdef inline void multiply_factor(
    const double *shape, double query, const double *x, Py_ssize_t n, double h, double *factor
) noexcept nogil:
    """Multiply by all of the function at (query - x) / h that add_squares does not cover."""
    cdef double v[TILE]
    cdef double value[TILE]
    cdef double outer[TILE]
    cdef Py_ssize_t j
    cdef int piece, pieces = <int>shape[PIECES], terms = <int>shape[TERMS]
    cdef double inverse = 1 / h, side = shape[SIDE], end

    if pieces == 0:
        for j in range(n):
            v[j] = fabs(query - x[j]) * inverse
            v[j] = v[j] if v[j] < 1e10 else 1e10  # keeps the polynomial finite
        if terms:
            horner(shape + HEADER, terms, v, n, value)
        if side != 0:
            for j in range(n):
                value[j] = value[j] * exp_negative(-0.5 * v[j] * v[j]) if terms else 0
            for j in range(n):
                value[j] += 0.5 * erfc(v[j] * 0.7071067811865476)
    for piece in range(pieces - 1, -1, -1):
        # Measured from the piece's outer end, so that values near the edge keep their digits.
        end = (piece + 1) * h
        for j in range(n):
            v[j] = (end - fabs(query - x[j])) * inverse
        if piece == pieces - 1:
            horner(shape + HEADER + piece * terms, terms, v, n, value)
            for j in range(n):
                value[j] = value[j] if v[j] >= 0 else 0
        else:
            horner(shape + HEADER + piece * terms, terms, v, n, outer)
            for j in range(n):
                value[j] = outer[j] if v[j] >= 0 else value[j]

    if side != 0:
        for j in range(n):
            factor[j] *= 1 - value[j] if side * (query - x[j]) > 0 else value[j]
    elif shape[ODD] != 0:
        for j in range(n):
            factor[j] *= value[j] if query >= x[j] else -value[j]
    else:
        for j in range(n):
            factor[j] *= value[j]


cdef inline void evaluate(
    const double *shape, double query, const double *x, Py_ssize_t n, double h, double *out
) noexcept nogil:
    """The function at (query - x) / h, for at most TILE points."""
    cdef Py_ssize_t j
    cdef double u, inverse = 1 / h
    if has_exponent(shape):
        for j in range(n):
            u = (query - x[j]) * inverse
            out[j] = exp_negative(-0.5 * u * u)
    else:
        for j in range(n):
            out[j] = 1
    if not is_gaussian(shape):
        multiply_factor(shape, query, x, n, h, out)
