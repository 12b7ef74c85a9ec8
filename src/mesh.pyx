"""Cells that are narrow where rows are dense or their density changes, and the rows in them.

The rows come as ascending, disjoint spans (low, high), each with a mass spread evenly over it and
the variance that this mass has as a count. A span may be a single value.
"""

from libc.math cimport fabs
from libc.stdlib cimport free, malloc

cdef enum:
    MAX_DEPTH = 2200  # halvings from the largest float64 to the smallest

cdef double MIN_CELLS = 12  # so that there are 16
cdef double SIGNIFICANT = 2.5**2  # squared standard errors: seven rows beside none are a cluster


cdef struct Count:
    double mass, variance


cdef struct Spans:
    const double *low
    const double *high
    const Count *totals  # of the spans before each
    Py_ssize_t n


cdef inline Py_ssize_t ended_before(const Spans *spans, double x) noexcept nogil:
    """How many spans lie wholly below x."""
    cdef Py_ssize_t first = 0, size = spans.n, half
    while size > 1:
        half = size // 2
        first += half if spans.high[first + half - 1] < x else 0
        size -= half
    return first + (spans.high[first] < x)


cdef inline Count below(const Spans *spans, double x, double *span_width) noexcept nogil:
    """What lies below x, and the width of any span that x cuts."""
    cdef Py_ssize_t k = ended_before(spans, x)
    cdef Count count = spans.totals[k]
    cdef double share
    span_width[0] = 0
    if k < spans.n and spans.low[k] < x:
        span_width[0] = spans.high[k] - spans.low[k]
        share = (x - spans.low[k]) / span_width[0]
        count.mass += share * (spans.totals[k + 1].mass - count.mass)
        count.variance += share * (spans.totals[k + 1].variance - count.variance)
    return count


cdef inline Count between(Count low, Count high) noexcept nogil:
    return Count(high.mass - low.mass, high.variance - low.variance)


cdef inline bint differ(Count a, Count b, double steep) noexcept nogil:
    cdef double difference = fabs(a.mass - b.mass)
    if difference <= steep * (a.mass + b.mass):
        return False
    return difference * difference > SIGNIFICANT * (a.variance + b.variance)


def subdivide(
    const double[::1] low, const double[::1] high, const double[::1] masses,
    const double[::1] variances, double start, double stop, double max_rows, double min_width,
    double max_width, double steep, double[::1] edges,
):
    """Halve the range until no cell needs it, write the edges and count the cells; 0 if too many.

    A cell is judged by its two halves and the like
    stretches on either side. It is halved if they hold over twice `max_rows` independent rows, or
    if two of them differ, or if they hold any and it is over `max_width`.
    No cell is under half as wide as the span that it cuts.
    """
    cdef Py_ssize_t n = low.shape[0], k
    cdef Count *totals = <Count *>malloc((n + 1) * sizeof(Count))
    if totals is NULL:
        raise MemoryError
    cdef Spans spans = Spans(&low[0], &high[0], totals, n)
    cdef double rights[MAX_DEPTH]
    cdef Count at_rights[MAX_DEPTH]
    cdef Count at_left = Count(0, 0), at_middle, at_right, before, after, first, second
    cdef Py_ssize_t depth = 0, cells = 0
    cdef double left = start, right, half, span_width, unused, mass, variance
    cdef bint halve
    with nogil:
        edges[0], rights[0] = start, stop
        at_right = totals[0] = at_left
        for k in range(n):
            at_right = Count(at_right.mass + masses[k], at_right.variance + variances[k])
            totals[k + 1] = at_right
        at_rights[0] = at_right
        while depth >= 0 and cells + 1 < edges.shape[0]:
            right, at_right = rights[depth], at_rights[depth]
            half = (right - left) / 2
            at_middle = below(&spans, left + half, &span_width)
            halve = 2 * half > (stop - start) / MIN_CELLS
            # float64 must be able to place points within a cell.
            if not halve and half > max(min_width, span_width / 2, 1e-14 * fabs(left), 1e-300):
                before = first = between(at_left, at_middle)
                after = second = between(at_middle, at_right)
                if left > start:
                    before = between(below(&spans, left - half, &unused), at_left)
                if right < stop:
                    after = between(at_right, below(&spans, right + half, &unused))
                mass = before.mass + first.mass + second.mass + after.mass
                variance = before.variance + first.variance + second.variance + after.variance
                halve = (
                    mass * mass > 2 * max_rows * variance > 0 or (mass > 0 and 2 * half > max_width)
                    or differ(before, first, steep) or differ(first, second, steep)
                    or differ(second, after, steep)
                )
            if halve:
                depth += 1
                rights[depth], at_rights[depth] = left + half, at_middle
            else:
                cells += 1
                edges[cells], left, at_left = right, right, at_right
                depth -= 1
    free(totals)
    return cells if depth < 0 else 0


def fill(
    const double[::1] low, const double[::1] high, const double[::1] masses,
    const double[::1] variances, const double[::1] edges, double[:, ::1] cells,
):
    """Share out the spans among zeroed cells.

    The rows of `cells` are the mass, its variance, and the sums of mass x offset and of mass x
    offset**2. Offsets are from a cell's middle, in cell widths.
    """
    cdef Py_ssize_t i, k = 0, last = edges.shape[0] - 2
    cdef double left, right, share, inverse, offset, width
    with nogil:
        for i in range(low.shape[0]):
            left = low[i]
            while True:
                while k < last and edges[k + 1] <= left:
                    k += 1
                right = high[i] if k == last else min(high[i], edges[k + 1])
                share = (right - left) / (high[i] - low[i]) if high[i] > low[i] else 1
                inverse = 1 / (edges[k + 1] - edges[k])
                width = (right - left) * inverse
                offset = (left - edges[k]) * inverse + width / 2 - 0.5
                cells[0, k] += share * masses[i]
                cells[1, k] += share * variances[i]
                cells[2, k] += share * masses[i] * offset
                cells[3, k] += share * masses[i] * (offset * offset + width * width / 12)
                if right >= high[i]:
                    break
                left = right
