"""What the blends of one and two columns share: their bandwidths, and the choice among them.

The constants were chosen on simulated densities and on real columns: see docs/adaptive.md.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from kdecore._native.arrays import Floats

RUNGS_PER_OCTAVE = 2  # with one the error is 3% higher, and with more it is no lower
WIDEST = 2  # of the data's range: the fit is then one normal density, or its part between the ends
MADE_UP_SD = 0.4  # of the range, at most: a wide window's made-up row must not flatten its fit
FEW_ROWS = 100  # fewer are given no better odds of detail, or each would have its own peak

_NODES, _WEIGHTS = legendre.leggauss(24)
QUADRATURE = np.concatenate([(_NODES + 1) / 2, _WEIGHTS / 2])  # as src/windows.pxd takes it


class Blending(NamedTuple):
    """The odds for the finer blend, against a fit whose window holds m rows.

    They are (1 + m) exp(sharpness x gain + log_prior), for the nearby gain in left-out likelihood.
    """

    window: float = 0.3  # bandwidths: the scale over which the gain is summed
    caution: float = 3.1  # times what leaving out a row costs: at 1, noise often wins
    max_gain: float = 8.0  # for one row, so that no outlier decides alone
    sharpness: float = 1.7  # above 1, as so narrow a window holds only part of the evidence
    log_prior: float = 5.3  # as if for one row: see `for_rows`

    def for_rows(self, n: float) -> Blending:
        """More rows make more windows, and so more chances for noise to pass for detail."""
        return self._replace(log_prior=self.log_prior - 1.5 * math.log(max(n, FEW_ROWS)))


def make_ladder(anchor: float, narrowest: float, widest: float) -> Floats:
    """Bandwidths that reach both limits. Tied to the `anchor`, they do not depend on the units."""
    octaves = (math.log2(h) - math.log2(anchor) for h in (narrowest, widest))
    first, last = (math.ceil(RUNGS_PER_OCTAVE * each - 1e-9) for each in octaves)
    return np.exp2(math.log2(anchor) + np.arange(first, last + 1) / RUNGS_PER_OCTAVE)
