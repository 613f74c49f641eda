"""The few kinds of random draw that the generator makes."""

from collections.abc import Sequence

import numpy as np

from fmolib.synthesis.settings import Range

Rng = np.random.Generator


def pick(shares: Sequence[float], rng: Rng) -> int:
    """An index, each in proportion to its share."""
    totals = np.cumsum(shares)
    return int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))


def log_uniform(bounds: Range, rng: Rng) -> float:
    """As likely from 1 to 2 as from 10 to 20."""
    return bounds[0] * (bounds[1] / bounds[0]) ** rng.random()
