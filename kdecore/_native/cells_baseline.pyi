from kdecore._native.arrays import Floats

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
