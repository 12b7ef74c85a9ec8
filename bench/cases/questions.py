"""Comparing two samples, mutual information, and outliers."""

from functools import partial

import numpy as np
from scipy.stats import ks_2samp
from sklearn.ensemble import IsolationForest
from sklearn.feature_selection import mutual_info_regression
from sklearn.neighbors import LocalOutlierFactor

import kdecore as kc
from harness import samples
from harness.model import OURS, Case, Contender, Trial
from harness.targets import error_within, faster, time_under
from kdecore.classify import KDEOutlierDetector

CORRELATION, CONTAMINATION = 0.6, 0.05


def compare(columns: int, is_skewed: bool, rows: int) -> Trial:
    a, b = samples.rng().standard_normal((2, rows, columns))
    a, b = (np.exp(a), np.exp(b)) if is_skewed else (a, b)
    contenders = [Contender(OURS, lambda: kc.compare(a, b, rng=0), lambda both: both.hellinger)]
    if columns == 1:
        contenders.append(Contender("Kolmogorov-Smirnov", lambda: ks_2samp(a, b)))
    return Trial(contenders, [time_under(0.3)], error_label="Hellinger")


def information(rows: int) -> Trial:
    x, noise = samples.rng().standard_normal((2, rows))
    y, truth = (
        CORRELATION * x + np.sqrt(1 - CORRELATION**2) * noise,
        -np.log1p(-(CORRELATION**2)) / 2,
    )
    contenders = [
        Contender(OURS, lambda: kc.mutual_information(x, y)),
        Contender("scikit-learn", lambda: mutual_info_regression(x[:, None], y, random_state=0)[0]),
    ]
    targets = [faster(10, "scikit-learn"), error_within(0.03)]
    return Trial(contenders, targets, lambda found: abs(found - truth), "error in nats")


def outliers(rows: int) -> Trial:
    seen, new = samples.rng().standard_normal((2, rows, 10))
    models = {
        OURS: KDEOutlierDetector(CONTAMINATION),
        "LocalOutlierFactor": LocalOutlierFactor(
            contamination=CONTAMINATION, novelty=True, n_jobs=-1
        ),
        "IsolationForest": IsolationForest(contamination=CONTAMINATION, random_state=0),
    }
    contenders = [
        Contender(name, lambda model=model: model.fit(seen).predict(new))
        for name, model in models.items()
    ]
    return Trial(
        contenders,
        [faster(2, "LocalOutlierFactor")],
        lambda labels: np.mean(labels < 0),
        "share flagged",
    )


JOBS = [
    Case("compare", "two normal samples", 10**6, partial(compare, 1, False)),
    Case("compare-skewed", "two lognormal samples", 10**6, partial(compare, 1, True)),
    Case("compare-2d", "two normal samples of two columns", 10**6, partial(compare, 2, False)),
    Case("information", "mutual information of two normal columns", 10**6, information),
    Case("outliers", "fit on ten columns, and flag as many new rows", 20_000, outliers),
]
