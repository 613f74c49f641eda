"""Find the chains of candidates that best form flights, by dynamic programming.

Positions are complex numbers, x + iy, in picture heights. Costs and gains are in log odds.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fmolib.streaks import Streak


@dataclass(frozen=True)
class LinkerSettings:
    """Lengths are in picture heights (the shorter side) and times in seconds. Rates are per 1/30 s."""

    lag_s: float = 2.0  # how much of the future a decision waits for
    max_gap_s: float = 0.3  # the longest gap that is bridged
    max_speed: float = 20.0
    trust: float = 1.0  # added to each candidate's log odds; higher follows fainter balls, and more clutter
    start_cost: float = 9.0
    gap_cost: float = 0.7
    hit_cost: float = 5.0  # a hit or bounce: any change of velocity
    hit_speed: float = 0.8  # the typical speed after one
    position_noise: float = 0.004
    acceleration: float = 3.0
    turn: float = 0.2  # the share of its velocity that a ball may lose or turn, per 1/30 s
    flight_speed: float = 0.15  # slower steps are no evidence of a flight
    flight_evidence_s: float = 0.13  # how much sure, smooth and fast motion makes a chain a flight


@dataclass(eq=False, slots=True)
class Node:
    """One candidate. `weight` is its frame's duration over 1/30 s, at most 1: near frames repeat their evidence."""

    step: int
    clock_s: float
    position: complex
    streak: Streak
    gain: float
    weight: float
    resting: bool = False
    track: int = 0  # set once it has been reported


class _Path(NamedTuple):
    total: float
    node: Node
    velocity: complex | None
    before: "_Path | None"
    joined: bool  # false where a new chain starts


def stray(settings: LinkerSettings, velocity: complex, seconds: float, step: complex, radius: float) -> float:
    """How far `step` ends from where `velocity` led, over how far a ball in free flight might."""
    spread = settings.position_noise + 0.3 * radius + settings.acceleration * seconds**2 / 2
    return abs(step - velocity * seconds) / (spread + settings.turn * abs(velocity) * seconds)


def best_chains(frames: Sequence[Sequence[Node]], settings: LinkerSettings, height: float) -> list[list[Node]]:
    """The chains, one at a time, with the greatest total of gains less costs."""
    recent: deque[list[_Path]] = deque()
    best: _Path | None = None
    for nodes in filter(None, frames):
        now = nodes[0]
        while recent and now.clock_s - recent[0][0].node.clock_s > settings.max_gap_s and now.step - recent[0][0].node.step > 1:
            recent.popleft()
        earlier = sorted((path for paths in recent for path in paths), key=lambda path: -path.total)
        paths = [path for node in nodes for path in _best_paths(node, earlier, best, settings, height)]
        recent.append(paths)
        leader = max(paths, key=lambda path: path.total)
        if leader.total > (best.total if best else 0):
            best = leader
    chains: list[list[Node]] = [[]]
    while best:
        chains[-1].append(best.node)
        if not best.joined:
            chains.append([])
        best = best.before
    return [chain[::-1] for chain in chains[-2::-1]]


def _best_paths(node: Node, earlier: list[_Path], best: _Path | None, settings: LinkerSettings, height: float) -> list[_Path]:
    """The two best ways to reach a node from different nodes. Only later frames can tell which velocity was right."""
    start = (best.total if best else 0) - (0 if node.track else settings.start_cost)
    first, second = _Path(start, node, None, best, False), None
    floor, radius = start, node.streak.radius / height
    for path in earlier:
        if path.total <= floor:
            break
        previous = path.node
        seconds, step = node.clock_s - previous.clock_s, node.position - previous.position
        speed = abs(step) / seconds
        if speed > settings.max_speed:
            continue
        # A long streak says by itself that its ball is fast.
        expected = settings.hit_speed + 30 * node.streak.length / height
        cost = 1.5 * math.log1p((speed / expected) ** 2) + math.log(max(seconds * 30, 1))
        if path.velocity is not None:
            smooth = 1.5 * math.log1p(stray(settings, path.velocity, seconds, step, radius) ** 2 / 2)
            cost = min(cost + settings.hit_cost, smooth * (node.weight if smooth < 2 else 1))
        cost += abs(math.log(node.streak.radius / previous.streak.radius)) ** 2 * node.weight
        total = path.total - cost - settings.gap_cost * (node.step - previous.step - 1) * node.weight
        if total > floor:
            new = _Path(total, node, step / seconds, path, True)
            same = first.joined and first.before is not None and first.before.node is previous
            if total > first.total:
                first, second = new, second if same else first
            elif not same:
                second = new
            floor = max(second.total if second else start, first.total - settings.hit_cost)
    return [path._replace(total=path.total + node.gain) for path in (first, second) if path]
