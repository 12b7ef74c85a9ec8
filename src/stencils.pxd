# Move mass between points and a lattice of up to three axes, with a spline of order 8, or up to 4.
#
# `basis[k, j]` is the coefficient of t**k in the weight of the j-th node, where t in [0, 1) is
# the offset in the cell. A point meets the nodes from floor((x - origin) / step + margin) on.
# A lattice always has three axes, of which the leading ones may have length 1, and the last has
# room for 8 nodes from any cell, whatever the order.

from vectors cimport (
    LANES, ZERO, load, load_quad, quad, store, store_quad, total, truncate, vector, within,
)

cdef enum:
    WIDTH = 8
    NARROW = 4  # up to this order, a point's nodes on an axis are one quad
    BLOCK = 64  # points whose weights are worked out before the lattice is touched
    MAX_CROWDED_CELLS = 1024  # 64 kB


cdef struct Frame:
    const double *basis
    int order
    double margin
    double origin[3]
    double inverse[3]  # of the step
    int cells[3]
    Py_ssize_t stride[3]
    Py_ssize_t d


cdef struct Places:
    const double *x  # the coordinate of point i on an axis is x[axis * by_axis + i * by_point]
    Py_ssize_t n, by_axis, by_point


cdef struct Stencils:
    double weights[3 * BLOCK * WIDTH]
    Py_ssize_t corner[BLOCK]  # of the first node; negative for a point off the lattice


cdef inline Frame line_frame(
    const double *basis, double origin, double step, double margin, Py_ssize_t nodes
) noexcept nogil:
    """A lattice of one axis, for splines of order 8."""
    cdef Frame frame
    cdef int axis
    frame.basis, frame.order, frame.margin, frame.d = basis, WIDTH, margin, 1
    for axis in range(3):  # only the last is read
        frame.origin[axis], frame.inverse[axis] = origin, 1 / step
        frame.cells[axis], frame.stride[axis] = <int>(nodes - WIDTH + 1), 1
    return frame


cdef inline void weigh(
    const Frame *frame, const double *offset, Py_ssize_t n, double *weights
) noexcept nogil:
    """A row of WIDTH for each offset, of which a narrow spline fills only the start."""
    cdef vector basis[WIDTH]
    cdef quad cubic[NARROW]
    cdef vector value
    cdef Py_ssize_t j, k, part
    cdef double t
    if frame.order <= NARROW and frame.d > 1:
        for k in range(NARROW):
            cubic[k] = load_quad(frame.basis + k * WIDTH)
        for j in range(n):
            t = offset[j]
            store_quad(
                weights + j * WIDTH, ((cubic[3] * t + cubic[2]) * t + cubic[1]) * t + cubic[0]
            )
        return
    for part in range(WIDTH // LANES):
        for k in range(WIDTH):
            basis[k] = load(frame.basis + k * WIDTH + part * LANES)
        for j in range(n):
            value = basis[WIDTH - 1]
            for k in range(WIDTH - 2, -1, -1):
                value = value * offset[j] + basis[k]
            store(weights + j * WIDTH + part * LANES, value)


cdef inline void locate(
    const Frame *frame, Places places, Py_ssize_t first, Py_ssize_t n, Stencils *out
) noexcept nogil:
    cdef double offset[BLOCK]
    cdef int cell[BLOCK]
    cdef const double *x
    cdef vector s
    cdef Py_ssize_t axis, j, part, stride
    cdef double origin, inverse, margin = frame.margin
    cdef int cells
    for j in range(n):
        out.corner[j] = 0
    for axis in range(3 - frame.d, 3):
        origin, inverse = frame.origin[axis], frame.inverse[axis]
        cells, stride = frame.cells[axis], frame.stride[axis]
        x = places.x + (axis - 3 + frame.d) * places.by_axis + first * places.by_point
        if n < BLOCK or places.by_point != 1:
            for j in range(n):
                offset[j] = x[j * places.by_point]
            for j in range(n, BLOCK):  # so that the last vector is whole
                offset[j] = 0
            x = offset
        for part in range((n + LANES - 1) // LANES):
            j = part * LANES
            # A point off the lattice, or NaN, lands on the cell past its end.
            s = within((load(x + j) - origin) * inverse + margin, ZERO + <double>cells)
            store(offset + j, s - truncate(s, cell + j))
        for j in range(n):
            out.corner[j] += cell[j] * stride if cell[j] < cells else -(<Py_ssize_t>1 << 60)
        weigh(frame, offset, n, out.weights + axis * BLOCK * WIDTH)


cdef inline void add_plane(
    double *corner, Py_ssize_t stride, const double *down, int rows, const double *across,
    int columns, double w,
) noexcept nogil:
    """Add w times the outer product of two axes' weights to the nodes from a corner on."""
    cdef vector wide[WIDTH]
    cdef quad narrow
    cdef double *row
    cdef int b, k
    if columns == NARROW:
        narrow = w * load_quad(across)
        for b in range(rows):
            row = corner + b * stride
            store_quad(row, load_quad(row) + down[b] * narrow)
        return
    for k in range(WIDTH // LANES):
        wide[k] = w * load(across + k * LANES)
    for b in range(rows):
        for k in range(WIDTH // LANES):
            row = corner + b * stride + k * LANES
            store(row, load(row) + down[b] * wide[k])


cdef inline vector read_plane(
    const double *corner, Py_ssize_t stride, const double *down, int rows, const double *across
) noexcept nogil:
    """The transpose of `add_plane`, short of adding up the lanes."""
    cdef vector column, value = ZERO
    cdef int b, k
    for k in range(WIDTH // LANES):
        column = down[0] * load(corner + k * LANES)
        for b in range(1, rows):
            column = column + down[b] * load(corner + b * stride + k * LANES)
        value = value + column * load(across + k * LANES)
    return value


cdef inline void scatter_block(
    const Frame *frame, const Stencils *at, const double *weights, Py_ssize_t n, int d, int span,
    int width, double *lattice,
) noexcept nogil:
    """A point meets `width` nodes on the last of 2 or 3 axes, and `span` on the others.

    Callers give constants where they can, which unrolls the loops.
    """
    cdef Py_ssize_t j, by_plane = frame.stride[0] if d > 2 else 0
    cdef const double *own
    cdef double w
    cdef int a
    for j in range(n):
        if at.corner[j] < 0:
            continue
        w = 1 if weights == NULL else weights[j]
        own = at.weights + j * WIDTH
        for a in range(span if d > 2 else 1):
            add_plane(
                lattice + at.corner[j] + a * by_plane, frame.stride[1], own + BLOCK * WIDTH, span,
                own + 2 * BLOCK * WIDTH, width, w * own[a] if d > 2 else w,
            )


cdef inline void scatter_runs(
    const Stencils *at, const double *weights, Py_ssize_t n, Py_ssize_t by_cell, double *lattice
) noexcept nogil:
    """On one axis. Points that follow each other in a cell, as sorted ones do, are added first."""
    cdef vector run[WIDTH]
    cdef const double *own = at.weights + 2 * BLOCK * WIDTH
    cdef double *nodes
    cdef double w
    cdef Py_ssize_t j = 0, cell, k
    while j < n:
        cell = at.corner[j]
        for k in range(WIDTH // LANES):
            run[k] = ZERO
        while True:
            w = 1 if weights == NULL else weights[j]
            for k in range(WIDTH // LANES):
                run[k] = run[k] + w * load(own + k * LANES)
            j, own = j + 1, own + <int>WIDTH
            if j == n or at.corner[j] != cell:
                break
        if cell >= 0:
            nodes = lattice + cell * by_cell
            for k in range(WIDTH // LANES):
                store(nodes + k * LANES, load(nodes + k * LANES) + run[k])


cdef inline void scatter_points(
    const Frame *frame, Places places, const double *weights, double *lattice
) noexcept nogil:
    """Add each point's weight, or 1, to its nodes. Points off the lattice are passed over."""
    cdef Stencils at
    cdef double room[(MAX_CROWDED_CELLS + 1) * WIDTH]
    # A load must wait for a recent store that it partly overlaps. So where many points share few
    # cells of one axis, each cell collects its own in a cache line apart.
    cdef double *apart = <double *>((<size_t>&room[0] + 63) & ~<size_t>63)
    cdef Py_ssize_t first = 0, n, j, k, cells = frame.cells[2]
    cdef bint is_crowded = frame.d == 1 and cells <= MAX_CROWDED_CELLS and places.n > 4 * cells
    cdef const double *w = NULL
    for j in range(cells * WIDTH if is_crowded else 0):
        apart[j] = 0
    while first < places.n:
        n = min(<Py_ssize_t>BLOCK, places.n - first)
        locate(frame, places, first, n, &at)
        if weights != NULL:
            w = weights + first
        if is_crowded:
            scatter_runs(&at, w, n, WIDTH, apart)
        elif frame.d == 1:
            scatter_runs(&at, w, n, 1, lattice)
        elif frame.d == 2 and frame.order <= NARROW:
            scatter_block(frame, &at, w, n, 2, frame.order, NARROW, lattice)
        elif frame.d == 2:
            scatter_block(frame, &at, w, n, 2, WIDTH, WIDTH, lattice)
        elif frame.order <= NARROW:
            scatter_block(frame, &at, w, n, 3, frame.order, NARROW, lattice)
        else:
            scatter_block(frame, &at, w, n, 3, WIDTH, WIDTH, lattice)
        first += n
    for k in range(WIDTH if is_crowded else 0):
        for j in range(cells):
            lattice[j + k] += apart[j * WIDTH + k]


cdef inline void interpolate_points(
    const Frame *frame, Places places, const double *lattice, double off_lattice, double *out
) noexcept nogil:
    """The spline at each point, or the value `off_lattice`."""
    cdef Stencils at
    cdef const double *corner
    cdef const double *down
    cdef const double *across
    cdef vector value
    cdef Py_ssize_t first = 0, n, j
    cdef double one = 1
    cdef int a, span = frame.order
    if span <= NARROW and frame.d > 1:  # `weigh` leaves these, and whole rows are read
        for j in range(BLOCK * WIDTH):
            at.weights[2 * BLOCK * WIDTH + j] = 0
    while first < places.n:
        n = min(<Py_ssize_t>BLOCK, places.n - first)
        locate(frame, places, first, n, &at)
        for j in range(n):
            if at.corner[j] < 0:
                out[first + j] = off_lattice
                continue
            corner = lattice + at.corner[j]
            down = at.weights + (BLOCK + j) * WIDTH
            across = down + BLOCK * WIDTH
            if frame.d == 1:
                value = read_plane(corner, 0, &one, 1, across)
            elif frame.d == 2:
                value = read_plane(corner, frame.stride[1], down, span, across)
            else:
                value = ZERO
                for a in range(span):
                    value = value + at.weights[j * WIDTH + a] * read_plane(
                        corner + a * frame.stride[0], frame.stride[1], down, span, across
                    )
            out[first + j] = total(value)
        first += n
