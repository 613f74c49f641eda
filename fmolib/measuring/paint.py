"""Painted lines in a picture: ridges that are brighter than both sides, and the straight lines that they form."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from fmolib.streaks import Floats, Pixels, Size

SCALES_PX = 1.0, 2.0, 4.0  # half widths of the lines that are looked for
LEAST_CONTRAST = 4.0  # grey levels above the brighter side
LEAST_COHERENCE, LEAST_RUN_PX = 0.75, 10  # crowds and lettering have ridges too, but short ones that point every way
PX_PER_RADIAN = 12.0  # how a difference of direction counts against one of place
ANGLES, BAND_PX, LEAST_LINE_PX = 360, 2.0, 35


@dataclass(frozen=True)
class Ridges:
    """(N, 2) points along the middle of the paint, about one a pixel, and the angle of the normal at each."""

    points: Floats
    angles: Floats
    size: Size

    @property
    def normals(self) -> Floats:
        return np.column_stack([np.cos(self.angles), np.sin(self.angles)])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_with_direction(self.points, self.angles))

    def nearest(self, points: Floats, angles: Floats, reach_px: float) -> tuple[NDArray[np.bool_], NDArray[np.integer]]:
        """Whether a ridge of that direction lies within reach of each point, and which."""
        distances, which = self._tree.query(_with_direction(points, angles), distance_upper_bound=reach_px)
        return np.isfinite(distances), np.minimum(which, len(self.points) - 1)


def find_ridges(picture: Pixels) -> Ridges:
    """Steger's detector at a few scales: where the second derivative across a line peaks, to a part of a pixel."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    found = [_ridges_at(grey, scale) for scale in SCALES_PX]
    strongest = np.zeros((len(SCALES_PX), *grey.shape), np.float32)
    for layer, (cells, _, _, contrast) in zip(strongest, found):
        layer[cells] = contrast
        cv2.dilate(layer, np.ones((5, 5), np.uint8), layer)
    kept = [strongest[:, cells[0], cells[1]].argmax(axis=0) == at for at, (cells, *_) in enumerate(found)]
    points, angles = (np.concatenate([part[at][keep] for part, keep in zip(found, kept)]) for at in (1, 2))
    size = grey.shape[1], grey.shape[0]
    orderly = _is_orderly(points, angles, size)
    return Ridges(points[orderly].astype(float), angles[orderly].astype(float), size)


def _ridges_at(grey: Floats, scale: float) -> tuple[tuple[NDArray, NDArray], Floats, Floats, Floats]:
    """The rows and columns of one scale's ridges, their exact places, their normals' angles, and their contrast."""
    smooth = cv2.GaussianBlur(grey, (0, 0), scale)
    xx, xy, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx, scale=0.25) for dx in (2, 1, 0))
    curvature = cv2.magnitude((xx - yy) / 2, xy) - (xx + yy) / 2  # minus the Hessian's lesser eigenvalue
    y, x = np.nonzero(curvature * scale**2 > LEAST_CONTRAST / 4)
    angles = np.arctan2(-2 * xy[y, x], (yy - xx)[y, x]) / 2
    nx, ny = np.cos(angles), np.sin(angles)

    def beside(values: Floats, distance: float) -> Floats:
        return map_coordinates(values, [y + distance * ny, x + distance * nx], order=1, mode="nearest")

    here, ahead, behind = curvature[y, x], beside(curvature, 1), beside(curvature, -1)
    contrast = smooth[y, x] - np.maximum(beside(smooth, 2.5 * scale + 0.5), beside(smooth, -2.5 * scale - 0.5))
    peak = (here >= ahead) & (here > behind) & (contrast > LEAST_CONTRAST)
    shift = (ahead - behind) / np.maximum(2 * (2 * here - ahead - behind), 1e-6)
    places = np.column_stack([x + shift * nx, y + shift * ny])
    return (y[peak], x[peak]), places[peak], angles[peak], contrast[peak]


def _is_orderly(points: Floats, angles: Floats, size: Size) -> NDArray[np.bool_]:
    """Whether a ridge runs the same way as its neighbours, and for some length."""
    x, y = np.clip(points.round().astype(int), 0, np.subtract(size, 1)).T
    field = np.zeros((size[1], size[0], 3), np.float32)
    field[y, x] = np.column_stack([np.cos(2 * angles), np.sin(2 * angles), np.ones(len(x))])
    around = cv2.blur(field, (9, 9))[y, x]
    agrees = (around[:, :2] * field[y, x, :2]).sum(axis=1) > LEAST_COHERENCE * around[:, 2]
    mask = np.zeros(size[::-1], np.uint8)
    mask[y[agrees], x[agrees]] = 1
    labels = cv2.connectedComponents(cv2.dilate(mask, np.ones((2, 2), np.uint8)))[1][y, x]
    return agrees & (np.bincount(labels, agrees)[labels] >= LEAST_RUN_PX)


def straight_lines(points: Floats, angles: Floats, count: int) -> list[tuple[Floats, Floats]]:
    """The longest lines, each as (a, b, c) with ax + by + c = 0, and its (N, 2) points. A Hough transform."""
    reach = np.linalg.norm(points, axis=1).max(initial=0) + BAND_PX
    columns = int(2 * reach / BAND_PX) + 2
    turns = (np.round(angles / np.pi * ANGLES).astype(int)[:, None] + np.arange(-8, 9)) % ANGLES
    offsets = points[:, :1] * np.cos(turns * np.pi / ANGLES) + points[:, 1:] * np.sin(turns * np.pi / ANGLES)
    cells = turns * columns + ((offsets + reach) / BAND_PX).astype(int)
    votes, free = np.bincount(cells.ravel(), minlength=ANGLES * columns), np.ones(len(points), bool)
    lines: list[tuple[Floats, Floats]] = []
    while len(lines) < count and votes[peak := votes.argmax()] >= LEAST_LINE_PX:
        members = voters = free & (cells == peak).any(axis=1)
        for _ in range(3):
            dx, dy, x, y = cv2.fitLine(points[members].astype(np.float32), cv2.DIST_L2, 0, 0.01, 0.01).ravel()
            line = np.array([-dy, dx, dy * x - dx * y], float)
            aligned = np.abs(np.cos(angles) * dx + np.sin(angles) * dy) < 0.17
            members = voters | (free & aligned & (np.abs(points @ line[:2] + line[2]) < BAND_PX))
        np.subtract.at(votes, cells[members].ravel(), 1)
        free &= ~members
        lines.append((line, points[members]))
    return lines


def _with_direction(points: Floats, angles: Floats) -> Floats:
    return np.column_stack([points, PX_PER_RADIAN / 2 * np.cos(2 * angles), PX_PER_RADIAN / 2 * np.sin(2 * angles)])
