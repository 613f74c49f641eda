"""Group events into shots and rallies, and call each shot's landing."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from fmolib.measuring.calls import MARGIN_SDS, Call, call, service_box, whole_court
from fmolib.measuring.events import STROKES, Event
from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats, Point

PAUSE_S = 2.5  # a rally is over once no flight has been seen for this long
CUT_PAUSE_S = 0.75  # or for this long across a cut: a change of camera in mid-rally soon shows the ball again
WILD_SERVE_M = 1.0  # nobody plays on after a serve that misses its box by this much
LEAST_CROSSING = 0.08  # in lengths of the court; a ball that travels less along it has not been sent over the net
WIDEST_CROSSING = 0.9  # in widths of the court, from its middle; a shot may pass round the post
NET_REACH, NET_TOP = 0.7, 1.3  # where a stop counts as the net's: in widths from the middle, and in heights of the net


@dataclass
class TimedEvent:
    """An event, with all that is known of it. `pixel` is in its own frame's picture; the speeds are just after it."""

    event: Event
    frame: float
    track: int
    pixel: Point
    px_per_s: float
    km_per_h: float = math.nan
    km_per_h_error: float = math.nan
    over_net_m: float = math.nan
    place: Floats = field(default_factory=lambda: np.full(3, np.nan))
    covariance: Floats = field(default_factory=lambda: np.full((3, 3), np.nan))
    call: Call | None = None

    @property
    def kind(self) -> str:
        return self.event.kind

    @property
    def placed(self) -> bool:
        return not np.isnan(self.place[0])


def split_rallies(moments: list[TimedEvent], sport: Sport | None, cuts: Sequence[int] = ()) -> list[list[TimedEvent]]:
    """A rally starts with a serve, after a pause, or with the first stroke after the ball has gone dead.

    `cuts` are the frames at which the camera shot changes.
    """
    rallies: list[list[TimedEvent]] = []
    bounces, allowed = 0, sport.rules.bounces + 1 if sport and sport.rules else math.inf
    for at, moment in enumerate(moments):
        paused = at == 0 or _is_pause(moments[at - 1], moment, cuts)
        if paused or moment.kind == "serve" or (moment.kind == "hit" and bounces > allowed):
            rallies.append([])
        bounces = 0 if paused or moment.kind in STROKES else bounces + (moment.kind == "bounce")
        rallies[-1].append(moment)
    return rallies


def _is_pause(before: TimedEvent, after: TimedEvent, cuts: Sequence[int]) -> bool:
    across_cut = bisect(cuts, before.frame) != bisect(cuts, after.frame)
    waited_s = after.event.time_s - before.event.time_s
    return not before.event.flies and waited_s > (CUT_PAUSE_S if across_cut else PAUSE_S)


def split_shots(rally: list[TimedEvent]) -> list[list[TimedEvent]]:
    """Each stroke with what follows it. The first may lack its stroke, if that was not seen."""
    strokes = [at for at, moment in enumerate(rally) if at and moment.kind in STROKES]
    return [rally[start:stop] for start, stop in pairwise([0, *strokes, len(rally)])]


def landing_of(shot: list[TimedEvent], sport: Sport | None) -> TimedEvent | None:
    """The bounce that decides a shot: its first, or a table-tennis serve's second."""
    bounces = [moment for moment in shot if moment.kind == "bounce"]
    twice = bool(sport and sport.rules and sport.rules.serve_bounces_first)
    on_own_side = len(bounces) > 1 and bounces[0].event.end != bounces[1].event.end
    if twice and (shot[0].kind == "serve" or on_own_side):
        bounces = bounces[1:]
    return bounces[0] if bounces else None


def call_shot(shot: list[TimedEvent], sport: Sport, played_on: bool = False) -> str | None:
    """Give the shot's landing its call, and return the shot's own: that call, `net`, or None if it cannot be told.

    `played_on` says that both sides struck the ball again.
    """
    for bounce in (moment for moment in shot if moment.kind == "bounce" and moment.placed):
        verdict = call(bounce.place[:2], bounce.covariance[:2, :2], whole_court(sport), sport.ball.touch_m)
        bounce.call = verdict._replace(call="") if sport.rules else verdict  # with no rules, every bounce is called
    landing = landing_of(shot, sport)
    if not sport.rules:
        return landing.call.call if landing and landing.call else None
    earlier = shot[: next((at for at, moment in enumerate(shot) if moment is landing), len(shot))]
    if stop := next((moment for moment in earlier if moment.kind == "stop"), None):
        if _at_the_net(stop, sport):
            return "net"
        landing = None
    if not landing:
        return "out" if _falls_past_the_table(shot, sport) else None
    start = next((moment for moment in earlier if moment.placed), None)
    if not (landing.placed and start and _sent_over_the_net(start, landing, sport)):
        return None
    box = whole_court(sport)
    if start.kind == "serve":
        clearly_aside = abs(start.place[0]) > MARGIN_SDS * math.sqrt(abs(start.covariance[0, 0]))
        box = service_box(sport, start.place[0] if clearly_aside else None, landing.place[1])
    landing.call = call(landing.place[:2], landing.covariance[:2, :2], box, sport.ball.touch_m)
    if start.kind == "serve" and played_on and landing.call.inside_m < -WILD_SERVE_M:
        start.event = replace(start.event, kind="hit")  # as when a clip starts in mid-rally, on a high ball
        return call_shot(shot, sport)
    return landing.call.call


def _sent_over_the_net(start: TimedEvent, landing: TimedEvent, sport: Sport) -> bool:
    """Whether the ball came from the net, unlike one that is bounced beside the court or played on the next."""
    (x0, y0), (x1, y1) = start.place[:2], landing.place[:2]
    if (y1 - y0) * np.sign(y1) < LEAST_CROSSING * sport.length_m or (start.kind in STROKES and y0 * y1 > 0):
        return False
    x_at_net = x0 + (x1 - x0) * y0 / (y0 - y1)
    return abs(x_at_net) < WIDEST_CROSSING * sport.width_m


def _at_the_net(stop: TimedEvent, sport: Sport) -> bool:
    x, y, z = stop.place
    in_its_plane = abs(y) < LEAST_CROSSING * sport.length_m
    return in_its_plane and abs(x) < NET_REACH * sport.width_m and z < NET_TOP * sport.net_m


def _falls_past_the_table(shot: list[TimedEvent], sport: Sport) -> bool:
    """A ball that misses a table has no bounce, but drops below its top."""
    if len(shot) < 2 or shot[0].kind not in STROKES or not shot[0].event.flies or sport.name != "table-tennis":
        return False
    return shot[1].place[2] + MARGIN_SDS * math.sqrt(abs(shot[1].covariance[2, 2])) < 0
