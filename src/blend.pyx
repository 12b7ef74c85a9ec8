"""The adaptive estimate of one column: fits at many bandwidths, blended from the finest up."""

from libc.math cimport log, sqrt
from libc.stdlib cimport calloc, free

from scales cimport BLOCK, EMPTY, Cells, Scale, fit_cells, interpolate
from shapes cimport exp_negative, exp_within, log_positive
from windows cimport Shape, cut_shape, is_cut, normal_shape

cdef enum:
    WORK_ROWS = 30  # each as long as there are cells: 2 of Cells, 15 of a Scale and 13 for a level


cdef void window_sums(
    const Scale *scale, double width, const double *values, double *decay, double *out
) noexcept nogil:
    """Under the window (1 + |t|) exp(-|t|), with t in `width`s, by one sweep each way.

    `values` and `out` have three numbers to a group.
    """
    cdef double level[3]
    cdef double ramp[3]
    cdef double gap, inverse = 1 / width
    cdef Py_ssize_t g, k, n = scale.groups
    decay[0] = 0
    for g in range(1, n):
        decay[g] = exp_negative((scale.middle[g - 1] - scale.middle[g]) * inverse)
    for k in range(3):
        level[k] = ramp[k] = 0
    for g in range(n):
        gap = min((scale.middle[g] - scale.middle[max(g - 1, 0)]) * inverse, 1e3)
        for k in range(3):
            ramp[k] = decay[g] * (ramp[k] + gap * level[k])
            level[k] = decay[g] * level[k] + values[3 * g + k]
            out[3 * g + k] = level[k] + ramp[k]
    for k in range(3):
        level[k] = ramp[k] = 0
    for g in range(n - 1, 0, -1):
        gap = min((scale.middle[g] - scale.middle[g - 1]) * inverse, 1e3)
        for k in range(3):
            level[k] += values[3 * g + k]
            ramp[k] = decay[g] * (ramp[k] + gap * level[k])
            level[k] *= decay[g]
            out[3 * (g - 1) + k] += level[k] + ramp[k]


def correct_at_ends(
    const double[:, :] means, const double[:, :] variances, const double[::1] low,
    const double[::1] high, const double[::1] quadrature, double[:, :] logs, double[:, :] leverages,
):
    """For fits in two columns: swap the normal along the first axis for one that the ends cut."""
    cdef Py_ssize_t i, j
    cdef Shape whole, cut
    with nogil:
        for i in range(means.shape[0]):
            if min(-low[i], high[i]) > 6:  # the window is all but 0 there
                continue
            for j in range(means.shape[1]):
                if is_cut(means[i, j], variances[i, j], low[i], high[i]):
                    whole = normal_shape(means[i, j], variances[i, j])
                    cut = cut_shape(means[i, j], variances[i, j], low[i], high[i], &quadrature[0])
                    logs[i, j] += cut.log_height - whole.log_height
                    leverages[i, j] += cut.leverage - whole.leverage


cdef struct Blend:
    # For each cell, in rows per unit of length. `judged` is the blend by which scales are compared,
    # and `left_out` is its cautious value for a row that it has not seen.
    double *judged
    double *left_out
    double *heights
    double *own_heights  # the part of those that one row there supplies
    double *log_bandwidths


cdef struct Rule:  # as the Blending of kdecore/_stats/adaptive/blending.py
    double window, caution, max_gain, sharpness, log_prior


cdef void judge(
    const Cells *cells, const Scale *scale, const Rule *rule, const double *fit, double fade,
    double *left_out, double *own,
) noexcept nogil:
    """The fit less what each row, with its copies, adds to it."""
    cdef Py_ssize_t g, i
    cdef double share
    for g in range(scale.groups):
        scale.variance[g] += (1 - fade) * (scale.mass[g] - scale.variance[g])
        share = min(scale.leverage[g] * scale.variance[g] / (scale.mass[g] + 1e-100), 0.99)
        scale.spare[g] = exp_negative(-min(rule.caution * share / (1 - share), 1.5 * rule.max_gain))
    for i in range(cells.n):
        left_out[i] = fit[i] * scale.spare[scale.group_of[i]]
    for i in range(cells.n):
        own[i] = scale.leverage[scale.group_of[i]]


cdef void weigh_finer(
    const Cells *cells, const Scale *scale, const Rule *rule, const Blend *blend, const double *fit,
    const double *left_out, const double *floors, double finer, double *terms, double *keep,
) noexcept nogil:
    """The chance at each cell that the finer blend predicts better than this fit.

    It comes from the gain in Poisson log likelihood nearby. `terms` has room for six to a group.
    """
    cdef Py_ssize_t g, i, n = cells.n
    cdef double gain, odds, max_gain = rule.max_gain
    cdef double *sums = terms + 3 * scale.groups
    for i in range(n):
        gain = min(max(log_positive(blend.left_out[i] / left_out[i] + 1e-100), -max_gain), max_gain)
        gain = cells.masses[i] * gain - (blend.judged[i] - fit[i]) * cells.widths[i]
        keep[i] = gain if floors[i] <= finer else 0
    for g in range(scale.groups):
        terms[3 * g], terms[3 * g + 1], terms[3 * g + 2] = 0, scale.mass[g], scale.variance[g]
    for i in range(n):
        terms[3 * scale.group_of[i]] += keep[i]
    window_sums(scale, rule.window * scale.h, terms, scale.spare, sums)
    for g in range(scale.groups):
        gain = sums[3 * g] * (sums[3 * g + 1] + EMPTY) / (sums[3 * g + 2] + EMPTY)
        odds = exp_within(rule.sharpness * gain + rule.log_prior) * (scale.window_mass[g] + 1)
        scale.spare[g] = odds / (1 + odds)
    interpolate(cells, scale, scale.spare, keep)
    for i in range(n):
        keep[i] = min(max(keep[i], 0), 1) if floors[i] <= finer else 0


cdef void mix(double *blend, const double *new, const double *keep, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        blend[i] = keep[i] * blend[i] + (1 - keep[i]) * new[i]


def blend(
    const double[::1] edges, const double[:, ::1] rows, const double[::1] floors, double low,
    double high, double made_up_sd, const double[::1] ladder, const double[::1] fades,
    double adjust, const double[::1] quadrature, tuple blending, double[:, ::1] out,
):
    """Blend the fits at ascending bandwidths, each used in the cells whose floor it reaches.

    `rows` are as mesh.pyx fills them, for at least 16 cells. `low` and `high` are ends or infinite.
    `fades` say how far copies of a row count as one at each bandwidth. The zeroed rows of `out`
    get the fields of a Blend.
    """
    cdef Py_ssize_t n = rows.shape[1], size = n + BLOCK, level, i
    cdef double *work = <double *>calloc(WORK_ROWS * size, sizeof(double))
    if work is NULL:
        raise MemoryError
    cdef double *row[WORK_ROWS]
    for i in range(WORK_ROWS):
        row[i] = work + i * size
    cdef Cells cells = Cells(
        n, &edges[0], row[0], row[1], &rows[0, 0], &rows[1, 0], &rows[2, 0], &rows[3, 0], low, high,
        made_up_sd, 0, &quadrature[0],
    )
    cdef Scale scale = Scale(
        0, 0, <Py_ssize_t *>row[2], <Py_ssize_t *>row[3], row[4], row[5], row[6], row[7], row[8],
        row[9], row[10], row[11], row[12], row[13], row[14],
    )
    cdef Blend result = Blend(&out[0, 0], &out[1, 0], &out[2, 0], &out[3, 0], &out[4, 0])
    cdef Rule rule = Rule(blending[0], blending[1], blending[2], blending[3], blending[4])
    cdef double *fit = row[17]
    cdef double *left_out = row[18]
    cdef double *keep = row[19]
    cdef double *leverages = row[20]
    cdef double *shown = row[21]
    cdef double *own = row[22]
    cdef double *logs = row[23]
    cdef double h, log_h, finer = 0, total = 0
    with nogil:
        for i in range(n):
            cells.widths[i] = edges[i + 1] - edges[i]
            cells.middles[i] = edges[i] + cells.widths[i] / 2
            total += cells.masses[i]
        cells.reach = sqrt(2 * log(total + 1) + 12)  # beyond, all rows weigh under a 400th of one
        for level in range(ladder.shape[0]):
            h, log_h = ladder[level], log(ladder[level] * adjust)
            fit_cells(&cells, &scale, h, &floors[0], h, fit)
            judge(&cells, &scale, &rule, fit, fades[level], left_out, leverages)
            weigh_finer(
                &cells, &scale, &rule, &result, fit, left_out, &floors[0], finer, row[24], keep
            )
            mix(result.judged, fit, keep, n)
            mix(result.left_out, left_out, keep, n)
            if adjust != 1:
                fit_cells(&cells, &scale, h * adjust, &floors[0], h, fit)
            # A cautious choice errs on the wide side, so the fit one rung down is what is shown.
            for i in range(n):
                if floors[i] > finer:
                    shown[i], own[i], logs[i] = fit[i], fit[i] * leverages[i], log_h
            mix(result.heights, shown, keep, n)
            mix(result.own_heights, own, keep, n)
            mix(result.log_bandwidths, logs, keep, n)
            for i in range(n):
                shown[i], own[i], logs[i] = fit[i], fit[i] * leverages[i], log_h
            finer = h
    free(work)
