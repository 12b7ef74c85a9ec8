from kdecore._types import Array, Floats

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
    blur: float,
    counts: Floats | None,
    found: Array | None,
) -> tuple[float, float]: ...
def merge(
    edges: Floats,
    moments: Floats,
    other_edges: Floats,
    other_moments: Floats,
    new_edges: Floats,
    new_moments: Floats,
) -> int: ...
def occupied(moments: Floats, start: float, step: float, edges: Floats) -> int: ...
def regroup(
    edges: Floats,
    moments: Floats | None,
    step: float,
    new_step: float,
    new_edges: Floats,
    new_moments: Floats,
) -> int: ...
def quadrature(
    edges: Floats, moments: Floats, step: float, slack: float, x: Floats, weights: Floats
) -> int: ...
def find_between(x: Floats, spans: Floats, found: Array) -> tuple[int, int, int]: ...
