# The default bandwidth of a plain column, with no call to Python, so that many can be done at once.
# Its rows are ascending and unweighted. It may be rounded, but one that proves to have heaps, codes
# or repeats is declined: _stats/bandwidth/regular.py must first take those out.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdlib cimport free, malloc

from automatic cimport Choice, Facts, choose_default
from column cimport Column, Tools
from constants cimport FLOOR_STEPS, IQR_OF_NORMAL, NARROWEST
from dispersion cimport find_bursts
from ties cimport HEAP_EVIDENCE, heap_excess, least_frequent, rounding_step


cdef struct Rounding:
    bint is_plain
    double step
    double multiplicity  # the mean over the rows of how many rows equal each


cdef inline double standard_deviation(const double *x, Py_ssize_t n) noexcept nogil:
    cdef double middle = x[n // 2], inverse = 1 / (x[n - 1] - x[0]), mean = 0, squares = 0, z
    cdef Py_ssize_t i
    for i in range(n):
        z = (x[i] - middle) * inverse  # in ranges, whose squares cannot overflow
        mean, squares = mean + z, squares + z * z
    return sqrt((squares - mean * mean / n) / (n - 1)) * (x[n - 1] - x[0])


cdef inline double row_at(const double *x, Py_ssize_t n, double share) noexcept nogil:
    return x[<Py_ssize_t>ceil(share * n) - 1]


cdef inline double quantile(const double *x, Py_ssize_t n, double share) noexcept nogil:
    """R's type 7, for a share under 1."""
    cdef Py_ssize_t rank = <Py_ssize_t>((n - 1) * share)
    return x[rank] + ((n - 1) * share - rank) * (x[rank + 1] - x[rank])


cdef inline Rounding find_rounding(const double *x, Py_ssize_t n, double scale) noexcept nogil:
    cdef double *values = <double *>malloc(4 * n * sizeof(double))
    cdef double *counts = values + n
    cdef Rounding found = Rounding(values != NULL, 0, 1)
    cdef double squares = 0, in_frequent = 0, least
    cdef Py_ssize_t i, size = 0
    if values == NULL:
        return found
    for i in range(n):
        if i == 0 or x[i] != x[i - 1]:
            values[size], counts[size] = x[i], 0
            size += 1
        counts[size - 1] += 1
    least = least_frequent(counts, size)
    for i in range(size):
        found.is_plain &= heap_excess(counts, size, i, HEAP_EVIDENCE) == 0
        squares += counts[i] * counts[i]
        in_frequent += counts[i] if counts[i] >= least else 0
    if squares - n >= n / 2.0:  # as in `Statistics.ties`
        found.step = rounding_step(values, counts, size, counts + n, <Py_ssize_t *>(counts + 2 * n))
        found.multiplicity = squares / n
        found.is_plain &= not (2 * in_frequent < n and found.step > scale)  # or they are codes
    free(values)
    return found


cdef inline int choose_for_plain(
    const Tools *tools, const double *x, Py_ssize_t n, bint may_be_tied, Choice *choice,
    double *step,
) except -1 nogil:
    """Write the choice and the rounding step, and give 1; or give 0 to decline."""
    cdef Rounding rounding = Rounding(True, 0, 1)
    cdef Column column
    cdef Py_ssize_t i, ties = 0
    if not 1e-300 < x[n - 1] - x[0] < 1e300:  # it is constant, or at the limits of float64
        return 0
    cdef double sd = standard_deviation(x, n)
    cdef double unit = min(sd, (row_at(x, n, 0.75) - row_at(x, n, 0.25)) / IQR_OF_NORMAL) or sd
    cdef double scale = min(sd, (quantile(x, n, 0.75) - quantile(x, n, 0.25)) / IQR_OF_NORMAL) or sd
    for i in range(1, n):
        ties += x[i] == x[i - 1]
    if ties:
        rounding = find_rounding(x, n, unit)
        if not (may_be_tied and rounding.is_plain):
            return 0
    column.tools, column.x, column.weights, column.size = tools, x, NULL, n
    column.total, column.n, column.unit, column.flat = n, n, unit, INFINITY
    column.source, column.is_exact, column.gave_up, column.tables_made = NULL, False, False, 0
    if find_bursts(&column, row_at(x, n, 0.5), rounding.step, rounding.multiplicity).dispersion > 1:
        return 0
    step[0] = rounding.step
    choose_default(
        &column, Facts(scale / unit, sd, max(FLOOR_STEPS * step[0], NARROWEST * unit), 0, 1), choice
    )
    return not column.gave_up
