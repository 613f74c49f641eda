"""A pinhole camera with a thin lens and a shutter."""

import math
from dataclasses import dataclass

import numpy as np

from fmolib.streaks import Floats, Size


@dataclass(frozen=True)
class Camera:
    """A camera above the world's origin. World x runs right, y away from the camera and z up, in metres.

    Attributes:
        size: Resolution, (width, height) in pixels.
        f_number: Focal length over aperture. A lower one blurs what is out of focus more.
        shutter: The share of each frame's time for which the shutter is open.
        pitch_deg: How far it looks down from the horizontal.
    """

    size: Size = (768, 432)
    sensor_width_mm: float = 36.0
    focal_mm: float = 35.0
    f_number: float = 8.0
    focus_m: float = 10.0
    fps: float = 30.0
    shutter: float = 0.5
    height_m: float = 2.0
    pitch_deg: float = 0.0

    @property
    def focal_px(self) -> float:
        return self.focal_mm / self.sensor_width_mm * self.size[0]

    @property
    def axes(self) -> Floats:
        """(3, 3): the picture's right, down and forward directions in the world, one a row."""
        sin, cos = math.sin(math.radians(self.pitch_deg)), math.cos(math.radians(self.pitch_deg))
        return np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Map (..., 3) world points to (..., 2) pixels and (...) depths in metres."""
        seen = (points - np.array([0, 0, self.height_m])) @ self.axes.T
        depth = np.maximum(seen[..., 2], 0.05)  # nothing passes through the lens
        return seen[..., :2] * (self.focal_px / depth[..., None]) + (np.array(self.size) - 1) / 2, depth

    def ahead(self, depth_m: float) -> Floats:
        """The world point in the middle of the picture, `depth_m` away."""
        return np.array([0, 0, self.height_m]) + depth_m * self.axes[2]

    def defocus_px(self, depth_m: float) -> float:
        """The diameter of the circle of confusion for a point `depth_m` away."""
        aperture_m = self.focal_mm / 1000 / self.f_number
        return aperture_m * self.focal_px * abs(depth_m - self.focus_m) / depth_m / (self.focus_m - self.focal_mm / 1e3)

    def exposure_times(self, frames: Floats, instants: int) -> Floats:
        """(frames, instants) times in seconds, from each frame's shutter opening to its closing."""
        return (frames[:, None] + np.arange(instants) * (self.shutter / (instants - 1))) / self.fps
