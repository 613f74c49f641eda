"""Find a ball that lies where its flight ended. The network sees only what moves.

Such a ball is a lone spot, of its size and contrast, that was not there while it flew.
"""

from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np

from fmolib.ball.chains import Node
from fmolib.streaks import Floats, Pixels, Streak

MAX_REST_S = 2.0
# A large ball's surroundings are shrunk until it has about this radius. The other lengths are in those pixels.
RADIUS, RING, REACH = 1.7, 4, 28
LEAST_CONTRAST = 8  # grey levels
FAINT, CLEAR, TOO_STRONG = 0.15, 0.5, 2.0  # as shares of the flying ball's contrast
DISTANCE_COST, DRIFT_COST, LEAST_TOTAL = 0.15, 0.25, 1.0  # in frames of a clear spot; the costs are for each pixel

_Y, _X = np.indices((2 * REACH + 1,) * 2) - REACH
_CIRCLE = (abs(np.hypot(*np.indices((2 * RING + 1,) * 2) - RING) - RING) < 0.5).astype(np.uint8)


class Landing:
    """Watches the place where a flight ended.

    Args:
        ending: The flight's last few candidates, each with its picture.
        earlier: The brightness of a few frames from before then.
    """

    def __init__(self, ending: Sequence[Node], earlier: Sequence[Pixels]) -> None:
        self.end, self._height = ending[-1], min(earlier[0].shape)
        self._radius = median(node.radius for node in ending)
        self._shrink = max(self._radius * self._height / RADIUS, 1)
        # A large ball is sought no further away, or the search would take in every player.
        self._near = np.maximum(abs(_X), abs(_Y)) <= max((REACH - RING) / self._shrink, RADIUS)
        looks = [self._around(node.luma, node.position, 2 * RING) for node in ending if node.luma is not None]
        self._contrast = median(float(look[2 * RING, 2 * RING] - np.median(look)) for look in looks)
        self._without = np.median([self._around(luma, self.end.position) for luma in earlier], axis=0)
        # As for chains: each pixel holds the best total of any slow path that ends there.
        self._totals: list[Floats] = [-DISTANCE_COST * np.hypot(_X, _Y).astype(np.float32)]
        self._likeness: dict[float, Floats] = {}

    def watch(self, clock_s: float, luma: Pixels) -> None:
        """Take a later frame's brightness. Frames that it has had, or has no use for, are passed over."""
        if clock_s in self._likeness or not 0 < clock_s - self.end.clock_s <= MAX_REST_S:
            return
        if abs(self._contrast) < LEAST_CONTRAST:
            return
        picture = self._around(luma, self.end.position)
        change = (picture - self._without) / self._contrast
        alone = change - cv2.dilate(abs(change), _CIRCLE)  # a shoe or a hand comes with a limb
        likeness = (
            np.minimum(alone, _spots(picture / self._contrast)).clip(0, CLEAR) * (change < TOO_STRONG) * self._near
        )
        self._likeness[clock_s], total = likeness, self._totals[-1]
        self._totals.append(
            np.maximum(total, cv2.dilate(total, None) - DRIFT_COST) + (likeness - FAINT) / (CLEAR - FAINT)
        )

    def sightings(self, height: int) -> dict[float, Streak]:
        """The ball at each time when it shows, in a picture whose shorter side is `height`."""
        last, y, x = np.unravel_index(np.argmax(self._totals), np.shape(self._totals))
        if self._totals[last][y, x] < LEAST_TOTAL:
            return {}
        found = {}
        for (clock_s, likeness), before in list(zip(self._likeness.items(), self._totals[:last]))[::-1]:
            if likeness[y, x] > FAINT:
                place = (self.end.position + complex(_X[y, x], _Y[y, x]) * self._shrink / self._height) * height
                centre = place.real, place.imag
                found[clock_s] = Streak(centre, centre, centre, self._radius * height, 0.0)
            moved = np.maximum(abs(_Y - _Y[y, x]), abs(_X - _X[y, x]))
            y, x = np.unravel_index(np.argmax(np.where(moved > 1, -np.inf, before - DRIFT_COST * moved)), _X.shape)
        return found

    def _around(self, luma: Pixels, position: complex, reach: int = REACH) -> Floats:
        side, centre = 2 * reach + 1, position * self._height
        patch = cv2.getRectSubPix(luma, (round(side * self._shrink),) * 2, (centre.real, centre.imag))
        shrunk = cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(shrunk.astype(np.float32), (3, 3), 0)


def _spots(picture: Floats) -> Floats:
    """How far each pixel stands above its two sides, in the direction where that is least. A line does not."""
    slant = round(RING * 0.7)
    sides = [
        np.roll(picture, (y, x), (0, 1)) + np.roll(picture, (-y, -x), (0, 1))
        for y, x in ((0, RING), (RING, 0), (slant, slant), (slant, -slant))
    ]
    return picture - np.max(sides, axis=0) / 2
