"""Python's way in to the rules for one column's bandwidth. Each is explained in its own file."""

cimport automatic
cimport column
cimport constants
cimport dispersion
cimport ladder
cimport lags
cimport plain
cimport plugins
cimport ties

FINE_BINS_PER_BANDWIDTH = <int>constants.FINE_BINS_PER_BANDWIDTH
FIRST_TRIAL = plugins.FIRST_TRIAL
FLOOR_STEPS = constants.FLOOR_STEPS
HEAP_EVIDENCE = ties.HEAP_EVIDENCE
INTEGRATION_POINTS = <int>ladder.INTEGRATION_POINTS
IQR_OF_NORMAL = constants.IQR_OF_NORMAL
MAX_STEPS = <int>constants.MAX_STEPS
MAX_TINY_SPREAD = constants.MAX_TINY_SPREAD
MIN_HEAP_ROWS = <int>constants.MIN_HEAP_ROWS
MIN_HEAP_VALUES = <int>constants.MIN_HEAP_VALUES
MIN_ROUGHNESS = constants.MIN_ROUGHNESS
NARROWEST = constants.NARROWEST
OVERSMOOTHED = constants.OVERSMOOTHED
SMALL_SAMPLE = <int>constants.SMALL_SAMPLE
STRIDE = constants.STRIDE
TABLE_LAGS = <int>constants.TABLE_LAGS
TABLE_RATIO = <int>constants.TABLE_RATIO
TABLE_STEPS = <int>constants.TABLE_STEPS
TINY_SAMPLE = <int>constants.TINY_SAMPLE


def ramp(double value, double low, double high):
    return dispersion.ramp(value, low, high)


def pilot_bandwidth(double n, int k, double next_roughness, int d):
    return plugins.pilot_bandwidth(n, k, next_roughness, d)


def narrowest_served(double h, double unit, double n):
    return column.narrowest_served(h, unit, n)


def smoothed_lags(
    const double[::1] x, const double[::1] weights, double step, const double[:, ::1] basis,
    const double[::1] self_pair, double[::1] out,
):
    cdef const double *masses = NULL
    if weights is not None:
        masses = &weights[0]
    with nogil:
        lags.smoothed_lags(
            &x[0], masses, x.shape[0], step, &basis[0, 0], &self_pair[0], out.shape[0] // 2, &out[0]
        )


def heap_excesses(const double[::1] counts, double evidence, double[::1] out):
    cdef Py_ssize_t j
    for j in range(counts.shape[0]):
        out[j] = ties.heap_excess(&counts[0], counts.shape[0], j, evidence)


def rounding_grid(
    const double[::1] values, const double[::1] counts, double[::1] gaps, Py_ssize_t[::1] order
):
    """The step, and the count from which a value is frequent."""
    cdef Py_ssize_t size = values.shape[0]
    return (
        ties.rounding_step(&values[0], &counts[0], size, &gaps[0], &order[0]),
        ties.least_frequent(&counts[0], size),
    )


cdef double call_python(void *update, double h) except -1 with gil:
    return (<object>update)(h)


def solve(update, double n, double scale, double start, double floor):
    return plugins.solve(call_python, <void *>update, n, scale, start, floor, 4)


cdef class Tools:
    """The arrays of the struct of that name."""

    cdef column.Tools tools
    cdef object arrays  # which must outlive the pointers

    def __init__(
        self, const double[:, ::1] basis, const double[::1] self_pair, const double[::1] prefilter,
        const double[:, ::1] derivatives, double normal_height, const double[::1] plan,
        const double[::1] offsets, double difference_variance,
    ):
        self.arrays = basis, self_pair, prefilter, derivatives, plan, offsets
        self.tools = column.Tools(
            &basis[0, 0], &self_pair[0], &prefilter[0], &derivatives[0, 0], derivatives.shape[1],
            normal_height, &plan[0], &offsets[0], difference_variance,
        )

    def choose_for_plain(self, const double[::1] x, bint may_be_tied):
        """The bandwidth, its basis, the share of Scott's rule and the rounding step; or None."""
        cdef automatic.Choice choice
        cdef double step
        cdef int is_done
        with nogil:
            is_done = plain.choose_for_plain(
                &self.tools, &x[0], x.shape[0], may_be_tied, &choice, &step
            )
        return (choice.h, <int>choice.basis, choice.scott_share, step) if is_done else None

    def choose_for_groups(
        self, const double[::1] x, const Py_ssize_t[::1] starts, const Py_ssize_t[::1] groups,
        bint may_be_tied, double[::1] out,
    ):
        """Write the bandwidths of those of these groups that are plain. Each is ascending."""
        cdef automatic.Choice choice
        cdef double step
        cdef Py_ssize_t i, k, n
        with nogil:
            for k in range(groups.shape[0]):
                i = groups[k]
                n = starts[i + 1] - starts[i]
                if plain.choose_for_plain(
                    &self.tools, &x[starts[i]], n, may_be_tied, &choice, &step
                ):
                    out[i] = choice.h


cdef class Column:
    """The struct of that name, with a source. It keeps its tables from one call to the next."""

    cdef column.Column column
    cdef object owners

    def __init__(
        self, Tools tools, const double[::1] x, const double[::1] weights, double total, double n,
        double unit, double flat, source, bint is_exact,
    ):
        self.owners = tools, x, weights, source
        self.column.tools, self.column.x, self.column.size = &tools.tools, &x[0], x.shape[0]
        if weights is not None:
            self.column.weights = &weights[0]
        self.column.total, self.column.n, self.column.unit, self.column.flat = total, n, unit, flat
        self.column.source, self.column.is_exact = <void *>source, is_exact

    def roughness(self, int k, double g):
        return column.roughness(&self.column, k, g)

    def two_stage_roughness(self, int k, double scale):
        return plugins.two_stage_roughness(&self.column, k, scale)

    def sheather_jones_direct(self, double scale):
        return plugins.sheather_jones_direct(&self.column, scale)

    def sheather_jones(self, double scale, double floor):
        return plugins.sheather_jones(&self.column, scale, floor)

    def improved_sheather_jones(self, double scale, double floor):
        return plugins.improved_sheather_jones(&self.column, scale, floor)

    def find_bursts(self, double median, double finest, double multiplicity):
        """The dispersion, and the width on which it was measured."""
        cdef dispersion.Bursts found = dispersion.find_bursts(
            &self.column, median, finest, multiplicity
        )
        return found.dispersion, found.width

    def choose_default(
        self, double scale, double sd, double floor, double resolved, double repeats
    ):
        """The bandwidth, its basis and the share of Scott's rule."""
        cdef automatic.Choice choice
        automatic.choose_default(
            &self.column, automatic.Facts(scale, sd, floor, resolved, repeats), &choice
        )
        return choice.h, <int>choice.basis, choice.scott_share
