import numpy as np
import pytest
from numpy.testing import assert_allclose

import kdecore as kc
import oracle


@pytest.mark.parametrize(("method", "rtol"), [("auto", 1e-5), ("direct", 1e-9)])
@pytest.mark.parametrize("rule", ["ucv", "bcv", "lcv"])
@pytest.mark.parametrize("column", oracle.COLUMNS)
def test_criteria_match_plain_sums(column, rule, method, rtol):
    criteria = oracle.REFERENCE[column]["criteria"]
    curve = kc.bandwidth_curve(oracle.COLUMNS[column], rule, [criteria["h"]], method=method)
    assert_allclose(curve.values, criteria[rule], rtol=rtol)


@pytest.mark.parametrize("name", ["gaussian", "epanechnikov", "uniform", "tricube"])
def test_weighted_criteria_match_their_formulas(name):
    x, weights, h = oracle.normal(200), np.random.default_rng(1).random(200), 1.7
    p, u = weights / weights.sum(), (x[:, None] - x) / h
    others = oracle.KERNELS[name, 2](u) * (1 - np.eye(len(x))) / h
    ucv = p @ kc.Kernel(name).self_convolution(u) @ p / h - 2 * p @ others @ p / (1 - p @ p)
    lcv = -p @ np.log(others @ p / (1 - p))
    for rule, expected in (("ucv", ucv), ("lcv", lcv)):
        curve = kc.bandwidth_curve(x, rule, [h], kernel=name, weights=weights)
        assert_allclose(curve.values, expected, rtol=1e-6)


def test_the_plot_marks_every_local_minimum(ax):
    curve = kc.bandwidth_curve(oracle.COLUMNS["eruptions"], "bcv")
    assert_allclose(curve.minima, [0.157567, 1.214353], rtol=1e-4)
    assert [text.get_text() for text in curve.plot(ax).texts] == ["0.158", "1.21"]


def test_only_criteria_have_a_curve():
    with pytest.raises(ValueError, match="ucv, ucv-untied, bcv, lcv"):
        kc.bandwidth_curve([1, 2, 4], "sj")
