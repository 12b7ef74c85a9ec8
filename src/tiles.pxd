# The direct sum: add a tile of points' kernels to the sum at one query.

from libc.math cimport INFINITY, exp

from images cimport COUNT, SERIES, has_near_image, multiply_images, multiply_mass, multiply_series
from radial cimport PRODUCT, Radial, add_gaps, apply_profile, finish_distances
from shapes cimport (
    SIDE, TILE, add_squares, exp_near_zero, has_exponent, is_gaussian, least, multiply_factor,
    split_exponent,
)
from vectors cimport add_up


cdef struct Points:
    const double *x  # (d, n)
    const double *weights  # or NULL
    const double *shapes  # (d, width)
    const double *images  # (d, images_width)
    const double *h
    Py_ssize_t d, n, width, images_width
    double *scaled  # work space for gaussians.pxd, if that may be used; else NULL
    Radial radial


cdef inline Points plain_points(
    const double *x, const double *shapes, const double *images, const double *h, Py_ssize_t d,
    Py_ssize_t n,
) noexcept nogil:
    """With no weights, under a product kernel. Several axes also need the rows' widths."""
    cdef Points points
    points.x, points.shapes, points.images, points.h = x, shapes, images, h
    points.d, points.n = d, n
    points.weights, points.scaled, points.width, points.images_width = NULL, NULL, 0, 0
    points.radial.metric, points.radial.is_exponential = PRODUCT, False
    return points


cdef struct Query:
    const double *at
    const double *own  # where the weight `left_out` is taken from the points, or NULL
    double left_out
    double sum  # the result is sum * exp(-shift)
    double shift
    double cutoff  # squared distance, in bandwidths, past which points are skipped


cdef inline void leave_out(
    const Points *points, Query *query, Py_ssize_t start, Py_ssize_t n, double *squares,
    double never, double *factor,
) noexcept nogil:
    cdef Py_ssize_t j, axis
    cdef double taken
    for j in range(n):
        for axis in range(points.d):
            if points.x[axis * points.n + start + j] != query.own[axis]:
                break
        else:
            taken = min(query.left_out, factor[j])
            query.left_out -= taken
            factor[j] -= taken
            if factor[j] == 0:
                squares[j] = never


cdef inline void start_factors(
    const Points *points, Query *query, Py_ssize_t start, Py_ssize_t n, double *squares,
    double never, double *factor,
) noexcept nogil:
    """With the points' weights, less any that the query leaves out. One with none is `never`."""
    cdef Py_ssize_t j
    if points.weights == NULL:
        for j in range(n):
            factor[j] = 1
    else:
        for j in range(n):
            factor[j] = points.weights[start + j]
    if query.left_out > 0:
        leave_out(points, query, start, n, squares, never, factor)


cdef inline double add_terms(
    Query *query, double *squares, double *factor, Py_ssize_t n, bint shifted, bint decays
) noexcept nogil:
    """Add each factor, times exp(-square / 2) if it `decays`, and return what they gave."""
    cdef double shift, part
    cdef Py_ssize_t j
    if shifted:
        shift = 0.5 * least(squares, n)
        if shift < query.shift:
            query.sum *= exp(shift - query.shift)
            query.shift = shift
    if decays:
        shift = query.shift
        for j in range(n):
            factor[j] *= split_exponent(shift - 0.5 * squares[j], &squares[j])
        for j in range(n):  # two short loops keep more of their steps in flight than one long
            factor[j] *= exp_near_zero(squares[j])
    part = add_up(factor, n)
    query.sum += part
    return part


cdef inline void apply_radial(
    const Points *points, const double *at, Py_ssize_t start, Py_ssize_t n, double *squares,
    double *factor,
) noexcept nogil:
    cdef double distances[TILE]
    cdef Py_ssize_t j, axis
    for j in range(n):
        distances[j] = 0
    for axis in range(points.d):
        add_gaps(points.radial.metric, at[axis], points.x + axis * points.n + start, n, distances)
    finish_distances(points.radial.metric, distances, n)
    apply_profile(points.radial, points.shapes, points.h[0], distances, n, squares, factor)


cdef inline double add_tile(
    const Points *points, Query *query, Py_ssize_t start, Py_ssize_t n, bint shifted
) noexcept nogil:
    """Add at most TILE points to a query's sum, and return what they gave."""
    cdef double squares[TILE]
    cdef double factor[TILE]
    cdef const double *shape
    cdef const double *images
    cdef const double *x
    cdef Py_ssize_t j, axis
    cdef double at, h
    cdef bint decays = False

    for j in range(n):
        squares[j] = 0
    start_factors(points, query, start, n, squares, INFINITY, factor)
    if points.radial.metric != PRODUCT:
        apply_radial(points, query.at, start, n, squares, factor)
        return add_terms(query, squares, factor, n, shifted, has_exponent(points.shapes))

    for axis in range(points.d):
        shape = points.shapes + axis * points.width
        images = points.images + axis * points.images_width
        x, at, h = points.x + axis * points.n + start, query.at[axis], points.h[axis]
        decays |= has_exponent(shape)
        if images[SERIES] != 0:
            multiply_series(images, at, x, n, factor)
        elif images[COUNT] != 0 and shape[SIDE] != 0:
            multiply_mass(shape, images, at, x, n, h, query.cutoff, factor)
        elif images[COUNT] != 0 and has_near_image(shape, images, at, h, query.cutoff):
            multiply_images(shape, images, at, x, n, h, query.cutoff, squares, factor)
        else:
            if has_exponent(shape):
                add_squares(at, x, n, 1 / h, squares)
            if not is_gaussian(shape):
                multiply_factor(shape, at, x, n, h, factor)

    return add_terms(query, squares, factor, n, shifted, decays)
