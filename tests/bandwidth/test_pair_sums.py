"""Each way of summing over pairs, against a matrix of all the pairs."""

import numpy as np
import pytest
from scipy.stats import norm

import kdecore as kc
from kdecore._kernels.functions import NORMAL
from kdecore._sums.joint_pairs import SpectrumPairs, choose_pair_sums
from kdecore._sums.pairs import ExactPairs, LatticePairs


@pytest.mark.parametrize(
    ("d", "method", "kind", "gaussian_only"),
    [
        (1, "direct", ExactPairs, False),
        (1, "auto", LatticePairs, False),
        (2, "direct", ExactPairs, False),
        (2, "auto", SpectrumPairs, True),
        (4, "auto", ExactPairs, True),
    ],
)
def test_means_are_those_of_all_pairs(d, method, kind, gaussian_only):
    x = np.random.default_rng(0).normal(size=(500, d))
    units, h = np.linspace(2, 3, d), np.linspace(0.2, 0.3, d)
    terms = (norm.pdf((x[:, None] - x) / (h * units)) / h).prod(axis=2)
    data = kc.KDE(x, 1.0)._density.kernel_scale.data

    pairs = choose_pair_sums(data, units.tolist(), method)

    assert type(pairs) is kind
    assert pairs.gaussian_only == gaussian_only
    assert pairs.mean([NORMAL] * d, h) == pytest.approx(terms.mean(), rel=1e-5)
    off_diagonal = terms[~np.eye(len(x), dtype=bool)].mean()
    assert pairs.mean_off_diagonal([NORMAL] * d, h) == pytest.approx(off_diagonal, rel=1e-5)


@pytest.mark.parametrize("d", [1, 2])
def test_the_reason_gives_the_kernels_own_floor(d):
    x = np.random.default_rng(0).normal(size=(300, d)).round()
    kde = kc.KDE(x, kernel="biweight")
    assert f"raised to {np.ravel(kde.bandwidth)[0]:.2g} x the rounding step of 1" in repr(kde)
