"""Data, a kernel and a bandwidth: what every statistic of an estimate starts from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from kdecore._engine._planner import KernelMean
from kdecore._engine._summary import Summary
from kdecore._kernels import Kernel, family
from kdecore._shapes import Shape
from kdecore._types import lazy


class Fit:
    """A kernel estimate on the engine's scale."""

    def __init__(
        self, summary: Summary, kernel: Kernel, h: list[float], method: str, tol: float
    ) -> None:
        self.summary, self.kernel, self.h, self.method, self.tol = summary, kernel, h, method, tol
        self.shape, self.d, self.axes = family(kernel).shape, summary.d, summary.sample.axes

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.summary, self.kernel, self.h, self.method, self.tol)

    def mean_of(self, shapes: Sequence[Shape], powers: Sequence[int]) -> KernelMean:
        return KernelMean(self.summary, shapes, self.h, powers, self.method, self.tol)

    @lazy
    def density(self) -> KernelMean:
        return self.mean_of([self.shape] * self.d, [1] * self.d)
