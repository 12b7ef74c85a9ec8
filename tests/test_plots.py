import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib import dates, pyplot
from numpy.testing import assert_allclose

import kdecore as kc
import oracle

NAME = r"_cost in $\oops$"
Z = oracle.normal(2000)
TIMES = pd.Series(pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(Z, "D"))


def render(ax):
    ax.figure.savefig(io.BytesIO(), dpi=20)


def test_names_stay_text_and_bands_are_shaded(ax):
    kde = kc.KDE(pd.Series(Z, name=NAME))
    band = kde.confidence_band(rng=0)
    kde.plot(ax, band, label=NAME)
    render(ax)
    assert ax.get_xlabel() == ax.get_legend().get_texts()[0].get_text() == NAME
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == band.upper.max()
    assert not ax.texts


def test_a_long_tail_is_cropped_and_its_mass_stated(ax):
    kc.KDE(np.append(Z, np.full(10, 1e9)), 0.3).plot(ax, rug=True)
    assert ax.get_xlim()[1] < 30
    assert ax.texts[0].get_text().startswith("0.5")


def test_a_log_axis_keeps_areas_true(ax):
    x, y = kc.KDE(np.exp(Z), transform="log").plot(ax, band=True).lines[0].get_data()
    assert ax.get_xscale() == "log"
    assert_allclose(np.trapezoid(y, np.log10(x)), 1, rtol=1e-3)


def test_groups_share_one_range(ax):
    frame = pd.DataFrame({"x": Z + 3 * (Z > 1), "group": np.arange(2000) % 3})
    kc.plot_groups(frame.groupby("group").x, ax, band=True, kernel="biweight")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "2"]
    assert len({line.get_xdata()[0] for line in ax.lines}) == 1


@pytest.mark.parametrize("data", [TIMES, TIMES - TIMES[0]])
@pytest.mark.parametrize("options", [{}, {"period": pd.Timedelta("1D")}])
def test_times(data, options, ax):
    kc.KDE(data, **options).plot(ax, band=True, rug=True)
    kc.Histogram(data).plot(ax, band=True)
    render(ax)
    assert ax.get_ylabel() == "density per second"


@pytest.mark.parametrize("kind", ["regions", "contour", "filled", "surface", "scatter"])
@pytest.mark.parametrize("times", [False, True])
def test_two_columns(kind, times):
    table = {NAME: TIMES if times else Z, "b": np.exp(oracle.normal(2000, seed=1))}
    ax = kc.KDE(table, transform=[None, "log"]).plot(kind=kind, coverage=[0.5, 0.9])
    render(ax)
    pyplot.close(ax.figure)
    assert ax.get_xlabel() == NAME and ax.collections
    assert {text.get_text() for text in ax.texts} == (
        set() if kind in ("regions", "surface") else {"50%", "90%"}
    )


def test_contours_lie_at_the_levels(ax):
    kde = kc.KDE(oracle.FAITHFUL)
    shades, lines = kde.plot(ax, coverage=[0.5, 0.9], range=[(3, 6), None]).collections
    assert_allclose([shades.levels[:2], lines.levels], [kde.levels([0.9, 0.5])] * 2, rtol=0.01)
    assert shades.get_facecolor()[0, 3] < shades.get_facecolor()[1, 3]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_overlaid_regions_have_their_own_colours_and_one_key(ax):
    kc.KDE(oracle.FAITHFUL).plot(ax, coverage=[0.5, 0.9], label=NAME)
    kc.KDE(oracle.FAITHFUL + 1).plot(ax, coverage=[0.25, 0.9], label="b", linestyle=":", lw=2)
    render(ax)
    assert legend(ax) == [NAME, "b", *(f"{share}% of the mass" for share in (25, 50, 90))]
    first, _, second, lines = ax.collections
    assert tuple(first.get_facecolor()[0, :3]) != tuple(second.get_facecolor()[0, :3])
    assert second.get_facecolor()[:, 3].max() < 0.75 and lines.get_linewidth()[0] == 2


def test_a_filled_cdf_jumps_at_a_point_mass(ax):
    kde = kc.KDE(np.where(Z < 0, 0, np.exp(Z)), "adaptive")
    x, y = kde.plot(ax, kind="cdf", fill=True, color="red").lines[0].get_data()
    assert_allclose(y, kde.cdf(x))
    assert_allclose(np.diff(y).max(), np.mean(Z < 0))
    assert tuple(ax.collections[0].get_facecolor()[0, :3]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (Z, {"coverage": 0.5}),
        (Z, {"kind": "cdf", "band": True}),
        (oracle.FAITHFUL, {"fill": True}),
        (oracle.FAITHFUL, {"rug": True}),
    ],
)
def test_an_argument_that_does_not_apply_is_refused(data, arguments, ax):
    with pytest.raises(ValueError, match="does not apply"):
        kc.KDE(data).plot(ax, **arguments)
    assert not ax.has_data()


def test_hidden_mass_is_noted_once_above_the_axes_unless_it_is_negligible(ax):
    kc.KDE(np.append(Z, 1e9), 0.3).plot(ax)
    assert not ax.texts
    for far in (40, 20):
        kc.KDE(np.append(Z, np.full(far, 1e9)), 0.3).plot(ax)
    render(ax)
    (note,) = ax.texts
    assert note.get_text() == "up to 2% out of view"
    assert note.get_window_extent().y0 >= ax.get_window_extent().y1


@pytest.mark.parametrize("count", [3, 15, 300])
def test_no_two_groups_share_a_colour(count, ax):
    kc.densities(Z, by=np.arange(2000) % count).plot(ax)
    assert len({str(line.get_color()) for line in ax.lines}) == count
    assert len(legend(ax)) == count if count < 25 else len(ax.figure.axes) == 2


@pytest.mark.parametrize("kind", ["ridge", "violin"])
def test_ridges_and_violins_have_equal_areas(kind, ax):
    result = kc.densities({NAME: Z, "b": 2 * Z + 1, "c": np.exp(Z / 2)})
    result.plot(ax, kind=kind, linestyle="--")
    render(ax)
    labels = ax.get_yticklabels() if kind == "ridge" else ax.get_xticklabels()
    assert [label.get_text() for label in labels] == result.keys
    curves = [line.get_data() for line in ax.lines if line.get_linestyle() == "--"]
    if kind == "ridge":
        areas = [np.trapezoid(y + row, x) for row, (x, y) in enumerate(curves)]
    else:
        areas = [np.trapezoid(x, y) for x, y in curves]
    assert_allclose(areas, [areas[0]] * 3, rtol=0.01)
    with pytest.raises(ValueError, match="does not apply"):
        result.plot(ax, kind=kind, band=True)


@pytest.mark.parametrize("kind", ["line", "ridge", "violin"])
@pytest.mark.parametrize("data", [TIMES, TIMES - TIMES[0], pd.Series(Z.clip(0))])
def test_groups_of_times_and_of_piles(kind, data, ax):
    kc.densities(data, "adaptive", by=np.arange(2000) % 2).plot(ax, kind=kind)
    render(ax)
    assert len(ax.texts) == (2 if data.dtype == float else 0)  # the share at each point mass


def test_pairs():
    table = pd.DataFrame({NAME: Z, "b": np.exp(Z[::-1]), "c": TIMES, "g": np.arange(2000) % 2})
    axes = kc.plot_pairs(table.assign(text="left out"), by="g", transform={"b": "log"})
    render(axes[0, 0])
    pyplot.close(axes[0, 0].figure)
    assert [ax.get_xlabel() for ax in axes[2]] == [NAME, "b", "c"]
    assert not axes[0, 1].get_visible() and axes[1, 0].get_yscale() == "log"
    x, y = axes[0, 0].lines[1].get_data()
    assert_allclose(y, kc.KDE(Z[1::2]).pdf(x), atol=1e-5)
    with pytest.raises(ValueError, match="from 2 to 20"):
        kc.plot_pairs(Z)


def test_histograms(ax):
    histogram = kc.Histogram(np.append(Z, 1e9))
    steps = histogram.plot(ax, band=True).patches[0].get_data()
    assert steps.edges[-1] < 10 and steps.values.max() == histogram.density.max()
    histogram = kc.Histogram(oracle.FAITHFUL, [4, 6])
    assert_allclose(histogram.plot(ax).collections[0].get_array(), histogram.density.T)


def test_days_of_different_years_overlie(ax):
    kc.plot_groups({"a": TIMES, "b": TIMES + pd.Timedelta("400D")}, ax, period=86400)
    assert ax.lines[0].get_xdata()[0] == ax.lines[1].get_xdata()[0]


def minutes(sd, seed=0):
    """Durations about 100 minutes. Alone, an sd of 5 is drawn in minutes and one of 30 in hours."""
    return pd.to_timedelta(100 + sd * oracle.normal(2000, seed=seed), "min")


def peak(line):
    return line.get_xdata()[line.get_ydata().argmax()]


@pytest.mark.parametrize(("sds", "unit", "size"), [((5, 30), "minutes", 1), ((30, 5), "hours", 60)])
def test_durations_on_one_axes_share_the_first_unit(sds, unit, size, ax):
    first, second = map(minutes, sds)
    kc.KDE(first).plot(ax)
    kc.KDE(second).plot(ax)
    kc.plot_groups({"group": second}, ax)
    kc.Histogram(second, 9).plot(ax)
    render(ax)
    assert ax.get_xlabel() == unit
    assert_allclose([size * peak(line) for line in ax.lines], 100, rtol=0.1)
    edges = size * ax.patches[0].get_data().edges[[0, -1]]
    assert_allclose(edges, second[[second.argmin(), second.argmax()]].total_seconds() / 60)


@pytest.mark.parametrize("kind", ["scatter", "filled", "histogram"])
def test_each_axis_of_a_map_keeps_its_unit(kind, ax):
    kc.KDE({"a": minutes(5), "b": minutes(30, 1)}).plot(ax)
    swapped = {"a": minutes(30), "b": minutes(5, 1)}
    kc.Histogram(swapped).plot(ax) if kind == "histogram" else kc.KDE(swapped).plot(ax, kind=kind)
    render(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a (minutes)", "b (hours)")
    assert ax.dataLim.x1 > 170 and ax.dataLim.y1 < 5


def test_shared_axes_share_a_unit_and_cleared_ones_forget_it(ax):
    narrow, wide = kc.KDE(minutes(5)), kc.KDE(minutes(30))
    narrow.plot(ax).clear()
    assert wide.plot(ax).get_xlabel() == "hours"
    below = ax.figure.add_subplot(212, sharex=ax)
    assert peak(narrow.plot(below).lines[0]) == pytest.approx(100 / 60, rel=0.03)


@pytest.mark.parametrize(
    ("zone", "clock"), [("+05:30", "17:30"), ("-03:00", "09:00"), ("Asia/Tokyo", "21:00")]
)
@pytest.mark.parametrize("kind", ["curve", "periodic", "histogram", "contour", "surface"])
def test_ticks_show_the_clock_of_an_arrow_zone(kind, zone, clock):
    noon = np.datetime64("2024-01-01T12:00", "s")  # in UTC
    times = pa.array(noon + (1800 * Z).astype("m8[s]"), pa.timestamp("s", zone))
    ax = pyplot.figure().add_subplot(projection="3d" if kind == "surface" else None)
    if kind == "histogram":
        kc.Histogram(times).plot(ax)
    elif kind in ("curve", "periodic"):
        kc.KDE(times, period=86400 if kind == "periodic" else None).plot(ax)
    else:
        kc.KDE({"when": times, "b": Z[::-1]}).plot(ax, kind=kind)
    render(ax)
    pyplot.close(ax.figure)
    ticks = dates.date2num([noon, noon + np.timedelta64(10, "m")])
    shown = f"01-01 {clock[:2]}" if kind == "surface" else clock  # its ticks stop at the hour
    assert shown in ax.xaxis.get_major_formatter().format_ticks(ticks)[0]
