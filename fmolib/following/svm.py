"""The thesis's detector: HOG and a linear SVM, retrained on hard negatives, with scores calibrated after Platt."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from fmolib.following.detector import Detector, cell_offsets
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

C, BIAS_FEATURE = 0.1, 10.0
MAX_CACHE, NEW_NEGATIVES = 220, 12
MINE_FRAME_EVERY = 20
FIRST_MINING_ROUNDS = 3  # later frames get one
CALIBRATION_SAMPLES, CALIBRATION_NEGATIVES = 40, 100
JITTER = 0.03  # in sides of the box: the standard deviation of the first positives' places
SEED_EVERY = 8  # one in so many of the calibration's negatives also starts the training
MAX_NEGATIVE_COVER = 0.5
MAX_SOLVER_ROUNDS, NEWTON_STEPS = 20, 7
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
            self._draw_calibration_set(scene, pose, windows)
            self._add(self._negatives[::SEED_EVERY], -1)
        self._positives[self._frames % CALIBRATION_SAMPLES] = target = windows[self.margin, self.margin]
        self._add(target[None], 1)
        rounds = 1 if self._frames else FIRST_MINING_ROUNDS
        for _ in range(rounds):
            self._mine(near, 0)
        if self._frames % MINE_FRAME_EVERY == 0:
            middle, features = self.whole_frame(scene, pose)
            for _ in range(rounds):
                self._mine(features, (pose.centre - middle.centre) / self.cell_step(pose))
        self._frames += 1

    def _draw_calibration_set(self, scene: Scene, pose: Pose, windows: Floats) -> None:
        offsets = np.random.default_rng(0).normal(0, JITTER, (CALIBRATION_SAMPLES, 2))
        jittered = [pose.at(pose.centre + pose.side * complex(x, y)) for x, y in offsets]
        self._positives = self.features(scene, jittered, 0)
        stride = math.ceil(math.prod(windows.shape[:2]) / CALIBRATION_NEGATIVES)
        self._negatives = windows[self._elsewhere(windows, 0)][::stride]

    def _calibrate(self) -> None:
        positives = np.tensordot(self._positives, self.weights, 3) + self.bias
        negatives = np.tensordot(self._negatives, self.weights, 3) + self.bias
        self.slope, self.offset = platt(positives, negatives)

    def _windows(self, features: Floats) -> Floats:
        return sliding_window_view(features[0], self.weights.shape)[:, :, 0]

    def _elsewhere(self, windows: Floats, target: complex) -> np.ndarray:
        """Whether each window covers less than half of a target that lies `target` cells from their middle."""
        offsets = cell_offsets(windows.shape) - target
        across = (1 - np.abs(offsets.real) / self.columns).clip(0)
        down = (1 - np.abs(offsets.imag) / self.rows).clip(0)
        return across * down < MAX_NEGATIVE_COVER

    def _mine(self, features: Floats, target: complex) -> None:
        windows = self._windows(features)
        scores = np.where(self._elsewhere(windows, target), self.scores(features)[0], -np.inf)
        hardest = np.argsort(-scores, axis=None)[:NEW_NEGATIVES]
        inside_margin = hardest[scores.flat[hardest] >= -1]
        self._add(windows[np.unravel_index(inside_margin, scores.shape)], -1)

    def _add(self, windows: Floats, label: int) -> None:
        """Add samples and retrain. When the cache is full, those that matter least make room."""
        by_weight = np.argsort(-self._alphas[self._rows], kind="stable")
        kept = self._rows[np.sort(by_weight[: MAX_CACHE - len(windows)])]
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
    for _ in range(MAX_SOLVER_ROUNDS):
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
    for _ in range(NEWTON_STEPS):
        fitted = expit(inputs @ line)
        hessian = inputs.T * (fitted * (1 - fitted)) @ inputs + 1e-6 * np.eye(2)
        line += np.linalg.solve(hessian, inputs.T @ (targets - fitted))
    return float(line[0]), float(line[1])
