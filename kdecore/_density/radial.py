"""An estimate with a radial kernel, in space or on the sphere."""

import math
from typing import Any

import numpy as np
lazy import scipy

from kdecore._data.points import Points
from kdecore._kernels.radial import RadialKernel, log_volume
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner
from kdecore._sums.radial import RadialSum


def on_sphere(x: Floats) -> Floats:
    """Unit vectors, from rows of latitude and longitude in radians."""
    latitude, longitude = x
    across = np.cos(latitude)
    return np.array([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])


class RadialEstimate:
    """The mean of a profile of distance, scaled to integrate to 1 under the Euclidean metric.

    Each column has a bandwidth, but under the metric "arc" they must be equal.
    """

    def __init__(
        self, points: Points, profile: str, metric: str, h: Floats, error: float, runner: Runner
    ) -> None:
        self._is_spherical, self._stretch = metric == "arc", (h[0] / h)[:, None]
        places = Points(self._placed(points.x), points.weights)
        self._sum = RadialSum(places, RadialKernel(profile, metric, h[0], places.d), error, runner)
        self._log_unit = math.log(points.masses.sum()) + np.log(h).sum()
        self._log_unit += log_volume(profile, points.d)

    def _placed(self, x: Floats) -> Floats:
        return on_sphere(x) if self._is_spherical else x * self._stretch

    def logpdf(self, x: Floats) -> Floats:
        return self._sum.log_at(self._placed(x)) - self._log_unit


def radial_noise(profile: str, metric: str, shape: tuple[int, ...], random: Any) -> Floats:
    """Gaussian or uniform. The distance has one law under all metrics, whatever the direction."""
    normal, d = random.normal(size=shape), shape[1]
    lengths = np.linalg.norm(normal, axis=1, keepdims=True)
    distances = lengths
    if profile == "uniform":  # the lengths' own distribution function makes them uniform
        distances = scipy.special.gammainc(d / 2, np.square(lengths) / 2) ** (1 / d)
    if metric in ("euclidean", "arc"):
        return normal * (distances / lengths)
    is_manhattan = metric == "manhattan"
    ways = random.laplace(size=shape) if is_manhattan else random.uniform(-1, 1, shape)
    return ways * distances / np.linalg.norm(ways, 1 if is_manhattan else np.inf, 1, keepdims=True)


def along_sphere(starts: Floats, steps: Floats) -> Floats:
    """The latitude and longitude reached on a great circle, by steps north and east in radians."""
    (latitude, longitude), angle, bearing = starts.T, np.hypot(*steps.T), np.arctan2(*steps.T[::-1])
    north = np.sin(angle) * np.cos(bearing)
    up = np.sin(latitude) * np.cos(angle) + np.cos(latitude) * north
    outward = np.cos(latitude) * np.cos(angle) - np.sin(latitude) * north
    turned = longitude + np.arctan2(np.sin(angle) * np.sin(bearing), outward)
    return np.column_stack([np.arcsin(up.clip(-1, 1)), (turned + np.pi) % (2 * np.pi) - np.pi])
