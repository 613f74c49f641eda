"""The default tracker: link candidates into flights, judge each whole, and report them a bounded time later."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from fmolib.ball.chains import LinkerSettings, Node, best_chains
from fmolib.ball.flights import LinkedFlight, flying_moments, trimmed
from fmolib.ball.resting import MAX_REST_S, Landing
from fmolib.streaks import NO_MOTION, CameraPose, Detections, Pixels, Size, State, Streak, TrackPoint

MAX_BALLS = 4
FURTHER_BALL_SCORE = 0.6  # beside the best chain, only sure candidates count
KEY_STEP_S = 1 / 40
MEMORY_S = 0.5  # reported frames are kept this long, so that their tracks carry on


@dataclass
class _Slot:
    """One distinct picture: the (index, time) of the frames that show it, and its candidates."""

    step: int
    clock_s: float
    key_s: float  # the time of the latest key frame, which may be this one
    luma: Pixels | None
    camera: CameraPose
    shown: list[tuple[int, float]]
    nodes: list[Node]


def link(detections: Iterable[Detections], size: Size, settings: LinkerSettings | None = None) -> Iterator[TrackPoint]:
    """Stream points in frame order, the ball in play first in each frame. They lag by one to two `lag_s`."""
    settings, numbers = settings or LinkerSettings(), count(1)
    slots: list[_Slot] = []
    landings: dict[LinkedFlight, Landing] = {}
    reported = 0  # how many of the slots

    def report(until: int) -> Iterator[TrackPoint]:
        flights, due = _flights(slots, settings, size), slots[reported:until]
        _watch_landings(landings, flights, slots, due)
        return _points(due, flights, landings, numbers, size)

    for step, found in enumerate(detections):
        if found.cut:
            yield from report(len(slots))
            slots, landings, reported = [], {}, 0
        slots.append(_slot(step, found, slots[-1] if slots else None, min(size), settings))
        clock_s = slots[-1].clock_s
        if clock_s - slots[reported].clock_s >= 2 * settings.lag_s:
            until = bisect_left(slots, clock_s - settings.lag_s, key=lambda slot: slot.clock_s)
            yield from report(until)
            forget = bisect_left(slots, slots[until - 1].clock_s - MEMORY_S, key=lambda slot: slot.clock_s)
            slots, reported = slots[forget:], until - forget
    yield from report(len(slots))


def _slot(step: int, found: Detections, previous: _Slot | None, height: int, settings: LinkerSettings) -> _Slot:
    clock_s = found.time_s if found.clock_s is None else found.clock_s
    weight = min(30 * (clock_s - previous.clock_s), 1) if previous else 1
    key_s = previous.key_s if previous and clock_s - previous.key_s < KEY_STEP_S else clock_s
    luma = found.luma if key_s == clock_s else None

    def node(streak: Streak) -> Node:
        odds = max(streak.score, 1e-3) / max(1 - streak.score, 1e-3)
        gain = min(math.log(odds) + settings.trust, settings.max_gain)
        streakiness = 0.0
        if streak.radius > settings.large_radius * height:  # hands, heads and bats are large and round
            streakiness = settings.streak_gain * (min(streak.length / streak.radius / 2, 2) - 1)
        gains = (gain + streakiness) * weight, max(-streakiness, 0) * weight
        shape = complex(*streak.centre) / height, streak.radius / height, streak.length / height
        return Node(step, clock_s, *shape, streak, *gains, weight, key_s == clock_s, luma, found.camera)

    shown = [(found.frame, found.time_s), *found.repeats]
    return _Slot(step, clock_s, key_s, luma, found.camera, shown, list(map(node, found.streaks)))


def _flights(slots: list[_Slot], settings: LinkerSettings, size: Size) -> list[LinkedFlight]:
    """Take the best chains, keep those that fly, and look again among the candidates that are left."""
    frames = [slot.nodes for slot in slots]
    flights: list[LinkedFlight] = []
    for _ in range(MAX_BALLS):
        if not (chains := best_chains(frames, settings)):
            break
        for chain in (trimmed(chain, settings) for chain in chains):
            taken = {flight.track for flight in flights}
            track = next((node.track for node in reversed(chain) if node.track and node.track not in taken), 0)
            flight = LinkedFlight(chain, flying_moments(chain, settings), track)
            if track or flight.is_convincing(settings, size):
                flights.append(flight)
        used = {node for chain in chains for node in chain}
        frames = [[n for n in nodes if n not in used and n.streak.score > FURTHER_BALL_SCORE] for nodes in frames]
    return flights


def _watch_landings(
    landings: dict[LinkedFlight, Landing], flights: list[LinkedFlight], slots: list[_Slot], due: list[_Slot]
) -> None:
    """Start watching where the flights that are `due` to end do so, and show every landing the newest frames."""
    pictures = [(slot.clock_s, slot.luma) for slot in slots if slot.luma is not None]
    for flight in flights:
        end, ending = flight.chain[-1], [node for node in flight.chain if node.luma is not None][-8:]
        earlier = [luma for clock_s, luma in pictures if 0.1 < end.clock_s - clock_s < 1.5][::4]
        ends = due[0].step <= end.step <= due[-1].step
        # Under a camera that moves, any mark on the floor is a spot that was not there before.
        lately = [slot.camera.to(end.camera) for slot in slots if 0.1 < end.clock_s - slot.clock_s < 1.5]
        if ends and ending and earlier and all(motion is NO_MOTION for motion in lately):
            landings[flight] = Landing(ending, earlier)
    for flight, landing in list(landings.items()):
        # If play goes on so soon, the ball was only hidden.
        goes_on = any(0 < other.chain[0].clock_s - landing.end.clock_s < MAX_REST_S / 2 for other in flights)
        if goes_on or due[0].clock_s - landing.end.clock_s > MAX_REST_S:
            del landings[flight]
        else:
            for picture in pictures:
                landing.watch(*picture)


def _points(
    slots: list[_Slot],
    flights: list[LinkedFlight],
    landings: dict[LinkedFlight, Landing],
    numbers: Iterator[int],
    size: Size,
) -> Iterator[TrackPoint]:
    rests = {flight: landing.sightings(min(size)) for flight, landing in landings.items()}
    for slot in slots:
        present = [flight for flight in flights if flight.chain[0].step <= slot.step <= flight.chain[-1].step]
        if len(present) > 1:
            present.sort(key=lambda flight: -flight.activity(slot.clock_s))
        balls: dict[int, tuple[Streak, State]] = {}
        for flight in present:
            flight.track = flight.track or next(numbers)
            balls[flight.track] = flight.report(slot.step, slot.clock_s, min(size))
        for flight, sightings in rests.items():
            if slot.key_s in sightings and slot.step > flight.chain[-1].step:
                balls.setdefault(flight.track, (sightings[slot.key_s], "resting"))
        for frame, time_s in slot.shown:
            for track, (streak, state) in balls.items():
                if state == "seen" or (0 <= streak.centre[0] < size[0] and 0 <= streak.centre[1] < size[1]):
                    yield TrackPoint(frame, time_s, track, streak, state)
