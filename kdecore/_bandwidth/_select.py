"""From the caller's `bandwidth` argument to one number an axis."""

import warnings
from typing import Any, NamedTuple

from kdecore import _checks
from kdecore._bandwidth._column import Column
from kdecore._bandwidth._rules import choose, rule_name
from kdecore._engine._summary import Summary
from kdecore._kernels import Kernel


class BandwidthWarning(UserWarning):
    """A rule that was asked for by name could not give the value that it defines."""


class Selection(NamedTuple):
    h: list[float]
    reason: str
    irregular: bool = False

    def warn(self) -> None:
        """To be called straight from a public function."""
        if self.irregular:
            warnings.warn(f"The bandwidth is {self.reason}.", BandwidthWarning, stacklevel=3)


def read_resolution(resolution: Any, summary: Summary) -> list[float | None]:
    steps = _checks.per_axis("resolution", resolution, summary.d)
    for j, axis in enumerate(summary.sample.axes):
        if steps[j] is not None:
            steps[j] = _checks.number("resolution", axis.length(steps[j], "resolution"))
            if steps[j] < 0:
                raise ValueError(f"resolution is {resolution!r}. Pass 0 or more, or None.")
    return steps


def select(
    summary: Summary,
    bandwidth: Any,
    kernel: Kernel,
    method: str,
    resolution: Any,
    adjust: Any = 1.0,
) -> Selection:
    adjust = _checks.number("adjust", adjust, 0)
    steps = read_resolution(resolution, summary)
    if isinstance(bandwidth, str):
        h, reason, irregular = choose(
            Column(summary, kernel, method, steps[0]), rule_name(bandwidth)
        )
        chosen = Selection([h], reason, irregular)
    else:
        given = zip(
            summary.sample.axes, _checks.per_axis("bandwidth", bandwidth, summary.d), strict=True
        )
        chosen = Selection([_checks.bandwidth(a.length(h, "bandwidth")) for a, h in given], "given")
    if adjust == 1:
        return chosen
    widths = [_checks.bandwidth(h * adjust) for h in chosen.h]
    return Selection(widths, f"{chosen.reason}, times {adjust:g}", chosen.irregular)
