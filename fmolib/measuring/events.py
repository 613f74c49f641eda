"""Hits and bounces: where two arcs meet at an angle. Units are those of `arcs`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fmolib.measuring.arcs import Arc

REACH_S = 0.25  # how much of each arc says where it was heading
MAX_GAP_S, BRIEF_S = 0.35, 0.09
LEAST_KICK, LEAST_KICK_SHARE = 0.1, 0.15  # the change of velocity, in itself and as a share of the speed
MAX_MISS, LEAST_FALL = 0.04, 0.03


@dataclass(frozen=True)
class Event:
    """`error` is how far the position may be off. A `break` is a gap or jump in the track, and says nothing more."""

    kind: Literal["hit", "bounce", "break"]
    time_s: float
    position: complex
    error: float


@dataclass(frozen=True)
class Leg:
    """Free flight from one event to the next. A track's first and last legs lack one."""

    arcs: list[Arc]
    start: Event | None
    end: Event | None


@dataclass(frozen=True)
class _Corner:
    time_s: float
    position: complex
    miss: float
    before: complex
    after: complex


def legs(arcs: list[Arc]) -> list[Leg]:
    """Join the arcs that meet smoothly, and name what happened between the others."""
    # Around a hit, a few points often stray to the racket.
    arcs = [arc for at, arc in enumerate(arcs) if np.ptp(arc.times) > BRIEF_S or at in (0, len(arcs) - 1)]
    runs, corners = [arcs[:1]], []
    for a, b in pairwise(arcs):
        corner = _corner(a, b)
        kick, speed = abs(corner.after - corner.before), max(abs(corner.before), abs(corner.after))
        # Across a gap, gravity and drag also change the velocity, and few points give it badly.
        doubt = sum(4 * arc.noise / min(float(np.ptp(arc.times)), REACH_S) for arc in (a, b))
        if corner.miss > MAX_MISS or kick > max(LEAST_KICK, LEAST_KICK_SHARE * speed, doubt):
            runs.append([])
            corners.append(corner)
        runs[-1].append(b)
    events: list[Event | None] = [None]
    for corner, (earlier, later) in zip(corners, pairwise(runs)):
        kind: Literal["hit", "bounce", "break"] = "bounce" if _is_bounce(corner, earlier, later) else "hit"
        if corner.miss > MAX_MISS or later[0].times[0] - earlier[-1].times[-1] > MAX_GAP_S:
            kind = "break"
        events.append(Event(kind, corner.time_s, corner.position, 2 * earlier[-1].noise + corner.miss / 2))
    return [Leg(run, *ends) for run, ends in zip(runs, pairwise([*events, None])) if run]


def _corner(a: Arc, b: Arc) -> _Corner:
    """Carry both arcs on, and take the moment when they are closest."""
    middle = (a.times[-1] + b.times[0]) / 2
    half_gap, step = b.times[0] - middle, np.diff(a.times).min()
    before, after = a.curve(middle, half_gap + REACH_S), b.curve(middle, half_gap + REACH_S)
    offsets = np.linspace(-1, 1, 101) * (half_gap + step)
    at = offsets[np.abs((before - after)(offsets)).argmin()]
    position, miss = complex(before(at) + after(at)) / 2, abs(before(at) - after(at))
    return _Corner(middle + at, position, miss, complex(before.deriv()(at)), complex(after.deriv()(at)))


def _is_bounce(corner: _Corner, earlier: list[Arc], later: list[Arc]) -> bool:
    """A floor pushes the ball up the picture, slows it a little sideways, and never sends it back faster."""
    before, after = corner.before, corner.after
    lift = before.imag - after.imag
    sideways = max(min(0, before.real) - after.real, after.real - max(0, before.real), 0)
    if lift <= 0 or sideways > 0.02 + 0.2 * lift:
        return False
    soon = later[0].positions[max(int(np.searchsorted(later[0].times, corner.time_s + REACH_S)) - 1, 0)]
    came, went = corner.position - earlier[0].positions[0], soon - corner.position
    if abs(came) < LEAST_FALL:  # it was held, and is tossed
        return False
    return (came * went.conjugate()).real > 0 or abs(after) < abs(before)
