"""Random draws of rows, and from a kernel."""

import numpy as np

from kdecore._kernels.functions import KernelFunction
from kdecore._native.arrays import Array, Floats

MAX_DRAWN = 2**30  # values in one call: 8 GiB
TRIALS = 2**16  # at a time, so that they stay in cache
SPARE_ROUNDS = 100  # each fails to finish the job less than one time in five


def weighted_choice(masses: Floats, size: int, rng: np.random.Generator) -> Array:
    """Indices drawn in proportion to the masses. A sorted search is far quicker than a random."""
    totals = np.cumsum(masses)
    index = np.searchsorted(totals, np.sort(rng.random(size)) * totals[-1], side="right")
    rng.shuffle(index)
    return index.clip(max=len(masses) - 1)


def kernel_noise(function: KernelFunction, size: int, rng: np.random.Generator) -> Floats:
    if not function.is_compact:
        return rng.standard_normal(size)
    # By rejection, under a box as high as the kernel's centre. Over 4 trials in 10 are kept.
    out, done = np.empty(size), 0
    for _ in range(SPARE_ROUNDS + 3 * size // TRIALS):
        trials = rng.uniform(-1, 1, min(int((size - done) * 2.1 * function.centre) + 16, TRIALS))
        kept = trials.compress(rng.random(len(trials)) * function.centre < function(trials))
        out[done : done + len(kept)] = kept[: size - done]
        done += len(kept)
        if done >= size:
            return out
    raise RuntimeError("The kernel rejected nearly every draw. Pass another rng.")
