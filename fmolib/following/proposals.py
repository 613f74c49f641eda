"""The boxes that may be the target in a new frame: the detector's best, and those that the votes suggest."""

import math
from dataclasses import replace

from fmolib.following.detector import Detector, Proposal
from fmolib.following.geometry import Gate, Motion
from fmolib.following.poses import Pose, Scene
from fmolib.following.variants import Variant

LEAST_TURN, NUDGE = 1.5, 3.0  # degrees; a smaller turn is not proposed, and a larger one also this much either side
MAX_LEAN, LEAST_LEAN, RIGHTING = 45, 1, 2  # degrees; a box that leans this little is offered a step back to upright
MAX_SPIN, SPIN_RATE = 12, 0.5  # degrees a frame, and how much of the remembered spin each frame replaces
ELSEWHERE = 0.1  # in sides of the box; a place this far from the best detection is a proposal of its own
TURNING_MOTIONS = 2  # how many of the likeliest motions propose a turn


class Proposer:
    """`spin` is how many degrees a frame the target has turned lately."""

    def __init__(self, variant: Variant) -> None:
        self.spin = 0.0
        self._variant, self._gate = variant, Gate()

    def propose(self, detector: Detector, scene: Scene, last: Pose, motions: list[Motion]) -> list[Proposal]:
        """The best detection, the poses that the geometry suggests, and the best of all these at other scales."""
        detected = self._detect(detector, scene, last, motions)
        suggested = self._geometry(detected, last, motions) if self._variant.geometry else []
        proposals = detector.refine(scene, [detected, *suggested])
        best = max(proposals, key=lambda proposal: proposal.score)
        scales = list(self._variant.scales)
        if motions and self._variant.stiffness and best is proposals[0]:  # the others have a motion's scale already
            scales.append(motions[0].scale)
        if scales:
            proposals += detector.refine(scene, [best.pose.changed(scale) for scale in scales])
        return [replace(each, score=each.score - self._resizing_cost(last, each.pose)) for each in proposals]

    def note_turn(self, degrees: float) -> None:
        if self._variant.geometry:
            self.spin += SPIN_RATE * (min(max(degrees, -MAX_SPIN), MAX_SPIN) - self.spin)

    def _detect(self, detector: Detector, scene: Scene, last: Pose, motions: list[Motion]) -> Pose:
        """Search around where the flow and the recent spin lead. Only the place is taken from the search."""
        guess = last.at(last.centre + motions[0].shift) if motions else last
        spin = self.spin if abs(self.spin) > LEAST_TURN else 0
        found = detector.search(scene, guess.changed(degrees=spin), self._variant.reluctance)
        return last.at(found.pose.centre)

    def _geometry(self, detected: Pose, last: Pose, motions: list[Motion]) -> list[Pose]:
        """The poses that the flow suggests: turns of the best detection, and places that the detector passed over."""
        motions = self._gate.passed(motions)
        turns = [(motion.scale, motion.degrees) for motion in motions[:TURNING_MOTIONS]] + [(1, self.spin)]
        poses = []
        for scale, degrees in turns:
            if abs(degrees) > LEAST_TURN:
                poses += [detected.changed(scale, degrees + nudge) for nudge in (-NUDGE, 0, NUDGE)]
        lean = (detected.angle + 180) % 360 - 180
        if LEAST_LEAN < abs(lean) < MAX_LEAN:  # small false turns would add up
            poses.append(detected.changed(degrees=-math.copysign(RIGHTING, lean)))
        moved = [motion.of(last) for motion in motions]
        return poses + [pose for pose in moved if abs(pose.centre - detected.centre) > ELSEWHERE * detected.side]

    def _resizing_cost(self, last: Pose, pose: Pose) -> float:
        return self._variant.stiffness * abs(math.log(pose.side / last.side))
