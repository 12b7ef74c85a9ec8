"""Measure a trial's contenders, taking turns so that a drift in the machine's speed hits all."""

import gc
import math
from time import perf_counter

from harness import memory
from harness.model import OURS, Contender, Measurement, Timed, Trial, Unavailable, describe_error

ROUNDS = 7
TURN_SECONDS = 0.03  # A turn repeats a short call for this long, to warm caches and catch its best.
BUDGET_SECONDS = 1.5  # A contender takes no more turns once it has used this much.


def measure(trial: Trial, ours_only: bool, rounds: int = ROUNDS) -> dict[str, Measurement]:
    """Return each contender's best time, memory and error. Only our own failures raise."""
    measured: dict[str, Measurement] = {}
    spent: dict[str, float] = {}
    for contender in trial.contenders:
        name = contender.name
        ours = name.startswith(OURS)
        if ours_only and not ours:
            measured[name] = Measurement(name, problem="skipped")
            continue
        try:
            measured[name], spent[name] = _first_look(contender, trial)
        except Unavailable as error:
            measured[name] = Measurement(name, problem=f"skipped: {error}")
        except Exception as error:
            if ours:
                raise
            measured[name] = Measurement(name, problem=f"failed: {describe_error(error)}")

    for _ in range(rounds):
        for contender in trial.contenders:
            if spent.get(contender.name, math.inf) < BUDGET_SECONDS:
                times = _turn(contender)
                spent[contender.name] += sum(times)
                entry = measured[contender.name]
                entry.seconds = min(entry.seconds or math.inf, min(times) / contender.share)
    return measured


def _first_look(contender: Contender, trial: Trial) -> tuple[Measurement, float]:
    """Return a first measurement, and how much of the budget it used."""
    timed, spent = _watch(contender)
    if spent < BUDGET_SECONDS:
        # The first call may have loaded modules, which are not the job's memory.
        timed, spent = _watch(contender)
    score = contender.error or trial.error
    error = float(score(timed.result)) if score else None
    seconds = timed.seconds / contender.share
    return Measurement(contender.name, seconds, timed.memory, error, contender.share), spent


def _watch(contender: Contender) -> tuple[Timed, float]:
    gc.collect(1)
    resident = memory.reset_peak()
    start = perf_counter()
    result = contender.call()
    seconds = perf_counter() - start
    if isinstance(result, Timed):
        return result, math.inf  # It has made its own repeats.
    return Timed(result, seconds, memory.peak_above(resident)), seconds


def _turn(contender: Contender) -> list[float]:
    times: list[float] = []
    end = perf_counter() + TURN_SECONDS
    while (start := perf_counter()) < end or not times:
        contender.call()
        times.append(perf_counter() - start)
    return times
