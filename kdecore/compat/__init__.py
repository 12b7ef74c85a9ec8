"""SciPy's `gaussian_kde` and scikit-learn's `KernelDensity`, on kdecore's sums."""

from typing import TYPE_CHECKING, Any

from kdecore.compat._scipy import gaussian_kde

if TYPE_CHECKING:
    from kdecore.compat._sklearn import KernelDensity

__all__ = ["KernelDensity", "gaussian_kde"]


def __getattr__(name: str) -> Any:
    """scikit-learn is imported only for the class that needs it."""
    if name != "KernelDensity":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from kdecore.compat._sklearn import KernelDensity

    return KernelDensity
