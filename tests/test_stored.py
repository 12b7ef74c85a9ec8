"""What users stored with release 0.1.0 gives the answers that it gave then."""

import pickle
import sys

import joblib
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import kdecore as kc
import oracle
import stored
from kdecore.migrate import load_pickle

RECORDED = stored.recorded()
FILES = sorted(path for path in stored.FOLDER.iterdir() if path.stem in RECORDED)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_pickles_give_their_answers(path):
    thing = load_pickle(path, joblib.load if path.suffix == ".joblib" else pickle.load)
    record = RECORDED[path.stem]
    for question, answer in stored.answers(thing, record["recipe"]).items():
        if isinstance(answer, str):
            assert answer == record["answers"][question]
        else:
            assert_allclose(answer, record["answers"][question], rtol=1e-5, err_msg=question)


def test_objects_open_wherever_they_lie():
    """The release pickled these in one dict, with a subclass of `KDE` that has an attribute."""
    x, late = oracle.FAITHFUL, oracle.FAITHFUL[:, 1] > 70
    things = load_pickle(stored.FOLDER / "nested.pkl")
    kde, again = things["twice"]
    assert kde is again and type(kde) is stored.NotedKDE and kde.note == "mine"
    assert_allclose(kde.pdf(x[:, 0]), oracle.pdf(x[:, 0], x[:, 0], 0.3), rtol=1e-5)
    grid, band, curve = things["results"]
    assert (type(grid), type(band), type(curve)) == (kc.Grid, kc.Band, kc.BandwidthCurve)
    assert_allclose(grid.density, kde.pdf(grid.x), rtol=0, atol=1e-6)
    assert (band.level, curve.rule, things["empty"].n) == (0.9, "ucv", 0)
    assert things["unfitted"].kernel == things["kernel"] == kc.Kernel("biweight")
    fresh = things["unfitted"].fit(x, late)
    assert_allclose(things["fitted"].predict_proba(x), fresh.predict_proba(x), rtol=1e-5)


def test_a_current_pickle_opens_too(tmp_path):
    model = load_pickle(stored.FOLDER / "naive-bayes.pkl")
    joblib.dump(make_pipeline(model), tmp_path / "again")
    again = load_pickle(tmp_path / "again", joblib.load)
    x = stored.FEATURES
    assert_allclose(again.predict_proba(x), model.predict_proba(x), rtol=1e-12)


def test_nothing_is_left_behind_even_by_a_failure(tmp_path):
    def ours():
        modules = {name: each for name, each in sys.modules.items() if name.startswith("kdecore")}
        return modules, kc.KDE.__setstate__

    before, path = ours(), stored.FOLDER / "kde-classifier.pkl"
    load_pickle(path)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-99])
    with pytest.raises((pickle.UnpicklingError, EOFError)):
        load_pickle(tmp_path / "cut")
    assert ours() == before
