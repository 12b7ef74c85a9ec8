# The plug-in rules of one column, for a Gaussian kernel: the minimiser of the AMISE, with the
# density's roughness estimated. R(k) is the integral of the square of its k-th derivative.
# Lengths are in the column's unit, and `scale` is min(sd, IQR / 1.349).

from libc.math cimport M_PI, M_SQRT2, pow, sqrt

from column cimport Column, roughness
from constants cimport MIN_ROUGHNESS, OVERSMOOTHED
from roots cimport Update, largest_root

cdef enum:
    BOTEV_STAGES = 7  # as in the authors' own program

cdef extern from *:
    const double FIRST_TRIAL "1.5"  # oversmoothed bandwidths: above nearly every root


cdef inline double best_bandwidth(double n, double second_roughness) noexcept nogil:
    return pow(2 * sqrt(M_PI) * n * second_roughness, -0.2)


cdef inline double odd_product(int first, int count) noexcept nogil:
    """first * (first + 2) * ..., with `count` factors."""
    cdef double product = 1
    cdef int j
    for j in range(count):
        product *= first + 2 * j
    return product


cdef inline double pilot_bandwidth(double n, int k, double next_roughness, int d) noexcept nogil:
    """The g at which the two leading biases of an estimate of R(k) cancel, in d columns."""
    # The size of the standard normal density's k-th iterated Laplacian at the origin.
    cdef double centre = odd_product(d, k)
    for _ in range(d):
        centre /= sqrt(2 * M_PI)
    return pow(2 * centre / (n * max(next_roughness, MIN_ROUGHNESS)), 1.0 / (2 * k + d + 2))


cdef inline double two_stage_roughness(Column *column, int k, double scale) except -1 nogil:
    """Wand and Jones (1995), section 3.6: R(k), starting from a normal density's R(k + 2)."""
    cdef double normal = odd_product(1, k + 2) / ((2 << (k + 2)) * sqrt(M_PI))
    cdef double g = pilot_bandwidth(column.n, k + 1, normal / pow(scale, 2 * (k + 2) + 1), 1)
    return roughness(column, k, pilot_bandwidth(column.n, k, roughness(column, k + 1, g), 1))


cdef inline double solve(
    Update update, void *context, double n, double scale, double start, double floor, double ceiling
) except -1 nogil:
    """The largest root of h = update(h), or 0. `start` and `ceiling` are in oversmoothed h."""
    cdef double widest = OVERSMOOTHED * scale * pow(n, -0.2)
    return largest_root(update, context, start * widest, floor, ceiling * widest)


# Sheather and Jones (1991), with the constants of R's bw.SJ


cdef struct PilotRule:
    Column *column
    double ratio  # of the pilot to h**(5 / 7)


cdef inline double sj_roughness(Column *column, int k, double g) except -1 nogil:
    """With R's divisor, n * (n - 1)."""
    return roughness(column, k, g) * column.n / (column.n - 1)


cdef inline double sj_third(Column *column, double scale) except -1 nogil:
    """R(3), at `pilot_bandwidth` for a normal density, with the constant as R rounds it."""
    return sj_roughness(column, 3, 1.23 * scale * pow(column.n, -1.0 / 9))


cdef inline double sheather_jones_direct(Column *column, double scale) except -1 nogil:
    # 2.394 is 6 / sqrt(2 pi), as R rounds it.
    cdef double g = pow(2.394 / (column.n * sj_third(column, scale)), 1.0 / 7)
    return best_bandwidth(column.n, sj_roughness(column, 2, g))


cdef inline double sj_update(void *context, double h) except -1 nogil:
    cdef PilotRule *rule = <PilotRule *>context
    return best_bandwidth(rule.column.n, sj_roughness(rule.column, 2, rule.ratio * pow(h, 5.0 / 7)))


cdef inline double sheather_jones(Column *column, double scale, double floor) except -1 nogil:
    """The root of their equation, or 0 if there is none above the floor."""
    cdef double second = sj_roughness(column, 2, 1.24 * scale * pow(column.n, -1.0 / 7))
    # 1.357 is (6 * sqrt(2))**(1 / 7).
    cdef PilotRule rule = PilotRule(column, 1.357 * pow(second / sj_third(column, scale), 1.0 / 7))
    return solve(sj_update, &rule, column.n, scale, FIRST_TRIAL, floor, 30)


# Botev, Grotowski and Kroese (2010)


cdef inline double isj_update(void *context, double h) except -1 nogil:
    """From h, each stage's estimate sets the next pilot."""
    cdef Column *column = <Column *>context
    cdef double g, estimate = roughness(column, BOTEV_STAGES, M_SQRT2 * h)
    cdef int k
    for k in range(BOTEV_STAGES - 1, 1, -1):
        g = pilot_bandwidth(column.n, k, estimate * 3 / (1 + 1 / (M_SQRT2 * (1 << k))), 1)
        estimate = roughness(column, k, M_SQRT2 * g)
    return best_bandwidth(column.n, estimate)


cdef inline double improved_sheather_jones(
    Column *column, double scale, double floor
) except -1 nogil:
    return solve(isj_update, column, column.n, scale, FIRST_TRIAL, floor, 4)
