"""Say where a chain's ball is in each frame, also in those that it only bridges."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from fmolib.ball.chains import LinkerSettings
from fmolib.ball.nodes import KEY_STEP_S, Moment, Node
from fmolib.streaks import Floats, State, Streak

LEAST_SURENESS = 0.3


class Standing(IntEnum):
    """How a ball relates to the one that the user named."""

    OTHER = 0
    ALIKE = 1
    NAMED = 2


@dataclass(eq=False)
class LinkedFlight:
    """A chain that is taken for a ball."""

    chain: list[Node]
    settings: LinkerSettings
    track: int = 0
    standing: Standing = Standing.OTHER

    def spans(self, moment: Moment) -> bool:
        return self.chain[0].moment.step <= moment.step <= self.chain[-1].moment.step

    def rank(self, clock_s: float | None = None) -> tuple[int, float]:
        """The ball of the game being filmed is larger and surer than others, moves further, and lasts longer."""
        times, activity = self._activity
        if clock_s is None or not len(times):
            return self.standing, float(activity.sum())
        radius_now = self.chain[1 + np.abs(times - clock_s).argmin()].radius
        return self.standing, radius_now * float(activity[np.abs(times - clock_s) < self.settings.lag_s].sum())

    @cached_property
    def _activity(self) -> tuple[Floats, Floats]:
        steps = list(pairwise(self.chain))
        activity = [b.moment.weight * b.radius * math.sqrt(abs(a.velocity_to(b))) * _sureness(b) for a, b in steps]
        return np.array([b.moment.clock_s for _, b in steps]), np.array(activity)

    def report(self, moment: Moment) -> tuple[Streak, State]:
        """The ball in a moment that the chain spans."""
        chain = self.chain
        at = bisect_left(chain, moment.step, key=lambda node: node.moment.step)
        node = chain[at]
        if node.moment is moment:
            node.track, node.named = self.track, self.standing == Standing.NAMED
            return node.streak.heading(_heading(chain, at)), self._state(at)
        position, velocity = _bridge(chain, at, moment.clock_s, self.settings.acceleration)
        half = velocity / abs(velocity) * min(abs(node.axis), abs(chain[at - 1].axis)) / 2 if velocity else 0
        start, centre, end = map(moment.pixel_of, (position - half, position, position + half))
        # Above 40 fps only key frames are followed, so those between two of them share their state.
        between = (
            not moment.key
            and node.state == "followed"
            and abs(node.moment.clock_s - chain[at - 1].moment.clock_s) < 2 * KEY_STEP_S
        )
        return Streak(start, centre, end, node.streak.radius, 0.0), self._state(at) if between else "bridged"

    def _state(self, at: int) -> State:
        """A followed ball rests if it stays within its own radius for as long as a gap may last."""
        node = self.chain[at]
        if node.state == "seen":
            return "seen"
        reach_s = self.settings.max_gap_s / 2
        near = (other for other in self.chain if abs(other.moment.clock_s - node.moment.clock_s) < reach_s)
        return "resting" if all(node.covers(other.position) for other in near) else "followed"


def _sureness(node: Node) -> float:
    """Log odds, since probabilities near 1 all look alike. A thing that was only followed may be a boot."""
    return max(min(node.logit, node.verdict), LEAST_SURENESS) if node.state == "seen" else LEAST_SURENESS


def _heading(chain: list[Node], at: int) -> tuple[float, float]:
    """The step to or from a node that lies best along its streak. At a hit, the other one points elsewhere."""
    near = chain[max(at - 1, 0) : at + 2]
    steps = [complex(*b.streak.centre) - complex(*a.streak.centre) for a, b in pairwise(near)]
    step = max(steps, key=lambda step: abs((step * chain[at].axis.conjugate()).real), default=0j)
    return step.real, step.imag


def _bridge(chain: list[Node], at: int, clock_s: float, acceleration: float) -> tuple[complex, complex]:
    """Position and velocity in the gap before `chain[at]`.

    The ball keeps the velocity that it had, then takes the one that it has afterwards. Where those two lines
    meet is the hit, whose corner a straight line would cut.
    """
    a, b = chain[at - 1], chain[at]
    across, gap, elapsed = a.velocity_to(b), b.moment.clock_s - a.moment.clock_s, clock_s - a.moment.clock_s
    before = chain[at - 2].velocity_to(a) if at > 1 else across
    after = b.velocity_to(chain[at + 1]) if at + 1 < len(chain) else across
    change = before - after
    if abs(change) < acceleration * gap:  # gravity could have done it, so there was no hit
        share = elapsed / gap
        return a.position + (across + change / 2 * (1 - share)) * elapsed, before - change * share
    turn_s = min(max(((across - after) / change).real, 0), 1) * gap if change else 0
    miss = (across - after) * gap - change * turn_s  # shared out evenly, so that the bridge ends on b
    position = a.position + before * min(elapsed, turn_s) + after * max(elapsed - turn_s, 0) + miss * elapsed / gap
    return position, before if elapsed < turn_s else after
