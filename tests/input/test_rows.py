"""What goes with the rows is matched to them by pandas' labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import kdecore as kc
import oracle
from kdecore.classify import KDEClassifier, KernelNaiveBayes

N = 120
X = oracle.normal(N)
COUNTS = np.ceil(np.exp(X))
FRAME = pd.DataFrame({"x": X, "w": COUNTS, "y": X > 0, "site": np.arange(N) % 10})
MODELS = [KDEClassifier, KernelNaiveBayes]
INDEXES = {
    "default": pd.RangeIndex(N),
    "stepped": pd.RangeIndex(5, 5 + 2 * N, 2),
    "strings": pd.Index([f"row {i}" for i in range(N)]),
    "zoned": pd.date_range("2024-10-26", periods=N, freq="h", tz="Europe/London"),
    "levels": pd.MultiIndex.from_product([["a", "b"], range(N // 2)]),
}


@pytest.mark.parametrize("name", ["weights", "counts"])
@pytest.mark.parametrize("index", INDEXES)
def test_weights_follow_their_labels(index, name):
    frame, mean = FRAME.set_axis(INDEXES[index]), np.average(X, weights=COUNTS)
    for x, w in [(frame.x.sort_values(), frame.w), (frame[["x"]], frame.w.sort_values())]:
        assert_allclose(kc.KDE(x, 0.3, **{name: w}).mean(), mean, rtol=1e-9)
        assert_allclose(kc.KDE(kc.Sketch().update(x, **{name: w}), 0.3).mean(), mean, rtol=1e-6)
        counts = kc.Histogram(x, 5, **{name: w}).counts
        assert_allclose(counts, np.histogram(X, 5, weights=COUNTS)[0], rtol=1e-12)
        sums = kc.core.direct_sum(x, 0, 1, weights=w)
        assert_allclose(sums, COUNTS @ oracle.phi(X), rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"transform": "log"}])
@pytest.mark.parametrize("index", INDEXES)
def test_clusters_follow_their_labels_after_the_fit(index, options):
    frame = FRAME.set_axis(INDEXES[index]).assign(x=np.where(X > 1.5, np.nan, np.exp(X)))

    def errors(kde, cluster):
        return kde.confidence_band([0.5, 1], cluster=cluster, n_resamples=100, rng=0).standard_error

    expected = errors(kc.KDE(frame.x.to_numpy(), 0.4, nan_policy="omit", **options), frame.site)
    for x, site in [(frame.x.sort_values(), frame.site), (frame.x, frame.site.sort_values())]:
        stored = pickle.dumps(kc.KDE(x, 0.4, nan_policy="omit", **options))
        assert b"pandas" not in stored
        assert_allclose(errors(pickle.loads(stored), site), expected, rtol=1e-6)


def test_the_columns_of_a_dict_follow_their_labels():
    table, rows = {"x": FRAME.x, "w": FRAME.w.sort_values()}, np.c_[X, COUNTS]
    assert_allclose(kc.KDE(table, 1).pdf(table), oracle.pdf(rows, rows, np.ones(2)), rtol=1e-5)


def test_equal_indexes_or_none_go_by_position():
    frame = FRAME.set_index("site")
    for x, w in [(frame.x, frame.w), (X, frame.w), (frame.x, COUNTS)]:
        assert_allclose(kc.KDE(x, 1, weights=w).mean(), np.average(X, weights=COUNTS), rtol=1e-9)


@pytest.mark.parametrize(
    ("x", "other"),
    [
        (FRAME.x, FRAME.w.set_axis(FRAME.index + 1)),
        (FRAME.x[1:], FRAME.w),
        (FRAME.set_index("site").x.sort_values(), FRAME.set_index("site").w),
        (FRAME.x.set_axis(INDEXES["levels"]), FRAME.w),
    ],
)
def test_other_indexes_are_refused(x, other):
    with pytest.raises(ValueError, match="index of weights"):
        kc.KDE(x, weights=other)
    with pytest.raises(ValueError, match="index of cluster"):
        kc.KDE(x).confidence_band(cluster=other)


@pytest.mark.parametrize("model", MODELS)
def test_classifiers_follow_labels(model):
    features, plain = FRAME[["x"]].sort_values("x"), model(0.2).fit(X[:, None], X > 0, COUNTS)
    fitted = model(0.2).fit(features, FRAME.y, FRAME.w)
    assert_allclose(fitted.predict_proba(FRAME[["x"]]), plain.predict_proba(X[:, None]), atol=1e-6)
    assert fitted.score(features, FRAME.y) == plain.score(X[:, None], X > 0)


@pytest.mark.parametrize("model", MODELS)
def test_pipelines_and_folds_keep_rows_together(model):
    frame = FRAME.sample(frac=1, random_state=0)
    features, y = frame[["x"]], frame.y
    expected = cross_val_score(model(0.2), features.to_numpy(), y.to_numpy())
    renumber = FunctionTransformer(lambda rows: rows.reset_index(drop=True))
    for step in (StandardScaler(with_std=False).set_output(transform="pandas"), renumber):
        assert_array_equal(cross_val_score(make_pipeline(step, model(0.2)), features, y), expected)
    with pytest.warns(UserWarning, match="matched by position"):
        whole = make_pipeline(renumber, model(0.2)).fit(features, y)
    assert (whole.predict(features) == y).mean() > 0.9
    with pytest.warns(UserWarning, match="matched by position"):
        scores = cross_val_score(model(0.2), features.reset_index(drop=True), y)
    assert_array_equal(scores, expected)
