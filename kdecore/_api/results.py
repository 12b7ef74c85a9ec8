"""The results that are more than an array."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from kdecore._native.arrays import Floats


class Grid(NamedTuple):
    """Points and the density at them, as the named tuple (x, density).

    Attributes
    ----------
    x
        The points, which are times if the data are. With several columns it is a tuple of axes.
    density
        The density at each point. With two columns, `density[i, j]` lies at `(x[0][i], x[1][j])`.
    """

    x: Any
    density: Floats


class _Curves(NamedTuple):
    x: Any
    density: Floats
    lower: Floats
    upper: Floats


class Band(_Curves):
    """Confidence limits, as the named tuple (x, density, lower, upper).

    The other three attributes are not items of the tuple, but `_replace` and pickling keep them.

    Attributes
    ----------
    x
        The points that were asked for, or those of a grid as in `Grid`.
    density
        The band's centre. Where the bias is corrected it differs from `pdf`.
    lower, upper
        The limits at each point.
    standard_error
        The standard error of the centre at each point, or NaN if it is not given.
    level
        The share of samples in which the limits should hold, or NaN if it is not given.
    covers
        What the limits hold, in words.

    See Also
    --------
    KDE.confidence_band, Histogram.confidence_band : Compute a band.
    """

    standard_error: Floats = np.array(np.nan)
    level: float = np.nan
    covers: str = ""

    def __new__(
        cls,
        x: Any,
        density: Floats,
        lower: Floats,
        upper: Floats,
        *,
        standard_error: Floats = standard_error,
        level: float = level,
        covers: str = covers,
    ) -> Self:
        band = super().__new__(cls, x, density, lower, upper)
        band.standard_error, band.level, band.covers = standard_error, level, covers
        return band

    def _replace(self, /, **changes: Any) -> Self:
        return type(self)(**{**self._asdict(), **vars(self), **changes})

    __replace__ = _replace

    def __repr__(self) -> str:
        if not self.covers:
            return super().__repr__()
        return f"Band({self.lower.size:,} points, {100 * self.level:g}% for {self.covers})"


@dataclass(frozen=True, eq=False, repr=False)
class Region:
    """A highest-density region of two columns. shapely and GeoPandas take it as a geometry.

    Attributes
    ----------
    polygons
        A list of polygons. Each is a list of closed rings of shape (k, 2): its outline, which runs
        anticlockwise, and then any holes.
    area
        The area inside, in the product of the columns' units.
    coverage
        The share of the mass that lies inside.
    level
        The density on the boundary.

    See Also
    --------
    KDE.hdr : Find a region.
    """

    polygons: list[list[Floats]]
    area: float
    coverage: float
    level: float

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The region as a GeoJSON MultiPolygon."""
        coordinates = [[ring.tolist() for ring in rings] for rings in self.polygons]
        return {"type": "MultiPolygon", "coordinates": coordinates}

    def __repr__(self) -> str:
        count = f"{len(self.polygons):,} polygon{'s' * (len(self.polygons) != 1)}"
        return f"Region({100 * self.coverage:g}% of the mass, {count}, area {self.area:.4g})"


def describe_coverage(what: str, simultaneous: bool) -> str:
    return f"{what}, at {'all points at once' if simultaneous else 'each point on its own'}"
