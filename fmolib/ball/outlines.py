"""Trace what the network cannot describe: a large streak's true outline, and the ends of a long thin one."""

import cv2
import numpy as np

from fmolib.ball.streaknet import PATCH
from fmolib.paper.blobs import fit_streak
from fmolib.streaks import Mask, Pixels, Size, Streak, rescale, swept_disc
from fmolib.synthesis.backgrounds import running_median

# Lengths are in packed pixels.
LEAST_PIECE = 6  # a look sees only 20, so a streak this long may be part of a longer one
LEAST_GROWTH = 1.3  # a trace that is not this many times longer is the same streak, and the network places it better
REACH_RADII = 6  # how far past a large streak to trace, beside its own length
FAINTEST = 0.3  # as a share of the change along the streak's middle
LIKENESS = 0.75  # the cosine between a pixel's change and that one: a shadow changes in another direction
LUMA_WEIGHT = 0.5  # light changes brightness more than colour
AGREEMENT = 0.6  # a trace must cover this share of the streak's middle, and of its area


def outlined(streak: Streak, window: list[Pixels], slot: int, size: Size) -> Streak:
    """A large streak with its own pixels, if they agree with it. A long or curved streak is no swept disc."""
    if streak.length < streak.radius:  # a slow ball is part of the median
        return streak
    mask = _trace(streak, window, slot, size, REACH_RADII * streak.radius + streak.length, FAINTEST)
    if mask is None or not AGREEMENT < mask.area / streak.area < 2 * REACH_RADII:
        return streak
    return fit_streak(mask, streak.score)


def lengthened(streak: Streak, window: list[Pixels], slot: int, size: Size) -> Streak:
    """The whole of which a likely thin streak is a piece, if the pixels show one."""
    scale = size[0] / window[0].shape[1]
    if streak.score < 1 / 2 or streak.length < max(LEAST_PIECE * scale, 2 * streak.radius):
        return streak
    near = [window[at % len(window)] for at in (slot, slot - 1, slot + 1, slot + len(window) // 2)]
    # A long streak has faded to half where the ball's centre stops, so its ends lie on that outline.
    if not (mask := _trace(streak, near, 0, size, PATCH * scale, 1 / 2)):
        return streak
    whole = fit_streak(mask, streak.score)
    if (
        whole.length < max(LEAST_GROWTH * streak.length, 2 * LEAST_PIECE * scale)
        or whole.radius > streak.radius + scale
    ):
        return streak
    half = np.subtract(whole.end, whole.centre) * (1 + 2 * whole.radius / whole.length)
    (x0, y0), (x1, y1) = (whole.centre - half).tolist(), (whole.centre + half).tolist()
    return Streak((x0, y0), whole.centre, (x1, y1), streak.radius, streak.score)


def _trace(
    streak: Streak, window: list[Pixels], slot: int, size: Size, spare_px: float, faintest: float
) -> Mask | None:
    """The pixels joined to the streak's middle that differ from the other frames' median as it does."""
    height, width = window[0].shape[:2]
    path, scale = rescale(streak.path(5), size, (width, height)), np.divide(size, (width, height))
    spare = spare_px / scale
    (left, top), (right, bottom) = (
        np.array([path.min(0) - spare, path.max(0) + spare]).clip(0, (width, height)).astype(int)
    )
    if min(right - left, bottom - top) < 2:
        return None
    stack = np.stack([picture[top:bottom, left:right, 3:] for picture in window])  # one luma, and both chromas
    others = np.delete(stack, slot, axis=0)
    change = cv2.blur(cv2.subtract(stack[slot], running_median(others, len(others))[0], dtype=cv2.CV_32F), (3, 3))
    change *= np.array([LUMA_WEIGHT, 1, 1], np.float32)
    core = swept_disc(path, max(streak.radius / scale[0] / 2, 1)).within((left, top, right - left, bottom - top))
    usual = change[core].sum(axis=0) / max(core.sum(), 1)
    strength = np.linalg.norm(usual)
    if not strength:
        return None
    along = change @ (usual / strength)
    alike = (along > faintest * strength) & (along**2 > LIKENESS**2 * np.einsum("yxc,yxc->yx", change, change))
    labels = cv2.connectedComponents(alike.astype(np.uint8), connectivity=4)[1]
    found = alike & (labels == np.bincount(labels[core]).argmax())
    if found[core].mean() < AGREEMENT:
        return None
    pixels = cv2.resize(found.astype(np.uint8) * 255, None, fx=scale[0], fy=scale[1]) > 127
    mask = Mask(round(left * scale[0]), round(top * scale[1]), pixels).clipped(size)
    return mask if mask.area else None
