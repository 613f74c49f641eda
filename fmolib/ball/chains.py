"""Find the chains of candidates that best form flights, by dynamic programming.

Positions are complex numbers, x + iy, in picture heights. Costs and gains are in log odds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, log1p
from typing import NamedTuple

from fmolib.streaks import CameraPose, Pixels, Streak

BEAM = 12  # how many paths may be extended in each frame


@dataclass(frozen=True)
class LinkerSettings:
    """Lengths are in picture heights (the shorter side) and times in seconds. Gains and costs are per 1/30 s."""

    lag_s: float = 2.0  # how much of the future a decision waits for
    max_gap_s: float = 0.5  # the longest gap that is bridged
    max_speed: float = 20.0
    trust: float = 1.5  # added to each candidate's log odds; higher follows fainter balls, and more clutter
    max_gain: float = 4.0  # so that one sure impostor cannot pay for a detour
    start_cost: float = 9.0
    gap_cost: float = 0.7
    hit_cost: float = 5.0  # a hit or bounce: any change of velocity
    hit_speed: float = 0.8  # the typical speed after one
    max_speed_cost: float = 3.0  # below `max_gain`, or no chain could start with a very fast step
    swerve_cost: float = 1.5
    resize_cost: float = 2.0
    large_radius: float = 0.02
    streak_gain: float = 2.0  # for a large candidate that is long; one that is round loses as much
    position_noise: float = 0.004
    acceleration: float = 3.0
    turn: float = 0.2  # the share of its velocity that a ball may lose or turn in a step
    flight_speed: float = 0.15  # slower steps are no evidence of a flight
    sure_speed: float = 0.3  # and those below this are weak evidence: spray and sleeves drift that fast
    # How much sure, smooth, fast and free motion makes a chain a flight. The longer it is, the more it needs.
    least_evidence_s: float = 0.03
    evidence_share: float = 0.12
    ample_evidence_s: float = 0.25


@dataclass(eq=False, slots=True)
class Node:
    """One candidate.

    Attributes:
        doubt: What its gain has lost for being large and round.
        weight: Its frame's duration over 1/30 s, at most 1: near frames repeat their evidence.
        key: Whether its frame is among the 30 or so a second by which motion is judged. Only those keep `luma`.
    """

    step: int
    clock_s: float
    position: complex
    radius: float
    length: float
    streak: Streak
    gain: float
    doubt: float
    weight: float
    key: bool
    luma: Pixels | None
    camera: CameraPose
    track: int = 0  # set once it has been reported


class _Path(NamedTuple):
    total: float
    node: Node
    velocity: complex | None  # None where a chain starts
    before: "_Path | None"


def stray(settings: LinkerSettings, velocity: complex, seconds: float, step: complex, node: Node) -> float:
    """How far `step` ends from where `velocity` led, over how far a ball in free flight might."""
    expected = velocity * seconds
    spread = settings.position_noise + node.radius / 2 + settings.acceleration * seconds * seconds / 2
    return abs(step - expected) / (spread + settings.turn * abs(expected))


def best_chains(frames: Sequence[Sequence[Node]], settings: LinkerSettings) -> list[list[Node]]:
    """The chains, never two at once, with the greatest total of gains less costs."""
    alive: list[_Path] = []
    best: _Path | None = None
    for nodes in filter(None, frames):
        step, oldest, gap_cost = (
            nodes[0].step - 1,
            nodes[0].clock_s - settings.max_gap_s,
            settings.gap_cost * nodes[0].weight,
        )
        offers = [
            (path.total - gap_cost * (step - path.node.step), path)
            for path in alive
            if path.node.clock_s >= oldest or path.node.step == step
        ]
        offers = sorted(offers, key=lambda offer: -offer[0])[:BEAM]
        paths = [path for node in nodes for path in _best_paths(node, offers, best, settings)]
        alive = [path for _, path in offers] + paths
        for path in paths:
            if path.total > (best.total if best else 0):
                best = path
    chains: list[list[Node]] = [[]]
    while best:
        chains[-1].append(best.node)
        if best.velocity is None:
            chains.append([])
        best = best.before
    return [chain[::-1] for chain in chains[-2::-1]]


def _best_paths(
    node: Node, offers: list[tuple[float, _Path]], best: _Path | None, settings: LinkerSettings
) -> list[_Path]:
    """The two best ways to reach a node from different nodes. Only later frames can tell which velocity was right."""
    floor = (best.total if best else 0) - settings.start_cost
    if node.track and floor < 0:  # a track that was reported carries on for free
        floor, best = 0, None
    ways: dict[Node | None, _Path] = {None: _Path(floor + node.gain, node, None, best)}
    typical_speed = settings.hit_speed + 30 * node.length  # a long streak says by itself that its ball is fast
    for offer, path in offers:
        if offer <= floor:
            break
        previous = path.node
        seconds, step = node.clock_s - previous.clock_s, node.position - previous.position
        speed = abs(step) / seconds
        if speed > settings.max_speed:
            continue
        cost = min(1.5 * log1p((speed / typical_speed) ** 2), settings.max_speed_cost) + log(max(seconds * 30, 1))
        if path.velocity is not None:
            swerve = settings.swerve_cost * log1p(stray(settings, path.velocity, seconds, step, node) ** 2 / 2)
            cost = min(cost + settings.hit_cost, swerve * node.weight if swerve < 2 else swerve)
        if speed > 90 * node.radius:  # three radii a frame: it is round because the shutter is short
            cost -= min(node.doubt, previous.doubt)
        if offer - cost > floor:
            total = offer - cost - settings.resize_cost * log(node.radius / previous.radius) ** 2 * node.weight
            if previous not in ways or total + node.gain > ways[previous].total:
                ways[previous] = _Path(total + node.gain, node, step / seconds, path)
                floor = max(floor, total - settings.hit_cost)
    return [
        way
        for way in sorted(ways.values(), reverse=True, key=lambda way: way.total)[:2]
        if way.total >= floor + node.gain
    ]
