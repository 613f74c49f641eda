"""Find the chains of candidates that are most likely to be flights, by dynamic programming.

A path ends at a node n, with a velocity. Its total is a log-likelihood ratio against there being no ball:

    total(n) = gain(n) + max(best - start_cost,  max over earlier m of total(m) - gap(m, n) - motion(m, n))

`best` is the greatest total of any path that ended earlier, or 0. `gain` is a node's log odds, and `gap` a cost for
each frame with no node; both are scaled by a frame's duration, so a second of video is worth the same at any rate
from 30 fps up. `motion` is minus the log-likelihood of the step, against that of the likeliest one: the cheaper
of free flight and a hit. It is not scaled, since a hit happens once however many frames show it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log, log1p
from typing import NamedTuple

from fmolib.ball.nodes import FRAME_S, Node

BEAM = 8  # how many older paths may be extended in each frame, beside the previous frame's
MAX_BALLS = 4
LEAST_TRAVEL = 0.05  # picture heights; a logo, or jitter about one, gets nowhere
LEAST_KEPT_SPEED = 1 / 3  # after a leap; higher also ends a track where a ball is caught
STUDENT = 1.5  # errors follow Student's t in two dimensions, with one degree of freedom: (1 + 2) / 2


@dataclass(frozen=True)
class LinkerSettings:
    """Lengths are in picture heights and times in seconds. Gains and costs are log-likelihoods."""

    lag_s: float = 2.0  # how much of the future a decision waits for
    max_gap_s: float = 0.5  # the longest gap that is bridged, or searched by the ball's look
    trust: float = 1.5  # added to each candidate's log odds; higher follows fainter balls, and more clutter
    max_gain: float = 4.5  # so that one sure impostor cannot pay for a detour
    sure_verdict: float = 3.0  # the confidence that some part of a flight must have; the rest needs only even odds
    resuming_bonus: float = 1.0  # how much less will do while a ball is known to be in play
    sure_match: float = -1.0  # the matcher's own odds are for a ball anywhere in a patch, not where it is expected
    speck_radius: float = 0.0046  # a smaller thing shows no shape, so a stain or a far road marking looks like it
    speck_cost: float = 3.0  # the further evidence that it needs, for each log of its size below that
    start_cost: float = 9.0
    gap_cost: float = 0.7  # the detector misses about half the frames that are hard
    hit_cost: float = 5.0  # a hit or bounce: any change of velocity
    hit_speed: float = 0.8  # the typical speed after one
    max_speed_cost: float = 3.0  # no speed is less likely than this, since the camera may be near
    streak_gain: float = 4.0  # how much cheaper a hit is between long streaks, for each log of their elongation
    resize_cost: float = 2.0  # for each squared log ratio of radii
    position_noise: float = 0.004
    acceleration: float = 3.0
    turn: float = 0.2  # the share of its velocity that a ball may lose or turn in a step

    def speck_penalty(self, radius: float) -> float:
        return self.speck_cost * max(log(self.speck_radius / radius), 0)

    def spread(self, radius: float, seconds: float, travel: float) -> float:
        """About how far a ball in free flight ends from where its velocity led, after travelling this far."""
        return self.position_noise + radius / 2 + self.acceleration * seconds**2 / 2 + self.turn * travel


class _Path(NamedTuple):
    total: float
    node: Node
    velocity: complex | None  # None where a chain starts
    before: "_Path | None"


Gain = Callable[[Node], float]


def all_chains(frames: Sequence[Sequence[Node]], gain: Gain, settings: LinkerSettings) -> Iterator[list[Node]]:
    """Take the best chains, then look again among the likely candidates that are left."""
    frames = [[node for node in nodes if gain(node) > -settings.gap_cost] for nodes in frames]  # or a gap is cheaper
    for _ in range(MAX_BALLS):
        if not (chains := best_chains(frames, gain, settings)):
            break
        yield from chains
        used = {node for chain in chains for node in chain}
        frames = [[node for node in nodes if node not in used and gain(node) > 0] for nodes in frames]


def best_chains(frames: Sequence[Sequence[Node]], gain: Gain, settings: LinkerSettings) -> list[list[Node]]:
    """The chains, never two at once, with the greatest total."""
    older: list[_Path] = []
    latest: list[_Path] = []
    best: _Path | None = None
    for nodes in filter(None, frames):
        now = nodes[0].moment

        def offer(path: _Path, step: int = now.step, cost: float = settings.gap_cost * now.weight) -> float:
            return path.total - cost * (step - 1 - path.node.moment.step)

        older = [path for path in older if now.clock_s - path.node.moment.clock_s <= settings.max_gap_s]
        alive = sorted(older, key=offer, reverse=True)[:BEAM]
        alive += [path for path in latest if now.clock_s - path.node.moment.clock_s <= settings.max_gap_s]
        offers = sorted(((offer(path), path) for path in alive), key=lambda pair: -pair[0])
        latest = [
            path
            for node in nodes
            for path in _paths_to(node, min(gain(node), settings.max_gain) * now.weight, offers, best, settings)
        ]
        older = alive
        for path in latest:
            if path.total > (best.total if best else 0):
                best = path
    return _traced_back(best)


def _paths_to(
    node: Node, gain: float, offers: list[tuple[float, _Path]], best: _Path | None, settings: LinkerSettings
) -> list[_Path]:
    """The best way to reach a node, and the next best: only later frames can tell which velocity was right."""
    fresh = _Path((best.total if best else 0) - settings.start_cost + gain, node, None, best)
    if (node.track or node.named) and fresh.total < gain:  # what is known to be a ball starts for free
        fresh = _Path(gain, node, None, None)
    ways: dict[Node | None, _Path] = {None: fresh}
    # A path that is behind by more than a hit can never catch up, since the leader could then turn its way.
    hopeless = fresh.total - settings.max_speed_cost
    for offer, path in offers:
        if offer + gain <= hopeless:
            break
        cost, velocity = motion_cost(path.node, path.velocity, node, settings)
        if node.named != path.node.named and (path.velocity is None or is_leap(path.node, node, cost, settings)):
            continue  # a named ball hands its name on only in unbroken motion
        total = offer - (0 if node.judged_from == path.node.position else cost) + gain  # a verdict covers its step
        if total > hopeless and (path.node not in ways or total > ways[path.node].total):
            ways[path.node] = _Path(total, node, velocity, path)
            hopeless = max(hopeless, total - settings.hit_cost)
    return sorted((way for way in ways.values() if way.total > hopeless), key=lambda way: -way.total)[:2]


def motion_cost(
    previous: Node, velocity: complex | None, node: Node, settings: LinkerSettings
) -> tuple[float, complex]:
    """The cost of a step by a ball that reached `previous` with a `velocity`, and its velocity afterwards."""
    seconds, step = node.moment.clock_s - previous.moment.clock_s, node.position - previous.position
    measured, frames = step / seconds, seconds / FRAME_S
    resize = settings.resize_cost * log(node.radius / previous.radius) ** 2 * node.moment.weight
    # A long streak says by itself that its ball is fast. A longer wait spreads the ball over a wider area.
    length, previous_length = abs(node.axis), abs(previous.axis)
    typical_speed = settings.hit_speed + length / FRAME_S
    launch = min(STUDENT * log1p((abs(measured) / typical_speed) ** 2), settings.max_speed_cost) + log(max(frames, 1))
    if velocity is None:
        return launch + resize, measured
    expected = velocity * seconds
    miss = abs(step - expected)
    if previous_length > previous.radius:  # on a curve, the way out mirrors the way in about the streak
        miss = min(miss, abs(step - expected.conjugate() * previous.axis / previous.axis.conjugate()))
    spread = settings.spread(node.radius, seconds, abs(expected))
    flight = STUDENT * log1p((miss / spread) ** 2 / 2)
    # Clutter is seldom a long streak, and hardly ever twice running.
    noise = settings.position_noise
    elongation = min(length / (2 * node.radius + noise), previous_length / (2 * previous.radius + noise))
    hit = max(settings.hit_cost - settings.streak_gain * log1p(elongation), 0) + launch
    if flight < hit:
        return flight + resize, velocity + (measured - velocity) * min(frames, 1)  # a brief step is mostly noise
    return hit + resize, measured


def is_leap(previous: Node, node: Node, cost: float, settings: LinkerSettings) -> bool:
    """A long step that is no free flight. It may lead to something else."""
    return cost > settings.hit_cost and abs(node.position - previous.position) > LEAST_TRAVEL


def between_leaps(chain: list[Node], settings: LinkerSettings) -> Iterator[list[Node]]:
    run, velocity = chain[:1], None
    for previous, node in pairwise(chain):
        cost, velocity = motion_cost(previous, velocity, node, settings)
        if is_leap(previous, node, cost, settings):
            yield run
            run = []
        run.append(node)
    yield run


def split_at_jumps(chain: list[Node], settings: LinkerSettings) -> list[list[Node]]:
    """A ball that leaps flies on. Where the chain then moves far more slowly, it has jumped to something else."""
    parts: list[list[Node]] = []
    for run in between_leaps(chain, settings):
        if parts and _flies_on(parts[-1][-1], run):
            parts[-1] += run
        else:
            parts.append(run)
    return parts


def _flies_on(before: Node, run: list[Node]) -> bool:
    """Whether a run keeps some of the speed of the leap that led to it. Two nodes are too few to tell."""
    return len(run) < 3 or abs(run[0].velocity_to(run[2])) > LEAST_KEPT_SPEED * abs(before.velocity_to(run[0]))


def _traced_back(path: _Path | None) -> list[list[Node]]:
    chains, chain = [], []
    while path:
        chain.append(path.node)
        if path.velocity is None:
            chains.append(chain[::-1])
            chain = []
        path = path.before
    return chains[::-1]
