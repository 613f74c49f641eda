"""Prepare frames for the default network: scale them, even out flicker, and notice repeats."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean

import cv2
import numpy as np

from fmolib.streaks import CameraPose, Pixels, Size
from fmolib.video import Frame, fit_size
from fmolib.video.motion import changed_share, halved, is_same_scene

COARSE = 4  # the second scale is this many times smaller
MAX_REPEATS = 3
REPEAT_RATIO, MAX_USUAL_SHARE = 0.02, 0.1  # of the pixels that usually change, a repeat changes fewer than this
FIRST_USUAL_SHARE = 0.001
BLACK, NEUTRAL, LEAST_FLICKER = 16, 128, 1.5  # grey levels
LIGHT_SPACING_PX, GAINS = 24, (0.5, 2)
KEPT_LIGHT = 0.95  # the rest of a lasting change comes through in each frame
MAX_STEP_S = 0.25  # frames further apart are slowed-down playback or a pause, not how it was filmed
USUAL_STEP_S = 1 / 30


@dataclass
class PreparedFrame:
    """One distinct frame.

    Attributes:
        shown: The (index, time) of its frame, then of each frame that only repeats it.
        clock_s: When it was filmed. A 25 fps recording stored as 30 repeats each fifth frame, yet moves evenly.
        planes: Y, U and V at the working resolution.
    """

    size: Size
    clock_s: float
    cut: bool
    camera: CameraPose
    planes: list[Pixels]
    shown: list[tuple[int, float]] = field(default_factory=list)


def is_repeat(changed: float, usually_changed: float) -> bool:
    """Whether a frame only repeats the one before, as when 25 fps is stored as 30. Both are shares of the pixels."""
    return changed < REPEAT_RATIO * min(usually_changed, MAX_USUAL_SHARE)


def distinct_pictures(frames: Iterable[Frame], pixels: int) -> Iterator[PreparedFrame]:
    """Each picture is yielded once its repeats are known."""
    last: PreparedFrame | None = None
    last_small: list[Pixels] = []
    usually_changed = FIRST_USUAL_SHARE
    showings: deque[int] = deque(maxlen=10)  # for how many frames each recent picture was shown
    for frame in frames:
        size, clock_s = fit_size(frame.size, pixels, 2 * COARSE), frame.time_s
        planes = _relit(frame.yuv(size), last.planes[0]) if last else frame.yuv(size)
        small = [frame.half_luma(size) if planes is frame.yuv(size) else halved(planes[0]), *planes[1:]]
        if last:
            changed = max(map(changed_share, last_small, small))  # in any plane: a ball may be as bright as its wall
            if is_repeat(changed, usually_changed) and len(last.shown) <= MAX_REPEATS and not last.cut:
                last.shown.append((frame.index, frame.time_s))
                continue
            usually_changed = changed
            showings.append(len(last.shown))
            step_s = frame.time_s - last.shown[-1][1]
            clock_s = last.clock_s + (step_s if step_s < MAX_STEP_S else USUAL_STEP_S) * fmean(showings)
            yield last
        last_small = small
        last = PreparedFrame(frame.size, clock_s, frame.cut, frame.camera, planes, [(frame.index, frame.time_s)])
    if last:
        yield last


def _relit(planes: list[Pixels], like: Pixels) -> list[Pixels]:
    """The planes in nearly the light of the previous picture's Y. Lamps flicker, and cameras change their exposure."""
    grid = np.s_[::LIGHT_SPACING_PX, ::LIGHT_SPACING_PX]
    ours, theirs = (np.maximum(luma[grid].ravel(), BLACK + 1) - BLACK for luma in (planes[0], like))
    # The median ratio, and three standard errors either side of it: under a moving camera, the ratios scatter.
    ranks = len(ours) // 2 + int(1.5 * len(ours) ** 0.5) * np.array([-1, 0, 1])
    low, gain, high = np.sort(theirs / ours).take(ranks, mode="clip").clip(*GAINS).tolist()
    if low <= 1 <= high or abs(gain - 1) * ours.mean() < LEAST_FLICKER or not is_same_scene(planes[0], like):
        return planes
    gain **= KEPT_LIGHT
    zeros = BLACK, NEUTRAL, NEUTRAL
    return [cv2.addWeighted(plane, gain, plane, 0, zero * (1 - gain)) for plane, zero in zip(planes, zeros)]
