"""Prepare frames for the default network: scale and pack them, and notice repeats and cuts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from fmolib.streaks import Pixels, Size
from fmolib.video import Frame, fit_size
from fmolib.video.motion import changed_share, halved

COARSE = 4  # the second scale is this many times smaller
MAX_REPEATS = 3
BLACK, LEAST_FLICKER = 16, 1.5  # grey levels
KEPT_LIGHT = 0.95  # the rest of a lasting change comes through in each frame
MAX_STEP_S = 0.25  # frames further apart are slowed-down playback or a pause, not how it was filmed


@dataclass
class PreparedFrame:
    """One distinct frame.

    Attributes:
        shown: The (index, time) of its frame, then of each frame that only repeats it.
        clock_s: When it was filmed. A 25 fps recording stored as 30 repeats each fifth frame, yet moves evenly.
        planes: Y, U and V at the working resolution.
        halved: Y at half of it.
    """

    size: Size
    clock_s: float
    cut: bool
    planes: list[Pixels]
    halved: Pixels
    shown: list[tuple[int, float]] = field(default_factory=list)


def distinct_pictures(frames: Iterable[Frame], pixels: int) -> Iterator[PreparedFrame]:
    """Each picture is yielded once its repeats are known."""
    last: PreparedFrame | None = None
    changes = deque([0.001], maxlen=3)
    repeats: deque[int] = deque(maxlen=10)
    for frame in frames:
        planes = frame.yuv(fit_size(frame.size, pixels, 2 * COARSE))
        planes = _relit(planes, last.planes[0]) if last else planes
        small, clock_s, cut = halved(planes[0]), frame.time_s, False
        if last:
            share = changed_share(last.halved, small)
            if share < 0.02 * min(changes[-1], 0.1) and len(last.shown) <= MAX_REPEATS and not last.cut:
                last.shown.append((frame.index, frame.time_s))
                continue
            cut = share > 0.5 and share > 2 * max(changes) and not _alike(small, last.halved)
            changes.append(share)
            repeats.append(len(last.shown))
            step_s = frame.time_s - last.shown[-1][1]
            clock_s = last.clock_s + (step_s if step_s < MAX_STEP_S else 1 / 30) * sum(repeats) / len(repeats)
            yield last
        last = PreparedFrame(frame.size, clock_s, cut, planes, small, [(frame.index, frame.time_s)])
    if last:
        yield last


def _relit(planes: list[Pixels], like: Pixels) -> list[Pixels]:
    """The planes in nearly the light of the previous picture's Y. Lamps flicker, and cameras change their exposure."""
    ours, theirs = (np.maximum(luma[::24, ::24].ravel(), BLACK + 1) - BLACK for luma in (planes[0], like))
    # The median ratio, and three standard errors either side of it: under a moving camera, the ratios scatter.
    ranks = len(ours) // 2 + int(1.5 * len(ours) ** 0.5) * np.array([-1, 0, 1])
    low, gain, high = np.sort(theirs / ours).take(ranks, mode="clip").clip(0.5, 2).tolist()
    if low <= 1 <= high or abs(gain - 1) * ours.mean() < LEAST_FLICKER or not _alike(planes[0], like):
        return planes
    gain **= KEPT_LIGHT
    return [cv2.addWeighted(plane, gain, plane, 0, zero * (1 - gain)) for plane, zero in zip(planes, (BLACK, 128, 128))]


def _alike(a: Pixels, b: Pixels) -> bool:
    """Whether two pictures show one scene, in spite of a flash or a jolt."""
    thumbnails = (cv2.resize(luma, (48, 27), interpolation=cv2.INTER_AREA) for luma in (a, b))
    return bool(cv2.matchTemplate(*thumbnails, cv2.TM_CCOEFF_NORMED).item() > 0.85)
