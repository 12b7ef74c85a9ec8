"""Sorted cells, as binning.pyx defines them: gather, coarsen and merge them, and make points."""

from libc.math cimport INFINITY, fabs, floor, sqrt


def occupied(double[:, ::1] moments, double start, double step, double[::1] edges):
    """Move the cells that hold mass to the front, write their edges, and count them."""
    cdef Py_ssize_t j, k, count = 0
    with nogil:
        for j in range(moments.shape[0] - 1):
            edges[count] = start + j * step
            for k in range(4):
                moments[count, k] = moments[j, k]
            count += moments[j, 0] != 0
    return count


def regroup(
    const double[::1] edges, const double[:, ::1] moments, double step, double new_step,
    double[::1] new_edges, double[:, ::1] new_moments,
):
    """Add sorted cells into cells as wide or wider, and count those.

    Points are cells of step 0, whose `moments` are one column of weights, or None.
    """
    cdef Py_ssize_t i, k, count = 0
    cdef double inverse = 1 / new_step, a = step * inverse, b, edge
    cdef double m0 = 1, m1 = 0, m2 = 0, m3 = 0
    with nogil:
        for i in range(edges.shape[0]):
            edge = edges[i]
            if fabs(edge * inverse) < 4503599627370496.0:  # from 2**52 on, it is a multiple
                edge = floor(edge * inverse) * new_step
            if count == 0 or edge != new_edges[count - 1]:
                new_edges[count] = edge
                for k in range(4):
                    new_moments[count, k] = 0
                count += 1
            if moments is not None:
                m0 = moments[i, 0]
            if step > 0:
                m1, m2, m3 = a * moments[i, 1], a * a * moments[i, 2], a * a * a * moments[i, 3]
            b = (edges[i] - edge) * inverse + 0.5 * a - 0.5
            new_moments[count - 1, 0] += m0
            new_moments[count - 1, 1] += m1 + b * m0
            new_moments[count - 1, 2] += m2 + b * (2 * m1 + b * m0)
            new_moments[count - 1, 3] += m3 + b * (3 * m2 + b * (3 * m1 + b * m0))
    return count


def merge(
    const double[::1] edges, const double[:, ::1] moments, const double[::1] other_edges,
    const double[:, ::1] other_moments, double[::1] new_edges, double[:, ::1] new_moments,
):
    """Add two sorted runs of cells of one width, and count the cells."""
    cdef Py_ssize_t i = 0, j = 0, k, count = 0
    cdef double a, b
    with nogil:
        while i < edges.shape[0] or j < other_edges.shape[0]:
            a = edges[i] if i < edges.shape[0] else INFINITY
            b = other_edges[j] if j < other_edges.shape[0] else INFINITY
            new_edges[count] = min(a, b)
            for k in range(4):
                new_moments[count, k] = moments[i, k] if a <= b else 0
                new_moments[count, k] += other_moments[j, k] if b <= a else 0
            i, j, count = i + (a <= b), j + (b <= a), count + 1
    return count


def quadrature(
    const double[::1] edges, const double[:, ::1] moments, double step, double slack,
    double[::1] x, double[::1] weights,
):
    """Write points with the cells' moments, at most four a cell, and count them.

    Gauss's rule gives two points with positive weights. Where float64 would round them by over
    `slack` steps, four points that it holds exactly take their place, with signed weights.
    """
    cdef Py_ssize_t i, k, count = 0
    cdef double mass, mean, m2, m3, variance, skew, root, low, high, share, error
    cdef double inverse = 1 / step
    with nogil:
        for i in range(edges.shape[0]):
            mass = moments[i, 0]
            mean, m2, m3 = moments[i, 1] / mass, moments[i, 2] / mass, moments[i, 3] / mass
            variance = m2 - mean * mean
            low = high = mean
            share = 1
            if variance > 1e-13:  # below this it is rounding
                skew = (m3 - mean * (3 * variance + mean * mean)) / (2 * variance)
                root = sqrt(skew * skew + variance)
                low, high = max(mean + skew - root, -0.5), min(mean + skew + root, 0.5)
                share = (high - mean) / (high - low)
                if not 0 < share < 1:
                    low, high, share = mean, mean, 1
            x[count] = edges[i] + (low + 0.5) * step
            x[count + 1] = edges[i] + (high + 0.5) * step
            error = (
                share * fabs((x[count] - edges[i]) * inverse - 0.5 - low)
                + (1 - share) * fabs((x[count + 1] - edges[i]) * inverse - 0.5 - high)
            )
            if error <= slack or (edges[i] + 0.25 * step) - edges[i] != 0.25 * step:
                weights[count], weights[count + 1] = mass * share, mass * (1 - share)
                count += 1 + (share < 1)
                continue
            # Lagrange's weights at t = -1/2, -1/4, 1/4 and 1/2.
            for k in range(4):
                x[count + k] = edges[i] + 0.25 * (k + k // 2) * step
            weights[count] = mass * (16 * m2 - 1 - 32 * m3 + 2 * mean) / 6
            weights[count + 1] = mass * (4 - 16 * m2 + 64 * m3 - 16 * mean) / 6
            weights[count + 2] = mass * (4 - 16 * m2 - 64 * m3 + 16 * mean) / 6
            weights[count + 3] = mass * (16 * m2 - 1 + 32 * m3 - 2 * mean) / 6
            count += 4
    return count
