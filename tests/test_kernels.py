import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

import kdecore as kc
from oracle import KERNELS, NAMES

U = np.linspace(-2.5, 2.5, 101)


def integral(function, support):
    end = min(support, 12)
    return quad(function, -end, end, points=[0], epsabs=1e-13)[0]


@pytest.mark.parametrize(("name", "order"), KERNELS)
def test_values_and_constants_match_the_formula(name, order, build):
    kernel, formula = kc.Kernel(name, order), KERNELS[name, order]
    assert_allclose(kernel(U), formula(U), atol=2e-13)
    assert_allclose(
        kernel.roughness, integral(lambda u: formula(u) ** 2, kernel.support), rtol=1e-10
    )
    moment = integral(lambda u: u**order * formula(u), kernel.support)
    assert_allclose(kernel.leading_moment, moment, rtol=1e-10)


@pytest.mark.parametrize("order", [2, 4, 6])
@pytest.mark.parametrize("name", NAMES)
def test_moments_below_the_order_vanish(name, order):
    kernel = kc.Kernel(name, order)
    moments = [integral(lambda u, k=k: u**k * kernel(u), kernel.support) for k in range(order)]
    assert_allclose(moments, np.eye(order)[0], atol=1e-9)


@pytest.mark.parametrize(("name", "order"), KERNELS)
def test_self_convolution_matches_quadrature(name, order):
    formula = KERNELS[name, order]
    for shift in (0, 0.3, -0.95, 1.4, 2.2):
        knots = [-1, 0, 1, shift - 1, shift, shift + 1]
        exact = quad(lambda t, s=shift: formula(t) * formula(s - t), -9, 9, points=knots)[0]
        assert_allclose(kc.Kernel(name, order).self_convolution(shift), exact, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "constant", "efficiency"),
    [
        ("uniform", 1.8431, 0.9295),
        ("triangular", 2.5760, 0.9859),
        ("epanechnikov", 2.3449, 1),
        ("biweight", 2.7779, 0.9939),
        ("triweight", 3.1545, 0.9867),
        ("tricube", 2.7643, 0.9979),
        ("raised_cosine", 2.9069, 0.9897),
        ("cosine", 2.4097, 0.9995),
        ("gaussian", 1.0592, 0.9512),
    ],
)
def test_published_constants(name, constant, efficiency):
    kernel = kc.Kernel(name)
    assert_allclose(
        [kernel.normal_reference, kernel.efficiency], [constant, efficiency], rtol=0, atol=6e-5
    )


def test_kernels_are_values():
    kernel = kc.Kernel("Biweight", 4)
    assert pickle.loads(pickle.dumps(kernel)) == kernel != kc.Kernel("biweight")
    assert len({kernel, kc.Kernel("biweight", 4)}) == 1
    assert np.isnan(kernel(np.nan))
    assert kc.Kernel()(np.inf) == 0


def test_unknown_names_and_orders_list_the_choices():
    with pytest.raises(ValueError, match="epanechnikov"):
        kc.Kernel("parabola")
    with pytest.raises(ValueError, match="2, 4 or 6"):
        kc.Kernel("gaussian", 3)
