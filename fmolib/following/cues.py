"""Selection: among proposals that the detector cannot tell apart, take the one that best encloses contours."""

from collections import deque
from collections.abc import Callable
from statistics import fmean, pstdev

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from fmolib.following.detector import Proposal
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

GAMMA, KAPPA, LEAST_MAGNITUDE = 2.0, 1.5, 0.1
SIDE, CONTEXT = 48, 1.6  # cues are computed with the target this many pixels a side, in a patch this much larger
TIE = 0.01


class Contours:
    """Thinned edges around a pose, from the x and y gradients of any number of channels."""

    def __init__(self, pose: Pose, picture: Floats) -> None:
        dx, dy = (np.atleast_3d(cv2.Sobel(picture, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
        strongest = (dx**2 + dy**2).argmax(axis=2)[..., None]
        dx, dy = (np.take_along_axis(each, strongest, 2)[..., 0] for each in (dx, dy))
        self.magnitude = np.hypot(dx, dy) / max(np.hypot(dx, dy).max(), 1e-6)
        scale = 1000 / max(np.hypot(dx, dy).max(), 1e-6)
        thin = cv2.Canny(
            *((each * scale).astype(np.int16) for each in (dx, dy)), *[1000 * LEAST_MAGNITUDE] * 2, L2gradient=True
        )
        self.magnitude *= thin > 0
        y, x = np.nonzero(thin)
        self._points = pose.centre + pose.turn * pose.side / SIDE * (
            x + 1j * y - complex(*picture.shape[1::-1]) / 2 + 0.5 + 0.5j
        )
        self._strengths, self._pixel, angles = self.magnitude[y, x], pose.side / SIDE, np.arctan2(dy[y, x], dx[y, x])
        number = np.full(np.add(thin.shape, 2), -1)
        number[y + 1, x + 1] = np.arange(len(x))
        neighbours = np.concatenate([number[y + down, x + right] for down, right in ((1, 2), (2, 0), (2, 1), (2, 2))])
        a, b = np.tile(np.arange(len(x)), 4)[neighbours >= 0], neighbours[neighbours >= 0]
        bends = -GAMMA * np.log(np.abs(np.cos(angles[a] - angles[b])).clip(1e-3)) + 1e-6
        self._graph = coo_array((bends, (a, b)), shape=(len(x), len(x))).tocsr()

    def edgebox(self, pose: Pose) -> float:
        """Zitnick and Dollár's score: the edges in a box, less its middle and those that run smoothly out of it."""
        reach = pose.reach(self._points)
        enclosed = (reach > 0.5).astype(float)
        if (reach > 1).any():
            enclosed *= 1 - np.exp(-dijkstra(self._graph, False, np.flatnonzero(reach > 1), min_only=True))
        return float(enclosed @ self._strengths / (2 * (pose.width + pose.height) / self._pixel) ** KAPPA)


def _patch(scene: Scene, pose: Pose) -> np.ndarray:
    size = (min(max(round(CONTEXT * SIDE * side / pose.side), 24), 400) for side in (pose.width, pose.height))
    return scene.patch(pose.centre, pose.turn * pose.side / SIDE, *size)


def edges(before: Scene, after: Scene, pose: Pose) -> Contours | None:
    """Departure: colour gradients stand in for learned edges."""
    return Contours(pose, cv2.GaussianBlur(_patch(after, pose), (0, 0), 1))


def motion_boundaries(before: Scene, after: Scene, pose: Pose) -> Contours | None:
    """Departure: the gradients of OpenCV's flow stand in for learned boundaries. None if nothing moves."""
    now, then = (cv2.cvtColor(_patch(scene, pose), cv2.COLOR_RGB2GRAY) for scene in (after, before))
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(0)
    motion = solver.calc(now, then, None)
    return Contours(pose, motion) if motion.std(axis=(0, 1)).max() > 0.3 else None


Cue = Callable[[Scene, Scene, Pose], Contours | None]


class Selector:
    """The two phases. Each cue is judged against its scores for the last five choices."""

    def __init__(self, cues: tuple[Cue, ...]) -> None:
        self._history: dict[Cue, deque[float]] = {cue: deque(maxlen=5) for cue in cues}

    def choose(
        self, proposals: list[Proposal], probability: Callable[[float], float], before: Scene, after: Scene
    ) -> Proposal:
        ranked = sorted(proposals, key=lambda proposal: -proposal.score)[:5]
        tied = [each for each in ranked if probability(each.score) >= (1 - TIE) * probability(ranked[0].score)]
        scores = {
            cue: [contours.edgebox(each.pose) for each in tied]
            for cue in self._history
            if (contours := cue(before, after, ranked[0].pose))
        }
        chosen, bar = 0, -2.0
        for cue, values in scores.items():
            past = self._history[cue]
            if len(past) > 1 and (standard := (max(values) - fmean(past)) / (pstdev(past) + 1e-9)) > bar:
                chosen, bar = int(np.argmax(values)), standard
        for cue, values in scores.items():
            self._history[cue].append(values[chosen])
        return tied[chosen]
