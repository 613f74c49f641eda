"""Where a target is, and the picture as it looks from there. Positions are complex numbers, x + iy, in pixels."""

import cmath
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fmolib.streaks import Pixels

Rectangle = tuple[float, float, float, float]  # left, top, width, height; it covers the pixels from `left` on


@dataclass(frozen=True)
class Pose:
    """A box that is turned by `angle` degrees, clockwise on screen."""

    centre: complex
    width: float
    height: float
    angle: float = 0.0

    @staticmethod
    def of(box: Rectangle) -> "Pose":
        return Pose(complex(box[0] + (box[2] - 1) / 2, box[1] + (box[3] - 1) / 2), box[2], box[3])

    @property
    def side(self) -> float:
        return math.sqrt(self.width * self.height)

    @property
    def turn(self) -> complex:
        return cmath.rect(1, math.radians(self.angle))

    @property
    def box(self) -> Rectangle:
        """The upright box around the ellipse that fills this one. Objects seldom reach their box's corners."""
        cos, sin = self.turn.real, self.turn.imag
        width, height = math.hypot(self.width * cos, self.height * sin), math.hypot(self.width * sin, self.height * cos)
        return self.centre.real - (width - 1) / 2, self.centre.imag - (height - 1) / 2, width, height

    @property
    def outline(self) -> np.ndarray:
        """The corners in order, and the first again."""
        return self.grid(2, 1)[[0, 1, 3, 2, 0]]

    def at(self, centre: complex) -> "Pose":
        return replace(self, centre=centre)

    def changed(self, scale: float = 1.0, degrees: float = 0.0) -> "Pose":
        return Pose(self.centre, self.width * scale, self.height * scale, self.angle + degrees)

    def reach(self, points: np.ndarray) -> np.ndarray:
        """For each point, how many times larger the box would have to be to reach it. Up to 1 is inside."""
        offsets = (points - self.centre) / self.turn
        return 2 * np.maximum(np.abs(offsets.real) / self.width, np.abs(offsets.imag) / self.height)

    def grid(self, steps: int, spread: float) -> np.ndarray:
        """`steps` by `steps` points over `spread` times the box."""
        shares = np.linspace(-spread / 2, spread / 2, steps)
        return (self.centre + self.turn * (shares * self.width + 1j * self.height * shares[:, None])).ravel()


def as_xy(points: np.ndarray) -> np.ndarray:
    """(N,) complex points as (N, 2) x and y."""
    return np.column_stack([points.real, points.imag])


class Scene:
    """One (H, W, 3) RGB frame."""

    def __init__(self, rgb: Pixels) -> None:
        self.rgb, self.size = rgb, (rgb.shape[1], rgb.shape[0])
        self._pyramid = [rgb]

    def holds(self, points: np.ndarray) -> np.ndarray:
        return (np.minimum(points.real, points.imag) >= 0) & (points.real < self.size[0]) & (points.imag < self.size[1])

    def patch(self, centre: complex, step: complex, width: int, height: int) -> Pixels:
        """A picture around `centre`, in which one pixel to the right is `step` in the frame."""
        level = max(int(math.log2(abs(step) / 0.9)), 0)  # sampling a much finer picture would alias
        while len(self._pyramid) <= level:
            self._pyramid.append(cv2.pyrDown(self._pyramid[-1]))
        corner = centre - step * complex(width - 1, height - 1) / 2
        warp = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]) / 2**level
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._pyramid[level], warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
