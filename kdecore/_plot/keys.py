"""What explains a picture: its colours, its legend, and the note on mass that is out of view."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import cm, colormaps, colors, rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from matplotlib.text import Annotation

from kdecore._plot.views import TEXT

LABELLED, COVERAGE, HIDDEN = "kdecore-labelled", "kdecore-coverage", "kdecore-hidden"  # ids
NEGLIGIBLE_SHARE = 0.001  # about the area of one pixel's width of a curve
PALEST = 0.9  # along viridis; its last yellows are lost on white
LEGEND_ROWS, MAX_LEGEND = 12, 24  # entries; past the second, a colour bar names some of them
BAR_LABELS = 8


def label_text(key: Any) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def group_colors(count: int) -> list[Any]:
    """None, for the next of Matplotlib's cycle, unless that would repeat; else a sequence."""
    if count <= len(rcParams["axes.prop_cycle"].by_key().get("color", ())):
        return [None] * count
    anchors = colormaps["viridis"](np.linspace(0, PALEST, 32))
    palette = colors.LinearSegmentedColormap.from_list("groups", anchors, max(count, 2))
    return list(map(tuple, palette(np.arange(count))))


def name_artist(artist: Any, label: Any) -> None:
    """Enter it in the legends that `show_legend` makes."""
    artist.set(label=label_text(label), gid=LABELLED)


def legend_handles(ax: Axes) -> list[Any]:
    """Those of labelled estimates, the caller's own, and then the key to any regions."""
    named = [artist for artist in ax.get_children() if artist.get_gid() == LABELLED]
    shades = [patch for patch in ax.patches if patch.get_gid() == COVERAGE]
    others = [each for each in ax.get_legend_handles_labels()[0] if each not in named + shades]
    return (
        named
        + others
        + sorted(shades, key=lambda patch: float(str(patch.get_label()).split("%")[0]))
    )


def show_legend(owner: Any, handles: list[Any], title: str = "", **options: Any) -> None:
    """Show labels as they are: Matplotlib would parse a "$", and hide one with a leading "_"."""
    if len(handles) > LEGEND_ROWS:
        options = {"ncols": math.ceil(len(handles) / LEGEND_ROWS), "fontsize": "small", **options}
    legend = owner.legend(handles, ["label"] * len(handles), title=title or None, **options)
    legend.get_title().set(**TEXT)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **TEXT)


def add_legend(ax: Axes, artist: Any, label: Any) -> None:
    name_artist(artist, label)
    show_legend(ax, legend_handles(ax))


def add_group_key(ax: Axes, lines: Sequence[Any], keys: Sequence[Any], title: str) -> None:
    """A legend, or for many groups a colour bar."""
    if len(keys) <= MAX_LEGEND:
        for line, key in zip(lines, keys, strict=True):
            name_artist(line, key)
        return show_legend(ax, legend_handles(ax), title)
    palette = colors.ListedColormap([line.get_color() for line in lines])
    bar = ax.figure.colorbar(cm.ScalarMappable(colors.Normalize(0, len(keys)), palette), ax=ax)
    named = np.linspace(0, len(keys) - 1, BAR_LABELS).round().astype(int)
    bar.ax.set_yticks(named + 0.5, [label_text(keys[k]) for k in named], **TEXT)
    bar.ax.set_ylabel(title, **TEXT)


def add_coverage_key(ax: Axes, shades: dict[float, Any]) -> None:
    """An entry for each share. Once regions of several colours overlie, the entries are grey."""
    keyed = {patch.get_label(): patch for patch in ax.patches if patch.get_gid() == COVERAGE}
    is_overlaid = bool(keyed)
    for share, color in shades.items():
        if (label := f"{100 * share:g}% of the mass") not in keyed:
            swatch = Polygon([[np.nan, np.nan]], color=color, alpha=color[3], lw=0, label=label)
            keyed[label] = swatch
            swatch.set_gid(COVERAGE)
            ax.add_artist(swatch)
    for patch in keyed.values() if is_overlaid else ():
        patch.set_color("0.2")


class HiddenNote(Annotation):
    """It stands above the Axes, where no curve can be."""

    def __init__(self) -> None:
        place = {"xycoords": "axes fraction", "textcoords": "offset points"}
        look = {"ha": "right", "va": "bottom", "fontsize": "x-small", "color": "0.4"}
        super().__init__("", (1, 1), (0, 1), gid=HIDDEN, clip_on=False, **place, **look, **TEXT)  # type: ignore[arg-type]
        self.share = 0.0


def note_hidden(ax: Axes, share: float, of_several: bool = False) -> None:
    """State the largest share of any estimate's mass that is out of view."""
    if share < NEGLIGIBLE_SHARE:
        return
    notes = [text for text in ax.texts if isinstance(text, HiddenNote)]
    note = notes[0] if notes else HiddenNote()
    if not notes:
        ax.add_artist(note)
    note.share = max(note.share, share)
    most = "up to " if notes or of_several else ""
    note.set_text(f"{most}{100 * note.share:.2g}% out of view")
