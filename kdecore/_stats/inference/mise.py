"""Plug-in estimates of an estimate's own error."""

import math

import numpy as np

from kdecore._density.kernel_density import KernelEstimate, per_unit
from kdecore._kernels.catalogue import constants_of
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth import criteria
from kdecore._stats.bandwidth.automatic import automatic
from kdecore._stats.bandwidth.column import GAUSSIAN
from kdecore._stats.bandwidth.joint_plugin import MAX_PLUGIN_COLUMNS, psi_matrix
from kdecore._stats.bandwidth.problem import pose
from kdecore._stats.inference.designs import RowDesign
from kdecore._stats.inference.influence import Influence


def pointwise_bias(estimate: KernelEstimate, x: Floats) -> Floats:
    """The estimate less the debiased one."""
    density, (y, log_jacobian) = estimate.kernel_scale, estimate.pull_back(x)
    relative = density.settings.relative
    plain, debiased = (Influence(density, flag).mean(y, relative) for flag in (False, True))
    return per_unit((plain - debiased) / math.prod(density.h), log_jacobian)


def pointwise_variance(estimate: KernelEstimate, x: Floats) -> Floats:
    """The squared standard error, for independent rows."""
    density, (y, log_jacobian) = estimate.kernel_scale, estimate.pull_back(x)
    influence = Influence(density, False)
    error = np.sqrt(RowDesign(influence).variances(y, influence.mean(y)))
    return per_unit(error / math.prod(density.h), log_jacobian) ** 2


def amise(estimate: KernelEstimate) -> float:
    """The asymptotic mean integrated squared error, on the scale of any transform."""
    density = estimate.kernel_scale
    kernel, d = constants_of(density.settings.kernel), density.d
    if d > 1 and (kernel.order > 2 or d > MAX_PLUGIN_COLUMNS):
        raise ValueError(
            "With several columns, amise is for kernels of order 2 and at most "
            f"{MAX_PLUGIN_COLUMNS} columns. Take a `marginal` first."
        )
    problem = pose(density.data, GAUSSIAN, density.settings.method, [None] * d)
    h = np.array(density.h) / problem.units
    if d == 1:
        # Pilots start from the normal density with as much detail as the default rule finds.
        scale = automatic(problem).h[0] / problem.unit / problem.reference
        roughness = problem.compiled.two_stage_roughness(kernel.order, scale)
        roughness *= h[0] ** (2 * kernel.order)
    else:
        roughness = h**2 @ psi_matrix(problem) @ h**2
    volume = 1.0 if estimate.matrix is None else np.diag(np.linalg.cholesky(estimate.matrix)).prod()
    return float(criteria.amise(kernel, problem.n, h, roughness) / np.prod(problem.units) / volume)
