"""The classifiers, from fitting to probabilities."""

from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from harness import peers, samples
from harness.exact import PROBES, log_density
from harness.model import OURS, Array, Case, Contender, Trial
from harness.targets import MB, error_within, faster, memory_under
from kdecore.classify import KDEClassifier, KernelNaiveBayes

FEATURES = 20
PEER_QUERIES = 200


def labelled(rows: int, features: int) -> tuple[Array, Array]:
    y = samples.rng(1).integers(2, size=rows)
    return samples.rng().standard_normal((rows, features)) + 0.4 * y[:, None], y


def naive_bayes(is_skewed: bool, rows: int) -> Trial:
    X, y = labelled(rows, FEATURES)
    X = np.exp(X) if is_skewed else X
    contenders = [
        Contender(OURS, lambda: KernelNaiveBayes().fit(X, y).predict_proba(X)),
        Contender("GaussianNB", lambda: GaussianNB().fit(X, y).predict_proba(X)),
    ]
    targets = [faster(1.5 if is_skewed else 1, "GaussianNB"), memory_under(X.nbytes / MB)]
    return Trial(contenders, targets, lambda p: -np.log(p[np.arange(rows), y]).mean(), "log loss")


def joint(features: int, queries: int, rows: int) -> Trial:
    (X, y), h = labelled(rows, features), samples.bandwidth(rows, features)
    priors, x = np.log(np.bincount(y) / rows), X[:queries]
    trees = [peers.sklearn_kde(X[y == k], h) for k in (0, 1)]  # Its time leaves out the fit.
    exact = np.transpose([log_density(X[y == k], h, x[:PROBES]) for k in (0, 1)])

    def by_trees() -> Array:
        logs = np.transpose([tree.score_samples(x[:PEER_QUERIES]) for tree in trees])
        return softmax(logs + priors, axis=1)

    contenders = [
        Contender(OURS, lambda: KDEClassifier(h, smoothing=0).fit(X, y).predict_proba(x)),
        Contender("KernelDensity", by_trees, share=min(PEER_QUERIES / len(x), 1)),
    ]
    return Trial(
        contenders,
        [faster(10, "KernelDensity"), error_within(1e-4)],
        lambda p: np.abs(p[:PROBES] - softmax(exact + priors, axis=1)).max(),
        "error",
    )


JOBS = [
    Case("naive-bayes", "fit and predict_proba on 20 features", 10**6, partial(naive_bayes, False)),
    Case("naive-bayes-skewed", "the same on lognormal ones", 10**6, partial(naive_bayes, True)),
    Case("joint-2d", "fit, and predict_proba at every row", 50_000, lambda n: joint(2, n, n)),
    Case("joint-6d", "fit, and predict_proba at 2,000 rows", 50_000, lambda n: joint(6, 2000, n)),
]
