"""Convolution: the direct sum, and the steps around a Fourier transform."""

from taps cimport slide_taps


def correlate(
    const double[:, ::1] signal, const double[::1] taps, Py_ssize_t stride, double[:, ::1] out
):
    """out[r, i] is the sum over k of taps[k] * signal[r, i + k * stride]."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(out.shape[0] if out.shape[1] else 0):
            slide_taps(&signal[row, 0], &taps[0], taps.shape[0], stride, &out[row, 0], out.shape[1])


def pad(const double[:, ::1] signals, const double[::1] taps, double[:, ::1] out):
    """Lay the signals, and then the taps, in zero-padded rows, for one transform of them all."""
    cdef Py_ssize_t row, i, last = signals.shape[0]
    with nogil:
        for row in range(last):
            for i in range(out.shape[1]):
                out[row, i] = signals[row, i] if i < signals.shape[1] else 0
        for i in range(out.shape[1]):
            out[last, i] = taps[i] if i < taps.shape[0] else 0


def multiply_spectra(double[:, ::1] spectra):
    """Multiply the other rows by the last, all being pairs of real and imaginary parts."""
    cdef Py_ssize_t row, i, last = spectra.shape[0] - 1
    cdef double a, b, c, d
    with nogil:
        for row in range(last):
            for i in range(spectra.shape[1] // 2):
                a, b = spectra[row, 2 * i], spectra[row, 2 * i + 1]
                c, d = spectra[last, 2 * i], spectra[last, 2 * i + 1]
                spectra[row, 2 * i], spectra[row, 2 * i + 1] = a * c - b * d, a * d + b * c
