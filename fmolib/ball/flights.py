"""Judge whether a chain of candidates is a flight, and say where its ball is in each frame."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from fmolib.ball.chains import LinkerSettings, Node, stray
from fmolib.ball.surroundings import moves_freely
from fmolib.streaks import Size, State, Streak

GENTLE = 2.0  # picture heights a second squared
LEAST_SPAN = 0.02  # jitter can be fast, but gets nowhere
LEAP_S, LEAP = 0.1, 0.05
SAMPLES = 15  # steps whose surroundings are examined


@dataclass(eq=False)
class LinkedFlight:
    """A chain, with its moments of sure, smooth and fast motion: (from, to, seconds of evidence)."""

    chain: list[Node]
    moments: list[tuple[Node, Node, float]]
    track: int

    def is_convincing(self, settings: LinkerSettings, size: Size) -> bool:
        """Judged whole, so that the fast part of a flight vouches for its slow part."""
        evidence = sum(seconds for *_, seconds in self.moments)
        duration_s = self.chain[-1].clock_s - self.chain[0].clock_s
        needed = min(settings.least_evidence_s + settings.evidence_share * duration_s, settings.ample_evidence_s)
        if (
            evidence < needed
            or max(abs(b.position - self.moments[0][0].position) for _, b, _ in self.moments) < LEAST_SPAN
        ):
            return False
        sample = self.moments[:: -(-len(self.moments) // SAMPLES)]
        free = sum(
            seconds
            for a, b, seconds in sample
            if a.luma is None
            or b.luma is None
            or moves_freely(a.luma, b.luma, a.position, b.position, a.radius, a.camera.to(b.camera), size)
        ) / sum(seconds for *_, seconds in sample)
        return free >= 0.5 and evidence * free >= needed

    def activity(self, clock_s: float) -> float:
        return sum(seconds for node, _, seconds in self.moments if abs(node.clock_s - clock_s) < 1)

    def report(self, step: int, clock_s: float, height: float) -> tuple[Streak, State]:
        """The ball in a frame that the chain spans."""
        chain = self.chain
        at = bisect_left(chain, step, key=lambda node: node.step)
        node = chain[at]
        if node.step == step:
            node.track = self.track
            return node.streak.heading(_heading(chain, at)), "seen"
        position, velocity = _bridge(chain, at, clock_s)
        half = velocity / abs(velocity) * min(node.length, chain[at - 1].length) / 2 if velocity else 0
        start, centre, end = ((z.real * height, z.imag * height) for z in (position - half, position, position + half))
        return Streak(start, centre, end, node.streak.radius, 0.0), "bridged"


def trimmed(chain: list[Node], settings: LinkerSettings) -> list[Node]:
    """Without the ends that were reached by a leap and never fly: something else, near where the ball was lost."""
    pieces = [chain[:1]]
    for a, b in pairwise(chain):
        if b.step - a.step > 1 and b.clock_s - a.clock_s > LEAP_S and abs(b.position - a.position) > LEAP:
            pieces.append([])
        pieces[-1].append(b)
    kept = [
        at
        for at, piece in enumerate(pieces)
        if len(pieces) == 1
        or any(node.track for node in piece)
        or sum(m[2] for m in flying_moments(piece, settings)) > settings.least_evidence_s
    ]
    return [node for piece in pieces[kept[0] : kept[-1] + 1] for node in piece] if kept else chain


def flying_moments(chain: list[Node], settings: LinkerSettings) -> list[tuple[Node, Node, float]]:
    spaced, moments = [node for node in chain if node.key], []
    for a, b, c in zip(spaced, spaced[1:], spaced[2:]):
        seconds = c.clock_s - b.clock_s
        smooth = stray(settings, _velocity(a, b), seconds, c.position - b.position, b) < 2.5 or _points_along(a, b, c)
        unbroken = c.step - a.step == 2 or c.clock_s - a.clock_s < 0.13
        if smooth and unbroken and (speed := abs(_velocity(a, c))) > settings.flight_speed:
            sureness = a.streak.score * b.streak.score * c.streak.score * min(speed / settings.sure_speed, 1) ** 2
            moments.append((b, c, sureness * min(seconds, 0.05)))
    return moments


def _points_along(a: Node, b: Node, c: Node) -> bool:
    """Whether b is a long streak that lies along the way from a to c: a flight, however sharply it curves."""
    axis, way = complex(*b.streak.end) - complex(*b.streak.start), c.position - a.position
    return b.length > max(3 * b.radius, abs(way) / 6) and abs((way * axis.conjugate()).real) > 0.9 * abs(way * axis)


def _velocity(a: Node, b: Node) -> complex:
    return (b.position - a.position) / (b.clock_s - a.clock_s)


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
    if abs(change) < GENTLE * gap:  # gravity could have done it, so there was no hit
        share = elapsed / gap
        return a.position + (across + change / 2 * (1 - share)) * elapsed, before - change * share
    turn_s = min(max(((across - after) / change).real, 0), 1) * gap if change else 0
    miss = (across - after) * gap - change * turn_s  # shared out evenly, so that the bridge ends on b
    position = a.position + before * min(elapsed, turn_s) + after * max(elapsed - turn_s, 0) + miss * elapsed / gap
    return position, before if elapsed < turn_s else after
