"""The default tracker: link candidates into flights, judge each whole, and report them a bounded time later."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import cv2

from fmolib.streaks import Detections, Size, Streak, TrackPoint
from fmolib.tracking.chains import LinkerSettings, Node, best_chains
from fmolib.tracking.flights import Flight, flying_moments, trimmed
from fmolib.tracking.resting import RestWatcher

MAX_BALLS = 4
FURTHER_BALL_SCORE = 0.6  # beside the best chain, only sure candidates count
RESTING_GAIN = 0.3
MEMORY_S = 0.5  # reported frames are kept this long, so that their tracks carry on


@dataclass
class _Slot:
    """One distinct picture: the (index, time) of the frames that show it, and its candidates."""

    step: int
    clock_s: float
    shown: list[tuple[int, float]]
    nodes: list[Node]


def link(detections: Iterable[Detections], size: Size, settings: LinkerSettings | None = None) -> Iterator[TrackPoint]:
    """Stream points in frame order, the ball in play first in each frame. They lag by one to two `lag_s`."""
    settings = settings or LinkerSettings()
    watcher, numbers = RestWatcher(size), count(1)
    slots: list[_Slot] = []
    reported = 0  # how many of the slots
    for step, found in enumerate(detections):
        if found.cut:
            yield from _report(slots[reported:], _flights(slots, settings), numbers, size)
            slots, reported = [], 0
        slots.append(_slot(step, found, watcher.update(found), slots[-1] if slots else None, min(size), settings))
        clock_s = slots[-1].clock_s
        if clock_s - slots[reported].clock_s >= 2 * settings.lag_s:
            until = bisect_left(slots, clock_s - settings.lag_s, key=lambda slot: slot.clock_s)
            yield from _report(slots[reported:until], _flights(slots, settings), numbers, size)
            forget = bisect_left(slots, slots[until - 1].clock_s - MEMORY_S, key=lambda slot: slot.clock_s)
            slots, reported = slots[forget:], until - forget
    yield from _report(slots[reported:], _flights(slots, settings), numbers, size)


def _slot(
    step: int, found: Detections, resting: list[Streak], previous: _Slot | None, height: int, settings: LinkerSettings
) -> _Slot:
    clock_s = found.time_s if found.clock_s is None else found.clock_s
    weight = min(30 * (clock_s - previous.clock_s), 1) if previous else 1
    # Seconds of these are held, so they are halved.
    luma = None if found.luma is None else cv2.resize(found.luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    def node(streak: Streak, rests: bool) -> Node:
        odds = max(streak.score, 1e-3) / max(1 - streak.score, 1e-3)
        gain = RESTING_GAIN if rests else min(math.log(odds) + settings.trust, settings.max_gain)
        if streak.radius > settings.large_radius * height and not rests:  # hands, heads and bats are large and round
            gain += settings.streak_gain * (min(streak.length / streak.radius / 2, 2) - 1)
        shape = complex(*streak.centre) / height, streak.radius / height, streak.length / height
        return Node(step, clock_s, *shape, streak, gain * weight, weight, luma, rests)

    nodes = [node(streak, False) for streak in found.streaks] + [node(streak, True) for streak in resting]
    return _Slot(step, clock_s, [(found.frame, found.time_s), *found.repeats], nodes)


def _flights(slots: list[_Slot], settings: LinkerSettings) -> list[Flight]:
    """Take the best chains, keep those that fly, and look again among the candidates that are left."""
    frames = [slot.nodes for slot in slots]
    flights: list[Flight] = []
    for _ in range(MAX_BALLS):
        if not (chains := best_chains(frames, settings)):
            break
        for chain in (trimmed(chain, settings) for chain in chains):
            taken = {flight.track for flight in flights}
            track = next((node.track for node in reversed(chain) if node.track and node.track not in taken), 0)
            flight = Flight(chain, flying_moments(chain, settings), track)
            if track or flight.is_convincing(settings):
                flights.append(flight)
        used = {node for chain in chains for node in chain}
        frames = [[n for n in nodes if n not in used and n.streak.score > FURTHER_BALL_SCORE] for nodes in frames]
    return flights


def _report(slots: list[_Slot], flights: list[Flight], numbers: Iterator[int], size: Size) -> Iterator[TrackPoint]:
    for slot in slots:
        present = [flight for flight in flights if flight.chain[0].step <= slot.step <= flight.chain[-1].step]
        if len(present) > 1:
            present.sort(key=lambda flight: -flight.activity(slot.clock_s))
        balls = []
        for flight in present:
            flight.track = flight.track or next(numbers)
            streak, state = flight.report(slot.step, slot.clock_s, min(size))
            if state == "seen" or (0 <= streak.centre[0] < size[0] and 0 <= streak.centre[1] < size[1]):
                balls.append((flight.track, streak, state))
        yield from (TrackPoint(frame, time_s, *ball) for frame, time_s in slot.shown for ball in balls)
