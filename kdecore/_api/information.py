"""Entropy and mutual information."""

from typing import Any

from kdecore._api.fitting import read_dataset
from kdecore._api.options import Options, suggests_options
from kdecore._api.types import Bounds, Length, NanPolicy, PerColumn, Table, Transform, Vector
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain
from kdecore._input.align import row_index
from kdecore._input.axes import column_label
from kdecore._input.checks import naming
from kdecore._input.reading import split_columns
from kdecore._input.tables import collect
lazy from kdecore._stats.information import entropy_of, mutual_information_of

MIN_ROWS = 10  # with fewer, the error is as large as any usual answer


def _read(data: Any, options: Options) -> tuple[Dataset, tuple[Domain, ...]]:
    dataset, domains = read_dataset(data, options)
    dataset.rows("An estimate of information")
    if dataset.n_eff < MIN_ROWS:
        labels = " and ".join(column_label(dataset.axes, j) for j in range(dataset.d))
        raise ValueError(
            f"There are {dataset.n_eff:.3g} rows in effect in {labels}. Pass {MIN_ROWS} or more."
        )
    return dataset, domains


@suggests_options
def entropy(
    data: Table,
    *,
    weights: Vector | None = None,
    nan_policy: NanPolicy = "raise",
    bounds: Bounds = None,
    period: PerColumn[Length | None] = None,
    transform: PerColumn[Transform | None] = None,
    workers: int | None = None,
) -> float:
    """Estimate the differential entropy of one or two columns.

    It is minus the mean log density at each row, by the adaptive estimate of the other rows.
    Rounded values count as spread over their step. Two columns have the sum of their own entropies,
    less their `mutual_information`.

    Parameters
    ----------
    data
        One or two columns in memory, as `KDE` takes them.
    weights, nan_policy, bounds, period, transform, workers
        As for `KDE`.

    Returns
    -------
    float
        The entropy in nats, on the scale of the data. For times that is seconds.

    Raises
    ------
    ValueError
        If there are over two columns or under ten rows, or a column is constant or has point
        masses, whose entropy is minus infinity.

    Examples
    --------
    >>> import numpy as np
    >>> round(entropy(np.random.default_rng(0).normal(size=20_000)), 1)  # log(2 pi e) / 2
    1.4
    """
    options = Options(locals())
    dataset, domains = _read(data, options)
    if dataset.d > 2:
        raise ValueError(f"entropy is for one or two columns, and the data have {dataset.d}.")
    total = 0.0
    for j, domain in enumerate(domains):
        label = column_label(dataset.axes, j)
        if not dataset.columns([j]).statistics.range:
            raise ValueError(f"The values in {label} are constant, so there is no entropy.")
        own, (values, shares) = entropy_of(dataset.columns([j]), domain)
        if len(values):
            raise ValueError(
                f"{shares.sum():.0%} of the rows in {label} lie at point masses, so there is no "
                'differential entropy. KDE(data, "adaptive").point_masses lists them.'
            )
        total += own
    return total - mutual_information_of(dataset) if dataset.d == 2 else total


@suggests_options
def mutual_information(
    x: Vector,
    y: Vector,
    *,
    weights: Vector | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> float:
    """Estimate the mutual information of two columns.

    It is found from their ranks, so no monotone change of scale alters it, and ties are allowed.

    Parameters
    ----------
    x, y
        Columns of numbers or times, with an entry for each row.
    weights, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    float
        The information in nats. It is 0 for independent columns, and infinite if their ranks agree.

    Raises
    ------
    ValueError
        If the lengths differ, or there are under ten rows.

    Examples
    --------
    >>> import numpy as np
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    >>> round(mutual_information(x, x + noise), 2)  # log(2) / 2 is 0.347
    0.34
    """
    options, columns = Options(locals()), {}
    for name, given in ("x", collect(x)), ("y", collect(y)):
        with naming(name):
            (_, column), *others = split_columns(given)
            if others:
                raise ValueError(f"There are {1 + len(others)} columns. Pass one.")
        columns[name] = column if row_index(given) is None or given.ndim > 1 else given
    return mutual_information_of(_read(columns, options)[0])
