"""The blend of two columns, on the product of a set of cells for each.

A Gaussian window is a product too, so a sum over the cells is two matrix products. Lengths are in
each column's robust scale. The steps are those of src/blend.pyx.
"""

import math
from typing import NamedTuple

import numpy as np
lazy import scipy

from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.covariance import robust_covariance
from kdecore._data.dataset import Dataset
from kdecore._input.sample import Sample
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.blending import WIDEST, Blending, make_ladder
from kdecore._stats.adaptive.cells import Ends
from kdecore._stats.adaptive.column import Column
from kdecore._stats.adaptive.plane_axis import MAX_CELLS, PlaneAxis
from kdecore._stats.adaptive.plane_window import EMPTY, local_fit

MAX_RANGE = 1e50  # robust scales: netCDF's fill value is 1e37, and areas must not overflow
CELLS_PER_RIDGE = 8  # over a ridge's relative width: its standard deviation is then three cells


class PlaneFit(NamedTuple):
    """As a `LineFit`, with edges and bandwidths for each column."""

    edges: list[Floats]
    heights: Floats
    leverages: Floats
    log_bandwidths: Floats


def fit_plane(data: Dataset, columns: list[Column], ends: list[Ends], adjust: float) -> PlaneFit:
    for column in columns:
        if column.range > MAX_RANGE * column.scale:
            raise ValueError(
                f'A value in {column.facts.label} is too far from the rest for "adaptive" in two '
                f"columns: the limit is {MAX_RANGE:g} times their spread. Remove it."
            )
    axes, row_weight = _make_axes(data, columns, ends), data.n_eff / data.total
    counts = _count(data, axes, row_weight)
    weights = np.ones(counts.shape)  # the mean over a cell's mass, of the weights of its rows
    if data.has_sampling_weights:
        weights = (_count(data.squared, axes, row_weight**2) + EMPTY) / (counts + EMPTY)
    # A whole row has no more copies than it has in either column.
    copies = np.maximum(np.minimum.outer(axes[0].copies, axes[1].copies), weights)
    narrowest = max(axis.floors.min() for axis in axes)
    pairs = list(zip(columns, axes, strict=True))
    widest = max(
        max(WIDEST * column.range / axis.unit, axis.floors.max()) for column, axis in pairs
    )
    ladder = make_ladder(1.0, narrowest, widest)
    fades = np.minimum(*(column.fades(ladder * axis.unit) for column, axis in pairs))
    blend = _Blend(counts, axes, Blending().for_rows(data.n_eff), adjust)
    for scale, fade in zip(ladder.tolist(), fades.tolist(), strict=True):
        blend.add(scale, weights + fade * (copies - weights))
    heights, own_heights, log_scales = blend.shown
    logs = [
        np.minimum(log_scales + math.log(axis.unit), math.log(axis.widest * adjust))
        for axis in axes
    ]
    return PlaneFit([axis.edges for axis in axes], heights, own_heights / heights, np.array(logs))


def _make_axes(data: Dataset, columns: list[Column], ends: list[Ends]) -> list[PlaneAxis]:
    # That is 50 cells for 300 rows and 75 for 5,000. A slanting ridge needs cells as narrow as it.
    cells, node = min(3.5 * data.n_eff**0.27, MAX_CELLS / 3), data.positive_points().x[:, -1]
    medians = np.array([column.facts.statistics.median for column in columns])
    units = np.array([column.scale for column in columns])
    (across, both), (_, up) = robust_covariance(data, medians, units)
    ridge = math.sqrt(max(1 - both / across * both / up, 1e-6)) if across and up else 1
    cells = max(cells, min(CELLS_PER_RIDGE / ridge, MAX_CELLS / 2, data.n_eff / 2))
    node_steps = [blur / SPLINE_ORDER for blur in data.blur]
    return [PlaneAxis(columns[j], ends[j], cells, node[j], node_steps[j]) for j in (0, 1)]


def _count(data: Dataset, axes: list[PlaneAxis], row_weight: float) -> Floats:
    points = data.positive_points()
    x = points.x
    if any(data.blur):  # a lattice's nodes spill over the ends
        x = np.array([row.clip(*axis.edges[[0, -1]]) for row, axis in zip(x, axes, strict=True)])
    sample = Sample(x, data.axes, points.weights, runner=data.runner)
    counts = count_rows(sample, [BinEdges(axis.edges) for axis in axes])
    counts *= row_weight
    axes[0].spread_rows(counts)
    axes[1].spread_rows(counts.T)
    return counts


class _Blend:
    """The blend of the scales that have been added so far, from the finest up."""

    def __init__(
        self, counts: Floats, axes: list[PlaneAxis], rule: Blending, adjust: float
    ) -> None:
        self.counts, self.axes, self.rule, self.adjust = counts, axes, rule, adjust
        self.areas = np.outer(*(axis.widths / axis.unit for axis in axes))
        self.has_finer = np.zeros(counts.shape, bool)
        self.judged = np.zeros((2, *counts.shape))  # the blend, and its left-out value
        # Heights, the part that one row supplies, and log scales: blended, and of the last scale.
        self.shown, self.last = np.zeros((3, *counts.shape)), np.zeros((3, *counts.shape))

    def add(self, scale: float, copies: Floats) -> None:
        at = [np.flatnonzero(axis.floors <= scale) for axis in self.axes]
        block, rule = _block(at), self.rule
        fit, copies = local_fit(self.counts, self.axes, at, scale), copies[block]
        share = np.minimum(fit.leverages * copies, 0.99)
        drops = np.minimum(rule.caution * share / (1 - share), 1.5 * rule.max_gain)
        judged = np.array([fit.heights, fit.heights * np.exp(-drops)])
        keep = self._weigh_finer(at, scale, judged, copies, fit.window_masses)
        self.judged[:, *block] = keep * self.judged[:, *block] + (1 - keep) * judged
        if self.adjust != 1:
            fit = local_fit(self.counts, self.axes, at, scale * self.adjust)
        logs = np.full(keep.shape, math.log(scale * self.adjust))
        new = np.array([fit.heights, fit.heights * fit.leverages, logs])
        one_rung_down = np.where(self.has_finer[block], self.last[:, *block], new)
        self.shown[:, *block] = keep * self.shown[:, *block] + (1 - keep) * one_rung_down
        self.last[:, *block], self.has_finer[block] = new, True

    def _weigh_finer(
        self, at: list[Array], scale: float, judged: Floats, copies: Floats, window_masses: Floats
    ) -> Floats:
        block, rule, limit = _block(at), self.rule, math.exp(self.rule.max_gain)
        finer, has_finer = self.judged[:, *block], self.has_finer[block]
        gains = self.counts[block] * np.log((finer[1] / judged[1]).clip(1 / limit, limit))
        gains -= (finer[0] - judged[0]) * self.areas[block]
        pairs = zip(self.axes, at, strict=True)
        across, up = (
            axis.gain_weights(k, rule.window * axis.bandwidth(scale)) for axis, k in pairs
        )
        nearby = across @ (gains * has_finer / copies) @ up.T
        return has_finer * scipy.special.expit(
            rule.sharpness * nearby + rule.log_prior + np.log1p(window_masses)
        )


def _block(at: list[Array]) -> tuple[Array | slice, ...]:
    """The index of the chosen cells. Most often they are side by side, and need no copying."""
    if all(k[-1] - k[0] == len(k) - 1 for k in at):
        return tuple(slice(k[0], k[-1] + 1) for k in at)
    return np.ix_(*at)
