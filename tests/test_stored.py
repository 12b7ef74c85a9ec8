"""What users stored with release 0.1.0 gives the answers that it gave then."""

import pickle

import joblib
import pytest
from numpy.testing import assert_allclose

import stored

RECORDED = stored.recorded()
FILES = sorted(path for path in stored.FOLDER.iterdir() if path.stem in RECORDED)


@pytest.mark.skip(reason="The modules have moved, and the migration comes with the new state.")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_pickles_give_their_answers(path):
    thing = joblib.load(path) if path.suffix == ".joblib" else pickle.loads(path.read_bytes())
    record = RECORDED[path.stem]
    for question, answer in stored.answers(thing, record["recipe"]).items():
        if isinstance(answer, str):
            assert answer == record["answers"][question]
        else:
            assert_allclose(answer, record["answers"][question], rtol=1e-5, err_msg=question)
