"""How the camera moved between two pictures. One that only turns and zooms moves its picture by a homography."""

import math

import cv2
import numpy as np

from fmolib.streaks import NO_MOTION, Floats, Pixels, Point, Size, warp_points

PIXELS = 384 * 216  # lengths here are in pixels of a picture with about this many
GRID_SPACING, FLOW_WINDOW, FLOW_ROUNDS = 28, 15, 8
LEAST_TEXTURE = 1e-3  # a point on a plain wall or a straight line cannot be followed
STILL_PX, INLIER_PX = 0.4, 0.7
QUIET_PX = 0.2  # a change smaller than that of this shift is not worth matching
STILL_MAJORITY = 0.6  # if this share of the points stood still, so did the camera
MOVING_MAJORITY = 1.5  # otherwise the points that moved together must outnumber them by this factor
MOSTLY_CHANGED = 0.5  # past this share of the pixels, what stood still is a caption or a logo
LEAST_POINTS, LEAST_COVER = 10, 0.15  # with fewer inliers, or on a smaller share of the picture, it may be a player
CHANGE = 12  # grey levels; coding noise stays below it
THUMBNAIL, SAME_SCENE_CORRELATION = (48, 27), 0.85


def camera_motion(before: Pixels, after: Pixels, guess: Floats = NO_MOTION) -> Floats | None:
    """The homography from one (H, W) picture to the other, or None if none fits or the first is too plain.

    It is NO_MOTION itself where about as much of the scene stood still.
    """
    after = cv2.convertScaleAbs(after, alpha=(cv2.mean(before)[0] + 1) / (cv2.mean(after)[0] + 1))
    if is_quiet(before, after):
        return NO_MOTION
    start, end = _grid_flow(before, after, guess)
    if len(start) < LEAST_POINTS:
        return None
    still = (np.linalg.norm(end - start, axis=1) < STILL_PX) & (changed_share(before, after) < MOSTLY_CHANGED)
    if still.mean() > STILL_MAJORITY:
        return NO_MOTION
    homography, agreed = cv2.findHomography(start, end, cv2.USAC_ACCURATE, INLIER_PX, maxIters=100)
    inliers = np.zeros_like(still) if homography is None else agreed[:, 0] == 1
    # The middle of a zoom stands still and is an inlier, so it speaks for neither side.
    if (inliers & ~still).sum() < max(LEAST_POINTS, MOVING_MAJORITY * (still & ~inliers).sum()):
        return NO_MOTION if still.sum() >= LEAST_POINTS else None
    return homography if cv2.contourArea(cv2.convexHull(start[inliers])) > LEAST_COVER * before.size else None


def lucas_kanade(
    before: Pixels, after: Pixels, points: Floats, window: int, rounds: int, least_texture: float = 1e-4
) -> tuple[Floats, np.ndarray]:
    """Pyramidal optical flow between grey pictures: where (N, 2) float32 points went, and whether each was found."""
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, rounds, 0.03
    options = {"winSize": (window, window), "maxLevel": 3, "criteria": criteria, "minEigThreshold": least_texture}
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, **options)
    return moved, found.ravel() == 1


def _grid_flow(before: Pixels, after: Pixels, guess: Floats) -> tuple[Floats, Floats]:
    """The (N, 2) places, in each picture, of those points of a grid that can be followed."""
    height, width = before.shape
    grid = np.mgrid[:width:GRID_SPACING, :height:GRID_SPACING].T.reshape(-1, 2).astype(np.float32) + GRID_SPACING // 2
    # Lucas-Kanade only shifts its patches, so the guessed turn and zoom are undone first.
    moved, found = lucas_kanade(before, undone(after, guess), grid, FLOW_WINDOW, FLOW_ROUNDS, LEAST_TEXTURE)
    moved = cv2.perspectiveTransform(moved[None], guess)[0]
    kept = found & ((moved >= 0) & (moved < (width, height))).all(axis=1)
    return grid[kept], moved[kept]


def undone(after: Pixels, homography: Floats) -> Pixels:
    """The later picture, as it would be without the camera's motion."""
    if homography is NO_MOTION:
        return after
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpPerspective(after, homography, after.shape[::-1], None, flags, cv2.BORDER_REPLICATE)


def changed_share(before: Pixels, after: Pixels) -> float:
    return cv2.countNonZero(cv2.threshold(cv2.absdiff(before, after), CHANGE, 1, cv2.THRESH_BINARY)[1]) / after.size


def is_quiet(before: Pixels, after: Pixels) -> bool:
    """Whether fewer pixels changed than even a tiny shift of the camera would change."""
    return changed_share(before, after) < QUIET_PX * changed_share(before[1:, 1:], before[:-1, :-1])


def is_same_scene(a: Pixels, b: Pixels) -> bool:
    """Whether two grey pictures show one scene, in spite of a flash or a jolt."""
    thumbnails = (cv2.resize(luma, THUMBNAIL, interpolation=cv2.INTER_AREA) for luma in (a, b))
    return bool(cv2.matchTemplate(*thumbnails, cv2.TM_CCOEFF_NORMED).item() > SAME_SCENE_CORRELATION)


def corner_shift(homography: Floats, size: Size) -> float:
    """The furthest that a corner of a picture of `size` moves, in its widths."""
    corners: list[Point] = [(0, 0), (size[0], 0), size, (0, size[1])]
    return max(map(math.dist, corners, warp_points(corners, homography))) / size[0]


def halved(plane: Pixels) -> Pixels:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # OpenCV's fastest case
