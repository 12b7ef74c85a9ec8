from kdecore._native.arrays import Array, Floats

def slide(
    x: Floats,
    weights: Floats | None,
    shifts: Floats,
    h: float,
    piece: int,
    side: int,
    at: Floats,
    ends: Array,
    out: Floats,
) -> None: ...
def find_strips(
    x: Floats, h: float, at: Floats, starts: Array, stops: Array, strips: Array
) -> None: ...
def sweep_strips(
    x: Floats,
    weights: Floats | None,
    passed: Array,
    segments: Array,
    anchors: Floats,
    at: Floats,
    ranks: Array,
    strips: Array,
    shifts: Floats,
    h: Floats,
    out: Floats,
) -> None: ...
