"""A density for each group, column or parameter, in one call."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
lazy import pandas as pd

from kdecore._api.files import State
from kdecore._api.kde import KDE
from kdecore._api.options import Options, suggests_options
from kdecore._api.stored import Pickled
from kdecore._api.types import (
    Axes,
    Bandwidth,
    DataFrame,
    Ends,
    KernelLike,
    Length,
    NanPolicy,
    PerColumn,
    Progress,
    Table,
    Transform,
    Vector,
)
from kdecore._input.checks import MAX_GRID_POINTS, check_choice, check_flag, check_int
from kdecore._input.dask_blocks import is_dask, require_same_form
from kdecore._input.queries import as_shown, read_ranges
from kdecore._input.reading import read_column
from kdecore._input.tables import collect
from kdecore._native.arrays import Array, Floats
from kdecore._sums.problem import Method
lazy from kdecore._api.group_fits import GroupFits
lazy from kdecore._data.groups import GroupReader, Groups, RowGroups
lazy from kdecore._data.sketched_groups import SketchedGroups
lazy from kdecore._input.group_labels import separate_column
lazy from kdecore._input.grouping import split_into_groups
lazy from kdecore._plot import groups

KEYS_SHOWN = 4  # in a repr


class Densities(Pickled):
    """The estimates of many groups, as `densities` makes them.

    `result[key]` is one group's `KDE`, and iterating gives the keys.
    """

    _IN_STATE = ("_kde", "_positions")
    keys: list[Any]
    """The groups' labels, sorted. Under several columns of labels, each is a tuple."""
    n: Array
    """The number of observations in each group."""
    bandwidth: Floats
    """Each group's bandwidth, as `KDE.bandwidth` gives it."""
    density: Floats
    """The densities at `x`, of shape (groups, size)."""
    _kde: Callable[[int], KDE]
    _key_names: list[Hashable]
    _nodes: Floats  # the coordinates of x, on the axis that the groups share
    _range: Ends

    def _state(self) -> State:
        return {"estimates": [self[key] for key in self]}

    def _restore(self, state: State) -> None:
        self._kde = state["estimates"].__getitem__

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {key: i for i, key in enumerate(self.keys)}

    def _decode(self, nodes: Floats) -> Any:
        return self._kde(0)._axes[0].decode(nodes)

    @property
    def x(self) -> Any:
        """Each group's evenly spaced points, of shape (groups, size). They are times for times."""
        return self._decode(self._nodes)

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys)

    def __contains__(self, key: Any) -> bool:
        return key in self._positions

    def __getitem__(self, key: Any) -> KDE:
        if key not in self:
            raise KeyError(f"There is no group {key!r}. The keys are {self._some_keys()}.")
        return self._kde(self._positions[key])

    def items(self) -> Iterator[tuple[Any, KDE]]:
        """Go through the groups, as a dict's `items` does.

        Returns
        -------
        iterator
            Each key with its `KDE`.
        """
        return ((key, self[key]) for key in self)

    def to_frame(self) -> DataFrame:
        """Put the curves in one long table.

        Returns
        -------
        DataFrame
            A pandas frame with a row for each point of each group. Its columns are the labels,
            under their own names, and then "x" and "density".
        """

        names, size = self._key_names, self.density.shape[1]
        labels = [self.keys] if len(names) == 1 else list(zip(*self.keys, strict=True))
        columns: dict[Hashable, Any] = {}
        for position, (name, part) in enumerate(zip(names, labels, strict=True)):
            if name is None or name in (*columns, "x", "density"):
                name = "group" if len(names) == 1 else f"group {position}"
            columns[name] = pd.Series(part).repeat(size).reset_index(drop=True)
        x = self._decode(self._nodes.ravel())
        x = x if isinstance(x, np.ndarray | pd.Index | pd.Series) else x.to_pandas()
        return pd.DataFrame({**columns, "x": x, "density": self.density.ravel()})

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["line", "ridge", "violin"] = "line",
        band: bool = False,
        fill: bool | None = None,
        range: Ends = None,
        **style: Any,
    ) -> Axes:
        """Draw the groups over one range.

        The curves are evaluated afresh, as finely as each needs. All are on one scale, so each has
        the same area.

        Parameters
        ----------
        ax
            As for `KDE.plot`.
        kind
            "line" overlays the curves, "ridge" stacks them with the first on top, and "violin" sets
            them side by side with their quartiles.
        band
            For lines, whether to shade each curve's default confidence band.
        fill
            Whether to shade the area under each curve. None shades ridges and violins.
        range
            As for `KDE.plot`. None takes any pair that `densities` was given.
        **style
            These go to Matplotlib's `plot`, for each curve.

        Returns
        -------
        Axes
            The Axes that were drawn on.

        Raises
        ------
        ValueError
            If an argument does not apply to the kind, or there are over 2,000 groups.
        """

        kind_name = check_choice("kind", kind, ("line", "ridge", "violin"))
        groups.require_few_enough(len(self))
        curves = {key: self[key]._curve(check_flag("band", band)) for key in self}
        title = ", ".join(str(name) for name in self._key_names if name is not None)
        ends = self._range if range is None else range
        return groups.draw_groups(curves, ax, ends, kind_name, fill, title, style)

    def _some_keys(self) -> str:
        return ", ".join([*map(repr, self.keys[:KEYS_SHOWN]), *["..."] * (len(self) > KEYS_SHOWN)])

    def __repr__(self) -> str:
        count = f"{len(self):,} group{'s' * (len(self) > 1)}"
        return f"Densities({count}: {self._some_keys()}; {self.density.shape[1]:,} points each)"


@suggests_options
def densities(
    data: Table,
    bandwidth: Bandwidth = "auto",
    *,
    by: Table | str | None = None,
    axis: int | str | Sequence[int | str] | None = None,
    size: int = 256,
    range: Ends | Literal["shared"] = None,
    common_bandwidth: bool = False,
    kernel: KernelLike = "gaussian",
    adjust: float = 1.0,
    weights: Vector | str | None = None,
    counts: Vector | str | None = None,
    nan_policy: NanPolicy = "raise",
    resolution: Length | None = None,
    bounds: PerColumn[Ends] = None,
    period: Length | None = None,
    transform: PerColumn[Transform | None] = None,
    method: Method = "auto",
    tol: float = 1e-6,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Densities:
    """Estimate a density for each group, column or parameter.

    Each group gets what `KDE` gives for it alone. One with no spread, such as a single row, takes
    the median of the others' bandwidths.

    Parameters
    ----------
    data
        With `by`, one column. With `axis`, an array, or an xarray `DataArray` or `Dataset`. With
        neither, a table or a dict whose columns are the groups; those of a dict may differ in
        length. A Dask collection is reduced to a sketch for each group.
    bandwidth
        A rule or a number, as `KDE` takes them; or a number for each group, in a list or a dict.
    by
        The label of each row: one column, a list of columns or a table, matched to the data as
        weights are. If the data are a table, it may be the names of all of its columns but one.
    axis
        The axes of an array that hold the observations. (0, 1) turns chains x draws x parameters
        into one estimate for each parameter. xarray may name them, and labels the keys.
    size
        The number of points in each group's grid.
    range
        None gives each group a grid over its own data, "shared" gives all of them one that covers
        every group, and a pair (low, high) gives all of them that one.
    common_bandwidth
        Whether all groups take the median of their bandwidths, so that their shapes compare.
    weights, counts
        As for `KDE`, or the name of a column of the data. With `axis` they have the shape of those
        axes, or that of the data.
    nan_policy
        Whether to "raise" an error on missing values and labels, or to "omit" their rows. A group
        that is left with no rows has no key.
    bounds, transform
        As for `KDE`. A dict from keys gives some groups their own.
    kernel, adjust, resolution, period, method, tol, workers, progress
        As for `KDE`.

    Returns
    -------
    Densities
        The groups' keys, sizes, bandwidths, grids and estimates.

    Raises
    ------
    ValueError
        As for `KDE`, with the name of the group; or if the grids have over 2**27 points in all.

    Examples
    --------
    >>> result = densities([1.0, 2.0, 2.5, 4.0, 7.0], 0.5, by=["b", "a", "b", "a", "c"])
    >>> result.keys, result.n, result.density.shape
    (['a', 'b', 'c'], array([2, 2, 1]), (3, 256))
    >>> print(result["c"].pdf(7).round(4))
    0.7979
    """
    options, common = Options(locals()), check_flag("common_bandwidth", common_bandwidth)
    size = check_int("size", size, 2, MAX_GRID_POINTS)
    groups = _read_groups(data, by, axis, options)
    check_int("The number of groups times the size", len(groups.keys) * size, 2, MAX_GRID_POINTS)
    is_shared = isinstance(range, str) and bool(check_choice("range", range, ["shared"]))
    (ends,) = read_ranges(None if is_shared else range, [groups.axis])
    fits = GroupFits(groups, bandwidth, options, common)
    fits.warning.warn()
    lows, highs = _grid_ends(fits, ends, is_shared or ends != (None, None))
    nodes = as_shown(groups.axis, _even_rows(lows, highs, size).ravel())[1].reshape(-1, size)

    result = Densities()
    result.keys, result.n, result.bandwidth = list(groups.keys), groups.sizes, fits.h.copy()
    result._nodes, result.density = nodes, fits.pdf(nodes)
    result._kde, result._key_names = partial(_group_kde, fits), groups.key_names
    result._range = None if isinstance(range, str) else range
    return result


def _read_groups(data: Any, by: Any, axis: Any, options: Options) -> Groups:
    omit = check_choice("nan_policy", options.nan_policy, ("raise", "omit")) == "omit"
    counted = options.counts is not None
    weights = options.counts if counted else options.weights
    support = options.bounds, options.transform, options.period
    reader = GroupReader(counted, "omit" if omit else "raise", options.runner, *support)
    if by is not None and axis is not None:
        raise ValueError("Both by and axis were given. Pass one of them.")
    if isinstance(data, Iterator):
        raise TypeError("The data are an iterator. Pass a table, an array or a Dask collection.")
    if isinstance(weights, str):
        data, weights = separate_column(collect(data), weights)
    groups: Groups
    if is_dask(data):
        groups = SketchedGroups(data, by, axis, weights, reader)
    else:
        require_same_form(data, weights)
        require_same_form(data, by, "labels")
        read = partial(read_column, period=options.period)
        groups = RowGroups(split_into_groups(data, by, axis, weights, omit, read), reader)
    if not groups.keys:
        raise ValueError("The data are empty, or all rows are missing. Pass at least one row.")
    for name, by_key in reader.by_key.items():
        if unknown := set(by_key) - set(groups.keys):
            raise ValueError(f"{name} names {unknown.pop()!r}, which is not the key of a group.")
    return groups


def _grid_ends(
    fits: GroupFits, given: tuple[float | None, float | None], is_shared: bool
) -> tuple[Floats, Floats]:
    low, high = given
    if low is None or high is None:
        lows, highs = fits.natural_ranges()
        if not is_shared:
            return lows, highs
        low, high = lows.min() if low is None else low, highs.max() if high is None else high
    if not low < high and given != (None, None):
        raise ValueError("The range is empty. Pass a high end that is above the low end.")
    return np.full(len(fits.h), low), np.full(len(fits.h), high)


def _even_rows(lows: Floats, highs: Floats, size: int) -> Floats:
    """As `numpy.linspace` along the last axis, which would be laid out by columns."""
    x = np.multiply.outer((highs - lows) / (size - 1), np.arange(size, dtype=float))
    x += lows[:, None]
    x[:, -1] = highs
    return x


def _group_kde(fits: GroupFits, i: int) -> KDE:
    return object.__new__(KDE)._hold(*fits.estimate(i))
