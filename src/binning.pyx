"""Single passes over a column: its extent, counts in bins, and the first four moments of cells.

A cell is [edge, edge + step), with step a power of two and edge a multiple of it. Its moments
are sums of w * t**k, k = 0 to 3, where t in [-1/2, 1/2) is the offset from its middle in steps.
"""

from libc.math cimport INFINITY, NAN

from extents cimport Extent, close_extent, empty_extent, find_extent
from vectors cimport (
    LANES, ZERO, add_powers, greater, lesser, load, lowest_bit, prefetch, store, total, truncate,
    vector, within,
)

cdef enum:
    BLOCK = 128  # points whose cells are worked out by one vector loop before they are added
    AHEAD = 4 * BLOCK  # values between those being added and those being fetched


cdef inline const double *whole_block(
    const double[::1] x, Py_ssize_t first, double *spare
) noexcept nogil:
    """BLOCK values from `first` on. At the end of x, its last value is repeated."""
    cdef Py_ssize_t j
    if first + BLOCK <= x.shape[0]:
        return &x[first]
    for j in range(BLOCK):
        spare[j] = x[min(first + j, x.shape[0] - 1)]
    return spare


cdef tuple ends_of(const Extent *seen):
    cdef double low, high
    if not close_extent(seen, &low, &high):
        return NAN, NAN
    return low, high


def extent(const double[::1] x):
    """The least and the greatest value; both NaN if any value is not finite."""
    cdef double low = INFINITY, high = -INFINITY
    cdef bint is_finite = True
    if x.shape[0]:
        with nogil:
            is_finite = find_extent(&x[0], x.shape[0], &low, &high)
    if not is_finite:
        return NAN, NAN
    return low, high


cdef inline bint place(
    const double *block, double start, double inverse, int cells, int *cell, double *offset,
    Extent *seen, double clear,
) noexcept nogil:
    """Find each value's cell, `cells` if it has none, and its offset from that cell's middle.

    Returns whether any offset is `clear` or more in size, unless that is 0.
    """
    cdef double widths[LANES]
    cdef vector v, end = ZERO + <double>cells, widest = ZERO
    cdef vector low = load(block), high = low  # apart from `seen`, so that they stay in registers
    cdef Py_ssize_t j
    for j in range(BLOCK // LANES):
        v = load(block + j * LANES)
        low, high = lesser(v, low), greater(v, high)
        v = (v - start) * inverse
        v = within(v, end)
        v = v - truncate(v, cell + j * LANES) - 0.5
        store(offset + j * LANES, v)
        if clear:
            v = v * v
            widest = greater(v, widest)
    seen.low, seen.high = lesser(low, seen.low), greater(high, seen.high)
    store(widths, widest)
    for j in range(LANES if clear else 0):
        if widths[j] >= clear * clear:
            return True
    return False


cdef inline void look_for_nonfinite(const double *block, Extent *seen) noexcept nogil:
    cdef Py_ssize_t j
    cdef vector v
    for j in range(BLOCK // LANES):
        v = load(block + j * LANES)
        seen.nonfinite = seen.nonfinite + (v - v)


cdef inline bint add_run(
    double *table, const int *cell, const double *w, const double *offset
) noexcept nogil:
    """Add a block that lies in one cell, as sorted data do: each store would wait for the last."""
    cdef vector m0 = ZERO, m1 = ZERO, m2 = ZERO, m3 = ZERO, t, v
    cdef Py_ssize_t j, at = 4 * <Py_ssize_t>cell[0]
    cdef int others = 0
    if cell[0] != cell[BLOCK - 1]:
        return False
    for j in range(BLOCK):
        others |= cell[j] ^ cell[0]
    if others:
        return False
    for j in range(BLOCK // LANES):
        t, v = load(offset + j * LANES), load(w + j * LANES)
        m0, m1, m2, m3 = m0 + v, m1 + v * t, m2 + v * t * t, m3 + v * t * t * t
    table[at] += total(m0)
    table[at + 1] += total(m1)
    table[at + 2] += total(m2)
    table[at + 3] += total(m3)
    return True


cdef inline Py_ssize_t list_flagged(
    const unsigned char *flags, const int *cell, Py_ssize_t first, Py_ssize_t n, int *found,
    Py_ssize_t count,
) noexcept nogil:
    """Few cells are flagged, so their points are gathered as bits and then visited."""
    cdef unsigned long long bits
    cdef Py_ssize_t half, j
    for half in range(0, <Py_ssize_t>BLOCK, 64):
        bits = 0
        for j in range(8):
            bits |= eight_flags(flags, cell + half + 8 * j) << (8 * j)
        while bits:
            j = half + lowest_bit(bits)
            if j < n:
                found[count] = <int>(first + j)
                count += 1
            bits &= bits - 1
    return count


cdef inline unsigned long long eight_flags(
    const unsigned char *flags, const int *cell
) noexcept nogil:
    cdef unsigned long long bits = 0
    cdef int k
    for k in range(8):
        bits = 2 * bits + flags[cell[7 - k]]
    return bits


def add_moments(
    const double[::1] x, const double[::1] weights, double start, double step,
    double[:, ::1] moments, const unsigned char[::1] closed, int[::1] spilled,
):
    """Add points of positive weight to the cells from `start` on. The last row is scrap.

    Points outside the cells, or in a `closed` one, are listed in `spilled` instead. Returns
    their number and the extent of x.
    """
    cdef Extent seen = empty_extent()
    cdef double spare[BLOCK]
    cdef double offset[BLOCK]
    cdef double masses[BLOCK]
    cdef int cell[BLOCK]
    cdef const double *block
    cdef const double *w
    cdef double *table = &moments[0, 0]
    cdef Py_ssize_t cells = moments.shape[0] - 1, first = 0, n, j, count = 0
    cdef bint outside
    with nogil:
        for j in range(BLOCK):
            masses[j] = 1
        while first < x.shape[0]:
            n = min(<Py_ssize_t>BLOCK, x.shape[0] - first)
            block = whole_block(x, first, spare)
            place(block, start, 1 / step, <int>cells, cell, offset, &seen, 0)
            if n < BLOCK:
                for j in range(BLOCK):
                    masses[j] = 0 if j >= n else 1 if weights is None else weights[first + j]
            w = &masses[0]
            if n == BLOCK and weights is not None:
                w = &weights[first]
            if not add_run(table, cell, w, offset):
                for j in range(BLOCK // 4):
                    prefetch(block + AHEAD + 4 * j)
                    add_powers(table, cell + 4 * j, w + 4 * j, offset + 4 * j)
            outside, table[4 * cells] = table[4 * cells] != 0, 0
            if outside:
                look_for_nonfinite(block, &seen)
            if closed is not None:
                count = list_flagged(&closed[0], cell, first, n, &spilled[0], count)
            elif outside:
                for j in range(n):
                    spilled[count] = <int>(first + j)
                    count += cell[j] == cells
            first += BLOCK
    return count, ends_of(&seen)


cdef inline void search(
    const double *block, const double *edges, int bins, int *cell
) noexcept nogil:
    """Bisect for all of a block at once, so that no branch depends on the data."""
    cdef int half, left = bins + 1
    cdef Py_ssize_t j
    for j in range(BLOCK):
        cell[j] = 0
    while left > 1:
        half = left // 2
        for j in range(BLOCK):
            cell[j] += half * (block[j] >= edges[cell[j] + half])
        left -= half


def add_counts(
    const double[::1] x, const double[::1] weights, const double[::1] edges, double unevenness,
    double[::1] counts, int[::1] found,
):
    """Add to the `counts` of half-open bins, or list each value's bin in `found`.

    Values with no bin get one more. The edges end with a NaN, and are within `unevenness` bins of
    being evenly spaced. Returns the extent of x.
    """
    cdef Extent seen = empty_extent()
    cdef double spare[BLOCK]
    cdef double offset[BLOCK]
    cdef int cell[BLOCK]
    cdef const double *block
    cdef int c, bins = <int>edges.shape[0] - 2
    cdef double low = edges[0], inverse = bins / (edges[bins] - low), clear = 0.5 - unevenness
    cdef Py_ssize_t first = 0, n, j
    with nogil:
        while first < x.shape[0]:
            n = min(<Py_ssize_t>BLOCK, x.shape[0] - first)
            block = whole_block(x, first, spare)
            for j in range(BLOCK // 8):
                prefetch(block + AHEAD + 8 * j)
            if place(block, low, inverse, bins, cell, offset, &seen, clear) or unevenness >= 0.25:
                # Near an edge, only a comparison with the edge itself is exact.
                look_for_nonfinite(block, &seen)
                if unevenness >= 0.25:
                    search(block, &edges[0], bins, cell)
                for j in range(BLOCK):
                    c = cell[j] - (block[j] < edges[cell[j]])
                    c += block[j] >= edges[c + 1]
                    cell[j] = c if block[j] >= low else bins
            if found is not None:
                for j in range(n):
                    found[first + j] = cell[j]
            elif weights is None:
                for j in range(n):
                    counts[cell[j]] += 1
            else:
                for j in range(n):
                    counts[cell[j]] += weights[first + j]
            first += BLOCK
    return ends_of(&seen)


def find_between(const double[::1] x, const double[:, ::1] spans, int[::1] found):
    """List the points in either of two half-open spans, and count them.

    Also returns how many points lie below each span.
    """
    cdef double a = spans[0, 0], b = spans[0, 1], c = spans[1, 0], d = spans[1, 1]
    cdef const double *block
    cdef Py_ssize_t first = 0, n, j, count = 0, below_a = 0, below_c = 0, inside
    with nogil:
        while first < x.shape[0]:
            n = min(<Py_ssize_t>32, x.shape[0] - first)  # short, so that most blocks have none
            block = &x[first]
            inside = 0
            for j in range(n):
                below_a += block[j] < a
                below_c += block[j] < c
                inside += (block[j] >= a) & (block[j] < b) | (block[j] >= c) & (block[j] < d)
            if inside:
                for j in range(n):
                    found[count] = <int>(first + j)
                    count += (block[j] >= a) & (block[j] < b) | (block[j] >= c) & (block[j] < d)
            first += n
    return count, below_a, below_c
