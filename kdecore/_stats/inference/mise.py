"""Plug-in estimates of an estimate's own error."""

import math

import numpy as np

from kdecore._density.kernel_density import KernelEstimate, per_unit
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN, Column
from kdecore._stats.bandwidth.joint import Table, curvatures
from kdecore._stats.bandwidth.joint_rules import MAX_PLUGIN_AXES
from kdecore._stats.bandwidth.plugin import two_stage_curvature
from kdecore._stats.bandwidth.rules import choose
from kdecore._stats.inference.designs import RowDesign
from kdecore._stats.inference.influence import Influence
from kdecore._stats.inference.intervals import variances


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
    error = np.sqrt(variances(RowDesign(influence), y, influence.mean(y)))
    return per_unit(error / math.prod(density.h), log_jacobian) ** 2


def amise(estimate: KernelEstimate) -> float:
    """The asymptotic mean integrated squared error, on the scale of any transform."""
    density = estimate.kernel_scale
    kernel, order = density.settings.kernel, density.settings.kernel.order
    if density.d == 1:
        column = Column(density.data, method=density.settings.method)
        # Pilots start from the normal density with as much detail as the default rule finds.
        scale = choose(column, "auto").h / column.unit * column.n**0.2 / GAUSSIAN.normal_reference
        units, curvature = np.array([column.unit]), two_stage_curvature(column, order, scale)
    elif order == 2 and density.d <= MAX_PLUGIN_AXES:
        table = Table(density.data, kernel, density.settings.method, [None] * density.d)
        units, curvature = table.units, curvatures(table)  # type: ignore[assignment]
    else:
        raise ValueError(
            f"With several columns, amise is for kernels of order 2 and at most {MAX_PLUGIN_AXES} "
            "columns. Take a `marginal` first."
        )
    h = np.array(density.h) / units
    terms = kernel.leading_moment * h**order / math.factorial(order)
    total = kernel.roughness**density.d / (density.data.n_eff * h.prod())
    total += terms @ np.atleast_2d(curvature) @ terms
    volume = 1.0 if estimate.matrix is None else np.diag(np.linalg.cholesky(estimate.matrix)).prod()
    return float(total / units.prod() / volume)
