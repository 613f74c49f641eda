"""Training footage, with the real balls and the hard negatives that are known to be in it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from fmolib.ball.labels import CENTRE, CERTAINTY, COLUMNS, RADIUS, transformed
from fmolib.streaks import Floats, Size, rescale
from fmolib.synthesis.backgrounds import Background
from fmolib.video import fit_size

LEAST_RADIUS_PX = 1  # a real ball that is shrunk below this is no longer a fair example


@dataclass
class Footage(Background):
    """A clip of N frames, and what is known about it.

    Attributes:
        balls: (N, K, 8) labels of its real balls.
        hard_negatives: (M, 3) frame, x and y of things that an earlier network took for a ball.
        pans: (N, 2) how far the camera has shifted each frame.
        shows_ball: Whether a ball is in play, so that a frame with no certain label may still hold one.
    """

    balls: Floats = field(default_factory=lambda: np.empty((0, 0, COLUMNS)))
    hard_negatives: np.ndarray = field(default_factory=lambda: np.empty((0, 3), int))
    pans: Floats | None = None
    shows_ball: bool = False

    def __post_init__(self) -> None:
        if not len(self.balls):
            self.balls = np.empty((len(self.frames), 0, COLUMNS))

    @property
    def size(self) -> Size:
        return self.frames.shape[2], self.frames.shape[1]

    @cached_property
    def ball_spots(self) -> np.ndarray:
        """(M, 3) frame, x and y of the real balls that are certain."""
        frame, slot = np.nonzero(self.balls[..., CERTAINTY] == 1)
        return np.column_stack([frame, self.balls[frame, slot, CENTRE]]).astype(int)

    def shrunk(self, factor: float, weight: float) -> "Footage":
        """The same clip, `factor` times narrower, so that people and their limbs are ball-sized."""
        new = fit_size(self.size, round(self.size[0] * self.size[1] / factor**2), 2)
        scale = np.divide(new, self.size)
        balls = transformed(self.balls, np.diag(scale), rescale(np.zeros(2), self.size, new))
        balls[..., CERTAINTY] *= balls[..., RADIUS] >= LEAST_RADIUS_PX
        frames = np.stack([cv2.resize(frame, new, interpolation=cv2.INTER_AREA) for frame in self.frames])
        pans = None if self.pans is None else self.pans * scale
        return Footage(frames, weight, balls, (self.hard_negatives * (1, *scale)).astype(int), pans, self.shows_ball)
