"""Confidence bands and histograms."""

import numpy as np
from fast_histogram import histogram1d

import kdecore as kc
from harness import peers, samples
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import error_within, faster, memory_under

RESAMPLES = 1000
PEER_RESAMPLES = 10
BINS = 1000


def band(rows: int) -> Trial:
    x, h, random = samples.normal(rows), samples.bandwidth(rows), samples.rng()
    points = np.linspace(x.min() - h, x.max() + h, 512)

    def loop() -> list[tuple[Array, Array]]:
        return [peers.kdepy_grid(random.choice(x, rows), h, points) for _ in range(PEER_RESAMPLES)]

    contenders = [
        Contender(
            OURS,
            lambda: kc.KDE(x, h).confidence_band(points, n_resamples=RESAMPLES, rng=0),
            error=lambda result: np.max(result.upper - result.lower),
        ),
        Contender("KDEpy loop", loop, share=PEER_RESAMPLES / RESAMPLES),
    ]
    return Trial(contenders, [faster(100, "KDEpy loop"), memory_under(100)], error_label="width")


def histogram(rows: int) -> Trial:
    x, span = samples.normal(rows), (-6.0, 6.0)
    exact = np.diff(np.searchsorted(np.sort(x), np.linspace(*span, BINS + 1)))
    contenders = [
        Contender(OURS, lambda: kc.Histogram(x, BINS, range=span).counts),
        Contender("fast-histogram", lambda: histogram1d(x, BINS, span)),
        Contender("NumPy", lambda: np.histogram(x, BINS, span)[0]),
    ]
    targets = [faster(2, "fast-histogram"), error_within(0)]
    return Trial(contenders, targets, lambda counts: np.abs(counts - exact).max() / exact.max())


JOBS = [
    Case("band", "the default band: 1,000 resamples on 512 points", 10**6, band),
    Case("histogram", "1,000 bins over a given range", 10**7, histogram),
]
