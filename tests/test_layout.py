"""Imports go only downwards, and each package keeps to what it may know."""

import ast
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kdecore

PACKAGE = Path(__file__).parent.parent / "kdecore"
FILES = {str(path.relative_to(PACKAGE)): path for path in sorted(PACKAGE.rglob("*.py"))}
# From the bottom up. Those on one level may not import each other.
LEVELS = [
    {"_native"},
    {"_input"},
    {"_kernels"},
    {"_data"},
    {"_sums"},
    {"_density"},
    {"_stats"},
    {"_api"},
    {"_plot", "core"},
    {"classify", "compat"},
    {"migrate"},
    {"__init__"},
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}


def room(name):
    return Path(name).parts[0].removesuffix(".py")


def imported_rooms(name):
    for node in ast.walk(ast.parse(FILES[name].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for module in modules:
            if module.startswith("kdecore."):
                part = module.split(".")[1]
                yield part if part in LEVEL else "__init__", node.is_lazy


@pytest.mark.parametrize("name", FILES)
def test_imports_go_downwards(name):
    for other, is_lazy in imported_rooms(name):
        draws = room(name) == "_api" and other == "_plot" and is_lazy  # Matplotlib is optional
        assert other == room(name) or LEVEL[other] < LEVEL[room(name)] or draws, other


@pytest.mark.parametrize("name", FILES)
def test_each_room_keeps_to_its_interface(name):
    text, rooms = (
        FILES[name].read_text(encoding="utf-8"),
        {other for other, _ in imported_rooms(name)},
    )
    assert "__dict__[" not in text and "noqa: B018" not in text
    if room(name) in ("_plot", "classify", "compat") or name.startswith("_stats/distribution"):
        assert "_sums" not in rooms
    if LEVEL[room(name)] > LEVEL["_data"] and room(name) != "migrate":
        assert not re.search(r"\b(LongColumn|Sketched|Sketch[12]D|WhitenedData|fine_bins)\b", text)


def test_the_version_is_the_distributions():
    assert kdecore.__version__ == importlib.metadata.version("kdecore")


def test_importing_loads_no_library_but_numpy():
    code = "import sys, kdecore; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"scipy", "numpy.random", "narwhals", "tqdm", "contourpy"} & set(loaded)


def test_signatures_can_be_read_without_the_extras():
    code = """if True:
        import inspect, sys
        sys.modules.update(matplotlib=None, pandas=None)
        import kdecore as kc
        for function in kc.KDE.plot, kc.plot_groups, kc.Densities.to_frame:
            print(inspect.signature(function).return_annotation)
    """
    printed = subprocess.check_output([sys.executable, "-P", "-c", code], text=True)
    assert printed.split() == ["Axes", "Axes", "DataFrame"]
