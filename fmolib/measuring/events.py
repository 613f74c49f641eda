"""Choose the hits and bounces that best fit both the network's reading and the sport's rules."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fmolib.measuring.network import KINDS, RATE_HZ, Reading
from fmolib.measuring.sightings import Sightings
from fmolib.measuring.sports import Rules
from fmolib.streaks import Floats

STROKES = "hit", "serve"
LEAST_CHANCE = 0.04  # a less likely event is not considered
BEAM = 8  # how many explanations are carried along
# The prices of breaking a rule, as negative log odds. None is infinite, since a missed event makes a rule look broken.
RARE, SAME_END, FORBIDDEN = 2.5, 5.0, 8.0  # `SAME_END` is for two strokes in a row from one end
MAX_END_ODDS = 2.5  # how sure the network may be of an end, as log odds
QUICKEST_S = 0.05  # between two events
FORGET_S = 3.5  # with no event for this long, the rally is over
PICK_UP_S = 1.5  # a dead ball is not played again sooner
SETTLE_S = 0.1  # the network is this unsure of when a flight starts and ends


@dataclass(frozen=True)
class Event:
    """A moment between two stretches of free flight.

    Attributes:
        kind: `hit`, `serve`, `bounce`, `stop` (a net, a fence or a catch), or `edge` where sight of a flight begins
            or ends.
        end: -1 or 1, the sign of y. `along` is a guess at y, in half lengths of the court.
        flies: Whether the ball flies freely from here to the next event.
    """

    kind: str
    time_s: float
    time_sd: float
    end: int
    along: float
    flies: bool = False


class _State(NamedTuple):
    """Where a rally stands: who struck last (0 if nobody is known to have), and what has happened since."""

    striker: int = 0
    serve: bool = False
    touches: int = 0
    bounces: int = 0
    dead: bool = False
    time_s: float = -math.inf


def explain(reading: Reading, seen: Sightings, rules: Rules | None) -> list[Event]:
    """Every event of one stretch, in order, with an `edge` wherever a flight is seen only in part."""
    return _with_edges(_best_sequence(_proposals(reading), rules), reading, seen)


def _proposals(reading: Reading) -> list[list[tuple[float, Event | None]]]:
    """For each peak of the network's output: what it may be, None for nothing, each with its log probability."""
    chance = reading.kinds.sum(axis=1)
    smooth = gaussian_filter1d(chance, 0.7)
    valleys = np.flatnonzero((smooth[1:-1] <= smooth[:-2]) & (smooth[1:-1] < smooth[2:])) + 1
    proposals = []
    for start, stop in pairwise([0, *valleys, len(chance)]):
        masses, times = reading.kinds[start:stop].sum(axis=0), reading.times[start:stop]
        if masses.sum() < LEAST_CHANCE:
            continue
        options: list[tuple[float, Event | None]] = [(math.log(max(1 - masses.sum(), 0.005)), None)]
        stroke = masses[: len(STROKES)]
        stroke[:] = np.where(stroke == stroke.max(), stroke.sum(), stroke)  # a serve is a hit, so they do not compete
        for kind, mass, weights in zip(KINDS, masses, reading.kinds[start:stop].T):
            if mass < LEAST_CHANCE / 4:
                continue
            weights = weights / weights.sum()
            time_s = float(weights @ times)
            time_sd = math.sqrt(weights @ (times - time_s) ** 2 + (0.3 / RATE_HZ) ** 2)
            odds = float(np.clip(weights @ reading.end[start:stop], -MAX_END_ODDS, MAX_END_ODDS))
            along = float(weights @ reading.along[start:stop])
            for end in (-1, 1):
                options.append((math.log(mass) + min(end * odds, 0), Event(kind, time_s, time_sd, end, along)))
        proposals.append(options)
    return proposals


def _best_sequence(proposals: list[list[tuple[float, Event | None]]], rules: Rules | None) -> list[Event]:
    """A beam search. Each explanation is a score and a linked list of its events, newest first."""
    beam: dict[_State, tuple[float, tuple | None]] = {_State(): (0.0, None)}
    for options in proposals:
        grown: dict[_State, tuple[float, tuple | None]] = {}
        for state, (score, history) in beam.items():
            for log_chance, event in options:
                price, after = _follow(state, event, rules) if event else (0.0, state)
                if after not in grown or grown[after][0] < score + log_chance - price:
                    grown[after] = score + log_chance - price, (event, history) if event else history
        beam = dict(sorted(grown.items(), key=lambda item: -item[1][0])[:BEAM])
    events, history = [], next(iter(beam.values()))[1]
    while history:
        event, history = history
        events.append(event)
    return events[::-1]


def _follow(state: _State, event: Event, rules: Rules | None) -> tuple[float, _State]:
    """The price of `event` under the rules, and where the rally stands after it."""
    waited_s = event.time_s - state.time_s
    price = FORBIDDEN * (waited_s < QUICKEST_S)
    if not rules:
        return price, _State(time_s=event.time_s)
    if waited_s > (PICK_UP_S if state.dead else FORGET_S):
        state = _State()
    if event.kind == "stop":
        return price, state._replace(dead=True, time_s=event.time_s)
    if event.kind == "bounce":
        bounces = state.bounces + 1
        if state.serve and rules.serve_bounces_first:
            return price + RARE * (event.end != state.striker), state._replace(serve=False, time_s=event.time_s)
        price += RARE * (event.end == state.striker and not state.dead and rules.touches == 1)
        price += RARE * (state.bounces > 0 and not rules.bounces)
        return price, state._replace(bounces=min(bounces, 2), dead=bounces > rules.bounces, time_s=event.time_s)
    touches = state.touches + 1 if event.end == state.striker and event.kind == "hit" else 1
    if state.dead:
        price += RARE if rules.bounces or not state.bounces else FORBIDDEN
    elif state.striker:
        price += RARE * (event.kind == "serve") + SAME_END * (touches > rules.touches)
        price += RARE * (not state.bounces and not rules.volleys)
    return price, _State(event.end, event.kind == "serve", min(touches, rules.touches), time_s=event.time_s)


def _with_edges(events: list[Event], reading: Reading, seen: Sightings) -> list[Event]:
    """Join the events that one run of free flight links, and mark where that run comes into sight and leaves it."""
    times, flying = reading.times, gaussian_filter1d(reading.flying, 2) > 0.5
    event_times = np.array([event.time_s for event in events])
    for event in events:
        first, last = np.searchsorted(times, [event.time_s - SETTLE_S, event.time_s + SETTLE_S])
        flying[first : last + 1] = True
    runs = np.flatnonzero(np.diff(flying, prepend=False, append=False)).reshape(-1, 2)
    linked = []
    for start_s, end_s in times[runs - (0, 1)] + (-0.51 / RATE_HZ, 0.51 / RATE_HZ):
        run = events[slice(*np.searchsorted(event_times, [start_s, end_s]))]
        sighted = seen.times[slice(*np.searchsorted(seen.times, [start_s, end_s]))]
        if len(sighted) and (not run or _is_flight(run[0], sighted[sighted < run[0].time_s])):
            run = [_edge(sighted[0] - 1e-4, reading), *run]
        if len(sighted) and _is_flight(run[-1], sighted[sighted > run[-1].time_s]):
            run = [*run, _edge(sighted[-1] + 1e-4, reading)]
        linked += [replace(event, flies=after.kind != "serve") for event, after in pairwise(run)] + run[-1:]
    return linked


def _is_flight(event: Event, sighted: Floats) -> bool:
    """Whether the sightings on one side of an event are more than the blur round it."""
    if not len(sighted):
        return False
    return np.abs(sighted - event.time_s).max() > (0.3 / RATE_HZ if event.kind == "bounce" else 1.5 * SETTLE_S)


def _edge(time_s: float, reading: Reading) -> Event:
    along = float(np.interp(time_s, reading.times, reading.along))
    return Event("edge", time_s, 1e-5, 1 if along > 0 else -1, along)
