# The local log-quadratic fit in one Gaussian window (Loader 1996), from the window's moments.
# Lengths are in bandwidths from the window's centre.

from libc.math cimport fabs, sqrt

from shapes cimport exp_within, log_positive
from vectors cimport LANES, ZERO, load, total, vector

cdef enum:
    RULE = 24  # nodes of the Gauss-Legendre rule over a window that an end cuts
    MAX_NEWTON_STEPS = 20


cdef struct Shape:
    # Of the fitted density of the window's rows, at the centre:
    double log_height
    double leverage  # what one row there adds to that logarithm, times the window's mass


cdef inline Shape normal_shape(double mean, double variance) noexcept nogil:
    cdef double z2 = mean * mean / variance
    return Shape(-0.5 * (z2 + log_positive(6.283185307179586 * variance)), 1.5 + 0.5 * z2 * z2)


cdef inline bint is_cut(double mean, double variance, double low, double high) noexcept nogil:
    """Whether over a few millionths of a normal lie beyond an end."""
    cdef double nearest = max(min(mean - low, high - mean), 0)
    return nearest * nearest < 20 * variance


cdef inline Shape cut_shape(
    double mean, double variance, double low, double high, const double *quadrature
) noexcept nogil:
    """Of the exp(quadratic) between two ends that has these moments, found by Newton's method.

    `quadrature` has the nodes on [0, 1], and then their weights.
    """
    cdef double t[RULE]
    cdef double g[RULE]
    cdef double linear = 0, square = -0.5, area, m1, m2, m3, m4, v, c, k, inverse, d1, d2, size
    cdef vector sums[5]
    cdef vector terms
    cdef Py_ssize_t j, power, _
    # No such density is much more skewed or spread than this, though rows at a pole are.
    cdef double sd = min(sqrt(variance), 0.4 * (high - low))
    mean = min(max(mean, low + 0.6 * sd), high - 0.6 * sd)
    cdef double first = max((low - mean) / sd, -9), length = min((high - mean) / sd, 9) - first
    for j in range(RULE):
        t[j] = first + length * quadrature[j]
    for _ in range(MAX_NEWTON_STEPS):  # a fit that has not settled only loses in the blend
        for j in range(RULE):
            g[j] = quadrature[RULE + j] * exp_within((linear + square * t[j]) * t[j])
        for power in range(5):
            sums[power] = ZERO
        for j in range(RULE // LANES):
            terms = load(g + j * LANES)
            for power in range(5):
                sums[power] = sums[power] + terms
                terms = terms * load(t + j * LANES)
        area = total(sums[0])
        m1, m2 = total(sums[1]) / area, total(sums[2]) / area
        m3, m4 = total(sums[3]) / area, total(sums[4]) / area
        v, c, k = m2 - m1 * m1, m3 - m1 * m2, m4 - m2 * m2  # the covariances of t and t**2
        inverse = 1 / (v * k - c * c)
        d1, d2 = (-k * m1 - c * (1 - m2)) * inverse, (v * (1 - m2) + c * m1) * inverse
        size = fabs(d1) + 2 * fabs(d2)
        if not size > 0.003:  # the last step is then taken to first order, below
            break
        linear, square = linear + d1 / max(size, 1), square + d2 / max(size, 1)
    else:
        d1 = d2 = 0
    cdef double centre = -mean / sd, e1 = centre - m1, e2 = centre * centre - m2
    if fabs(centre) > 9:  # beyond the rule, where an upturned quadratic means nothing
        square, d1, d2 = min(square, 0), 0, 0
    return Shape(
        (linear + square * centre) * centre + d1 * e1 + d2 * e2 - log_positive(area * length * sd),
        1 + (k * e1 * e1 - 2 * c * e1 * e2 + v * e2 * e2) * inverse,
    )


cdef inline double made_up_variance(double low, double high, double max_sd) noexcept nogil:
    """That of one made-up row, which keeps a window's above 0: about the cut window's own."""
    cdef double sd = min((min(high, 2) - max(low, -2)) / 4, max_sd)
    return sd * sd
