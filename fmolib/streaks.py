"""The plain data that passes between stages.

x runs right, y runs down, and (0, 0) is the centre of the top-left pixel. A size is (width, height).
"""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Size = tuple[int, int]
Box = tuple[int, int, int, int]  # left, top, width, height, in whole pixels
Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating]
State = Literal["seen", "followed", "resting", "bridged"]
Progress = Callable[[int, int | None], None]  # work done, and the total if it is known
NO_MOTION: Floats = np.eye(3)  # the homography of a camera that stands still


class Mask:
    """The pixels of one object, cropped to their box. `pixels` is indexed [y, x]."""

    def __init__(self, left: int, top: int, pixels: NDArray[np.bool_]) -> None:
        self.left, self.top, self._shape = left, top, pixels.shape
        self._stored: NDArray[np.bool_] | bytes = pixels

    @property
    def pixels(self) -> NDArray[np.bool_]:
        if isinstance(self._stored, bytes):
            bits = np.frombuffer(zlib.decompress(self._stored), np.uint8)
            return np.unpackbits(bits, count=math.prod(self._shape)).reshape(self._shape).view(bool)
        return self._stored

    def compress(self) -> None:
        """Hold the same pixels in little memory, since a long video's track has many masks."""
        self._stored = zlib.compress(np.packbits(self.pixels).tobytes(), 1)

    @property
    def box(self) -> Box:
        return self.left, self.top, self._shape[1], self._shape[0]

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def within(self, box: Box) -> NDArray[np.bool_]:
        """The mask as seen through `box`, which may reach past it."""
        left, top, width, height = box
        window = np.zeros((height, width), bool)
        there, here = overlap(self.left - left, self.top - top, self.pixels.shape, window.shape)
        window[there] = self.pixels[here]
        return window

    def clipped(self, size: Size) -> "Mask":
        """The part inside a picture of `size`, cropped tightly."""
        there, here = overlap(self.left, self.top, self.pixels.shape, size[::-1])
        inside = self.pixels[here]
        if not inside.any():
            return Mask(0, 0, np.zeros((0, 0), bool))
        x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
        return Mask(there[1].start + x, there[0].start + y, inside[y : y + height, x : x + width].copy())

    def iou(self, other: "Mask") -> float:
        shared = int(np.count_nonzero(self.pixels & other.within(self.box)))
        return shared / max(self.area + other.area - shared, 1)


def overlap(
    left: int, top: int, patch: tuple[int, ...], picture: tuple[int, ...]
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where a patch placed at (left, top) meets a picture: slices into the picture, then into the patch.

    Both shapes start with (height, width).
    """
    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = max(min(left + patch[1], picture[1]), x0), max(min(top + patch[0], picture[0]), y0)
    return (slice(y0, y1), slice(x0, x1)), (slice(y0 - top, y1 - top), slice(x0 - left, x1 - left))


@dataclass(frozen=True, slots=True)
class Streak:
    """The trace that one object leaves in one frame.

    Attributes:
        start, centre, end: Its position as the shutter opens, at mid-exposure, and as the shutter closes.
            A detector cannot tell the ends apart; a tracker orders them with `heading`.
        radius: Half the streak's width, in pixels.
        score: Confidence, from 0 to 1.
        segment: Its pixels, where they were found one by one. Without it, the mask is a swept disc.
    """

    start: Point
    centre: Point
    end: Point
    radius: float
    score: float = 1.0
    segment: Mask | None = None

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def area(self) -> float:
        return self.radius * (math.pi * self.radius + 2 * self.length)

    def moved(self, centre: Point) -> "Streak":
        """A guess at the same streak elsewhere, which has no score and no pixels of its own."""
        dx, dy = centre[0] - self.centre[0], centre[1] - self.centre[1]
        return Streak(
            (self.start[0] + dx, self.start[1] + dy), centre, (self.end[0] + dx, self.end[1] + dy), self.radius, 0.0
        )

    def warped(self, homography: Floats, size: Size | None = None) -> "Streak":
        """The same streak from a camera that is turned a little. It keeps its pixels, within a picture of `size`."""
        start, centre, end = warp_points([self.start, self.centre, self.end], homography)
        right, down = round(centre[0] - self.centre[0]), round(centre[1] - self.centre[1])
        mask = self.segment
        mask = Mask(mask.left + right, mask.top + down, mask.pixels).clipped(size) if mask and size else None
        return replace(self, start=start, centre=centre, end=end, segment=mask if mask and mask.area else None)

    def box(self, size: Size) -> Box:
        """The pixels of a picture of `size` that bound the streak."""
        if self.segment:
            return self.segment.box
        xs, ys = zip(self.start, self.centre, self.end)
        left, top = (min(max(math.ceil(min(v) - self.radius), 0), side - 1) for v, side in zip((xs, ys), size))
        right, bottom = (min(math.floor(max(v) + self.radius), side - 1) for v, side in zip((xs, ys), size))
        return left, top, max(right - left + 1, 1), max(bottom - top + 1, 1)

    def heading(self, velocity: Point) -> "Streak":
        """The same streak, with `end` at the end that leads when it moves along `velocity`."""
        along = (self.end[0] - self.start[0]) * velocity[0] + (self.end[1] - self.start[1]) * velocity[1]
        return self if along >= 0 else replace(self, start=self.end, end=self.start)

    def path(self, points: int = 7) -> Floats:
        """(points, 2) positions through the exposure, on the parabola through start, centre and end."""
        time = np.linspace(-1, 1, points)[:, None]
        start, centre, end = np.array([self.start, self.centre, self.end])
        return centre + time * (end - start) / 2 + time**2 * ((start + end) / 2 - centre)

    def mask(self, size: Size) -> Mask:
        """Every pixel of a picture of `size` that the object covered at some instant of the exposure."""
        return (self.segment or swept_disc(self.path(), self.radius)).clipped(size)


def swept_disc(path: Floats, radius: float) -> Mask:
    """The pixels whose centres a disc touches as it moves along the (N, 2) polyline `path`."""
    low, high = np.floor(path.min(0) - radius).astype(int), np.ceil(path.max(0) + radius).astype(int)
    x = np.arange(low[0], high[0] + 1) - path[:-1, 0, None, None]  # (N - 1, 1, W)
    y = np.arange(low[1], high[1] + 1)[:, None] - path[:-1, 1, None, None]  # (N - 1, H, 1)
    dx, dy = np.diff(path, axis=0).T[..., None, None]
    along = np.clip((x * dx + y * dy) / np.maximum(dx**2 + dy**2, 1e-12), 0, 1)
    return Mask(int(low[0]), int(low[1]), ((x - along * dx) ** 2 + (y - along * dy) ** 2 <= radius**2).any(0))


def rescale(xy: Floats, old: Size, new: Size) -> Floats:
    """Move (..., 2) positions from a picture of size `old` to the same picture resized to `new`."""
    return (xy + 0.5) * np.divide(new, old) - 0.5


def resized_homography(homography: Floats, old: Size, new: Size) -> Floats:
    """The same motion, between the same pictures resized from `old` to `new`."""
    scaling = np.diag([*np.divide(new, old), 1])
    scaling[:2, 2] = rescale(np.zeros(2), old, new)
    return scaling @ homography @ np.linalg.inv(scaling)


def translation(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def warp_points(points: Sequence[Point], homography: Floats) -> list[Point]:
    return [(x, y) for x, y in cv2.perspectiveTransform(np.array([points], float), homography)[0].tolist()]


class CameraPose(NamedTuple):
    """`homography` leads from the first picture of a `shot` to this one. A cut or a long pan starts another shot."""

    shot: int = 0
    homography: Floats = NO_MOTION

    @property
    def moved(self) -> bool:
        return self.homography is not NO_MOTION

    def to(self, other: "CameraPose") -> Floats | None:
        """The homography from this picture to the other, or None if they belong to different shots."""
        if self.shot != other.shot:
            return None
        return NO_MOTION if self.homography is other.homography else other.homography @ np.linalg.inv(self.homography)


@dataclass(frozen=True, slots=True)
class Detections:
    """What a detector found in one frame, in source pixels.

    Attributes:
        cut: Whether an edit leads to this frame.
        clock_s: When the picture was filmed, where repeated frames make that differ from `time_s`.
        repeats: The (frame, time) of the following frames that show the same picture.
        planes: Its Y, U and V, at any resolution.
    """

    frame: int
    time_s: float
    streaks: list[Streak]
    cut: bool = False
    clock_s: float | None = None
    repeats: Sequence[tuple[int, float]] = ()
    planes: Sequence[Pixels] = ()
    camera: CameraPose = CameraPose()


@dataclass(frozen=True, slots=True)
class TrackPoint:
    """One object in one frame. It was `seen` as a streak, `followed` or `resting` by its look, or only `bridged`."""

    frame: int
    time_s: float
    track: int
    streak: Streak
    state: State = "seen"


def main_points(points: Iterable[TrackPoint]) -> dict[int, Point]:
    """The leading end of the ball in play, by frame. Trackers report it first in each frame."""
    ends: dict[int, Point] = {}
    for point in points:
        ends.setdefault(point.frame, point.streak.end)
    return ends


def by_track(points: Iterable[TrackPoint]) -> dict[int, list[TrackPoint]]:
    tracks: dict[int, list[TrackPoint]] = {}
    for point in points:
        tracks.setdefault(point.track, []).append(point)
    return tracks
