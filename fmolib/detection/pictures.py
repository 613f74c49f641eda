"""Prepare frames for the default network: scale and pack them, and notice repeats and cuts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2

from fmolib.networks.streaknet import pack
from fmolib.streaks import Pixels, Size
from fmolib.video import Frame, fit_size

COARSE = 4  # the second scale is this many times smaller
CHANGE = 12  # grey levels; coding noise stays below it
MAX_REPEATS = 3
MAX_STEP_S = 0.25  # frames further apart are slowed-down playback or a pause, not how it was filmed


@dataclass
class Picture:
    """One distinct frame.

    Attributes:
        shown: The (index, time) of its frame, then of each frame that only repeats it.
        clock_s: When it was filmed. A 25 fps recording stored as 30 repeats each fifth frame, yet moves evenly.
        fine, coarse: Packed, at the working resolution and at 1 / COARSE of it.
    """

    size: Size
    clock_s: float
    cut: bool
    luma: Pixels
    fine: Pixels
    coarse: Pixels
    shown: list[tuple[int, float]] = field(default_factory=list)


def distinct_pictures(frames: Iterable[Frame], pixels: int) -> Iterator[Picture]:
    """Each picture is yielded once its repeats are known."""
    last: Picture | None = None
    before = None  # its brightness, halved
    changes = deque([0.001], maxlen=3)
    repeats: deque[int] = deque(maxlen=10)
    for frame in frames:
        planes = frame.yuv(fit_size(frame.size, pixels, 2 * COARSE))
        halves = [_halved(plane) for plane in planes]
        clock_s, cut = frame.time_s, False
        if last:
            changed = cv2.threshold(cv2.absdiff(halves[0], before), CHANGE, 1, cv2.THRESH_BINARY)[1]
            share = cv2.countNonZero(changed) / changed.size
            if share < 0.02 * changes[-1] and len(last.shown) <= MAX_REPEATS and not last.cut:
                last.shown.append((frame.index, frame.time_s))
                continue
            cut = share > 0.5 and share > 2 * max(changes)
            changes.append(share)
            repeats.append(len(last.shown))
            step_s = frame.time_s - last.shown[-1][1]
            clock_s = last.clock_s + (step_s if step_s < MAX_STEP_S else 1 / 30) * sum(repeats) / len(repeats)
            yield last
        before, small = halves[0], [_halved(plane) for plane in halves]
        last = Picture(frame.size, clock_s, cut, planes[0], pack(*planes), pack(*small), [(frame.index, frame.time_s)])
    if last:
        yield last


def _halved(plane: Pixels) -> Pixels:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # OpenCV's fastest case
