"""The follower's three states, and when it moves between them. The thesis leaves its thresholds unpublished."""

from dataclasses import dataclass
from typing import Literal

from scipy.special import expit, logit

from fmolib.following.memory import Recognition

Visibility = Literal["visible", "partly occluded", "fully occluded"]

# The detector's calibrated score.
LOST, POOR, LIKELY, GOOD, SURE = 0.15, 0.4, 0.6, 0.72, 0.9
# The share of the point tracks inside the box that belong to the background.
SOME_COVER, MUCH_COVER, HEAVY_COVER, FULL_COVER = 0.4, 0.6, 0.7, 0.8
# The share of the box that lies inside the picture.
MOSTLY_OUTSIDE, AT_THE_EDGE = 0.5, 0.9
# A partial occlusion of this many frames counts against the target, by this much of the score.
LASTING_FRAMES, LASTING_PENALTY = 5, 0.2
# The keyframes' log odds that the box shows the target.
DENIED, PLAUSIBLE, FAMILIAR, CONVINCING, RECOGNISED, CERTAIN = -0.5, 0.5, 1.0, 1.5, 2.0, 3.0
CLEAR_LEAD = 2.0  # in log odds: what a place elsewhere must win by
TRUST_RATE = 0.3  # how much of the running log odds each frame replaces
MOVING = 0.02  # sides of the box a frame, against its surroundings
# The detector's and the keyframes' log odds are added. They see the same pixels, so each counts for less.
SUREST, EVEN_SUM, SUM_WEIGHT = 0.99, 5.5, 0.5


@dataclass(frozen=True)
class Evidence:
    """What one frame says of the best box. Each is from 0 to 1, as described above."""

    score: float
    covered: float
    in_picture: float

    @property
    def is_at_the_edge(self) -> bool:
        return self.in_picture < AT_THE_EDGE

    @property
    def is_fully_occluded(self) -> bool:
        """The better the score, the more cover it takes."""
        has_left = self.in_picture < MOSTLY_OUTSIDE
        is_lost = self.score < LOST and (self.covered > HEAVY_COVER or self.is_at_the_edge)
        is_covered = self.score < LIKELY and self.covered > FULL_COVER
        return has_left or is_lost or is_covered

    @property
    def is_partly_occluded(self) -> bool:
        is_fading = self.score < POOR and self.covered > SOME_COVER
        is_obstructed = self.score < SURE and (self.covered > MUCH_COVER or self.is_at_the_edge)
        return is_fading or is_obstructed


def state_after_following(previous: Visibility, evidence: Evidence) -> Visibility:
    """The state of a target that was at least partly in sight in the previous frame."""
    if evidence.is_fully_occluded:
        return "fully occluded"
    # One lesson from the occluder would make the detector sure of it, so only a good score ends an occlusion.
    has_not_recovered = previous == "partly occluded" and evidence.score < GOOD
    return "partly occluded" if evidence.is_partly_occluded or has_not_recovered else "visible"


def state_after_searching(score: float, recognition: Recognition) -> Visibility:
    """The state of a target that was fully occluded, given the best box in the whole frame."""
    is_detected = score > GOOD and (recognition.log_odds > PLAUSIBLE or recognition.first > RECOGNISED)
    is_recognised = score > POOR and recognition.log_odds > RECOGNISED and recognition.shape > 0
    return "partly occluded" if is_detected or is_recognised else "fully occluded"


def confidence(score: float, recognition: Recognition) -> float:
    """From 0 to 1, how likely the box is to show the target. The detector alone cannot make it a half."""
    return float(expit(SUM_WEIGHT * (logit(min(score, SUREST)) + recognition.log_odds - EVEN_SUM)))


def reported_state(occlusion: Visibility, confidence: float) -> Visibility:
    """However clear the detector's view, a box that is more likely wrong than right is not called visible."""
    return "partly occluded" if occlusion == "visible" and confidence < 0.5 else occlusion


def trust_after(trust: float, log_odds: float) -> float:
    """The running mean of the log odds. They are capped, so that a good past does not hide a loss for long."""
    return trust + TRUST_RATE * (min(log_odds, CERTAIN) - trust)


def is_convincing(found: Recognition, held: Recognition, trust: float) -> bool:
    """Whether to leave the box that is held.

    Colour is not enough, since a team-mate has the same. Nor is the recent keyframe, which may show an occluder.
    """
    rival = max(held.log_odds, trust)
    first_agrees = found.first > held.first + CLEAR_LEAD
    return found.shape > 0 and first_agrees and found.log_odds > max(CONVINCING, rival + CLEAR_LEAD)


def is_worth_keeping(recognition: Recognition, score: float, own_speed: float) -> bool:
    """Whether a frame may be a keyframe.

    The first frame has a veto, or the keyframes would drift to the background in turn; but what moves is not
    background. It can also overrule the recent keyframe, which may have been taken as the target went into hiding.
    """
    is_handed_on = recognition.recent > FAMILIAR and (recognition.first > DENIED or own_speed > MOVING)
    return score > SURE and (is_handed_on or recognition.first > RECOGNISED)


def belief_in_box(score: float, partly_occluded_frames: int) -> float:
    """How likely a point track inside the box is to lie on the target.

    At first a low score is overruled: it would call every track background, and the tracks would add nothing to it.
    """
    return max(score, LIKELY) if partly_occluded_frames < LASTING_FRAMES else score - LASTING_PENALTY
