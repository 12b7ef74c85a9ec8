"""Draw the timed cases: a panel for each, and a bar for each contender."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.model import OURS, Outcome
from harness.report import format_time


def draw(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Save the chart in the format that the suffix of `path` names."""
    timed = [outcome for outcome in outcomes if outcome.measurements]
    if not timed:
        print("No case was timed, so there is no chart.")
        return
    columns = min(len(timed), 2)
    rows = math.ceil(len(timed) / columns)
    figure = Figure(figsize=(6.5 * columns, 2.2 * rows + 0.3), layout="constrained")
    for place, outcome in enumerate(timed, start=1):
        _draw_case(figure.add_subplot(rows, columns, place), outcome)
    figure.supxlabel("Time: shorter is better. * Scaled from part of the job.", fontsize=9)
    figure.savefig(path, dpi=120)


def _draw_case(axes: Axes, outcome: Outcome) -> None:
    names, times, labels = [], [], []
    for entry in outcome.measurements:
        if entry.seconds is not None:
            error = "" if entry.error is None else f", {outcome.error_label} {entry.error:.2g}"
            names.append(entry.name + " *" * (entry.share < 1))
            times.append(entry.seconds)
            labels.append(format_time(entry.seconds) + error)
    colours = ["tab:blue" if name.startswith(OURS) else "silver" for name in names]
    axes.bar_label(axes.barh(names, times, color=colours), labels, padding=3, fontsize=8)
    axes.set_title(f"{outcome.name}, n = {outcome.rows:,}", loc="left", fontsize=10)
    axes.set(xlim=(0, 1.7 * max(times)), xticks=[])  # Room for the longest bar's label.
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
