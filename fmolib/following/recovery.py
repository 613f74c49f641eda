"""Finding a lost target again, with copies of the detector from when it was surely on the target."""

import copy
import math
from typing import NamedTuple

from fmolib.following.detector import Detector, Proposal
from fmolib.following.poses import Pose, Scene

NEW_VIEW_DEGREES, NEW_VIEW_SCALE, MAX_EARLIER_VIEWS = 25, 1.2, 2
FIRST_VIEW_SCALES = 1, 0.8, 1.25  # a lost target may have gone away or come nearer
CANDIDATES = 3  # places from each search; an old detector often ranks the target second or third
RETURN_SCALES = 1, 0.94, 1.06  # tried at each place


class TargetView(NamedTuple):
    """A detector, and a pose with the size and angle that it was made for."""

    detector: Detector
    shape: Pose


class Views:
    """Detectors that learn no more.

    Attributes:
        first, latest: The first frame's, and the last that was kept.
        earlier: One for each of the last few times that the target had turned or grown into a new view.
    """

    def __init__(self, detector: Detector, pose: Pose) -> None:
        self.first = self.latest = TargetView(copy.deepcopy(detector), pose)
        self.earlier: list[TargetView] = []
        self._searches = 0

    def keep(self, detector: Detector, pose: Pose) -> None:
        self.latest = TargetView(copy.deepcopy(detector), pose)
        if all(_is_new_view(pose, view.shape) for view in [self.first, *self.earlier]):
            self.earlier = [*self.earlier, self.latest][-MAX_EARLIER_VIEWS:]

    def search(self, scene: Scene, centre: complex) -> tuple[TargetView, list[Proposal]]:
        """One search of the whole picture. Each is slow, so the latest view takes turns with the others."""
        # Only the first is resized. A later view that was found too small would be found smaller again.
        resized = [TargetView(self.first.detector, self.first.shape.changed(scale)) for scale in FIRST_VIEW_SCALES]
        others = [*resized, *self.earlier]
        view = others[self._searches // 2 % len(others)] if self._searches % 2 else self.latest
        self._searches += 1
        return view, best_anywhere(view.detector, scene, view.shape.at(centre), CANDIDATES)


def best_anywhere(detector: Detector, scene: Scene, shape: Pose, count: int = 1) -> list[Proposal]:
    """The best windows in the whole picture, each at about the size of `shape`."""
    found = []
    for peak in detector.peaks(scene, shape, count):
        resized = detector.refine(scene, [peak.pose.changed(scale) for scale in RETURN_SCALES])
        found.append(max(resized, key=lambda proposal: proposal.score))
    return found


def _is_new_view(pose: Pose, shape: Pose) -> bool:
    scale_steps = math.log(pose.side / shape.side, NEW_VIEW_SCALE)
    return abs(scale_steps) >= 1 or abs(pose.angle - shape.angle) >= NEW_VIEW_DEGREES
