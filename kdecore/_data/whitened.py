"""The linear map under which a bandwidth matrix becomes the identity, and data under it."""

import math
from functools import cached_property

import numpy as np
lazy import scipy

from kdecore._data.dataset import Dataset, TailLimit
from kdecore._data.points import Points
from kdecore._data.rows import Rows
from kdecore._input.sample import Sample
from kdecore._kernels.tolerance import RELATIVE_REACH
from kdecore._native.arrays import Floats

MAX_PLAIN_COLUMNS = 7  # up to here, starting the threads of BLAS costs more than they save


def _product(matrix: Floats, x: Floats) -> Floats:
    return np.einsum("ij,jk->ik", matrix, x) if len(x) <= MAX_PLAIN_COLUMNS else matrix @ x


class Whitening:
    """z = inverse(L) (x - centre), where L is the lower Cholesky factor of a covariance."""

    def __init__(self, covariance: Floats, centre: Floats) -> None:
        self.cholesky = np.linalg.cholesky(covariance)
        # `solve_triangular` would wake the threads of BLAS, which then spin beside our own.
        self.inverse_cholesky, _ = scipy.linalg.lapack.dtrtri(self.cholesky, lower=True)
        self.centre = centre[:, None]  # subtracted first, so that an offset loses no digits
        self.log_jacobian = -sum(map(math.log, self.cholesky.diagonal().tolist()))
        # The standard deviation along each axis, with the others held fixed.
        self.conditional_sd = np.array(
            [1 / math.hypot(*row) for row in self.inverse_cholesky.T.tolist()]
        )

    def forward(self, x: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            z = _product(self.inverse_cholesky, x - self.centre)
        if np.isnan(z[-1]).any():  # infinities have met
            z[:, np.isnan(z).any(axis=0) & ~np.isnan(x).any(axis=0)] = np.inf
        return z

    def inverse(self, z: Floats) -> Floats:
        return _product(self.cholesky, z) + self.centre


def whiten(data: Dataset, covariance: Floats, h: float = 1) -> WhitenedData:
    """The data on the scale where this covariance is the identity, for bandwidths from about h."""
    data.scan()
    some = np.sort(data.subsample())
    whitening = Whitening(covariance, some[:, some.shape[1] // 2])
    return WhitenedData(data.coarsened(h * whitening.conditional_sd), whitening)


class WhitenedData(Rows):
    """Another dataset's points under a whitening. Its sizes and its limits are that one's."""

    def __init__(self, source: Dataset, whitening: Whitening) -> None:
        points = source.points()
        sample = Sample(points.x, source.axes, points.weights, source.weight_kind, source.runner)
        super().__init__(sample.mapped(whitening.forward))
        self.source, self.whitening, self.provenance = source, whitening, source.provenance
        self.total, self.n_samples, self.n_dropped = (
            source.total,
            source.n_samples,
            source.n_dropped,
        )

    @property
    def n_eff(self) -> float:
        return self.source.n_eff

    def _map(self, points: Points) -> Points:
        if points is self.source.points():
            return self.points()
        return Points(self.whitening.forward(points.x), points.weights)

    def rows(self, purpose: str) -> Points:
        return self._map(self.source.rows(purpose))

    def positive_points(self) -> Points:
        return self._map(self.source.positive_points())

    @cached_property
    def _squared(self) -> Rows:
        return WhitenedData(self.source.squared, self.whitening)

    def tail_limit(self, h: Floats, tol: float) -> TailLimit | None:
        limit = self.source.tail_limit(h * self.whitening.conditional_sd, tol)
        return limit and TailLimit(min(limit.bandwidths, RELATIVE_REACH), self._map(limit.points))
