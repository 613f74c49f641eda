"""One frame's work: propose, select, judge whether the target shows, and learn."""

import copy
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fmolib.following.cues import Selector
from fmolib.following.detector import Detector, Proposal
from fmolib.following.geometry import Gate, Motion, flow, hough
from fmolib.following.occlusion import PointTracks
from fmolib.following.poses import Pose, Rectangle, Scene
from fmolib.following.variants import Variant, find_variant
from fmolib.following.visibility import (
    SURE,
    Evidence,
    Visibility,
    belief_in_box,
    state_after_following,
    state_after_searching,
)
from fmolib.streaks import Pixels

LEAST_SIDE = 4  # pixels
LARGE_SIDE_PX, LARGE_SHRINK, SMALL_SHRINK = 100, 0.5, 0.8  # the least size, as a share of the first box's
FLOW_GRID, IN_PICTURE_GRID = (10, 0.8), (8, 0.9)  # points a side, and the share of the box that they span
LEAST_TURN, NUDGE = 1.5, 3.0  # degrees; a smaller turn is not proposed, and a larger one also this much either side
MAX_LEAN, LEAST_LEAN, RIGHTING = 45, 1, 2  # degrees; a box that leans this little is offered a step back to upright
MAX_SPIN, SPIN_RATE = 12, 0.5  # degrees a frame, and how much of the remembered spin each frame replaces
ELSEWHERE = 0.1  # in sides of the box; a place this far from the best detection is a proposal of its own
RETURN_SCALE_STEPS = 3  # a target may come back from an occlusion this many scale steps larger or smaller
ANCHOR_EVERY = 4  # frames
ANCHOR_SCORE, ANCHOR_LEAD = 0.35, 0.1  # raw scores that the first frame's detector needs to overrule the current one
NEW_VIEW_DEGREES, NEW_VIEW_SCALE, MAX_VIEWS = 25, 1.2, 3
FORGETTING = 0.05  # of the accumulated angle, each frame; swinging limbs would add up to a turn


@dataclass(frozen=True, slots=True)
class Sighting:
    """Where the target is in one frame, or None while it is fully occluded. `score` is calibrated, from 0 to 1."""

    pose: Pose | None
    score: float
    state: Visibility


class TargetView(NamedTuple):
    """A detector, and a pose with the size and angle that it was made for."""

    detector: Detector
    shape: Pose


class Follower:
    """Starts from a box on an (H, W, 3) RGB frame, and takes each later frame through `update`.

    Attributes:
        pose, proposals, motions, tracks, state: The last frame's, for inspection.
        views: The one in use is last.
    """

    def __init__(self, rgb: Pixels, box: Rectangle, variant: str | Variant = "default") -> None:
        self.variant = find_variant(variant) if isinstance(variant, str) else variant
        self.scene, self.pose = Scene(rgb), Pose.of(box)
        self.state: Visibility = "visible"
        self.views: list[TargetView] = []
        self.proposals: list[Proposal] = []
        self.motions: list[Motion] = []
        self.tracks = PointTracks()
        self._gate, self._selector = Gate(), Selector(self.variant.cues)
        # Proposal selection never shrinks the box below its template, which keeps it from drifting inward.
        shrink = LARGE_SHRINK if self.pose.side > LARGE_SIDE_PX else SMALL_SHRINK
        self._least_side = LEAST_SIDE if self.variant.occlusion else self.pose.side * shrink
        self._frames = 0
        self._partly_occluded_frames = 0  # in a row
        self._spin = 0.0  # degrees a frame, lately
        self._add_view()
        self._anchor = copy.deepcopy(self.views[0])

    @property
    def detector(self) -> Detector:
        return self.views[-1].detector

    def update(self, rgb: Pixels) -> Sighting:
        before, self.scene = self.scene, Scene(rgb)
        self._frames += 1
        chosen = self._search_everywhere() if self.state == "fully occluded" else self._search_nearby(before)
        if self.variant.anchored and self._frames % ANCHOR_EVERY == 0:
            chosen = self._checked_for_drift(chosen)
        score = self.detector.probability(chosen.score)

        if self.variant.occlusion:
            self.state = self._next_state(chosen.pose, score)
        self._partly_occluded_frames = self._partly_occluded_frames + 1 if self.state == "partly occluded" else 0
        if self.state == "fully occluded":
            self.tracks = PointTracks()
            return Sighting(None, score, self.state)

        self._move_to(chosen.pose)
        if self.state == "visible":
            self._learn(score)
        return Sighting(self.pose, score, self.state)

    def _search_nearby(self, before: Scene) -> Proposal:
        self.motions = self._motions(before)
        if len(self.views) > 1:
            centre = self.pose.centre
            self._take_best_view([view.detector.search(self.scene, view.shape.at(centre)) for view in self.views])
        self.proposals = self._propose()
        return self._selector.choose(self.proposals, self.detector.probability, before, self.scene)

    def _motions(self, before: Scene) -> list[Motion]:
        """How the points on the target moved, the likeliest way first."""
        if self.variant.occlusion:
            self.tracks.advance(before, self.scene, self.pose)
            end = self.tracks.points[self.tracks.is_object]
            last_steps = self.tracks.steps[self.tracks.is_object, 0]
            return hough(self.pose, end - last_steps, end)
        if not self.variant.geometry:
            return []
        start = self.pose.grid(*FLOW_GRID)
        end, consistent = flow(before, self.scene, start)
        return hough(self.pose, start[consistent], end[consistent])

    def _propose(self) -> list[Proposal]:
        """The best detection, the poses that the geometry suggests, and the best of all these at other scales."""
        detected = self._detect()
        detection, *others = self.detector.refine(self.scene, [detected, *self._geometry(detected)])
        proposals = [detection, *(replace(each, origin="geometry") for each in others)]
        if self.variant.scales:
            proposals += self._rescaled(max(proposals, key=lambda proposal: proposal.score))
        return [replace(each, score=each.score - self._resizing_cost(each.pose)) for each in proposals]

    def _detect(self) -> Pose:
        """Search around where the flow and the recent spin lead. Only the place is taken from the search."""
        guess = self.pose.at(self.pose.centre + self.motions[0].shift) if self.motions else self.pose
        spin = self._spin if abs(self._spin) > LEAST_TURN else 0
        found = self.detector.search(self.scene, guess.changed(degrees=spin), self.variant.reluctance)
        return replace(found.pose, angle=self.pose.angle)

    def _rescaled(self, best: Proposal) -> list[Proposal]:
        scales = list(self.variant.scales)
        if self.motions and self.variant.stiffness and best.origin == "detection":
            scales.append(self.motions[0].scale)
        refined = self.detector.refine(self.scene, [best.pose.changed(scale) for scale in scales])
        return [replace(each, origin=best.origin) for each in refined]

    def _resizing_cost(self, pose: Pose) -> float:
        return self.variant.stiffness * abs(math.log(pose.side / self.pose.side))

    def _geometry(self, detected: Pose) -> list[Pose]:
        """The poses that the flow suggests: turns of the best detection, and places that the detector passed over."""
        if not self.variant.geometry:
            return []
        motions = self._gate.passed(self.motions)
        turns = [(motion.scale, motion.degrees) for motion in motions[:2]] + [(1, self._spin)]
        poses = []
        for scale, degrees in turns:
            if abs(degrees) > LEAST_TURN:
                poses += [detected.changed(scale, degrees + nudge) for nudge in (-NUDGE, 0, NUDGE)]
        lean = (detected.angle + 180) % 360 - 180
        if LEAST_LEAN < abs(lean) < MAX_LEAN:  # small false turns would add up
            poses.append(detected.changed(degrees=-math.copysign(RIGHTING, lean)))
        moved = [motion.of(self.pose) for motion in motions]
        return poses + [pose for pose in moved if abs(pose.centre - detected.centre) > ELSEWHERE * detected.side]

    def _checked_for_drift(self, chosen: Proposal) -> Proposal:
        """Ask the first frame's detector. If it is sure that the target is elsewhere, start again from there."""
        detector, shape = self._anchor
        found = detector.search(self.scene, shape.at(chosen.pose.centre))
        here = detector.refine(self.scene, [chosen.pose])[0]
        has_drifted = found.score > ANCHOR_SCORE and found.score > here.score + ANCHOR_LEAD
        if not has_drifted:
            return chosen
        self.views[-1] = copy.deepcopy(self._anchor)
        self.tracks, self._spin = PointTracks(), 0.0
        return found

    def _search_everywhere(self) -> Proposal:
        """Each earlier view looks for its own shape, and the one in use for the target's last."""
        views = [*self.views[:-1], TargetView(self.detector, self.pose)]
        centre = self.pose.centre
        found = [view.detector.search_everywhere(self.scene, view.shape.at(centre)) for view in views]
        best = self._take_best_view(found)
        poses = [best.pose.changed(scale**RETURN_SCALE_STEPS) for scale in (1, *self.variant.scales)]
        return max(self.detector.refine(self.scene, poses), key=lambda proposal: proposal.score)

    def _take_best_view(self, found: list[Proposal]) -> Proposal:
        """Given what each view found, use the surest from now on."""
        scores = [view.detector.probability(proposal.score) for view, proposal in zip(self.views, found)]
        best = int(np.argmax(scores))
        if best < len(self.views) - 1:
            self.views.append(self.views.pop(best))
            self.pose = self._accumulated = self.views[-1].shape.at(self.pose.centre)
        return found[best]

    def _next_state(self, pose: Pose, score: float) -> Visibility:
        if self.state == "fully occluded":
            return state_after_searching(score)
        self.tracks.label(pose, belief_in_box(score, self._partly_occluded_frames))
        in_picture = self.scene.holds(pose.grid(*IN_PICTURE_GRID)).mean()
        return state_after_following(self.state, Evidence(score, self.tracks.covered(pose), in_picture))

    def _move_to(self, pose: Pose) -> None:
        if self.variant.geometry:
            turn = _clamped(pose.angle - self.pose.angle, -MAX_SPIN, MAX_SPIN)
            self._spin += SPIN_RATE * (turn - self._spin)
        self.pose = self._kept_in_bounds(pose)

    def _learn(self, score: float) -> None:
        """Retrain the detector, or start a new one once the target has surely turned or grown enough."""
        if self.variant.views:
            self._accumulate_motion()
            if score >= SURE and self._is_new_view():
                self.pose = self._kept_in_bounds(self._accumulated.at(self.pose.centre))
                self._add_view()
                return
        self.detector.learn(self.scene, self.pose)

    def _accumulate_motion(self) -> None:
        """`_accumulated` is the view's shape after every motion since it came into use."""
        if self.motions:
            self._accumulated = self.motions[0].of(self._accumulated)
        turned = self._accumulated.angle - self.pose.angle
        self._accumulated = self._accumulated.changed(degrees=-FORGETTING * turned)

    def _is_new_view(self) -> bool:
        scale_steps = math.log(self._accumulated.side / self.pose.side, NEW_VIEW_SCALE)
        turned = self._accumulated.angle - self.pose.angle
        return abs(scale_steps) >= 1 or abs(turned) >= NEW_VIEW_DEGREES

    def _add_view(self) -> None:
        self.views.append(TargetView(self.variant.detector(self.pose), self.pose))
        self.views = self.views[-MAX_VIEWS:]
        self.detector.learn(self.scene, self.pose)
        self._accumulated = self.pose

    def _kept_in_bounds(self, pose: Pose) -> Pose:
        width, height = self.scene.size
        centre = complex(_clamped(pose.centre.real, 0, width - 1), _clamped(pose.centre.imag, 0, height - 1))
        side = _clamped(pose.side, self._least_side, max(width, height))
        return pose.at(centre).changed(side / pose.side)


def _clamped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
