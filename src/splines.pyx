"""Move mass between points and a lattice of up to three axes, with a spline of order up to 8.

`basis[k, j]` is the coefficient of t**k in the weight of the j-th node, where t in [0, 1) is
the offset in the cell. A point meets the nodes from floor((x - origin) / step + margin) on.
A lattice always has three axes, of which the leading ones may have length 1, and the last has
room for 8 nodes from any cell, whatever the order.
"""

from libc.math cimport NAN

from vectors cimport LANES, ZERO, load, septic, store, total, truncate, vector, within

cdef enum:
    WIDTH = 8
    BLOCK = 64  # points whose weights are worked out before the lattice is touched


cdef struct Frame:
    const double *basis
    double margin
    double origin[3]
    double inverse[3]
    int cells[3]
    Py_ssize_t stride[3]
    Py_ssize_t span[3]  # nodes that a point meets on each axis
    Py_ssize_t d


cdef struct Stencils:
    double weights[3 * BLOCK * WIDTH]
    Py_ssize_t corner[BLOCK]  # of the first node; negative for a point off the lattice


cdef Frame describe(
    const double[:, ::1] basis, int order, const double[::1] origin, const double[::1] step,
    double margin, const double[:, :, ::1] lattice,
) noexcept:
    cdef Frame frame
    cdef Py_ssize_t axis, stride = 1, skip = 3 - origin.shape[0]
    frame.basis, frame.margin, frame.d = &basis[0, 0], margin, origin.shape[0]
    for axis in range(2, -1, -1):
        frame.stride[axis], frame.span[axis] = stride, 1
        stride *= lattice.shape[axis]
        if axis >= skip:
            frame.origin[axis], frame.inverse[axis] = origin[axis - skip], 1 / step[axis - skip]
            frame.span[axis] = WIDTH if axis == 2 else order
            frame.cells[axis] = <int>(lattice.shape[axis] - frame.span[axis] + 1)
    return frame


cdef inline void locate(
    const Frame *frame, const double[:, :] x, Py_ssize_t first, Py_ssize_t n, Stencils *out
) noexcept nogil:
    cdef double offset[BLOCK]
    cdef vector basis[WIDTH]
    cdef int cell[BLOCK]
    cdef vector s, value
    cdef Py_ssize_t axis, j, k, part, stride
    cdef double origin, inverse, margin = frame.margin
    cdef int cells
    for j in range(n):
        out.corner[j] = 0
    for axis in range(3 - frame.d, 3):
        origin, inverse = frame.origin[axis], frame.inverse[axis]
        cells, stride = frame.cells[axis], frame.stride[axis]
        for j in range(n):
            offset[j] = x[axis - 3 + frame.d, first + j]
        for j in range(n, BLOCK):  # so that the last vector is whole
            offset[j] = 0
        for part in range((n + LANES - 1) // LANES):
            j = part * LANES
            # A point off the lattice, or NaN, lands on the cell past its end.
            s = within((load(offset + j) - origin) * inverse + margin, ZERO + <double>cells)
            store(offset + j, s - truncate(s, cell + j))
        for j in range(n):
            out.corner[j] += cell[j] * stride if cell[j] < cells else -(<Py_ssize_t>1 << 60)
        for part in range(WIDTH // LANES):
            for k in range(WIDTH):
                basis[k] = load(frame.basis + k * WIDTH + part * LANES)
            for j in range(n):
                value = basis[WIDTH - 1]
                for k in range(WIDTH - 2, -1, -1):
                    value = value * offset[j] + basis[k]
                store(out.weights + (axis * BLOCK + j) * WIDTH + part * LANES, value)


cdef inline void add_row(double *row, const double *weights, double w) noexcept nogil:
    cdef int k
    for k in range(WIDTH // LANES):
        store(row + k * LANES, load(row + k * LANES) + w * load(weights + k * LANES))


cdef inline vector dot_row(const double *row, const double *weights) noexcept nogil:
    cdef vector value = load(row) * load(weights)
    cdef int k
    for k in range(1, WIDTH // LANES):
        value = value + load(row + k * LANES) * load(weights + k * LANES)
    return value


def scatter(
    const double[:, :] x, const double[::1] weights, const double[:, ::1] basis, int order,
    const double[::1] origin, const double[::1] step, double margin, double[:, :, ::1] lattice,
):
    """Add each point's weight to its nodes. Points off the lattice are passed over."""
    cdef Frame frame = describe(basis, order, origin, step, margin, lattice)
    cdef Stencils at
    cdef double inner[WIDTH]
    cdef double *corner
    cdef Py_ssize_t first = 0, n, j, a, b
    cdef double w = 1, outer
    with nogil:
        while first < x.shape[1]:
            n = min(<Py_ssize_t>BLOCK, x.shape[1] - first)
            locate(&frame, x, first, n, &at)
            for j in range(n):
                if at.corner[j] < 0:
                    continue
                if weights is not None:
                    w = weights[first + j]
                corner = &lattice[0, 0, 0] + at.corner[j]
                for a in range(WIDTH):  # a copy that the stores below cannot alias
                    inner[a] = at.weights[(2 * BLOCK + j) * WIDTH + a]
                if frame.d == 1:
                    add_row(corner, inner, w)
                    continue
                for a in range(frame.span[0]):
                    outer = w if frame.d == 2 else w * at.weights[j * WIDTH + a]
                    for b in range(frame.span[1]):
                        add_row(
                            corner + a * frame.stride[0] + b * frame.stride[1], inner,
                            outer * at.weights[(BLOCK + j) * WIDTH + b],
                        )
            first += n


def interpolate(
    const double[:, :] x, const double[:, ::1] basis, int order, const double[::1] origin,
    const double[::1] step, const double[:, :, ::1] lattice, double floor, double under,
    double[::1] out,
):
    """Evaluate the spline at each point, and count the NaNs written.

    A point off the lattice gets NaN, and a value below `floor` becomes `under`.
    """
    cdef Frame frame = describe(basis, order, origin, step, 0, lattice)
    cdef Stencils at
    cdef const double *corner
    cdef const double *inner
    cdef double *values
    cdef vector plane, value
    cdef Py_ssize_t first = 0, n, j, a, b, missed = 0
    with nogil:
        while first < x.shape[1]:
            n = min(<Py_ssize_t>BLOCK, x.shape[1] - first)
            locate(&frame, x, first, n, &at)
            values = &out[first]
            for j in range(n):
                if at.corner[j] < 0:
                    values[j] = NAN
                    continue
                corner = &lattice[0, 0, 0] + at.corner[j]
                inner = at.weights + (2 * BLOCK + j) * WIDTH
                if frame.d == 1:
                    values[j] = total(dot_row(corner, inner))
                    continue
                value = ZERO
                for a in range(frame.span[0]):
                    plane = ZERO
                    for b in range(frame.span[1]):
                        plane = plane + at.weights[(BLOCK + j) * WIDTH + b] * dot_row(
                            corner + a * frame.stride[0] + b * frame.stride[1], inner
                        )
                    if frame.d == 3:
                        plane = plane * at.weights[j * WIDTH + a]
                    value = value + plane
                values[j] = total(value)
            for j in range(n):
                values[j] = under if values[j] < floor else values[j]
                missed += values[j] != values[j]
            first += n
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
            for j in range(n):
                values[j] = under if values[j] < floor else values[j]
                missed += values[j] != values[j]
            first += n
    return missed
