"""The modes of several columns, by mean shift, and their prominences.

Draws from the estimate are joined to their neighbours. Those with no higher neighbour climb to the
modes, and the links between the modes' basins give the passes (Chazal and others 2013).
"""

import numpy as np
lazy import scipy

from kdecore._density.kernel_density import KernelEstimate
from kdecore._native.arrays import Array, Floats

# A mode that holds a thousandth of the mass gets a few draws. Beyond three columns each of them
# costs a pass over the data.
DRAWS, DRAWS_IN_MANY_COLUMNS = 2**14, 2**11
NEIGHBOURS = 10  # enough to join the draws of one hill
SETTLED = 1e-4  # in bandwidths: the step at which a climb ends
SAME_MODE = 0.05  # in bandwidths: climbs that end closer than this found one mode
MAX_STEPS = 1000  # a climb takes a few dozen
PASS_POINTS = 16  # on the straight line between two modes


class Landscape:
    """The density over (d, m) places: the transformed values, in units of the bandwidths."""

    def __init__(self, estimate: KernelEstimate) -> None:
        self.estimate, self.domains = estimate, estimate.domains
        self.h = np.array(estimate.h)[:, None]
        ends = [domain.boundary for domain in self.domains]
        self.periods = np.array([[each.length if each.periodic else 0] for each in ends]) / self.h
        self.limits = np.array([(-np.inf, np.inf) if e.periodic else e[:2] for e in ends]) / self.h
        matrix = estimate.matrix
        self.shape = np.eye(estimate.d) if matrix is None else matrix / self.h / self.h.T

    def places(self, x: Floats) -> Floats:
        pairs = zip(self.domains, x, strict=True)
        return np.array([domain.forward(row) for domain, row in pairs]) / self.h

    def values(self, u: Floats) -> Floats:
        pairs = zip(self.domains, u * self.h, strict=True)
        return np.array([e.boundary.fold(y) if e.periodic else e.inverse(y) for e, y in pairs])

    def heights(self, u: Floats) -> Floats:
        return self.estimate.pdf(self.values(u))

    def shifts(self, u: Floats, heights: Floats) -> Floats:
        """The mean shift: the kernel's covariance times the gradient of the log density."""
        x = self.values(u)
        slopes = np.array([domain.slope(row) for domain, row in zip(self.domains, x, strict=True)])
        return self.shape @ (self.estimate.derivative(x, 1) / heights / slopes * self.h)

    def confined(self, u: Floats) -> Floats:
        return u.clip(self.limits[:, :1], self.limits[:, 1:])

    def between(self, start: Floats, end: Floats, share: float) -> Floats:
        """A share of the way, which round a period is the shorter one."""
        turns = np.round((end - start) / np.where(self.periods > 0, self.periods, np.inf))
        return start + share * (end - start - turns * self.periods)

    def neighbours(self, u: Floats, count: int) -> tuple[Floats, Array]:
        """The distances to each place's nearest, itself included, and their positions."""
        if self.periods.any():  # the second turn takes the period itself, from rounding, to 0
            u = u.copy()
            for row, (period,) in zip(u, self.periods, strict=True):
                row[:] = row % period % period if period else row
        else:
            u = np.linalg.solve(np.linalg.cholesky(self.shape), u)
        tree = scipy.spatial.KDTree(u.T, boxsize=self.periods.ravel())
        return tree.query(u.T, list(range(1, min(count, u.shape[1]) + 1)))


def find_joint_modes(estimate: KernelEstimate, prominence: float) -> Floats:
    """As (d, k), with the highest first. `prominence` is a share of that one's height."""
    land, size = Landscape(estimate), DRAWS if estimate.d <= 3 else DRAWS_IN_MANY_COLUMNS
    u = land.places(estimate.sample(size, np.random.default_rng(0)))
    heights = land.heights(u)
    if not 0 < heights.max() < np.inf:
        raise ValueError("The density is beyond the range of floats. Rescale the columns.")
    u, heights = u[:, heights > 0], heights[heights > 0]
    _, near = land.neighbours(u, NEIGHBOURS + 1)
    starts = np.repeat(np.arange(len(near)), near.shape[1])
    middles = land.heights(land.between(u[:, starts], u[:, near.ravel()], 0.5)).reshape(near.shape)

    # Each draw leads to its highest neighbour that no valley parts it from.
    reachable = np.where(middles >= heights[:, None], heights[near], 0)
    best = near[np.arange(len(near)), reachable.argmax(axis=1)]
    leads = np.where(heights[best] > heights, best, np.arange(len(near)))
    while (leads != leads[leads]).any():
        leads = leads[leads]
    tops, basins = np.unique(leads, return_inverse=True)
    modes, peaks = _climb(land, u[:, tops], heights[tops])

    lower_ends = heights[near].clip(max=heights[:, None])
    passes = np.minimum(lower_ends, middles).ravel()
    links = np.array([basins[starts], basins[near.ravel()]])
    direct_links, direct_passes = _straight_passes(land, modes)
    rises = _prominences(peaks, np.hstack([links, direct_links]), np.append(passes, direct_passes))
    kept = np.flatnonzero((rises > 0) & (rises >= prominence * peaks.max()))
    return land.values(modes[:, kept[np.argsort(-peaks[kept])]])


def _climb(land: Landscape, u: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Mean shift, whose steps are lengthened by Barzilai and Borwein's rule, as it is slow."""
    shifts, lengths = land.shifts(u, heights), np.ones(len(heights))
    moving = np.arange(len(heights))
    for _ in range(MAX_STEPS):
        steps = shifts[:, moving] * lengths[moving]
        steps /= np.maximum(np.abs(steps).max(axis=0), 1)  # no hill is jumped over
        trial = land.confined(u[:, moving] + steps)
        steps, reached = trial - u[:, moving], land.heights(trial)
        is_up = reached > heights[moving]
        lengths[moving[~is_up]] /= 4
        if len(up := moving[is_up]):
            new_shifts = land.shifts(trial[:, is_up], reached[is_up])
            squares = np.square(steps[:, is_up]).sum(axis=0)
            bend = (steps[:, is_up] * (shifts[:, up] - new_shifts)).sum(axis=0)
            lengths[up] = squares / np.maximum(bend, squares / (4 * lengths[up]))
            u[:, up], heights[up], shifts[:, up] = trial[:, is_up], reached[is_up], new_shifts
        if not len(moving := moving[np.abs(steps).max(axis=0) > SETTLED]):
            return u, heights
    raise RuntimeError("Mean shift did not settle. Use a wider bandwidth.")


def _straight_passes(land: Landscape, modes: Floats) -> tuple[Array, Floats]:
    """Links between neighbouring modes, and the least height on each; infinite within one mode."""
    distances, near = land.neighbours(modes, NEIGHBOURS + 1)
    links = np.array([np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()])
    start, end = modes[:, links[0]], modes[:, links[1]]
    shares = np.linspace(0, 1, PASS_POINTS).tolist()
    lowest = np.min([land.heights(land.between(start, end, share)) for share in shares], axis=0)
    return links, np.where(distances.ravel() < SAME_MODE, np.inf, lowest)


def _prominences(peaks: Floats, links: Array, passes: Floats) -> Floats:
    """Each peak's height above the highest pass that leads on to a higher one."""
    rises, hills = peaks.copy(), scipy.cluster.hierarchy.DisjointSet(range(len(peaks)))
    summits = list(range(len(peaks)))  # of each joined hill
    crossing = np.flatnonzero(links[0] != links[1])
    for k in crossing[np.argsort(-passes[crossing])].tolist():
        one, other = hills[links.item(0, k)], hills[links.item(1, k)]
        if hills.merge(one, other):
            lower, higher = sorted([summits[one], summits[other]], key=peaks.item)
            rises[lower], summits[hills[one]] = peaks[lower] - passes[k], higher
    return rises
