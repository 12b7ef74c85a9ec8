"""The functions that get summed over data, and their calculus.

Two forms cover every kernel with its derivatives, integral and self-convolution: a polynomial
times a Gaussian, and polynomial pieces on a bounded support.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, hermite_e, legendre
from numpy.polynomial import polynomial as poly
from numpy.typing import ArrayLike

from kdecore import _native
from kdecore._native.arrays import Array, Floats

ROOT_2PI = math.sqrt(2 * math.pi)
MAX_TERMS = 32  # of a piece: the sweep's limit
GAUSSIAN_REACH = 11.0  # standard deviations at which it and its derivatives are below rounding
BELOW, ABOVE = 1, -1  # the `side` of a distribution function, and of a survival function
NOISE = 1e-9  # of the peak: a smaller dip or jump is taken for rounding in the coefficients
_ORIGIN = np.zeros(1)


class KernelFunction(ABC):
    """An even or odd function of u, or the share of an even one's mass on one `side` of u.

    With `side` +1 it is the distribution function, with -1 the survival function, and the
    polynomials describe the mass beyond |u|.
    """

    pieces = 0  # the number of polynomials of a compact function
    width = 1.0  # the polynomials see u / width
    is_compact = False
    support_radius = math.inf

    def __init__(self, polynomials: Sequence[ArrayLike], odd: bool = False, side: int = 0) -> None:
        self.polynomials = np.array(polynomials, dtype=float)
        self.odd, self.side = odd, side

    @cached_property
    def height(self) -> float:
        """A constant factor that `packed` leaves to the caller."""
        return 1.0

    @property
    def reach(self) -> float:
        """The distance, in bandwidths, past which it is 0 or lost in rounding."""
        return self.support_radius if self.is_compact else GAUSSIAN_REACH * self.width

    @cached_property
    def packed(self) -> Floats:
        """The row that src/shapes.pxd reads."""
        terms = self.polynomials.shape[1] if self.height == 1 else 0
        header = [self.pieces, terms, self.odd, self.side]
        return np.concatenate([header, self.polynomials.ravel()])

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds for one value, as a factor of a product, by its number of terms."""
        erfc = 10 if self.side and not self.is_compact else 0
        return 0.06 + erfc + 0.1 * self.packed[1]

    def table(self, at: Floats, x: Floats, h: float) -> Floats:
        """The matrix of values at (at[k] - x[j]) / h, for contiguous vectors."""
        out = np.empty((len(at), len(x)))
        _native.direct.tabulate(self.packed, x, h * self.width, at, out)
        return out if self.height == 1 else np.multiply(out, self.height, out=out)

    def __call__(self, u: ArrayLike) -> Floats:
        u = np.asarray(u, dtype=float)
        return self.table(_ORIGIN, -u.ravel(), 1.0).reshape(u.shape)

    @cached_property
    def _samples(self) -> Floats:
        """Values out to where even a Gaussian's derivatives have passed their last extremum."""
        return self(np.linspace(0, min(self.support_radius, 8 * self.width), 257))

    @cached_property
    def centre(self) -> float:
        """The value at 0."""
        return float(self(0.0))

    @cached_property
    def peak(self) -> float:
        """About the largest absolute value."""
        return float(np.abs(self._samples).max())

    @cached_property
    def signed(self) -> bool:
        """Whether it takes negative values."""
        if self.side:
            return self.slope.times([self.side]).signed
        return self.odd or bool(self._samples.min() < -NOISE * self.peak)

    @cached_property
    def slope_jumps(self) -> list[tuple[float, float]]:
        """The `jumps` of a compact function, and of its derivatives up to the third."""
        derivatives = map(self.derivative, range(min(4, self.polynomials.shape[1])))
        return [f.jumps() for f in derivatives if isinstance(f, PiecewisePolynomial)]

    @cached_property
    def breaks(self) -> Floats:
        """Where a compact function is not a single polynomial, to its third derivative."""
        knots = np.arange(-self.pieces, self.pieces + 1.0)
        is_smooth_at_zero = not any(at_zero for at_zero, _ in self.slope_jumps)
        return knots[knots != 0] if is_smooth_at_zero and self.pieces == 1 else knots

    @cached_property
    def slope(self) -> KernelFunction:
        """The derivative, between knots."""
        return self._differentiate()

    def derivative(self, order: int) -> KernelFunction:
        function = self
        for _ in range(order):
            function = function.slope
        return function

    def steepness(self, order: int) -> float:
        """The peak of a derivative over the function's own: it scales errors of that order."""
        return self.derivative(order).peak / self.peak

    def moment(self, power: int) -> float:
        """The integral of u**power times an even function, for an even power."""
        return self.inner(lambda u: u**power)

    def inner(self, function: Callable[[Floats], Floats]) -> float:
        """The integral of an even function times an even function.

        A Gaussian is cut at 13 standard deviations, which leaves room past its reach for a moment.
        """
        ends = np.arange(self.pieces + 1.0) if self.is_compact else np.arange(14) * self.width
        return 2 * _integrate(lambda u: function(u) * self(u), ends)

    @cached_property
    def below(self) -> KernelFunction:
        """The integral up to u, of a function of mass 1."""
        return self._cumulative(BELOW)

    @cached_property
    def above(self) -> KernelFunction:
        """The integral from u on, of a function of mass 1."""
        return self._cumulative(ABOVE)

    @abstractmethod
    def _differentiate(self) -> KernelFunction: ...

    @abstractmethod
    def _cumulative(self, side: int) -> KernelFunction: ...

    @abstractmethod
    def times(self, coefficients: ArrayLike) -> KernelFunction:
        """The product with a polynomial in |u|."""

    def times_power(self, power: int) -> KernelFunction:
        """The product of an even function with u**power."""
        product, odd = self.times([0] * power + [1]).polynomials[0], power % 2 == 1
        if self.is_compact:
            return PiecewisePolynomial([product], odd)
        return GaussPolynomial(product, odd)

    @abstractmethod
    def self_convolution(self) -> KernelFunction: ...

    def fourier(self, frequencies: Floats) -> Array:
        """The integral of the function times exp(-i w u), at each w. Only Gaussians have one."""
        raise NotImplementedError

    def plus(self, factor: float, other: KernelFunction) -> KernelFunction:
        """The sum with a multiple of another even function of the same form, in one piece."""
        total = poly.polyadd(self.polynomials[0], factor * other.polynomials[0])
        return PiecewisePolynomial([total]) if self.is_compact else GaussPolynomial(total)


class GaussPolynomial(KernelFunction):
    """P(|z|) * exp(-z**2 / 2) with z = u / width."""

    def __init__(
        self, coefficients: ArrayLike, odd: bool = False, side: int = 0, width: float = 1.0
    ) -> None:
        super().__init__([coefficients], odd, side)
        self.width = width

    @cached_property
    def height(self) -> float:
        is_plain_gaussian = self.polynomials.size == 1 and not self.side
        return float(self.polynomials[0, 0]) if is_plain_gaussian else 1.0

    @cached_property
    def _hermite(self) -> Array:
        """P as a series of Hermite polynomials He_k."""
        return hermite_e.poly2herme(self.polynomials[0])

    def _differentiate(self) -> KernelFunction:
        p = self.polynomials[0]
        slope: Array = poly.polysub(poly.polyder(p), poly.polymulx(p))
        if self.side:
            slope = self.side * poly.polysub([1 / ROOT_2PI], slope)
        return GaussPolynomial(slope / self.width, not (self.odd or self.side), width=self.width)

    def _cumulative(self, side: int) -> KernelFunction:
        # He_k * phi integrates to -He_(k-1) * phi. The compiled loop adds k = 0, which is erfc.
        return GaussPolynomial(hermite_e.herme2poly(np.append(self._hermite[1:], 0)), side=side)

    def times(self, coefficients: ArrayLike) -> KernelFunction:
        return GaussPolynomial(np.convolve(self.polynomials[0], np.asarray(coefficients)))

    def self_convolution(self) -> KernelFunction:
        # He_k * phi is a k-th derivative, and orders of derivatives add under convolution.
        product = np.convolve(self._hermite, self._hermite) * ROOT_2PI
        product *= 2 ** (-(np.arange(len(product)) + 1) / 2)
        return GaussPolynomial(hermite_e.herme2poly(product), width=math.sqrt(2))

    def fourier(self, frequencies: Floats) -> Array:
        # He_k * phi is (-1)**k times the k-th derivative of phi.
        w = frequencies * self.width
        return self.width * ROOT_2PI * poly.polyval(-1j * w, self._hermite) * np.exp(-w * w / 2)


class PiecewisePolynomial(KernelFunction):
    """P_k(k + 1 - |u|) for k < |u| <= k + 1, and 0 past the last piece."""

    is_compact = True

    def __init__(self, polynomials: Sequence[ArrayLike], odd: bool = False, side: int = 0) -> None:
        super().__init__(polynomials, odd, side)
        self.support_radius = self.pieces = len(polynomials)

    def _differentiate(self) -> KernelFunction:
        sign = self.side if self.side else -1  # the polynomials' argument falls as |u| rises
        slopes = list(sign * poly.polyder(self.polynomials, axis=1))
        return PiecewisePolynomial(slopes, not (self.odd or self.side))

    @cached_property
    def tail(self) -> PiecewisePolynomial:
        """The integral from |u| to the end of the support."""
        integrals = poly.polyint(self.polynomials, axis=1)
        masses = integrals.sum(axis=1)
        integrals[:-1, 0] = np.cumsum(masses[::-1])[::-1][1:]
        return PiecewisePolynomial(list(integrals))

    def _cumulative(self, side: int) -> KernelFunction:
        return PiecewisePolynomial(list(self.tail.polynomials), side=side)

    def times(self, coefficients: ArrayLike) -> KernelFunction:
        factor = Polynomial(np.asarray(coefficients))(Polynomial([1, -1])).coef
        return PiecewisePolynomial([np.convolve(self.polynomials[0], factor)])

    def self_convolution(self) -> KernelFunction:
        def overlap(shift: float) -> float:
            knots = np.unique(np.clip([shift - 1, 0, shift, 1], shift - 1, 1))
            return _integrate(lambda u: self(u) * self(shift - u), knots)

        # Two dozen terms take any of these smooth pieces to rounding error.
        degree = min(2 * self.polynomials.shape[1] - 1, 23)
        overlaps = np.vectorize(overlap)
        inner = fit_piece(lambda v: overlaps(1 - v), degree)
        return PiecewisePolynomial([inner, fit_piece(lambda v: overlaps(2 - v), degree)])

    def jumps(self) -> tuple[float, float]:
        """The size of the discontinuity at 0, and at the edge, of a one-piece function."""
        centre = 2 * abs(self.polynomials[0].sum()) if self.odd else 0.0
        edge = abs(self.polynomials[0, 0])
        noise = NOISE * self.peak
        return centre if centre > noise else 0.0, edge if edge > noise else 0.0


def fit_piece(function: Callable[[Floats], Floats], degree: int) -> Floats:
    """Coefficients of the polynomial that matches a smooth function on [0, 1]."""
    fitted = Chebyshev.interpolate(function, degree, domain=[0, 1]).convert(kind=Polynomial).coef
    return np.pad(fitted, (0, degree + 1 - len(fitted)))


_NODES, _WEIGHTS = legendre.leggauss(24)  # exact up to degree 47


def _integrate(function: Callable[[Floats], Floats], knots: Floats) -> float:
    """Gauss-Legendre quadrature of a function that is smooth between the knots."""
    half = np.diff(knots)[:, None] / 2
    return float((function(knots[:-1, None] + half * (_NODES + 1)) * half * _WEIGHTS).sum())


NORMAL = GaussPolynomial([1 / ROOT_2PI])
