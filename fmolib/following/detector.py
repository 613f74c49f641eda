"""What the detectors share: a linear template that slides over the features of a turned and scaled frame."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from fmolib.following.features import CELL, channels, describe
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

MAX_SEARCH_CELLS = 30_000
MAX_ASPECT = 8  # of a template
FULL_SPIN = 4.0  # degrees a frame
SPIN_RATE = 0.3  # how much of the remembered spin each lesson replaces


@dataclass(frozen=True)
class Proposal:
    """A pose, and its detector's raw score."""

    pose: Pose
    score: float


class Template:
    """A grid of cells on a box.

    A subclass says how many `cells` it has, what `extent` of the box it covers, and whether it sees `colour`.
    """

    cells: int
    extent: float
    colour: bool

    def __init__(self, pose: Pose) -> None:
        aspect = math.sqrt(min(max(pose.width / pose.height, 1 / MAX_ASPECT), MAX_ASPECT))
        self.rows, self.columns = round(self.cells**0.5 / aspect), round(self.cells**0.5 * aspect)

    def cell_step(self, pose: Pose) -> complex:
        """One cell to the right, in the frame's pixels."""
        return pose.turn * self.extent * pose.side / math.sqrt(self.rows * self.columns)

    def features(self, scene: Scene, poses: Sequence[Pose], across: int, down: int | None = None) -> Floats:
        """(N, H, W, C): the template's cells at each pose, with a margin of cells on each side."""
        down = across if down is None else down
        width = CELL * (self.columns + 2 * across + 2)  # `describe` drops the outer cells
        height = CELL * (self.rows + 2 * down + 2)
        patches = [scene.patch(pose.centre, self.cell_step(pose) / CELL, width, height) for pose in poses]
        return describe(np.stack(patches), self.colour)

    def whole_frame(self, scene: Scene, pose: Pose, max_cells: int = MAX_SEARCH_CELLS) -> tuple[Pose, Floats]:
        """Features that cover the frame at the scale and angle of `pose`, or as much around it as `max_cells` allow."""
        step = self.cell_step(pose)
        frame = Pose.of((0, 0, *scene.size))
        corners = (frame.grid(2, 1) - frame.centre) / step
        margins = np.array([corners.real.max() - self.columns / 4, corners.imag.max() - self.rows / 4]).clip(1)
        share = min(math.sqrt(max_cells / (4 * margins.prod())), 1)
        middle = pose.at(pose.centre + share * (frame.centre - pose.centre))
        return middle, self.features(scene, [middle], *np.ceil(margins * share).astype(int).tolist())


class Detector(Template, ABC):
    """A window's score is the sum of `weights` times its features, plus `bias`.

    A subclass says how many cells of `margin` it searches and learns from, and how it learns.
    """

    margin: int

    def __init__(self, pose: Pose) -> None:
        super().__init__(pose)
        self.weights: Floats = np.zeros((self.rows, self.columns, channels(self.colour)), np.float32)
        self.bias, self.slope, self.offset = 0.0, 1.0, 0.0
        self._angle, self._spin = pose.angle, 0.0

    @abstractmethod
    def learn(self, scene: Scene, pose: Pose) -> None:
        """The target is at `pose`, and nowhere else."""

    def staleness(self, pose: Pose) -> float:
        """Call once a lesson. From 0 to 1, how far a quick turn has outdated earlier templates' surroundings."""
        self._spin += SPIN_RATE * (pose.angle - self._angle - self._spin)
        self._angle = pose.angle
        return min((self._spin / FULL_SPIN) ** 4, 1)

    def probability(self, score: float) -> float:
        """The calibrated score."""
        return float(expit(self.slope * score + self.offset))

    def scores(self, features: Floats) -> Floats:
        """(N, H - rows + 1, W - columns + 1): the score of every window."""
        return correlate(features, self.weights) + self.bias

    def best(self, pose: Pose, scores: Floats, preference: Floats | float = 0.0) -> Proposal:
        """The peak of the scores around `pose`, placed between cells by a parabola."""
        y, x = np.unravel_index(np.argmax(scores + preference), scores.shape)
        right, gain_across = _parabola_peak(scores[y], int(x))
        down, gain_down = _parabola_peak(scores[:, x], int(y))
        centre = pose.centre + self.cell_step(pose) * complex(right, down)
        return Proposal(pose.at(centre), float(scores[y, x]) + gain_across + gain_down)

    def search(self, scene: Scene, pose: Pose, reluctance: float = 0.0) -> Proposal:
        """The best window near `pose`. One at the edge of the search must win by `reluctance`."""
        scores = self.scores(self.features(scene, [pose], self.margin))[0]
        return self.best(pose, scores, -reluctance * np.abs(cell_offsets(scores.shape) / self.margin) ** 2)

    def peaks(self, scene: Scene, pose: Pose, count: int) -> list[Proposal]:
        """The best windows in the whole frame that lie apart, by non-maximum suppression."""
        middle, features = self.whole_frame(scene, pose)
        scores = self.scores(features)[0]
        centres = middle.centre + self.cell_step(pose) * cell_offsets(scores.shape)
        found, suppression = [], np.zeros_like(scores)
        for _ in range(count):
            found.append(self.best(middle, scores, suppression))
            suppression[found[-1].pose.reach(centres) < 1] = -np.inf
        return found

    def refine(self, scene: Scene, poses: Sequence[Pose]) -> list[Proposal]:
        """Score each pose, letting it move by up to a cell."""
        return list(map(self.best, poses, self.scores(self.features(scene, poses, 1))))


def correlate(features: Floats, weights: Floats) -> Floats:
    """For every window of (N, H, W, C) features, its dot product with (rows, columns, C) weights."""
    # Every cell times every weight in one product; a window's sum then lies along a diagonal.
    rows, columns, depth = weights.shape
    products = (features @ weights.reshape(-1, depth).T).reshape(*features.shape[:3], rows, columns)
    return np.einsum("nyxijij->nyx", sliding_window_view(products, (rows, columns), (1, 2)))


def _parabola_peak(line: Floats, at: int) -> tuple[float, float]:
    """The top of a parabola through `line[at]` and its neighbours: its cells from the line's middle, and its gain."""
    shift = gain = 0.0
    if 0 < at < len(line) - 1:
        before, middle, after = line[at - 1 : at + 2].tolist()
        if middle > max(before, after):
            shift = (after - before) / (4 * middle - 2 * before - 2 * after)
            gain = (after - before) * shift / 4
    return at + shift - (len(line) - 1) / 2, gain


def cell_offsets(shape: tuple[int, ...]) -> np.ndarray:
    """Each cell's x + iy from the middle of an (H, W) map."""
    return np.arange(shape[1]) - (shape[1] - 1) / 2 + 1j * (np.arange(shape[0])[:, None] - (shape[0] - 1) / 2)
