"""Convolution along one axis, by the direct sum or by FFT."""

import math

import numpy as np
lazy import scipy

from kdecore import _native
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

TAP_COST = 0.03  # nanoseconds for one tap at one output
FFT_TAPS = 500  # from about this many taps on, the transform is faster


def correlate(values: Floats, taps: Floats, axis: int, runner: Runner) -> Floats:
    """Slide taps along one axis of a contiguous array, wherever they fit wholly."""
    shape = list(values.shape)
    stride = math.prod(shape[axis + 1 :])
    rows = values.reshape(-1, shape[axis] * stride)
    shape[axis] -= len(taps) - 1
    out = np.empty((len(rows), shape[axis] * stride))

    def by_rows(part: slice) -> None:
        _native.convolution.correlate(rows[part], taps, stride, out[part])

    def along_row(part: slice) -> None:
        _native.convolution.correlate(rows[:, part.start :], taps, stride, out[:, part])

    if len(rows) == 1:
        runner.map(along_row, out.size, TAP_COST * len(taps))
    else:
        runner.map(by_rows, len(rows), TAP_COST * len(taps) * out.shape[1])
    return out.reshape(shape)


def convolve_vectors(signal: Floats, taps: Floats, runner: Runner, method: str = "auto") -> Floats:
    """The full convolution of two contiguous vectors."""
    if len(taps) > len(signal):
        signal, taps = taps, signal
    size = len(signal) + len(taps) - 1
    if method == "direct" or (method == "auto" and len(taps) < FFT_TAPS):
        padded = np.zeros(size + len(taps) - 1)
        padded[len(taps) - 1 : size] = signal
        return correlate(padded, taps[::-1].copy(), 0, runner)
    return _circular(signal[None], taps, size)[0, :size]


def correlate_by_fft(values: Floats, taps: Floats, axis: int) -> Floats:
    """As `correlate`. The outputs that the transform wraps round are those that are dropped."""
    rows = np.moveaxis(values, axis, -1)
    length = rows.shape[-1]
    out = _circular(np.ascontiguousarray(rows).reshape(-1, length), taps[::-1].copy(), length)
    out = out[:, len(taps) - 1 : length].reshape(*rows.shape[:-1], -1)
    return np.ascontiguousarray(np.moveaxis(out, -1, axis))


def _circular(signals: Floats, taps: Floats, length: int) -> Floats:
    """Convolve each row with the taps, on a circle of at least this length."""
    rows = np.empty((len(signals) + 1, scipy.fft.next_fast_len(length, real=True)))
    _native.convolution.pad(signals, taps, rows)
    spectra = np.ascontiguousarray(scipy.fft.rfft(rows))
    _native.convolution.multiply_spectra(spectra.view(float))
    return scipy.fft.irfft(spectra[:-1], rows.shape[1])
