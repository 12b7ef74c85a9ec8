"""Several columns as the rules assume them: independent rows from a density."""

import numpy as np

from kdecore._data.dataset import Dataset
from kdecore._data.points import Points
from kdecore._data.rows import in_memory
from kdecore._input.sample import Sample
from kdecore._stats.bandwidth.regular import RegularColumn

MIN_REGULAR_SHARE = 0.05  # of the rows: fewer cannot speak for the table's shape


def regular_rows(data: Dataset, columns: list[RegularColumn]) -> Dataset:
    """The rows off every column's point masses, counting repeats of whole rows as one."""
    dispersion = min(column.dispersion for column in columns)
    if dispersion == 1 and not any(len(column.point_masses.values) for column in columns):
        return data
    everything = points = data.positive_points()
    for j, (column, blur) in enumerate(zip(columns, data.blur, strict=True)):
        width = max(column.point_masses.width, column.column.step, blur)
        for value in column.point_masses.values:
            points = _bridge(points, j, value, width)
    if points.masses.sum() < MIN_REGULAR_SHARE * data.total:
        points = everything
    counts = points.masses * (data.n_eff / data.total / dispersion)
    return in_memory(Sample(points.x, data.axes, counts, "counts", data.runner), data.boundaries)


def _bridge(points: Points, j: int, value: float, width: float) -> Points:
    """Replace the slab around a value of column j by the mean of the slabs on either side."""
    offsets = points.x[j] - value
    if not width:
        return points.where(offsets != 0)
    slabs = np.floor(offsets / width + 0.5)
    beside = np.abs(slabs) == 1
    neighbours = points.where(beside)
    neighbours.x[j] -= slabs[beside] * width
    return Points.join([points.where(slabs != 0), Points(neighbours.x, neighbours.masses / 2)])
