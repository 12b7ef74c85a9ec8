import json
import stat
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kdecore as kc
import oracle

WINDOWS = sys.platform == "win32"
TIMES = pd.Series(pd.date_range("2024-01-01", periods=99, freq="h", tz="Asia/Tokyo"), name="when")


@pytest.mark.parametrize(
    "data",
    [
        oracle.normal(50_000),
        oracle.normal(600_000, 2),
        TIMES,
        TIMES.dt.tz_convert("dateutil/Europe/Paris"),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_saved_sketch_is_the_same_sketch(data, weighted, tmp_path):
    weights = 1.0 + np.arange(len(data)) % 3 if weighted else None
    sketch = kc.Sketch(memory=3e7).update(data, weights)
    sketch.save(tmp_path / "sketch")
    loaded = kc.Sketch.load(tmp_path / "sketch")
    for each in (sketch, loaded):
        each.update(data[:5], None if weights is None else weights[:5])
    assert repr(kc.KDE(loaded)) == repr(kc.KDE(sketch))
    assert_array_equal(kc.KDE(loaded).pdf(data[:9]), kc.KDE(sketch).pdf(data[:9]))
    assert_array_equal(kc.KDE(loaded).sample(3, rng=0), kc.KDE(sketch).sample(3, rng=0))


DAYS = pd.date_range("2024-01-01", periods=2)
LEVELS = pd.MultiIndex.from_product([["delay"], [2023, 2024]])


@pytest.mark.parametrize(
    "names", [LEVELS, [0.25, 0.75], DAYS, pd.MultiIndex.from_product([["delay"], DAYS])]
)
def test_a_loaded_sketch_takes_more_of_its_own_frame(names, tmp_path):
    frame = pd.DataFrame(oracle.FAITHFUL, columns=names)
    kc.Sketch().update(frame).save(tmp_path / "sketch")
    loaded = kc.Sketch.load(tmp_path / "sketch")
    assert loaded.update(frame).n == 2 * 272
    with pytest.raises(ValueError, match="in order"):
        loaded.update(frame.iloc[:, ::-1])


@pytest.mark.parametrize("names", [LEVELS, [0.25, 0.75]])
def test_a_loaded_sketch_finds_its_columns_by_name(names, tmp_path):
    data, h = oracle.FAITHFUL, np.array([0.3, 4])
    frame = pd.DataFrame(data, columns=names)
    kc.Sketch().update(frame).save(tmp_path / "sketch")
    kde = kc.KDE(kc.Sketch.load(tmp_path / "sketch"), h)
    assert_allclose(kde.pdf(frame.iloc[:, ::-1]), oracle.pdf(data, data, h), rtol=0, atol=3e-8)


def test_a_file_with_names_only_as_text_takes_more_rows(tmp_path):
    frame = pd.DataFrame(oracle.FAITHFUL, columns=LEVELS)
    kc.Sketch().update(frame.set_axis(map(str, LEVELS), axis=1)).save(tmp_path / "sketch")
    assert kc.Sketch.load(tmp_path / "sketch").update(frame).n == 2 * 272


def test_an_empty_sketch_can_be_saved(tmp_path):
    kc.Sketch().save(tmp_path / "empty.npz")
    assert kc.Sketch.load(tmp_path / "empty.npz").update([1.0]).n == 1


def test_version_1_files_open():
    """Both hold Old Faithful with weights 1, 2, 3, ...; the second 256 times over, on tiles."""
    data, weights = oracle.FAITHFUL, 1 + np.arange(272)
    kde = kc.KDE(kc.Sketch.load(oracle.DATA / "sketch-v1-line.npz"), 4)
    assert_allclose(
        kde.pdf(data[:, 1]), oracle.pdf(data[:, 1], data[:, 1], 4, weights=weights), rtol=1e-6
    )
    kde, h = (
        kc.KDE(kc.Sketch.load(oracle.DATA / "sketch-v1-plane.npz"), [0.3, 4]),
        np.array([0.3, 4]),
    )
    exact = oracle.pdf(data, data, h, weights=weights)
    assert_allclose(
        kde.pdf({"waiting": data[:, 1], "eruptions": data[:, 0]}),
        exact,
        rtol=0,
        atol=1e-6 * exact.max(),
    )
    assert kde.n == 256 * 272


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "sketch.npz"
    kc.Sketch().update([1.0]).save(path)

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        kc.Sketch().update([1.0, 2.0]).save(path)
    assert kc.Sketch.load(path).n == 1 and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(WINDOWS, reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_permissions_and_links(mode, tmp_path):
    path, link = tmp_path / "sketch.npz", tmp_path / "latest"
    path.touch()
    path.chmod(mode)
    link.symlink_to(path)
    kc.Sketch().update([1.0]).save(link)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert link.is_symlink() and kc.Sketch.load(path).n == 1


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("absent/sketch.npz", FileNotFoundError),
        ("file/sketch.npz", NotADirectoryError),
        ("folder", IsADirectoryError),
    ],
)
def test_a_path_that_cannot_be_written_is_named(name, kind, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError if WINDOWS else kind) as caught:
        kc.Sketch().save(tmp_path / name)
    assert repr(str(tmp_path / name)) in str(caught.value) and ".partial" not in str(caught.value)
    assert {path.name for path in tmp_path.iterdir()} == {"file", "folder"}


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "sketch.npz"
    kc.Sketch().update(oracle.normal(99)).save(path)
    whole = path.read_bytes()
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(str(arrays.pop("header")))
    for spoil in (
        lambda: path.write_bytes(b""),
        lambda: path.write_bytes(whole[:-30]),
        lambda: path.write_bytes(whole[:2500] + b"flipped" + whole[2507:]),
        lambda: path.write_text("a,b\n1,2\n"),
        lambda: path.write_bytes((oracle.DATA / "faithful.csv").read_bytes()),
        lambda: np.savez(path, x=[1]),
        lambda: np.savez(path, header=np.array([{}])),
        lambda: np.savez(path, header=json.dumps(header), cells_0_0=arrays["cells_0_0"][::-1]),
    ):
        spoil()
        with pytest.raises(ValueError, match="not a whole sketch file"):
            kc.Sketch.load(path)
    np.savez(path, header=json.dumps({**header, "version": 2}))
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        kc.Sketch.load(path)
