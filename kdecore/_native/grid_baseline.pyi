from kdecore._native.arrays import Array, Floats

def scatter(
    x: Floats,
    weights: Floats | None,
    shapes: Floats,
    images: Floats,
    h: Floats,
    reach: float,
    axes: Floats,
    sizes: Array,
    values: Floats,
    out: Floats,
) -> None: ...
