"""The blend of two columns, on the product of a set of cells for each.

A Gaussian window is a product too, so a sum over the cells is two matrix products. Lengths are in
each column's robust scale. The steps are those of src/blend.pyx.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kdecore import _native
from kdecore._data.counts import BinEdges, count_rows
from kdecore._data.covariance import robust_covariance
from kdecore._data.dataset import Dataset
from kdecore._input.sample import Sample
from kdecore._kernels.splines import SPLINE_ORDER
from kdecore._native.arrays import Array, Floats
from kdecore._stats.adaptive.blending import MADE_UP_SD, QUADRATURE, WIDEST, Blending, make_ladder
from kdecore._stats.adaptive.cells import MAX_CELL_WIDTH, Ends
from kdecore._stats.adaptive.column import Column
from kdecore._stats.adaptive.plane_axis import MAX_CELLS, PlaneAxis

EMPTY = 1e-12  # rows that every window is given, so that logarithms are finite
CELLS_PER_RIDGE = 8  # over a ridge's relative width: its standard deviation is then three cells


class PlaneFit(NamedTuple):
    """As a `LineFit`, with edges and bandwidths for each column."""

    edges: list[Floats]
    heights: Floats
    leverages: Floats
    log_bandwidths: Floats


class LocalFit(NamedTuple):
    heights: Floats  # in rows per unit of area
    leverages: Floats
    window_masses: Floats


def fit_plane(data: Dataset, columns: list[Column], ends: list[Ends], adjust: float) -> PlaneFit:
    axes, row_weight = _make_axes(data, columns, ends), data.n_eff / data.total
    counts = _count(data, axes) * row_weight
    weights = np.ones(counts.shape)  # the mean over a cell's mass, of the weights of its rows
    if data.has_sampling_weights:
        weights = (_count(data.squared, axes) * row_weight**2 + EMPTY) / (counts + EMPTY)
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
    units = np.array([column.facts.rough_scale for column in columns])
    (across, both), (_, up) = robust_covariance(data, medians, units)
    ridge = math.sqrt(max(1 - both / across * both / up, 1e-6)) if across and up else 1
    cells = max(cells, min(CELLS_PER_RIDGE / ridge, MAX_CELLS / 2, data.n_eff / 2))
    node_steps = [blur / SPLINE_ORDER for blur in data.blur]
    return [PlaneAxis(columns[j], ends[j], cells, node[j], node_steps[j]) for j in (0, 1)]


def _count(data: Dataset, axes: list[PlaneAxis]) -> Floats:
    points = data.positive_points()
    x = points.x
    if any(data.blur):  # a lattice's nodes spill over the ends
        x = np.array([row.clip(*axis.edges[[0, -1]]) for row, axis in zip(x, axes, strict=True)])
    sample = Sample(x, data.axes, points.weights, runner=data.runner)
    return count_rows(sample, [BinEdges(axis.edges) for axis in axes])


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
        fit, copies = _local_fit(self.counts, self.axes, at, scale), copies[block]
        share = np.minimum(fit.leverages * copies, 0.99)
        drops = np.minimum(rule.caution * share / (1 - share), 1.5 * rule.max_gain)
        judged = np.array([fit.heights, fit.heights * np.exp(-drops)])
        keep = self._weigh_finer(at, scale, judged, copies, fit.window_masses)
        self.judged[:, *block] = keep * self.judged[:, *block] + (1 - keep) * judged
        if self.adjust != 1:
            fit = _local_fit(self.counts, self.axes, at, scale * self.adjust)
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
        return has_finer * expit(rule.sharpness * nearby + rule.log_prior + np.log1p(window_masses))


def _block(at: list[Array]) -> tuple[Array | slice, ...]:
    """The index of the chosen cells. Most often they are side by side, and need no copying."""
    if all(k[-1] - k[0] == len(k) - 1 for k in at):
        return tuple(slice(k[0], k[-1] + 1) for k in at)
    return np.ix_(*at)


def _local_fit(counts: Floats, axes: list[PlaneAxis], at: list[Array], scale: float) -> LocalFit:
    """At the chosen cells: the normal density that has each window's moments, at its centre."""
    h = [axis.bandwidth(scale) for axis in axes]
    across, up = (axes[j].moment_weights(at[j], h[j]) for j in (0, 1))
    halves = [weights @ counts for weights in across]
    masses = halves[0] @ up[0].T + EMPTY
    sums = halves[1] @ up[0].T, halves[0] @ up[1].T
    squares = halves[2] @ up[0].T, halves[0] @ up[2].T
    (a, b), share = (each / masses for each in sums), 1 / (masses + 1)
    ends, variances = [axes[j].distances_to_ends(at[j], h[j]) for j in (0, 1)], []
    for j, (mean, (low, high)) in enumerate(zip((a, b), ends, strict=True)):
        extent = (np.minimum(high, 2) - np.maximum(low, -2)) / 4  # as for one column
        made_up = np.square(np.minimum(extent, MADE_UP_SD * axes[j].range / h[j]))
        # No normal may be higher than it would be with all of its mass in one cell.
        least = np.square(np.minimum(axes[j].widths[at[j]] / h[j], MAX_CELL_WIDTH)) / (2 * math.pi)
        spread = np.maximum(squares[j] - sums[j] * mean, 0) + np.expand_dims(made_up, 1 - j)
        variances.append(np.maximum(spread * share, np.expand_dims(least, 1 - j)))
    covariance, product = (halves[1] @ up[1].T - sums[0] * b) * share, variances[0] * variances[1]
    determinant = np.maximum(product - covariance**2, 1e-9 * product)
    distances = (variances[1] * a * a + variances[0] * b * b - 2 * covariance * a * b) / determinant
    logs, leverages = -(distances + np.log(determinant)) / 2, 2 + distances**2 / 2
    _native.blend.correct_at_ends(a, variances[0], *ends[0], QUADRATURE, logs, leverages)
    _native.blend.correct_at_ends(b.T, variances[1].T, *ends[1], QUADRATURE, logs.T, leverages.T)
    per_area = axes[0].unit / h[0] * axes[1].unit / h[1] / (2 * math.pi)
    heights = np.exp(logs.clip(-100, 100)) * masses * per_area
    return LocalFit(heights, np.maximum(leverages, 1) / masses, masses)
