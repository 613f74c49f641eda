"""Make a window of frames look as if a fixed camera had filmed it.

The network sees what changes between frames, and under a moving camera everything does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.ball.preparing import PreparedFrame
from fmolib.streaks import Floats, Pixels, Size, Streak
from fmolib.video.motion import NO_MOTION, camera_motion, resized

JITTER = 0.6  # the network bears this little, and warping would blur the ball


class Steadied(NamedTuple):
    """A picture's YUV planes as the fixed camera sees them, and the way back to the source picture."""

    planes: list[Pixels]
    warp: Floats = NO_MOTION

    def as_filmed(self, streak: Streak, size: Size) -> Streak:
        return streak if self.warp is NO_MOTION else streak.warped(self.warp, size)


def steadied(window: Sequence[PreparedFrame]) -> list[Steadied]:
    """The window from its middle picture's camera. Where that stood still, or its motion is unclear, as it was."""
    middle = len(window) // 2
    fixed, as_it_was = window[middle], [Steadied(picture.planes) for picture in window]
    if all(camera_motion(fixed.halved, window[end].halved, quiet=JITTER) is NO_MOTION for end in (0, -1)):
        return as_it_was
    warps = {middle: NO_MOTION}
    for slot in [*range(middle + 1, len(window)), *range(middle - 1, -1, -1)]:
        inward = 1 if slot < middle else -1
        nearer = warps[slot + inward]
        guess = nearer @ np.linalg.inv(warps.get(slot + 2 * inward, nearer)) @ nearer  # it keeps turning as it did
        if (warp := camera_motion(fixed.halved, window[slot].halved, guess)) is None:
            return as_it_was
        warps[slot] = warp
    return [_seen_through(warps[slot], picture, fixed) for slot, picture in enumerate(window)]


def _seen_through(warp: Floats, picture: PreparedFrame, fixed: PreparedFrame) -> Steadied:
    """What the picture does not show comes from the `fixed` one, so nothing moves there."""
    if warp is NO_MOTION:
        return Steadied(picture.planes)
    planes, halved = [plane.copy() for plane in fixed.planes], _size(picture.halved)
    for source, plane in zip(picture.planes, planes):
        size, flags = _size(plane), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpPerspective(source, resized(warp, halved, size), size, plane, flags, cv2.BORDER_TRANSPARENT)
    return Steadied(planes, resized(warp, halved, picture.size))


def _size(plane: Pixels) -> Size:
    return plane.shape[1], plane.shape[0]
