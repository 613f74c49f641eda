"""Histograms of oriented gradients (Felzenszwalb et al., 2010), and colour, for each cell of a patch."""

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels

CELL = 4  # pixels a side
BINS = 18  # signed directions
DIRECTIONS = BINS + BINS // 2  # channels: the signed ones, then the unsigned
BLOCKS = (0, 0), (0, 1), (1, 0), (1, 1)  # the four 2x2 blocks that a cell is part of
HOG_CHANNELS = DIRECTIONS + len(BLOCKS)
CLIP = 0.2
TEXTURE_GAIN = 0.2357  # 1 / sqrt(18)
NOISE_ENERGY = 1000  # keeps noise in flat parts small
LAB_GAINS = np.array([1 / 400, 1 / 120, 1 / 120], np.float32)


def channels(colour: bool) -> int:
    return HOG_CHANNELS + len(LAB_GAINS) * colour


def describe(patches: Pixels, colour: bool) -> Floats:
    """Map (N, H, W, 3) RGB to (N, H / CELL - 2, W / CELL - 2, C). The outer cells only serve their neighbours.

    The channels are 18 signed directions, 9 unsigned ones and 4 for texture; with `colour`, also L, a and b.
    """
    count, height, width = patches.shape[:3]
    rows, columns = height // CELL, width // CELL
    sheet = patches.reshape(-1, width, 3)  # one tall picture, so that each step is one call
    signed = _direction_histograms(cv2.cvtColor(sheet, cv2.COLOR_RGB2GRAY)).reshape(count, rows, columns, BINS)
    unsigned = signed[..., : BINS // 2] + signed[..., BINS // 2 :]
    histogram = np.concatenate([signed, unsigned], axis=-1)

    # Each cell is normalised by the energy of each block around it.
    energy = np.einsum("...c,...c", histogram[..., BINS:], histogram[..., BINS:])
    energy = energy[:, 1:] + energy[:, :-1]
    gain = (energy[:, :, 1:] + energy[:, :, :-1] + NOISE_ENERGY) ** -0.5
    inner = np.ascontiguousarray(histogram[:, 1:-1, 1:-1])
    result = np.empty((*inner.shape[:3], channels(colour)), np.float32)
    total = np.zeros_like(inner)
    texture_weights = np.float32(TEXTURE_GAIN) * (np.arange(DIRECTIONS) >= BINS)
    for block, (y, x) in enumerate(BLOCKS):
        normalised = np.minimum(inner * gain[:, y : y + rows - 2, x : x + columns - 2, None], CLIP)
        total += normalised
        result[..., DIRECTIONS + block] = normalised @ texture_weights
    result[..., :DIRECTIONS] = total / 2

    if colour:
        means = cv2.resize(sheet, (columns, count * rows), interpolation=cv2.INTER_AREA)
        lab = cv2.cvtColor(means, cv2.COLOR_RGB2Lab).reshape(count, rows, columns, 3)[:, 1:-1, 1:-1]
        result[..., HOG_CHANNELS:] = (lab - np.float32(128)) * LAB_GAINS
    return result


def _direction_histograms(grey: Pixels) -> Floats:
    """(cells, BINS). A pixel votes for its two nearest directions, so that a turn of a few degrees shows."""
    dx = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    dy = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    length, angle = cv2.cartToPolar(dx, dy)
    angle *= BINS / (2 * np.pi)
    lower_bin = np.floor(angle)
    upper_vote = (length * (angle - lower_bin)).ravel()
    lower_vote = length.ravel() - upper_vote

    height, width = grey.shape
    cell = np.arange(height)[:, None] // CELL * (width // CELL) + np.arange(width) // CELL
    slots = BINS + 2  # votes past a full turn land in two spare slots, and wrap round below
    slot = (cell * slots + lower_bin.astype(int)).ravel()
    votes = np.bincount(slot, lower_vote, grey.size // CELL**2 * slots)
    votes[1:] += np.bincount(slot, upper_vote, len(votes))[:-1]
    histograms = votes.astype(np.float32).reshape(-1, slots)
    histograms[:, :2] += histograms[:, BINS:]
    return histograms[:, :BINS]
