"""Each evaluator, when it is forced, keeps the tolerance; and what is kept changes no result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle
from kdecore._sums import kernel_sum, lattice

EVALUATORS = {kind.__name__: kind for kind in kernel_sum.EVALUATORS}
GAUSSIANS = [("gaussian", 2), ("gaussian", 4)]
KINKED = [("triangular", 2), ("epanechnikov", 2), ("epanechnikov", 4), ("tricube", 2)]
ALL = [*GAUSSIANS, *KINKED, ("uniform", 2)]
TIGHT = (1e-3, 1e-6, 1e-9)
# The kernels that each takes, and by the number of columns, the tolerances.
SWEEP = {
    "Direct": (ALL, {1: TIGHT, 2: TIGHT, 4: TIGHT}),
    "Tree": (ALL, {1: TIGHT, 2: TIGHT, 3: TIGHT}),
    "Lattice": (GAUSSIANS, {1: TIGHT, 2: TIGHT, 3: TIGHT[:2]}),
    "CubicLattice": (GAUSSIANS, {2: (1e-2, 1e-3, 1e-4), 3: (1e-2, 1e-3)}),
    "Sweep": ([*KINKED, ("uniform", 2)], {1: TIGHT}),
    "PlaneSweep": ([("uniform", 2), ("epanechnikov", 2), ("biweight", 2)], {2: TIGHT[:2]}),
    "GridScatter": (ALL, {2: TIGHT, 3: TIGHT}),
    "Fft": ([*GAUSSIANS, *KINKED], {1: (1e-2, 1e-3, 1e-5)}),
}
CASES = [
    *(
        (name, k, d, tols)
        for name, (kernels, by) in SWEEP.items()
        for k in kernels
        for d, tols in by.items()
    ),
    ("Fft", ("gaussian", 2), 1, (1e-6, 1e-8)),
    ("Fft", ("gaussian", 2), 2, (1e-2, 1e-3, 1e-4)),
    ("Fft", ("gaussian", 4), 2, (1e-2, 1e-3)),
    ("Fft", ("biweight", 2), 2, (1e-2, 1e-3)),
    ("Fft", ("gaussian", 2), 3, (1e-2,)),
]
H = 0.23


@pytest.fixture
def chosen(monkeypatch):
    """The names of the evaluators that do each job, in order."""
    names, choose = [], kernel_sum.choose_evaluator

    def record(*arguments):
        evaluator = choose(*arguments)
        names.append(type(evaluator).__name__)
        return evaluator

    monkeypatch.setattr(kernel_sum, "choose_evaluator", record)
    return names


def test_the_sweep_has_every_evaluator():
    assert set(SWEEP) == set(EVALUATORS)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "outlier", "ties", "offset"])
@pytest.mark.parametrize(("name", "kernel", "d", "tolerances"), CASES, ids=str)
def test_each_evaluator_keeps_each_tolerance(
    name, kernel, d, tolerances, kind, chosen, monkeypatch
):
    monkeypatch.setitem(kernel_sum.PREFERRED, "binned", (EVALUATORS[name],))
    column = oracle.HARD_DATA[kind](17_000 if d == 1 else 600)
    data = np.stack([np.roll(column, 7 * j) for j in range(d)], axis=1)
    ends = np.median(column) + H * np.array([-1.7, 3.1])
    size = {1: 41, 2: 9}.get(d, 4)
    axes = [np.linspace(*ends, size)] * d
    x = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, d)
    exact = oracle.pdf(data, x, H, *kernel)
    peak = max(abs(exact).max(), oracle.pdf(data, data[:20], H, *kernel).max())
    for tol in tolerances:
        method = "fft" if name == "Fft" else "binned"
        kde = kc.KDE(data, H, kernel=kc.Kernel(*kernel), method=method, tol=tol)
        chosen.clear()
        values = kde.grid(size, ends).density.ravel()
        assert chosen[0] == name
        assert_allclose(values, exact, rtol=0, atol=tol * peak, err_msg=str(tol))


@pytest.mark.parametrize("kernel", [k for k in oracle.KERNELS if k[0] != "uniform"], ids=str)
@pytest.mark.parametrize("tol", [1e-2, 1e-4])
def test_binning_keeps_its_tolerance_on_the_worst_data(kernel, tol):
    """A few ties, placed so that their errors can add, at any offset from the nodes."""
    rng, x = np.random.default_rng(0), np.linspace(-4, 4, 2001)
    for gap in (0.0, 0.5, 1.0, 1.73, 2.0):
        data = rng.normal(0, 0.02, 3) + gap * np.array([-1, 0, 1])
        exact = oracle.KERNELS[kernel](x[:, None] - data).mean(axis=1)
        values = kc.KDE(data, 1, kernel=kc.Kernel(*kernel), method="fft", tol=tol).pdf(x)
        assert_allclose(values, exact, rtol=0, atol=tol * exact.max())


@pytest.mark.parametrize("kernel", ["uniform", "epanechnikov", "biweight"])
@pytest.mark.parametrize("h", [0.01, 0.25, 1.0, 50.0])
@pytest.mark.parametrize("options", [{}, {"weights": np.arange(1.0, 901)}, {"bounds": (0, None)}])
def test_the_plane_sweep_is_exact_on_ties_and_edges(kernel, h, options, build, monkeypatch):
    monkeypatch.setitem(kernel_sum.PREFERRED, "binned", (EVALUATORS["PlaneSweep"],))
    monkeypatch.setattr("kdecore._sums.plane_sweep.CHUNK_QUERIES", 400)
    rng = np.random.default_rng(0)
    data = np.vstack([np.round(rng.gamma(2, size=(600, 2)) * 4) / 4, rng.lognormal(0, 3, (300, 2))])
    x = np.vstack([data, rng.normal(2, 3, (500, 2)), [[np.nan, 0], [np.inf, 1], [1e300, -1e300]]])
    exact, swept = (
        kc.KDE(data, [h, 2 * h], kernel=kernel, method=method, **options).pdf(x)
        for method in ("direct", "binned")
    )
    assert_allclose(swept, exact, rtol=0, atol=1e-10 * np.nanmax(exact))


@pytest.mark.parametrize("kernel", GAUSSIANS, ids=str)
@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4])
def test_cubic_splines_keep_their_tolerance_on_the_worst_data(kernel, tol, build, monkeypatch):
    monkeypatch.setitem(kernel_sum.PREFERRED, "binned", (EVALUATORS["CubicLattice"],))
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (4000, 2))
    for gap in (0.0, 0.5, 1.0, 1.73, 2.0):
        data = rng.normal(0, 0.1, (3, 2)) + gap * np.array([[-1], [0], [1]])
        exact = oracle.pdf(data, x, 1, *kernel)
        values = kc.KDE(data, 1, kernel=kc.Kernel(*kernel), method="binned", tol=tol).pdf(x)
        assert_allclose(values, exact, rtol=0, atol=tol * exact.max())


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": (0, 1)},
        {"period": 1},
        {"weights": np.arange(300.0)},
        {"bandwidth_matrix": "auto"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_binning_serves_the_whole_estimate(options, chosen):
    data, q = np.random.default_rng(0).beta(1, 2, (300, 2)), np.array([0.1, 0.9])
    x = np.vstack([data[:9], [np.nan, 0], [np.inf, 0], [50, 50]])
    binned, exact = (kc.KDE(data, method=m, tol=1e-3, **options) for m in ("fft", "auto"))
    chosen.clear()
    values = binned.pdf(x)
    assert chosen[0] == "Fft"
    assert_allclose(values, exact.pdf(x), rtol=0, atol=1e-3 * np.nanmax(values))
    assert_allclose(binned.logpdf(x), exact.logpdf(x), rtol=1e-9)
    assert_allclose(binned.marginal(0).ppf(q), exact.marginal(0).ppf(q), rtol=1e-9)


@pytest.mark.parametrize(
    ("d", "options", "reason"),
    [
        (4, {}, "at most 3 columns"),
        (1, {"kernel": "uniform"}, "jump"),
        (1, {"transform": "log"}, "transform"),
        (2, {}, "tol=1e-06.*nodes.*looser tol"),
        (2, {"bounds": (0, 1), "tol": 1e-2, "adjust": 20}, "images"),
    ],
)
def test_binning_says_why_it_cannot(d, options, reason):
    data = np.random.default_rng(0).random((50, d))
    with pytest.raises(ValueError, match=f'method="fft" cannot keep.*{reason}'):
        kc.density(data, 0.2, method="fft", **options)


def test_a_loose_tolerance_takes_splines_of_lower_order(chosen):
    data = oracle.normal(300_000, 2)
    kc.density(data, 0.5, 32, tol=1e-2)
    kc.density(data, 0.5, 32)
    assert chosen == ["CubicLattice", "Lattice"]


@pytest.mark.parametrize(("kind", "d"), [("normal", 1), ("normal", 2), ("cauchy", 2)])
def test_a_lattice_is_built_once(kind, d, monkeypatch):
    built, smooth = [], lattice.Lattice._smooth
    monkeypatch.setattr(lattice.Lattice, "_smooth", lambda *both: built.append(1) or smooth(*both))
    data = oracle.HARD_DATA[kind](200_000 * d).reshape(-1, d)
    kde = kc.KDE(data, 0.2)
    size = 2000 if d > 1 else 40_000  # a shorter job in one column needs no lattice to be kept
    for start in (0, size, 2 * size):
        kde.pdf(data[start : start + size])
    assert len(built) == 1


@pytest.mark.parametrize(("kind", "d"), [("lognormal", 1), ("normal", 2), ("cauchy", 2)])
def test_results_do_not_depend_on_earlier_calls_or_threads(kind, d):
    data = oracle.HARD_DATA[kind](30_000 * d).reshape(-1, d)
    sizes = (1, 70, 3000, 20_000)
    calls = [(name, size) for name in ("pdf", "logpdf", "cdf") for size in sizes]
    fresh = [getattr(kc.KDE(data, 0.2), name)(data[:size]) for name, size in calls]
    shared = kc.KDE(data, 0.2)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda call: getattr(shared, call[0])(data[: call[1]]), calls[::-1] + calls
        )
        for values, expected in zip(found, fresh[::-1] + fresh, strict=True):
            assert_array_equal(values, expected)
