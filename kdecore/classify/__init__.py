"""Classifiers and an outlier detector on density estimates, as scikit-learn estimators."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("Install scikit-learn, or kdecore's `classify` extra.") from error

from kdecore._api.stored import publish as _publish
from kdecore.classify._joint import KDEClassifier
from kdecore.classify._naive import KernelNaiveBayes
from kdecore.classify._outliers import KDEOutlierDetector

__all__ = ["KDEClassifier", "KDEOutlierDetector", "KernelNaiveBayes"]

_publish(globals())
