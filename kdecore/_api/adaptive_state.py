"""An adaptive fit as a plain state. It is stored whole, so no later release fits it afresh."""

import numpy as np

from kdecore._api.files import State, finite, require
from kdecore._density.density import PointMasses
lazy from kdecore._density.adaptive import AdaptiveFit
lazy from kdecore._density.spline_axis import SplineAxis


def adaptive_state(fit: AdaptiveFit) -> State:
    return {
        "adaptive": {"resolutions": fit.resolutions},
        **{f"edges_{j}": axis.edges for j, axis in enumerate(fit.axes)},
        "tails": np.array([axis.tails for axis in fit.axes]),
        "coefficients": fit.coefficients,
        "log_bandwidths": fit.log_bandwidths,
        "leverages": fit.leverages,
        "point_values": fit.point_masses.values,
        "point_shares": fit.point_masses.shares,
    }


def restore_adaptive(state: State, d: int) -> AdaptiveFit:
    edges, tails = [finite(state[f"edges_{j}"], -1) for j in range(d)], finite(state["tails"], d, 2)
    require(d <= 2 and all(len(x) > 1 and (x[1:] > x[:-1]).all() for x in edges))
    shape = [len(x) + 1 for x in edges]
    coefficients = finite(state["coefficients"], *shape)
    require(tails.min() >= 0 and coefficients.min() >= 0 and coefficients.max() > 0)
    values = finite(state["point_values"], -1 if d == 1 else 0)
    shares = finite(state["point_shares"], len(values))
    require((values[1:] > values[:-1]).all() and (shares > 0).all() and shares.sum() < 1 + 1e-9)
    steps = [None if step is None else float(step) for step in state["adaptive"]["resolutions"]]
    require(len(steps) == d)
    return AdaptiveFit(
        tuple(
            SplineAxis(x, (low, high)) for x, (low, high) in zip(edges, tails.tolist(), strict=True)
        ),
        coefficients,
        finite(state["log_bandwidths"], d, *shape),
        finite(state["leverages"], *shape),
        steps,
        PointMasses(values, shares),
    )
