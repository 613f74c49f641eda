"""The benchmarks' rules. Boxes are (N, 4) left, top, width and height, with NaN where the target is absent."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from fmolib.metrics import Score
from fmolib.streaks import Floats, Pixels

OVERLAPS = 1 - 0.05 * np.arange(20, -1, -1)  # counted down from 1, which is how OTB's upper thresholds round
DISTANCES = np.arange(51)
HIT_OVERLAP = 0.5
RESET_AFTER, BURN_IN = 5, 10  # frames


def overlaps(found: Floats, truth: Floats) -> Floats:
    """Each frame's intersection over union, or 0 where either box is absent."""
    top_left = np.maximum(found[:, :2], truth[:, :2])
    bottom_right = np.minimum(found[:, :2] + found[:, 2:], truth[:, :2] + truth[:, 2:])
    intersection = (bottom_right - top_left).clip(0).prod(axis=1)
    union = found[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - intersection
    return np.nan_to_num(intersection / (union + 1e-16)).clip(0, 1)


def success_curve(found: Floats, truth: Floats) -> Floats:
    """OTB: the share of frames whose overlap is above each of OVERLAPS. Its mean is the success AUC."""
    return (overlaps(np.vstack([truth[:1], found[1:]]), truth)[:, None] > OVERLAPS).mean(axis=0)


def precision_curve(found: Floats, truth: Floats) -> Floats:
    """OTB: the share of frames whose centre is within each of DISTANCES. Precision is its value at 20."""
    offsets = np.vstack([truth[:1], found[1:]]) - truth
    return (np.linalg.norm(offsets[:, :2] + offsets[:, 2:] / 2, axis=1)[:, None] <= DISTANCES).mean(axis=0)


def long_term(found: Floats, truth: Floats) -> Score:
    """TLD: a hit overlaps by more than a half. Any other box is false, and any other present target is missed."""
    hits = int((overlaps(found, truth) > HIT_OVERLAP).sum())
    reported, present = (int(np.isfinite(boxes[:, 0]).sum()) for boxes in (found, truth))
    return Score(hits, reported - hits, present - hits)


def with_resets(
    start: Callable[[Pixels, Floats], Callable[[Pixels], Floats]], frames: Sequence[Pixels], truth: Floats
) -> tuple[float, int]:
    """VOT's accuracy and number of failures. `truth` is (N, 4) boxes or (N, 8) polygons.

    `start` takes a frame and a box, and returns a function from each later frame to its box.
    """
    polygons = [_polygon(row) for row in truth]
    picture = _polygon(np.array([0, 0, *frames[0].shape[1::-1]]))
    counted, failures, first = [], 0, 0
    while first < len(truth):
        update, stop = start(frames[first], _upright(truth[first])), len(truth)
        for frame in range(first + 1, len(truth)):
            overlap = _polygon_overlap(_polygon(update(frames[frame])), polygons[frame], picture)
            if overlap == 0:
                failures, stop = failures + 1, frame
                break
            if frame - first >= BURN_IN:
                counted.append(overlap)
        first = stop + RESET_AFTER
    return float(np.mean(counted)) if counted else np.nan, failures


def _polygon(row: Floats) -> Floats:
    corners = row.reshape(4, 2) if len(row) == 8 else row[:2] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * row[2:]
    return np.nan_to_num(corners).astype(np.float32)


def _upright(row: Floats) -> Floats:
    """VOT starts a tracker from the upright box that has a polygon's centre and area."""
    if len(row) == 4:
        return row
    corners = _polygon(row)
    sides = np.ptp(corners, axis=0) * np.sqrt(cv2.contourArea(corners) / np.ptp(corners, axis=0).prod()) + 1
    return np.r_[corners.mean(axis=0) - sides / 2, sides]


def _polygon_overlap(a: Floats, b: Floats, picture: Floats) -> float:
    if not cv2.contourArea(a):
        return 0.0
    (area_a, a), (area_b, b) = (cv2.intersectConvexConvex(each, picture) for each in (a, b))
    shared = max(cv2.intersectConvexConvex(a, b)[0], 0) if min(area_a, area_b) > 0 else 0
    return shared and shared / (area_a + area_b - shared)
