# The numbers of the bandwidth rules that Python uses too, through rules.pyx. Here and in the other
# files of the rules, a constant's value is its name in C.

cdef extern from *:
    const double IQR_OF_NORMAL "1.349"  # in standard deviations
    # 3 * (R(K) / 35)**0.2: times sd * n**-0.2, it is the widest that a best bandwidth can be.
    const double OVERSMOOTHED "1.144"
    const double FLOOR_STEPS "0.6"  # a Gaussian this many rounding steps wide ripples by 0.16%
    const double NARROWEST "1e-14"  # of the scale: float64 resolves no more
    const double MIN_ROUGHNESS "1e-100"  # rounding can take that of flat data to 0 or below
    # The ratio of one trial bandwidth to the next. Distinct roots or minima lie further apart.
    const double STRIDE "1.12"
    # In robust scales: beyond this, a standard deviation is one outlier's alone.
    const double MAX_TINY_SPREAD "30.0"

cdef enum:
    TINY_SAMPLE = 10  # up to here the default is Scott's rule
    SMALL_SAMPLE = 30  # and from here a plug-in
    MIN_HEAP_ROWS = 5  # with fewer, an excess could be chance
    MIN_HEAP_VALUES = 8  # with fewer distinct values the data are discrete, and none stands out
    MAX_STEPS = 4000  # of a search: enough to cross the whole range of float64
    TABLE_RATIO = 4  # of the widest to the narrowest bandwidth that one table of distances serves
    TABLE_STEPS = 4  # in that narrowest bandwidth
    # The widest spans 16 steps, and at 9.5 bandwidths even a 14th derivative is negligible.
    TABLE_LAGS = 152
    FINE_BINS_PER_BANDWIDTH = 64  # to a normal-reference one: enough for one an eighth as wide
