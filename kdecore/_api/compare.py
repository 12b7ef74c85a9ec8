"""Whether two samples differ, where, and by how much."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from kdecore._api.files import State
from kdecore._api.fitting import choose_bandwidth
from kdecore._api.kde import KDE
from kdecore._api.options import Options, suggests_options
from kdecore._api.results import Band, describe_coverage
from kdecore._api.sketch import Sketch
from kdecore._api.stored import Pickled
from kdecore._api.types import (
    Axes,
    Bounds,
    Data,
    Length,
    NanPolicy,
    PerColumn,
    Rng,
    Rule,
    Transform,
    Vector,
    Weights,
)
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._data.points import mesh
from kdecore._density.estimates import make_estimate
from kdecore._input.axes import Axis
from kdecore._input.checks import check_int, naming
from kdecore._input.queries import as_shown
from kdecore._input.rng import as_generator
from kdecore._kernels.functions import NORMAL
from kdecore._native.arrays import Floats
lazy from kdecore._api.sketch_file import restore_axis
lazy from kdecore._api.states import axis_state
lazy from kdecore._api.two_samples import NAMES, read_both
lazy from kdecore._plot.differences import draw_difference
lazy from kdecore._stats.comparison.cells import shared_cells
lazy from kdecore._stats.comparison.difference import difference_axes, difference_limits
lazy from kdecore._stats.comparison.measures import distances, p_value
lazy from kdecore._stats.inference.designs import read_clusters
lazy from kdecore._stats.inference.intervals import BandRequest

MAX_RESAMPLES = 20_000  # those of two columns' cells then take a gigabyte
COVERED = "the difference of the densities as smoothed by the kernel"


class Comparison(Pickled):
    """How two samples differ, as `compare` finds it."""

    _IN_STATE = ("_axes", "_domains")
    p_value: float
    """The chance of so large a difference, if both samples came from one distribution."""
    difference: Band
    """The first density less the second, with limits that hold at all of its points at once."""
    hellinger: float
    """The Hellinger distance, from 0 for equal distributions to 1 for ones that share nothing."""
    overlap: float
    """The share of the mass that the distributions have in common, from 0 to 1."""
    bandwidth: float | Floats
    """The bandwidth of both estimates in `difference`, as `KDE.bandwidth` gives it."""
    _axes: Sequence[Axis]
    _domains: Sequence[Domain]

    def _state(self) -> State:
        return {"axes": [*map(axis_state, self._axes)], "domains": [*map(astuple, self._domains)]}

    def _restore(self, state: State) -> None:
        self._axes = [restore_axis(entry) for entry in state["axes"]]
        self._domains = [Domain(*entry) for entry in state["domains"]]

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the difference, and mark where its band excludes 0.

        Parameters
        ----------
        ax
            As for `KDE.plot`.
        **style
            These go to Matplotlib's `plot`, or for two columns its `pcolormesh`.

        Returns
        -------
        Axes
            The Axes that were drawn on.
        """

        return draw_difference(self.difference, self._axes, self._domains, ax, style)

    def __repr__(self) -> str:
        figures = f"hellinger={self.hellinger:.3f}, overlap={self.overlap:.3f}"
        return f"Comparison(p_value={self.p_value:.3g}, {figures})"


@suggests_options
def compare(
    a: Data | Sketch | KDE,
    b: Data | Sketch | KDE,
    bandwidth: Rule | PerColumn[Length] = "auto",
    *,
    weights: Sequence[Weights | None] = (None, None),
    counts: Sequence[Weights | None] = (None, None),
    cluster: Sequence[Vector | None] = (None, None),
    level: float = 0.95,
    n_resamples: int = 999,
    rng: Rng = None,
    adjust: float = 1.0,
    nan_policy: NanPolicy = "raise",
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    workers: int | None = None,
) -> Comparison:
    """Test whether two independent samples differ, and find where and by how much.

    The p-value and the distances are computed on the pooled ranks, so they depend on no bandwidth
    or scale. The distances have the part that is due to chance taken out.

    Parameters
    ----------
    a, b
        The samples, with one column or the same two, in any form that `KDE` takes. An estimate
        stands for its data, with their weights and support.
    bandwidth
        That of the band: a number, or a rule whose values for the two samples are averaged.
    weights, counts
        A pair, with an entry for each sample that is as for `KDE`.
    cluster
        A pair, with an entry for each sample that is as for `KDE.confidence_band`.
    level
        The share of samples in which the band should hold.
    n_resamples
        The number of resamples, up to 20,000. The least p-value is 1 / (n_resamples + 1).
    rng
        A seed or a NumPy generator. With None the resamples differ at each call.
    adjust, nan_policy, bounds, period, transform, workers
        As for `KDE`.

    Returns
    -------
    Comparison
        The p-value, a band for the difference, the Hellinger distance and the overlap.

    Raises
    ------
    ValueError
        If the columns do not match, if a sample has under four rows, or as for `KDE`. The error
        names the sample.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> both = compare(rng.normal(0, 1, 2000), rng.normal(1, 1, 2000), rng=0)
    >>> both.p_value, round(both.overlap, 1)
    (0.001, 0.6)
    """
    arguments = dict(locals())
    request = BandRequest.read(level, "bootstrap", "ignore", True, n_resamples)
    size, rng = check_int("n_resamples", n_resamples, 1, MAX_RESAMPLES), as_generator(rng)
    pairs = {name: _pair(name, arguments[name]) for name in ("weights", "counts", "cluster")}
    options = [Options(arguments | {name: pair[k] for name, pair in pairs.items()}) for k in (0, 1)]
    samples, domains = read_both((a, b), options)
    clusters, selections = [], []
    for name, data, labels in zip(NAMES, samples, pairs["cluster"], strict=True):
        with naming(name):
            clusters.append(read_clusters(data, labels))
            selections.append(choose_bandwidth(data, domains, bandwidth, options[0], False))
        selections[-1].warn()
    h = _common_bandwidth(samples, [selection.h for selection in selections], options[0])
    estimates = [make_estimate(data, domains, options[0].settings, h) for data in samples]

    result, d = Comparison(), len(domains)
    result._axes, result._domains = samples[0].axes, domains
    result.bandwidth = h[0] if d == 1 else np.array(h)
    cells = shared_cells(samples, clusters, size, rng)
    result.p_value = p_value(cells)
    result.hellinger, result.overlap = distances(cells)
    shown, axes = zip(
        *map(as_shown, result._axes, difference_axes(estimates), strict=True), strict=True
    )
    rows = difference_limits(estimates, clusters, mesh(list(axes)), request.level, size, rng)
    *curves, error = rows.reshape(-1, *map(len, axes))
    x, covers = shown[0] if d == 1 else shown, describe_coverage(COVERED, simultaneous=True)
    result.difference = Band(x, *curves, standard_error=error, level=request.level, covers=covers)
    return result


def _pair(name: str, given: Any) -> Sequence[Any]:
    if given is None:
        return None, None
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise TypeError(f"{name} must be a pair, with an entry or None for each sample.")
    return given


def _common_bandwidth(
    samples: Sequence[Dataset], own: list[list[float]], options: Options
) -> list[float]:
    """The smaller sample has the more say, since it adds more of the noise."""
    if own[0] == own[1]:
        return own[0]
    mean = np.exp(np.average(np.log(own), axis=0, weights=[1 / data.n_eff for data in samples]))
    return np.max(
        [mean, *(data.narrowest(NORMAL, options.settings.tol) for data in samples)], axis=0
    ).tolist()
