"""The textbook estimate, a mean of kernels, and what any estimate that is built on one adds."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.domain import WHOLE_LINE, Domain, confine
from kdecore._data.points import Points
from kdecore._data.rows import in_memory
from kdecore._density.density import Density, Features
from kdecore._density.draws import kernel_noise, weighted_choice
from kdecore._density.features import KernelFeatures
from kdecore._density.moments import integrate_moments
from kdecore._input.axes import column_label, strided_subsample
from kdecore._input.sample import Sample
from kdecore._kernels.catalogue import Kernel, constants_of
from kdecore._kernels.functions import ABOVE, BELOW, KernelFunction
from kdecore._kernels.tolerance import MIN_TOL
from kdecore._native.arrays import EVERY_ROW, Floats, RowIndex
from kdecore._sums.kernel_sum import KernelSum
from kdecore._sums.leave_out import log_left_out
from kdecore._sums.near_sums import LeftOut
from kdecore._sums.problem import Method
lazy from kdecore._density.adaptive import AdaptiveFit

MAX_DERIVATIVE_ORDER = 6  # each order needs ten times the accuracy, and this reaches MIN_TOL
MIN_CONDITIONAL_WEIGHT = 1e-150  # of the heaviest row's: a lighter one's square would underflow
MIN_LOG_SCALE = -600  # floats end near exp(-708), which leaves room for a small sum as a factor


class SumSettings(NamedTuple):
    """How an estimate's sums are made. `relative` keeps even its far tails within `tol`."""

    kernel: Kernel
    method: Method = "auto"
    tol: float = 1e-6
    relative: bool = False


class KernelEstimate(Density):
    """A kernel density or an adaptive one, or either seen through a change of variables.

    `data`, `h` and `matrix` are on the scale of any transform. With the domains, the settings and
    any `adaptive` fit, they are all that it takes to make the estimate again.
    """

    data: Dataset
    settings: SumSettings
    h: list[float]  # under a matrix, the kernel's standard deviation along each column
    matrix: Floats | None = None
    adaptive: AdaptiveFit | None = None

    @abstractmethod
    def marginal(self, axes: Sequence[int]) -> KernelEstimate: ...

    @abstractmethod
    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        """At these rows of the data, the log density of the others."""

    def local_bandwidth(self, x: Floats) -> Floats:
        """Along each axis, as (d, m), on the scale of any transform."""
        return np.where(np.isnan(x).any(axis=0), np.nan, np.array(self.h)[:, None])

    # Of a fixed bandwidth

    @property
    def kernel_scale(self) -> KernelDensity:
        """The estimate on the scale where its kernel is a plain product."""
        raise NotImplementedError

    def pull_back(self, x: Floats) -> tuple[Floats, LogJacobian]:
        """Points on that scale, and what `per_unit` needs to bring values back from it."""
        raise NotImplementedError

    # Of several columns

    def conditional(self, given: dict[int, float]) -> KernelEstimate:
        """The estimate of the other columns where these have given values."""
        raise NotImplementedError

    # Of one column

    def moments_through(self, domain: Domain) -> tuple[float, float]:
        """The mean and the variance of the values of which these are the transforms."""
        return integrate_moments(self.data, self.kernel_scale.function, self.h[0], domain)

    def on_data_scale(self, points: Points, size: int) -> Floats:
        """From `size` to twice as many of the data's points, or all, with any transform undone."""
        some = strided_subsample(points.x, size)
        return np.array([domain.inverse(y) for domain, y in zip(self.domains, some, strict=True)])


LogJacobian = Floats | float | None  # minus infinity outside the domain; None stands for 0


def per_unit(values: Floats, log_jacobian: LogJacobian) -> Floats:
    """Turn values per unit of the kernel's scale into values per unit of the data's, in place."""
    if log_jacobian is not None:
        with np.errstate(invalid="ignore", over="ignore"):
            np.multiply(values, np.exp(log_jacobian), out=values, where=values != 0)
        if isinstance(log_jacobian, np.ndarray):
            values[..., log_jacobian == -np.inf] = 0
    return values


class KernelDensity(KernelEstimate):
    """The mean over the data of a product of kernels, on the whole space."""

    def __init__(self, data: Dataset, settings: SumSettings, h: list[float]) -> None:
        self.function = constants_of(settings.kernel).function
        self.data = data.resolve(self.function, h, settings.tol)
        self.settings, self.h, self.tol, self.runner = settings, h, settings.tol, data.runner
        self.domains, self.signed = (WHOLE_LINE,) * data.d, self.function.signed
        self._sums: dict[Hashable, KernelSum] = {}

    def with_data(self, data: Dataset, h: list[float]) -> KernelDensity:
        """An estimate with the same settings."""
        return KernelDensity(data, self.settings, h)

    def mean_of(
        self,
        functions: Sequence[KernelFunction],
        powers: Sequence[int],
        share: float = 1,
        reflect: bool = True,
    ) -> KernelSum:
        """A mean over the data, within a `share` of the tolerance. It is made once, and kept."""
        if (key := (*functions, *powers, share, reflect)) not in self._sums:
            tol, method = max(self.tol * share, min(self.tol, MIN_TOL)), self.settings.method
            method = "auto" if method == "fft" else method  # which is for the density alone
            self._sums[key] = KernelSum(self.data, functions, self.h, powers, method, tol, reflect)
        return self._sums[key]

    @cached_property
    def sum(self) -> KernelSum:
        """The density's own."""
        functions, powers = [self.function] * self.data.d, [1] * self.data.d
        if self.settings.relative:  # a relative error is 100 times its tolerance
            return self.mean_of(functions, powers, 1 / 100)
        return KernelSum(self.data, functions, self.h, powers, self.settings.method, self.tol)

    def evaluate(self, mean: KernelSum, y: Floats) -> Floats:
        """With the accuracy that the settings ask for."""
        return mean.tail_at(y) if self.settings.relative else mean.at(y)

    @property
    def kernel_scale(self) -> KernelDensity:
        return self

    def pull_back(self, x: Floats) -> tuple[Floats, LogJacobian]:
        return x, None

    def pdf(self, x: Floats) -> Floats:
        y, log_jacobian = self.pull_back(x)
        return per_unit(self.evaluate(self.sum, y), log_jacobian)

    def bulk_pdf(self, x: Floats, log_unit: float) -> Floats:
        """The density over exp(`log_unit`), where it is quick to get within 100 `tol` of itself.

        The tails, which need `logpdf`, get NaN. A unit near the height of one row's kernel keeps
        the values within the range of floats, however many columns there are.
        """
        y, log_jacobian = self.pull_back(x)
        scale = math.exp(max(self.sum.log_scale - log_unit, MIN_LOG_SCALE))
        return per_unit(self.sum.bulk_at(y, scale), log_jacobian)

    def pdf_on_grid(self, axes: list[Floats], even: bool) -> Floats:
        if even and len(axes) > 1 and not self.settings.relative:
            pairs = zip(self.domains, axes, strict=True)
            if all(domain.contains(axis[0], axis[-1]) for domain, axis in pairs):
                return self.sum.on_even_grid(axes)
        return super().pdf_on_grid(axes, even)

    def logpdf(self, x: Floats) -> Floats:
        y, log_jacobian = self.pull_back(x)
        logs = self.sum.log_at(y)
        self.sum.check_tail_accuracy(y, logs)
        return add_log_jacobian(logs, log_jacobian)

    def loo_logpdf(self, which: RowIndex = EVERY_ROW) -> Floats:
        return log_left_out(self.sum, which)

    def logpdf_without(self, x: Floats, weights: Floats) -> Floats:
        """At some of the rows, the log density less the part that these weights there give it."""
        return self.sum.log_without(x, LeftOut(x, weights))

    def cdf(self, x: Floats) -> Floats:
        return self._clipped(self.tail_mass(self.pull_back(x)[0], BELOW))

    def sf(self, x: Floats) -> Floats:
        y, _ = self.pull_back(x)
        if self.d == 1:  # only the upper tail is small enough to need it
            self.sum.check_tail_accuracy(y.clip(min=self.data.scan().high[0]))
        return self._clipped(self.tail_mass(y, ABOVE))

    def _clipped(self, masses: Floats) -> Floats:
        return masses if self.signed else masses.clip(0, 1, out=masses)

    def integral(self, side: int, share: float = 1, reflect: bool = True) -> KernelSum:
        """The mean of the kernel's mass on one side of a point."""
        function = self.function.below if side == BELOW else self.function.above
        return self.mean_of([function] * self.d, [0] * self.d, share, reflect)

    def tail_mass(self, y: Floats, side: int) -> Floats:
        """On one side of each point. In one column even a tiny one has a small relative error."""
        integral = self.integral(side)
        return integral.tail_at(y) if self.d == 1 and not self.signed else integral.at(y)

    def derivative(self, x: Floats, order: int) -> Floats:
        kernel = self.settings.kernel
        if order > (smoothness := constants_of(kernel).smoothness):
            raise ValueError(
                f"The {kernel.name} kernel has no derivative of order {order}: its highest is "
                f'{smoothness}. Use a smoother kernel, such as "gaussian".'
            )
        if self.d == 1:  # a derivative may err by 100 tol, but may still need finer data
            self.data.resolve(self.function.derivative(order), self.h, 100 * self.tol)
        y, log_jacobian = self.pull_back(x)
        # The terms of a derivative mostly cancel, so each order needs one more digit.
        share = 1 / 100 if self.settings.relative else 0.1**order
        rows = []
        for axis in range(self.d):
            orders = [order if j == axis else 0 for j in range(self.d)]
            functions = [self.function.derivative(k) for k in orders]
            rows.append(self.evaluate(self.mean_of(functions, [1 + k for k in orders], share), y))
        return per_unit(np.array(rows), log_jacobian)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        points = self.data.positive_points()
        if points.weights is None:
            y = points.x.take(rng.integers(points.n, size=size), axis=1)
        else:
            y = points.x.take(weighted_choice(points.weights, size, rng), axis=1)
        for row, h in zip(y, self.h, strict=True):
            noise = kernel_noise(self.function, size, rng)
            row += np.multiply(noise, h, out=noise)
        return y

    def marginal(self, axes: Sequence[int]) -> KernelEstimate:
        if list(axes) == list(range(self.d)):
            return self
        return self.with_data(self.data.columns(axes), [self.h[j] for j in axes])

    def conditional(self, given: dict[int, float]) -> KernelEstimate:
        rows, free = (
            self.data.rows("A conditional density"),
            [j for j in range(self.d) if j not in given],
        )
        logs = np.log(rows.masses)
        for j, value in confine_given(given, self).items():
            logs += self.data.boundaries[j].log_kernel(self.function, value, rows.x[j], self.h[j])
        return self.with_data(
            reweighted(self.data, rows.x[free], free, logs), [self.h[j] for j in free]
        )

    def mean_and_variance(self) -> tuple[float, float]:
        statistics, kernel_sd = self.data.statistics, self.settings.kernel.std * self.h[0]
        return statistics.mean, statistics.plain_sd * statistics.plain_sd + kernel_sd * kernel_sd

    @cached_property
    def features(self) -> Features:
        return KernelFeatures(self.sum, self.settings.kernel.order)


def add_log_jacobian(logs: Floats, log_jacobian: LogJacobian) -> Floats:
    """As `per_unit`, for logarithms."""
    if log_jacobian is not None:
        with np.errstate(invalid="ignore"):
            logs += log_jacobian
        if isinstance(log_jacobian, np.ndarray):
            logs[log_jacobian == -np.inf] = -np.inf
    return logs


def confine_given(given: dict[int, float], estimate: KernelEstimate) -> dict[int, float]:
    """The values of a condition, wrapped into any period. One outside its domain is refused."""
    confined = {}
    for j, value in given.items():
        x, outside = confine(np.array([[value]]), [estimate.domains[j]])
        if outside is not None and outside.any():
            label = column_label(estimate.data.axes, j)
            raise ValueError(f"The value for {label} is outside its support.")
        confined[j] = x.item()
    return confined


def reweighted(data: Dataset, values: Floats, axes: list[int], log_weights: Floats) -> Dataset:
    """Values for some of the data's columns, with new sampling weights."""
    if not log_weights.max() > -np.inf:
        raise ValueError(
            "The density is 0 at the given values, so nothing follows from them. "
            "Pass values nearer the data, or use a wider bandwidth."
        )
    weights = np.exp(log_weights - log_weights.max())
    sample = Sample(values, [data.axes[j] for j in axes], weights, runner=data.runner)
    boundaries = [data.boundaries[j] for j in axes]
    return in_memory(sample.subset(weights > MIN_CONDITIONAL_WEIGHT), boundaries, prebin=False)
