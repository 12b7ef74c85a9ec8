"""The `rng` argument."""

from __future__ import annotations

from typing import Any

import numpy as np

SEED_WORDS = 4  # of 32 bits each, which fill the pool of NumPy's SeedSequence


def as_generator(rng: Any) -> np.random.Generator:
    """A generator from None, a seed, a Generator or a RandomState.

    Before NumPy 2.2, `default_rng` refuses a RandomState. So a seed is drawn from it, which
    advances it as any other use would.
    """
    if isinstance(rng, np.random.RandomState):
        rng = rng.randint(2**32, size=SEED_WORDS, dtype=np.uint32)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        cure = "Pass an integer of 0 or more, a NumPy Generator or RandomState, or None."
        raise type(error)(f"rng is {rng!r:.40}. {cure}") from error
