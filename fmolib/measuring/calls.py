"""Line calls. A ball that touches a line is in."""

from typing import NamedTuple

import numpy as np

from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats

MARGIN_SDS = 2.0  # the truth lies within the margin about 19 times in 20
HALF_LINE_M = 0.025  # the centre line belongs to both service boxes


class Call(NamedTuple):
    """How far the ball's centre is inside the lines (negative if outside), the margin of error, and the verdict."""

    inside_m: float
    margin_m: float
    call: str


def whole_court(sport: Sport) -> Floats:
    """(2, 2): the least and the greatest (x, y)."""
    return sport.corners[[0, 2], :2]


def service_box(sport: Sport, server_x: float | None, landing_y: float) -> Floats:
    """The box diagonally opposite the server. If it is unclear on which side the server stood, either box counts."""
    if not (sport.rules and sport.rules.service_box):
        return whole_court(sport)
    width, nearest, farthest = sport.rules.service_box
    across = (-width, width) if server_x is None else -np.sign(server_x) * np.array([-HALF_LINE_M, width])
    along = np.sign(landing_y) * np.array([nearest, farthest])
    return np.sort(np.column_stack([across, along]), axis=0)


def call(spot: Floats, covariance: Floats, box: Floats, touch_m: float) -> Call:
    """Call a bounce at (x, y), which has that (2, 2) covariance, against a box as `whole_court` gives it."""
    spare = np.minimum(spot - box[0], box[1] - spot)
    margins = MARGIN_SDS * np.sqrt(np.abs(np.diag(covariance)))
    inside = spare.min() if spare.max() > 0 else -np.hypot(*spare)
    # The nearest line need not be the one most in doubt.
    if (spare + touch_m > margins).all():
        return Call(inside, margins[spare.argmin()], "in")
    if (spare + touch_m < -margins).any():
        return Call(inside, margins[(spare + margins).argmin()], "out")
    return Call(inside, margins[(spare - margins).argmin()], "too close")
