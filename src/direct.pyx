"""Sums of a product of kernel functions over points: at queries, and over pairs."""

from libc.math cimport INFINITY, fabs, log
from libc.stdlib cimport calloc, free

from gaussians cimport (
    CACHE_LINE, QUERIES_AT_ONCE, ROW, add_powers_of_two, aligned, find_exponents, room_needed,
    scale_query, scale_tile,
)
from images cimport COUNT, HIGH, LOW, NEGLIGIBLE_SQUARE, PERIODIC, SERIES
from radial cimport PRODUCT, least_square
from shapes cimport PIECES, SIDE, TILE, evaluate, is_gaussian
from tiles cimport Points, Query, add_tile, plain_points

cdef enum:
    BATCH = 128  # queries that walk the tree together, so that a tile is fetched once for all


cdef struct Tree:
    const double *boxes  # (nodes, 2, d), a heap with the root at 1
    const double *masses
    Py_ssize_t leaves, leaf_size
    double slack  # log(1 / relative error), or 0 to keep each query's cutoff fixed
    bint shifted, cumulative


cdef Points describe(
    const double[:, ::1] x, const double[::1] weights, const double[:, ::1] shapes,
    const double[:, ::1] images, const double[::1] h,
) noexcept:
    cdef Points points = plain_points(
        &x[0, 0], &shapes[0, 0], &images[0, 0], &h[0], x.shape[0], x.shape[1]
    )
    points.width, points.images_width = shapes.shape[1], images.shape[1]
    if weights is not None:
        points.weights = &weights[0]
    return points


cdef void add_tile_to_each(
    const Points *points, Query **queries, int count, Py_ssize_t start, Py_ssize_t n, bint shifted,
    double *parts,
) noexcept nogil:
    """As `add_tile`. Plain Gaussians share one scaled copy of the tile among the queries."""
    cdef double room[QUERIES_AT_ONCE * ROW + CACHE_LINE]
    cdef double *exponents = aligned(room)
    cdef double half_squares[QUERIES_AT_ONCE]
    cdef int first = 0, k
    cdef bint shares = points.scaled != NULL and count >= QUERIES_AT_ONCE
    shares = shares and scale_tile(points, start, n)
    while shares and first + QUERIES_AT_ONCE <= count:
        for k in range(QUERIES_AT_ONCE):
            shares &= scale_query(points, start, queries[first + k].at, k, half_squares + k)
        if shares:
            find_exponents(points, n, exponents)
            for k in range(QUERIES_AT_ONCE):
                parts[first + k] = add_powers_of_two(
                    points, queries[first + k], start, n, shifted, half_squares[k],
                    exponents + k * ROW,
                )
            first += QUERIES_AT_ONCE
    for k in range(first, count):
        parts[k] = add_tile(points, queries[k], start, n, shifted)


cdef double box_distance(
    const Points *points, const Tree *tree, Py_ssize_t node, const double *at
) noexcept nogil:
    """Squared distance in bandwidths to a node's box; infinite if it is empty or out of reach.

    A mirror image is never nearer than the point itself, but one round a period can be.
    """
    cdef const double *low = tree.boxes + 2 * node * points.d
    cdef const double *high = low + points.d
    cdef const double *shape
    cdef const double *images
    cdef double gap, other_way, squares = 0
    cdef Py_ssize_t axis
    if low[0] > high[0]:
        return INFINITY
    if points.radial.metric != PRODUCT:
        return least_square(points.radial, points.shapes, points.h[0], low, high, at, points.d)
    for axis in range(points.d):
        shape = points.shapes + axis * points.width
        gap = 0
        if shape[SIDE] >= 0:
            gap = max(gap, low[axis] - at[axis])
        if shape[SIDE] <= 0:
            gap = max(gap, at[axis] - high[axis])
        images = points.images + axis * points.images_width
        if images[PERIODIC] != 0:
            other_way = images[HIGH] - images[LOW]
            other_way -= max(high[axis] - at[axis], at[axis] - low[axis])
            other_way *= 1 - 1e-9  # rounding must not hide a point on a kernel's closed edge
            gap = 0 if shape[SIDE] != 0 else min(gap, max(other_way, 0.0))
        if shape[PIECES] == 0:
            gap /= points.h[axis]
            squares += gap * gap
        elif gap > shape[PIECES] * points.h[axis]:
            return INFINITY
    return squares


cdef bint counts_whole(
    const Points *points, const Tree *tree, Py_ssize_t node, const double *at
) noexcept nogil:
    """Whether a distribution or survival function is 1, to rounding, on all of a node's box.

    A Gaussian's tail past 9.5 bandwidths holds about 1e-21.
    """
    cdef const double *low = tree.boxes + 2 * node * points.d
    cdef const double *shape
    cdef double gap
    cdef Py_ssize_t axis
    for axis in range(points.d):
        shape = points.shapes + axis * points.width
        if points.images[axis * points.images_width + PERIODIC] != 0:
            return False
        gap = at[axis] - low[points.d + axis] if shape[SIDE] > 0 else low[axis] - at[axis]
        if not gap > (shape[PIECES] or 9.5) * points.h[axis]:
            return False
    return True


cdef void add_leaf(
    const Points *points, const Tree *tree, Py_ssize_t node, Query **queries, int count
) noexcept nogil:
    cdef double parts[BATCH]
    cdef Py_ssize_t start = (node - tree.leaves) * tree.leaf_size, k
    cdef Query *query
    add_tile_to_each(
        points, queries, count, start, min(tree.leaf_size, points.n - start), tree.shifted, parts
    )
    for k in range(count):
        query = queries[k]
        # A logarithm for each leaf would cost as much as the leaf: wait until the sum has doubled.
        if tree.slack > 0 and 2 * fabs(parts[k]) > fabs(query.sum):
            query.cutoff = min(
                query.cutoff, 2 * (tree.slack + query.shift + log(tree.masses[1] / fabs(query.sum)))
            )


cdef void seed_cutoff(const Points *points, const Tree *tree, Query *query) noexcept nogil:
    """Bound the sum from below by one nearby leaf, so that the walk can skip from its start."""
    cdef Query trial = query[0]
    cdef Query *only = &trial
    cdef Py_ssize_t node = 1
    while node < tree.leaves:
        node *= 2
        if (
            box_distance(points, tree, node + 1, query.at)
            < box_distance(points, tree, node, query.at)
        ):
            node += 1
    add_leaf(points, tree, node, &only, 1)
    query.cutoff = trial.cutoff


cdef void walk(
    const Points *points, const Tree *tree, Py_ssize_t node, Query **queries, int count
) noexcept nogil:
    cdef Query *near[BATCH]
    cdef int k, kept = 0
    cdef double distance
    for k in range(count):
        distance = box_distance(points, tree, node, queries[k].at)
        if distance > queries[k].cutoff or distance == INFINITY:
            continue
        if tree.cumulative and counts_whole(points, tree, node, queries[k].at):
            queries[k].sum += tree.masses[node]
        else:
            near[kept] = queries[k]
            kept += 1
    if kept and node >= tree.leaves:
        add_leaf(points, tree, node, near, kept)
    elif kept:
        walk(points, tree, 2 * node, near, kept)
        walk(points, tree, 2 * node + 1, near, kept)


def sums(
    const double[:, ::1] x, const double[::1] weights, const double[:, ::1] shapes,
    const double[:, ::1] images, const double[::1] h, const double[:, ::1] at, double[::1] out,
    double[::1] shifts, const double[:, ::1] own, const double[::1] left_out,
    const double[:, :, ::1] boxes, const double[::1] masses, Py_ssize_t leaf_size,
    double cutoff, double slack, bint may_round, int metric, bint is_exponential,
):
    """Sum at each row of `at`: over all points, or with `boxes` over those that matter.

    With `shifts`, the sums are out * exp(-shifts). With `own`, the weight `left_out` is taken
    from the points that lie there. If it `may_round`, ten digits are enough.
    The last two arguments are those of radial.pxd.
    """
    cdef Points points = describe(x, weights, shapes, images, h)
    cdef Query batch[BATCH]
    cdef Query *members[BATCH]
    cdef Tree tree
    cdef Py_ssize_t first = 0, start, k, count
    cdef double parts[BATCH]
    cdef bint is_plain = may_round and points.d > 1 and at.shape[0] >= QUERIES_AT_ONCE
    points.radial.metric, points.radial.is_exponential = metric, is_exponential
    is_plain &= metric == PRODUCT
    for k in range(points.d):
        is_plain &= is_gaussian(&shapes[k, 0])
        is_plain &= images[k, <int>COUNT] == 0 and images[k, <int>SERIES] == 0
    cdef double *room = NULL
    if is_plain:  # without the room, the general loop serves
        room = <double *>calloc(room_needed(points.d) + <int>CACHE_LINE, sizeof(double))
        points.scaled = aligned(room)
    tree.shifted = shifts is not None
    if boxes is not None:
        tree = Tree(
            &boxes[0, 0, 0], &masses[0], masses.shape[0] // 2, leaf_size, slack,
            tree.shifted, shapes[0, <int>SIDE] != 0,
        )
    with nogil:
        while first < at.shape[0]:
            count = min(<Py_ssize_t>BATCH, at.shape[0] - first)
            for k in range(count):
                members[k] = &batch[k]
                batch[k] = Query(&at[first + k, 0], NULL, 0, 0, 0, cutoff)
                if tree.shifted:
                    batch[k].shift = 1e308
                if own is not None:
                    batch[k].own = &own[first + k, 0]
                    batch[k].left_out = left_out[first + k]
                if boxes is not None and slack > 0:
                    seed_cutoff(&points, &tree, &batch[k])
            if boxes is not None:
                walk(&points, &tree, 1, members, <int>count)
            else:
                start = 0
                while start < points.n:
                    add_tile_to_each(
                        &points, members, <int>count, start,
                        min(<Py_ssize_t>TILE, points.n - start), tree.shifted, parts,
                    )
                    start += TILE
            for k in range(count):
                out[first + k] = batch[k].sum
                if tree.shifted:
                    shifts[first + k] = batch[k].shift
            first += count
    free(room)


def pair_sum(
    const double[:, ::1] x, const double[::1] weights, const double[:, ::1] shapes,
    const double[:, ::1] images, const double[::1] h, const double[:, ::1] rows, Py_ssize_t first,
):
    """Sum over pairs i < j, for the points i from `first` on whose coordinates are `rows`."""
    cdef Points points = describe(x, weights, shapes, images, h)
    cdef Query query
    cdef Py_ssize_t i, begin, end, start = first + 1
    cdef double result = 0
    with nogil:
        while start < points.n:
            end = min(start + <Py_ssize_t>TILE, points.n)
            for i in range(first, min(first + rows.shape[0], end - 1)):
                begin = max(start, i + 1)
                query = Query(&rows[i - first, 0], NULL, 0, 0, 0, NEGLIGIBLE_SQUARE)
                add_tile(&points, &query, begin, end - begin, False)
                result += query.sum if weights is None else query.sum * weights[i]
            start = end
    return result


def tabulate(
    const double[::1] shape, const double[::1] x, double h, const double[::1] at,
    double[:, ::1] out,
):
    """out[k, j] = shape((at[k] - x[j]) / h)."""
    cdef Py_ssize_t k, start
    with nogil:
        for k in range(at.shape[0]):
            start = 0
            while start < x.shape[0]:
                evaluate(
                    &shape[0], at[k], &x[start], min(<Py_ssize_t>TILE, x.shape[0] - start), h,
                    &out[k, start],
                )
                start += TILE
