# The weight of a column's pairs at each distance: the autocorrelation of a lattice of its points.

from stencils cimport WIDTH, Frame, Places, line_frame, scatter_points
from taps cimport slide_taps

cdef enum:
    MAX_LAG = 320  # that any table asks for, with its prefilter's margin
    BLOCK_NODES = 2048  # of the lattice at a time, so that it stays in the first-level cache
    WHOLE_VECTORS = 32  # lags that are worked out together


cdef inline void add_run(
    const double *x, const double *weights, Py_ssize_t n, double step, const double *basis,
    Py_ssize_t half, double *lags,
) noexcept nogil:
    cdef double lattice[BLOCK_NODES + MAX_LAG + 2 * WIDTH]
    cdef double found[MAX_LAG]
    cdef Py_ssize_t length = <Py_ssize_t>((x[n - 1] - x[0]) / step) + WIDTH
    cdef Py_ssize_t start = 0, first = 0, last, size, count, nodes, k
    cdef Frame frame
    while start < length:
        size = min(<Py_ssize_t>BLOCK_NODES, length - start)
        count = (min(half + 1, length - start) + WHOLE_VECTORS - 1) // WHOLE_VECTORS * WHOLE_VECTORS
        nodes = size + count + 2 * WIDTH
        for k in range(nodes):
            lattice[k] = 0
        while first < n and x[first] - x[0] < (start - WIDTH) * step:
            first += 1
        last = n if start + size == length else first
        while last < n and x[last] - x[0] < (start + size + count) * step:
            last += 1
        frame = line_frame(basis, x[0], step, WIDTH - start, nodes)
        scatter_points(
            &frame, Places(x + first, last - first, 0, 1),
            weights + first if weights != NULL else weights, lattice,
        )
        slide_taps(lattice + <int>WIDTH, lattice + <int>WIDTH, size, 1, found, count)
        for k in range(min(count, half + 1)):
            lags[k] += found[k]
        start += size


cdef inline void smoothed_lags(
    const double *x, const double *weights, Py_ssize_t n, double step, const double *basis,
    const double *self_pair, Py_ssize_t half, double *out,
) noexcept nogil:
    """The weight of ordered pairs of ascending points at -half to half steps, as splines smooth it.

    `self_pair` is the mean autocorrelation of one point's spline, from a lag of 0 on.
    """
    cdef double *lags = out + half
    cdef double reach = (half + WIDTH - 1) * step, alone = 0
    cdef Py_ssize_t first = 0, last, k
    for k in range(half + 1):
        lags[k] = 0
    while first < n:  # run by run, so that the gaps before outliers cost nothing
        last = n if x[n - 1] - x[first] <= reach else first + 1
        while last < n and x[last] - x[last - 1] <= reach:
            last += 1
        if last == first + 1:
            alone += 1 if weights == NULL else weights[first] * weights[first]
        else:
            add_run(
                x + first, weights + first if weights != NULL else weights, last - first, step,
                basis, half, lags,
            )
        first = last
    for k in range(WIDTH):
        lags[k] += alone * self_pair[k]
    for k in range(1, half + 1):
        lags[-k] = lags[k]
