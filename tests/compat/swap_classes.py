"""A pytest plugin that puts kdecore's classes in the place of SciPy's and scikit-learn's."""

import scipy.stats
import sklearn.neighbors

from kdecore import compat

scipy.stats.gaussian_kde = compat.gaussian_kde
sklearn.neighbors.KernelDensity = compat.KernelDensity
