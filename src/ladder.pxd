# The integrated absolute error of a Gaussian estimate, estimated on a ladder of bandwidths.
#
# Squared error is ruled by the highest part of a density, so at a pole or a jump its best bandwidth
# turns the rest of the curve to noise. Absolute error weighs each part by its mass.
#
# With f_h the estimate at h, the noise is the integral of f_h's standard error. The bias is built
# up from the steps |f_h - f_(h sqrt 2)| at all finer bandwidths, each less what noise would give.

from libc.math cimport INFINITY, M_PI, exp, fabs, hypot, log, pow, sqrt

from column cimport Column, two_estimates, weight_of
from vectors cimport add_up

cdef enum:
    MAX_RUNGS = 100  # down to 1e-15 of the first
    INTEGRATION_POINTS = 1024

cdef extern from *:
    const double RUNG "M_SQRT2"  # from one bandwidth to the next
    # A step's noise, over the standard error, is 0.22 where rows are dense and 0.28 where they are
    # isolated. A fifth more than that is the evidence asked for.
    const double STEP_NOISE "0.34"
    # Of the noise: it adds 3% to the error, so no finer rung can matter.
    const double NEGLIGIBLE_BIAS "0.25"
    # Times the least error: the estimate cannot tell such bandwidths apart.
    const double NEAR_BEST "1.05"


cdef struct Rung:
    double h, noise, step


cdef struct BestWidths:
    double best  # the bandwidth with the least error
    double narrowest  # of those that are nearly as good


cdef inline Py_ssize_t take_ties(const Column *column, Py_ssize_t i, double *mass) noexcept nogil:
    """Write the weight of the points that equal the i-th, and give the index of the next."""
    cdef Py_ssize_t end = i
    mass[0] = 0
    while end < column.size and column.x[end] == column.x[i]:
        mass[0] += weight_of(column, end)
        end += 1
    return end


cdef inline void find_quantiles(const Column *column, double max_move, double *out) noexcept nogil:
    """Evenly spaced ones, interpolated between the middles of the distinct values' weights.

    So they do not depend on the data's cells. None moves far from its value, into a gap.
    """
    cdef double before = column.x[0], here = before, after, below = 0, mass_before = 0
    cdef double mass, mass_after, wanted, offset
    cdef Py_ssize_t k = 0, beyond = take_ties(column, 0, &mass)
    while k < INTEGRATION_POINTS:
        after, mass_after = here, 0
        if beyond < column.size:
            after, beyond = column.x[beyond], take_ties(column, beyond, &mass_after)
        while k < INTEGRATION_POINTS:
            wanted = (k + 0.5) / <int>INTEGRATION_POINTS * column.total - below
            if wanted > mass and mass_after:
                break
            if wanted < mass / 2:
                offset = (here - before) * ((2 * wanted - mass) / (mass + mass_before))
            else:
                offset = (after - here) * ((2 * wanted - mass) / (mass + mass_after))
            out[k] = here + min(max(offset, -max_move), max_move)
            k += 1
        before, here, below, mass_before, mass = here, after, below + mass, mass, mass_after


cdef inline int measure(Column *column, const double *quantiles, Rung *rung) except -1 nogil:
    """Fill in the noise at the rung's h, and the part of the step to it that is not noise."""
    cdef double at[INTEGRATION_POINTS]
    cdef double heights[INTEGRATION_POINTS]
    cdef double wider[INTEGRATION_POINTS]
    cdef double errors[INTEGRATION_POINTS]
    cdef double steps[INTEGRATION_POINTS]
    cdef double h = rung.h, height, weight, error, step
    cdef int k
    # These points are spread as the wider estimate is, so a mean over it is an integral.
    for k in range(INTEGRATION_POINTS):
        at[k] = quantiles[k] + h * RUNG * column.tools.offsets[k]
    two_estimates(column, h, h * RUNG, at, INTEGRATION_POINTS, heights, wider)
    if column.gave_up:
        return 0
    for k in range(INTEGRATION_POINTS):
        height, weight = max(h * heights[k], 0.0), h * wider[k]
        weight = weight if weight > 0 else INFINITY  # a gap holds no noise
        errors[k], steps[k] = sqrt(height) / weight, fabs(height / weight - 1)
    # The estimate's variance is its height times R(K) / (n h).
    error = add_up(errors, INTEGRATION_POINTS) / sqrt(2 * sqrt(M_PI) * column.n)
    error, step = error / <int>INTEGRATION_POINTS, add_up(steps, INTEGRATION_POINTS)
    step /= <int>INTEGRATION_POINTS
    rung.noise = sqrt(2 / M_PI) * error  # the mean absolute value of a normal
    rung.step = sqrt(max(step * step - (STEP_NOISE * error) ** 2, 0.0))
    return 0


cdef inline BestWidths choose(const Rung *rungs, int count, double floor) noexcept nogil:
    cdef double errors[MAX_RUNGS]  # their logarithms
    cdef double least = INFINITY, closeness, total = 0, mean = 0, narrowest, allowed
    # A smooth density's steps halve, so those beyond the last add up to about one more like it.
    cdef double finer_steps = rungs[count - 1].step
    cdef int k, last = 0
    for k in range(count - 1, -1, -1):
        errors[k] = log(hypot(rungs[k].noise, max(finer_steps, rungs[k].step)))
        least, finer_steps = min(least, errors[k]), finer_steps + rungs[k].step
    allowed = least + log(NEAR_BEST)
    for k in range(count):
        last = k if errors[k] <= allowed else last
        # A soft minimum moves smoothly with the data, where the best rung would jump.
        closeness = exp((least - errors[k]) / log(NEAR_BEST))
        total, mean = total + closeness, mean + closeness * log(rungs[k].h)
    narrowest = rungs[last].h
    if last < count - 1:
        # `**` would be complex, which needs a library that clang does not link on Windows.
        narrowest /= pow(RUNG, (allowed - errors[last]) / (errors[last + 1] - errors[last]))
    elif narrowest / RUNG < floor:
        narrowest = floor
    return BestWidths(max(exp(mean / total), narrowest), narrowest)


cdef inline int least_absolute_error(
    Column *column, double top, double through, double floor, BestWidths *out
) except -1 nogil:
    """Go from `top` to at least `through`, and on towards the floor while there is bias."""
    cdef double quantiles[INTEGRATION_POINTS]
    cdef Rung rungs[MAX_RUNGS]
    cdef Rung rung = Rung(top, 1, 0)
    cdef int count = 0
    find_quantiles(column, through / 8, quantiles)
    while count < MAX_RUNGS:
        measure(column, quantiles, &rung)
        rungs[count] = rung
        count += 1
        if column.gave_up or rung.h / RUNG < floor:
            break
        if rung.h <= through and rung.step < NEGLIGIBLE_BIAS * rung.noise:
            break
        rung.h /= RUNG
    out[0] = choose(rungs, count, floor)
    return 0
