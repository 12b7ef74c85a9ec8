"""The facts that a repr states."""

import numpy as np

from kdecore._data.boundary import OPEN
from kdecore._data.dataset import Dataset
from kdecore._density.kernel_density import KernelEstimate
from kdecore._input.axes import column_label


def describe_data(data: Dataset) -> list[str]:
    facts = [f"n={data.n_samples:,}"]
    if data.has_sampling_weights:
        facts.append(f"effective n={data.n_eff:,.1f}")
    if data.n_dropped:
        facts.append(f"{data.n_dropped:,} row{'s' * (data.n_dropped > 1)} dropped")
    return facts


def describe_estimate(estimate: KernelEstimate) -> list[str]:
    kernel, axes = estimate.settings.kernel, estimate.data.axes
    order = f" of order {kernel.order}" if kernel.order > 2 else ""
    facts = [*describe_data(estimate.data), f"kernel={kernel.name}{order}"]
    for j, domain in enumerate(estimate.domains):
        where = f" in {column_label(axes, j)}" if len(axes) > 1 else ""
        if domain.transform:
            facts.append(f"transform={domain.transform}{where}")
        if domain.periodic:
            facts.append(f"period={domain.high - domain.low:g}{where}")
        elif domain.boundary != OPEN:
            ends = (axes[j].decode(np.array(end)) for end in (domain.low, domain.high))
            facts.append(f"bounds=({', '.join(map(str, ends))}){where}")
    widths = [f"{h:.4g}" for h in estimate.h]
    shown = ", ".join(widths if len(widths) < 9 else [*widths[:6], "..."])  # to fit on a line
    name = "bandwidth" if estimate.matrix is None else "bandwidth matrix with sd"
    if estimate.adaptive:
        name = "median bandwidth"
    return [*facts, f"{name}={shown}" if estimate.d == 1 else f"{name}=[{shown}]"]
