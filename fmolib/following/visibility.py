"""The follower's three states, and when it moves between them. The thesis leaves its thresholds unpublished."""

from dataclasses import dataclass
from typing import Literal

Visibility = Literal["visible", "partly occluded", "fully occluded"]

# The detector's calibrated score.
LOST, POOR, LIKELY, GOOD, SURE = 0.15, 0.4, 0.6, 0.72, 0.9
# The share of the point tracks inside the box that belong to the background.
SOME_COVER, MUCH_COVER, HEAVY_COVER, FULL_COVER = 0.4, 0.6, 0.7, 0.8
# The share of the box that lies inside the picture.
MOSTLY_OUTSIDE, AT_THE_EDGE = 0.5, 0.9
# A partial occlusion of this many frames counts against the target, by this much of the score.
LASTING_FRAMES, LASTING_PENALTY = 5, 0.2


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


def state_after_searching(score: float) -> Visibility:
    """The state of a target that was fully occluded, given the best score in the whole frame."""
    return "partly occluded" if score > GOOD else "fully occluded"


def belief_in_box(score: float, partly_occluded_frames: int) -> float:
    """How likely a point track inside the box is to lie on the target.

    At first a low score is overruled: it would call every track background, and the tracks would add nothing to it.
    """
    return max(score, LIKELY) if partly_occluded_frames < LASTING_FRAMES else score - LASTING_PENALTY
