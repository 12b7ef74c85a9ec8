from kdecore._native.arrays import Floats

def sums(
    x: Floats,
    weights: Floats | None,
    shape: Floats,
    images: Floats,
    plan: Floats | None,
    h: float,
    height: float,
    pair_cost: float,
    budget: float,
    at: Floats,
    scale: float,
    out: Floats,
) -> bool: ...
