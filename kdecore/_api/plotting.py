"""The calls that go from data to a picture of several estimates."""

from collections.abc import Iterable, Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kdecore._api.kde import KDE
from kdecore._api.options import suggests_options
from kdecore._api.sketch import Sketch
from kdecore._api.types import (
    Axes,
    Bandwidth,
    BandwidthMatrix,
    Bounds,
    Data,
    KernelLike,
    Length,
    NanPolicy,
    PerColumn,
    Progress,
    Table,
    Transform,
    Vector,
    Weights,
)
from kdecore._input.align import align_columns
from kdecore._input.arguments import pair_per_column, per_column
from kdecore._input.arrays import to_numpy
from kdecore._input.reading import require_one_kind, split_columns
from kdecore._input.tables import collect
from kdecore._native.arrays import Array
from kdecore._sums.problem import Method
lazy from kdecore._data.groups import naming_group
lazy from kdecore._input.group_labels import read_labels, separate_labels
lazy from kdecore._input.grouping import read_row_weights
lazy from kdecore._plot.groups import draw_groups
lazy from kdecore._plot.pairs import draw_pairs

MAX_PAIRED_COLUMNS = 20  # 210 panels, each about a thumbnail on a screen


@suggests_options
def plot_groups(
    groups: Mapping[Any, KDE | Data | Sketch] | Iterable[tuple[Any, KDE | Data | Sketch]],
    ax: Axes | None = None,
    band: bool = False,
    range: Bounds = None,
    *,
    bandwidth: Bandwidth = "auto",
    kernel: KernelLike = "gaussian",
    adjust: float = 1.0,
    bandwidth_matrix: BandwidthMatrix | None = None,
    weights: Weights | None = None,
    counts: Weights | None = None,
    nan_policy: NanPolicy = "raise",
    resolution: PerColumn[Length | None] = None,
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    method: Method = "auto",
    tol: float = 1e-6,
    workers: int | None = None,
    copy: bool = False,
    progress: Progress = "auto",
) -> Axes:
    """Draw a labelled density curve for each group, over a common range.

    Parameters
    ----------
    groups
        A dict from labels to groups, or pairs such as a pandas `groupby` gives. Each group is a
        `KDE` of one column, or the data for one.
    ax, range
        As for `KDE.plot`.
    band
        Whether to shade each curve's default confidence band.
    bandwidth, kernel, adjust, bandwidth_matrix, weights, counts, nan_policy, resolution
        As for `KDE`. Every group that is not yet a `KDE` gets the same values, so for weights that
        differ between groups, pass estimates.
    bounds, period, transform, method, tol, workers, copy, progress
        As for `KDE`.

    Returns
    -------
    Axes
        The Axes that were drawn on.

    Raises
    ------
    ValueError
        If there are no groups, or one has several columns.

    See Also
    --------
    densities : Split one column into groups, and draw them as ridges or violins too.
    """
    options = dict(locals())
    for own in ("groups", "ax", "band", "range"):
        del options[own]

    found = {}
    for label, group in groups.items() if isinstance(groups, Mapping) else groups:
        with naming_group(label):
            kde = group if isinstance(group, KDE) else KDE(group, **options)
            kde._require_one_column("plot_groups")
        found[label] = kde._curve(band)
    if not found:
        raise ValueError("There are no groups. Pass a dict from labels to data.")
    return draw_groups(found, ax, range, "line", False, "", {})


@suggests_options
def plot_pairs(
    table: Table,
    bandwidth: Bandwidth = "auto",
    *,
    by: Vector | str | None = None,
    coverage: ArrayLike = (0.25, 0.5, 0.75, 0.95),
    kernel: KernelLike = "gaussian",
    adjust: float = 1.0,
    weights: Vector | None = None,
    counts: Vector | None = None,
    nan_policy: NanPolicy = "raise",
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    workers: int | None = None,
) -> Array:
    """Draw the density of each pair of columns, with each column's own on the diagonal.

    Each panel is estimated on its own, from the rows that have values in its columns.

    Parameters
    ----------
    table
        From 2 to 20 columns of numbers or times, in any container that `KDE` takes. Columns of text
        are left out.
    bandwidth, kernel, adjust, weights, counts, nan_policy, bounds, period, transform, workers
        As for `KDE`.
    by
        A label for each row, or the names of the table's columns of labels.
    coverage
        As for `KDE.plot`.

    Returns
    -------
    ndarray
        The Axes of a new figure, of shape (d, d). Those above the diagonal are hidden.

    Raises
    ------
    ValueError
        As for `KDE`, or if there are too few columns or too many.
    """

    require_one_kind(weights, counts)
    table, labels = separate_labels(collect(table), by)
    named = [(name, column) for name, column in split_columns(table) if not _is_text(column)]
    names = [f"column {j}" if name is None else name for j, (name, _) in enumerate(named)]
    if not 2 <= len(set(names)) == len(names) <= MAX_PAIRED_COLUMNS:
        raise ValueError(
            f"The table has {len(names):,} columns. Pass from 2 to {MAX_PAIRED_COLUMNS}, "
            "each with its own name."
        )
    columns, index = align_columns([column for _, column in named])
    of_columns = {
        "bounds": pair_per_column("bounds", bounds, names),
        "period": per_column("period", period, names, None),
        "transform": per_column("transform", transform, names, None),
    }
    if not isinstance(bandwidth, str):
        of_columns["bandwidth"] = per_column("bandwidth", bandwidth, names)
    shared: dict[str, Any] = {"bandwidth": bandwidth, "kernel": kernel, "adjust": adjust}
    shared |= {"nan_policy": nan_policy, "workers": workers}

    def panels(rows: dict[str, Any]) -> dict[tuple[int, int], Any]:
        found = {}
        for across, down in combinations_with_replacement(range(len(names)), 2):
            chosen = sorted({across, down})
            own = {name: [each[j] for j in chosen] for name, each in of_columns.items()}
            kde = KDE({names[j]: columns[j] for j in chosen}, **{**shared, **own, **rows})
            found[down, across] = kde._density, kde._axes
        return found

    if by is None:
        return draw_pairs({None: panels({"weights": weights, "counts": counts})}, coverage, "")
    codes, keys, key_names = read_labels(labels, index, len(columns[0]), nan_policy == "omit")
    kind, given = ("counts", counts) if weights is None else ("weights", weights)
    factors = read_row_weights(given, index, len(codes))
    groups = {}
    for code, key in enumerate(keys):
        with naming_group(key):  # rows that weigh nothing are dropped
            groups[key] = panels(
                {kind: np.where(codes == code, 1 if factors is None else factors, 0)}
            )
    return draw_pairs(groups, coverage, ", ".join(str(name) for name in key_names if name))


def _is_text(column: Any) -> bool:
    values = to_numpy(column, "A column")
    return values.dtype.kind in "OSU" and any(isinstance(value, str | bytes) for value in values)
