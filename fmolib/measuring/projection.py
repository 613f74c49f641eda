"""A camera in court coordinates: a pinhole with square pixels, behind a lens that may bend straight lines."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fmolib.streaks import Floats, Size

MIN_DEPTH_M = 0.05  # nothing passes through the lens
TURN, POSITION, LOG_FOCAL, BEND, CENTRE = slice(0, 3), slice(3, 6), 6, 7, slice(8, 10)


@dataclass(frozen=True)
class Projection:
    """Maps metres to pixels, and pixels to rays.

    Attributes:
        values: A rotation vector; the camera's position; the logarithm of the focal length; the bend; and the optical
            centre's offset from the picture's. Lengths in the picture are shares of its longer side.
            The bend is that of Fitzgibbon's division model: 0 for a straight lens, and about -0.3 for a fisheye.
        mirror: -1 if the court's x runs the other way, which makes its axes left-handed.
    """

    values: Floats
    size: Size
    mirror: int = 1

    @cached_property
    def axes(self) -> Floats:
        """(3, 3): the picture's right, down and forward directions on the court, one a row."""
        return cv2.Rodrigues(self.values[TURN])[0] * (self.mirror, 1, 1)

    @property
    def position(self) -> Floats:
        return self.values[POSITION] * (self.mirror, 1, 1)

    @property
    def focal_px(self) -> float:
        return float(np.exp(self.values[LOG_FOCAL]) * max(self.size))

    @property
    def centre(self) -> Floats:
        return (np.array(self.size) - 1) / 2 + self.values[CENTRE] * max(self.size)

    def project(self, points: Floats) -> Floats:
        """(..., 3) metres to (..., 2) pixels."""
        right, down, depth = self.axes @ (points - self.position).reshape(-1, 3).T
        depth = np.maximum(depth, MIN_DEPTH_M)
        root = np.sqrt(np.maximum(depth**2 - 4 * self.values[BEND] * (right**2 + down**2), 0))
        scale = 2 * self.focal_px / (depth + root)
        x, y = self.centre
        return np.stack([x + right * scale, y + down * scale], axis=-1).reshape(*points.shape[:-1], 2)

    def depths(self, points: Floats) -> Floats:
        """How far in front of the camera (..., 3) points are, in metres."""
        return (points - self.position) @ self.axes[2]

    def rays(self, pixels: Floats) -> Floats:
        """(..., 2) pixels to (..., 3) unit directions from the camera."""
        bent = (pixels - self.centre) / self.focal_px
        forward = 1 + self.values[BEND] * (bent**2).sum(axis=-1, keepdims=True)
        rays = np.concatenate([bent, forward], axis=-1) @ self.axes
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def at_height(self, pixels: Floats, height_m: float) -> Floats:
        """Where each pixel's ray is `height_m` above the floor. A ray that never gets there is followed very far."""
        rays = self.rays(pixels)
        return self.position + rays * (self.position[2] - height_m) / np.maximum(-rays[..., 2:], 1e-3)


def looking_at(target: Floats, position: Floats, focal: float, size: Size, bend: float = 0.0) -> Projection:
    """A level camera. `focal` is a share of the picture's longer side."""
    turn = cv2.Rodrigues(level_axes(target - position))[0].ravel()
    return Projection(np.r_[turn, position, np.log(focal), bend, 0, 0], size)


def level_axes(forward: Floats) -> Floats:
    """(3, 3): the right, down and forward directions of a level camera."""
    heading = np.arctan2(forward[1], forward[0])
    right, forward = np.array([np.sin(heading), -np.cos(heading), 0]), forward / np.linalg.norm(forward)
    return np.array([right, np.cross(forward, right), forward])
