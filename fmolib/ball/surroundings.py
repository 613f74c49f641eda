"""Tell a ball from a spot that is carried along: a mark on the ground as the camera pans, a logo, a shoe."""

import cv2
import numpy as np

from fmolib.streaks import NO_MOTION, Floats, Pixels, Size, resized_homography, warp_points
from fmolib.video.motion import halved, undone

REACH = 0.045  # how far around the spot to look, in picture heights
MAX_PAN = 0.04  # between the two pictures
NOISE = 1.0  # grey levels
UNCHANGED = 2.0
CLEARLY_BETTER = 0.4
PARTS_OF_A_PIXEL = [complex(x, y) / 3 for x in (0, -1, 1) for y in (0, -1, 1)]


def moves_freely(
    before: Pixels, after: Pixels, start: complex, end: complex, radius: float, camera: Floats | None, size: Size
) -> bool:
    """Whether a spot's surroundings clearly did something else than move with it from `start` to `end`.

    Positions (x + iy) and `radius` are in picture heights. Broad changes of light, as from a lamp, do not count.
    """
    before, after = halved(before), halved(after)
    height = min(before.shape)
    half, pan, step = round((REACH + radius) * height), round(MAX_PAN * height), (end - start) * height

    def patch(luma: Pixels, centre: complex, spare: int = 0) -> Pixels:
        side = 2 * (half + spare) + 1
        return cv2.getRectSubPix(luma, (side, side), (centre.real * height, centre.imag * height))

    first = patch(before, start)
    around = np.ones_like(first)
    ends = [(half + round(share * step.real), half + round(share * step.imag)) for share in (-0.5, 1.5)]
    cv2.line(around, *ends, 0, round(2 * radius * height) + 3)  # leave out the spot itself, in both pictures

    def mismatch(centre: complex) -> float:
        error = cv2.subtract(first, patch(after, centre), dtype=cv2.CV_32F)
        return cv2.mean(abs(error - cv2.mean(error, around)[0]), around)[0]

    bar = CLEARLY_BETTER * (mismatch(end) + NOISE) - NOISE / 2
    if mismatch(start) < bar:
        return True
    # A plain wall or sky cannot tell, but the rest of the picture can.
    warp = NO_MOTION if camera is None else resized_homography(camera, size, before.shape[::-1])
    scenery = complex(*warp_points([(start.real * height, start.imag * height)], warp)[0]) / height
    if mismatch(scenery) < UNCHANGED and abs(end - scenery) > abs(end - start) / 2:
        change = cv2.subtract(before, undone(after, warp), dtype=cv2.CV_32F)
        if abs(change - cv2.blur(change, (half, half))).mean() < UNCHANGED:
            return True
    # Near things shift more than far ones as a camera travels, so find where the surroundings went.
    x, y = cv2.minMaxLoc(cv2.matchTemplate(patch(after, start, pan), first, cv2.TM_SQDIFF, mask=around))[2]
    return any(mismatch(start + (complex(x - pan, y - pan) + part) / height) < bar for part in PARTS_OF_A_PIXEL)
