"""Scatter points on a lattice, and interpolate in one. stencils.pxd defines the lattice."""

from libc.math cimport NAN

from stencils cimport BLOCK, WIDTH, Frame, Places, interpolate_points, scatter_points
from vectors cimport septic


cdef Frame describe(
    const double[:, ::1] basis, int order, const double[::1] origin, const double[::1] step,
    double margin, const double[:, :, ::1] lattice,
) noexcept:
    cdef Frame frame
    cdef Py_ssize_t axis, span, stride = 1, skip = 3 - origin.shape[0]
    frame.basis, frame.order, frame.margin, frame.d = &basis[0, 0], order, margin, origin.shape[0]
    for axis in range(2, skip - 1, -1):
        frame.origin[axis], frame.inverse[axis] = origin[axis - skip], 1 / step[axis - skip]
        span = order if axis < 2 else WIDTH
        frame.stride[axis], frame.cells[axis] = stride, <int>(lattice.shape[axis] - span + 1)
        stride *= lattice.shape[axis]
    return frame


cdef Places places_of(const double[:, :] x) noexcept:
    cdef Py_ssize_t size = sizeof(double)
    if x.shape[1] == 0:
        return Places(NULL, 0, 0, 0)
    return Places(&x[0, 0], x.shape[1], x.strides[0] // size, x.strides[1] // size)


cdef inline Py_ssize_t apply_floor(
    double *values, Py_ssize_t n, double floor, double under
) noexcept nogil:
    """Replace the values below `floor` by `under`, and then count the NaNs."""
    cdef Py_ssize_t j, missed = 0
    for j in range(n):
        values[j] = under if values[j] < floor else values[j]
        missed += values[j] != values[j]
    return missed


def scatter(
    const double[:, :] x, const double[::1] weights, const double[:, ::1] basis, int order,
    const double[::1] origin, const double[::1] step, double margin, double[:, :, ::1] lattice,
):
    """Add each point's weight to its nodes. Points off the lattice are passed over."""
    cdef Frame frame = describe(basis, order, origin, step, margin, lattice)
    cdef Places places = places_of(x)
    cdef const double *masses = NULL
    if weights is not None and places.n:
        masses = &weights[0]
    with nogil:
        scatter_points(&frame, places, masses, &lattice[0, 0, 0])


def interpolate(
    const double[:, :] x, const double[:, ::1] basis, int order, const double[::1] origin,
    const double[::1] step, const double[:, :, ::1] lattice, double floor, double under,
    double[::1] out,
):
    """Evaluate the spline at each point, and count the NaNs written.

    A point off the lattice gets NaN, and a value below `floor` becomes `under`.
    """
    cdef Frame frame = describe(basis, order, origin, step, 0, lattice)
    cdef Places places = places_of(x)
    cdef Py_ssize_t missed = 0
    if places.n:
        with nogil:
            interpolate_points(&frame, places, &lattice[0, 0, 0], NAN, &out[0])
            missed = apply_floor(&out[0], places.n, floor, under)
    return missed


def interpolate_pieces(
    const double[:] x, const double[:, ::1] pieces, double origin, double step, double floor,
    double under, double[::1] out,
):
    """As `interpolate` in one dimension, from each cell's polynomial. The last cell's is NaN."""
    cdef double offset[BLOCK]
    cdef int cell[BLOCK]
    cdef double *values
    cdef double s, inverse = 1 / step, cells = pieces.shape[0] - 1
    cdef Py_ssize_t first = 0, n, j, missed = 0
    with nogil:
        while first < x.shape[0]:
            n = min(<Py_ssize_t>BLOCK, x.shape[0] - first)
            values = &out[first]
            for j in range(n):
                offset[j] = x[first + j]
            for j in range(n):
                s = (offset[j] - origin) * inverse
                s = s if (s >= 0) & (s < cells) else cells
                cell[j] = <int>s
                offset[j] = s - cell[j]
            for j in range(n):
                values[j] = septic(&pieces[cell[j], 0], offset[j])
            missed += apply_floor(values, n, floor, under)
            first += n
    return missed
