"""A court, and the camera that its four corners imply.

Court coordinates are metres from its middle: x across, toward the second corner; y along, away from the
first two corners; z up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import minimize_scalar

from fmolib.errors import InputError
from fmolib.streaks import Floats, Point, Size

CLICK_ERROR = 0.002  # how far a given corner may be off, in picture heights
FOCAL_WIDTHS = 0.3, 12.0  # the lenses that are considered


@dataclass(frozen=True)
class Court:
    """Its outer size in metres, and what is known of its ball.

    Attributes:
        contact_m: The usual height of a hit.
        drag, drag_doubt: Per metre, and the standard deviation of its logarithm.
        spin: The standard deviation of the lift or dip from spin, as a share of gravity.
    """

    width_m: float
    length_m: float
    ball_radius_m: float = 0.0
    contact_m: float = 1.5
    drag: float = 0.03
    drag_doubt: float = 1.0
    spin: float = 0.1


COURTS = {
    "tennis": Court(8.23, 23.77, 0.033, 1.2, 0.02, 0.2, 0.55),
    "tennis-doubles": Court(10.97, 23.77, 0.033, 1.2, 0.02, 0.2, 0.55),
    "badminton": Court(5.18, 13.4, 0.013, 1.7, 0.21, 0.15, 0.03),
    "badminton-doubles": Court(6.1, 13.4, 0.013, 1.7, 0.21, 0.15, 0.03),
    "table-tennis": Court(1.525, 2.74, 0.02, 0.25, 0.13, 0.2, 0.7),
}


def find_court(court: str | tuple[float, float]) -> Court:
    """By name, or a rectangle given as (width, length) or as "WIDTHxLENGTH"."""
    if isinstance(court, str) and (name := court.lower().replace(" ", "-").replace("_", "-")) in COURTS:
        return COURTS[name]
    try:
        width, length = map(float, court.lower().split("x") if isinstance(court, str) else court)
    except ValueError:
        width = length = 0
    if not (0 < width < 1000 and 0 < length < 1000):
        raise InputError(f"court must be one of {', '.join(COURTS)}, or metres such as 9x18; got {court!r}")
    return Court(width, length)


class View:
    """A fixed pinhole camera with square pixels, centred on the picture.

    Attributes:
        misfit_px: How far the camera's corners lie from the given ones. Lens distortion or a wrong order raises it.
    """

    def __init__(self, court: Court, corners: Sequence[Point] | Floats, size: Size) -> None:
        pixels = np.array(corners, float)
        if pixels.shape != (4, 2) or not (np.abs(pixels) < 20 * max(size)).all():
            raise InputError("corners must be four x,y pairs in pixels: one baseline's ends, then on round the court")
        outline = pixels.astype(np.float32)
        if not cv2.isContourConvex(outline) or cv2.contourArea(outline) < (0.02 * min(size)) ** 2:
            raise InputError("corners must go round the court in order, and not lie on one line")
        self.court, self.corners, self.size = court, pixels, size
        floor = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (court.width_m / 2, court.length_m / 2)
        self._to_floor = cv2.getPerspectiveTransform(outline, floor.astype(np.float32))
        world = np.column_stack([floor, np.zeros(4)])

        def fit(log_focal: float) -> tuple[float, Floats]:
            focal = np.exp(log_focal) * max(size)
            lens = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
            _, turn, shift = cv2.solvePnP(world, pixels, lens, None, flags=cv2.SOLVEPNP_SQPNP)
            turn, shift = cv2.solvePnPRefineLM(world, pixels, lens, None, turn, shift)
            misfit = np.abs(cv2.projectPoints(world, turn, shift, lens, None)[0][:, 0] - pixels)
            return float((misfit**2).sum()), lens @ np.column_stack([cv2.Rodrigues(turn)[0], shift])

        rough = min(np.log(np.geomspace(*FOCAL_WIDTHS, 16)), key=lambda value: fit(value)[0])
        squares, self.matrix = fit(minimize_scalar(lambda value: fit(value)[0], bounds=(rough - 0.3, rough + 0.3)).x)
        self.misfit_px = (squares / 4) ** 0.5
        if np.linalg.solve(self.matrix[:, :3], -self.matrix[:, 3])[2] < 0:  # the corners ran the other way round
            self.matrix[:, 2] *= -1

    def project(self, points: Floats) -> Floats:
        """(N, 3) metres to (N, 2) pixels."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return seen[:, :2] / np.maximum(seen[:, 2:], 0.05)

    def at_height(self, pixel: Point | Floats, height_m: float) -> Floats:
        """The point on a pixel's ray that is `height_m` above the floor."""
        plane = np.column_stack([self.matrix[:, :2], self.matrix[:, 2] * height_m + self.matrix[:, 3]])
        x, y, scale = np.linalg.solve(plane, [*pixel, 1])
        return np.array([x / scale, y / scale, height_m])

    def on_floor(self, pixel: Point | Floats) -> Floats:
        """Where a ball that touches the floor is. For a ball in the air, the answer would be far off."""
        contact = self.project(self.at_height(pixel, self.court.ball_radius_m)[None] * (1, 1, 0))
        return cv2.perspectiveTransform(contact[None], self._to_floor)[0, 0]  # exact at the corners, unlike the camera

    def call(self, pixel: Point, error_px: float) -> tuple[Floats, float, float]:
        """A bounce's (x, y), how far inside the lines it is (negative if out), and the margin of error of that."""

        def inside(spot: Floats) -> float:
            spare = np.array([self.court.width_m, self.court.length_m]) / 2 - np.abs(spot)
            return float(spare.min() if spare.max() > 0 else -np.hypot(*spare))

        spot, error_px = self.on_floor(pixel), float(np.hypot(error_px, CLICK_ERROR * min(self.size)))
        ring = pixel + error_px * np.array([(np.cos(a), np.sin(a)) for a in np.arange(8) * np.pi / 4])
        return spot, inside(spot), max(abs(inside(self.on_floor(near)) - inside(spot)) for near in ring)

    def misclicked(self) -> list["View"]:
        """The views from corners that are each a little off, in one coordinate at a time."""
        nudges = np.eye(8).reshape(8, 4, 2) * CLICK_ERROR * min(self.size) / 2
        return [View(self.court, self.corners + nudge, self.size) for nudge in nudges]
