"""One frame's work: propose, select, judge whether the target shows, and learn."""

import copy
from dataclasses import dataclass

from fmolib.following import visibility
from fmolib.following.cues import Selector
from fmolib.following.detector import Proposal
from fmolib.following.geometry import Motion, flow, hough
from fmolib.following.memory import Memory, Recognition
from fmolib.following.occlusion import PointTracks
from fmolib.following.poses import Pose, Rectangle, Scene
from fmolib.following.proposals import Proposer
from fmolib.following.recovery import TargetView, Views, best_anywhere
from fmolib.following.variants import Variant, find_variant
from fmolib.following.visibility import CERTAIN, FAMILIAR, Evidence, Visibility
from fmolib.streaks import Pixels

LEAST_SIDE = 4  # pixels
LARGE_SIDE_PX, LARGE_SHRINK, SMALL_SHRINK = 100, 0.5, 0.8  # the least size, as a share of the first box's
FLOW_GRID, IN_PICTURE_GRID = (10, 0.8), (8, 0.9)  # points a side, and the share of the box that they span
ANCHOR_EVERY = 4  # frames
ANCHOR_SCORE, ANCHOR_LEAD = 0.35, 0.1  # raw scores that the first frame's detector needs to overrule the current one
ANCHOR_VETO = 1.0  # log odds; it is not followed to a place that the keyframes like this much less
SEARCH_EVERY = 3  # frames, while in doubt
KEYFRAME_EVERY, FADING_KEYFRAME_EVERY = 10, 3  # frames; sooner, once the recent keyframe gives under FADING log odds
FADING = 6.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """Where the target is in one frame, or None while it is fully occluded. `score` is a confidence, from 0 to 1."""

    pose: Pose | None
    score: float
    state: Visibility


class Follower:
    """Starts from a box on an (H, W, 3) RGB frame, and takes each later frame through `update`.

    Attributes:
        pose, proposals, tracks, recognition, state: The last frame's, for inspection.
        detector, views: The one that learns, and its earlier copies.
    """

    def __init__(self, rgb: Pixels, box: Rectangle, variant: str | Variant = "default") -> None:
        self.variant = find_variant(variant) if isinstance(variant, str) else variant
        self.scene, self.pose = Scene(rgb), Pose.of(box)
        self.state: Visibility = "visible"
        self.proposals: list[Proposal] = []
        self.tracks = PointTracks()
        self._proposer, self._selector = Proposer(self.variant), Selector(self.variant.cues)
        # Proposal selection never shrinks the box below its template, which keeps it from drifting inward.
        shrink = LARGE_SHRINK if self.pose.side > LARGE_SIDE_PX else SMALL_SHRINK
        self._least_side = LEAST_SIDE if self.variant.occlusion else self.pose.side * shrink
        self._frames = 0
        self._partly_occluded_frames = 0  # in a row
        self.detector = self.variant.detector(self.pose)
        self.detector.learn(self.scene, self.pose)

        self.views, self._memory = Views(self.detector, self.pose), Memory(self.scene, self.pose)
        self.recognition = self._memory.recognise(self.scene, self.pose)
        self._occlusion: Visibility = "visible"  # the state by the detector and the point tracks alone
        self._trust = CERTAIN  # the keyframes' log odds, lately
        self._keyframe = 0  # the recent one's number

    def update(self, rgb: Pixels) -> Sighting:
        before, self.scene = self.scene, Scene(rgb)
        self._frames += 1
        if self.variant.occlusion:
            return self._follow_and_judge(before)
        chosen = self._search_nearby(before)
        score = self.detector.probability(chosen.score)
        self._move_to(chosen.pose)
        self.detector.learn(self.scene, self.pose)
        return Sighting(self.pose, score, self.state)

    def _follow_and_judge(self, before: Scene) -> Sighting:
        """A box that the keyframes doubt is still followed and learned, since its look may only have changed."""
        chosen = self._look_for_return() if self._occlusion == "fully occluded" else self._follow(before)
        is_in_doubt = self._occlusion != "visible" or self.recognition.log_odds < FAMILIAR
        if is_in_doubt and self._frames % SEARCH_EVERY == 0:
            chosen = self._search_again(chosen)
        score = self.detector.probability(chosen.score)
        confidence = visibility.confidence(score, self.recognition)
        self.state = visibility.reported_state(self._occlusion, confidence)

        self._partly_occluded_frames = self._partly_occluded_frames + 1 if self._occlusion == "partly occluded" else 0
        if self._occlusion == "fully occluded":
            self.tracks = PointTracks()
            return Sighting(None, confidence, self.state)
        self._move_to(chosen.pose)
        if self._occlusion == "visible":
            self.detector.learn(self.scene, self.pose)
            self._renew_keyframe(score)
        return Sighting(self.pose, confidence, self.state)

    def _follow(self, before: Scene) -> Proposal:
        """Search near the last box, and judge the best one."""
        chosen = self._search_nearby(before)
        self.recognition = self._memory.recognise(self.scene, chosen.pose)
        if self.variant.anchored and self._frames % ANCHOR_EVERY == 0:
            chosen = self._checked_for_drift(chosen)
        self._trust = visibility.trust_after(self._trust, self.recognition.log_odds)

        score = self.detector.probability(chosen.score)
        self.tracks.label(chosen.pose, visibility.belief_in_box(score, self._partly_occluded_frames))
        in_picture = self.scene.holds(chosen.pose.grid(*IN_PICTURE_GRID)).mean()
        evidence = Evidence(score, self.tracks.covered(chosen.pose), in_picture)
        self._occlusion = visibility.state_after_following(self._occlusion, evidence)
        return chosen

    def _look_for_return(self) -> Proposal:
        """Search everywhere for a hidden target as it last looked, and judge the best box."""
        chosen = best_anywhere(self.detector, self.scene, self.pose)[0]
        self.recognition = self._memory.recognise(self.scene, chosen.pose)
        self._trust = min(self.recognition.log_odds, CERTAIN)
        self._occlusion = visibility.state_after_searching(self.detector.probability(chosen.score), self.recognition)
        return chosen

    def _search_again(self, chosen: Proposal) -> Proposal:
        """Let an earlier detector search everywhere. If the keyframes clearly prefer its box, start again there."""
        view, candidates = self.views.search(self.scene, self.pose.centre)
        judged = [(each, self._memory.recognise(self.scene, each.pose)) for each in candidates]
        found, recognition = max(judged, key=lambda pair: pair[1].log_odds)
        if not visibility.is_convincing(recognition, self.recognition, self._trust):
            return chosen
        self._start_again(view, found.pose, recognition)
        self._occlusion, self._trust = "visible", min(recognition.log_odds, CERTAIN)
        return found

    def _start_again(self, view: TargetView, pose: Pose, recognition: Recognition) -> None:
        self.detector, self.pose, self.recognition = copy.deepcopy(view.detector), pose, recognition
        self.tracks, self._proposer.spin = PointTracks(), 0.0

    def _search_nearby(self, before: Scene) -> Proposal:
        self.proposals = self._proposer.propose(self.detector, self.scene, self.pose, self._motions(before))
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

    def _checked_for_drift(self, chosen: Proposal) -> Proposal:
        """Ask the first frame's detector. If it is sure that the target is elsewhere, start again from there."""
        detector, shape = self.views.first
        found = detector.search(self.scene, shape.at(chosen.pose.centre))
        here = detector.refine(self.scene, [chosen.pose])[0]
        has_drifted = found.score > ANCHOR_SCORE and found.score > here.score + ANCHOR_LEAD
        if not has_drifted:
            return chosen
        recognition = self._memory.recognise(self.scene, found.pose)
        if recognition.log_odds < self.recognition.log_odds - ANCHOR_VETO:  # it has found the first box's background
            return chosen
        self._start_again(self.views.first, found.pose, recognition)
        return found

    def _move_to(self, pose: Pose) -> None:
        self._proposer.note_turn(pose.angle - self.pose.angle)
        self.pose = self._kept_in_bounds(pose)

    def _renew_keyframe(self, score: float) -> None:
        """Now and then, keep a copy of the frame and of the detector."""
        wait = KEYFRAME_EVERY if self.recognition.recent > FADING else FADING_KEYFRAME_EVERY
        is_due = self._frames >= self._keyframe + wait
        if is_due and visibility.is_worth_keeping(self.recognition, score, self.tracks.own_speed(self.pose)):
            self._keyframe = self._frames
            self._memory.renew(self.scene, self.pose)
            self.views.keep(self.detector, self.pose)

    def _kept_in_bounds(self, pose: Pose) -> Pose:
        width, height = self.scene.size
        centre = complex(_clamped(pose.centre.real, 0, width - 1), _clamped(pose.centre.imag, 0, height - 1))
        side = _clamped(pose.side, self._least_side, max(width, height))
        return pose.at(centre).changed(side / pose.side)


def _clamped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
