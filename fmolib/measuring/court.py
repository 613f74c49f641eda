"""A court in a picture: the camera that its four corners imply, and how sure that is.

x runs toward the second corner, and y away from the first two.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from scipy.optimize import least_squares

from fmolib.errors import InputError
from fmolib.measuring.projection import BEND, CENTRE, LOG_FOCAL, Projection
from fmolib.measuring.sports import COURTS as COURTS
from fmolib.measuring.sports import Sport, Usual
from fmolib.streaks import Floats, Point, Size

CORNER_SD = 0.0015  # how far a corner tends to be off, in picture heights
USUAL_LOG_FOCAL = Usual(0.1, 0.8)  # of the focal length in picture widths
USUAL_BEND = Usual(0.0, 0.15)
CENTRE_SD = 0.02  # how far the optical centre tends to lie from the picture's, in picture widths
NET_SPAN = 1.1  # the net is drawn this much wider than the lines
MAX_SURPRISE = 20.0  # in squared standard deviations; a camera that is odder than this is no camera


class View:
    """The camera that best fits a court's corners, among those that people use.

    Attributes:
        corners: (4, 2) pixels: one baseline's ends, then on round the court.
        surprise: How badly it fits and how odd it is, in squared standard deviations.
        deviations: (10, 10): in each row, one standard deviation of the camera's values along one principal axis.
    """

    def __init__(self, court: Sport, corners: Sequence[Point] | Floats, size: Size, bend: Usual = USUAL_BEND) -> None:
        self.court, self.corners, self.size = court, checked_corners(corners, size), size

        def errors(values: Floats) -> Floats:
            misses = replace(guess, values=values).project(court.corners) - self.corners
            return np.r_[misses.ravel() / (CORNER_SD * min(size)), oddness(values, bend)]

        guess = rough_camera(court.corners, self.corners, size, bend.mean)
        best = least_squares(errors, guess.values, method="lm", x_scale="jac", max_nfev=600)
        self.camera, self.surprise = replace(guess, values=best.x), 2 * best.cost
        _, strengths, directions = np.linalg.svd(best.jac, full_matrices=False)
        self.deviations = directions / np.maximum(strengths, 1e-6)[:, None]

    @property
    def fits(self) -> bool:
        return self.surprise < MAX_SURPRISE and self.camera.position[2] > 0

    def project(self, points: Floats) -> Floats:
        """(..., 3) metres to (..., 2) pixels."""
        return self.camera.project(points)

    def upright(self) -> Floats:
        """(2, 2): turns or mirrors a court's (x, y) into right and up, as nearly as it can like the video."""
        middle, along_x, along_y = self.project(np.array([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0)])) * (1, -1)
        x, y = along_x - middle, along_y - middle
        if abs(x[0]) >= abs(y[0]):
            return np.diag(np.sign([x[0], y[1]]))
        return np.array([[0, np.sign(y[0])], [np.sign(x[1]), 0]])

    def net(self) -> Floats:
        """(2, 3): the ends of the net's top."""
        reach = NET_SPAN * np.array(self.court.lines)[..., 0].max()
        return np.array([(-reach, 0, self.court.net_m), (reach, 0, self.court.net_m)])

    def end_name(self, y: float) -> str:
        """What a viewer would call the end of the court where `y` lies."""
        right, up = self.upright() @ (0, y)
        return ("right" if right > 0 else "left") if right else ("far" if up > 0 else "near")


def oddness(values: Floats, bend: Usual = USUAL_BEND) -> Floats:
    """How unusual a camera's lens is, in standard deviations."""
    focal = (values[LOG_FOCAL] - USUAL_LOG_FOCAL.mean) / USUAL_LOG_FOCAL.sd
    return np.array([focal, (values[BEND] - bend.mean) / bend.sd, *(values[CENTRE] / CENTRE_SD)])


def checked_corners(corners: Sequence[Point] | Floats, size: Size) -> Floats:
    try:
        pixels = np.array(corners, float)
    except (TypeError, ValueError):
        pixels = np.zeros(0)
    if pixels.shape != (4, 2) or not (np.abs(pixels) < 20 * max(size)).all():
        raise InputError("corners must be four x,y pairs in pixels, in order round the court")
    outline = pixels.astype(np.float32)
    if not cv2.isContourConvex(outline) or cv2.contourArea(outline) < (0.02 * min(size)) ** 2:
        raise InputError("corners must go round the court in order, and not lie on one line")
    return pixels


def views_of(court: Sport, corners: Sequence[Point] | Floats, size: Size) -> list[View]:
    """The views that fit, with the first two corners on a baseline or on a sideline. A baseline comes first."""
    pixels = checked_corners(corners, size)
    views = _both_ways(court, pixels, size)
    # Corners from a screenshot at half size all lie in the top left quarter, where an odd camera may still fit them.
    doubled = _both_ways(court, 2 * pixels, size) if (pixels < 0.55 * np.array(size)).all() else []
    halved = any(view.surprise + 1 < min(own.surprise for own in views) for view in doubled)
    if halved or not any(view.fits for view in views):
        raise InputError(
            f"corners: no camera sees a {court.width_m:g} x {court.length_m:g} m court like that; "
            f"give them in the pixels of the whole {size[0]}x{size[1]} picture"
        )
    return [view for view in views if view.fits]


def _both_ways(court: Sport, pixels: Floats, size: Size) -> list[View]:
    corners = [(x, y) for x, y in pixels.tolist()]
    return [_view(court, tuple(corners[turn:] + corners[:turn]), (size[0], size[1])) for turn in (0, 1)]


_view = lru_cache(maxsize=16)(View)  # the same corners are checked before tracking, and used after it


def rough_camera(floor: Floats, pixels: Floats, size: Size, bend: float = 0.0) -> Projection:
    """The best of a range of focal lengths, for four (x, y, 0) points that run anticlockwise, and their pixels."""
    mirror = 1 if cv2.contourArea(pixels.astype(np.float32), oriented=True) < 0 else -1
    world, centred = floor * (mirror, 1, 1), (pixels - (np.array(size) - 1) / 2) / max(size)

    def at_focal(focal: float) -> Projection:
        bent = centred / focal
        straight = bent / np.maximum(1 + bend * (bent**2).sum(axis=1, keepdims=True), 0.1)
        _, turn, shift = cv2.solvePnP(world, straight, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
        position = -cv2.Rodrigues(turn)[0].T @ shift
        return Projection(np.r_[turn.ravel(), position.ravel(), np.log(focal), bend, 0, 0], size, mirror)

    cameras = [at_focal(focal) for focal in np.geomspace(0.3, 8, 16)]
    return min(cameras, key=lambda camera: np.nan_to_num(np.square(camera.project(floor) - pixels).sum(), nan=np.inf))
