"""Section III-D: the connected components of the network's answer, each described as a streak."""

import math
from dataclasses import replace

import cv2
import numpy as np

from fmolib.streaks import Floats, Mask, Size, Streak, rescale

THRESHOLD = 0.5  # the probability above which a pixel is part of a streak
PUBLISHED_THRESHOLD = 0.6  # the paper gives none; size and shape choose better among fewer false blobs
MAX_BLOBS = 12
LEAST_RADIUS_PX = 0.5
MAX_ELONGATION = 3


def blobs(probability: Floats, size: Size, threshold: float = THRESHOLD) -> list[Streak]:
    """The strongest connected components of an (H, W) map, as streaks in a source picture of `size`."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((probability > threshold).astype(np.uint8))
    working_size = probability.shape[1], probability.shape[0]
    scale = np.divide(size, working_size)
    streaks = []
    for label in 1 + np.argsort(-boxes[1:count, cv2.CC_STAT_AREA], kind="stable")[:MAX_BLOBS]:
        left, top, width, height, _ = boxes[label]
        x0, y0 = max(left - 1, 0), max(top - 1, 0)
        box = np.s_[y0 : top + height + 1, x0 : left + width + 1]
        inside = labels[box] == label
        own = np.where(inside | (labels[box] == 0), probability[box], 0).astype(np.float32)
        # Enlarge the probabilities, not the mask, so that its edge falls between working pixels.
        corner = np.floor((x0, y0) * scale).astype(int)
        warp = np.column_stack([np.diag(scale), rescale(np.array([x0, y0]), working_size, size) - corner])
        enlarged = cv2.warpAffine(own, warp, (np.ceil(own.shape[::-1] * scale).astype(int) + 1).tolist())
        mask = Mask(int(corner[0]), int(corner[1]), enlarged > threshold).clipped(size)
        if mask.area:
            streaks.append(fit_streak(mask, float(own[inside].mean())))
    return streaks


def fit_streak(mask: Mask, score: float = 1.0) -> Streak:
    """The swept disc that best fits a mask. Its axis comes from the second central moments."""
    points = np.argwhere(mask.pixels)[:, ::-1] + (mask.left, mask.top)
    centre = points.mean(axis=0)
    offsets = points - centre
    axis = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, 1]
    extent = float(np.ptp(offsets @ axis)) + 0.5
    # Solve area = pi r^2 + 2 r (extent - 2 r) for r.
    corners = 4 - math.pi
    radius = (extent - math.sqrt(max(extent**2 - corners * len(points), 0))) / corners
    half = axis * max(extent / 2 - radius, 0)
    (x0, y0), (x, y), (x1, y1) = np.array([centre - half, centre, centre + half]).tolist()
    return Streak((x0, y0), (x, y), (x1, y1), max(radius, LEAST_RADIUS_PX), score, mask)


def size_and_shape(blob: Streak) -> float:
    """The paper's measure of how much a blob looks like the ball: the larger and the more elongated, the better."""
    elongation = min(1 + blob.length / (2 * blob.radius), MAX_ELONGATION)
    return math.log(blob.area) + math.log(elongation)


def best_by_size_and_shape(probability: Floats, size: Size) -> list[Streak]:
    """As published: one blob at most, and no use of the network's confidence in it, here or later."""
    found = blobs(probability, size, PUBLISHED_THRESHOLD)
    return [replace(max(found, key=size_and_shape), score=1.0)] if found else []
