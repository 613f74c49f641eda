"""Where the camera points in each frame, so that its own motion is not measured as the ball's."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels, Point, Streak, TrackPoint, warp_points
from fmolib.video import Frame, fit_size
from fmolib.video.motion import NO_MOTION, PIXELS, camera_motion, resized

UNCHANGED = 4  # grey levels
# In picture widths: with more, two pictures share too little to match well; a flat picture stretches too much.
MAX_MATCH, MAX_TURN = 0.06, 1.5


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
        elif anchor is not opening and (seen := _match(luma, opening, last.bearing.warp)):
            anchor, last = opening, seen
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
    if _reach(guess, luma) > MAX_MATCH or (step := camera_motion(known.luma, luma, guess)) is None:
        return None
    warp = known.bearing.warp if step is NO_MOTION else step @ known.bearing.warp
    return _Sight(luma, Bearing(known.bearing.shot, warp)) if _reach(warp, luma) < MAX_TURN else None


def _reach(warp: Floats, luma: Pixels) -> float:
    """The furthest that a corner of the picture moves, in its widths."""
    height, width = luma.shape
    corners: list[Point] = [(0, 0), (width, 0), (width, height), (0, height)]
    return max(map(math.dist, corners, warp_points(corners, warp))) / width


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
