"""The options that the public calls share, checked once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, cast, get_args
lazy import difflib

from kdecore._data.domain import Domain, read_domains
from kdecore._density.kernel_density import SumSettings
from kdecore._input.axes import Axis
from kdecore._input.checks import check_choice, check_number, read_runner
from kdecore._input.reading import require_one_kind
from kdecore._kernels.catalogue import as_kernel
from kdecore._sums.problem import Method

METHODS = get_args(Method)
MAX_ASKED_TOL = 0.5  # of the peak: anything looser says nothing


class Options:
    """All that a public call says but the data and the bandwidth. `KDE` documents each one.

    Those that depend on the data's columns are checked when the data have been read.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        """From a call's `locals()`. An option that the call lacks takes its default."""
        get = arguments.get
        self.weights, self.counts = get("weights"), get("counts")
        require_one_kind(self.weights, self.counts)
        self.nan_policy, self.resolution = get("nan_policy", "raise"), get("resolution")
        self.bounds, self.period, self.transform = get("bounds"), get("period"), get("transform")
        self.bandwidth_matrix, self.copy = get("bandwidth_matrix"), get("copy", False)
        self.adjust = check_number("adjust", get("adjust", 1.0), 0)
        self.runner = read_runner(get("workers"), get("progress", "auto"))
        self.settings = SumSettings(
            as_kernel(get("kernel", "gaussian")),
            cast(Method, check_choice("method", get("method", "auto"), METHODS)),
            check_number("tol", get("tol", 1e-6), 0, MAX_ASKED_TOL),
        )

    def domains(self, axes: Sequence[Axis]) -> tuple[Domain, ...]:
        return read_domains(axes, self.bounds, self.period, self.transform)


def suggests_options[Call: Callable[..., Any]](function: Call) -> Call:
    """Make a misspelt keyword's error name the nearest one that the function takes."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]
    call, accepted = function.__qualname__.removesuffix(".__init__"), frozenset(known)

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        for name in options.keys() - accepted:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise TypeError(f"{call}() has no option {name!r}. The nearest is {nearest!r}.")
        return function(*arguments, **options)

    return cast(Call, checked)
