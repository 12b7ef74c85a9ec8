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
