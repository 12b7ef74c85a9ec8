"""Find the cases and studies in the files that are present, and pick among them."""

import importlib
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

from harness.model import Case, Study

Job = Case | Study
ROOT = Path(__file__).parent.parent


def discover() -> list[Job]:
    """Collect `JOBS` from each file: cases/g.py makes the group g, and studies/ the group study."""
    return [
        job
        for folder in ("cases", "studies")
        for path in sorted((ROOT / folder).glob("[!_]*.py"))
        for job in _load(f"{folder}.{path.stem}", path.stem if folder == "cases" else "study")
    ]


def pick(jobs: list[Job], patterns: list[str], long: bool = False) -> list[Job]:
    """Keep the jobs that match a name, a group or a glob.

    Unless `long` is set, long jobs are kept only by a pattern that matches no short one.
    """
    picked = set()
    for pattern in patterns:
        found = [job for job in jobs if _matches(job.name, pattern)]
        if not found:
            raise SystemExit(f"Nothing is named {pattern!r}. Pass --list to see the names.")
        short = [job for job in found if long or not job.long]
        picked.update(job.name for job in short or found)
    return [job for job in jobs if job.name in picked]


def _matches(name: str, pattern: str) -> bool:
    return any(fnmatchcase(part, pattern) for part in (name, *name.split("/")))


def _load(module: str, group: str) -> list[Job]:
    try:
        jobs = importlib.import_module(module).JOBS
    except Exception as error:
        # A file that cannot load becomes one failing job, so that the others still run.
        def fail(smoke: bool, error: Exception = error) -> NoReturn:
            raise error

        jobs = [Study(module, f"cannot be imported: {error}", fail, long=group == "study")]
    return [replace(job, name=f"{group}/{job.name}") for job in jobs]
