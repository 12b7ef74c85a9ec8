# The direct sum of a convolution.

from vectors cimport LANES, ZERO, load, store, vector

cdef enum:
    HELD = 4  # vectors of output kept in registers while the taps go by


cdef inline void slide_taps(
    const double *signal, const double *taps, Py_ssize_t count, Py_ssize_t stride, double *out,
    Py_ssize_t n,
) noexcept nogil:
    """out[i] is the sum over k of taps[k] * signal[i + k * stride], for i below n."""
    cdef vector held[HELD]
    cdef const double *source
    cdef Py_ssize_t i = 0, j, k, width = <Py_ssize_t>HELD * LANES
    cdef double value
    if n < width:
        for i in range(n):
            value = 0
            for k in range(count):
                value += taps[k] * signal[i + k * stride]
            out[i] = value
        return
    while i < n:
        i = min(i, n - width)  # the last block overlaps the one before
        for j in range(HELD):
            held[j] = ZERO
        for k in range(count):
            source = signal + i + k * stride
            for j in range(HELD):
                held[j] = held[j] + taps[k] * load(source + j * LANES)
        for j in range(HELD):
            store(out + i + j * LANES, held[j])
        i += width
