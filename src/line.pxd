# All the sums of one column in one go: directly, or by scatter, convolution and interpolation,
# whichever is cheaper. Between these loops Python would cost a short job more than they do.
#
# `plan` is the row that Tolerance.packed makes for a Gaussian, or NULL for no lattice.

from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free

from extents cimport find_extent
from images cimport COUNT, FIRST_IMAGE, reaches
from shapes cimport TILE
from stencils cimport WIDTH, Frame, Places, interpolate_points, line_frame, scatter_points
from taps cimport slide_taps
from tiles cimport Points, Query, add_tile

cdef enum:
    STEP  # of the lattice, in bandwidths
    RADIUS  # the taps on either side of the middle one
    BASIS  # of the splines
    TAPS = BASIS + WIDTH * WIDTH

# Rough nanoseconds, on which only speed rests.
cdef extern from *:
    const double TILE_COST "30.0"  # to start on a tile of points, for one query
    const double SPLINE_COST "1.5"  # to scatter a point, or to interpolate at a query
    const double TAP_COST "0.04"  # for one tap at one node


cdef struct Line:
    Points points
    const double *plan
    double height  # the constant factor that the packed shape leaves out
    double pair_cost  # of one point at one query, in a direct sum
    double budget  # the most time that the sums may take


cdef inline void sum_directly(
    const Line *line, const double *at, Py_ssize_t m, double scale, double *out
) noexcept nogil:
    cdef Query query
    cdef Py_ssize_t k, start
    for k in range(m):
        query, start = Query(at + k, NULL, 0, 0, 0, INFINITY), 0
        while start < line.points.n:
            add_tile(&line.points, &query, start, min(<Py_ssize_t>TILE, line.points.n - start), 0)
            start += TILE
        out[k] = query.sum * line.height * scale


cdef inline bint sum_on_lattice(
    const Line *line, double low, double high, const double *at, Py_ssize_t m, double scale,
    double *out,
) noexcept nogil:
    """The sums are 0 outside the stretch from low to high. False if there is no memory."""
    cdef const Points *points = &line.points
    cdef const double *image = points.images + <int>FIRST_IMAGE
    cdef double h = points.h[0], step = h * line.plan[STEP], reach = line.plan[RADIUS] * step / h
    cdef Py_ssize_t j, radius = <Py_ssize_t>line.plan[RADIUS]
    cdef Py_ssize_t nodes = <Py_ssize_t>((high - low) / step) + WIDTH + 1
    cdef Py_ssize_t wider = nodes + 2 * radius
    cdef double *masses = <double *>calloc(wider + nodes, sizeof(double))
    cdef double sign = 1, shift = 0
    cdef Frame frame
    cdef int k
    if masses == NULL:
        return False
    for k in range(max(<int>points.images[COUNT], 1)):
        if k:  # an image's points fall on the lattice as the points do on its inverse image
            if not reaches(points.shapes, points.images, k, low, high, h, reach * reach):
                continue
            sign, shift = image[2 * k], image[2 * k + 1]
        frame = line_frame(line.plan + <int>BASIS, sign * (low - shift), sign * step, radius, wider)
        scatter_points(&frame, Places(points.x, points.n, 0, 1), points.weights, masses)
    slide_taps(masses, line.plan + <int>TAPS, 2 * radius + 1, 1, masses + wider, nodes)
    frame = line_frame(line.plan + <int>BASIS, low, step, 0, nodes)
    interpolate_points(&frame, Places(at, m, 0, 1), masses + wider, 0, out)
    free(masses)
    for j in range(m):
        out[j] *= scale
    return True


cdef inline bint sum_on_line(
    const Line *line, const double *at, Py_ssize_t m, double scale, double *out
) noexcept nogil:
    """Write the sums times `scale`. False if a query is not finite, or the budget is too small."""
    cdef const Points *points = &line.points
    cdef double direct_cost = m * (TILE_COST * (1 + points.n // TILE) + points.n * line.pair_cost)
    cdef double copies = max(points.images[COUNT], 1.0)
    cdef double cost = (copies * points.n + m) * SPLINE_COST
    cdef double low, high, first, last, step, reach
    if not find_extent(at, m, &low, &high):
        return False
    if line.plan != NULL and cost < min(direct_cost, line.budget):
        step = points.h[0] * line.plan[STEP]
        if copies == 1:
            find_extent(points.x, points.n, &first, &last)
            reach = line.plan[RADIUS] * step
            low = max(low, first - reach)
            high = max(min(high, last + reach), low)
        cost += ((high - low) / step + WIDTH) * (1 + 2 * line.plan[RADIUS] * TAP_COST)
        if cost < min(direct_cost, line.budget):
            return sum_on_lattice(line, low, high, at, m, scale, out)
    if direct_cost > line.budget:
        return False
    sum_directly(line, at, m, scale, out)
    return True
