"""Colour histograms of a box and of its surroundings. They outlast any change of the target's shape."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from fmolib.following.detector import cell_offsets
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats, Pixels

LEVELS = 16  # bins along each of L, a and b
BIN_WIDTHS = np.array([16, 7, 7])  # in 8-bit Lab; real colours use the middle of a and b
SIDE_PX = 32  # the box is sampled at about this size
SURROUNDINGS = 2  # times the box
BLUR = gaussian_filter1d(np.eye(LEVELS, dtype=np.float32), 0.5)  # shares each bin with its neighbours
PICTURE_SAMPLES = 64, 48

_LEVEL_OF = ((np.arange(256)[:, None] - 128) // BIN_WIDTHS + LEVELS // 2).clip(0, LEVELS - 1).astype(np.uint8)[None]


class Colours(NamedTuple):
    """Two histograms that each sum to 1. In the box, the middle counts most."""

    inside: Floats
    around: Floats

    @staticmethod
    def of(scene: Scene, pose: Pose) -> "Colours":
        width, height = (max(round(SIDE_PX * side / pose.side), 2) for side in (pose.width, pose.height))
        step = pose.turn * pose.side / SIDE_PX
        bins = colour_bins(scene.patch(pose.centre, step, SURROUNDINGS * width, SURROUNDINGS * height))
        offsets = cell_offsets(bins.shape)
        x, y = 2 * np.abs(offsets.real) / width, 2 * np.abs(offsets.imag) / height  # 1 at the box's edge
        return Colours(_histogram(bins, (1 - x**2 - y**2).clip(0)), _histogram(bins, np.maximum(x, y) > 1))

    @property
    def own(self) -> Floats:
        """How much more of each colour the box has than its surroundings."""
        return (self.inside - self.around).clip(0)


def picture_colours(scene: Scene) -> Floats:
    """The histogram of the whole frame."""
    bins = colour_bins(cv2.resize(scene.rgb, PICTURE_SAMPLES, interpolation=cv2.INTER_NEAREST))
    return _histogram(bins, np.ones(bins.shape))


def colour_bins(rgb: Pixels) -> np.ndarray:
    """(H, W): each pixel's bin."""
    levels = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _LEVEL_OF).astype(np.intp)
    return (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]


def likeness(a: Floats, b: Floats) -> float:
    """The Bhattacharyya coefficient of two histograms: 1 if they are the same, and 0 if they share no colour."""
    return float(np.sqrt(a * b).sum())


def _histogram(bins: np.ndarray, weights: np.ndarray) -> Floats:
    counts = np.bincount(bins.ravel(), weights.ravel(), LEVELS**3).astype(np.float32).reshape((LEVELS,) * 3)
    for _ in range(3):  # each axis in turn
        counts = (counts @ BLUR).transpose(2, 0, 1)
    return counts.ravel() / counts.sum()
