"""Where the camera points in each frame, so that its own motion is not measured as the ball's."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels, Streak, TrackPoint, warp_points
from fmolib.video import Frame, fit_size
from fmolib.video.motion import NO_MOTION, PIXELS, camera_motion, resized

UNCHANGED = 4  # grey levels
MAX_TURN = 0.7  # in picture widths; further round, a flat picture stretches too much


class Bearing(NamedTuple):
    """`warp` leads from the first picture of a `shot` to this one. A cut or a long pan starts another shot."""

    shot: int = 0
    warp: Floats = NO_MOTION

    @property
    def error(self) -> float:
        """About how far off it may be, in picture heights."""
        return 0 if self.warp is NO_MOTION else 0.003


class _Sight(NamedTuple):
    luma: Pixels
    bearing: Bearing


def find_bearings(frames: Iterable[Frame]) -> dict[int, Bearing]:
    """Each frame's bearing. Pictures are matched to one old one while they can be, since errors would add up."""
    bearings: dict[int, Bearing] = {}
    last, length, longest = None, 0, 0
    for frame in frames:
        size = fit_size(frame.size, PIXELS, 2)
        luma = frame.yuv(size)[0]
        if last is None:
            last = anchor = opening = main = _Sight(luma, Bearing())
        elif seen := _match(luma, anchor, last.bearing.warp @ np.linalg.inv(anchor.bearing.warp)):
            last = seen
        elif seen := _match(luma, last) or _unchanged(luma, last):
            anchor, last = last, seen
        elif seen := _match(luma, main):  # a broadcast returns to its main camera
            anchor, opening, last, length = main, main, seen, longest
        else:
            last = anchor = opening = _Sight(luma, Bearing(frame.index))
            length = 0
        length += 1
        if length > longest:
            main, longest = opening, length
        shot, warp = last.bearing
        bearings[frame.index] = last.bearing if warp is NO_MOTION else Bearing(shot, resized(warp, size, frame.size))
    return bearings


def _match(luma: Pixels, known: _Sight, guess: Floats = NO_MOTION) -> _Sight | None:
    if (step := camera_motion(known.luma, luma, guess)) is None:
        return None
    warp = known.bearing.warp if step is NO_MOTION else step @ known.bearing.warp
    middle = luma.shape[1] / 2, luma.shape[0] / 2
    near = math.dist(warp_points([middle], warp)[0], middle) < MAX_TURN * luma.shape[1]
    return _Sight(luma, Bearing(known.bearing.shot, warp)) if near else None


def _unchanged(luma: Pixels, last: _Sight) -> _Sight | None:
    """A plain wall has no points to follow, but it is still the same shot."""
    return _Sight(luma, last.bearing) if np.median(cv2.absdiff(luma, last.luma)) < UNCHANGED else None


def by_shot(track: Iterable[TrackPoint], bearings: Mapping[int, Bearing]) -> dict[int, list[TrackPoint]]:
    """One track's points in each shot, as that shot's first picture would show them."""
    shots: dict[int, list[TrackPoint]] = {}
    fixed: dict[Streak, Streak] = {}  # a repeated picture must still repeat exactly
    for point in track:
        shot, warp = bearings.get(point.frame, Bearing())
        if warp is not NO_MOTION:
            point = replace(point, streak=fixed.setdefault(point.streak, point.streak.warped(np.linalg.inv(warp))))
        shots.setdefault(shot, []).append(point)
    return shots
