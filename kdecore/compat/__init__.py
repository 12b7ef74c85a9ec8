"""SciPy's `gaussian_kde` and scikit-learn's `KernelDensity`, on kdecore's sums."""

from kdecore.compat._scipy import gaussian_kde
lazy from kdecore.compat._sklearn import KernelDensity  # which alone needs scikit-learn

__all__ = ["KernelDensity", "gaussian_kde"]
