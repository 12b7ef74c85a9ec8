"""The `rng` argument."""

from typing import Any

import numpy as np


def as_generator(rng: Any) -> np.random.Generator:
    """A generator from None, a seed, a Generator or a RandomState."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        cure = "Pass an integer of 0 or more, a NumPy Generator or RandomState, or None."
        raise type(error)(f"rng is {rng!r:.40}. {cure}") from error
