"""The default's detector: a correlation filter, which changes slowly, plus an SVM, which learns at once."""

import numpy as np

from fmolib.following.correlation import FilterDetector
from fmolib.following.detector import Detector
from fmolib.following.poses import Pose, Scene
from fmolib.following.svm import SvmDetector
from fmolib.streaks import Floats

SVM_SHARE = 0.6
SVM_RANGE = 1.6  # how far its scores rise from -1 on background to the target
FIRST_SHARE = 0.25  # the first frame's template is the only one that cannot have drifted
EVEN_ODDS = 0.38  # the score at which a window is as likely the target as not
SLOPE = 12.0  # of the calibration
FILTER_EVERY = 3  # frames


class _MatchingSvm(SvmDetector):
    cells, extent, colour = FilterDetector.cells, FilterDetector.extent, FilterDetector.colour


class BlendedDetector(Detector):
    """Both are linear in the same features, so their sum is one template, and costs no more to search with."""

    cells, extent, margin, colour = FilterDetector.cells, FilterDetector.extent, 11, FilterDetector.colour

    def __init__(self, pose: Pose) -> None:
        super().__init__(pose)
        self._filter, self._svm, self._frames = FilterDetector(pose), _MatchingSvm(pose), 0
        self.slope, self.offset = SLOPE, -SLOPE * EVEN_ODDS

    def learn(self, scene: Scene, pose: Pose) -> None:
        """The slow one learns less often. Each is scaled to give 0 on background, and 1 on the target."""
        self._svm.learn(scene, pose)
        if self._frames % FILTER_EVERY == 0:
            self._filter.learn(scene, pose)
        svm = _as_vector(self._svm.weights, self._svm.bias + 1) / SVM_RANGE
        slow = _as_vector(self._filter.weights, self._filter.bias) / max(self._filter.usual_score, 1e-6)
        blend = _mixed(slow, svm, SVM_SHARE)
        if not self._frames:
            self._first = blend
        self._frames += 1
        blend = _mixed(blend, self._first, FIRST_SHARE)
        blend = _mixed(blend, svm, self.staleness(pose))  # in a quick turn, the SVM alone is up to date
        self.weights, self.bias = blend[:-1].reshape(self.weights.shape), float(blend[-1])


def _as_vector(weights: Floats, bias: float) -> Floats:
    return np.append(weights, np.float32(bias))


def _mixed(one: Floats, other: Floats, share_of_other: float) -> Floats:
    return one + np.float32(share_of_other) * (other - one)
