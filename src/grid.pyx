"""Add each point's product of kernel functions to the nodes of an even grid."""

from libc.math cimport fabs

from images cimport COUNT, FIRST_IMAGE, HIGH, LOW, PERIODIC, reaches
from shapes cimport TILE, evaluate
from vectors cimport LANES, load, store


cdef inline void add_row(double *row, const double *values, Py_ssize_t n, double w) noexcept nogil:
    cdef Py_ssize_t j = 0
    while j < n:
        store(row + j, load(row + j) + w * load(values + j))
        j += LANES


cdef void kernel_at_nodes(
    const double *shape, const double *images, double point, const double *nodes, Py_ssize_t n,
    double h, double reach, double *out,
) noexcept nogil:
    """An even function about one point and its images, at no more than TILE nodes."""
    cdef double term[TILE]
    cdef double image
    cdef Py_ssize_t j
    cdef int k
    evaluate(shape, point, nodes, n, h, out)
    for k in range(1, <int>images[COUNT]):
        if reaches(shape, images, k, images[LOW], images[HIGH], h, reach * reach):
            image = images[FIRST_IMAGE + 2 * k] * point + images[FIRST_IMAGE + 2 * k + 1]
            evaluate(shape, image, nodes, n, h, term)
            for j in range(n):
                out[j] += term[j]


def scatter(
    const double[:, ::1] x, const double[::1] weights, const double[:, ::1] shapes,
    const double[:, ::1] images, const double[::1] h, double reach, const double[:, ::1] axes,
    const Py_ssize_t[::1] sizes, double[:, ::1] values, double[::1] out,
):
    """Add each point's product of functions to the nodes of an even grid that are within reach.

    There are at most 4 axes. Rows of `axes` and of the work space `values`, and the flat grid
    `out`, have 8 spare entries, so that whole vectors can be read and written.
    """
    cdef Py_ssize_t count[4]
    cdef Py_ssize_t stride[4]
    cdef double density[4]
    cdef const double *factors[4]
    cdef Py_ssize_t d = x.shape[0], skip = 4 - d, i, axis, first, last, n, j, corner, a, b, c
    cdef double one = 1, at, centre, half, w
    cdef double *row
    for axis in range(4):
        count[axis], stride[axis], factors[axis] = 1, 0, &one
    n = 1
    for axis in range(d - 1, -1, -1):
        stride[skip + axis], factors[skip + axis] = n, &values[axis, 0]
        n *= sizes[axis]
        density[axis] = (sizes[axis] - 1) / (axes[axis, sizes[axis] - 1] - axes[axis, 0])

    with nogil:
        for i in range(x.shape[1]):
            corner = 0
            for axis in range(d):
                at = x[axis, i]
                centre = (at - axes[axis, 0]) * density[axis]
                half = reach * h[axis] * density[axis]
                if images[axis, <int>PERIODIC] != 0:  # an image can reach any node
                    half = fabs(centre) + sizes[axis] + 1
                if not -half - 1 < centre < sizes[axis] + half:
                    break
                # The nodes are even only to rounding: settle each end on the nodes themselves.
                first = <Py_ssize_t>max(centre - half + 1, 0.0)
                first = min(first, sizes[axis])
                last = <Py_ssize_t>min(centre + half + 1, <double>sizes[axis])
                while first > 0 and at - axes[axis, first - 1] <= reach * h[axis]:
                    first -= 1
                while last < sizes[axis] and axes[axis, last] - at <= reach * h[axis]:
                    last += 1
                n = last - first
                if n <= 0:
                    break
                j = 0
                while j < n:
                    kernel_at_nodes(
                        &shapes[axis, 0], &images[axis, 0], at, &axes[axis, first + j],
                        min(<Py_ssize_t>TILE, (n - j + 7) & ~7), h[axis], reach, &values[axis, j],
                    )
                    j += TILE
                for j in range(8):
                    values[axis, n + j] = 0
                count[skip + axis] = n
                corner += first * stride[skip + axis]
            else:
                for a in range(count[0]):
                    for b in range(count[1]):
                        w = factors[0][a] * factors[1][b]
                        if weights is not None:
                            w *= weights[i]
                        row = &out[corner + a * stride[0] + b * stride[1]]
                        for c in range(count[2]):
                            add_row(row + c * stride[2], factors[3], count[3], w * factors[2][c])
