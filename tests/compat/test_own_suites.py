"""SciPy's and scikit-learn's own installed tests, with kdecore's classes in place of theirs."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

# The starts of the names of the cases that may fail, each with its reason.
EXCUSED = {
    "test_kde_output_dtype[float128": "sums are in float64, and do not claim more digits",
    "test_kde_output_dtype[float96": "the same, where a long double has that name",
}


@pytest.mark.parametrize(
    ("module", "least"),
    [("scipy.stats.tests.test_kdeoth", 45), ("sklearn.neighbors.tests.test_kde", 55)],
)
def test_every_case_passes_or_is_excused(module, least, tmp_path):
    (tmp_path / "pytest.ini").touch()
    options = ["--noconftest", "-c", "pytest.ini", "-p", "swap_classes", "--junitxml", "report.xml"]
    subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", module],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
    )
    cases = ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")
    outcomes = {case.get("name"): {part.tag for part in case} for case in cases}
    failed = [name for name, tags in outcomes.items() if tags & {"failure", "error"}]
    assert [name for name in failed if not name.startswith(tuple(EXCUSED))] == []
    assert sum(not tags for tags in outcomes.values()) >= least
