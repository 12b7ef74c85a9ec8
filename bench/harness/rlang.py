"""Peers written in R. They are timed inside R, so start-up and data transfer do not count."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from harness.model import Array, Contender, Timed, Unavailable
from harness.timing import BUDGET_SECONDS

_SCRIPT = Path(__file__).with_name("time_call.R")
_NO_PACKAGE = 3  # The script's exit status when the package is missing.
_VERSIONS = """
found <- Filter(function(name) nzchar(system.file(package = name)), c("KernSmooth", "ks"))
versions <- vapply(found, function(name) paste(name, packageVersion(name)), "")
cat(format(getRversion()), versions, sep = ", ")
"""


def evaluate(code: str, data: Array, package: str = "stats", budget: float = 0) -> Timed:
    """Run `code` with `data` as x, repeating it for `budget` seconds. The result is flattened."""
    if not shutil.which("Rscript"):
        raise Unavailable("Rscript is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "data"), Path(folder, "answer")
        np.asarray(data, dtype=float).T.tofile(source)  # R is column-major.
        arguments = [_SCRIPT, source, answer, len(data), package, budget, code]
        done = subprocess.run(
            ["Rscript", *map(str, arguments)], capture_output=True, text=True, check=False
        )
        if done.returncode == _NO_PACKAGE:
            raise Unavailable(f"R has no package {package}")
        if done.returncode:
            raise RuntimeError(done.stderr)
        values = np.fromfile(answer)
    return Timed(values[2:], float(values[0]), float(values[1]))


def peer(name: str, code: str, data: Array, package: str = "stats", **options: Any) -> Contender:
    """Make a contender of R code."""
    return Contender(name, lambda: evaluate(code, data, package, BUDGET_SECONDS / 3), **options)


def versions() -> str:
    """Name the versions of R and of its packages that are peers."""
    if not shutil.which("Rscript"):
        return "not on PATH, so its peers are skipped"
    command = ["Rscript", "-"]
    done = subprocess.run(command, input=_VERSIONS, capture_output=True, text=True, check=False)
    return done.stdout.strip()
