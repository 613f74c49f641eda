"""The default's detector: a correlation filter, which changes slowly, plus an SVM, which learns at once."""

from fmolib.following.correlation import FilterDetector
from fmolib.following.detector import Detector
from fmolib.following.poses import Pose, Scene
from fmolib.following.svm import SvmDetector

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
        """The slow one learns less often. Each is scaled to give 0 on background, and its share of 1 on the target."""
        self._svm.learn(scene, pose)
        if self._frames % FILTER_EVERY == 0:
            self._filter.learn(scene, pose)
        self._frames += 1
        gain, svm_gain = (1 - SVM_SHARE) / max(self._filter.usual_score, 1e-6), SVM_SHARE / SVM_RANGE
        self.weights = gain * self._filter.weights + svm_gain * self._svm.weights
        self.bias = gain * self._filter.bias + svm_gain * (self._svm.bias + 1)
        if self._frames == 1:
            self._first = self.weights, self.bias
        self.weights = self.weights + FIRST_SHARE * (self._first[0] - self.weights)
        self.bias += FIRST_SHARE * (self._first[1] - self.bias)
        stale = self.staleness(pose)  # then the SVM alone is up to date
        self.weights += stale * (self._svm.weights / SVM_RANGE - self.weights)
        self.bias += stale * ((self._svm.bias + 1) / SVM_RANGE - self.bias)
