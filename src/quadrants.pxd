# Exact sums of a product of two polynomials over a rectangle that moves among points.
#
# As in sweep.pyx, windows that share a point are summed outwards from it, so nothing is subtracted.
# Across, that makes strips of queries, each with a left and a right half. Within a half the window
# slides upwards. A point there counts for only some of the strip's queries, those from a certain
# rank on, so its moments go into a Fenwick tree over the ranks.

from bisection cimport first_within
from vectors cimport LANES, ZERO, load, store, total, vector

cdef enum:
    MAX_SIDE = 5  # terms of each polynomial
    MAX_MOMENTS = 32  # their square, rounded up to whole vectors


cdef struct Axis:
    const double *shifts  # [j, k] is the coefficient of v**j * t**k in P(v + t)
    Py_ssize_t row
    double h, anchor


cdef struct Half:
    # The points and the queries are each in ascending order of y.
    const double *x
    const double *y
    const double *weights
    const Py_ssize_t *first_rank  # of the queries that each point counts for
    Py_ssize_t n
    const double *at_x
    const double *at_y
    const Py_ssize_t *rank
    Py_ssize_t m
    Axis across, up
    int terms, size  # of each polynomial, and of a node of the tree
    double *tree  # m + 1 nodes, all 0 between sweeps
    double *out


cdef inline void outer_product(
    const Half *half, const double *a, const double *b, double *out
) noexcept nogil:
    cdef int j, k
    for j in range(half.terms):
        for k in range(half.terms):
            out[j * half.terms + k] = a[j] * b[k]


cdef inline void insert(const Half *half, Py_ssize_t i, double *moments) noexcept nogil:
    cdef double across[MAX_SIDE]
    cdef double up[MAX_SIDE]
    cdef double s = (half.x[i] - half.across.anchor) / half.across.h
    cdef double t = (half.y[i] - half.up.anchor) / half.up.h
    cdef double *sums
    cdef Py_ssize_t node = half.first_rank[i] + 1
    cdef int k
    if node > half.m:
        return
    across[0], up[0] = 1 if half.weights == NULL else half.weights[i], 1
    for k in range(1, half.terms):
        across[k], up[k] = across[k - 1] * s, up[k - 1] * t
    outer_product(half, across, up, moments)
    while node <= half.m:
        for k in range(half.size // LANES):
            sums = half.tree + node * half.size + k * LANES
            store(sums, load(sums) + load(moments + k * LANES))
        node += node & -node


cdef inline void erase(const Half *half, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Clear the nodes that these points were added to."""
    cdef Py_ssize_t i, node
    cdef int k
    for i in range(start, stop):
        node = half.first_rank[i] + 1
        while node <= half.m:
            for k in range(half.size // LANES):
                store(half.tree + node * half.size + k * LANES, ZERO)
            node += node & -node


cdef inline void shifted_terms(const Axis *axis, int terms, double at, double *out) noexcept nogil:
    """The polynomial about a query, in powers of a point's offset from the anchor."""
    cdef double v = 1 - (at - axis.anchor) / axis.h
    cdef int j, k
    for k in range(terms):
        out[k] = 0
        for j in range(terms - 1 - k, -1, -1):
            out[k] = out[k] * v + axis.shifts[j * axis.row + k]


cdef inline void answer(const Half *half, Py_ssize_t q, double *coefficients) noexcept nogil:
    cdef double across[MAX_SIDE]
    cdef double up[MAX_SIDE]
    cdef vector value = ZERO
    cdef Py_ssize_t node = half.rank[q] + 1
    cdef int k
    shifted_terms(&half.across, half.terms, half.at_x[q], across)
    shifted_terms(&half.up, half.terms, half.at_y[q], up)
    outer_product(half, across, up, coefficients)
    while node:
        for k in range(half.size // LANES):
            value = value + load(coefficients + k * LANES) * load(
                half.tree + node * half.size + k * LANES
            )
        node -= node & -node
    half.out[q] += total(value)


cdef inline void sweep_half(Half *half, Py_ssize_t *ends) noexcept nogil:
    """Add to each query's sum. `ends` is work space, two for each."""
    cdef double products[MAX_MOMENTS]
    cdef Py_ssize_t q, first = 0, last, pivot, reached, start = 0, stop = 0
    for q in range(MAX_MOMENTS):
        products[q] = 0
    for q in range(half.m):
        start = first_within(half.y, half.n, start, half.at_y[q], half.up.h, True)
        stop = first_within(half.y, half.n, max(start, stop), half.at_y[q], -half.up.h, False)
        ends[2 * q], ends[2 * q + 1] = start, stop
    while first < half.m:
        pivot = ends[2 * first + 1]
        if ends[2 * first] == pivot:
            first += 1
            continue
        half.up.anchor, last, reached = half.y[pivot - 1], first, pivot
        while last < half.m and ends[2 * last] < pivot:
            while reached < ends[2 * last + 1]:
                insert(half, reached, products)
                reached += 1
            answer(half, last, products)
            last += 1
        erase(half, pivot, reached)
        reached = pivot
        for q in range(last - 1, first - 1, -1):
            while reached > ends[2 * q]:
                reached -= 1
                insert(half, reached, products)
            answer(half, q, products)
        erase(half, reached, pivot)
        first = last
