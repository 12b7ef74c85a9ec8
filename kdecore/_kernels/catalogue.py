"""The kernels and their constants."""

import math
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from numpy.polynomial import polynomial as poly
from numpy.typing import ArrayLike

from kdecore._input.checks import check_choice
from kdecore._kernels.functions import NORMAL, KernelFunction, PiecewisePolynomial, fit_piece
from kdecore._native.arrays import Floats


def _sine(power: int, degree: int) -> Floats:
    """sin(pi * v / 2)**power, with its zero at v = 0 kept exact.

    The degrees that the catalogue asks for take the fit to about rounding error.
    """
    ratio = fit_piece(lambda v: (np.pi / 2 * np.sinc(v / 2)) ** power, degree)
    return np.concatenate([np.zeros(power), ratio])


KernelName = Literal[
    "gaussian",
    "uniform",
    "triangular",
    "epanechnikov",
    "biweight",
    "triweight",
    "tricube",
    "cosine",
    "raised_cosine",
]
# Compact kernels are polynomials in v = 1 - |u|: 1 - u**2 is 2v - v**2.
_FUNCTIONS = {
    "gaussian": lambda: NORMAL,
    "uniform": lambda: PiecewisePolynomial([[1 / 2]]),
    "triangular": lambda: PiecewisePolynomial([[0, 1]]),
    "epanechnikov": lambda: PiecewisePolynomial([3 / 4 * np.array([0, 2, -1])]),
    "biweight": lambda: PiecewisePolynomial([15 / 16 * poly.polypow([0, 2, -1], 2)]),
    "triweight": lambda: PiecewisePolynomial([35 / 32 * poly.polypow([0, 2, -1], 3)]),
    "tricube": lambda: PiecewisePolynomial([70 / 81 * poly.polypow([0, 3, -3, 1], 3)]),
    "cosine": lambda: PiecewisePolynomial([np.pi / 4 * _sine(1, 12)]),
    "raised_cosine": lambda: PiecewisePolynomial([_sine(2, 14)]),
}


def normal_roughness(k: int) -> float:
    """The integral of the squared k-th derivative of the standard normal density."""
    return math.perm(2 * k, k) / (2 ** (2 * k + 1) * math.sqrt(math.pi))


class KernelConstants:
    """A kernel's functions and integrals, worked out once and shared by equal kernels."""

    def __init__(self, name: str, order: int) -> None:
        self.name, self.order = name, order
        self.function: KernelFunction = _FUNCTIONS[name]()
        if order > 2:
            # Multiply by the even polynomial that cancels the moments below `order`.
            powers = range(0, order, 2)
            moments = [[self.function.moment(j + k) for j in powers] for k in powers]
            factor = np.zeros(order - 1)
            factor[::2] = np.linalg.solve(moments, np.eye(len(powers))[0])
            self.function = self.function.times(factor)

    @cached_property
    def convolved(self) -> KernelFunction:
        return self.function.self_convolution()

    @cached_property
    def smoothness(self) -> float:
        """The highest derivative that is a function: the one before it has no jump."""
        order, function = 0, self.function
        while isinstance(function, PiecewisePolynomial):
            if any(function.jumps()):
                return order
            order, function = order + 1, function.slope
        return math.inf

    @cached_property
    def convolved_second_derivative(self) -> KernelFunction | None:
        """The self-convolution of a compact kernel's second derivative, if it has one."""
        if not self.function.is_compact or self.smoothness < 2:
            return None
        return self.function.derivative(2).self_convolution()

    @cached_property
    def debiased(self) -> KernelFunction:
        """The kernel less an estimate of its leading bias, at the same bandwidth.

        That is Calonico, Cattaneo and Farrell's (2018), with the triweight's second derivative
        for a compact kernel. For a Gaussian it equals the next order, which higher orders take.
        """
        if self.order > 2 or not self.function.is_compact:
            return _shared_constants(self.name, self.order + 2).function
        second_derivative = _shared_constants("triweight", 2).function.derivative(2)
        return self.function.plus(-self.leading_moment / 2, second_derivative)

    @cached_property
    def leading_moment(self) -> float:
        return self.function.moment(self.order)

    @cached_property
    def roughness(self) -> float:
        return self.convolved.centre

    @cached_property
    def amise_constant(self) -> float:
        """c such that (c / (n * R(f^(order))))**(1 / (2 * order + 1)) is the best bandwidth."""
        order = self.order
        return math.factorial(order) ** 2 * self.roughness / (2 * order * self.leading_moment**2)


_shared_constants = cache(KernelConstants)


class Kernel:
    """A smoothing kernel K(u), with its constants.

    Parameters
    ----------
    name
        "gaussian", or one of these on [-1, 1]: "uniform", "triangular", "epanechnikov", "biweight",
        "triweight", "tricube", "cosine" (R's optcosine), "raised_cosine" (R's cosine).
    order
        The order of the first non-zero moment: 2, 4 or 6. Higher orders have less bias and can be
        negative.

    Raises
    ------
    ValueError
        If the name or the order is not one of those.

    Examples
    --------
    >>> kernel = Kernel("epanechnikov")
    >>> kernel([0, 0.5, 2])
    array([0.75  , 0.5625, 0.    ])
    >>> round(kernel.mu2, 12), round(kernel.roughness, 12)
    (0.2, 0.6)
    """

    __slots__ = ("_constants", "_name")

    def __init__(self, name: KernelName = "gaussian", order: int = 2) -> None:
        self._name = check_choice("kernel", name, _FUNCTIONS)
        if order not in (2, 4, 6):
            raise ValueError(f"order is {order!r}. Use 2, 4 or 6.")
        self._constants = _shared_constants(self._name, int(order))

    @property
    def name(self) -> str:
        """The kernel's name."""
        return self._name

    @property
    def order(self) -> int:
        """The first non-zero moment's order."""
        return self._constants.order

    @property
    def support(self) -> float:
        """The largest |u| at which the kernel is not zero: 1 or infinity."""
        return float(self._constants.function.support_radius)

    @property
    def leading_moment(self) -> float:
        """The integral of u**order * K(u)."""
        return self._constants.leading_moment

    @property
    def mu2(self) -> float:
        """The integral of u**2 * K(u), which is 0 for orders 4 and 6."""
        return self.leading_moment if self.order == 2 else 0.0

    @property
    def std(self) -> float:
        """The square root of `mu2`. R's `bw` is the bandwidth times this."""
        return math.sqrt(self.mu2)

    @property
    def roughness(self) -> float:
        """The integral of K(u)**2."""
        return self._constants.roughness

    @property
    def efficiency(self) -> float:
        """The share of the data with which Epanechnikov's kernel of this order does as well."""

        def loss(kernel: Kernel) -> float:
            return abs(kernel.leading_moment) ** (1 / kernel.order) * kernel.roughness

        return loss(Kernel("epanechnikov", self.order)) / loss(self)

    @property
    def normal_reference(self) -> float:
        """c such that c * sd * n**(-1 / (2 * order + 1)) is the best bandwidth for normal data."""
        order = self.order
        return (self._constants.amise_constant / normal_roughness(order)) ** (1 / (2 * order + 1))

    def __call__(self, u: ArrayLike) -> Floats:
        """Evaluate the kernel.

        Parameters
        ----------
        u
            Distances in bandwidths, of any shape.

        Returns
        -------
        ndarray
            K(u), in the shape of u.
        """
        return _evaluate(self._constants.function, u)

    def self_convolution(self, u: ArrayLike) -> Floats:
        """Evaluate the kernel convolved with itself.

        Parameters
        ----------
        u
            Distances in bandwidths, of any shape.

        Returns
        -------
        ndarray
            The integral of K(t) * K(u - t) over t, in the shape of u.
        """
        return _evaluate(self._constants.convolved, u)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return Kernel, (self.name, self.order)

    def __repr__(self) -> str:
        return f"Kernel({self.name!r}, order={self.order})"


def _evaluate(function: KernelFunction, u: ArrayLike) -> Floats:
    at = np.asarray(u, dtype=float)
    return np.where(np.isnan(at), np.nan, function(at))[()]


_named = cache(Kernel)


def as_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, str):
        return _named(kernel)
    return kernel if isinstance(kernel, Kernel) else Kernel(kernel)


def constants_of(kernel: Kernel) -> KernelConstants:
    """The functions behind a kernel, for the rest of the package."""
    return kernel._constants
