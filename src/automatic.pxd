# The default bandwidth of one column, for a Gaussian kernel: the best for squared error, unless
# that is clearly too narrow for absolute error. Lengths are in the data's units.

from libc.math cimport pow

from column cimport Column
from constants cimport MAX_TINY_SPREAD, SMALL_SAMPLE, TINY_SAMPLE
from dispersion cimport ramp
from ladder cimport BestWidths, least_absolute_error
from plugins cimport best_bandwidth, improved_sheather_jones, sheather_jones, two_stage_roughness

# Each is a share of the two-stage plug-in's bandwidth.
cdef extern from *:
    const double PLAIN_DETAIL "0.8"  # anything narrower needs evidence
    const double FIRST_SEARCH "0.0625"  # a plug-in with no root above it has met a pole or clusters
    const double DETAIL_IN_REPEATS "0.7"  # the least when rows repeat: their n is then only rough

cdef enum Basis:  # in the order of BASES, in _stats/bandwidth/automatic.py
    SJ
    ISJ
    SJ_WIDENED
    ISJ_WIDENED
    ABSOLUTE_ERROR


cdef struct Facts:
    double scale  # min(sd, IQR / 1.349) exactly, in the column's unit
    double sd
    double floor  # the narrowest bandwidth that shows no heaps, steps or bursts
    double resolved  # the narrowest at which a sketch keeps its tolerance
    double dispersion  # that n has been divided by


cdef struct Choice:
    double h
    Basis basis
    double scott_share  # of Scott's rule, in the geometric mean that h is


cdef inline int smaller_plugin(
    Column *column, double scale, double lowest, Choice *choice
) except -1 nogil:
    """sj is steadier on small samples, and isj sees finer detail. No root counts as `lowest`."""
    cdef double floor = lowest / column.unit
    cdef double sj = sheather_jones(column, scale, floor) * column.unit or lowest
    cdef double isj = improved_sheather_jones(column, scale, floor) * column.unit or lowest
    choice.h, choice.basis = min(sj, isj), SJ if sj < isj else ISJ
    return 0


cdef inline int checked_plugin(Column *column, Facts facts, Choice *choice) except -1 nogil:
    cdef double second = two_stage_roughness(column, 2, facts.scale)
    cdef double direct = min(best_bandwidth(column.n, second) * column.unit, column.flat)
    cdef double floor = max(facts.floor, DETAIL_IN_REPEATS * direct * (1 - 1 / facts.dispersion))
    cdef double lowest = max(floor, FIRST_SEARCH * direct)
    cdef BestWidths widths
    smaller_plugin(column, facts.scale, lowest, choice)
    if choice.h >= PLAIN_DETAIL * direct:
        return 0
    least_absolute_error(column, 2 * direct, choice.h, max(floor, facts.resolved), &widths)
    if choice.h <= lowest and widths.best < lowest:  # clusters, or a pole
        lowest = widths.narrowest
        smaller_plugin(column, facts.scale, lowest, choice)
    if choice.h <= lowest and lowest > facts.floor:  # squared error would go narrower without end
        choice.h, choice.basis = widths.best, ABSOLUTE_ERROR
    elif choice.h < widths.narrowest:
        choice.h, choice.basis = widths.narrowest, SJ_WIDENED if choice.basis == SJ else ISJ_WIDENED
    return 0


cdef inline int choose_default(Column *column, Facts facts, Choice *choice) except -1 nogil:
    cdef double scott = min(facts.sd, MAX_TINY_SPREAD * column.unit) * pow(column.n, -0.2)
    cdef double share = 1 - ramp(column.n, <int>TINY_SAMPLE, <int>SMALL_SAMPLE)
    choice[0] = Choice(scott, SJ, share)
    if share < 1:
        checked_plugin(column, facts, choice)
        choice.h *= pow(scott / choice.h, share)
    choice.h = max(choice.h, facts.floor)
    return 0
