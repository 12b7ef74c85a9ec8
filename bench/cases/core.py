"""The four public loops, and the estimate by linear binning and FFT convolution."""

from functools import partial

import numpy as np
from KDEpy.binning import linear_binning
from scipy import signal
from scipy.spatial.distance import pdist

import kdecore as kc
from harness import peers, samples
from harness.exact import ExactSum
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import error_within, faster

ROUNDING = 1e-10  # of the largest value: what separates two exact methods


def against(peer: str, ours, theirs, times: float) -> Trial:
    """Two calls that give the same array."""
    expected = theirs()

    def error(values: Array) -> float:
        return np.abs(values - expected).max() / np.abs(expected).max()

    contenders = [Contender(OURS, ours), Contender(peer, theirs)]
    return Trial(contenders, [faster(times, peer), error_within(ROUNDING)], error)


def direct_sum(rows: int) -> Trial:
    x, at, h = samples.normal(rows), np.linspace(-3, 3, 1000), samples.bandwidth(rows)
    theirs = peers.scipy_kde(x, h)
    return against("SciPy", lambda: kc.core.direct_sum(x, at, h), lambda: theirs(at) * rows * h, 2)


def pair_sums(rows: int) -> Trial:
    x, h = samples.normal(rows), samples.bandwidth(rows)

    def theirs() -> Array:
        wide = np.exp(pdist(x[:, None], "sqeuclidean") / (-4 * h * h))
        return 2 * np.array([wide @ wide, wide.sum() / np.sqrt(2)]) / np.sqrt(2 * np.pi)

    return against("SciPy pdist", lambda: np.array(kc.core.pair_sums(x, h)), theirs, 2)


def bin_counts(rows: int) -> Trial:
    x, nodes = samples.normal(rows), np.linspace(-8, 8, 4096)
    ours = partial(kc.core.bin_counts, x, -8, 8, len(nodes))
    return against("KDEpy", ours, lambda: linear_binning(x, nodes) * rows, 2)


def convolve(rows: int) -> Trial:
    x, taps = samples.normal(rows), samples.normal(4001, seed=1)
    ours = partial(kc.core.convolve, x, taps, "fft")
    return against("SciPy", ours, lambda: signal.fftconvolve(x, taps), 1)


def binned(columns: int, size: int, tol: float, rows: int, adjust: float = 1) -> Trial:
    data = samples.normal(rows) if columns == 1 else samples.clusters(rows, columns)
    h = adjust * samples.bandwidth(rows, columns)
    contenders = [
        Contender(OURS, lambda: kc.density(data, h, size, method="fft", tol=tol)),
        Contender(f"{OURS}, auto", lambda: kc.density(data, h, size, tol=tol)),
        Contender("KDEpy", lambda: peers.kdepy_grid(data, h, (size,) * columns)),
    ]
    return Trial(contenders, [faster(2, "KDEpy"), error_within(tol)], ExactSum(data, h).grid_error)


def wide_in_three_columns(rows: int) -> Trial:
    """At the normal reference itself the lattice would pass its limit, and the call is refused."""
    return binned(3, 64, 1e-2, rows, adjust=3)


JOBS = [
    Case("direct-sum", "a Gaussian at 1,000 points", 60_000, direct_sum),
    Case("pair-sums", "the two sums of cross-validation", 5000, pair_sums),
    Case("bin-counts", "linear binning on 4,096 nodes", 10**7, bin_counts),
    Case("convolve", "4,001 taps, by FFT", 10**5, convolve),
    Case("fft-1d", 'method="fft", 1,024 points, tol=1e-6', 10**7, partial(binned, 1, 1024, 1e-6)),
    Case("fft-2d", 'method="fft", 256² points, tol=1e-2', 4 * 10**6, partial(binned, 2, 256, 1e-2)),
    Case("fft-3d", 'method="fft", 64³ points, tol=1e-2', 10**6, wide_in_three_columns),
]
