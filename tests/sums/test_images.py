"""Sums under bounds and periods, in any number of columns and at any width of kernel."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import kdecore as kc
import oracle

SUPPORTS = [{"bounds": (0, 1)}, {"period": 1}, {"bounds": (0, None)}]


def options_of(supports):
    return {name: [each.get(name) for each in supports] for name in ("bounds", "period")}


def factors(function, data, at, h, supports):
    """For each axis, a function of (query - image) / h, summed over the images of each row."""
    for j, support in enumerate(supports):
        copies = np.array(oracle.images(data[:, j], **support, depth=2 * int(6 * h) + 4))
        yield function((at[:, j, None, None] - copies) / h).sum(axis=1)


def exact_pdf(data, at, h, supports, kernel):
    return np.prod(list(factors(oracle.KERNELS[kernel], data, at, h, supports)), axis=0).mean(
        axis=1
    ) / h ** len(supports)


@pytest.mark.parametrize("kernel", [("gaussian", 2), ("gaussian", 4), ("epanechnikov", 2)], ids=str)
@pytest.mark.parametrize("h", [0.02, 0.2, 0.3, 1.5])
@pytest.mark.parametrize("d", [1, 2, 3, 4, 6])
def test_each_axis_adds_its_images(d, h, kernel):
    rng = np.random.default_rng(d)
    supports = [SUPPORTS[(j + d) % 3] for j in range(d)]
    data = rng.beta(0.5, 0.8, (400, d))
    at = np.vstack([data[:8], rng.random((4, d)), np.zeros(d), np.ones(d)])
    exact = exact_pdf(data, at, h, supports, kernel)

    def below(points):
        return factors(lambda u: oracle.kernel_cdf(u, *kernel), data, points, h, supports)

    masses = [upper - lower for upper, lower in zip(below(at[-5:]), below(at[[-2]]), strict=True)]
    for method in ("direct", "binned"):
        kde = kc.KDE(data, h, kernel=kc.Kernel(*kernel), method=method, **options_of(supports))
        assert_allclose(kde.pdf(at).ravel(), exact, rtol=0, atol=1e-6 * exact.max())
        assert_allclose(
            kde.cdf(at[-5:]).ravel(), np.prod(masses, axis=0).mean(axis=1), rtol=0, atol=1e-6
        )
        if kernel == ("gaussian", 2):
            assert_allclose(kde.logpdf(at[:8]).ravel(), np.log(exact[:8]), rtol=0, atol=1e-4)


@pytest.mark.parametrize("kernel", [("gaussian", 2), ("biweight", 2)], ids=str)
@pytest.mark.parametrize("h", [0.03, 0.6])
@pytest.mark.parametrize("d", [2, 4])
def test_grids_add_the_images(d, h, kernel):
    data, supports = np.random.default_rng(0).beta(0.5, 0.8, (60, d)), (SUPPORTS * 2)[:d]
    axes, values = kc.density(data, h, 4, (0, 1), kernel=kernel[0], **options_of(supports))
    at = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, d)
    exact = exact_pdf(data, at, h, supports, kernel)
    assert_allclose(values.ravel(), exact, rtol=0, atol=1e-6 * exact.max())


def test_the_far_bound_sees_images_on_both_sides():
    data, h = np.array([1.0, 0.9999]), 0.02
    copies = np.concatenate(oracle.images(data, bounds=(0, 1)))
    exact = logsumexp(-((copies / h) ** 2) / 2) - np.log(2 * h * np.sqrt(2 * np.pi))
    assert kc.KDE(data, h, bounds=(0, 1)).logpdf(0) == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize(
    ("d", "h", "kernel"), [(6, 1, "gaussian"), (6, 0.3, kc.Kernel(order=4)), (3, 5, "gaussian")]
)
def test_wide_kernels_make_no_copies_of_the_data(d, h, kernel):
    data = np.random.default_rng(0).random((1000, d))
    tracemalloc.start()
    value = kc.KDE(data, h, kernel=kernel, bounds=(0, 1)).pdf(np.full(d, 0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == pytest.approx(1, abs=0.3) and peak < 5e6
