import enum
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax, softmax
from scipy.stats import entropy
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

import kdecore as kc
import oracle
from kdecore.classify import KDEClassifier, KernelNaiveBayes

MODELS = [KDEClassifier, KernelNaiveBayes]


def labelled(n, classes=3):
    y = np.arange(n) % (classes + 1) % classes
    return oracle.normal(n, 2) * (1 + y[:, None] / 2) + y[:, None] * [2, -1], y


@parametrize_with_checks([model() for model in MODELS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [300, 70_000])
@pytest.mark.parametrize("smoothing", [0, 2.5])
@pytest.mark.parametrize("model", MODELS)
def test_posteriors_follow_bayes_rule(model, smoothing, n):
    X, y = labelled(n)
    fitted, sizes = model("nrd0", smoothing=smoothing).fit(X, y), np.bincount(y)[:, None]
    h = fitted.bandwidths_
    if model is KernelNaiveBayes:
        assert h[1, 0] == pytest.approx(kc.select_bandwidth(X[y == 1, 0], "nrd0"))
    x, scores = np.vstack([X[:20], [[9, 0], [-7, 4]]]), np.log(sizes / n)
    for j in [[0], [1]] if model is KernelNaiveBayes else [[0, 1]]:
        logs = np.array([oracle.logpdf(X[y == k][:, j], x[:, j], h[k, j]) for k in range(3)])
        if smoothing:
            f = softmax(logs, axis=0)
            logs = np.log(
                (sizes * f + smoothing * (sizes * f).sum(axis=0) / n) / (sizes + smoothing)
            )
        scores = scores + logs
    fitted = pickle.loads(pickle.dumps(fitted))
    assert_allclose(fitted.predict_log_proba(x), log_softmax(scores, axis=0).T, 1e-5, 1e-4)
    assert_allclose(fitted.predict_proba(x), softmax(scores, axis=0).T, 0, 1e-5)


def test_one_far_feature_cannot_decide():
    X, y = oracle.normal(400, 4), np.arange(400) % 2
    X[:, 1:] += 6 * y[:, None]
    X[:, 0] *= 1 + y
    row = [[1e9, 0, 0, 0]]
    assert KernelNaiveBayes().fit(X, y).predict(row) == 0
    assert KernelNaiveBayes(smoothing=0).fit(X, y).predict(row) == 1


@pytest.mark.parametrize("smoothing", [0, 1])
@pytest.mark.parametrize("model", MODELS)
def test_the_priors_decide_where_every_density_is_zero(model, smoothing):
    fitted = model(kernel="epanechnikov", priors=[0.2, 0.3, 0.5], smoothing=smoothing)
    assert_allclose(fitted.fit(*labelled(100)).predict_proba([[99, 99]]), [[0.2, 0.3, 0.5]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_with_categories_and_gaps(frame):
    colour = ["red", "red", "blue", None, "blue", "blue"]
    flag, size = [True, None, True, False, False, True], [0.0, 1, None, 4, 5, 6]
    model = KernelNaiveBayes("nrd0").fit(
        frame({"colour": colour, "flag": flag, "size": size}), [0] * 3 + [1] * 3
    )
    new = frame(
        {"colour": ["red", "green", None], "flag": [None, None, False], "size": [None, 0.5, None]}
    )
    terms = model.log_odds_terms(new)
    assert_allclose(terms[:, 0], [np.log((0 + 0.4) / 3 / ((2 + 0.4) / 4)), 0, 0])
    assert_allclose(terms[:, 1], [0, 0, np.log((2 + 0.4) / 4 / ((0 + 0.4) / 3))])
    assert terms[0, 2] == 0 > terms[1, 2]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(new[["size", "flag", "colour"]])
    with pytest.raises(TypeError, match="'colour' held"):
        model.predict(frame({"colour": [1.0], "flag": [True], "size": [1.0]}))


def test_numbers_are_continuous_unless_declared_categorical():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": pd.Categorical([1, 2, 3, 4]), "c": np.nan})
    X["d"] = pd.date_range("2024-01-01", periods=4, tz="UTC")
    model = KernelNaiveBayes().fit(X, [0, 0, 1, 1])
    assert np.isnan(model.bandwidths_[0]).tolist() == [False, True, True, False]
    assert model.predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("rule", ["auto", "nrd0", "ucv"])
@pytest.mark.parametrize("model", MODELS)
def test_constants_and_a_class_of_one_row(model, rule):
    X, y = labelled(201, 2)
    X = np.c_[X, np.where(y, oracle.normal(201), 5), np.ones(201)]
    X[-1], y[-1] = [30, 30, 30, 1], 2
    assert (model(rule).fit(X, y).predict(X) == y).all()


def test_zeros_carry_only_the_evidence_of_their_share():
    y = np.arange(4000) % 2
    x = np.where(np.arange(4000) < 3200, 0, (5 + abs(oracle.normal(4000))) * (1 + 9 * y))
    assert_allclose(KernelNaiveBayes().fit(x[:, None], y).predict_proba([[0]]), 0.5, atol=0.01)
    binary = (np.arange(4000) % 10 < 8) == y
    assert_allclose(
        KernelNaiveBayes().fit(binary[:, None] * 1, y).predict_proba([[1]]), [[0.2, 0.8]], atol=0.01
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_terms_add_up_and_are_drawn(classes):
    X, y = labelled(300, classes)
    X = pd.DataFrame({r"$\oops$": X[:, 0], "sign": np.where(X[:, 1] > 0, "$+", r"$\-$")})
    model = KernelNaiveBayes().fit(X, y)
    odds = model.predict_log_proba(X) - model.predict_log_proba(X)[:, :1]
    total = model.log_odds_terms(X).sum(axis=1) + model.intercept_
    assert_allclose(total, odds[:, 1] if classes == 2 else odds, atol=1e-12)
    axes = model.plot_terms()
    axes[0].figure.savefig(io.BytesIO(), dpi=20)
    pyplot.close(axes[0].figure)
    assert [ax.get_xlabel() for ax in axes] == list(X)


def test_labels_of_any_type_and_weights_as_shares():
    X, y = labelled(100, 2)
    kinds = np.array(list(enum.Enum("Kind", "A B")))
    expected = KernelNaiveBayes().fit(X, y).predict(X)
    model = KernelNaiveBayes().fit(X, kinds[y], sample_weight=np.full(100, 0.01))
    assert (model.predict(X) == kinds[expected]).all()


@pytest.mark.parametrize("model", MODELS)
def test_pipelines_and_searches_in_processes(model):
    X, y = labelled(200)
    search = GridSearchCV(model(), {"adjust": [0.01, 1]}, scoring="neg_log_loss", n_jobs=2)
    assert search.fit(X, y).best_params_ == {"adjust": 1}
    assert cross_val_score(make_pipeline(StandardScaler(), model()), X, y, n_jobs=2).mean() > 0.7


@pytest.mark.parametrize("model", MODELS)
def test_bad_input_is_refused_and_changes_nothing(model):
    X, y = labelled(50)
    fitted = model().fit(X, y)
    before = fitted.predict_proba(X)
    for call in (lambda bad: fitted.fit(bad, y), fitted.predict):
        with pytest.raises(ValueError, match="infinit"):
            call(np.where(X > 3, np.inf, X))
    with pytest.raises(ValueError, match="features"):
        fitted.predict(X[:, :1])
    assert np.array_equal(fitted.predict_proba(X), before)
    for options, message in [
        ({"kernel": kc.Kernel(order=4)}, "order 4"),
        ({"priors": [0.5, 0.5]}, "3 shares"),
        ({"smoothing": -1}, "0 or more"),
    ]:
        with pytest.raises(ValueError, match=message):
            model(**options).fit(X, y)


@pytest.mark.parametrize("model", MODELS)
def test_missing_labels_and_moved_columns_are_refused(model):
    X, y = labelled(40, 2)
    for labels in ([*"ab" * 19, "a", np.nan], np.ma.masked_array(y, np.arange(40) == 3)):
        with pytest.raises(ValueError, match="missing"):
            model().fit(X, labels)
    with pytest.raises(ValueError, match="columns"):
        model().fit(pd.DataFrame(X), y).predict(pd.DataFrame(X)[[1, 0]])
    tiny = model().fit(X, y, np.full(40, 1e-200))
    assert_allclose(tiny.predict_proba(X), model().fit(X, y).predict_proba(X))
    padded = model(0.5).fit(np.c_[X, np.zeros(40)], y)
    assert_allclose(*padded.predict_proba([[0, 0, 0], [0, 0, 1e8]]))


def test_naive_bayes_reads_rows_and_gaps_as_they_are_meant():
    X, y = labelled(200, 2)
    rows = tuple((value, "same") for value in X[:, 0])
    assert KernelNaiveBayes().fit(rows, y).score(rows, y) > 0.7
    with pytest.raises(TypeError, match="same kind"):
        KernelNaiveBayes().fit(X > 1, y).predict(X)
    times = pd.DataFrame({"t": pd.to_datetime(X[:, 0], unit="D", utc=True)})
    model = KernelNaiveBayes().fit(times, y)
    for gap in (None, np.nan, pd.NaT):
        assert_allclose(model.predict_proba(pd.DataFrame({"t": [gap]}))[0], model.class_prior_)


@pytest.mark.parametrize("model", MODELS)
def test_balanced_weights_act_as_equal_priors(model):
    y = np.arange(2040) < 40
    X, weights = oracle.normal(2040, 2) + y[:, None], compute_sample_weight("balanced", y)
    expected = model(priors=[0.5, 0.5]).fit(X, y).predict_proba(X)
    assert_allclose(model().fit(X, y, weights).predict_proba(X), expected, atol=1e-6)


def log_loss(fitted, X, y):
    return -fitted.predict_log_proba(X)[np.arange(len(y)), y.astype(int)].mean()


NOISE = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "pole": lambda rng, shape: rng.gamma(0.3, size=shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rounded": lambda rng, shape: np.rint(rng.normal(0, 2, shape)),
    "zeros": lambda rng, shape: rng.lognormal(size=shape) * (rng.random(shape) < 0.3),
}


@pytest.mark.parametrize(("n", "every", "d"), [(60, 2, 2), (200, 2, 20), (1000, 20, 4)])
@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(("model", "excess"), [(KernelNaiveBayes, 0.03), (KDEClassifier, 0.15)])
def test_noise_predicts_as_well_as_the_priors(model, excess, noise, n, every, d):
    X, y = NOISE[noise](np.random.default_rng(0), (n + 1000, d)), np.arange(n + 1000) % every == 0
    loss = log_loss(model().fit(X[:n], y[:n]), X[n:], y[n:])
    assert loss < (1 + excess) * entropy([1, every - 1])


def test_random_categories_are_no_evidence():
    X, y = np.random.default_rng(0).integers(60, size=(1400, 5)).astype(str), np.arange(1400) % 2
    assert log_loss(KernelNaiveBayes().fit(X[:400], y[:400]), X[400:], y[400:]) < 1.03 * np.log(2)


@pytest.mark.parametrize("model", MODELS)
def test_copies_of_a_row_do_not_vouch_for_it(model):
    X, y = oracle.normal(1100, 3), np.arange(1100) % 2
    fitted = model().fit(X[:100].repeat(8, axis=0), y[:100].repeat(8))
    assert log_loss(fitted, X[100:], y[100:]) < 1.03 * np.log(2)


@pytest.mark.parametrize("model", MODELS)
def test_rows_that_coincide_by_chance_are_evidence(model):
    x = np.arange(1200) % 40
    assert model().fit(x[:, None], x % 2).score(x[:, None], x % 2) == 1


def test_skewed_features_beat_the_priors():
    rng = np.random.default_rng(0)
    y = rng.random(40_000) < 0.1
    X = rng.gamma(0.3, size=(40_000, 5)) * (1 + y[:, None])
    fitted, new = KernelNaiveBayes().fit(X[:20_000], y[:20_000]), (X[20_000:], y[20_000:])
    assert fitted.score(*new) > 0.895 and log_loss(fitted, *new) < 0.31  # the priors' is 0.325


def test_a_feature_that_is_given_five_times_counts_once():
    y = np.arange(4000) % 2
    X, x = (oracle.normal(4000) + y)[:, None], np.linspace(-1, 2, 7)[:, None]
    found = KernelNaiveBayes().fit(X.repeat(5, axis=1), y).predict_proba(x.repeat(5, axis=1))
    assert_allclose(found[:, 1:], expit(x - 0.5), atol=0.05)


def test_evidence_does_not_fade_beyond_the_data():
    y = np.arange(200) % 2
    fitted = KernelNaiveBayes().fit((oracle.normal(200) + 6 * y)[:, None], y)
    assert_allclose(fitted.predict_proba([[-1e6], [1e6]]), np.eye(2), atol=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_a_handful_of_separated_rows_are_told_apart(model):
    X, y = [[0, 0], [1, 0.5], [0.5, 1], [10, 10], [11, 10]], [0, 0, 0, 1, 1]
    assert (model().fit(X, y).predict_proba(X)[range(5), y] > 0.8).all()


@pytest.mark.parametrize("model", MODELS)
def test_adaptive_densities_come_near_bayes_rule(model):
    r = np.random.default_rng(0)
    y = r.random(12_000) < 0.4
    X = r.gamma(0.8, size=(12_000, 2)) * (1 + y[:, None])
    fitted = model("adaptive").fit(X[::2], y[::2])
    odds = 0.4 / 0.6 * np.exp(X[1::2].sum(axis=1) / 2) / 2**1.6
    assert np.abs(fitted.predict_proba(X[1::2])[:, 1] - odds / (1 + odds)).mean() < 0.035
    restored = pickle.loads(pickle.dumps(fitted))
    assert (restored.predict_proba(X[:9]) == fitted.predict_proba(X[:9])).all()


def test_adaptive_densities_compare_point_masses_by_their_shares():
    r = np.random.default_rng(0)
    y = np.arange(40_001) % 2
    y[-1] = 2  # a class of one row has no spread
    x = np.where(r.random(40_001) < np.where(y, 0.2, 0.6), 0, r.gamma(2, size=40_001))
    model = KernelNaiveBayes("adaptive").fit(x[:, None], y)
    assert_allclose(model.predict_proba([[0], [2], [np.nan]])[:, 0], [0.75, 1 / 3, 0.5], atol=0.03)
