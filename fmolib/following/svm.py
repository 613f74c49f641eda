"""The thesis's detector: HOG and a linear SVM, retrained on hard negatives, with scores calibrated after Platt."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from fmolib.following.detector import Detector, cell_offsets
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

C, BIAS_FEATURE = 0.1, 10.0
MAX_CACHE, NEW_NEGATIVES = 220, 12
MINE_FRAME_EVERY = 20
CALIBRATION_SAMPLES = 40
AVERAGING_RATE = 0.05


class SvmDetector(Detector):
    cells, extent, margin, colour = 80, 0.9, 9, False

    def __init__(self, pose: Pose) -> None:
        super().__init__(pose)
        self._cache = np.zeros((MAX_CACHE, self.weights.size + 1), np.float32)  # each sample times its label
        self._gram, self._alphas = np.zeros((MAX_CACHE, MAX_CACHE)), np.zeros(MAX_CACHE)
        self._rows = np.zeros(0, int)  # those of the cache that are in use, oldest first
        self._frames = 0

    def learn(self, scene: Scene, pose: Pose) -> None:
        self._train(scene, pose)
        self._calibrate()

    def _train(self, scene: Scene, pose: Pose) -> None:
        near = self.features(scene, [pose], self.margin)
        windows = self._windows(near)
        if not self._frames:
            rng = np.random.default_rng(0)
            nudged = [
                pose.at(pose.centre + pose.side * complex(*rng.normal(0, 0.03, 2))) for _ in range(CALIBRATION_SAMPLES)
            ]
            self._positives = self.features(scene, nudged, 0)
            self._negatives = windows[self._elsewhere(windows, 0)][:: -(-windows[..., 0, 0, 0].size // 100)]
            self._add(self._negatives[::8], -1)
        self._positives[self._frames % CALIBRATION_SAMPLES] = target = windows[self.margin, self.margin]
        self._add(target[None], 1)
        for _ in range(1 if self._frames else 3):
            self._mine(near, 0)
        if self._frames % MINE_FRAME_EVERY == 0:
            middle, features = self.whole_frame(scene, pose)
            for _ in range(1 if self._frames else 3):
                self._mine(features, (pose.centre - middle.centre) / self.cell_step(pose))
        self._frames += 1

    def _calibrate(self) -> None:
        positives, negatives = (
            np.tensordot(each, self.weights, 3) + self.bias for each in (self._positives, self._negatives)
        )
        self.slope, self.offset = platt(positives, negatives)

    def _windows(self, features: Floats) -> Floats:
        return sliding_window_view(features[0], self.weights.shape)[:, :, 0]

    def _elsewhere(self, windows: Floats, target: complex) -> np.ndarray:
        """Whether each window covers less than half of a target that lies `target` cells from their middle."""
        offsets = cell_offsets(windows.shape) - target
        return (1 - np.abs(offsets.real) / self.columns).clip(0) * (1 - np.abs(offsets.imag) / self.rows).clip(0) < 0.5

    def _mine(self, features: Floats, target: complex) -> None:
        windows = self._windows(features)
        scores = np.where(self._elsewhere(windows, target), self.scores(features)[0], -np.inf)
        hardest = np.argsort(-scores, axis=None)[:NEW_NEGATIVES]
        self._add(windows[np.unravel_index(hardest[scores.flat[hardest] >= -1], scores.shape)], -1)

    def _add(self, windows: Floats, label: int) -> None:
        """Add samples and retrain. When the cache is full, those that matter least make room."""
        kept = self._rows[np.sort(np.argsort(-self._alphas[self._rows], kind="stable")[: MAX_CACHE - len(windows)])]
        new = np.delete(np.arange(MAX_CACHE), kept)[: len(windows)]
        self._cache[new, :-1] = label * windows.reshape(-1, self.weights.size)
        self._cache[new, -1] = label * BIAS_FEATURE
        self._gram[:, new] = self._cache @ self._cache[new].T
        self._gram[new] = self._gram[:, new].T
        self._rows, self._alphas[new] = np.r_[kept, new], 1  # the solver starts from those above zero
        used = len(self._rows)  # rows fill from the top
        self._alphas[:used] = solve_dual(self._gram[:used, :used], self._alphas[:used] > 0)
        solution = self._alphas.astype(np.float32) @ self._cache
        self.weights, self.bias = solution[:-1].reshape(self.weights.shape), float(solution[-1]) * BIAS_FEATURE


class AveragedSvm(SvmDetector):
    """Departure: searches with the templates' running mean, so that a brief occluder does not replace the target."""

    margin = 11  # wide enough to see the target come out again

    def __init__(self, pose: Pose) -> None:
        super().__init__(pose)
        self._latest = self.weights, self.bias

    def learn(self, scene: Scene, pose: Pose) -> None:
        weights, bias = self.weights, self.bias
        self.weights, self.bias = self._latest
        self._train(scene, pose)
        self._latest = self.weights, self.bias
        rate = min(max(AVERAGING_RATE + self.staleness(pose), 1 / self._frames), 1)
        self.weights, self.bias = weights + rate * (self.weights - weights), bias + rate * (self.bias - bias)
        self._calibrate()


def solve_dual(gram: Floats, active: np.ndarray) -> Floats:
    """The SVM's multipliers, from a guess at its support vectors.

    Departure: the hinge is squared, so that each guess at the support vectors takes one linear solve.
    """
    for _ in range(20):
        alphas, count = np.zeros(len(gram)), int(active.sum())
        alphas[active] = np.linalg.solve(gram[active][:, active] + np.eye(count) / (2 * C), np.ones(count))
        guess, active = active, gram @ alphas < 1
        if np.array_equal(guess, active):
            break
    return alphas.clip(0)


def platt(positives: Floats, negatives: Floats) -> tuple[float, float]:
    """The slope and offset of the sigmoid that best tells two sets of scores apart. Soft targets keep it finite."""
    inputs = np.column_stack([np.r_[positives, negatives], np.ones(len(positives) + len(negatives))])
    targets = np.repeat([1 - 1 / (len(positives) + 2), 1 / (len(negatives) + 2)], [len(positives), len(negatives)])
    line = np.zeros(2)
    for _ in range(7):
        fitted = expit(inputs @ line)
        line += np.linalg.solve(
            inputs.T * (fitted * (1 - fitted)) @ inputs + 1e-6 * np.eye(2), inputs.T @ (targets - fitted)
        )
    return float(line[0]), float(line[1])
