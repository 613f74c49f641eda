"""A label is a row of eight numbers: a streak's start, centre and end, its radius, and whether it is certain.

Certainty is 1 for a ball, and 0 for something that is neither a ball nor background. NaN rows are padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fmolib.streaks import Floats, Pixels, Streak

START, CENTRE, END, RADIUS, CERTAINTY = slice(0, 2), slice(2, 4), slice(4, 6), 6, 7
COLUMNS = 8


@dataclass(frozen=True)
class LabelledSample:
    """(T, H, W, 3) RGB frames, and (T, K, 8) labels."""

    frames: Pixels
    labels: Floats


def as_labels(frames: Sequence[Sequence[tuple[Streak, bool]]]) -> Floats:
    """(T, K, 8) from each frame's streaks, each with whether it is certain."""
    labels = np.full((len(frames), max(map(len, frames)), COLUMNS), np.nan)
    for rows, streaks in zip(labels, frames):
        for row, (streak, certain) in zip(rows, streaks):
            row[:] = *streak.start, *streak.centre, *streak.end, streak.radius, certain
    return labels


def transformed(labels: Floats, turn: Floats, shifts: Floats) -> Floats:
    """The (T, K, 8) labels after each pixel p has gone to `turn` @ p + a shift, which may differ by frame."""
    moved = labels.copy()
    for column in (START, CENTRE, END):
        moved[..., column] = labels[..., column] @ turn.T + shifts.reshape(-1, 1, 2)
    moved[..., RADIUS] *= np.hypot(*turn[0])
    return moved
