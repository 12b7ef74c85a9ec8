"""The compiled loops, in the fastest build that this processor runs.

They check nothing: a caller must pass arrays of the right type, layout and size.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

try:
    from kdecore._native._processor import supported_builds
except ModuleNotFoundError as error:
    raise ImportError(
        "This is kdecore's source folder, which holds no compiled modules. Install the package "
        "with `pip install .` and start Python in another folder, or use `make test`'s "
        "editable install in .venv."
    ) from error

if TYPE_CHECKING:
    from kdecore._native import binning_baseline as binning
    from kdecore._native import blend_baseline as blend
    from kdecore._native import cells_baseline as cells
    from kdecore._native import chain_baseline as chain
    from kdecore._native import convolution_baseline as convolution
    from kdecore._native import direct_baseline as direct
    from kdecore._native import grid_baseline as grid
    from kdecore._native import mesh_baseline as mesh
    from kdecore._native import quadratic_baseline as quadratic
    from kdecore._native import rules_baseline as rules
    from kdecore._native import splines_baseline as splines
    from kdecore._native import sweep_baseline as sweep
    from kdecore._native import tree_baseline as tree

    active: str

__all__ = [
    "binning",
    "blend",
    "cells",
    "chain",
    "convolution",
    "direct",
    "grid",
    "mesh",
    "quadratic",
    "rules",
    "splines",
    "sweep",
    "tree",
]


def use(build: str) -> None:
    """Switch every loop to one build."""
    if build not in supported_builds():
        raise ImportError(
            f"KDECORE_BUILD is {build!r}, but this processor runs only {supported_builds()}. "
            "Name one of those, or unset it."
        )
    modules = {name: import_module(f"{__name__}.{name}_{build}") for name in __all__}
    globals().update(modules, active=build)


use(os.environ.get("KDECORE_BUILD") or supported_builds()[-1])
