"""One frame's work: propose, select, judge whether the target shows, and learn."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fmolib.following.cues import Selector
from fmolib.following.detector import Detector, Proposal
from fmolib.following.geometry import Gate, Motion, flow, hough
from fmolib.following.occlusion import PointTracks
from fmolib.following.poses import Pose, Rectangle, Scene
from fmolib.following.variants import Variant, find_variant
from fmolib.streaks import Pixels

Visibility = Literal["visible", "partly occluded", "fully occluded"]
LOST, DOUBTFUL, LIKELY, BACK, SURE = 0.15, 0.4, 0.6, 0.72, 0.9  # calibrated scores
LEAST_SIDE = 4
LEAST_TURN, NUDGE = 1.5, 3.0  # degrees
NEW_VIEW_DEGREES, NEW_VIEW_SCALE, MAX_VIEWS = 25, 1.2, 3
FORGETTING = 0.05  # of the accumulated angle, each frame; swinging limbs would add up to a turn


@dataclass(frozen=True, slots=True)
class Sighting:
    """Where the target is in one frame, or None while it is fully occluded. `score` is calibrated, from 0 to 1."""

    pose: Pose | None
    score: float
    state: Visibility


class Follower:
    """Starts from a box on an (H, W, 3) RGB frame, and takes each later frame through `update`.

    Attributes:
        pose, proposals, motions, tracks: The last frame's, for inspection.
        views: Each detector, with the size and angle that it was made for. The one in use is last.
    """

    def __init__(self, rgb: Pixels, box: Rectangle, variant: str | Variant = "default") -> None:
        self.variant = find_variant(variant) if isinstance(variant, str) else variant
        self.scene, self.pose = Scene(rgb), Pose.of(box)
        self.views: list[tuple[Detector, Pose]] = []
        self.proposals: list[Proposal] = []
        self.motions: list[Motion] = []
        self.tracks, self.state = PointTracks(), "visible"
        self._gate, self._selector = Gate(), Selector(self.variant.cues)
        # Proposal selection never shrinks the box below its template, which keeps it from drifting inward.
        self._least_side = (
            LEAST_SIDE if self.variant.occlusion else self.pose.side * (0.5 if self.pose.side > 100 else 0.8)
        )
        self._doubted = 0  # for how many frames it has been partly occluded
        self._spin = 0.0  # degrees a frame, lately
        self._add_view()
        self._first, self._frames = copy.deepcopy(self.views[0]), 0

    @property
    def detector(self) -> Detector:
        return self.views[-1][0]

    def update(self, rgb: Pixels) -> Sighting:
        before, self.scene = self.scene, Scene(rgb)
        if self.state == "fully occluded":
            chosen = self._search_everywhere()
        else:
            self.motions = self._motions(before)
            self.proposals = self._propose()
            chosen = self._selector.choose(self.proposals, self.detector.probability, before, self.scene)
        chosen = self._second_opinion(chosen)
        probability = self.detector.probability(chosen.score)
        state = self.state = self._judge(chosen.pose, probability) if self.variant.occlusion else "visible"
        self._doubted = self._doubted + 1 if state == "partly occluded" else 0
        if state == "fully occluded":
            self.tracks = PointTracks()
            return Sighting(None, probability, state)
        if self.variant.geometry:
            self._spin += 0.5 * (min(max(chosen.pose.angle - self.pose.angle, -12), 12) - self._spin)
        self.pose = self._kept_in_bounds(chosen.pose)
        if state == "visible" and not (self.variant.views and self._changed_view(probability)):
            self.detector.learn(self.scene, self.pose)
        return Sighting(self.pose, probability, state)

    def _motions(self, before: Scene) -> list[Motion]:
        if self.variant.occlusion:
            self.tracks.advance(before, self.scene, self.pose)
            end = self.tracks.points[self.tracks.is_object]
            return hough(self.pose, end - self.tracks.steps[self.tracks.is_object, 0], end)
        if not self.variant.geometry:
            return []
        start = self.pose.grid(10, 0.8)
        end, consistent = flow(before, self.scene, start)
        return hough(self.pose, start[consistent], end[consistent])

    def _propose(self) -> list[Proposal]:
        if len(self.views) > 1:
            self._take_best_view([d.search(self.scene, shape.at(self.pose.centre)) for d, shape in self.views])
        guess = self.pose.at(self.pose.centre + self.motions[0].shift) if self.motions else self.pose
        spin = self._spin if abs(self._spin) > LEAST_TURN else 0
        found = self.detector.search(self.scene, guess.changed(1, spin), self.variant.reluctance).pose
        found = replace(found, angle=self.pose.angle)
        proposals = self.detector.refine(self.scene, [found, *self._geometry(found)])
        proposals[1:] = [replace(each, origin="geometry") for each in proposals[1:]]
        best = max(proposals, key=lambda proposal: proposal.score)
        if self.variant.scales:
            growth = [abs(m.factor) for m in self.motions[:1] if self.variant.stiffness and best.origin == "detection"]
            scaled = [best.pose.changed(scale) for scale in (*self.variant.scales, *growth)]
            proposals += [replace(each, origin=best.origin) for each in self.detector.refine(self.scene, scaled)]
        prices = (self.variant.stiffness * abs(math.log(each.pose.side / self.pose.side)) for each in proposals)
        return [replace(each, score=each.score - price) for each, price in zip(proposals, prices)]

    def _geometry(self, found: Pose) -> list[Pose]:
        """The poses that the flow suggests: turns of the best detection, and places that the detector passed over."""
        if not self.variant.geometry:
            return []
        motions = self._gate.passed(self.motions)
        turns = [(abs(motion.factor), motion.degrees) for motion in motions[:2]] + [(1, self._spin)]
        poses = [
            found.changed(scale, degrees + nudge)
            for scale, degrees in turns
            if abs(degrees) > LEAST_TURN
            for nudge in (-NUDGE, 0, NUDGE)
        ]
        lean = (found.angle + 180) % 360 - 180
        if 1 < abs(lean) < 45:  # small false turns would add up
            poses.append(found.changed(1, -math.copysign(2, lean)))
        moved = [motion.of(self.pose) for motion in motions]
        return poses + [pose for pose in moved if abs(pose.centre - found.centre) > 0.1 * found.side]

    def _second_opinion(self, chosen: Proposal) -> Proposal:
        """Now and then, ask the first frame's detector. If it is sure that the target is elsewhere, we have drifted."""
        self._frames += 1
        if not self.variant.anchored or self._frames % 4:
            return chosen
        detector, shape = self._first
        found = detector.search(self.scene, shape.at(chosen.pose.centre))
        here = detector.refine(self.scene, [chosen.pose])[0]
        if found.score > 0.35 and found.score > here.score + 0.1:
            self.views[-1] = copy.deepcopy(detector), shape
            self.tracks, self._spin = PointTracks(), 0.0
            return found
        return chosen

    def _search_everywhere(self) -> Proposal:
        shapes = [shape for _, shape in self.views[:-1]] + [self.pose]
        found = self._take_best_view(
            [
                view[0].search_everywhere(self.scene, shape.at(self.pose.centre))
                for view, shape in zip(self.views, shapes)
            ]
        )
        poses = [found.pose.changed(scale**3) for scale in (1, *self.variant.scales)]
        return max(self.detector.refine(self.scene, poses), key=lambda proposal: proposal.score)

    def _take_best_view(self, found: list[Proposal]) -> Proposal:
        best = int(np.argmax([view[0].probability(each.score) for view, each in zip(self.views, found)]))
        if best < len(self.views) - 1:
            self.views.append(self.views.pop(best))
            self.pose = self._accumulated = self.views[-1][1].at(self.pose.centre)
        return found[best]

    def _judge(self, pose: Pose, probability: float) -> Visibility:
        if self.state == "fully occluded":
            return "partly occluded" if probability > BACK else "fully occluded"
        # A low score would call every track background, and they would add nothing to it. Lasting doubt counts.
        self.tracks.label(pose, max(probability, LIKELY) if self._doubted < 5 else probability - 0.2)
        covered, shown = self.tracks.covered(pose), self.scene.holds(pose.grid(8, 0.9)).mean()
        if (
            shown < 0.5
            or (probability < LOST and (covered > 0.7 or shown < 0.9))
            or (probability < LIKELY and covered > 0.8)
        ):
            return "fully occluded"
        if (probability < DOUBTFUL and covered > 0.4) or (probability < SURE and (covered > 0.6 or shown < 0.9)):
            return "partly occluded"
        # One lesson from the occluder would make the detector sure of it, so doubt ends only with a good score.
        return "partly occluded" if self._doubted and probability < BACK else "visible"

    def _changed_view(self, probability: float) -> bool:
        """Add up the object tracks' motions, and add a detector once they amount to a new size or angle."""
        if self.motions:
            self._accumulated = self.motions[0].of(self._accumulated)
        self._accumulated = self._accumulated.changed(1, FORGETTING * (self.pose.angle - self._accumulated.angle))
        growth = abs(math.log(self._accumulated.side / self.pose.side, NEW_VIEW_SCALE))
        if probability < SURE or max(growth, abs(self._accumulated.angle - self.pose.angle) / NEW_VIEW_DEGREES) < 1:
            return False
        self.pose = self._kept_in_bounds(self._accumulated.at(self.pose.centre))
        self._add_view()
        return True

    def _add_view(self) -> None:
        self.views = [*self.views[1 - MAX_VIEWS :], (self.variant.detector(self.pose), self.pose)]
        self.detector.learn(self.scene, self.pose)
        self._accumulated = self.pose

    def _kept_in_bounds(self, pose: Pose) -> Pose:
        width, height = self.scene.size
        centre = complex(min(max(pose.centre.real, 0), width - 1), min(max(pose.centre.imag, 0), height - 1))
        return pose.at(centre).changed(min(max(pose.side, self._least_side), max(width, height)) / pose.side)
