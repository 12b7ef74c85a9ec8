# Plain Gaussians in several columns, from a few queries to a tile of points at once.
#
# In units that make each term a power of two, its exponent is q . x - |x|**2 / 2 - |q|**2 / 2, with
# both measured from the tile's first point. That takes one multiplication and addition an axis,
# in registers. The sums keep ten digits.

from libc.math cimport INFINITY, M_LN2, exp, sqrt

from shapes cimport TILE
from tiles cimport Points, Query, start_factors
from vectors cimport (
    LANES, ZERO, greater, highest, load, power_of_two, store, total, vector,
)

cdef enum:
    QUERIES_AT_ONCE = 4  # with two vectors of points each, their sums fit in any build's registers
    ROW = TILE + 16  # from one axis to the next: 4,096 bytes would put all in one set of the cache
    CACHE_LINE = 8  # in doubles
    MAX_SQUARE = 1 << 18  # of a point's distance from the first: its rounding is then under 1e-10


cdef inline double *aligned(double *room) noexcept nogil:
    """The next start of a cache line: a vector that straddles two takes twice as long to load."""
    cdef size_t size = <int>CACHE_LINE * sizeof(double)
    return <double *>((<size_t>room + size - 1) // size * size)


cdef inline Py_ssize_t room_needed(Py_ssize_t d) noexcept nogil:
    """For `points.scaled`: a row for each axis, one for -|x|**2 / 2, and then the queries."""
    return (d + 1) * ROW + d * QUERIES_AT_ONCE


cdef inline bint scale_tile(const Points *points, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """Write n points' offsets from the first, and say whether all are near it."""
    cdef double *halves = points.scaled + points.d * ROW
    cdef double *offsets
    cdef const double *x
    cdef Py_ssize_t axis, j
    cdef int far = 0
    cdef double origin, inverse
    for j in range(ROW):
        halves[j] = 0 if j < n else -INFINITY  # so that the last vectors are whole
    for axis in range(points.d):
        x, offsets = points.x + axis * points.n + start, points.scaled + axis * ROW
        origin, inverse = x[0], 1 / (points.h[axis] * sqrt(M_LN2))
        for j in range(n):
            offsets[j] = (x[j] - origin) * inverse
            halves[j] -= 0.5 * offsets[j] * offsets[j]
        for j in range(n, n + 2 * LANES):
            offsets[j] = 0
    for j in range(n):
        far |= not halves[j] > -0.5 * <int>MAX_SQUARE
    return not far


cdef inline bint scale_query(
    const Points *points, Py_ssize_t start, const double *at, int k, double *half_square
) noexcept nogil:
    """Write the k-th query's offset and its |q|**2 / 2, and say whether that is safely finite."""
    cdef double *offsets = points.scaled + (points.d + 1) * ROW + k
    cdef double offset
    cdef Py_ssize_t axis
    half_square[0] = 0
    for axis in range(points.d):
        offset = (at[axis] - points.x[axis * points.n + start]) / (points.h[axis] * sqrt(M_LN2))
        offsets[axis * QUERIES_AT_ONCE] = offset
        half_square[0] += 0.5 * offset * offset
    return half_square[0] < 1e30


cdef inline void find_exponents(const Points *points, Py_ssize_t n, double *out) noexcept nogil:
    """q . x - |x|**2 / 2, in a row of ROW for each query."""
    cdef const double *scaled = points.scaled
    cdef const double *at = scaled + (points.d + 1) * ROW
    cdef vector sums[QUERIES_AT_ONCE][2]
    cdef Py_ssize_t axis, j = 0, k, half, d = points.d
    while j < n:
        for k in range(QUERIES_AT_ONCE):
            for half in range(2):
                sums[k][half] = load(scaled + d * ROW + j + half * LANES)
        for axis in range(d):
            for k in range(QUERIES_AT_ONCE):
                for half in range(2):
                    sums[k][half] = sums[k][half] + at[axis * QUERIES_AT_ONCE + k] * load(
                        scaled + axis * ROW + j + half * LANES
                    )
        for k in range(QUERIES_AT_ONCE):
            for half in range(2):
                store(out + k * ROW + j + half * LANES, sums[k][half])
        j += 2 * LANES


cdef inline vector exp2_negative(vector x) noexcept nogil:
    """2**x for x <= 0, by Chebyshev's fit, within 6e-11 of itself; and 0 from -1023 down."""
    # Adding 1.5 * 2**52 rounds to an integer and leaves it in the low bits, with the bias.
    x = greater(x, ZERO - 1023.0)
    cdef vector rounded = x + 6755399441056767.0, r = x - (rounded - 6755399441056767.0)
    cdef vector value = 1.5303699001378845e-05 * r + 0.00015469729140704658
    value = (value * r + 0.0013333478480888061) * r + 0.009618025613598036
    value = (value * r + 0.055504109063177154) * r + 0.24022651213495422
    return ((value * r + 0.6931471805568341) * r + 0.9999999999595622) * power_of_two(rounded)


cdef inline double add_powers_of_two(
    const Points *points, Query *query, Py_ssize_t start, Py_ssize_t n, bint shifted,
    double half_square, double *exponents,
) noexcept nogil:
    """As `add_tile`, from one row of `find_exponents`."""
    cdef double factor[ROW]
    cdef bint is_weighted = points.weights != NULL or query.left_out > 0
    cdef vector even = ZERO - INFINITY, odd = even
    cdef Py_ssize_t j, pairs = (n + 2 * LANES - 1) // (2 * LANES)
    cdef double top, shift, part
    if is_weighted:
        start_factors(points, query, start, n, exponents, -INFINITY, factor)
        for j in range(n, n + 2 * LANES):
            factor[j] = 0
    for j in range(pairs):
        even = greater(load(exponents + 2 * j * LANES), even)
        odd = greater(load(exponents + (2 * j + 1) * LANES), odd)
    top = highest(greater(even, odd))
    if top == -INFINITY:  # every point is left out
        return 0
    shift = (half_square - top) * M_LN2
    if shifted and shift < query.shift:
        query.sum *= exp(shift - query.shift)
        query.shift = shift
    top += (shift - query.shift) / M_LN2
    even = odd = ZERO
    for j in range(pairs):
        if is_weighted:
            even = even + load(factor + 2 * j * LANES) * exp2_negative(
                load(exponents + 2 * j * LANES) - top
            )
            odd = odd + load(factor + (2 * j + 1) * LANES) * exp2_negative(
                load(exponents + (2 * j + 1) * LANES) - top
            )
        else:
            even = even + exp2_negative(load(exponents + 2 * j * LANES) - top)
            odd = odd + exp2_negative(load(exponents + (2 * j + 1) * LANES) - top)
    part = total(even + odd)
    query.sum += part
    return part
