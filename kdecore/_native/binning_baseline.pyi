from kdecore._native.arrays import Array, Floats

def extent(x: Floats) -> tuple[float, float]: ...
def add_moments(
    x: Floats,
    weights: Floats | None,
    start: float,
    step: float,
    moments: Floats,
    closed: Array | None,
    spilled: Array,
) -> tuple[int, tuple[float, float]]: ...
def add_counts(
    x: Floats,
    weights: Floats | None,
    edges: Floats,
    unevenness: float,
    counts: Floats | None,
    found: Array | None,
) -> tuple[float, float]: ...
def find_between(x: Floats, spans: Floats, found: Array) -> tuple[int, int, int]: ...
