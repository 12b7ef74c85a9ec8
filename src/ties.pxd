# What the counts at a column's ascending distinct values show: heaps, and a rounding grid.

from libc.math cimport pow, sqrt

from constants cimport MIN_HEAP_ROWS, MIN_HEAP_VALUES
from selection cimport select

cdef extern from *:
    # Of the third highest count: rarer values may be strays off the rounding grid.
    const double FREQUENT "0.05"
    const double ABOVE_A_PEAK "1.25"  # a smooth peak stands less than this above its neighbours
    const double HEAP_EVIDENCE "3.0"  # standard errors that rule out chance


cdef inline double heap_excess(
    const double *counts, Py_ssize_t size, Py_ssize_t j, double evidence
) noexcept nogil:
    """The j-th count less the usual one beside it, if it is a heap by so many errors; else 0."""
    if size < MIN_HEAP_VALUES or counts[j] < <int>MIN_HEAP_ROWS:
        return 0
    # At an end, the third value stands for the missing neighbours: the first two may both be codes.
    cdef double a = counts[j - 2 if j >= 2 else 2], b = counts[j - 1 if j >= 1 else 2]
    cdef double c = counts[j + 1 if j + 1 < size else size - 3]
    cdef double d = counts[j + 2 if j + 2 < size else size - 3]
    # The median of four neighbours is not raised by one other heap among them.
    cdef double usual = (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))) / 2
    if not counts[j] > ABOVE_A_PEAK * usual + evidence * sqrt(usual):
        return 0
    # A peak that is only a few steps wide stands above that median, but not above the cubic
    # through the neighbours' logarithms.
    if not counts[j] > ABOVE_A_PEAK * pow(b * c, 2.0 / 3) / pow(a * d, 1.0 / 6):
        return 0
    return counts[j] - usual


cdef inline double least_frequent(const double *counts, Py_ssize_t size) noexcept nogil:
    """The count from which a value is frequent."""
    cdef double first = 0, second = 0, third = 0
    cdef Py_ssize_t j
    for j in range(size):
        third = max(third, min(second, counts[j]))
        second, first = max(second, min(first, counts[j])), max(first, counts[j])
    return FREQUENT * (third if size > 2 else second if size == 2 else first)


cdef inline double rounding_step(
    const double *values, const double *counts, Py_ssize_t size, double *gaps, Py_ssize_t *order
) noexcept nogil:
    """The usual gap between the frequent values, or 0. The last two arguments are work space."""
    cdef double least = least_frequent(counts, size), step = 0
    cdef Py_ssize_t j, before = -1, count = 0
    for j in range(size):
        if counts[j] >= least:
            if before >= 0:
                gaps[count], order[count] = values[j] - values[before], count
                count += 1
            before = j
    select(gaps, order, count, (count + 1) // 2)
    for j in range((count + 1) // 2):  # the lower median: one outlier cannot set it
        step = max(step, gaps[j])
    return step
