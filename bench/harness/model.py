"""The records that cases, studies and reports exchange."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]
OURS = "kdecore"


class Unavailable(Exception):
    """A peer is not installed."""


class Timed(NamedTuple):
    """What a call returns if it runs in another process and takes its own measurements."""

    result: Any
    seconds: float
    memory: float | None = None


@dataclass(frozen=True)
class Contender:
    """One way to do a job. Our own have names that start with `OURS`."""

    name: str
    call: Callable[[], Any]
    error: Callable[[Any], float] | None = None  # Of the call's result; overrides the trial's.
    share: float = 1.0  # The part of the job that the call does; its time is scaled to the whole.


@dataclass
class Measurement:
    """How a contender did. With a `problem` it has no figures."""

    name: str
    seconds: float | None = None
    memory: float | None = None
    error: float | None = None
    share: float = 1.0
    problem: str | None = None


@dataclass(frozen=True)
class Verdict:
    """A figure and whether it meets its target: None where it could not be judged."""

    target: str
    figure: float | None
    met: bool | None


Target = Callable[[Mapping[str, Measurement]], Verdict]


@dataclass(frozen=True)
class Trial:
    """A case with its data made. The first contender is the one named `OURS`."""

    contenders: Sequence[Contender]
    targets: Sequence[Target] = ()
    error: Callable[[Any], float] | None = None
    error_label: str = "error/peak"
    context: AbstractContextManager[Any] = field(default_factory=nullcontext)


@dataclass(frozen=True)
class Case:
    """A timed job: `build(rows)` makes its trial. A long one runs only when picked."""

    name: str
    about: str
    rows: int
    build: Callable[[int], Trial]
    long: bool = False


@dataclass(frozen=True)
class Findings:
    """A study's table, one mapping from heading to value a row, and its verdicts."""

    table: Sequence[Mapping[str, Any]]
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True)
class Study:
    """A statistical comparison: `run(smoke)` makes its findings."""

    name: str
    about: str
    run: Callable[[bool], Findings]
    long: bool = True


@dataclass
class Outcome:
    """All that a case or a study produced."""

    name: str
    about: str
    rows: int | None = None
    measurements: Sequence[Measurement] = ()
    error_label: str | None = None
    table: Sequence[Mapping[str, Any]] = ()
    verdicts: Sequence[Verdict] = ()
    failure: str | None = None


def describe_error(error: Exception) -> str:
    """Put an exception on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())
