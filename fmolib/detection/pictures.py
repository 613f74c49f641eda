"""Prepare frames for the default network: scale and pack them, and notice repeats and cuts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from fmolib.networks.streaknet import pack
from fmolib.streaks import Pixels, Size
from fmolib.video import Frame, fit_size

COARSE = 4  # the second scale is this many times smaller
CHANGE = 12  # grey levels; coding noise stays below it
MAX_REPEATS = 3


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
    changes = deque([0.0], maxlen=3)
    repeats = deque([1], maxlen=10)
    for frame in frames:
        planes = frame.yuv(fit_size(frame.size, pixels, 2 * COARSE))
        clock_s, cut = frame.time_s, False
        if last:
            changed = cv2.threshold(cv2.absdiff(planes[0], last.luma), CHANGE, 1, cv2.THRESH_BINARY)[1]
            share = cv2.countNonZero(changed) / changed.size
            if share < 0.02 * changes[-1] and len(last.shown) <= MAX_REPEATS and not last.cut:
                last.shown.append((frame.index, frame.time_s))
                continue
            cut = share > 0.5 and share > 2 * max(changes)
            changes.append(share)
            repeats.append(len(last.shown))
            clock_s = last.clock_s + (frame.time_s - last.shown[-1][1]) * sum(repeats) / len(repeats)
            yield last
        small = [_halved(_halved(plane)) for plane in planes]
        luma = np.array(planes[0])  # a copy, so that the decoder's buffer is freed
        last = Picture(frame.size, clock_s, cut, luma, pack(*planes), pack(*small), [(frame.index, frame.time_s)])
    if last:
        yield last


def _halved(plane: Pixels) -> Pixels:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # OpenCV's fastest case
