"""Draw tracks on frames. Each role has one colour, here and in every plot."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Protocol

import cv2
import numpy as np

from fmolib.streaks import Floats, Mask, Pixels, Point, Size, Streak, TrackPoint, by_track, overlap, rescale
from fmolib.video import Frame
from fmolib.video.planar import SHRINKS, Canvas, PlanarPicture, as_yuv

Colour = tuple[int, int, int]
COLOURS: dict[str, Colour] = {
    "truth": (60, 220, 90),
    "seen": (255, 70, 200),
    "followed": (170, 120, 255),
    "bridged": (255, 170, 30),
    "resting": (60, 200, 255),
    "candidate": (255, 255, 255),
}
CALL_COLOURS: dict[str, Colour] = {
    "in": (70, 215, 120),
    "out": (255, 95, 85),
    "too close": (255, 205, 60),
    "net": (185, 195, 210),
}
TRAIL_S = 0.5
SHIFT = 4  # OpenCV draws at fractions of a pixel when given positions times 2**SHIFT


class TurnedBox(Protocol):
    """Such as a follower's `Pose`."""

    @property
    def outline(self) -> np.ndarray: ...


def draw_path(picture: Canvas, points: Floats | Sequence[Point], colour: Colour, width: int = 1) -> None:
    fixed = np.round(np.clip(points, -1e5, 1e5) * 2**SHIFT).astype(np.int32)
    if not isinstance(picture, PlanarPicture):
        cv2.polylines(picture, [fixed], False, colour, width, cv2.LINE_AA, SHIFT)
        return
    for plane, level, shrink in zip(picture.planes, as_yuv(colour), SHRINKS):
        cv2.polylines(plane, [fixed // shrink], False, level, math.ceil(width / shrink), cv2.LINE_AA, SHIFT)


def draw_ellipse(picture: Canvas, centre: Point, covariance: Floats, colour: Colour, width: int = 1) -> None:
    """The points that lie one standard deviation from `centre`."""
    angles = np.linspace(0, 2 * np.pi, 33)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    draw_path(picture, centre + circle @ np.linalg.cholesky(covariance).T, colour, width)


def draw_ring(picture: Canvas, streak: Streak, colour: Colour, spare_px: float = 5) -> None:
    """A ring around the leading end, wide enough to leave the ball in view."""
    width = _line_width(picture)
    draw_ellipse(picture, streak.end, np.eye(2) * (streak.radius + spare_px * width) ** 2, colour, width)


def draw_mask(picture: Pixels, mask: Mask, colour: Colour) -> None:
    there, here = overlap(mask.left, mask.top, mask.pixels.shape, picture.shape)
    region, covered = picture[there], mask.pixels[here]
    region[covered] = region[covered] // 2 + np.array(colour, np.uint8) // 2


def draw_pose(picture: Canvas, pose: TurnedBox, colour: Colour) -> None:
    corners = pose.outline
    draw_path(picture, np.column_stack([corners.real, corners.imag]), colour, _line_width(picture))


def draw_sighting(picture: Canvas, pose: TurnedBox | None, state: str) -> None:
    if pose:
        draw_pose(picture, pose, COLOURS["seen" if state == "visible" else "bridged"])


def draw_trails(picture: Canvas, recent: Iterable[TrackPoint], frame: int, time_s: float) -> None:
    """Ring this frame's points, and join the earlier ones with lines that thin out over TRAIL_S."""

    def style(point: TrackPoint) -> tuple[Colour, int]:
        freshness = 1 - (time_s - point.time_s) / TRAIL_S
        return COLOURS[point.state], max(math.ceil(2 * freshness * _line_width(picture)), 1)

    for points in by_track(recent).values():
        path = [points[0].streak.end]
        for (colour, width), alike in groupby(points[1:], style):
            path = [path[-1], *(point.streak.end for point in alike)]
            draw_path(picture, path, colour, width)
        if points[-1].frame == frame:
            draw_ring(picture, points[-1].streak, COLOURS[points[-1].state])


def with_trails(
    frames: Iterable[Frame], points: Iterable[TrackPoint], size: Size | None = None
) -> Iterator[tuple[float, PlanarPicture]]:
    """When each frame is played, and its picture with the track drawn on a copy, at an even `size` or else its own."""
    coming, recent = deque(points), deque[TrackPoint]()
    for frame in frames:
        size = size or (frame.size[0] + frame.size[0] % 2, frame.size[1] + frame.size[1] % 2)
        while coming and coming[0].frame <= frame.index:
            point = coming.popleft()
            streak = _resized(point.streak, frame.size, size)
            recent.append(replace(point, streak=streak, time_s=frame.time_s))  # a loaded track may have another clock
        while recent and frame.time_s - recent[0].time_s > TRAIL_S:
            recent.popleft()
        picture = PlanarPicture.of_frame(frame, size)
        draw_trails(picture, recent, frame.index, frame.time_s)
        yield frame.played_s, picture


def _resized(streak: Streak, old: Size, new: Size) -> Streak:
    start, centre, end = rescale(np.array([streak.start, streak.centre, streak.end]), old, new).tolist()
    return Streak(tuple(start), tuple(centre), tuple(end), streak.radius * new[0] / old[0])


def _line_width(picture: Canvas) -> int:
    return max(round(min(picture.shape[:2]) / 360), 1)
