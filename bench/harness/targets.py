"""Targets: each turns a trial's measurements into a verdict."""

import math
from collections.abc import Mapping

from harness.model import OURS, Measurement, Target, Verdict

MB = 1e6
TOL = 1e-6  # kdecore's default tolerance.
Measured = Mapping[str, Measurement]


def judge(target: str, figure: float | None, low: float = 0, high: float = math.inf) -> Verdict:
    """Hold a figure, if there is one, against its limits."""
    if figure is None:
        return Verdict(target, None, None)
    return Verdict(target, float(figure), bool(low <= figure <= high))


def faster(times: float, *peers: str, subject: str = OURS) -> Target:
    """Be `times` as fast as the fastest of `peers`, or of all peers if none is named."""
    rival = f"the faster of {' and '.join(peers)}" if len(peers) > 1 else "".join(peers)
    text = f"{subject} at least {times:g}x as fast as {rival or 'every peer'}"

    def target(measured: Measured) -> Verdict:
        names = peers or [name for name in measured if not name.startswith(OURS)]
        best = min(filter(None, (measured[name].seconds for name in names)), default=None)
        return judge(text, _ratio(best, measured[subject].seconds), low=times)

    return target


def time_within(times: float, other: str, or_seconds: float = 0) -> Target:
    """Take at most `times` the time of `other`, or else under `or_seconds`."""
    text = f"time at most {times:g}x that of {other}" + f", or {or_seconds:g} s" * (or_seconds > 0)

    def target(measured: Measured) -> Verdict:
        seconds, theirs = measured[OURS].seconds, measured[other].seconds
        return judge(
            text, _ratio(seconds, theirs), high=max(times, _ratio(or_seconds, theirs) or 0)
        )

    return target


def time_under(seconds: float) -> Target:
    return lambda m: judge(f"time under {seconds:g} s", m[OURS].seconds, high=seconds)


def memory_within(times: float, other: str) -> Target:
    """Take at most `times` the memory of `other`, counted as at least 1 MB: less is noise."""
    text = f"memory at most {times:g}x that of {other}"
    return lambda m: judge(text, _ratio(m[OURS].memory, max(m[other].memory or 0, MB)), high=times)


def memory_under(megabytes: float) -> Target:
    """Need less extra memory than this."""
    text = f"extra memory under {megabytes:g} MB"
    return lambda m: judge(text, _ratio(m[OURS].memory, MB), high=megabytes)


def error_within(limit: float = TOL, what: str = "error") -> Target:
    """Keep the figure in the error column within `limit`."""
    return lambda m: judge(f"{what} at most {limit:g}", m[OURS].error, high=limit)


def _ratio(top: float | None, bottom: float | None) -> float | None:
    return None if top is None or not bottom else top / bottom
