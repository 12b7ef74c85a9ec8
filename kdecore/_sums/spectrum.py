"""Sums of Gaussians over all pairs of points in a frame, from the power spectrum of a lattice.

A frame gives each axis two ends, between which the kernel wraps round or is reflected. A Fourier
transform sums all the images of the first kind at no cost, and a cosine transform the second.
"""

import math
from collections.abc import Sequence

import numpy as np
lazy import scipy

from kdecore._data.boundary import Boundary
from kdecore._data.points import Points
from kdecore._data.scatter import scatter
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Array, Floats
from kdecore._native.threads import Runner

OVERHANG = SPLINE_ORDER // 2  # nodes beyond each end that a point's spline touches


def frame_axis(
    ends: Boundary, low: float, high: float, reach: float, longest: float = math.inf
) -> Boundary:
    """The shortest frame that acts as these ends do, on points from low to high.

    If that is over `longest`, the frame is cut short, and distant points meet in it by aliasing.
    """
    if ends.periodic:
        turns = max(ends.length // (high - low + reach), math.ceil(ends.length / longest), 1)
        return Boundary(ends.low, ends.low + ends.length / turns, periodic=True)
    near_low, near_high = low - ends.low < reach / 2, ends.high - high < reach / 2
    if near_low and near_high:
        folds = max(math.ceil(ends.length / longest), 1)
        return Boundary(ends.low, ends.low + ends.length / folds)
    if near_low:
        return Boundary(ends.low, min(high + reach / 2, ends.low + longest))
    if near_high:
        return Boundary(max(low - reach / 2, ends.high - longest), ends.high)
    if high - low + reach <= longest:
        return Boundary(low, high + reach, periodic=True)
    start = min(max(low, 0.0), high - longest)  # near 0, where float64 is finest
    return Boundary(start, start + longest, periodic=True)


def fold_into(frame: Sequence[Boundary], points: Points) -> Points:
    """The points, with those outside the frame wrapped or reflected into it."""
    x = points.x
    for axis, (ends, low, high) in enumerate(zip(frame, *points.extent, strict=True)):
        if low < ends.low or high > ends.high:
            x = x.copy() if x is points.x else x
            with np.errstate(over="ignore"):
                x[axis] = ends.fold(x[axis])
    return Points(x, points.weights)


class Spectrum:
    """The pairs of points in a frame, for Gaussians that a lattice of these steps resolves."""

    def __init__(
        self, points: Points, frame: Sequence[Boundary], step: Floats, runner: Runner
    ) -> None:
        self.frame = frame
        lengths = np.array([ends.length for ends in frame])
        needed = np.maximum(np.ceil(lengths / step), 2 * SPLINE_ORDER)
        self.sizes = [scipy.fft.next_fast_len(int(size), real=True) for size in needed]
        origin, steps = np.array([ends.low for ends in frame]), lengths / self.sizes
        shape = [size + SPLINE_ORDER for size in self.sizes]
        # The margin puts each end halfway between two nodes, as the cosine transform needs.
        lattice = scatter(fold_into(frame, points), origin, steps, shape, runner, 0.5)
        for axis, ends in enumerate(frame):
            lattice = _fold_overhang(lattice, axis, ends.periodic)
        self.wrapped = [axis for axis, ends in enumerate(frame) if ends.periodic]
        if reflected := [axis for axis, ends in enumerate(frame) if not ends.periodic]:
            lattice = scipy.fft.dctn(lattice, axes=reflected)
        if self.wrapped:
            transform = scipy.fft.rfftn(lattice, axes=self.wrapped)
            self.power = np.square(transform.real) + np.square(transform.imag)
        else:
            self.power = np.square(lattice)

    def sum(self, functions: Sequence[KernelFunction], h: Sequence[float]) -> float:
        """Over all ordered pairs, a point with itself included."""
        total: Array = self.power
        phase = 1 + 0j  # the transform of an odd function is imaginary
        for axis in reversed(range(len(functions))):
            response = self._response(functions[axis], h[axis], axis)
            if functions[axis].odd:
                response, phase = response.imag, phase * 1j
            total = np.einsum("...i,i", total, response.real)
        return (phase * float(total)).real

    def _response(self, function: KernelFunction, h: float, axis: int) -> Array:
        """The weight of each frequency, by Poisson's formula, less the two splines' smoothing."""
        size, ends = self.sizes[axis], self.frame[axis]
        if not ends.periodic:
            cycles = np.arange(size) / (2 * size)  # a step
            weights = np.where(cycles > 0, 2, 1) / 4  # SciPy's cosine sums are doubled
        elif axis == self.wrapped[-1]:  # a real transform keeps half of its last axis
            cycles = scipy.fft.rfftfreq(size)
            weights = np.where(cycles > 0, 2.0, 1.0)
        else:
            cycles, weights = scipy.fft.fftfreq(size), np.ones(size)
        transform = function.fourier(2 * np.pi * cycles * size * h / ends.length)
        return transform * weights * (h / ends.length) / np.sinc(cycles) ** (2 * SPLINE_ORDER)


def _fold_overhang(lattice: Floats, axis: int, periodic: bool) -> Floats:
    """Add the nodes beyond each end of an axis to those of which they are images."""
    nodes = np.moveaxis(lattice, axis, 0)
    below, inside, above = nodes[:OVERHANG], nodes[OVERHANG:-OVERHANG], nodes[-OVERHANG:]
    inside[:OVERHANG] += above if periodic else below[::-1]
    inside[-OVERHANG:] += below if periodic else above[::-1]
    return np.moveaxis(inside, 0, axis)
