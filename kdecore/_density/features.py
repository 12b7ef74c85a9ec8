"""Where a kernel estimate of one column has its detail."""

import math

import numpy as np

from kdecore._data.boundary import reflect_points
from kdecore._density.density import Features, Purpose
from kdecore._input.axes import strided_subsample
from kdecore._input.checks import MAX_GRID_POINTS
from kdecore._kernels.functions import KernelFunction
from kdecore._kernels.tolerance import GAUSSIAN_UNDERFLOW_RADIUS
from kdecore._native.arrays import Floats, linspace
from kdecore._sums.kernel_sum import KernelSum

# Nodes to a bandwidth, for a Gaussian and for a compact kernel of order 2. Those for an integral
# make the trapezoid rule give 1 within 1e-3.
NODES_PER_BANDWIDTH = {"integral": (3, 24), "band": (3, 3), "surface": (2, 4), "modes": (12, 32)}
VISIBLE_REACH = 7  # bandwidths past which a Gaussian is under 1e-10 of its peak
CDF_KNOTS = np.array([1e-3, 0.02, 0.98, 1 - 1e-3])  # shares of the data
CDF_NODES = (256, 1024, 4096, 1024, 256)  # evenly spaced between those and the data's ends


def kernel_margin(function: KernelFunction, order: int) -> float:
    """As `Features.margin`."""
    return 1.0 if function.is_compact else 3 + order / 2


class KernelFeatures(Features):
    def __init__(self, density: KernelSum, order: int) -> None:
        self._scan, self.data, self.order = density.scan, density.data, order
        (self.function,), (self.h,) = density.product.functions, density.problem.h
        (self.boundary,), self.has_kinks = self.data.boundaries, self.function.is_compact
        self.margin = kernel_margin(self.function, order)

    def span(self, reach: float) -> tuple[float, float]:
        (low,), (high,) = self._scan()
        ends, distance = self.boundary, min(reach, self.function.support_radius) * self.h
        low, high = low - distance, high + distance
        if ends.periodic and (low < ends.low or high > ends.high):
            return ends.low, ends.high
        return max(low, ends.low), min(high, ends.high)

    def rough_quantiles(self, shares: Floats) -> Floats:
        return self.data.statistics.rough_quantiles(shares)

    def noise_floor(self) -> float:
        """A quarter of the lightest observation's own peak."""
        lightest = self.data.points().masses.min() if self.data.has_sampling_weights else 1
        return 0.25 * self.function.centre / self.h * min(lightest, 1) / self.data.total

    def cdf_nodes(self, steps: int) -> Floats:
        statistics, ends = self.data.statistics, self.boundary
        inner = statistics.rough_quantiles(CDF_KNOTS).clip(statistics.low, statistics.high)
        knots = np.array([statistics.low, *inner, statistics.high])
        knots += np.maximum(self.h, np.spacing(np.abs(knots))) * [-1, -1, 0, 0, 1, 1]
        nodes = [*map(linspace, knots[:-1], knots[1:], CDF_NODES, strict=True)]
        nodes.append(strided_subsample(statistics.points.x[0], CDF_NODES[0]))
        if steps:
            x = self.data.points(self.h).sorted().x[0]
            nodes.append(strided_subsample(np.add.outer(x, [-self.h, 0, self.h]).ravel(), steps))
        if ends.periodic:
            nodes.append(linspace(ends.low, ends.high, CDF_NODES[0]))
        return np.unique(np.concatenate(nodes).clip(ends.low, ends.high))

    def nodes(
        self, ends: tuple[float, float], purpose: Purpose, counts: tuple[int, int], max_step: float
    ) -> tuple[Floats, bool]:
        for_gaussian, for_compact = NODES_PER_BANDWIDTH[purpose]
        if purpose == "integral" and self.order > 2:  # higher orders have steeper kinks
            for_compact *= self.order
        step = min(self.h / (for_compact if self.function.is_compact else for_gaussian), max_step)
        (low, high), (min_count, max_even_count) = ends, counts
        if (high - low) / step < max_even_count:
            return linspace(low, high, max(min_count, math.ceil((high - low) / step) + 1)), True
        return self._near_the_data(low, high, step, min_count)

    def _near_the_data(
        self, low: float, high: float, step: float, min_count: int
    ) -> tuple[Floats, bool]:
        h = self.h
        # At `vanished` beyond a stretch the kernel is 0 in float64, so a long gap adds no area.
        near, vanished = VISIBLE_REACH * h, (GAUSSIAN_UNDERFLOW_RADIUS + 1 - VISIBLE_REACH) * h
        if self.function.is_compact:
            near, vanished = h + 4 * step, 0.0
        points = self.data.points(max(step, h / 16)).sorted()
        x = (
            reflect_points(points, [self.boundary], [near]).x[0]
            if self.boundary.periodic
            else points.x[0]
        )
        # Where float64 is too coarse to show a kernel, as at a fill value, one node on it would
        # give the whole gap its height. Such rows are passed over, and the ends moved clear.
        x = np.sort(x[np.spacing(np.abs(x)) < h])
        low -= 64 * math.ulp(low) if math.ulp(low) >= h else 0
        high += 64 * math.ulp(high) if math.ulp(high) >= h else 0
        x = x[(x >= low - near) & (x <= high + near)]
        if not len(x):
            return linspace(low, high, min_count), True
        breaks = np.flatnonzero(np.diff(x) > 2 * near)
        starts = np.maximum(x[np.append(0, breaks + 1)] - near, low)
        stops = np.minimum(x[np.append(breaks, -1)] + near, high)
        step = min(step, float((stops - starts).sum()) / min_count) or step
        sizes = np.ceil((stops - starts) / step).astype(np.intp) + 1
        if sizes.sum() > MAX_GRID_POINTS // 4:  # its temporaries take the rest
            raise ValueError(
                f"A grid that resolves this bandwidth needs {sizes.sum():,} points. "
                "Pass a size, a narrower range or a wider bandwidth."
            )
        index = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        steps = (stops - starts) / np.maximum(sizes - 1, 1)
        dense = np.repeat(starts, sizes) + index * np.repeat(steps, sizes)
        nodes = np.concatenate([dense, starts - vanished, stops + vanished, [low, high]])
        return np.unique(nodes.clip(low, high)), False
