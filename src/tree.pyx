"""Order points as a k-d tree, and bound its nodes."""

from libc.math cimport INFINITY

from selection cimport select


def split(
    const double[:, ::1] x, const double[::1] h, Py_ssize_t[::1] order, double[::1] keys,
    Py_ssize_t size,
):
    """Split each run of `size` entries of `order` in two, along its widest axis."""
    cdef Py_ssize_t start = 0, n, j, axis, widest, stride
    cdef double low, high, widest_span
    with nogil:
        while start + size // 2 < order.shape[0]:
            n = min(size, order.shape[0] - start)
            stride = 1 + n // 32  # a few points tell the widest axis well enough
            widest, widest_span = 0, -1
            for axis in range(x.shape[0]):
                low, high, j = INFINITY, -INFINITY, start
                while j < start + n:
                    low, high = min(low, x[axis, order[j]]), max(high, x[axis, order[j]])
                    j += stride
                if (high - low) / h[axis] > widest_span:
                    widest, widest_span = axis, (high - low) / h[axis]
            for j in range(start, start + n):
                keys[j] = x[widest, order[j]]
            select(&keys[start], &order[start], n, size // 2)
            start += size


def bound(
    const double[:, ::1] x, const double[::1] weights, Py_ssize_t leaf_size,
    double[:, :, ::1] boxes, double[::1] masses,
):
    """Fill in each node's box and mass. Nodes form a heap, and leaves are runs of points."""
    cdef Py_ssize_t leaves = masses.shape[0] // 2, node, axis, j, start, stop
    cdef double low, high, mass
    with nogil:
        for node in range(leaves, 2 * leaves):
            start = min((node - leaves) * leaf_size, x.shape[1])
            stop = min(start + leaf_size, x.shape[1])
            mass = 0
            for j in range(start, stop):
                mass += 1 if weights is None else weights[j]
            masses[node] = mass
            for axis in range(x.shape[0]):
                low, high = INFINITY, -INFINITY
                for j in range(start, stop):
                    low, high = min(low, x[axis, j]), max(high, x[axis, j])
                boxes[node, 0, axis], boxes[node, 1, axis] = low, high
        for node in range(leaves - 1, 0, -1):
            masses[node] = masses[2 * node] + masses[2 * node + 1]
            for axis in range(x.shape[0]):
                boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
                boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])
