"""Print outcomes as tables, and write them as JSON."""

import json
import os
import platform
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from harness import catalog, rlang
from harness.model import Measurement, Outcome, describe_error
from harness.targets import MB

_STATUS = {True: "met", False: "MISSED", None: "not judged"}


def describe_setting(smoke: bool) -> dict[str, str]:
    """Describe the hardware and the software that the figures belong to."""
    peers = re.findall(r"^[\w-]+", (catalog.ROOT / "requirements.txt").read_text(), re.MULTILINE)
    return {
        "hardware": f"{_processor()}, {os.cpu_count()} logical cores",
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "kdecore": f"{_version('kdecore')}, build {_build()}",
        "threads": os.environ.get("OMP_NUM_THREADS", "not capped"),
        "packages": ", ".join(f"{name} {_version(name)}" for name in ["numpy", *peers]),
        "R": rlang.versions(),
        "figures": "smoke test on tiny data: not results"
        if smoke
        else "best time; ratio is a time over kdecore's; memory is the peak beyond the input",
    }


def print_setting(setting: Mapping[str, str]) -> None:
    for key, value in setting.items():
        print(f"{key:<9} {value}", flush=True)


def print_jobs(jobs: Sequence[catalog.Job]) -> None:
    width = max(len(job.name) for job in jobs)
    for job in jobs:
        print(f"{job.name:<{width}}  {job.about}{' [only when picked]' if job.long else ''}")


def print_outcome(outcome: Outcome) -> None:
    size = f" (n = {outcome.rows:,})" if outcome.rows else ""
    print(f"\n{outcome.name}: {outcome.about}{size}")
    timed = [entry for entry in outcome.measurements if not entry.problem]
    _print_table(outcome.table or [_row(entry, outcome) for entry in timed])
    for entry in outcome.measurements:
        if entry.problem:
            print(f"  {entry.name}: {entry.problem}")
        elif entry.share < 1:
            print(f"  * {entry.name}: timed on {100 * entry.share:.3g}% of the job, and scaled")
    for verdict in outcome.verdicts:
        print(f"  [{_STATUS[verdict.met]}] {verdict.target}: {_cell(verdict.figure)}")
    if outcome.failure:
        print(f"  [FAILED] {outcome.failure}")
    print(end="", flush=True)


def print_summary(outcomes: Sequence[Outcome]) -> None:
    met = [verdict.met for outcome in outcomes for verdict in outcome.verdicts]
    print("\nTargets:", ", ".join(f"{met.count(k)} {word.lower()}" for k, word in _STATUS.items()))
    for outcome in outcomes:
        if outcome.failure:
            print(f"  [FAILED] {outcome.name}: {outcome.failure}")
        for verdict in outcome.verdicts:
            if verdict.met is False:
                print(f"  [MISSED] {outcome.name}: {verdict.target}: {_cell(verdict.figure)}")


def write_json(path: Path, setting: Mapping[str, str], outcomes: Sequence[Outcome]) -> None:
    """Write times in seconds and memory in bytes. NaN and infinity, which JSON lacks, are null."""
    loose = json.dumps({"setting": setting, "outcomes": [asdict(each) for each in outcomes]})
    path.write_text(json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=1) + "\n")


def format_time(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 1000 * size:
            return f"{_cell(seconds / size)} {unit}"
    return f"{_cell(seconds)} s"


def _row(entry: Measurement, outcome: Outcome) -> dict[str, Any]:
    ours = outcome.measurements[0]
    assert entry.seconds is not None and ours.seconds is not None
    return {
        "": entry.name + " *" * (entry.share < 1),
        "time": format_time(entry.seconds),
        "ratio": f"{_cell(entry.seconds / ours.seconds)}x",
        "memory": None if entry.memory is None else f"{entry.memory / MB:,.1f} MB",
        str(outcome.error_label): entry.error,
    }


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        return
    lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for label, *cells in lines:
        print(f"  {label:<{first}}", *map(str.rjust, cells, widths, strict=True), sep="   ")


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    if isinstance(value, int) or 100 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:.1e}" if 0 < abs(value) < 1e-3 else f"{value:.4g}"


def _processor() -> str:
    with suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    return platform.processor() or platform.machine()


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _build() -> str:
    try:
        from kdecore import core

        return str(core.build())
    except Exception as error:
        return f"unknown ({describe_error(error)})"
