# The root of h = update(h), sought from wide bandwidths downwards: ties add false ones near zero.
# SciPy's root finders would need the GIL, and take longer to load than a million rows take to fit.

from libc.math cimport fabs

from constants cimport MAX_STEPS, STRIDE

ctypedef double (*Update)(void *context, double h) except -1 nogil

cdef extern from *:
    const double ROOT_ERROR "1e-9"  # relative, and far below that of the sums


cdef inline int fail() except -1 with gil:
    raise RuntimeError(
        "The search for a bandwidth did not converge. Pass a number, or a rule of thumb such as "
        '"normal_reference".'
    )


cdef inline double root_between(
    Update update, void *context, double a, double gap_at_a, double b, double gap_at_b
) except -1 nogil:
    """By false position, with Anderson and Bjorck's (1973) scaling. The gaps differ in sign."""
    cdef double h, gap, shrink
    for _ in range(MAX_STEPS):
        if fabs(gap_at_b) <= ROOT_ERROR / 10 * b or fabs(b - a) <= ROOT_ERROR * b:
            return b
        h = b - (b - a) * (gap_at_b / (gap_at_b - gap_at_a))
        if not min(a, b) < h < max(a, b):
            h = (a + b) / 2
        gap = h - update(context, h)
        if (gap < 0) != (gap_at_b < 0):
            a, gap_at_a = b, gap_at_b
        else:  # the end that stays is made to count for less, so that it will move too
            shrink = 1 - gap / gap_at_b
            gap_at_a *= shrink if shrink > 0 else 0.5
        b, gap_at_b = h, gap
    return fail()


cdef inline double largest_root(
    Update update, void *context, double start, double floor, double ceiling
) except -1 nogil:
    """The largest h above the floor at which h - update(h) turns positive, or 0 if there is none.

    `update` increases, so following it down from above cannot pass a root.
    """
    cdef double high = max(start, floor), at_high = update(context, high), low, at_low
    start = high
    while at_high > high and high < ceiling:
        high *= 1.3
        at_high = update(context, high)
    if at_high > high:  # start is beyond every root, or below one that turns the wrong way
        high = start
        while True:
            high /= 1.2
            if high < max(floor, start / 200):
                return 0
            at_high = update(context, high)
            if at_high <= high:
                break
    for _ in range(MAX_STEPS):
        if high <= floor:
            return 0
        low = max(min(0.97 * at_high, high / STRIDE), floor)
        at_low = update(context, low)
        if at_low > low:
            return root_between(update, context, low, low - at_low, high, high - at_high)
        high, at_high = low, at_low
    return fail()
