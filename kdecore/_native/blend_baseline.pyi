from kdecore._native.arrays import Floats

def correct_at_ends(
    means: Floats,
    variances: Floats,
    low: Floats,
    high: Floats,
    quadrature: Floats,
    logs: Floats,
    leverages: Floats,
) -> None: ...
def blend(
    edges: Floats,
    rows: Floats,
    floors: Floats,
    low: float,
    high: float,
    made_up_sd: float,
    ladder: Floats,
    fades: Floats,
    adjust: float,
    quadrature: Floats,
    blending: tuple[float, ...],
    out: Floats,
) -> None: ...
