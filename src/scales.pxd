# One column's local fit at one bandwidth, at the middles of cells that mesh.pyx has filled.
# The cells are joined into groups up to a third of a bandwidth wide. A fit is made only at the
# groups' middles, and its logarithm is interpolated.

from libc.math cimport sqrt

from shapes cimport exp_negative, exp_within, log_positive
from vectors cimport LANES, ZERO, load, total, vector
from windows cimport Shape, cut_shape, is_cut, made_up_variance, normal_shape

cdef extern from *:
    """
    #define KD_EMPTY 1e-12
    """
    const double EMPTY "KD_EMPTY"  # rows that every window is given, so that logarithms are finite

cdef enum:
    BLOCK = 8  # groups that a window sums side by side; the arrays have this many spare entries
    GROUPS_PER_BANDWIDTH = 3  # with fewer, where the groups begin moves the blend by over 2%
    MIN_GROUPS = 29  # however wide the window; a prime, so that no group's width ties with it


cdef struct Cells:
    Py_ssize_t n
    const double *edges
    double *widths
    double *middles
    const double *masses
    const double *variances
    const double *offsets
    const double *squares
    double low, high  # the ends, or infinities
    double made_up_sd  # the most that a window's made-up row has
    double reach  # of a window, in bandwidths
    const double *quadrature  # for `cut_shape`


cdef struct Scale:
    # Group g has the cells from first[g] up to first[g + 1].
    double h
    Py_ssize_t groups
    Py_ssize_t *first
    Py_ssize_t *group_of  # each cell's
    double *middle
    double *mass
    double *variance  # of the mass, as a count
    double *mean  # a group is a normal lump with this mean,
    double *shrink  # this 1 / (1 + its variance in squared bandwidths),
    double *height  # and this mass x the root of that
    double *window_mass
    double *log_fit  # of rows per bandwidth
    double *leverage  # what one row adds to that
    double *spare
    double *cubics  # three to a group


cdef inline void make_groups(const Cells *cells, Scale *scale) noexcept nogil:
    cdef const double *edges = cells.edges
    cdef double length = edges[cells.n] - edges[0]
    cdef double widest = min(scale.h / GROUPS_PER_BANDWIDTH, length / MIN_GROUPS)
    cdef double inverse = 1 / scale.h, mass, variance, s1, s2, width, offset, left
    cdef Py_ssize_t g = 0, i = 0
    while i < cells.n:
        scale.first[g], left = i, edges[i]
        mass = variance = s1 = s2 = 0
        while True:
            width = min(cells.widths[i] * inverse, 1e100)  # whose square is finite
            offset = (edges[i] - left) * inverse + width / 2
            mass += cells.masses[i]
            variance += cells.variances[i]
            s1 += offset * cells.masses[i] + width * cells.offsets[i]
            s2 += (
                offset * (offset * cells.masses[i] + 2 * width * cells.offsets[i])
                + width * width * cells.squares[i]
            )
            scale.group_of[i] = g
            i += 1
            if i == cells.n or edges[i + 1] - left > widest:
                break
        scale.middle[g], scale.spare[g] = left + (edges[i] - left) / 2, left
        scale.mass[g], scale.variance[g], scale.mean[g], scale.shrink[g] = mass, variance, s1, s2
        g += 1
    scale.groups, scale.first[g] = g, cells.n
    for i in range(g):
        inverse = 1 / (scale.mass[i] + 1e-100)
        s1, s2 = scale.mean[i] * inverse, scale.shrink[i] * inverse
        scale.mean[i] = scale.spare[i] + s1 * scale.h
        scale.shrink[i] = 1 / (1 + max(s2 - s1 * s1, 0))
    for i in range(g):
        scale.height[i] = scale.mass[i] * sqrt(scale.shrink[i])
    for i in range(g, g + BLOCK):
        scale.mean[i], scale.shrink[i], scale.height[i] = edges[cells.n], 1, 0


cdef inline double block_total(const double *values) noexcept nogil:
    cdef vector lanes = ZERO
    cdef Py_ssize_t k
    for k in range(BLOCK // LANES):
        lanes = lanes + load(values + k * LANES)
    return total(lanes)


cdef inline void sum_window(
    const Scale *scale, double at, Py_ssize_t start, double reach, double *sums
) noexcept nogil:
    """The sums of weight x offset**k, for k from 0 to 2, over the groups from `start` on."""
    cdef double s0[BLOCK]
    cdef double s1[BLOCK]
    cdef double s2[BLOCK]
    cdef double inverse = 1 / scale.h, distance, offset, weight
    cdef Py_ssize_t k
    for k in range(BLOCK):
        s0[k] = s1[k] = s2[k] = 0
    while start < scale.groups and scale.mean[start] - at < reach:
        for k in range(BLOCK):
            distance = min((scale.mean[start + k] - at) * inverse, 1e100)
            offset = distance * scale.shrink[start + k]
            weight = scale.height[start + k] * exp_negative(-0.5 * distance * offset)
            s0[k] += weight
            s1[k] += weight * offset
            s2[k] += weight * (offset * offset + 1 - scale.shrink[start + k])
        start += BLOCK
    sums[0], sums[1], sums[2] = block_total(s0), block_total(s1), block_total(s2)


cdef inline void fit_groups(
    const Cells *cells, Scale *scale, const double *floors, double judged_h
) noexcept nogil:
    """Where a cell's floor allows `judged_h`, and at the groups that a cubic goes through."""
    cdef double sums[3]
    cdef double inverse = 1 / scale.h, reach = cells.reach * scale.h, low, high, mass, spread
    cdef double *means = scale.spare
    cdef double *variances = scale.cubics
    cdef Py_ssize_t g, before, after, start = 0, n = scale.groups
    cdef bint is_node
    cdef Shape shape
    for g in range(n):
        before, after = max(g - 3, 0), min(g + 4, n)
        is_node = scale.first[after] - scale.first[before] > after - before
        sums[0] = sums[1] = sums[2] = 0
        if is_node or floors[scale.first[g]] <= judged_h:
            while start < g and scale.middle[g] - scale.mean[start] > reach:
                start += 1
            sum_window(scale, scale.middle[g], start, reach, sums)
        scale.window_mass[g], means[g], variances[g] = sums[0] + EMPTY, sums[1], sums[2]
    for g in range(n):
        low = (cells.low - scale.middle[g]) * inverse
        high = (cells.high - scale.middle[g]) * inverse
        mass = scale.window_mass[g]
        spread = max(variances[g] - means[g] * means[g] / mass, 0)
        spread += made_up_variance(low, high, cells.made_up_sd * inverse)
        means[g], variances[g] = means[g] / mass, spread / (mass + 1)
    for g in range(n):
        shape = normal_shape(means[g], variances[g])
        scale.log_fit[g], scale.leverage[g] = shape.log_height, shape.leverage
    for g in range(n):
        low = (cells.low - scale.middle[g]) * inverse
        high = (cells.high - scale.middle[g]) * inverse
        if scale.window_mass[g] > EMPTY and is_cut(means[g], variances[g], low, high):
            shape = cut_shape(means[g], variances[g], low, high, cells.quadrature)
            scale.log_fit[g], scale.leverage[g] = shape.log_height, shape.leverage
    for g in range(n):
        scale.log_fit[g] += log_positive(scale.window_mass[g])
        scale.leverage[g] /= scale.window_mass[g]


cdef inline void interpolate(
    const Cells *cells, const Scale *scale, const double *values, double *out
) noexcept nogil:
    """From the groups' middles to the cells', by the cubic through the nearest four."""
    cdef Py_ssize_t g, i, j, n = scale.groups
    cdef const double *middle = scale.middle
    cdef double inverse = 1 / scale.h, t
    # Newton's divided differences of orders 1 to 3
    cdef double *slopes = scale.cubics
    cdef double *bends = slopes + n
    cdef double *twists = bends + n
    for g in range(n - 1):
        slopes[g] = (values[g + 1] - values[g]) / ((middle[g + 1] - middle[g]) * inverse)
    for g in range(n - 2):
        bends[g] = (slopes[g + 1] - slopes[g]) / ((middle[g + 2] - middle[g]) * inverse)
    for g in range(n - 3):
        twists[g] = (bends[g + 1] - bends[g]) / ((middle[g + 3] - middle[g]) * inverse)
    for i in range(cells.n):
        g, t = scale.group_of[i], cells.middles[i]
        if scale.first[g + 1] - scale.first[g] == 1:
            out[i] = values[g]
            continue
        j = max(min(g - 1 - (t < middle[g]), n - 4), 0)
        out[i] = bends[j] + (t - middle[j + 2]) * inverse * twists[j]
        out[i] = slopes[j] + (t - middle[j + 1]) * inverse * out[i]
        out[i] = values[j] + (t - middle[j]) * inverse * out[i]


cdef inline void fit_cells(
    const Cells *cells, Scale *scale, double h, const double *floors, double judged_h, double *fit
) noexcept nogil:
    """In rows per unit of length."""
    cdef Py_ssize_t i
    cdef double inverse = 1 / h
    scale.h = h
    make_groups(cells, scale)
    fit_groups(cells, scale, floors, judged_h)
    interpolate(cells, scale, scale.log_fit, fit)
    for i in range(cells.n):
        fit[i] = exp_within(fit[i]) * inverse
