"""How the camera moved between two pictures. One that only turns and zooms moves its picture by a homography."""

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels, Size

# Lengths are in pixels of a picture with about this many.
PIXELS = 384 * 216
SPACING = 28  # of the points that are followed
FLOW = {"winSize": (15, 15), "maxLevel": 3, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)}
LEAST_TEXTURE = 1e-3  # a point on a plain wall or a straight line cannot be followed
STILL, AGREES = 0.4, 0.7
LEAST_POINTS, LEAST_COVER = 10, 0.15  # with less, it may be a player who moves
CHANGE = 12  # grey levels; coding noise stays below it
NO_MOTION: Floats = np.eye(3)


def camera_motion(before: Pixels, after: Pixels, guess: Floats = NO_MOTION, quiet: float = 0.2) -> Floats | None:
    """The homography from one (H, W) picture to the other, or None if none fits or the first is too plain.

    It is NO_MOTION itself where about as much of the scene stood still, or where the change is less than `quiet`
    times that of a shift by one pixel.
    """
    after = cv2.convertScaleAbs(after, alpha=(cv2.mean(before)[0] + 1) / (cv2.mean(after)[0] + 1))
    change = changed_share(before, after)
    if change < quiet * changed_share(before[1:, 1:], before[:-1, :-1]):
        return NO_MOTION
    start, end = _followed(before, after, guess)
    if len(start) < LEAST_POINTS:
        return None
    # If most of the picture changed, what stood still is a caption or a logo.
    still = (np.linalg.norm(end - start, axis=1) < STILL) & (change < 0.5)
    if still.mean() > 0.6:
        return NO_MOTION
    warp, agreed = cv2.findHomography(start, end, cv2.USAC_ACCURATE, AGREES, maxIters=100)
    agrees = np.zeros_like(still) if warp is None else agreed[:, 0] == 1
    # The middle of a zoom stands still and agrees, so it speaks for neither side.
    if (agrees & ~still).sum() < max(LEAST_POINTS, 1.5 * (still & ~agrees).sum()):
        return NO_MOTION if still.sum() >= LEAST_POINTS else None
    return warp if cv2.contourArea(cv2.convexHull(start[agrees])) > LEAST_COVER * before.size else None


def _followed(before: Pixels, after: Pixels, guess: Floats) -> tuple[Floats, Floats]:
    """The (N, 2) places, in each picture, of those points of a grid that can be followed."""
    height, width = before.shape
    grid = np.mgrid[:width:SPACING, :height:SPACING].T.reshape(-1, 1, 2).astype(np.float32) + SPACING // 2
    # Lucas-Kanade only shifts its patches, so the guessed turn and zoom are undone first.
    after = undone(after, guess)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, grid, None, minEigThreshold=LEAST_TEXTURE, **FLOW)
    moved = cv2.perspectiveTransform(moved, guess)
    kept = (found == 1) & ((moved >= 0) & (moved < (width, height))).all(axis=2)
    return grid[kept], moved[kept]


def undone(after: Pixels, warp: Floats) -> Pixels:
    """The later picture, as it would be without the camera's motion."""
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpPerspective(after, warp, after.shape[::-1], None, flags, cv2.BORDER_REPLICATE)


def changed_share(before: Pixels, after: Pixels) -> float:
    return cv2.countNonZero(cv2.threshold(cv2.absdiff(before, after), CHANGE, 1, cv2.THRESH_BINARY)[1]) / after.size


def resized(warp: Floats, old: Size, new: Size) -> Floats:
    """The same motion, between the same pictures resized from `old` to `new`."""
    x, y = np.divide(new, old)
    scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return scaling @ warp @ np.linalg.inv(scaling)


def halved(plane: Pixels) -> Pixels:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # OpenCV's fastest case
