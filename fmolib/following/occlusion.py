"""Long point tracks, labelled object or background. Background tracks inside the box are an occluder."""

import numpy as np
from scipy.spatial import KDTree

from fmolib.following.geometry import flow
from fmolib.following.graph_cut import cheapest_labels
from fmolib.following.poses import Pose, Scene, as_xy

SPREAD, STEPS = 2.2, 14  # tracks are started on a grid over this many times the box
MEMORY = 5  # frames over which two tracks' motions are compared
SMOOTHNESS, SENSITIVITY = 0.15, 40.0  # the energy's lambda and lambda_d; distances are in sides of the box
OUTSIDE_COST = 0.9  # departure: the slides' 0.5 is neutral, so calling everything object would cost least
MAX_REACH, INNER_REACH = SPREAD * 1.1, 0.8  # times the box: tracks end beyond the one, and show cover within the other
OUTER_REACH = 1.5  # times the box; tracks beyond it are seldom on the target
FREE_SPACE, NEIGHBOURHOOD = 0.8, 1.5  # in grid steps: the room that a new track needs, and how far smoothness reaches
MAX_AGE = 20  # frames over which a track's data term is averaged
PRIOR_TRACKS = 2  # imagined on the object, so that one or two real tracks cannot call it covered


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
        self._thin_out(pose)
        self._start_tracks(before, pose)
        moved, consistent = flow(before, after, self.points)
        self.steps, self.points = np.column_stack([moved - self.points, self.steps[:, :-1]]), moved
        self._keep(consistent)

    def label(self, pose: Pose, probability: float) -> None:
        """Minimise the slides' energy, given a detection. A track's data term is averaged over its life."""
        self._ages += 1
        object_costs = np.where(pose.reach(self.points) < 1, 1 - probability, OUTSIDE_COST)
        self._costs += (object_costs - self._costs) / np.minimum(self._ages, MAX_AGE)
        extra_costs = 2 * self._costs - 1  # of object over background, which costs 1 minus as much

        radius = NEIGHBOURHOOD * SPREAD * pose.side / STEPS
        pairs = _tree(self.points).query_pairs(radius, output_type="ndarray").T  # (2, M)
        differences = np.abs(self.steps[pairs[0]] - self.steps[pairs[1]])  # (M, MEMORY)
        distances = np.nanmax(differences, axis=1, initial=0) / pose.side
        self.is_object = cheapest_labels(extra_costs, pairs, SMOOTHNESS * np.exp(-SENSITIVITY * distances))

    def covered(self, pose: Pose) -> float:
        """The share of the tracks well inside the box that are background. With no tracks there, nothing is known."""
        inside = pose.reach(self.points) < INNER_REACH
        return float((inside & ~self.is_object).sum() / (inside.sum() + PRIOR_TRACKS))

    def own_speed(self, pose: Pose) -> float:
        """How fast the middle of the box moves against its surroundings, in sides a frame; 0 if that is unknown."""
        reach, steps = pose.reach(self.points), as_xy(self.steps[:, 0])
        inside, outside = steps[reach < INNER_REACH], steps[reach > OUTER_REACH]
        if not len(inside) or not len(outside):
            return 0.0
        return float(np.linalg.norm(np.median(inside, axis=0) - np.median(outside, axis=0))) / pose.side

    def _thin_out(self, pose: Pose) -> None:
        """End the tracks that are far from the box, or that have piled up, as at an occluder's edge."""
        kept = pose.reach(self.points) < MAX_REACH
        spacing = SPREAD * min(pose.width, pose.height) / STEPS
        piled_up = [second for _, second in _tree(self.points).query_pairs(spacing / 2)]
        kept[piled_up] = False
        self._keep(kept)

    def _start_tracks(self, scene: Scene, pose: Pose) -> None:
        grid = pose.grid(STEPS, SPREAD)
        to_nearest_track, _ = _tree(self.points).query(as_xy(grid))
        is_free = to_nearest_track > SPREAD * pose.side / STEPS * FREE_SPACE
        new = grid[scene.holds(grid) & is_free]
        self.points = np.append(self.points, new)
        self.steps = np.vstack([self.steps, np.full((len(new), MEMORY), np.nan)])
        self.is_object = np.append(self.is_object, pose.reach(new) < 1)
        self._costs = np.append(self._costs, np.zeros(len(new)))
        self._ages = np.append(self._ages, np.zeros(len(new)))

    def _keep(self, kept: np.ndarray) -> None:
        self.points, self.steps, self.is_object = self.points[kept], self.steps[kept], self.is_object[kept]
        self._costs, self._ages = self._costs[kept], self._ages[kept]


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(as_xy(points))
