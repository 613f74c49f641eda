"""How a user says which ball is meant: by pointing at it, or by the part of the picture that it plays in."""

import math
from collections.abc import Sequence

import numpy as np

from fmolib.errors import InputError
from fmolib.streaks import Point
from fmolib.video import Video

Hint = tuple[int, float, float]  # frame, x and y
Region = tuple[float, float, float, float]  # left, top, width and height


def checked_region(region: Sequence[float] | None, video: Video) -> Region | None:
    if region is None:
        return None
    left, top, width, height = _numbers(region, 4, "region must be four numbers: x, y, width and height")
    named, (right, bottom) = f"the region {left:g},{top:g},{width:g},{height:g}", video.size
    if min(width, height) <= 0:
        raise InputError(f"{named} has no area")
    if left >= right or top >= bottom or left + width <= 0 or top + height <= 0:
        raise InputError(f"{video.name}: {named} lies outside the {right}x{bottom} picture")
    return left, top, width, height


def checked_hints(at: Sequence[Sequence[float]], region: Region | None, video: Video) -> dict[int, Point]:
    """The pixels by frame. Where the video says how long it is, a frame outside the part to track is refused now."""
    hints: dict[int, Point] = {}
    for hint in [at] if len(at) and np.isscalar(at[0]) else at:
        frame, x, y = _numbers(hint, 3, "each of `at` must be three numbers: frame, x and y")
        if frame < 0 or not frame.is_integer():
            raise InputError(f"the frame of a hint must be a whole number from 0, got {frame:g}")
        if not holds((0, 0, *video.size), (x, y)):
            raise InputError(
                f"{video.name}: the hint at {x:g},{y:g} lies outside the {video.size[0]}x{video.size[1]} picture"
            )
        if not holds(region, (x, y)):
            raise InputError(f"the hint at {x:g},{y:g} lies outside the region")
        if hints.setdefault(int(frame), (x, y)) != (x, y):
            raise InputError(f"frame {frame:g} has two hints; name one ball")
    if video.length:
        check_hints_within(hints, range(video.length), video)
    return hints


def check_hints_within(hints: dict[int, Point], frames: range, video: Video) -> None:
    for frame in hints:
        if frame not in frames:
            raise InputError(
                f"{video.name}: the hint's frame {frame} is not among frames {frames.start} to {frames.stop - 1}"
            )


def holds(region: Region | None, point: Point) -> bool:
    return region is None or all(0 <= at - first < side for at, first, side in zip(point, region, region[2:]))


def _numbers(values: object, count: int, wanted: str) -> list[float]:
    try:
        numbers = [float(value) for value in values]  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        numbers = []
    if isinstance(values, str) or len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise InputError(f"{wanted}; got {values!r}")
    return numbers
