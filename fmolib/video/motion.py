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
QUIET = 0.2  # of the change that a shift of one pixel would make; below it, no points need be followed
CHANGE = 12  # grey levels; coding noise stays below it
NO_MOTION: Floats = np.eye(3)


def camera_motion(before: Pixels, after: Pixels, guess: Floats = NO_MOTION) -> Floats | None:
    """The homography from one (H, W) picture to the other, or None if none fits or the first is too plain.

    It is NO_MOTION itself where about as much of the scene stood still.
    """
    if changed_share(before, after) < QUIET * changed_share(before[1:, 1:], before[:-1, :-1]):
        return NO_MOTION
    height, width = before.shape
    grid = np.mgrid[SPACING // 2 : width : SPACING, SPACING // 2 : height : SPACING].T.reshape(-1, 1, 2)
    if len(grid := grid.astype(np.float32)) < LEAST_POINTS:
        return None
    after = cv2.convertScaleAbs(after, alpha=(cv2.mean(before)[0] + 1) / (cv2.mean(after)[0] + 1))
    moved = cv2.perspectiveTransform(grid, guess)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, grid, moved, flags=cv2.OPTFLOW_USE_INITIAL_FLOW, minEigThreshold=LEAST_TEXTURE, **FLOW
    )
    start, end = grid[found == 1], moved[found == 1]
    still = np.count_nonzero(np.linalg.norm(end - start, axis=1) < STILL)
    if len(start) < LEAST_POINTS:
        return None
    if still > 0.6 * len(start):
        return NO_MOTION
    warp, agreed = cv2.findHomography(start, end, cv2.RANSAC, AGREES, maxIters=100)
    agreeing = start[:0] if warp is None else start[agreed[:, 0] == 1]
    if len(agreeing) < max(LEAST_POINTS, 1.5 * still):
        return NO_MOTION if still >= LEAST_POINTS else None
    return warp if cv2.contourArea(cv2.convexHull(agreeing)) > LEAST_COVER * width * height else None


def changed_share(before: Pixels, after: Pixels) -> float:
    return cv2.countNonZero(cv2.threshold(cv2.absdiff(before, after), CHANGE, 1, cv2.THRESH_BINARY)[1]) / after.size


def resized(warp: Floats, old: Size, new: Size) -> Floats:
    """The same motion, between the same pictures resized from `old` to `new`."""
    x, y = np.divide(new, old)
    scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return scaling @ warp @ np.linalg.inv(scaling)
