"""Open whatever `save` wrote."""

from typing import Any

from kdecore._api.files import FilePath, read_file
from kdecore._api.histogram import Histogram
from kdecore._api.kde import KDE
from kdecore._api.sketch import Sketch


def load(path: FilePath) -> KDE | Histogram | Sketch:
    """Read a file that `save` wrote. It holds no pickle, so reading it runs none of its contents.

    Parameters
    ----------
    path
        The file, from this release or an earlier one.

    Returns
    -------
    KDE, Histogram or Sketch
        The kind that was saved, which answers as the saved one did.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, was written by something else, or has a newer format.
    """
    readers: dict[str, Any] = {kind._FORMAT: kind._from_state for kind in (KDE, Histogram, Sketch)}
    return read_file(path, "kdecore", readers)
