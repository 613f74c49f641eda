"""Eq. 1 of the paper: I = P * (b F) + (1 - P * M) B, where * is convolution."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fmolib.streaks import Floats, Mask, Pixels, overlap
from fmolib.synthesis.sprites import SUBPIXELS, Sprite

LUMA = np.array([0.299, 0.587, 0.114])


def path_psf(paths: Floats, shape: tuple[int, int], visible: NDArray[np.bool_] | None = None) -> Floats:
    """P of eq. 1: the share of each exposure that the object's centre spends at each pixel.

    Args:
        paths: (T, S, 2) positions at S evenly spaced instants of T exposures, at least a pixel inside the picture.
        shape: (H, W) of the picture.
        visible: (T, S), false while the object is hidden.

    Returns:
        (T, H, W). Each instant is shared among its four nearest pixels, so P sums to 1 unless the object was hidden.
    """
    frames, instants = paths.shape[:2]
    height, width = shape
    corner = paths.astype(int)
    right, down = paths[..., 0] - corner[..., 0], paths[..., 1] - corner[..., 1]
    index = (np.arange(frames)[:, None] * height + corner[..., 1]) * width + corner[..., 0]
    shares = np.array([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down]) / instants
    if visible is not None:
        shares *= visible
    neighbours = index + np.array([0, 1, width, width + 1])[:, None, None]
    psf = np.bincount(neighbours.ravel(), shares.ravel(), frames * height * width)
    return psf.astype(np.float32).reshape(frames, height, width)


def paint_streaks(
    frames: Pixels,
    paths: Floats,
    sprite: Sprite,
    brightness: float = 1.0,
    visible: NDArray[np.bool_] | None = None,
    linear_light: bool = False,
    chroma: float = 1.0,
) -> Floats:
    """Apply eq. 1 to (T, H, W, 3) frames, in place. Each streak is computed in its own small box.

    Args:
        paths, visible: As for `path_psf`, but the paths may leave the picture.
        brightness: The overexposure factor b. The sum is clipped to white only after blurring.
        linear_light: Mix light, as a sensor does, instead of pixel values, as the paper does.
        chroma: The share of the change in colour that is kept. Codecs keep only a small object's brightness.

    Returns:
        (T,) the most that each streak changed a pixel, in grey levels.
    """
    contrast = np.zeros(len(frames))
    margin = len(sprite.rgba) // 2 + 1
    low, high = np.floor(paths.min(axis=1)).astype(int) - margin, np.ceil(paths.max(axis=1)).astype(int) + margin
    shown = np.flatnonzero(((high > 0) & (low < frames.shape[2:0:-1])).all(axis=1))
    if not len(shown):
        return contrast
    width, height = (high - low)[shown].max(axis=0) + 1
    psf = path_psf(paths[shown] - low[shown, None], (height, width), None if visible is None else visible[shown])

    kernel = sprite.rgba[::-1, ::-1].copy()  # filter2D correlates, so flip to convolve
    kernel[..., :3] *= 255 * brightness
    if linear_light:  # a gamma of 2 is close to video's, and cheap
        kernel[..., :3] *= np.clip(kernel[..., :3] / np.where(kernel[..., 3:], kernel[..., 3:], 1), 0, 400)
    stacked = psf.reshape(-1, width)  # the margins keep the boxes apart
    *colour, cover = (cv2.filter2D(stacked, -1, plane, borderType=cv2.BORDER_CONSTANT) for plane in cv2.split(kernel))
    foreground = cv2.merge(colour).reshape(-1, height, width, 3)
    see_through = cv2.merge([1 - cover] * 3).reshape(-1, height, width, 3)

    fading = chroma * np.eye(3) + (1 - chroma) * LUMA

    for box, frame in enumerate(shown):
        there, here = overlap(int(low[frame, 0]), int(low[frame, 1]), (height, width), frames.shape[1:])
        before = frames[frame][there]
        background = np.square(before, dtype=np.float32) if linear_light else before
        mixed = np.maximum(foreground[box][here] + see_through[box][here] * background, 0)
        if linear_light:
            mixed = np.sqrt(mixed)
        if chroma < 1:
            mixed = np.maximum(before + cv2.transform(mixed - before, fading), 0)
        after = cv2.convertScaleAbs(mixed)
        contrast[frame] = cv2.norm(after, before, cv2.NORM_INF)
        before[:] = after
    return contrast


def streak_mask(path: Floats, sprite: Sprite) -> Mask:
    """The ground truth, P * M > 0: every pixel that the sprite covers at one of the (S, 2) positions."""
    if not len(path):
        return Mask(0, 0, np.zeros((0, 0), bool))
    side = len(sprite.rgba)
    whole = np.round(path).astype(int)
    phase = np.clip(np.round((whole - path) * SUBPIXELS).astype(int) + SUBPIXELS // 2, 0, SUBPIXELS - 1)
    low = whole.min(axis=0)
    pixels = np.zeros((whole.max(axis=0) - low + side)[::-1], bool)
    stamps = sprite.silhouette.reshape(side, SUBPIXELS, side, SUBPIXELS)[:, phase[:, 1], :, phase[:, 0]]  # (S, K, K)
    instant, y, x = stamps.nonzero()
    pixels[(whole[:, 1] - low[1])[instant] + y, (whole[:, 0] - low[0])[instant] + x] = True
    return Mask(int(low[0]) - side // 2, int(low[1]) - side // 2, pixels)
