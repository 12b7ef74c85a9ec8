from kdecore._native.arrays import Floats

def subdivide(
    low: Floats,
    high: Floats,
    masses: Floats,
    variances: Floats,
    start: float,
    stop: float,
    max_rows: float,
    min_width: float,
    max_width: float,
    steep: float,
    edges: Floats,
) -> int: ...
def fill(
    low: Floats, high: Floats, masses: Floats, variances: Floats, edges: Floats, cells: Floats
) -> None: ...
