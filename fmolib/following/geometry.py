"""Geometry proposals: follow points by optical flow, and let pairs of them vote on how the target moved."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.following.poses import Pose, Scene

BINS = 0.1, 2.0, 2.0, 2.0  # scale, degrees, x and y
MAX_MOTIONS = 5
MAX_RETURN_PX = 1.5
REACH_PX = 120  # flow is computed only this far around the points


@dataclass(frozen=True)
class Motion:
    """A similarity transform: multiply by `factor` about the box's centre, then `shift`. `share` of votes chose it."""

    factor: complex
    shift: complex
    share: float

    @property
    def degrees(self) -> float:
        return math.degrees(cmath.phase(self.factor))

    def of(self, pose: Pose) -> Pose:
        return pose.changed(abs(self.factor), self.degrees).at(pose.centre + self.shift)


def flow(before: Scene, after: Scene, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each point went, and whether following it back again returns to where it was."""
    if not len(points):
        return points, np.zeros(0, bool)
    start = np.column_stack([points.real, points.imag])
    (left, top), (right, bottom) = (
        np.array([start.min(axis=0) - REACH_PX, start.max(axis=0) + REACH_PX]).clip(0).astype(int)
    )
    if not before.rgb[top:bottom, left:right].size:
        return points, np.zeros(len(points), bool)
    then, now = (cv2.cvtColor(scene.rgb[top:bottom, left:right], cv2.COLOR_RGB2GRAY) for scene in (before, after))
    start = (start - (left, top)).astype(np.float32)
    options = {
        "winSize": (11, 11),
        "maxLevel": 3,
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
    }
    there, found, _ = cv2.calcOpticalFlowPyrLK(then, now, start, None, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(now, then, there, None, **options)
    moved = there @ np.array([1, 1j]) + complex(left, top)
    consistent = np.linalg.norm(back - start, axis=1) < MAX_RETURN_PX + 0.05 * np.abs(moved - points)
    return moved, (found & returned).ravel().astype(bool) & consistent & after.holds(moved)


def pair_votes(pose: Pose, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (2, V) indices of the pairs that lie far enough apart, and their (V, 4) scales, degrees, x and y."""
    pairs = np.array(np.nonzero(np.triu(np.abs(start[:, None] - start) >= math.hypot(pose.width, pose.height) / 4)))
    a, b = pairs
    factor = (end[b] - end[a]) / (start[b] - start[a])
    shift = end[a] + factor * (pose.centre - start[a]) - pose.centre
    return pairs, np.column_stack([np.abs(factor), np.angle(factor, deg=True), shift.real, shift.imag])


def hough(pose: Pose, start: np.ndarray, end: np.ndarray) -> list[Motion]:
    """The fullest bins first, each refitted by least squares on the points that voted for it."""
    pairs, votes = pair_votes(pose, start, end)
    keys = np.round(votes / BINS).astype(int).clip(-999, 999) @ 2000 ** np.arange(4)
    bins, counts = np.unique(keys, return_counts=True)
    motions = []
    for at in np.argsort(-counts, kind="stable")[:MAX_MOTIONS]:
        voters = pairs[:, keys == bins[at]].ravel()
        old, new = start[voters] - start[voters].mean(), end[voters] - end[voters].mean()
        factor = complex(np.vdot(old, new) / np.vdot(old, old))
        shift = end[voters].mean() + factor * (pose.centre - start[voters].mean()) - pose.centre
        if 0.8 < abs(factor) < 1.25:
            motions.append(Motion(factor, complex(shift), counts[at] / len(keys)))
    return motions


class Gate:
    """Passes the motions whose rotation and share of votes are in keeping with the recent ones."""

    def __init__(self) -> None:
        self.degrees, self.share, self._variance = 0.0, 0.0, 0.1

    def passed(self, motions: list[Motion]) -> list[Motion]:
        first = not self.share
        kept = [m for m in motions if first or (abs(m.degrees - self.degrees) <= 5 and m.share >= 0.6 * self.share)]
        if motions:  # two scalar Kalman filters, which have the same noise and so the same gain
            gain = (self._variance + 0.001) / (self._variance + 0.011)
            self._variance = gain * 0.01
            self.degrees += gain * (motions[0].degrees - self.degrees)
            self.share += gain * (motions[0].share - self.share)
        return kept
