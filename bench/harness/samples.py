"""Seeded data that several groups use, and a bandwidth to go with them."""

import numpy as np

from harness.model import Array


def rng(seed: int = 0) -> np.random.Generator:
    return np.random.default_rng(seed)


def normal(rows: int, seed: int = 0) -> Array:
    return rng(seed).standard_normal(rows)


def clusters(rows: int, dimensions: int) -> Array:
    """Draw two clusters, whitened: SciPy's kernel follows the covariance, and must be round."""
    random = rng()
    data = random.standard_normal((rows, dimensions))
    data[:, 0] += 3 * (random.random(rows) < 0.35)
    data -= data.mean(axis=0)
    return data @ np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(data.T)))).T


def bandwidth(rows: int, dimensions: int = 1) -> float:
    """Return the Gaussian kernel's normal reference for data of unit variance."""
    return float((4 / ((dimensions + 2) * rows)) ** (1 / (dimensions + 4)))


def short(rows: int) -> str:
    """Write a power of ten as in a case's name: 1e7."""
    return f"{rows:.0e}".replace("e+0", "e")
