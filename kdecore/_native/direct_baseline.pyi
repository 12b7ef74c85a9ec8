from kdecore._native.arrays import Floats

def sums(
    x: Floats,
    weights: Floats | None,
    shapes: Floats,
    images: Floats,
    h: Floats,
    at: Floats,
    out: Floats,
    shifts: Floats | None,
    own: Floats | None,
    left_out: Floats | None,
    boxes: Floats | None,
    masses: Floats | None,
    leaf_size: int,
    cutoff: float,
    slack: float,
    may_round: bool,
    metric: int,
    is_exponential: bool,
) -> None: ...
def pair_sum(
    x: Floats,
    weights: Floats | None,
    shapes: Floats,
    images: Floats,
    h: Floats,
    rows: Floats,
    first: int,
) -> float: ...
def tabulate(shape: Floats, x: Floats, h: float, at: Floats, out: Floats) -> None: ...
