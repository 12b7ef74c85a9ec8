"""Accuracy, and freedom from units, order and threads, over random mixes of every option."""

import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kdecore as kc
import oracle

SUPPORTS = st.sampled_from(["open", "bounded", "periodic", "log"])
KINDS = st.sampled_from(["normal", "sorted", "cauchy", "ties"])


def column(kind, support, n, seed):
    values = np.roll(oracle.HARD_DATA[kind](n), seed * 7)
    return {"bounded": abs(values), "periodic": values % 3}.get(support, values.clip(-99, 99))


def exact_pdf(y, at, h, supports, kernel, weights):
    """On the scale of the logarithms, summed over every combination of the axes' images."""
    maps = {"bounded": [(1, 0), (-1, 0)], "periodic": [(1, -3), (1, 0), (1, 3)]}
    images = itertools.product(*(maps.get(support, [(1, 0)]) for support in supports))
    signs_and_shifts = (np.transpose(image) for image in images)
    return sum(oracle.pdf(y * a + b, at, h, *kernel, weights) for a, b in signs_and_shifts)


@settings(max_examples=120)
@given(
    axes=st.lists(st.tuples(KINDS, SUPPORTS), min_size=1, max_size=3),
    n=st.sampled_from([3, 400, 17_000]),
    kernel=st.sampled_from(list(oracle.KERNELS)),
    weighting=st.sampled_from([None, "weights", "counts"]),
    tol=st.sampled_from([1e-4, 1e-6, 1e-9]),
    power=st.integers(-80, 80),
    workers=st.integers(1, 3),
)
def test_densities(axes, n, kernel, weighting, tol, power, workers):
    supports, h, scale = [support for _, support in axes], 0.29, 2.0**power
    y = np.stack([column(*axis, n, j) for j, axis in enumerate(axes)], axis=1)
    weights = 1 + np.arange(n) % 5 if weighting else None
    at = np.abs(oracle.queries(y, h, 8)) % 3 if n > 3 else y
    at = np.vstack([at, y[:8]])
    logged = np.array([support == "log" for support in supports])

    def outward(values):
        return np.where(logged, np.exp(values * logged), values) * scale

    jacobian = np.where(logged, outward(at), scale).prod(axis=1)
    order = np.random.default_rng(0).permutation(n)
    kde = kc.KDE(
        outward(y)[order],
        np.where(logged, h, h * scale),
        kernel=kc.Kernel(*kernel),
        bounds=[(0, None) if support == "bounded" else None for support in supports],
        period=[3 * scale if support == "periodic" else None for support in supports],
        transform=["log" if support == "log" else None for support in supports],
        method="binned",
        tol=tol,
        workers=workers,
        **({weighting: weights[order]} if weighting else {}),
    )
    exact = exact_pdf(y, at, h, supports, kernel, weights) / jacobian
    peak = max(np.abs(exact).max(), np.abs(kde.pdf(outward(y[:300]))).max())
    assert_allclose(kde.pdf(outward(at)).ravel(), exact, rtol=0, atol=tol * peak)
