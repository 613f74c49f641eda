"""Follow a ball by its look, forward and backward from a sure flight, while it rolls, rests or is held."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np
import torch

from fmolib.ball.chains import STUDENT, LinkerSettings
from fmolib.ball.matcher import TEMPLATE_PX, Matcher, zoom_for
from fmolib.ball.nodes import FRAME_S, Appearance, Moment, Node, usual_radius
from fmolib.ball.patches import cut_patch
from fmolib.streaks import NO_MOTION, Floats, Pixels, Point, Streak

TEMPLATES = 6
LEAST_GAP = 3  # frames; a shorter gap is bridged as well as it could be followed
PATCH_SIDES = 48, 72, 112  # in the matcher's pixels; only a few, since each new shape compiles new kernels
MAX_FOLLOW_S = 10.0  # past its last flight, unless the user named the ball
SMOOTHING = 0.3  # how much of its radius and its look each sighting replaces
CLICKED_RADII = np.geomspace(0.003, 0.1, 12)  # the sizes that are tried for a named ball, in picture heights


class Sighted(NamedTuple):
    logit: float
    position: complex
    radius: float


class _Lead(NamedTuple):
    """Where and when the ball was perhaps last seen."""

    position: complex
    velocity: complex
    radius: float
    clock_s: float

    def after(self, match: Sighted, clock_s: float) -> "_Lead":
        """A weak match changes the velocity only in part, so that a passing shoe does not carry the search away."""
        velocity = (match.position - self.position) / (clock_s - self.clock_s)
        if match.logit <= 0:
            velocity = self.velocity + SMOOTHING * (velocity - self.velocity)
        return _Lead(match.position, velocity, self.radius * (match.radius / self.radius) ** SMOOTHING, clock_s)


class LookFollower:
    """Adds `followed` nodes to moments, and vouches for the candidates that it finds on its way."""

    def __init__(self, matcher: Matcher, settings: LinkerSettings) -> None:
        self.matcher, self.settings = matcher, settings

    def extend(self, chain: list[Node], moments: Sequence[Moment], taken: Container[Moment]) -> list[Node]:
        """Follow from both ends of a chain, and into its gaps, through `moments` that are not `taken`."""
        keys = [node for node in chain if node.moment.planes]
        open_moments = [moment for moment in moments if moment.planes]
        own, found = {node.moment for node in keys}, []
        for direction in (1, -1):
            ahead, nodes = open_moments[::direction], keys[::direction]
            for at, node in enumerate(nodes):
                way = []
                for moment in (each for each in ahead if direction * (each.step - node.moment.step) > 0):
                    if moment in own or moment in taken:
                        break
                    way.append(moment)
                is_brief_gap = at + 1 < len(nodes) and len(way) < LEAST_GAP
                if (
                    way
                    and not is_brief_gap
                    and direction not in node.searched
                    and _fits_template(node)
                    and (appearance := self.appearance_of(keys, node))
                ):
                    velocity = nodes[at - 1].velocity_to(node) if at else 0j
                    walked = self._walk(node, velocity, appearance, way, direction, any(each.named for each in chain))
                    own |= {each.moment for each in walked}
                    found += walked
        return found

    def appearance_of(self, chain: list[Node], near: Node) -> Appearance | None:
        """From the surest and sharpest sightings about a node; failing those, what it was followed by."""
        seen = [
            node
            for node in chain
            if node.state == "seen" and min(node.logit, node.verdict) > 0 and _fits_template(node)
        ]
        if len(seen) < TEMPLATES // 2:
            return near.appearance

        def worth(node: Node) -> float:
            seconds = abs(node.moment.clock_s - near.moment.clock_s)
            return node.streak.score - math.log1p(abs(node.axis) / node.radius) - seconds

        best = sorted(seen, key=worth)[-TEMPLATES:]
        vector = self._summarise([(node.moment, node.position) for node in best], usual_radius(best))
        furthest = max(seen, key=lambda node: abs(node.position - near.position))
        latest_s = min((node.moment.clock_s for node in seen), key=lambda clock_s: abs(clock_s - near.moment.clock_s))
        return Appearance(vector, latest_s, (replace(furthest.moment, nodes=[]), furthest.position))

    def name(self, moment: Moment, pixel: Point) -> Node:
        """The ball at a pixel that the user gave: a sure candidate there, or else whatever looks most like a ball."""
        position, noise = moment.position_of(pixel), self.settings.position_noise
        candidates = [node for node in moment.nodes if node.logit > 0 and node.covers(position, 2 * noise)]
        if candidates:
            node = max(candidates, key=lambda node: node.logit)
        else:
            sizes = (self._as_ball(moment, position, radius) for radius in CLICKED_RADII)
            node = _add(moment, max(sizes, key=lambda match: match.logit))
        vector = self._summarise([(moment, node.position)], node.radius)
        node.named, node.verdict = True, math.inf
        node.appearance = Appearance(vector, moment.clock_s, (replace(moment, nodes=[]), node.position))
        return node

    def likeness(self, chain: list[Node], appearance: Appearance) -> float:
        """The mean log odds that a few of a chain's nodes show the ball of this appearance."""
        keys = [node for node in chain if node.moment.planes]
        sample = keys[:: math.ceil(len(keys) / TEMPLATES) or 1]
        return fmean(
            [self._match(n.moment, n.position, n.radius, n.radius, appearance.vector).logit for n in sample] or [0]
        )

    def _walk(
        self, last: Node, velocity: complex, appearance: Appearance, way: list[Moment], direction: int, named: bool
    ) -> list[Node]:
        """Find the ball in one moment after another, until there has been no sure match for `max_gap_s`.

        Weak matches steer the search, but count only if a sure one follows.
        """
        settings, found, weak = self.settings, list[Node](), list[tuple[Moment, Sighted]]()
        lead = _Lead(last.position, velocity, last.radius, last.moment.clock_s)
        vector, doubt = appearance.vector, 0.0
        for moment in way:
            too_late = abs(moment.clock_s - appearance.clock_s) > MAX_FOLLOW_S and not named
            if too_late or abs(moment.clock_s - last.moment.clock_s) > settings.max_gap_s:
                last.searched += (direction,)
                break
            match = self._search(moment, lead, vector, appearance)
            if match.logit + settings.trust < 0 or not moment.shows(match.position):
                continue
            lead = lead.after(match, moment.clock_s)
            weak.append((moment, Sighted(match.logit + settings.trust, lead.position, lead.radius)))
            doubt = max(doubt, -match.logit / 2)  # a weak match may have led the search to something else
            if match.logit > doubt:
                found += [_sighting(*each, appearance, named) for each in weak]
                last, weak, doubt = found[-1], [], 0.0
                # The light changes as it goes. Half of what is looked for stays the flight's own, or it would drift.
                lately = (appearance.vector + self._summarise([(moment, lead.position)], lead.radius)) / 2
                vector = vector + SMOOTHING * (lately - vector)
        return found

    def _search(self, moment: Moment, lead: _Lead, vector: Floats, appearance: Appearance) -> Sighted:
        """The ball may have kept its velocity, or have been stopped, and it wanders as in a random walk."""
        settings, seconds = self.settings, moment.clock_s - lead.clock_s
        least_spread, half_way = settings.spread(lead.radius, FRAME_S, 0), lead.velocity * seconds / 2
        spread = least_spread * math.sqrt(max(abs(seconds) / FRAME_S, 1)) + abs(half_way)
        width_cost = math.log(spread / least_spread)  # the wider the search, the more places for a look-alike
        cost = settings.sure_match + width_cost + settings.speck_penalty(lead.radius)
        expected, least_logit = lead.position + half_way, cost - settings.trust
        match = self._match(moment, expected, lead.radius, spread, vector, appearance.elsewhere, least_logit)
        return match._replace(logit=match.logit - cost)

    def _as_ball(self, moment: Moment, click: complex, radius: float) -> Sighted:
        """How well what lies under a click passes for a ball of about this radius."""
        spread, centre = self.settings.spread(radius, 0, 0), click
        for _ in range(2):  # the first match centres the template
            match = self._match(moment, click, radius, spread, self._summarise([(moment, centre)], radius))
            centre = match.position
        # A click falls on something large by chance more easily.
        return match._replace(logit=match.logit - math.log(spread / self.settings.position_noise))

    def _summarise(self, places: list[tuple[Moment, complex]], radius: float) -> Floats:
        templates = [_patch(moment, position, _scale(moment, radius), TEMPLATE_PX) for moment, position in places]
        return self.matcher.appearance(torch.from_numpy(np.stack(templates))[None]).numpy()

    def _match(
        self,
        moment: Moment,
        expected: complex,
        radius: float,
        spread: float,
        vector: Floats,
        elsewhere: tuple[Moment, complex] | None = None,
        least_logit: float = -math.inf,
    ) -> Sighted:
        """The likeliest place for the ball, given that it strays from the `expected` one by about `spread`.

        A match below `least_logit` is of no use, so no time is spent on asking whether it is scenery.
        """
        scale = _scale(moment, radius)
        side = next((side for side in PATCH_SIDES if side > 4 * spread * scale + TEMPLATE_PX), PATCH_SIDES[-1])
        patches, scenery = [_patch(moment, expected, scale, side)], None
        if elsewhere and abs(elsewhere[1] - expected) * scale > side / 2 and elsewhere[0].shows(expected):
            scenery = _patch(elsewhere[0], expected, scale, side)
            if moment.camera.to(elsewhere[0].camera) is NO_MOTION:
                # Under a fixed camera, lines and lettering can be wiped from around a ball that lies among them.
                wiped = patches[0].astype(int) - scenery + np.median(scenery, axis=(0, 1))
                patches.append(wiped.clip(0, 255).astype(np.uint8))
        maps = self._maps(patches, vector)
        # Each cell takes the plain picture or the wiped one, whichever shows the ball better.
        logits, x, y, log_radii = np.where(maps[-1, 0] > maps[0, 0], maps[-1], maps[0])
        offsets, radii = (x + 1j * y - (1 + 1j) * (side - 1) / 2) / scale, np.exp(log_radii) / scale
        costs = STUDENT * np.log1p(np.abs(offsets / spread) ** 2 / 2)
        costs += self.settings.resize_cost * np.log(radii / radius) ** 2
        if scenery is not None and (logits - costs).max() >= least_logit:
            # The surer a look-alike was there, the surer this is not the ball.
            logits = np.minimum(logits, -cv2.dilate(self._maps([scenery], vector)[0, 0], None))
        logits = logits - costs
        best = np.unravel_index(logits.argmax(), logits.shape)
        return Sighted(float(logits[best]), expected + complex(offsets[best]), float(radii[best]))

    def _maps(self, patches: list[Pixels], vector: Floats) -> Floats:
        return self.matcher(torch.from_numpy(np.stack(patches)), torch.from_numpy(vector)).numpy()


def _fits_template(node: Node) -> bool:
    """Whether its streak is so short that a template shows all of it. A faster ball is the detector's business."""
    return (abs(node.axis) + 2 * node.radius) * _scale(node.moment, node.radius) < TEMPLATE_PX


def _scale(moment: Moment, radius: float) -> float:
    """The matcher's pixels in one picture height."""
    working_height = min(moment.planes[0].shape)
    return zoom_for(radius * working_height) * working_height


def _patch(moment: Moment, position: complex, scale: float, side: int) -> Pixels:
    return cut_patch(moment.planes, moment.size, moment.pixel_of(position), side / scale * min(moment.size), side)


def _sighting(moment: Moment, match: Sighted, appearance: Appearance, named: bool) -> Node:
    """The candidate that is already there, if the detector found this ball too, or else a new node."""
    there = [node for node in moment.nodes if node.covers(match.position, match.radius)]
    sure = [node for node in there if node.track or node.named or min(node.logit, node.verdict) > 0]
    moment.nodes = [node for node in moment.nodes if node not in there] + sure[:1]
    node = sure[0] if sure else _add(moment, match)
    node.verdict, node.appearance, node.named = max(node.verdict, match.logit), appearance, node.named or named
    return node


def _add(moment: Moment, match: Sighted) -> Node:
    centre, score = moment.pixel_of(match.position), (1 + math.tanh(match.logit / 2)) / 2
    return moment.add(Streak(centre, centre, centre, match.radius * min(moment.size), score), "followed")
