"""Plug-in estimates of an estimate's own error."""

import math

import numpy as np

from kdecore._density.kernel_density import Fit
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import GAUSSIAN, Column
from kdecore._stats.bandwidth.joint import Table, curvatures
from kdecore._stats.bandwidth.joint_rules import MAX_PLUGIN_AXES
from kdecore._stats.bandwidth.plugin import two_stage_curvature
from kdecore._stats.bandwidth.rules import choose
from kdecore._stats.inference.designs import RowDesign
from kdecore._stats.inference.influence import Influence
from kdecore._stats.inference.intervals import variances


def pointwise_bias(fit: Fit, x: Floats) -> Floats:
    plain, debiased = (Influence(fit, flag).mean(x, fit.on_data_scale) for flag in (False, True))
    return (plain - debiased) / math.prod(fit.h)


def pointwise_variance(fit: Fit, x: Floats) -> Floats:
    y, outside = fit.support.inward(x)
    influence = Influence(fit, False)
    error = np.sqrt(variances(RowDesign(influence), y, influence.mean(y)))
    return fit.rescale(error / math.prod(fit.h), x, outside) ** 2


def amise(fit: Fit) -> float:
    """Before any transform is undone."""
    kernel, order = fit.kernel, fit.kernel.order
    if fit.d == 1:
        column = Column(fit.summary, method=fit.method)
        # Pilots start from the normal density with as much detail as the default rule finds.
        scale = choose(column, "auto").h / column.unit * column.n**0.2 / GAUSSIAN.normal_reference
        units, curvature = np.array([column.unit]), two_stage_curvature(column, order, scale)
    elif order == 2 and fit.d <= MAX_PLUGIN_AXES:
        table = Table(fit.summary, kernel, fit.method, [None] * fit.d)
        units, curvature = table.units, curvatures(table)  # type: ignore[assignment]
    else:
        raise ValueError(
            f"With several columns, amise is for kernels of order 2 and at most {MAX_PLUGIN_AXES} "
            "columns. Take a `marginal` first."
        )
    h = np.array(fit.h) / units
    terms = kernel.leading_moment * h**order / math.factorial(order)
    total = kernel.roughness**fit.d / (fit.summary.size * h.prod())
    total += terms @ np.atleast_2d(curvature) @ terms
    volume = 1.0 if fit.support.root is None else np.diag(fit.support.root).prod()
    return float(total / units.prod() / volume)
