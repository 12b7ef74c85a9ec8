"""Two samples, read onto the same axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kdecore._api.fitting import read_dataset
from kdecore._api.kde import KDE
from kdecore._api.options import Options
from kdecore._api.sketch import Sketch
from kdecore._data.dataset import Dataset
from kdecore._data.domain import Domain, onto_kernel_scale
from kdecore._data.rows import in_memory
from kdecore._data.streams import is_stream
from kdecore._input.axes import Axis, column_names
from kdecore._input.checks import naming
from kdecore._input.reading import read_sample
from kdecore._input.sample import Sample

NAMES = ("sample a", "sample b")
MIN_ROWS = 4  # in each: with fewer, no way of parting two such samples is as rare as 5%


def read_both(
    given: Sequence[Any], options: Sequence[Options]
) -> tuple[list[Dataset], tuple[Domain, ...]]:
    """Rows in memory move to the axes of a stream or an estimate, and else to the first's."""
    found: dict[int, Dataset] = {}
    fixed = [k for k in (0, 1) if isinstance(given[k], Sketch | KDE) or is_stream(given[k])]
    first = fixed[0] if fixed else 0
    with naming(NAMES[first]):
        found[first], domains = _read(given[first], options[first])
        if found[first].d > 2:
            raise ValueError(f"There are {found[first].d} columns. Pass one or two.")
    axes, other, own = found[first].axes, 1 - first, options[1 - first]
    with naming(NAMES[other]):
        if other in fixed:
            found[other], own_domains = _read(given[other], own)
            order, shifts = _matching(found[other].axes, axes)
            if order != sorted(order) or any(shifts) or own_domains != domains:
                raise ValueError(
                    "The two differ in their support, their origin or their order of columns. "
                    "Pass their data."
                )
        else:
            sample = read_sample(
                given[other], own.weights, own.counts, own.nan_policy, False, own.runner, own.period
            )
            sample = onto_kernel_scale(_moved(sample, axes), domains)
            found[other] = in_memory(sample, [domain.boundary for domain in domains])
    for k, data in found.items():
        with naming(NAMES[k]):
            data.scan()
            if data.n_eff < MIN_ROWS:
                raise ValueError(
                    f"There are {data.n_eff:.3g} rows in effect. Pass {MIN_ROWS} or more."
                )
    return [found[0], found[1]], domains


def _read(given: Any, options: Options) -> tuple[Dataset, tuple[Domain, ...]]:
    if not isinstance(given, KDE):
        return read_dataset(given, options)
    own = options.weights, options.counts, options.bounds, options.period, options.transform
    if any(option is not None for option in own):
        raise ValueError("A KDE already has its weights and its support. Leave those out.")
    estimate = given._density
    return estimate.data, estimate.domains


def _matching(own: Sequence[Axis], axes: Sequence[Axis]) -> tuple[list[int], list[int]]:
    """For each of the other sample's axes, the position of this one's, and its further origin."""
    names, wanted = column_names(own), column_names(axes)
    if len(own) != len(axes):
        raise ValueError(f"There are {len(own)} columns, and the other sample has {len(axes)}.")
    order = list(range(len(axes)))
    if len(axes) > 1 and None not in names + wanted and names != wanted:
        if set(names) != set(wanted):
            raise ValueError(f"The columns are {names}, and the other sample's are {wanted}.")
        order = [names.index(name) for name in wanted]
    for j, axis in zip(order, axes, strict=True):
        if own[j].value_kind != axis.value_kind:
            raise TypeError(
                f"There are {own[j].value_kind} in {own[j].label}, where the other sample has "
                f"{axis.value_kind}."
            )
    return order, [own[j].origin - axis.origin for j, axis in zip(order, axes, strict=True)]


def _moved(sample: Sample, axes: Sequence[Axis]) -> Sample:
    order, shifts = _matching(sample.axes, axes)
    if order != sorted(order):
        sample = sample.columns(order)
    if not any(shifts):
        return sample
    moved = [replace(own, origin=axis.origin) for own, axis in zip(sample.axes, axes, strict=True)]
    values = sample.values + np.array(shifts, float)[:, None]
    return Sample(
        values, moved, sample.weights, sample.weight_kind, sample.runner, sample.provenance
    )
