"""Means over all pairs of rows in several dimensions, from the power spectrum of a lattice."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from kdecore._engine._lattice import Box, Spacing
from kdecore._engine._pairs import exact_sum
from kdecore._engine._planner import KernelMean
from kdecore._engine._summary import Summary
from kdecore._engine._walls import pair_sets
from kdecore._sample import Sample
from kdecore._shapes import Shape
from kdecore._types import Array, Floats
from kdecore.core._points import Points
from kdecore.core._splines import WIDTH, spread

FEW_ROWS = {2: 400, 3: 2500}  # up to here, by dimension, every pair is as quick as a lattice
# One spectrum serves bandwidths from the first of these times its own to the second.
BAND = (0.6, 1.6)
STEPS = 1.75  # to the narrowest of them: a sixth derivative's sum is then within 1e-4
REACH = 7.0  # bandwidths at which that derivative is 1e-7 of its peak
MOST_NODES = 2**22


class JointPairs:
    """Weighted means over pairs of a product of shape(difference / h) / h, with h in `units`."""

    def __init__(self, summary: Summary, units: Floats, method: str) -> None:
        self.summary, self.units, self.n = summary, units, summary.size
        few = not summary.sketched and summary.sample.rows <= FEW_ROWS.get(summary.d, math.inf)
        self._exact = method == "direct" or few
        self._bands: list[tuple[Floats, list[tuple[float, _Spectrum]]]] = []

    def mean(self, shapes: Sequence[Shape], h: Floats) -> float:
        """Over all pairs, a row with itself included."""
        widths = h * self.units
        if self._exact:
            total = exact_sum(self.summary.at_scale(widths), shapes, widths.tolist())
        else:
            spectra = self._spectra(widths * shapes[0].width)
            total = sum(factor * spectrum.sum(shapes, widths) for factor, spectrum in spectra)
        return total / self.summary.total**2 / float(h.prod())

    def mean_off_diagonal(self, shapes: Sequence[Shape], h: Floats) -> float:
        own = math.prod(shape.centre for shape in shapes) / float(h.prod()) / self.n
        return (self.mean(shapes, h) - own) / (1 - 1 / self.n)

    def _spectra(self, h: Floats) -> list[tuple[float, _Spectrum]]:
        for middle, spectra in self._bands:
            if (h >= BAND[0] * middle).all() and (h <= BAND[1] * middle).all():
                return spectra
        step, reach = h * BAND[0] / STEPS, h * BAND[1] * REACH
        sets = pair_sets(self.summary.at_scale(2 * h).rows, self.summary.walls, reach.tolist())
        spectra = [
            (factor, _Spectrum(points, step, reach, self.summary)) for factor, points in sets
        ]
        self._bands = [*self._bands[-3:], (h, spectra)]
        return spectra


class _Spectrum:
    """The pairs inside a box that holds most points. The planner sums those with any other."""

    def __init__(self, points: Points, step: Floats, reach: Floats, summary: Summary) -> None:
        self.step = step
        self.power: Floats | None = None
        self.rest: Summary | None = None
        spacing, whole = Spacing(step, WIDTH + 1), Box(*points.extent)
        padding = math.ceil(reach.item(0) / step.item(0))  # keeps the transform from wrapping round
        box = Spacing(step, WIDTH + 1 + padding).place(whole, points.x, MOST_NODES)
        self.outside = partners = points
        if box is not None:
            shape = spacing.shape(box)
            inside = box.holds(points.x) if box != whole else None
            held = points if inside is None else points.where(inside)
            lattice = spread(held, np.array(box.low), step, shape, summary.runner)
            self.sizes = [fft.next_fast_len(size + padding, real=True) for size in shape]
            spectrum = fft.rfftn(lattice, self.sizes)
            self.power = np.square(spectrum.real) + np.square(spectrum.imag)
            self.power[..., 1 : (self.sizes[-1] + 1) // 2] *= 2  # for the half left out
            if inside is None or held.n == points.n:
                return
            self.outside = points.where(~inside)
            rim = held.where(~box.widen((-reach).tolist()).holds(held.x))
            # A pair with one point inside is met from only one of its ends, so counts twice.
            partners = Points.join([self.outside, Points(rim.x, 2 * rim.masses)])
        sample = Sample(partners.x, summary.sample.axes, partners.weights)
        sample.runner, sample.total = summary.runner, 1.0  # so that means are sums
        self.rest = Summary(sample)

    def sum(self, shapes: Sequence[Shape], h: Floats) -> float:
        total = 0.0
        if self.power is not None:
            part: Array = self.power
            factor = 1.0 + 0j
            for axis in range(len(shapes) - 1, -1, -1):
                response = self._response(shapes[axis], h[axis], axis)[: part.shape[-1]]
                part = np.einsum("...i,i", part, response)
                factor *= 1j if shapes[axis].odd else 1
            total = (factor * float(part)).real / math.prod(self.sizes)
        if self.rest is not None:
            sums = KernelMean(self.rest, shapes, h.tolist(), [0] * len(h), "auto", 1e-6)
            total += float(np.einsum("i,i", sums.at(self.outside.x), self.outside.masses))
        return total

    def _response(self, shape: Shape, h: float, axis: int) -> Floats:
        """The shape's transform, over i if it is odd, with the two splines' blur taken out."""
        frequencies = fft.fftfreq(self.sizes[axis])
        transform = fft.fft(shape(frequencies * (self.sizes[axis] * self.step[axis] / h)))
        return (transform.imag if shape.odd else transform.real) / np.sinc(frequencies) ** (
            2 * WIDTH
        )
