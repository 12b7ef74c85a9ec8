import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

import oracle
from kdecore import core


@pytest.mark.parametrize(("method", "order"), [("nearest", 1), ("linear", 2), ("cubic", 4)])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_shares_are_b_splines(method, order, d, build):
    data, weights = oracle.normal(300, d), np.random.default_rng(0).random(300)
    sizes = [9, 5, 12][:d]
    spline = BSpline.basis_element(np.arange(order + 1) - order / 2, extrapolate=False)
    exact = weights
    for column, size in zip(data.T, sizes, strict=True):
        nodes, step = np.linspace(-1, 2, size, retstep=True)
        shares = np.nan_to_num(spline((column[:, None] - nodes) / step))
        exact = np.einsum("i...,ij->i...j", exact, shares)
    counts = core.bin_counts(data, -1, 2, sizes, method, weights=weights)
    assert_allclose(counts, exact.sum(axis=0), atol=1e-12)


def test_far_rows_are_passed_over():
    assert_allclose(core.bin_counts([-1e300, 0.5, 1e300], 0, 1, 2), [0.5, 0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((1, 1, 5), "above low"), ((0, 1, 1), "at least 2"), ((0, 1, 10**12), "limit")],
)
def test_bad_grids_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        core.bin_counts([0.5], *arguments)
