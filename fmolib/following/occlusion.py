"""Long point tracks, labelled object or background. Background tracks inside the box are an occluder."""

import numpy as np
from scipy.spatial import KDTree

from fmolib.following.geometry import flow
from fmolib.following.graph_cut import cheapest_labels
from fmolib.following.poses import Pose, Scene

SPREAD, STEPS = 2.2, 14  # tracks are started on a grid over this many times the box
MEMORY = 5  # frames over which two tracks' motions are compared
SMOOTHNESS, SENSITIVITY = 0.15, 40.0  # the energy's lambda and lambda_d; distances are in sides of the box
OUTSIDE_COST = 0.9  # departure: the slides' 0.5 is neutral, so calling everything object would cost least


class PointTracks:
    """The tracks around one target.

    Attributes:
        points: (N,) where each track is now.
        steps: (N, MEMORY) its last moves, the newest first; NaN before it began.
        is_object: (N,) its label.
    """

    def __init__(self) -> None:
        self.points, self.steps = np.zeros(0, complex), np.zeros((0, MEMORY), complex)
        self.is_object, self._costs, self._ages = np.zeros(0, bool), np.zeros(0), np.zeros(0)

    def advance(self, before: Scene, after: Scene, pose: Pose) -> None:
        """Start tracks where there are none, move all into the new frame, and end those that fail the return check."""
        fresh = pose.grid(STEPS, SPREAD)
        spacing = SPREAD * min(pose.width, pose.height) / STEPS
        near = pose.reach(self.points) < SPREAD * 1.1
        piled_up = [b for _, b in _tree(self.points).query_pairs(spacing / 2)]  # as at an occluder's edge
        near[piled_up] = False
        self._keep(near)
        fresh = fresh[
            before.holds(fresh) & (_tree(self.points).query(_xy(fresh))[0] > SPREAD * pose.side / STEPS * 0.8)
        ]
        self.points, self.steps = (
            np.r_[self.points, fresh],
            np.vstack([self.steps, np.full((len(fresh), MEMORY), np.nan)]),
        )
        self.is_object = np.r_[self.is_object, pose.reach(fresh) < 1]
        self._costs, self._ages = np.r_[self._costs, np.zeros(len(fresh))], np.r_[self._ages, np.zeros(len(fresh))]
        moved, consistent = flow(before, after, self.points)
        self.steps, self.points = np.column_stack([moved - self.points, self.steps[:, :-1]]), moved
        self._keep(consistent)

    def label(self, pose: Pose, probability: float) -> None:
        """Minimise the slides' energy, given a detection. A track's data term is averaged over its life."""
        self._ages += 1
        self._costs += (
            np.where(pose.reach(self.points) < 1, 1 - probability, OUTSIDE_COST) - self._costs
        ) / np.minimum(self._ages, 20)
        pairs = _tree(self.points).query_pairs(1.5 * SPREAD * pose.side / STEPS, output_type="ndarray").T
        distances = np.nanmax(np.abs(self.steps[pairs[0]] - self.steps[pairs[1]]), axis=1, initial=0) / pose.side
        self.is_object = cheapest_labels(2 * self._costs - 1, pairs, SMOOTHNESS * np.exp(-SENSITIVITY * distances))

    def covered(self, pose: Pose) -> float:
        """The share of the tracks well inside the box that are background. With no tracks there, nothing is known."""
        inside = pose.reach(self.points) < 0.8
        return float((inside & ~self.is_object).sum() / (inside.sum() + 2))

    def _keep(self, kept: np.ndarray) -> None:
        self.points, self.steps, self.is_object = self.points[kept], self.steps[kept], self.is_object[kept]
        self._costs, self._ages = self._costs[kept], self._ages[kept]


def _xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(_xy(points))
