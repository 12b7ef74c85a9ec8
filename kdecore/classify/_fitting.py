"""The classes' densities of continuous features, from whatever `bandwidth` was given."""

from collections.abc import Sequence

import numpy as np

from kdecore._data.domain import WHOLE_LINE
from kdecore._density.kernel_density import SumSettings
from kdecore._input.axes import Axis
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.fit import fit_adaptive, require_adaptable
from kdecore._stats.bandwidth.column import MIN_SIZE
from kdecore._stats.bandwidth.select import select
from kdecore.classify._candidates import sharp_bandwidth
from kdecore.classify._classes import Classes
from kdecore.classify._densities import ClassData, Densities, Settings
from kdecore.classify._search import search
from kdecore.classify._trial import Trial


def fit_densities(
    columns: Sequence[Array],
    axes: Sequence[Axis],
    classes: Classes,
    settings: Settings,
    trial: Trial | None,
) -> tuple[Densities, Floats | None]:
    """The densities, and if they are to be shrunk, their left-out logs at the trial rows.

    There are trial rows only under "auto".
    """
    data = ClassData(columns, axes, classes, settings.runner)
    if not data.by_class:
        return Densities.estimate(data, np.full(len(axes), np.nan), settings), None
    if settings.is_adaptive:
        return _adaptive(data, settings), None
    if trial is None:
        return Densities.estimate(data, _by_rule(data, settings) * settings.adjust, settings), None
    found = search(data, np.array([each[trial.rows] for each in columns], float), trial, settings)
    densities = Densities.estimate(data, found.h * settings.adjust, settings)
    if not settings.smoothing:  # the textbook rule
        return densities, None
    densities.background = found.background / settings.adjust
    return densities, found.terms


def _adaptive(data: ClassData, settings: Settings) -> Densities:
    """A class with no spread in some column gets a fixed bandwidth, as under any rule."""
    d, fixed = len(data.used), settings._replace(bandwidth="normal_reference")
    require_adaptable(d, sums := SumSettings(settings.kernel))
    densities = Densities.estimate(data, _by_rule(data, fixed) * settings.adjust, settings)
    for k, everything in data.by_class.items():
        rows = everything.columns(data.used)
        if np.less(*rows.scan()).all() and rows.n_eff >= MIN_SIZE:
            estimate, _ = fit_adaptive(rows, [WHOLE_LINE] * d, sums, [None] * d, settings.adjust)
            densities.by_class[k], densities.bandwidths[k, data.used] = estimate, estimate.h
    piles = [estimate.point_masses.values for estimate in densities.by_class.values()]
    if len(values := np.unique(np.concatenate(piles))):
        shares = np.zeros((len(data.sizes), len(values)))
        for k, everything in data.by_class.items():
            points = everything.columns(data.used).points()
            shares[k] = [points.masses[points.x[0] == x].sum() / everything.total for x in values]
        densities.point_masses = np.vstack([values, shares])
    return densities


def _by_rule(data: ClassData, settings: Settings) -> Floats:
    """A row for each class. One with no spread in a column borrows the other classes' bandwidth."""
    rule, kernel, d = settings.bandwidth, settings.kernel, len(data.axes)
    datasets = list(data.by_class.values())
    if not isinstance(rule, str):
        return np.array(select(datasets[0], rule, kernel, "auto", [None] * d).h)
    h = np.full((len(datasets), d), np.nan)
    for row, rows in zip(h, datasets, strict=True):
        low, high = rows.scan()
        if varied := np.flatnonzero(np.less(low, high) & (rows.n_eff >= MIN_SIZE)).tolist():
            row[varied] = select(rows.columns(varied), rule, kernel, "auto", [None] * len(varied)).h
    # The typical bandwidth is the geometric mean over the classes that have one, by their sizes.
    sizes = np.array([rows.total for rows in datasets])[:, None] * ~np.isnan(h)
    with np.errstate(invalid="ignore"):
        typical = np.exp(np.nansum(np.log(h) * sizes, axis=0) / sizes.sum(axis=0))
    typical = np.where(np.isnan(typical), sharp_bandwidth(data, kernel), typical)
    return np.where(np.isnan(h), typical, h)
