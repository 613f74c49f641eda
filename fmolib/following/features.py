"""Histograms of oriented gradients (Felzenszwalb et al., 2010), and colour, for each cell of a patch."""

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels

CELL = 4  # pixels a side
BINS = 18
CLIP = 0.2
LAB_GAINS = np.array([1 / 400, 1 / 120, 1 / 120], np.float32)


def describe(patches: Pixels, colour: bool) -> Floats:
    """Map (N, H, W, 3) RGB to (N, H / CELL - 2, W / CELL - 2, C). The outer cells only serve their neighbours.

    The channels are 18 signed directions, 9 unsigned ones and 4 for texture; with `colour`, also L, a and b.
    """
    count, height, width = patches.shape[:3]
    rows, columns, sheet = height // CELL, width // CELL, patches.reshape(-1, width, 3)
    grey = cv2.cvtColor(sheet, cv2.COLOR_RGB2GRAY)
    length, angle = cv2.cartToPolar(*(cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))))
    cells = (np.arange(len(sheet))[:, None] // CELL * columns + np.arange(width) // CELL) * (BINS + 2)
    # Each pixel votes for its two nearest directions, so that a turn of a few degrees changes the result.
    angle *= BINS / (2 * np.pi)
    lower = np.floor(angle)
    index, upper_share = (cells + lower.astype(int)).ravel(), (length * (angle - lower)).ravel()
    votes = np.bincount(index, length.ravel() - upper_share, count * rows * columns * (BINS + 2))
    votes[1:] += np.bincount(index, upper_share, len(votes))[:-1]
    wrapped = votes.astype(np.float32).reshape(count, rows, columns, BINS + 2)
    wrapped[..., :2] += wrapped[..., BINS:]
    histogram = np.concatenate([wrapped[..., :BINS], wrapped[..., :9] + wrapped[..., 9:BINS]], axis=-1)

    energy = np.einsum("...c,...c", histogram[..., BINS:], histogram[..., BINS:])
    energy = energy[:, 1:] + energy[:, :-1]
    gain = (energy[:, :, 1:] + energy[:, :, :-1] + 1000) ** -0.5  # the constant keeps noise in flat parts small
    inner = np.ascontiguousarray(histogram[:, 1:-1, 1:-1])
    result = np.empty((*inner.shape[:3], 34 if colour else 31), np.float32)
    total, unsigned = np.zeros_like(inner), np.float32(0.2357) * (np.arange(27) >= BINS)
    for block, (y, x) in enumerate(((0, 0), (0, 1), (1, 0), (1, 1))):
        part = np.minimum(inner * gain[:, y : y + rows - 2, x : x + columns - 2, None], CLIP)
        total += part
        result[..., 27 + block] = part @ unsigned
    result[..., :27] = total / 2
    if colour:
        means = cv2.resize(sheet, (columns, count * rows), interpolation=cv2.INTER_AREA)
        lab = cv2.cvtColor(means, cv2.COLOR_RGB2Lab).reshape(count, rows, columns, 3)[:, 1:-1, 1:-1]
        result[..., 31:] = (lab - np.float32(128)) * LAB_GAINS
    return result
