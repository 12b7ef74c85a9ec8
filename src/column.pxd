# One column, as the rules for its bandwidth see it: its size, its scale, and two kinds of sum.
# The sums of a short, plain column are made here. Any other has a `source`, which is the Python
# class ColumnSums, and which makes them on the engine. Functions give -1 if that raises an error.

from libc.math cimport floor, log, pow

from constants cimport FINE_BINS_PER_BANDWIDTH, MIN_ROUGHNESS, TABLE_LAGS, TABLE_RATIO, TABLE_STEPS
from lags cimport MAX_LAG, smoothed_lags
from line cimport Line, sum_on_line
from shapes cimport evaluate
from taps cimport slide_taps
from tiles cimport plain_points
from vectors cimport add_up

cdef enum:
    KEPT_TABLES = 6  # a search seldom covers a wider range than these do
    PREFILTER_TAPS = 25

cdef extern from *:
    const double MAX_SUM_COST "3e5"  # nanoseconds, past which the engine is the quicker


cdef struct Tools:
    # What Python works out once, in _stats/bandwidth/compiled.py.
    const double *basis  # of the splines
    const double *self_pair  # see `smoothed_lags`
    const double *prefilter  # that undoes two splines' smoothing
    const double *derivatives  # the normal density's even ones, each as shapes.pxd reads it
    Py_ssize_t row  # the length of each of those
    double normal_height  # which the first of them leaves out
    const double *plan  # for line.pxd
    const double *offsets  # for ladder.pxd
    double difference_variance  # for dispersion.pxd


cdef struct Table:
    double step
    double weights[TABLE_LAGS + 1]  # of the pairs at each multiple of the step


cdef struct Column:
    const Tools *tools
    const double *x  # ascending points that stand for the rows
    const double *weights  # or NULL
    Py_ssize_t size
    double total  # of the weights
    double n  # the effective number of rows
    double unit  # a robust scale. The plug-ins' lengths are in these units.
    double flat  # a bandwidth that leaves a bounded density all but constant
    void *source
    bint is_exact  # whether the source must sum every pair
    bint gave_up  # whether a sum would have been too slow without a source
    Py_ssize_t tables_made
    Table tables[KEPT_TABLES]


cdef inline double weight_of(const Column *column, Py_ssize_t i) noexcept nogil:
    return 1 if column.weights == NULL else column.weights[i]


cdef inline int fetch_table(Column *column, double h, Table *table) except -1 with gil:
    cdef const double[::1] weights
    table.step, weights = (<object>column.source).table(h)
    for k in range(TABLE_LAGS + 1):
        table.weights[k] = weights[k]
    return 0


cdef inline double narrowest_served(double h, double unit, double n) noexcept nogil:
    """The narrowest bandwidth of the table that serves h."""
    # The table that starts here needs points an eighth as far apart: a long column's fine bins.
    cdef double start = unit * pow(n, -0.2) * 8 / <int>FINE_BINS_PER_BANDWIDTH
    return start * pow(<int>TABLE_RATIO, floor(log(h / start) / log(<int>TABLE_RATIO)))


cdef inline void make_table(const Column *column, double h, Table *table) noexcept nogil:
    cdef double lags[2 * MAX_LAG]
    cdef const Tools *tools = column.tools
    cdef Py_ssize_t k, half = TABLE_LAGS + PREFILTER_TAPS // 2
    table.step = narrowest_served(h, column.unit, column.n) / <int>TABLE_STEPS
    smoothed_lags(
        column.x, column.weights, column.size, table.step, tools.basis, tools.self_pair, half, lags
    )
    slide_taps(
        lags + <int>TABLE_LAGS, tools.prefilter, PREFILTER_TAPS, 1, table.weights, TABLE_LAGS + 1
    )
    for k in range(1, TABLE_LAGS + 1):
        table.weights[k] *= 2  # for the pairs in the other order


cdef inline const Table *table_for(Column *column, double h) except NULL nogil:
    cdef Table *table
    cdef Py_ssize_t k
    for k in range(min(column.tables_made, <Py_ssize_t>KEPT_TABLES)):
        table = &column.tables[k]
        if <int>TABLE_STEPS <= h / table.step < TABLE_STEPS * TABLE_RATIO:
            return table
    table = &column.tables[column.tables_made % KEPT_TABLES]
    column.tables_made += 1
    if column.source == NULL:
        make_table(column, h, table)
    else:
        fetch_table(column, h, table)
    return table


cdef inline double fetch_psi(Column *column, int k, double g) except? -1 with gil:
    return (<object>column.source).psi(2 * k, g)


cdef inline double roughness(Column *column, int k, double g) except -1 nogil:
    """Estimate R(k), the integral of the square of the k-th derivative, with the pilot g."""
    cdef double lags[TABLE_LAGS + 1]
    cdef double terms[TABLE_LAGS + 1]
    cdef const Table *table
    cdef double psi, h = g * column.unit
    cdef int j
    if h > 2 * column.flat:
        return MIN_ROUGHNESS
    if column.is_exact:
        psi = fetch_psi(column, k, g)
    else:
        table = table_for(column, h)
        for j in range(TABLE_LAGS + 1):
            lags[j] = j
        evaluate(
            column.tools.derivatives + k * column.tools.row, 0, lags, TABLE_LAGS + 1,
            h / table.step, terms,
        )
        for j in range(TABLE_LAGS + 1):
            terms[j] *= table.weights[j]
        psi = add_up(terms, TABLE_LAGS + 1) / (column.total * column.total)
        for _ in range(2 * k + 1):
            psi /= g
    return max(-psi if k % 2 else psi, MIN_ROUGHNESS)


cdef inline int fetch_heights(
    Column *column, double h, double wider_h, const double *at, Py_ssize_t m, double *heights,
    double *wider,
) except -1 with gil:
    cdef const double[::1] one, other
    one, other = (<object>column.source).heights(h, wider_h, (<const char *>at)[:8 * m])
    for k in range(m):
        heights[k], wider[k] = one[k], other[k]
    return 0


cdef inline void estimate_at(
    Column *column, double h, const double *at, Py_ssize_t m, double *out
) noexcept nogil:
    cdef double no_images[5]
    cdef const Tools *tools = column.tools
    cdef Py_ssize_t k
    for k in range(5):
        no_images[k] = 0
    cdef Line line = Line(
        plain_points(column.x, tools.derivatives, &no_images[0], &h, 1, column.size),
        tools.plan, tools.normal_height, 0.4, MAX_SUM_COST,
    )
    line.points.weights = column.weights
    column.gave_up |= not sum_on_line(&line, at, m, 1 / column.total / h, out)


cdef inline int two_estimates(
    Column *column, double h, double wider_h, const double *at, Py_ssize_t m, double *heights,
    double *wider,
) except -1 nogil:
    """Gaussian estimates at two bandwidths in the data's units, the wider right in its tails."""
    if column.source != NULL:
        return fetch_heights(column, h, wider_h, at, m, heights, wider)
    estimate_at(column, h, at, m, heights)
    estimate_at(column, wider_h, at, m, wider)
    return 0
