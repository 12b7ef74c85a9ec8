import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle

Z = oracle.normal(500)
AT = np.array([-1, 0, 1])


@pytest.mark.parametrize("column", oracle.COLUMNS)
def test_densities_match_r(column):
    data, reference = oracle.COLUMNS[column], oracle.REFERENCE[column]
    gaussian, compact = reference["gaussian"], dict(reference["compact"])
    values = kc.KDE(data, gaussian["h"], method="direct").pdf(gaussian["x"])
    assert_allclose(values, gaussian["pdf"], rtol=1e-10)
    h = compact.pop("h")
    for name, expected in compact.items():
        name = {"cosine": "raised_cosine", "optcosine": "cosine"}.get(name, name)
        assert_allclose(kc.KDE(data, h, kernel=name).pdf(gaussian["x"]), expected, rtol=1e-9)


def test_far_outlier():
    data = np.append(Z, 1e5)
    _, values = kc.density(data, 0.3, 3, (-1, 1))
    assert_allclose(values, oracle.pdf(data, AT, 0.3), rtol=0, atol=4e-7)


def test_large_offset():
    data, x = 1.7e9 + Z * 1e-3, 1.7e9 + AT * 1e-3
    assert_allclose(kc.KDE(data, 3e-4).pdf(x), oracle.pdf(data, x, 3e-4), rtol=0, atol=4e-4)


def test_log_tails():
    data, x = np.append(Z, Z + 30), [6, 10, 15, 70]
    assert_allclose(kc.KDE(data, 0.2).logpdf(x), oracle.logpdf(data, x, 0.2), rtol=0, atol=1e-5)


@pytest.mark.parametrize("n", [1, 37, 20_000])
def test_constant_data_work_with_a_number(n):
    kde = kc.KDE(np.full(n, 1234.567), 2)
    assert_allclose(kde.pdf(1234.567), oracle.phi(0) / 2, rtol=1e-6)
    assert_allclose(np.trapezoid(*kde.grid()[::-1]), 1, rtol=1e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
@pytest.mark.parametrize("method", ["auto", "direct", "binned"])
def test_the_answer_has_the_shape_of_x(method, kernel):
    kde = kc.KDE(Z, 0.3, method=method, kernel=kernel)
    assert isinstance(kde.pdf(0), float)
    assert kde.pdf([]).shape == kde.logpdf([]).shape == (0,)
    assert kde.logpdf(np.zeros((2, 3))).shape == (2, 3)
    far = [np.nan, np.inf, -np.inf, 1e308]
    assert_array_equal(kde.pdf(far), [np.nan, 0, 0, 0])
    assert_array_equal(kde.logpdf(far), [np.nan, -np.inf, -np.inf, -np.inf])


def test_a_negative_density_has_no_log():
    with pytest.raises(ValueError, match="negative at 1 of"):
        kc.KDE([0], 1, kernel=kc.Kernel(order=4)).logpdf([0, 2])


def test_grids_inside_the_data_have_plain_values():
    assert_allclose(
        kc.KDE(Z, 0.3).grid(3, (-1, 1)), [AT, oracle.pdf(Z, AT, 0.3)], rtol=0, atol=4e-7
    )
    x, values = kc.density(Z, 0.3, 2, (Z.min(), Z.max()))
    assert_allclose(values, oracle.pdf(Z, x, 0.3), atol=4e-7)


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("kind", oracle.HARD_DATA)
@pytest.mark.parametrize(("name", "order"), [k for k in oracle.KERNELS if k[0] != "uniform"])
def test_the_default_grid_integrates_to_one(name, order, kind, n):
    x, values = kc.density(oracle.HARD_DATA[kind](n), 0.1, kernel=kc.Kernel(name, order))
    assert len(x) >= 512
    assert (np.diff(x) > 0).all()
    assert_allclose(np.trapezoid(values, x), 1, rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 1}, "at least 2"),
        ({"size": 10**12}, "limit"),
        ({"range": (1, 1)}, "above the low"),
        ({"range": (0, np.inf)}, "finite"),
        ({"range": 3}, "pair"),
    ],
)
def test_bad_grids_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        kc.KDE(Z).grid(**arguments)


def test_repr_says_what_was_done():
    kde = kc.KDE(oracle.COLUMNS["waiting"], "sj", adjust=2)
    h = 2 * oracle.REFERENCE["waiting"]["bandwidth"]["sj_ste"]["exact"]
    assert repr(kde) == f"KDE(n=272, kernel=gaussian, bandwidth={h:.4g} (sj, times 2))"
    assert "effective n=2.6" in repr(kc.KDE([1, 2, 3], 1, weights=[1, 2, 3]))


def test_an_estimate_pickles_and_cannot_be_changed():
    kde = kc.KDE(oracle.normal(20_000))
    values = kde.pdf(AT)
    assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(AT), values)
    with pytest.raises(AttributeError):
        kde.bandwidth = 1


def test_a_read_only_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", oracle.normal(2_000_000))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    tracemalloc.start()
    kde = kc.KDE(mapped, 0.1)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < mapped.nbytes / 4
    assert_allclose(kde.pdf(0), oracle.pdf(mapped, [0], 0.1), rtol=2e-6)


def test_plot_draws_the_density_and_keeps_names_as_text(ax):
    kde = kc.KDE(pd.Series(Z, name=r"$\oops$ in $"))
    assert kde.plot(ax, rug=True, color="red") is ax
    ax.figure.canvas.draw()
    x, y = ax.lines[0].get_data()
    assert_allclose(y, kde.pdf(x), atol=1e-6)
    assert ax.get_xlabel() == r"$\oops$ in $"
    assert len(ax.collections[0].get_segments()) == len(Z)


def test_a_fill_value_does_not_inflate_the_default_grid():
    x, f = kc.density(np.append(oracle.normal(500), 9.97e36))
    assert np.trapezoid(f, x) == pytest.approx(500 / 501, abs=1e-3)
