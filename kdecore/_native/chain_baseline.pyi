from kdecore._native.arrays import Array, Floats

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
def sums_of_groups(
    x: Floats,
    weights: Floats | None,
    starts: Array,
    groups: Array,
    shape: Floats,
    images: Floats,
    plan: Floats | None,
    h: Floats,
    height: float,
    pair_cost: float,
    budget: float,
    at: Floats,
    scales: Floats,
    out: Floats,
    is_done: Array,
) -> None: ...
def find_starts(codes: Array, starts: Array) -> None: ...
def into_groups(codes: Array, places: Array, x: Floats, out: Floats) -> None: ...
