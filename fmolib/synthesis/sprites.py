"""Foregrounds: F and M of eq. 1, drawn or cut from photos, then tinted, turned and resized."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Floats
from fmolib.video.images import IMAGE_SUFFIXES, files_in, read_image

SHAPES = ("ball", "patterned", "shuttlecock", "disc")
SIDE = 48  # a template is (SIDE, SIDE, 4): RGB times opacity, then opacity, all in 0..1
SUBPIXELS = 3


@dataclass(frozen=True)
class Sprite:
    """An object as the camera would see it at rest, centred on the middle pixel.

    Attributes:
        rgba: (K, K, 4): F in the first three channels and M in the last. K is odd.
        silhouette: Its sharp outline, with SUBPIXELS samples along each side of a pixel.
    """

    rgba: Floats
    silhouette: NDArray[np.bool_]


def draw_template(shape: str, rng: np.random.Generator) -> Floats:
    """A whitish object, lit from a random side, that fills the template's width and flies to the right."""
    if shape not in SHAPES:
        raise InputError(f"shape must be one of {', '.join(SHAPES)}, got {shape!r}")
    y, x = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) / (SIDE / 2)
    colour = np.ones((SIDE, SIDE, 3))
    if shape == "shuttlecock":
        cork = np.hypot(x - 0.65, y) < 0.35
        skirt = (x < 0.65) & (np.abs(y) < 0.3 + rng.uniform(0.25, 0.4) * (0.65 - x)) & (np.hypot(x - 0.8, y) < 1.8)
        opacity = np.maximum(cork, skirt * np.interp(x, (-0.2, 0.3), (1, rng.uniform(0.55, 1))))
        colour[np.abs(x - 0.35) < 0.12] = 0.15 if rng.random() < 0.5 else 1  # the tape around the cork
    else:
        opacity = 1.0 * (np.hypot(x, y / (rng.uniform(0.3, 0.7) if shape == "disc" else 1)) < 1)
    if shape == "patterned":
        wave = np.sin(rng.uniform(2, 7) * x + rng.uniform(0, 6)) + np.sin(rng.uniform(0, 7) * y + rng.uniform(0, 6))
        colour[wave > rng.uniform(0.2, 1.2)] = rng.uniform(0, 0.9, 3)
    light = rng.uniform(0, 2 * math.pi)
    colour *= (1 - rng.uniform(0, 0.2) * (1 + x * math.cos(light) + y * math.sin(light)))[..., None]
    return np.dstack([colour * opacity[..., None], opacity]).astype(np.float32)


DISC = draw_template("ball", np.random.default_rng(0))


def read_templates(photos: PathLike) -> list[Floats]:
    """Templates from a photo or a folder of them. Transparency gives the outline, or else the ball fills it."""
    templates = []
    for path in files_in(photos, IMAGE_SUFFIXES) if Path(photos).is_dir() else [Path(photos)]:
        colour, stored = read_image(path) / 255, read_image(path, cv2.IMREAD_UNCHANGED)
        if stored.shape[2:] == (4,) and np.ptp(stored[..., 3]):
            opacity = stored[..., 3] / stored[..., 3].max()
        else:
            y, x = np.indices(colour.shape[:2]) + 0.5
            opacity = 1.0 * (np.hypot(2 * x / x.shape[1] - 1, 2 * y / y.shape[0] - 1) < 1)
        left, top, width, height = cv2.boundingRect((opacity > 0.5).astype(np.uint8))
        rgba = np.dstack([colour * opacity[..., None], opacity])[top : top + height, left : left + width]
        spare = (max(width, height) - np.array([height, width, max(width, height)])) // 2
        square = np.pad(rgba, np.stack([spare, spare], axis=1)).astype(np.float32)
        templates.append(cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return templates


def make_sprite(
    template: Floats,
    radius_px: float,
    tint: tuple[float, ...] | Floats = (1.0, 1.0, 1.0),
    angle_rad: float = 0.0,
    blur_px: float = 0.0,
    sharpening: float = 0.0,
) -> Sprite:
    """Resize, turn (clockwise on screen) and tint a template.

    `blur_px` is the lens's Gaussian sigma. `sharpening` is the gain of the unsharp mask with which
    cameras put a dark halo around bright things.
    """
    if not radius_px > 0:
        raise InputError(f"radius_px must be above zero, got {radius_px}")
    side = 2 * math.ceil(1.1 * radius_px + 2 * blur_px + (1.5 if sharpening else 0)) + 1
    fine, middle = side * SUBPIXELS, (SIDE - 1) / 2
    warp = cv2.getRotationMatrix2D((middle, middle), -math.degrees(angle_rad), 2 * radius_px * SUBPIXELS / SIDE)
    warp[:, 2] += (fine - 1) / 2 - middle
    large = cv2.warpAffine(template, warp, (fine, fine))
    rgba = cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA) * np.array([*tint, 1], np.float32)
    if blur_px:
        rgba = cv2.GaussianBlur(rgba, (0, 0), blur_px, borderType=cv2.BORDER_CONSTANT)
    if sharpening:
        rgba += sharpening * (rgba - cv2.GaussianBlur(rgba, (5, 5), 1.0, borderType=cv2.BORDER_CONSTANT))
    return Sprite(rgba, large[..., 3] > 0.5)
