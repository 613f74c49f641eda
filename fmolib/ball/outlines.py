"""Trace what the network cannot describe: a large streak's true outline, and the ends of a long thin one."""

import cv2
import numpy as np

from fmolib.paper.blobs import fit_streak
from fmolib.streaks import Mask, Pixels, Size, Streak, rescale, swept_disc
from fmolib.synthesis.backgrounds import running_median

# Lengths are in packed pixels.
LEAST_RADIUS = 4  # what is smaller, the network describes better
LEAST_PIECE, REACH = 6, 24  # a look sees only 20, so a streak this long may be part of a longer one
FAINTEST = 0.3  # as a share of the change along the streak's middle
LIKENESS = 0.75  # the cosine between a pixel's change and that one: a shadow changes in another direction


def outlined(streak: Streak, window: list[Pixels], slot: int, size: Size) -> Streak:
    """The streak with its own pixels, if they agree with it. A long or curved streak is no swept disc."""
    scale = size[0] / window[0].shape[1]
    if streak.radius < LEAST_RADIUS * scale or streak.length < streak.radius:  # a slow ball is part of the median
        return streak
    mask = _trace(streak, window, slot, size, (6 * streak.radius + 0.7 * streak.length) / scale, FAINTEST)
    return fit_streak(mask, streak.score) if mask and 0.6 < mask.area / streak.area < 10 else streak


def lengthened(streak: Streak, window: list[Pixels], slot: int, size: Size) -> Streak:
    """The whole of which a thin streak is a piece, if the pixels show one."""
    scale = size[0] / window[0].shape[1]
    if streak.length < max(LEAST_PIECE * scale, 3 * streak.radius):
        return streak
    near = [window[at % len(window)] for at in (slot, slot - 1, slot + 1, slot + len(window) // 2)]
    if not (mask := _trace(streak, near, 0, size, REACH, 0.5)):
        return streak
    whole = fit_streak(mask, streak.score)
    if whole.length < max(1.3 * streak.length, 2 * LEAST_PIECE * scale) or whole.radius > streak.radius + scale:
        return streak
    # A long streak has faded to half where the ball's centre stops, so its ends lie on the outline.
    half = np.subtract(whole.end, whole.centre) * (1 + 2 * whole.radius / whole.length)
    (x0, y0), (x1, y1) = (whole.centre - half).tolist(), (whole.centre + half).tolist()
    return Streak((x0, y0), whole.centre, (x1, y1), streak.radius, streak.score)


def _trace(streak: Streak, window: list[Pixels], slot: int, size: Size, spare: float, faintest: float) -> Mask | None:
    """The pixels joined to the streak's middle that differ from the other frames' median as it does."""
    height, width = window[0].shape[:2]
    path, scale = rescale(streak.path(5), size, (width, height)), np.divide(size, (width, height))
    (left, top), (right, bottom) = (
        np.array([path.min(0) - spare, path.max(0) + spare]).clip(0, (width, height)).astype(int)
    )
    if min(right - left, bottom - top) < 2:
        return None
    stack = np.stack([picture[top:bottom, left:right, 3:] for picture in window])  # one luma, and both chromas
    others = np.delete(stack, slot, axis=0)
    change = cv2.blur(cv2.subtract(stack[slot], running_median(others, len(others))[0], dtype=cv2.CV_32F), (3, 3))
    change *= np.array([0.5, 1, 1], np.float32)  # light changes brightness more than colour
    core = swept_disc(path, max(streak.radius / scale[0] / 2, 0.8)).within((left, top, right - left, bottom - top))
    usual = change[core].sum(axis=0) / max(core.sum(), 1)
    strength = np.linalg.norm(usual)
    if strength < 2:
        return None
    along = change @ (usual / strength)
    alike = (along > faintest * strength) & (along**2 > LIKENESS**2 * np.einsum("yxc,yxc->yx", change, change))
    labels = cv2.connectedComponents(alike.astype(np.uint8), connectivity=4)[1]
    found = alike & (labels == np.bincount(labels[core]).argmax())
    if found[core].mean() < 0.6:
        return None
    pixels = cv2.resize(found.astype(np.uint8) * 255, None, fx=scale[0], fy=scale[1]) > 127
    mask = Mask(round(left * scale[0]), round(top * scale[1]), pixels).clipped(size)
    return mask if mask.area else None
