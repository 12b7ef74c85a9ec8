"""The kinds of picture of one estimate, and the arguments that apply to each."""

from typing import Any

from kdecore._input.checks import check_choice

# By the number of columns. The first kind is the default.
KINDS: dict[int, dict[str, tuple[str, ...]]] = {
    1: {"pdf": ("band", "rug", "fill"), "cdf": ("rug", "fill")},
    2: dict.fromkeys(("regions", "contour", "filled", "surface", "scatter"), ("coverage",)),
}


def read_kind(kind: Any, d: int, given: dict[str, bool]) -> str:
    """The kind's name. Of the arguments that only some kinds take, `given` marks those passed."""
    if d not in KINDS:
        raise ValueError(
            "Plots are for one or two columns. Take a `marginal` or a `conditional` first, or "
            "call `plot_pairs`."
        )
    columns, kinds = "one column" if d == 1 else "two columns", KINDS[d]
    name = next(iter(kinds)) if kind is None else check_choice(f"For {columns}, kind", kind, kinds)
    for argument, is_given in given.items():
        if is_given and argument not in kinds[name]:
            raise ValueError(f"{argument} does not apply to a {name} plot of {columns}.")
    return name
