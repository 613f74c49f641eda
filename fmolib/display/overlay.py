"""Draw tracks on frames. Each role has one colour, here and in every plot."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import cv2
import numpy as np

from fmolib.streaks import Floats, Mask, Pixels, Point, Size, Streak, TrackPoint, overlap, rescale
from fmolib.video import Frame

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


def draw_path(picture: Pixels, points: Floats | Sequence[Point], colour: Colour, width: int = 1) -> None:
    fixed = np.round(np.clip(points, -1e5, 1e5) * 2**SHIFT).astype(np.int32)
    cv2.polylines(picture, [fixed], False, colour, width, cv2.LINE_AA, SHIFT)


def draw_ellipse(picture: Pixels, centre: Point, covariance: Floats, colour: Colour, width: int = 1) -> None:
    """The points that lie one standard deviation from `centre`."""
    angles = np.linspace(0, 2 * np.pi, 33)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    draw_path(picture, centre + circle @ np.linalg.cholesky(covariance).T, colour, width)


def draw_ring(picture: Pixels, streak: Streak, colour: Colour, spare_px: float = 5) -> None:
    """A ring around the leading end, wide enough to leave the ball in view."""
    width = _line_width(picture)
    draw_ellipse(picture, streak.end, np.eye(2) * (streak.radius + spare_px * width) ** 2, colour, width)


def draw_mask(picture: Pixels, mask: Mask, colour: Colour) -> None:
    there, here = overlap(mask.left, mask.top, mask.pixels.shape, picture.shape)
    region, covered = picture[there], mask.pixels[here]
    region[covered] = region[covered] // 2 + np.array(colour, np.uint8) // 2


def draw_pose(picture: Pixels, pose: TurnedBox, colour: Colour) -> None:
    corners = pose.outline
    draw_path(picture, np.column_stack([corners.real, corners.imag]), colour, _line_width(picture))


def draw_sighting(picture: Pixels, pose: TurnedBox | None, state: str) -> None:
    if pose:
        draw_pose(picture, pose, COLOURS["seen" if state == "visible" else "bridged"])


def draw_trails(picture: Pixels, recent: Iterable[TrackPoint], frame: int, time_s: float) -> None:
    """Ring this frame's points, and join the earlier ones with lines that fade over TRAIL_S."""
    last: dict[int, TrackPoint] = {}
    width = _line_width(picture)
    for point in recent:
        if point.track in last:
            ends = np.array([last[point.track].streak.end, point.streak.end])
            corner = np.maximum(ends.min(axis=0).astype(int) - 2 * width, 0)
            right, bottom = np.maximum(ends.max(axis=0).astype(int) + 2 * width + 1, 0)
            region = picture[corner[1] : bottom, corner[0] : right]
            if region.size:
                drawn, opacity = region.copy(), max(1 - (time_s - point.time_s) / TRAIL_S, 0)
                draw_path(drawn, ends - corner, COLOURS[point.state], width)
                region[:] = cv2.addWeighted(drawn, opacity, region, 1 - opacity, 0)
        last[point.track] = point
        if point.frame == frame:
            draw_ring(picture, point.streak, COLOURS[point.state])


def with_trails(
    frames: Iterable[Frame], points: Iterable[TrackPoint], size: Size | None = None
) -> Iterator[tuple[float, Pixels]]:
    """When each frame is played, and its picture with the track drawn on a copy, at `size` or else its own."""
    coming, recent = deque(points), deque[TrackPoint]()
    for frame in frames:
        while coming and coming[0].frame <= frame.index:
            point = coming.popleft()
            streak = _resized(point.streak, frame.size, size) if size else point.streak
            recent.append(replace(point, streak=streak, time_s=frame.time_s))  # a loaded track may have another clock
        while recent and frame.time_s - recent[0].time_s > TRAIL_S:
            recent.popleft()
        picture = frame.rgb(size).copy()
        draw_trails(picture, recent, frame.index, frame.time_s)
        yield frame.played_s, picture


def _resized(streak: Streak, old: Size, new: Size) -> Streak:
    start, centre, end = rescale(np.array([streak.start, streak.centre, streak.end]), old, new).tolist()
    return Streak(tuple(start), tuple(centre), tuple(end), streak.radius * new[0] / old[0])


def _line_width(picture: Pixels) -> int:
    return max(round(min(picture.shape[:2]) / 360), 1)
