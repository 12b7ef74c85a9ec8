"""The spline that holds an adaptive estimate, against SciPy's B-splines and quadrature."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, stats

from kdecore._density.spline import Spline
from kdecore._density.spline_axis import SplineAxis
from kdecore._native.threads import SERIAL


def random_axis(r, tails):
    return SplineAxis(np.cumsum(r.lognormal(size=r.integers(2, 40))), tails)


def basis(axis, x, order=0):
    """Each function at each point between the edges, or its integral for order -1."""
    splines = interpolate.BSpline(np.pad(axis.edges, 2, "edge"), np.eye(len(axis.areas)), 2)
    return splines.antiderivative()(x) if order < 0 else splines(x, order)


@pytest.mark.parametrize("seed", range(10))
def test_one_column_is_scipys_spline(seed, build):
    r = np.random.default_rng(seed)
    axis = random_axis(r, (0.0, 0.0))
    spline = Spline([axis], r.random(len(axis.areas)), SERIAL)
    x, c = r.uniform(*axis.edges[[0, -1]], (1, 100)), spline.coefficients
    assert_allclose(spline.pdf(x), basis(axis, x[0]) @ c, atol=1e-14)
    assert_allclose(spline.cdf(x), basis(axis, x[0], -1) @ c, atol=1e-13)
    assert_allclose(spline.sf(x), 1 - basis(axis, x[0], -1) @ c, atol=1e-13)
    for order in (1, 2):
        assert_allclose(spline.derivative(x, order)[0], basis(axis, x[0], order) @ c, atol=1e-11)


@pytest.mark.parametrize("seed", range(5))
def test_two_columns_are_the_product_of_scipys_splines(seed, build):
    r = np.random.default_rng(seed)
    axes = [random_axis(r, (0.0, 0.0)) for _ in range(2)]
    spline = Spline(axes, r.random([len(axis.areas) for axis in axes]), SERIAL)
    x = np.array([r.uniform(*axis.edges[[0, -1]], 50) for axis in axes])

    def exact(*orders):
        across, up = map(basis, axes, x, orders, strict=True)
        return np.einsum("mi,ij,mj->m", across, spline.coefficients, up)

    assert_allclose(spline.pdf(x), exact(0, 0), atol=1e-14)
    assert_allclose(spline.cdf(x), exact(-1, -1), atol=1e-13)
    assert_allclose(spline.derivative(x, 1), [exact(1, 0), exact(0, 1)], atol=1e-13)


@pytest.mark.parametrize("seed", range(3))
def test_the_tails_belong_to_the_same_distribution(seed):
    r = np.random.default_rng(seed)
    axis = SplineAxis(np.cumsum(r.lognormal(size=5)), (3.0, 0.5))
    spline = Spline([axis], r.random(6), SERIAL)

    def moment(power, end=np.inf):
        knots = [-np.inf, *axis.edges[axis.edges < end], end]
        pieces = itertools.pairwise(knots)
        return sum(integrate.quad(integrand, *piece, args=(power,))[0] for piece in pieces)

    def integrand(x, power):
        return x**power * spline.pdf(np.array([[x]])).item()

    mean, variance = axis.moments(spline.masses)
    assert_allclose([moment(0), moment(1), moment(2)], [1, mean, variance + mean**2])
    x = np.array([[-30, axis.edges[2] + 0.01, axis.edges[-1] + 0.3]])
    assert_allclose(spline.cdf(x), [moment(0, end) for end in x[0]])
    assert_allclose(spline.logpdf(x), np.log(spline.pdf(x)))
    slopes = (spline.pdf(x + 1e-6) - spline.pdf(x - 1e-6)) / 2e-6
    assert_allclose(spline.derivative(x, 1)[0], slopes, rtol=1e-5)
    assert stats.kstest(spline.sample(50_000, r)[0], lambda y: spline.cdf(y[None])).pvalue > 1e-3
