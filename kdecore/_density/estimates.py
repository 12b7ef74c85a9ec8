"""The kernel estimate that goes with some data, their domains and a bandwidth."""

from collections.abc import Sequence

from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._density.correlated import matrix_estimate
from kdecore._density.kernel_density import KernelEstimate, SumSettings
from kdecore._density.reflected import product_estimate
from kdecore._density.transformed import with_transforms
from kdecore._kernels.catalogue import constants_of
from kdecore._native.arrays import Floats
from kdecore._sums.fft import why_fft_cannot
from kdecore._sums.problem import SumProblem


def make_estimate(
    data: Dataset,
    domains: Sequence[Domain],
    settings: SumSettings,
    h: list[float],
    matrix: Floats | None = None,
) -> KernelEstimate:
    """The data, and `h` or the `matrix` in its place, are on the scale of any transform."""
    transformed = any(domain.transform for domain in domains)
    if settings.method == "fft":
        _require_fft(data, settings, h, transformed)
    if transformed:
        settings = settings._replace(relative=True)
    if matrix is None:
        return with_transforms(product_estimate(data, settings, h), domains)
    return with_transforms(matrix_estimate(data, settings, matrix), domains)


def _require_fft(data: Dataset, settings: SumSettings, h: list[float], transformed: bool) -> None:
    function = constants_of(settings.kernel).function
    reason = why_fft_cannot(data.d, function)
    if transformed:
        reason = "a transform magnifies the tails, where an FFT leaves only noise"
    elif not reason and SumProblem(data, [function] * data.d, h, "fft", settings.tol).folded_axes:
        reason = "this kernel is so wide that it has too many images between the bounds"
    if reason:
        raise ValueError(f'method="fft" cannot keep the tolerance: {reason}. Use method="auto".')
