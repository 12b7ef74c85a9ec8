"""What quantiles, grids, modes, levels and plots may ask of an estimate of any kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from kdecore._data.domain import Domain
from kdecore._data.points import mesh
from kdecore._kernels.functions import BELOW
from kdecore._native.arrays import Floats
from kdecore._native.threads import Runner

Purpose = Literal["integral", "band", "surface", "modes"]  # of nodes, which sets how close they are


class PointMasses(NamedTuple):
    """Ascending values of one column, and the share of the whole distribution at each."""

    values: Floats
    shares: Floats

    @property
    def rest(self) -> float:
        """The share that has a density. Under 1e-12 it is only rounding."""
        rest = 1 - float(self.shares.sum())
        return rest if rest > 1e-12 else 0.0


NO_POINT_MASSES = PointMasses(np.empty(0), np.empty(0))


class Features(ABC):
    """Where one column's density has its detail. All is on the scale of any transform."""

    h: float  # the width of the narrowest feature
    margin: float  # in units of h: beyond the data by this much lies under 1e-4 of the mass
    has_kinks: bool

    @abstractmethod
    def span(self, reach: float) -> tuple[float, float]:
        """The data's ends, moved out by `reach` times h, but no further than there is mass."""

    @abstractmethod
    def rough_quantiles(self, shares: Floats) -> Floats:
        """Those of the data or of the density, at next to no cost."""

    @abstractmethod
    def nodes(
        self, ends: tuple[float, float], purpose: Purpose, counts: tuple[int, int], max_step: float
    ) -> tuple[Floats, bool]:
        """Points between the ends that show every feature, and whether they are evenly spaced.

        There are at least counts[0]. Where even ones would be over counts[1], stretches with no
        data are skipped.
        """

    @abstractmethod
    def cdf_nodes(self, steps: int) -> Floats:
        """Ascending points at which to tabulate the cdf, with up to `steps` on its sparse steps."""

    def noise_floor(self) -> float:
        """The height under which a peak may be rounding, or a kernel's side lobe."""
        return 0.0


class Density(ABC):
    """A distribution of d columns. Points are (d, m) arrays, and a NaN point gives NaN."""

    domains: tuple[Domain, ...]
    tol: float
    runner: Runner
    signed = False  # whether it can be negative
    point_masses = NO_POINT_MASSES  # which `pdf` leaves out

    @property
    def d(self) -> int:
        return len(self.domains)

    @abstractmethod
    def pdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def logpdf(self, x: Floats) -> Floats:
        """NaN where the density is negative."""

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """The mass at or below x, in every column at once."""

    @abstractmethod
    def sf(self, x: Floats) -> Floats:
        """The mass above x, in every column at once."""

    @abstractmethod
    def derivative(self, x: Floats, order: int) -> Floats:
        """Along each axis, as (d, m)."""

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def marginal(self, axes: Sequence[int]) -> Density: ...

    def pdf_on_grid(self, axes: list[Floats], even: bool) -> Floats:
        """On the grid of these ascending axes. Knowing that they are `even` can save time."""
        queries = axes[0][None] if len(axes) == 1 else mesh(axes)
        return self.pdf(queries).reshape([len(axis) for axis in axes])

    @property
    def ridge_widths(self) -> list[float]:
        """Along each axis, on the scale of any transform: the width of what no marginal shows."""
        return [math.inf] * self.d

    # Of one column

    def mean_and_variance(self) -> tuple[float, float]:
        raise NotImplementedError

    @property
    def features(self) -> Features:
        raise NotImplementedError

    def tail_mass(self, x: Floats, side: int) -> Floats:
        """`cdf` or `sf` for a root finder, whose trial points need no checks."""
        return self.cdf(x) if side == BELOW else self.sf(x)

    @property
    def continuous_part(self) -> Density:
        """The distribution given that a value is at none of the point masses."""
        return self

    @property
    def untransformed(self) -> Density:
        """The density of the transformed values: this one, if there is no transform."""
        return self
