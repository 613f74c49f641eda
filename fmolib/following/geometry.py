"""Geometry proposals: follow points by optical flow, and let pairs of them vote on how the target moved."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.following.poses import Pose, Scene, as_xy
from fmolib.video.motion import lucas_kanade

BINS = 0.1, 2.0, 2.0, 2.0  # scale, degrees, x and y
MAX_MOTIONS = 5
MAX_BIN = 999
SCALES = 0.8, 1.25  # no target shrinks or grows by more in one frame
LEAST_PAIR_DISTANCE = 0.25  # of the box's diagonal; nearer points say little about a turn
FLOW_WINDOW_PX, FLOW_ROUNDS = 11, 10
MAX_RETURN_PX, MAX_RETURN_SHARE = 1.5, 0.05  # the forward-backward error allowed: this, plus this share of the move
REACH_PX = 120  # flow is computed only this far around the points
MAX_TURN_CHANGE, LEAST_SHARE_RATIO = 5, 0.6  # the gate's: degrees, and a motion's votes over the recent ones'
FIRST_VARIANCE, PROCESS_VARIANCE, MEASUREMENT_VARIANCE = 0.1, 0.001, 0.01


@dataclass(frozen=True)
class Motion:
    """A similarity transform: multiply by `factor` about the box's centre, then `shift`. `share` of votes chose it."""

    factor: complex
    shift: complex
    share: float

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def degrees(self) -> float:
        return math.degrees(cmath.phase(self.factor))

    def of(self, pose: Pose) -> Pose:
        return pose.changed(self.scale, self.degrees).at(pose.centre + self.shift)


def flow(before: Scene, after: Scene, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each point went, and whether following it back again returns to where it was."""
    if not len(points):
        return points, np.zeros(0, bool)
    start = as_xy(points)
    left, top = (start.min(axis=0) - REACH_PX).clip(0).astype(int)
    right, bottom = (start.max(axis=0) + REACH_PX).clip(0).astype(int)
    if not before.rgb[top:bottom, left:right].size:
        return points, np.zeros(len(points), bool)
    then, now = (cv2.cvtColor(scene.rgb[top:bottom, left:right], cv2.COLOR_RGB2GRAY) for scene in (before, after))
    start = (start - (left, top)).astype(np.float32)
    there, found = lucas_kanade(then, now, start, FLOW_WINDOW_PX, FLOW_ROUNDS)
    back, returned = lucas_kanade(now, then, there, FLOW_WINDOW_PX, FLOW_ROUNDS)
    moved = there @ np.array([1, 1j]) + complex(left, top)
    return_error = np.linalg.norm(back - start, axis=1)
    consistent = return_error < MAX_RETURN_PX + MAX_RETURN_SHARE * np.abs(moved - points)
    return moved, found & returned & consistent & after.holds(moved)


def pair_votes(pose: Pose, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (2, V) indices of the pairs that lie far enough apart, and their (V, 4) scales, degrees, x and y."""
    distances = np.abs(start[:, None] - start)
    far_apart = distances >= LEAST_PAIR_DISTANCE * math.hypot(pose.width, pose.height)
    pairs = np.array(np.nonzero(np.triu(far_apart)))
    a, b = pairs
    factor = (end[b] - end[a]) / (start[b] - start[a])
    shift = end[a] + factor * (pose.centre - start[a]) - pose.centre
    return pairs, np.column_stack([np.abs(factor), np.angle(factor, deg=True), shift.real, shift.imag])


def hough(pose: Pose, start: np.ndarray, end: np.ndarray) -> list[Motion]:
    """The fullest bins first, each refitted by least squares on the points that voted for it."""
    pairs, votes = pair_votes(pose, start, end)
    cells = np.round(votes / BINS).astype(int).clip(-MAX_BIN, MAX_BIN)  # (V, 4)
    keys = cells @ (2 * MAX_BIN + 2) ** np.arange(4)  # one number for each cell: its four indices as digits
    bins, counts = np.unique(keys, return_counts=True)
    motions = []
    for at in np.argsort(-counts, kind="stable")[:MAX_MOTIONS]:
        voters = pairs[:, keys == bins[at]].ravel()
        old, new = start[voters] - start[voters].mean(), end[voters] - end[voters].mean()
        factor = complex(np.vdot(old, new) / np.vdot(old, old))
        shift = end[voters].mean() + factor * (pose.centre - start[voters].mean()) - pose.centre
        if SCALES[0] < abs(factor) < SCALES[1]:
            motions.append(Motion(factor, complex(shift), counts[at] / len(keys)))
    return motions


class Gate:
    """Passes the motions whose rotation and share of votes are in keeping with the recent ones."""

    def __init__(self) -> None:
        self.degrees, self.share, self._variance = 0.0, 0.0, FIRST_VARIANCE

    def passed(self, motions: list[Motion]) -> list[Motion]:
        kept = list(filter(self._is_in_keeping, motions))
        if motions:  # two scalar Kalman filters, which have the same noise and so the same gain
            predicted = self._variance + PROCESS_VARIANCE
            gain = predicted / (predicted + MEASUREMENT_VARIANCE)
            self._variance = gain * MEASUREMENT_VARIANCE
            self.degrees += gain * (motions[0].degrees - self.degrees)
            self.share += gain * (motions[0].share - self.share)
        return kept

    def _is_in_keeping(self, motion: Motion) -> bool:
        if not self.share:  # there has been no motion to compare with
            return True
        turns_alike = abs(motion.degrees - self.degrees) <= MAX_TURN_CHANGE
        return turns_alike and motion.share >= LEAST_SHARE_RATIO * self.share
