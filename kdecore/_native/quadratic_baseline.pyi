from typing import Any

from kdecore._native.arrays import Floats

def evaluate(
    given: tuple[Any, ...], order: int, values: Floats, x: Floats, out: Floats
) -> None: ...
def evaluate_pairs(
    given_x: tuple[Any, ...],
    order_x: int,
    given_y: tuple[Any, ...],
    order_y: int,
    values: Floats,
    x: Floats,
    y: Floats,
    out: Floats,
) -> None: ...
