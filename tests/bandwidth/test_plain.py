"""The default's short cut for plain columns gives what the whole pipeline gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kdecore as kc
from kdecore._stats.bandwidth import select

KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "pole": lambda rng, n: rng.gamma(0.3, size=n),
    "rounded": lambda rng, n: np.append(np.round(8 * rng.gamma(2, size=n)), 0.5),
    "coarse": lambda rng, n: np.append(rng.poisson(2, n), [0.0, 1]),
    "clusters": lambda rng, n: rng.normal(size=n) + 1000 * rng.integers(2, size=n),
    "piled": lambda rng, n: np.append(rng.gamma(2, size=n), np.zeros(n // 2)),
    "repeats": lambda rng, n: np.repeat(rng.normal(size=n), 3),
    "codes": lambda rng, n: np.append(rng.normal(size=3 * n), np.repeat([99.0, 999], n // 2)),
}


@settings(max_examples=300)
@given(
    kind=st.sampled_from(list(KINDS)),
    n=st.sampled_from([2, 7, 16, 29, 100, 2000]),
    kernel=st.sampled_from(["gaussian", "epanechnikov"]),
    seed=st.integers(0, 999),
)
def test_the_short_cut_changes_no_choice(kind, n, kernel, seed):
    x = KINDS[kind](np.random.default_rng(seed), n)
    quick = kc.KDE(x, kernel=kernel)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(select, "automatic_if_plain", lambda *arguments: None)
        whole = kc.KDE(x, kernel=kernel)
    assert quick.bandwidth == pytest.approx(whole.bandwidth, rel=1e-3)
    assert repr(quick).split(" (")[1] == repr(whole).split(" (")[1]


@pytest.mark.parametrize("kind", ["normal", "skewed", "coarse", "clusters"])
def test_usual_columns_take_it_in_every_build(kind, build, monkeypatch):
    x = KINDS[kind](np.random.default_rng(0), 500)
    expected = kc.select_bandwidth(x, method="direct")
    monkeypatch.delattr(select, "pose")
    assert kc.select_bandwidth(x) == pytest.approx(expected, rel=1e-3)
