"""The default tracker: link candidates into flights, judge each whole, and report them a bounded time later."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise

from fmolib.streaks import Detections, Size, State, Streak, TrackPoint
from fmolib.tracking.chains import LinkerSettings, Node, best_chains, stray
from fmolib.tracking.resting import RestWatcher

MAX_BALLS = 4
RESTING_GAIN = 0.3
MEMORY_S = 0.7  # reported frames are kept this long, so that their tracks carry on


@dataclass
class _Slot:
    """One distinct picture: the frames that show it, and its candidates."""

    step: int
    clock_s: float
    shown: list[tuple[int, float]]
    nodes: list[Node]


def link(detections: Iterable[Detections], size: Size, settings: LinkerSettings | None = None) -> Iterator[TrackPoint]:
    """Stream points in frame order, the ball in play first in each frame. They lag by one to two `lag_s`."""
    settings = settings or LinkerSettings()
    watcher, numbers, height = RestWatcher(size), count(1), min(size)
    slots: list[_Slot] = []
    reported = 0  # how many of the slots

    def report(until: int) -> Iterator[TrackPoint]:
        flights = _flights(slots, settings, height)
        for slot in slots[reported:until]:
            present = [flight for flight in flights if flight.chain[0].step <= slot.step <= flight.chain[-1].step]
            for flight in sorted(present, key=lambda flight: -flight.activity(slot.clock_s)):
                flight.track = flight.track or next(numbers)
                streak, state = flight.report(slot, height)
                if state == "seen" or (0 <= streak.centre[0] < size[0] and 0 <= streak.centre[1] < size[1]):
                    points.extend(TrackPoint(frame, time_s, flight.track, streak, state) for frame, time_s in slot.shown)
        yield from sorted(points, key=lambda point: point.frame)
        points.clear()

    points: list[TrackPoint] = []
    for step, found in enumerate(detections):
        if found.cut:
            yield from report(len(slots))
            slots, reported = [], 0
        clock_s = found.time_s if found.clock_s is None else found.clock_s
        weight = min(30 * (clock_s - slots[-1].clock_s), 1) if slots else 1
        nodes = [
            Node(step, clock_s, complex(*streak.centre) / height, streak, _gain(streak, settings) * weight, weight)
            for streak in found.streaks
        ] + [
            Node(step, clock_s, complex(*streak.centre) / height, streak, RESTING_GAIN * weight, weight, resting=True)
            for streak in watcher.update(found)
        ]
        slots.append(_Slot(step, clock_s, [(found.frame, found.time_s), *found.repeats], nodes))
        if clock_s - slots[reported].clock_s >= 2 * settings.lag_s:
            until = bisect_left(slots, clock_s - settings.lag_s, key=lambda slot: slot.clock_s)
            yield from report(until)
            forget = bisect_left(slots, slots[until - 1].clock_s - MEMORY_S, key=lambda slot: slot.clock_s)
            slots, reported = slots[forget:], until - forget
    yield from report(len(slots))


def _gain(streak: Streak, settings: LinkerSettings) -> float:
    score = min(max(streak.score, 0.01), 0.98)
    return math.log(score / (1 - score)) + settings.trust


@dataclass
class _Flight:
    chain: list[Node]
    evidence: list[float]  # for each node, in seconds of sure, smooth and fast motion
    track: int

    def activity(self, clock_s: float) -> float:
        return sum(seconds for node, seconds in zip(self.chain, self.evidence) if abs(node.clock_s - clock_s) < 1)

    def report(self, slot: _Slot, height: float) -> tuple[Streak, State]:
        """The ball in a frame that the chain spans."""
        chain = self.chain
        at = bisect_left(chain, slot.step, key=lambda node: node.step)
        node = chain[at]
        if node.step == slot.step:
            node.track = self.track
            return node.streak.heading(_heading(chain, at)), "resting" if node.resting else "seen"
        position, velocity = _bridge(chain, at, slot.clock_s)
        half = velocity / abs(velocity) * min(node.streak.length, chain[at - 1].streak.length) / 2 if velocity else 0
        start, centre, end = ((z.real, z.imag) for z in (position * height + share * half for share in (-1, 0, 1)))
        return Streak(start, centre, end, node.streak.radius, 0.0), "bridged"


def _flights(slots: list[_Slot], settings: LinkerSettings, height: float) -> list[_Flight]:
    """Take the best chains, keep those that fly, and look again among the candidates that are left."""
    frames = [slot.nodes for slot in slots]
    flights: list[_Flight] = []
    for _ in range(MAX_BALLS):
        chains = best_chains(frames, settings, height)
        for chain in chains:
            evidence = _evidence(chain, settings, height)
            taken = {flight.track for flight in flights}
            track = next((node.track for node in reversed(chain) if node.track and node.track not in taken), 0)
            if sum(evidence) >= settings.flight_evidence_s or (track and len(chain) > 2):
                flights.append(_Flight(chain, evidence, track))
        used = {node for chain in chains for node in chain}
        frames = [[node for node in nodes if node not in used] for nodes in frames]
        if not chains:
            break
    return flights


def _velocity(a: Node, b: Node) -> complex:
    return (b.position - a.position) / (b.clock_s - a.clock_s)


def _evidence(chain: list[Node], settings: LinkerSettings, height: float) -> list[float]:
    evidence = [0.0] * len(chain)
    for at, ((a, b), c) in enumerate(zip(pairwise(chain), chain[2:]), start=1):
        velocity, seconds = _velocity(a, b), c.clock_s - b.clock_s
        smooth = stray(settings, velocity, seconds, c.position - b.position, b.streak.radius / height) < 2
        if smooth and abs(_velocity(a, c)) > settings.flight_speed and c.step - a.step <= 3:
            evidence[at] = (a.streak.score * b.streak.score * c.streak.score) * seconds / (c.step - b.step)
    return evidence


def _heading(chain: list[Node], at: int) -> tuple[float, float]:
    """The step to or from a node that lies best along its streak. At a hit, the other one points elsewhere."""
    axis = complex(*chain[at].streak.end) - complex(*chain[at].streak.start)
    steps = [b.position - a.position for a, b in pairwise(chain[max(at - 1, 0) : at + 2])]
    step = max(steps, key=lambda step: abs((step * axis.conjugate()).real), default=0j)
    return step.real, step.imag


def _bridge(chain: list[Node], at: int, clock_s: float) -> tuple[complex, complex]:
    """Position and velocity in the gap before `chain[at]`.

    The ball keeps the velocity that it had, then takes the one that it has afterwards. Where those two lines
    meet is the hit, whose corner a straight line would cut.
    """
    a, b = chain[at - 1], chain[at]
    across, gap, elapsed = _velocity(a, b), b.clock_s - a.clock_s, clock_s - a.clock_s
    before = _velocity(chain[at - 2], a) if at > 1 else across
    after = _velocity(b, chain[at + 1]) if at + 1 < len(chain) else across
    change = before - after
    turn_s = min(max(((across - after) / change).real, 0), 1) * gap if change else 0
    miss = (across - after) * gap - change * turn_s  # shared out evenly, so that the bridge ends on b
    position = a.position + before * min(elapsed, turn_s) + after * max(elapsed - turn_s, 0) + miss * elapsed / gap
    return position, before if elapsed < turn_s else after
