"""Selection: among proposals that the detector cannot tell apart, take the one that best encloses contours."""

from collections import deque
from collections.abc import Callable
from statistics import fmean, pstdev

import cv2
import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

from fmolib.following.detector import Proposal
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

GAMMA, KAPPA = 2.0, 1.5  # Zitnick and Dollár's exponents: on the affinity of two edges, and on a box's perimeter
LEAST_MAGNITUDE = 0.1  # of the strongest edge
CANNY_PEAK = 1000  # Canny takes whole numbers, so the strongest edge is scaled to this
SIDE, CONTEXT = 48, 1.6  # cues are computed with the target this many pixels a side, in a patch this much larger
PATCH_SIDES_PX = 24, 400
LEAST_FLOW_PX = 0.3  # with a smaller standard deviation, nothing moves against its surroundings
TIE, MAX_TIED = 0.01, 5  # proposals within this share of the best calibrated score are tied
HISTORY, LEAST_Z_SCORE = 5, -2.0  # a cue is heard unless it is this far below its scores for so many choices


class Contours:
    """Thinned edges around a pose, from the x and y gradients of any number of channels."""

    def __init__(self, pose: Pose, picture: Floats) -> None:
        dx, dy = _strongest_gradients(picture)
        length = np.hypot(dx, dy)
        peak = max(length.max(), 1e-6)
        whole_dx, whole_dy = ((each * (CANNY_PEAK / peak)).astype(np.int16) for each in (dx, dy))
        threshold = CANNY_PEAK * LEAST_MAGNITUDE
        is_edge = cv2.Canny(whole_dx, whole_dy, threshold, threshold, L2gradient=True) > 0
        self.magnitude = length / peak * is_edge

        y, x = np.nonzero(is_edge)
        height, width = is_edge.shape
        from_middle = x + 1j * y - complex(width - 1, height - 1) / 2
        self._pixel = pose.side / SIDE  # one of the picture's, in the frame's
        self._points = pose.centre + pose.turn * self._pixel * from_middle
        self._strengths = self.magnitude[y, x]
        self._graph = _bend_graph(is_edge, np.arctan2(dy[y, x], dx[y, x]))

    def edgebox(self, pose: Pose) -> float:
        """Zitnick and Dollár's score: the edges in a box, less its middle and those that run smoothly out of it."""
        reach = pose.reach(self._points)
        enclosed = (reach > 0.5).astype(float)
        if (reach > 1).any():
            enclosed *= 1 - np.exp(-dijkstra(self._graph, False, np.flatnonzero(reach > 1), min_only=True))
        return float(enclosed @ self._strengths / (2 * (pose.width + pose.height) / self._pixel) ** KAPPA)


def _strongest_gradients(picture: Floats) -> tuple[Floats, Floats]:
    """The (H, W) x and y gradients of whichever channel changes most at each pixel."""
    dx = np.atleast_3d(cv2.Sobel(picture, cv2.CV_32F, 1, 0))
    dy = np.atleast_3d(cv2.Sobel(picture, cv2.CV_32F, 0, 1))
    channel = (dx**2 + dy**2).argmax(axis=2, keepdims=True)
    return np.take_along_axis(dx, channel, 2)[..., 0], np.take_along_axis(dy, channel, 2)[..., 0]


def _bend_graph(is_edge: np.ndarray, angles: Floats) -> csr_array:
    """Links neighbouring edge pixels by minus the log of their affinity, so that a shortest path is the smoothest."""
    y, x = np.nonzero(is_edge)
    nodes = np.arange(len(x))
    node_at = np.full(np.add(is_edge.shape, 2), -1)  # with a border of one pixel
    node_at[y + 1, x + 1] = nodes
    later_neighbours = (0, 1), (1, -1), (1, 0), (1, 1)
    neighbours = np.concatenate([node_at[y + 1 + down, x + 1 + right] for down, right in later_neighbours])
    exists = neighbours >= 0
    first, second = np.tile(nodes, len(later_neighbours))[exists], neighbours[exists]
    alignment = np.abs(np.cos(angles[first] - angles[second])).clip(1e-3)
    bends = -GAMMA * np.log(alignment) + 1e-6  # a sparse zero would mean no link
    return coo_array((bends, (first, second)), shape=(len(x), len(x))).tocsr()


def _patch(scene: Scene, pose: Pose) -> np.ndarray:
    sides = [round(CONTEXT * SIDE * side / pose.side) for side in (pose.width, pose.height)]
    width, height = np.clip(sides, *PATCH_SIDES_PX).tolist()
    return scene.patch(pose.centre, pose.turn * pose.side / SIDE, width, height)


def edges(before: Scene, after: Scene, pose: Pose) -> Contours | None:
    """Departure: colour gradients stand in for learned edges."""
    return Contours(pose, cv2.GaussianBlur(_patch(after, pose), (0, 0), 1))


def motion_boundaries(before: Scene, after: Scene, pose: Pose) -> Contours | None:
    """Departure: the gradients of OpenCV's flow stand in for learned boundaries. None if nothing moves."""
    now, then = (cv2.cvtColor(_patch(scene, pose), cv2.COLOR_RGB2GRAY) for scene in (after, before))
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(0)
    motion = solver.calc(now, then, None)
    return Contours(pose, motion) if motion.std(axis=(0, 1)).max() > LEAST_FLOW_PX else None


Cue = Callable[[Scene, Scene, Pose], Contours | None]


class Selector:
    """The two phases. Each cue is judged against its scores for the last few choices."""

    def __init__(self, cues: tuple[Cue, ...]) -> None:
        self._history: dict[Cue, deque[float]] = {cue: deque(maxlen=HISTORY) for cue in cues}

    def choose(
        self, proposals: list[Proposal], probability: Callable[[float], float], before: Scene, after: Scene
    ) -> Proposal:
        ranked = sorted(proposals, key=lambda proposal: -proposal.score)[:MAX_TIED]
        tied = [each for each in ranked if probability(each.score) >= (1 - TIE) * probability(ranked[0].score)]
        scores = {
            cue: [contours.edgebox(each.pose) for each in tied]
            for cue in self._history
            if (contours := cue(before, after, ranked[0].pose))
        }
        chosen, best_z_score = 0, LEAST_Z_SCORE
        for cue, values in scores.items():
            past = self._history[cue]
            if len(past) < 2:
                continue
            z_score = (max(values) - fmean(past)) / (pstdev(past) + 1e-9)
            if z_score > best_z_score:
                chosen, best_z_score = int(np.argmax(values)), z_score
        for cue, values in scores.items():
            self._history[cue].append(values[chosen])
        return tied[chosen]
