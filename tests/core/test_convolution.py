import numpy as np
import pytest
from numpy.testing import assert_allclose

import oracle
from kdecore import core


@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (5, 40), (33, 2), (3000, 701)])
def test_matches_numpy(method, n, m, build):
    signal, taps = oracle.normal(n), oracle.normal(m, seed=1)
    assert_allclose(core.convolve(signal, taps, method), np.convolve(signal, taps), atol=1e-11)


def test_direct_keeps_small_values():
    signal = 10.0 ** -np.arange(200)
    assert_allclose(
        core.convolve(signal, [1, 2], "direct"), np.convolve(signal, [1, 2]), rtol=1e-15
    )


@pytest.mark.parametrize("taps", [[], [[1]], [np.nan]])
def test_bad_taps_are_refused(taps):
    with pytest.raises(ValueError, match="taps"):
        core.convolve([1, 2], taps)
