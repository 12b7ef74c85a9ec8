from kdecore._native.arrays import Floats

def scatter(
    x: Floats,
    weights: Floats | None,
    basis: Floats,
    order: int,
    origin: Floats,
    step: Floats,
    margin: float,
    lattice: Floats,
) -> None: ...
def interpolate(
    x: Floats,
    basis: Floats,
    order: int,
    origin: Floats,
    step: Floats,
    lattice: Floats,
    floor: float,
    under: float,
    out: Floats,
) -> int: ...
def interpolate_pieces(
    x: Floats, pieces: Floats, origin: float, step: float, floor: float, under: float, out: Floats
) -> int: ...
