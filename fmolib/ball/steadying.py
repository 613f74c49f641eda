"""Make a window of frames look as if a fixed camera had filmed it.

The network sees what changes between frames, and under a moving camera everything does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from fmolib.ball.preparing import PreparedFrame
from fmolib.streaks import NO_MOTION, Floats, Pixels, Size, Streak, resized_homography
from fmolib.video.motion import corner_shift

JITTER = 0.002  # in picture widths; the network bears this little, and warping would blur the ball
INTERPOLATIONS = cv2.INTER_LINEAR, cv2.INTER_NEAREST, cv2.INTER_NEAREST  # of Y, U and V; colour has no fine detail


class Steadied(NamedTuple):
    """A picture's YUV planes as the fixed camera sees them, and the way back to the source picture."""

    planes: list[Pixels]
    warp: Floats = NO_MOTION

    def as_filmed(self, streak: Streak, size: Size) -> Streak:
        return streak if self.warp is NO_MOTION else streak.warped(self.warp, size)


def steadied(window: Sequence[PreparedFrame]) -> list[Steadied]:
    """The window from its middle picture's camera. Where that stood still, or its motion is unclear, as it was."""
    fixed = window[len(window) // 2]
    warps = [warp for picture in window if (warp := fixed.camera.to(picture.camera)) is not None]
    if len(warps) < len(window) or all(corner_shift(warp, fixed.size) < JITTER for warp in warps):
        return [Steadied(picture.planes) for picture in window]
    return [_seen_through(warp, picture, fixed) for warp, picture in zip(warps, window)]


def _seen_through(warp: Floats, picture: PreparedFrame, fixed: PreparedFrame) -> Steadied:
    """What the picture does not show comes from the `fixed` one, so nothing moves there."""
    if warp is NO_MOTION:
        return Steadied(picture.planes)
    planes = [plane.copy() for plane in fixed.planes]
    for source, plane, interpolation in zip(picture.planes, planes, INTERPOLATIONS):
        size, flags = _size(plane), interpolation | cv2.WARP_INVERSE_MAP
        cv2.warpPerspective(
            source, resized_homography(warp, picture.size, size), size, plane, flags, cv2.BORDER_TRANSPARENT
        )
    return Steadied(planes, warp)


def _size(plane: Pixels) -> Size:
    return plane.shape[1], plane.shape[0]
