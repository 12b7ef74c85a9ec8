"""Datetimes and timedeltas as data, queries and lengths."""

import datetime as dt
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import kdecore as kc
import oracle

SECONDS = np.rint(3600 * oracle.normal(300))
START = np.datetime64("2024-03-10T07:00:00")  # clocks in New York go forward at this instant
TIMES = START + SECONDS.astype("m8[s]")
ZONE = "America/New_York"
ZONED = pd.Series(TIMES).dt.tz_localize("UTC").dt.tz_convert(ZONE)
FORMS = {
    **{unit: TIMES.astype(f"M8[{unit}]") for unit in ("s", "ms", "us", "ns")},
    "objects": TIMES.tolist(),
    "pandas": pd.Series(TIMES),
    "index": pd.DatetimeIndex(TIMES),
    "polars": pl.Series(TIMES.astype("M8[ms]")),
    "arrow": pa.array(TIMES),
    "pandas zoned": ZONED,
    "polars zoned": pl.Series(ZONED),
    "arrow zoned": pa.array(ZONED),
    "objects zoned": list(ZONED.dt.to_pydatetime()),
    "pandas on arrow": ZONED.astype(pd.ArrowDtype(pa.timestamp("us", ZONE))),
    "timedelta": TIMES - START,
    "pandas timedelta": pd.Series(TIMES - START),
    "polars duration": pl.Series((TIMES - START).astype("m8[us]")),
}


@pytest.mark.parametrize("form", FORMS)
def test_times_are_seconds(form):
    data = FORMS[form]
    kde = kc.KDE(data, dt.timedelta(minutes=20))
    assert_allclose(kde.pdf(data), oracle.pdf(SECONDS, SECONDS, 1200), 1e-5)
    assert_allclose(kde.cdf(kde.ppf([0.1, 0.7])), [0.1, 0.7], 0, 1e-6)
    assert kde.cdf(kde.ppf(0.3)) == pytest.approx(0.3, abs=1e-6)
    assert kde.cdf(kde.mean()) == pytest.approx(0.5, abs=0.05)
    x, f = kde.grid(50)
    assert_allclose(kde.pdf(x), f, 0, 1e-6 * f.max())
    assert kde.cdf(kde.sample(500, rng=0)).mean() == pytest.approx(0.5, abs=0.05)
    assert kc.select_bandwidth(data) == pytest.approx(kc.select_bandwidth(SECONDS))
    histogram = kc.Histogram(data, 7)
    assert np.array_equal(histogram.counts, np.histogram(SECONDS, 7)[0])
    assert np.array_equal(kc.Histogram(data, histogram.edges).counts, histogram.counts)


def test_zones_are_kept():
    assert str(kc.KDE(ZONED).sample(3).tz) == ZONE
    assert kc.KDE(pl.Series(ZONED)).grid().x.dtype.time_zone == ZONE
    assert kc.KDE(ZONED).pdf(ZONED.dt.tz_convert("Asia/Tokyo")[0]) == kc.KDE(ZONED).pdf(ZONED[0])


@pytest.mark.parametrize("length", [np.timedelta64(20, "m"), pd.Timedelta("20min"), 1200])
def test_lengths_in_any_form(length):
    assert kc.KDE(TIMES, length).bandwidth == 1200


def test_nanoseconds_and_dates():
    ticks = np.rint(1000 * oracle.normal(100)).astype("m8[ns]")
    kde = kc.KDE(START + ticks, np.timedelta64(300, "ns"))
    assert_allclose(kde.pdf(START), oracle.pdf(ticks.astype(float), [0], 300) * 1e9, 1e-6)
    days = [dt.date(1500, 1, 1), dt.date(1500, 1, 3)]
    assert abs(kc.KDE(days, 86400).ppf(0.5) - np.datetime64("1500-01-02")) < np.timedelta64(1, "s")


@pytest.mark.parametrize("convert", [pd.Series, pl.Series])
def test_a_daily_period_follows_the_clocks(convert):
    mornings = pd.date_range("2024-01-01 09:00", periods=366, freq="D", tz=ZONE)
    kde = kc.KDE(convert(pd.Series(mornings)), 600, period=dt.timedelta(days=1))
    (mode,) = kde.modes()
    assert mode.hour + mode.minute / 60 == pytest.approx(9, abs=0.02)
    assert kde.pdf(mornings[200]) == pytest.approx(oracle.phi(0) / 600)
    assert kde.grid().x[0].hour == 0


def test_bounds_missing_times_and_mixed_tables():
    assert kc.KDE(TIMES, bounds=(TIMES.min(), None)).cdf(TIMES.min()) == pytest.approx(0, abs=1e-9)
    gappy = np.append(TIMES, np.datetime64("NaT", "s"))
    with pytest.raises(ValueError, match="1 of 301"):
        kc.KDE(gappy)
    assert np.isnan(kc.KDE(gappy, nan_policy="omit").pdf(gappy)).sum() == 1
    table = pd.DataFrame({"when": ZONED, "size": oracle.normal(300, seed=1)})
    kde, plain = kc.KDE(table, [np.timedelta64(1, "h"), 1]), np.c_[SECONDS, table["size"]]
    assert_allclose(kde.pdf(table), oracle.pdf(plain, plain, np.array([3600, 1])), 1e-5)
    assert kde.pdf(kde.sample(4)).shape == (4,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kc.KDE(TIMES).pdf(0.0), "Pass datetimes"),
        (lambda: kc.KDE(TIMES).pdf(ZONED), "no time zone"),
        (lambda: kc.KDE(ZONED).pdf(TIMES), "a time zone"),
        (lambda: kc.KDE(SECONDS).pdf(TIMES), "real numbers"),
        (lambda: kc.KDE(SECONDS, np.timedelta64(1, "ns")), "must be a number"),
        (lambda: kc.KDE(TIMES, np.timedelta64(1, "M")), "months"),
        (lambda: kc.KDE(TIMES, transform="log"), "datetimes"),
    ],
)
def test_mismatches_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_period_that_starts_in_summer():
    noon = pd.Timestamp("2023-07-01 12:00", tz=ZONE)
    kde = kc.KDE([noon], 600, period=86400, bounds=(noon - pd.Timedelta("8h"), None))
    assert abs(kde.ppf(0.5) - noon) < pd.Timedelta("1s")
    assert kde.grid().x[0].hour == 4
    assert np.isnan(kde.pdf(pd.NaT)) and kde.pdf([]).shape == (0,)


@pytest.mark.parametrize(
    ("dtype", "tick"), [("m8[ps]", 1e-12), ("M8[ps]", 1e-12), ("m8[fs]", 1e-15), ("m8[as]", 1e-18)]
)
def test_units_finer_than_nanoseconds(dtype, tick):
    ticks = SECONDS.astype(np.int64) + 10**5
    times = ticks.astype(dtype)
    kde = kc.KDE(times, np.timedelta64(1500, dtype[3:5]))
    assert_allclose(kde.bandwidth, 1500 * tick, rtol=1e-12)
    assert_allclose(kde.pdf(times) * tick, oracle.pdf(ticks, ticks, 1500), rtol=1e-5)
    assert kde.mean() == np.rint(ticks.mean()).astype(np.int64).astype(dtype)


def test_datetimes_in_attoseconds_are_refused():
    with pytest.raises(ValueError, match="pass the timedeltas"):
        kc.KDE(np.array([1, 5, 9], "M8[as]"))


WITHOUT_PANDAS = """
import datetime as dt, sys, zoneinfo

class Absent:
    def find_spec(self, name, path, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
import kdecore as kc, pyarrow as pa

london, india = zoneinfo.ZoneInfo("Europe/London"), dt.timezone(dt.timedelta(hours=5.5))
for zone in (london, india):
    mornings = [dt.datetime(2024, month, 1, 9, tzinfo=zone) for month in range(1, 13)]
    for data in (mornings, pa.array(mornings)):
        kde = kc.KDE(data, 600, period=86400)
        median = kde.ppf(0.5)
        assert abs(median - mornings[0]) < dt.timedelta(seconds=1), median
        assert median.utcoffset() == mornings[0].utcoffset()
        assert abs(kde.cdf(mornings) - 0.5).max() < 1e-6
        x, f = kc.KDE(data).grid(9)
        assert abs(kc.KDE(data).pdf(x) - f).max() < 1e-5 * f.max()
        assert kc.KDE(data).ppf(1) is None
"""


def test_zones_without_pandas():
    subprocess.run([sys.executable, "-c", WITHOUT_PANDAS], check=True)


@pytest.mark.parametrize("hours", [5, 12, 24, 48, 240])
@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Singapore", None])
def test_streamed_periods_start_where_those_in_memory_do(zone, hours):
    times = pd.Series(pd.Timestamp("2024-06-01", tz=zone) + 50 * (TIMES - START))
    streams = [iter([times[:0], times[:100], times[100:]]), dd.from_pandas(times, 3)]
    if zone is None:
        streams.append(da.from_array(times.to_numpy()[:, None], 100))
    whole = kc.KDE(times, 900, period=3600 * hours)
    for stream in streams:
        streamed = kc.KDE(stream, 900, period=3600 * hours)
        assert_allclose(streamed.cdf(times), whole.cdf(times), atol=1e-5)
        assert abs(streamed.ppf(0.5) - whole.ppf(0.5)) < pd.Timedelta("1s")


def test_chunks_of_different_years_share_one_phase():
    period = np.timedelta64(11, "D")
    times = START + period * np.arange(100)
    kde = kc.KDE(iter(np.split(times, 4)), 900, period=period)
    assert_allclose(kde.pdf(times), oracle.phi(0) / 900, rtol=1e-5)
