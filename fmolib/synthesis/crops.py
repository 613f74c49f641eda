"""A small square of a few consecutive frames, cut from footage."""

from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels, Size
from fmolib.synthesis.chance import Rng
from fmolib.synthesis.settings import Settings

SKIPPING_SHARE = 0.2  # crops of every second frame, in which all moves twice as fast
PAN_PX = 3  # the standard deviation of a pan, in each frame


@dataclass(frozen=True)
class Crop:
    """At each of (T,) `times`, the clip's pixel p goes to `turn` @ p + that time's row of (T, 2) `shifts`."""

    times: np.ndarray
    turn: Floats
    shifts: Floats
    size: Size

    def cut(self, clip: Pixels) -> Pixels:
        """(T, height, width, 3) from a clip's (N, H, W, 3) frames."""
        warps = (np.column_stack([self.turn, shift]) for shift in self.shifts)
        return np.stack([cv2.warpAffine(clip[t], w, self.size) for t, w in zip(self.times, warps)])


def random_crop(clip: Pixels, spot: np.ndarray, length: int, settings: Settings, rng: Rng, turn: Floats) -> Crop:
    """`length` frames that show a (frame, x, y) `spot`, perhaps mirrored, backward, sped up or sliding."""
    count, height, width = clip.shape[:3]
    side, steps = settings.crop_px, np.arange(length) - length // 2
    skip = 2 if rng.random() < SKIPPING_SHARE else 1
    reach = length // 2 * skip
    middle = max(min(spot[0], count - 1 - reach), reach)
    times = (middle + steps * skip * (-1) ** rng.integers(2)).clip(0, count - 1)

    pan = rng.normal(0, PAN_PX, 2) * (rng.random() < settings.pan_share)
    corners = spot[1:] - rng.uniform(0.1, 0.9, 2) * side + steps[:, None] * pan
    corners = corners.clip(0, (max(width - side, 0), max(height - side, 0))).astype(int)
    turn, half = np.diag([(-1.0) ** rng.integers(2), 1]) @ turn, (side - 1) / 2
    return Crop(times, turn, half - (corners + half) @ turn.T, (side, side))
