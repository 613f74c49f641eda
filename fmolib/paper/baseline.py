"""Our own small baseline, in the spirit of Rozumnyi et al. (2017). It is not their code, and learns nothing."""

import cv2
import numpy as np

from fmolib.paper.blobs import blobs
from fmolib.paper.detector import Segmenter
from fmolib.streaks import Floats, Pixels, Size, Streak, swept_disc

CHANGE = 14  # grey levels


def three_frame_difference(frames: Pixels) -> Floats:
    """1 where the middle of three RGB frames differs from both neighbours while they agree with each other."""

    def changed(a: int, b: int) -> np.ndarray:
        red, green, blue = cv2.split(cv2.blur(cv2.absdiff(frames[a], frames[b]), (3, 3)))
        return np.maximum(np.maximum(red, green), blue) > CHANGE

    return (changed(1, 0) & changed(1, 2) & ~changed(0, 2)).astype(np.float32)


def is_streak_shaped(streak: Streak) -> bool:
    """Whether the blob is what a disc leaves when it moves further than its radius."""
    if streak.segment is None or streak.length < streak.radius or streak.segment.area < 12:
        return False
    return streak.segment.iou(swept_disc(streak.path(2), streak.radius)) > 0.65


def difference_segmenter() -> Segmenter:
    def segment(windows: Pixels) -> Floats:
        return np.array([three_frame_difference(window) for window in windows])

    def streaks(changed: Floats, size: Size) -> list[Streak]:
        return list(filter(is_streak_shaped, blobs(changed, size)))

    return Segmenter(segment, 3, 768 * 432, streaks)
