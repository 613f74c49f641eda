"""Each sport's lines, net, ball and rules, as data.

Court coordinates are metres from the court's middle: x across, y along, and z up. The net stands at y = 0.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmolib.errors import InputError
from fmolib.streaks import Floats, Point

Line = tuple[Point, Point]


class Usual(NamedTuple):
    """What a value tends to be: a mean and a standard deviation."""

    mean: float
    sd: float


@dataclass(frozen=True, kw_only=True)
class BallModel:
    """How a ball flies and bounces.

    Attributes:
        touch_m: How far outside a line its centre can be while it still touches the line.
        drag: Air slows it by drag * speed**2. Per metre; `drag_sd` is that of its logarithm.
        topspin, sidespin_sd: The Magnus force, as a share of the drag force. Backspin is negative.
        restitution, slide: The shares of its vertical and horizontal speed that a bounce keeps.
        max_speed_sd: No speed is given whose standard deviation is a larger share of it. A shuttle is allowed more,
            since it can lose a third of its speed within one frame.
    """

    radius_m: float = 0.0
    touch_m: float = 0.0
    drag: float = 0.03
    drag_sd: float = 1.0
    topspin: Usual = Usual(0.0, 0.1)
    sidespin_sd: float = 0.1
    restitution: Usual = Usual(0.7, 0.2)
    slide: Usual = Usual(0.8, 0.2)
    max_speed_sd: float = 0.15


@dataclass(frozen=True)
class Rules:
    """What may follow a stroke.

    Attributes:
        bounces: How often the ball may bounce before it is returned.
        touches: How often one side may hit it in a row.
        volleys: Whether it may be returned before it bounces.
        serve_bounces_first: Whether a serve bounces at the server's end before it crosses the net.
        service_box: A serve must land diagonally opposite: its width, and its nearest and farthest from the net (m).
    """

    bounces: int = 1
    touches: int = 1
    volleys: bool = True
    serve_bounces_first: bool = False
    service_box: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Stroke:
    """Where the ball is usually struck: how high, and how far from the net."""

    height_m: Usual
    from_net_m: Usual


@dataclass(frozen=True)
class Sport:
    """A court, measured to the outer edges of its lines, and the game on it. A bare rectangle has no name or rules.

    Attributes:
        lines: The middle of every painted line. A singles court shows the doubles lines too.
        net_m: The net's height at its middle.
    """

    name: str
    width_m: float
    length_m: float
    lines: tuple[Line, ...]
    net_m: float
    ball: BallModel
    stroke: Stroke
    serve: Stroke
    rules: Rules | None = None

    @property
    def corners(self) -> Floats:
        """(4, 3): one baseline's ends, then on round the court."""
        return np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (self.width_m / 2, self.length_m / 2, 0)


def _across(from_net_m: float, width_m: float) -> list[Line]:
    return [((-width_m / 2, y), (width_m / 2, y)) for y in sorted({-from_net_m, from_net_m})]


def _along(from_middle_m: float, start_m: float, end_m: float) -> list[Line]:
    return [((x, start_m), (x, end_m)) for x in sorted({-from_middle_m, from_middle_m})]


def _outline(width_m: float, length_m: float, paint_m: float) -> list[Line]:
    """The lines, `paint_m` wide, that lie just inside a rectangle."""
    x, y = (width_m - paint_m) / 2, (length_m - paint_m) / 2
    return [*_across(y, 2 * x), *_along(x, -y, y)]


TENNIS = Sport(
    "tennis",
    width_m=8.23,
    length_m=23.77,
    lines=(*_outline(10.97, 23.77, 0.05), *_along(4.09, -11.86, 11.86), *_across(6.375, 8.18), *_along(0, -6.4, 6.4)),
    net_m=0.914,
    ball=BallModel(
        radius_m=0.033,
        touch_m=0.033,
        drag=0.02,
        drag_sd=0.12,
        topspin=Usual(0.2, 0.25),
        sidespin_sd=0.1,
        restitution=Usual(0.77, 0.08),
        slide=Usual(0.7, 0.1),
    ),
    stroke=Stroke(height_m=Usual(1.1, 0.45), from_net_m=Usual(12.0, 2.5)),
    serve=Stroke(height_m=Usual(2.75, 0.25), from_net_m=Usual(11.5, 0.4)),
    rules=Rules(service_box=(4.115, 0.0, 6.4)),
)
BADMINTON = Sport(
    "badminton",
    width_m=5.18,
    length_m=13.4,
    lines=(
        *_outline(6.1, 13.4, 0.04),
        *_along(2.57, -6.68, 6.68),
        *_across(2.0, 6.06),
        *_across(5.92, 6.06),
        *_along(0, -6.68, -2.0),
        *_along(0, 2.0, 6.68),
    ),
    net_m=1.524,
    ball=BallModel(
        radius_m=0.013,
        touch_m=0.013,
        drag=0.21,
        drag_sd=0.1,
        topspin=Usual(0.0, 0.03),
        sidespin_sd=0.03,
        restitution=Usual(0.15, 0.15),
        slide=Usual(0.3, 0.3),
        max_speed_sd=0.4,
    ),
    stroke=Stroke(height_m=Usual(1.7, 0.9), from_net_m=Usual(3.6, 2.0)),
    serve=Stroke(height_m=Usual(1.05, 0.2), from_net_m=Usual(2.2, 0.6)),
    rules=Rules(bounces=0, service_box=(2.59, 1.98, 6.7)),
)
TABLE_TENNIS = Sport(
    "table-tennis",
    width_m=1.525,
    length_m=2.74,
    lines=(*_outline(1.525, 2.74, 0.02), *_along(0, -1.36, 1.36)),
    net_m=0.1525,
    ball=BallModel(
        radius_m=0.02,
        touch_m=0.02,
        drag=0.15,
        drag_sd=0.15,
        topspin=Usual(0.05, 0.5),
        sidespin_sd=0.15,
        restitution=Usual(0.9, 0.06),
        slide=Usual(0.82, 0.13),
    ),
    stroke=Stroke(height_m=Usual(0.27, 0.14), from_net_m=Usual(1.6, 0.55)),
    serve=Stroke(height_m=Usual(0.22, 0.1), from_net_m=Usual(1.5, 0.2)),
    rules=Rules(volleys=False, serve_bounces_first=True),
)
PICKLEBALL = Sport(
    "pickleball",
    width_m=6.096,
    length_m=13.411,
    lines=(*_outline(6.096, 13.411, 0.05), *_across(2.11, 6.046), *_along(0, -6.68, -2.11), *_along(0, 2.11, 6.68)),
    net_m=0.864,
    ball=BallModel(
        radius_m=0.037,
        touch_m=0.01,
        drag=0.045,
        drag_sd=0.2,
        topspin=Usual(0.08, 0.2),
        sidespin_sd=0.08,
        restitution=Usual(0.63, 0.07),
        slide=Usual(0.68, 0.1),
    ),
    stroke=Stroke(height_m=Usual(0.8, 0.45), from_net_m=Usual(4.0, 2.4)),
    serve=Stroke(height_m=Usual(0.65, 0.2), from_net_m=Usual(6.7, 0.5)),
    rules=Rules(service_box=(3.048, 2.134, 6.706)),
)
VOLLEYBALL = Sport(
    "volleyball",
    width_m=9.0,
    length_m=18.0,
    lines=(*_outline(9, 18, 0.05), *_across(2.975, 8.95), *_across(0, 8.95)),
    net_m=2.24,  # the women's; the men's is 2.43
    ball=BallModel(
        radius_m=0.105,
        touch_m=0.07,
        drag=0.03,
        drag_sd=0.35,
        topspin=Usual(0.1, 0.25),
        sidespin_sd=0.12,
        restitution=Usual(0.72, 0.1),
        slide=Usual(0.7, 0.12),
    ),
    stroke=Stroke(height_m=Usual(2.0, 1.0), from_net_m=Usual(3.2, 2.6)),
    serve=Stroke(height_m=Usual(2.7, 0.5), from_net_m=Usual(9.0, 1.0)),
    rules=Rules(bounces=0, touches=3),
)
SPORTS = TENNIS, BADMINTON, TABLE_TENNIS, PICKLEBALL, VOLLEYBALL
COURTS = {
    "tennis": TENNIS,
    "tennis-doubles": replace(TENNIS, width_m=10.97),
    "badminton": BADMINTON,
    "badminton-doubles": replace(BADMINTON, width_m=6.1, rules=Rules(bounces=0, service_box=(3.05, 1.98, 5.94))),
    "table-tennis": TABLE_TENNIS,
    "pickleball": PICKLEBALL,
    "volleyball": VOLLEYBALL,
}


def sport_of(court: str | tuple[float, float]) -> Sport:
    """By name, or a rectangle given as (width, length) or as "WIDTHxLENGTH"."""
    if isinstance(court, str) and (name := court.lower().replace(" ", "-").replace("_", "-")) in COURTS:
        return COURTS[name]
    try:
        width, length = map(float, court.lower().split("x") if isinstance(court, str) else court)
    except (TypeError, ValueError):
        width = length = 0
    if not (0 < width < 1000 and 0 < length < 1000):
        got = " ".join(repr(court).split())  # an array, as when the corners come first, prints on many lines
        raise InputError(f"court must be one of {', '.join(COURTS)}, or metres such as 9x18; got {got}")
    anywhere = Stroke(height_m=Usual(1.5, 1.0), from_net_m=Usual(0.0, length))
    return Sport("", width, length, tuple(_outline(width, length, 0)), 0.0, BallModel(), anywhere, anywhere)
