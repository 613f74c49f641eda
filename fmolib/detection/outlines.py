"""Trace a large streak's true outline. The network describes a swept disc, which a long or curved streak is not."""

import cv2
import numpy as np

from fmolib.detection.segments import measure
from fmolib.streaks import Mask, Pixels, Size, Streak, rescale, swept_disc
from fmolib.synthesis.backgrounds import running_median

LEAST_RADIUS = 4  # in packed pixels; what is smaller, the network describes better
FAINTEST = 0.3  # as a share of the change along the streak's middle
LIKENESS = 0.75  # the cosine between a pixel's change and that one: a shadow changes in another direction


def outlined(streak: Streak, window: list[Pixels], slot: int, size: Size) -> Streak:
    """The streak with the pixels that differ from the window's median as its middle does, if they agree with it."""
    height, width = window[0].shape[:2]
    radius = streak.radius * width / size[0]
    if radius < LEAST_RADIUS or streak.length < streak.radius:  # a slow ball is part of the median
        return streak
    path = rescale(streak.path(5), size, (width, height))
    spare = 6 * radius + 0.7 * streak.length * width / size[0]
    (left, top), (right, bottom) = (
        np.array([path.min(0) - spare, path.max(0) + spare]).clip(0, (width, height)).astype(int)
    )
    if min(right - left, bottom - top) < 2:
        return streak
    stack = np.stack([picture[top:bottom, left:right, 3:] for picture in window])  # one luma, and both chromas
    others = np.delete(stack, slot, axis=0)
    change = cv2.blur(cv2.subtract(stack[slot], running_median(others, len(others))[0], dtype=cv2.CV_32F), (3, 3))
    change *= np.array([0.5, 1, 1], np.float32)  # light changes brightness more than colour
    core = swept_disc(path, radius / 2).within((left, top, right - left, bottom - top))
    if not core.any() or (strength := np.linalg.norm(usual := change[core].mean(axis=0))) < 2:
        return streak
    along = change @ (usual / strength)
    alike = (along > FAINTEST * strength) & (along**2 > LIKENESS**2 * np.einsum("yxc,yxc->yx", change, change))
    labels = cv2.connectedComponents(alike.astype(np.uint8), connectivity=4)[1]
    found = alike & (labels == np.bincount(labels[core]).argmax())
    if found[core].mean() < 0.6 or not 0.6 < found.sum() * (size[0] / width) ** 2 / streak.area < 10:
        return streak
    scale = np.divide(size, (width, height))
    pixels = cv2.resize(found.astype(np.uint8) * 255, None, fx=scale[0], fy=scale[1]) > 127
    mask = Mask(round(left * scale[0]), round(top * scale[1]), pixels).clipped(size)
    return measure(mask, streak.score)
