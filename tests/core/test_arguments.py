"""Any arguments give a result, a ValueError or a TypeError. `make sanitize` watches the memory."""

from contextlib import suppress
from inspect import signature
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import kdecore as kc
import oracle
from kdecore import core

# `build` holds no state that an example could change.
thorough = settings(max_examples=100, suppress_health_check=list(HealthCheck))
pytestmark = pytest.mark.usefixtures("build")

EXTREMES = [0.0, 5e-324, 1e-310, 2e-300, 1e-17, 1.0, 2.0**31, 2.0**63, 9e299, 1e307, 1.7e308]
ordinary = st.floats(-4, 4)
finite = ordinary | st.sampled_from(EXTREMES + [-value for value in EXTREMES])
widths = st.floats(0.01, 10) | st.sampled_from(EXTREMES[3:-2])
lengths = st.integers(1, 9) | st.sampled_from([15, 16, 17, 127, 128, 129, 513, 1025])  # of blocks
kernels = st.sampled_from(list(oracle.KERNELS)).map(lambda pair: kc.Kernel(*pair))
workers = st.sampled_from([None, 1, 3, 10**30])

odd_shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
NOT_NUMBERS = [None, True, "", "1", b"1", 1j, object(), {}, [], [[]], [[1], [1, 2]], [None] * 2]
ODD_NUMBERS = [np.nan, np.inf, -np.inf, -1, 0, 2**31, 2**63, 10**30, 10**400, *EXTREMES]
JUNK = NOT_NUMBERS + ODD_NUMBERS + [[1, number] for number in ODD_NUMBERS]
junk = st.one_of(
    st.sampled_from(JUNK),
    arrays.arrays(float, odd_shapes),
    arrays.arrays(arrays.scalar_dtypes() | st.sampled_from(["U2", "S2", "g", "f8,i4"]), odd_shapes),
)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = [
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    unaligned,
    lambda array: array[::-1],
    lambda array: array.repeat(2, axis=0)[::2],
    lambda array: np.broadcast_to(array[:1], array.shape),
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array.clip(-100, 100).astype(np.float16),
    lambda array: array.clip(-100, 100).astype(np.int8),
]


@st.composite
def values(draw, *shape):
    """Finite numbers, with or without extreme ones, in any layout."""
    array = draw(arrays.arrays(float, shape, elements=draw(st.sampled_from([ordinary, finite]))))
    return draw(st.sampled_from(LAYOUTS))(array)


def per_axis(strategy, d):
    return strategy | st.lists(strategy, min_size=d, max_size=d)


def draw_rows(draw, most_columns):
    n, d = draw(lengths), draw(st.integers(1, most_columns))
    return d, {"data": draw(values(n, d)), "weights": draw(st.none() | values(n))}


def attempt(function, arguments):
    # Sums of extreme values may overflow, and NumPy may say so.
    with suppress(ValueError, TypeError), np.errstate(all="ignore"):
        assert np.asarray(function(**arguments)).dtype == float


def call(function, draw, **arguments):
    """Spoil at most one argument, so that most calls get past the checks and reach the loops."""
    arguments["workers"] = draw(workers)
    if draw(st.booleans()):
        arguments[draw(st.sampled_from(list(arguments)))] = draw(junk)
    attempt(function, arguments)


@pytest.mark.parametrize(
    ("function", "valid"),
    [
        (core.direct_sum, {"data": [0, 1], "x": [0, 1], "bandwidth": 1}),
        (core.pair_sums, {"data": [0, 1], "bandwidth": 1}),
        (core.bin_counts, {"data": [0, 1], "low": 0, "high": 1, "size": 3}),
        (core.convolve, {"signal": [0, 1], "taps": [0, 1]}),
    ],
)
def test_junk_in_place_of_each_argument(function, valid):
    function(**valid)
    for name, value in product(signature(function).parameters, JUNK):
        attempt(function, valid | {name: value})


@thorough
@given(st.data(), kernels)
def test_direct_sum(data, kernel):
    d, rows = draw_rows(data.draw, 9)
    x = values(data.draw(lengths), d) | arrays.arrays(float, (data.draw(st.integers(0, 9)), d))
    bandwidth = data.draw(per_axis(widths, d))
    call(core.direct_sum, data.draw, x=data.draw(x), bandwidth=bandwidth, kernel=kernel, **rows)


@thorough
@given(st.data(), kernels)
def test_pair_sums(data, kernel):
    d, rows = draw_rows(data.draw, 9)
    call(core.pair_sums, data.draw, bandwidth=data.draw(per_axis(widths, d)), kernel=kernel, **rows)


@thorough
@given(st.data(), st.sampled_from(["nearest", "linear", "cubic"]))
def test_bin_counts(data, method):
    d, rows = draw_rows(data.draw, 3)
    low, high = sorted(data.draw(st.lists(finite, min_size=2, max_size=2, unique=True)))
    size = data.draw(per_axis(st.integers(2, 20), d))
    call(core.bin_counts, data.draw, low=low, high=high, size=size, method=method, **rows)


@thorough
@given(st.data(), st.sampled_from(["auto", "direct", "fft"]))
def test_convolve(data, method):
    signal, taps = (data.draw(lengths.flatmap(values)) for _ in range(2))
    call(core.convolve, data.draw, signal=signal, taps=taps, method=method)
