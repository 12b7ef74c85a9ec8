# How many rows count as one, where they come in repeats or bursts.

from libc.math cimport ceil, log, pow

from column cimport Column
from stencils cimport WIDTH, Frame, Places, line_frame, scatter_points

cdef enum:
    NODES = 4096  # about the median: 250 normal references
    BLOCKS = 8  # of equal mass. Poles, jumps and spikes disturb only a few of them.
    MIN_BURSTS = 24  # two clusters look like up to half as many, as most blocks miss their edges
    BURSTS_PER_BANDWIDTH = 16  # rows closer than this, to a normal reference, count as one burst

cdef extern from *:
    # Of that reference: any wider, and the density's own shape looks like bursts.
    const double MAX_BURST_WIDTH "0.7"
    # A dispersion under the first is taken for chance, and one over the second is used whole.
    const double CHANCE_DISPERSION "1.3"
    const double SURE_DISPERSION "2.0"
    const double MIN_DISPERSION "1.25"  # a smaller one would widen the bandwidth by under 5%


cdef struct Bursts:
    double dispersion  # the variance of counts, over that for independent rows
    double width  # the scale on which they were counted


cdef inline double ramp(double value, double low, double high) noexcept nogil:
    """From 0 at `low` to 1 at `high`, on a log scale, so that one more row flips nothing."""
    return min(max(log(value / low) / log(high / low), 0.0), 1.0)


cdef inline void variance_ratios(
    const Column *column, double median, double width, double *ratios
) noexcept nogil:
    """In each block, the squared fourth differences of the counts, over those of a Poisson."""
    cdef double padded[NODES + WIDTH + 8]
    cdef double *c = padded + 4
    # The nodes on each side of the median, short of those that no row reaches.
    cdef double below = ceil(min((median - column.x[0]) / width + WIDTH, NODES / 2.0))
    cdef double above = ceil(min((column.x[column.size - 1] - median) / width + WIDTH, NODES / 2.0))
    cdef Py_ssize_t j, block = 0, nodes = <Py_ssize_t>(below + above) + WIDTH
    cdef Frame frame = line_frame(column.tools.basis, median - below * width, width, 0, nodes)
    cdef double size = 0, filled = 0, rows, square, part
    for j in range(nodes + 8):
        padded[j] = 0
    scatter_points(&frame, Places(column.x, column.size, 0, 1), column.weights, c)
    for j in range(nodes):
        c[j] *= column.n / column.total
        size += c[j] / <int>BLOCKS
    for j in range(BLOCKS):
        ratios[j] = 0
    for j in range(-4, nodes):
        rows = (c[j] + 4 * c[j + 1] + 6 * c[j + 2] + 4 * c[j + 3] + c[j + 4]) / 16
        square = (c[j] - 4 * c[j + 1] + 6 * c[j + 2] - 4 * c[j + 3] + c[j + 4]) ** 2
        while filled + rows > size and block < BLOCKS - 1:  # the node is shared between blocks
            part = (size - filled) / rows
            ratios[block] += part * square
            rows, square, filled, block = (1 - part) * rows, (1 - part) * square, 0, block + 1
        ratios[block] += square
        filled += rows
    for j in range(BLOCKS):
        ratios[j] /= column.tools.difference_variance * size


cdef inline Bursts find_bursts(
    const Column *column, double median, double finest, double multiplicity
) noexcept nogil:
    """On a scale no finer than `finest`. `multiplicity` is the mean number of rows equal to one."""
    cdef double ratios[BLOCKS]
    cdef double reference = pow(4 / (3 * column.n), 0.2) * column.unit
    cdef double width = max(reference / <int>BURSTS_PER_BANDWIDTH, finest)
    cdef double mean = 0, found, trust, enough
    cdef int i, j
    if width > MAX_BURST_WIDTH * reference:
        return Bursts(1, width)
    variance_ratios(column, median, width, ratios)
    for i in range(BLOCKS):
        mean += ratios[i] / <int>BLOCKS
        for j in range(i, 0, -1):  # into ascending order
            ratios[j - 1], ratios[j] = min(ratios[j - 1], ratios[j]), max(ratios[j - 1], ratios[j])
    # The median block misses the largest repeats, which the mean may count if ties explain it.
    found = max((ratios[BLOCKS // 2 - 1] + ratios[BLOCKS // 2]) / 2, min(mean, multiplicity), 1.0)
    trust = ramp(found, CHANCE_DISPERSION, SURE_DISPERSION)
    if found > 3 * multiplicity:
        # Groups of distinct values are clusters, with a shape of their own, if they are few or if
        # they hold more rows each than there are groups.
        enough = max(found / 2, <double>MIN_BURSTS)
        trust *= ramp(column.n / found, enough / 2, enough)
    found = min(pow(found, trust), max(column.n / 2, 1.0))
    return Bursts(found if found >= MIN_DISPERSION else 1, width)
