"""Section III-C's training samples, made on demand: random throws, painted by eq. 1 on random crops of footage."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fmolib.streaks import Floats, Pixels
from fmolib.synthesis.backgrounds import Background, running_median
from fmolib.synthesis.blur import paint_streaks, streak_mask
from fmolib.synthesis.chance import Rng, log_uniform, pick
from fmolib.synthesis.crops import random_crop
from fmolib.synthesis.settings import Settings
from fmolib.synthesis.sprites import DISC, SHAPES, Sprite, draw_template, make_sprite
from fmolib.synthesis.throws import Throw, random_camera, random_throw

FAINTEST = 10  # grey levels; a streak that changes no pixel by this much is no fair example
MEDIAN_WINDOW, TEMPLATES_PER_SHAPE = 5, 32
SHADE, SHARPENING, SHADOW_OPACITY, JPEG_QUALITY = (0.45, 0.9), (0.3, 1.5), (0.15, 0.55), (45, 92)
MAX_CHROMA_PER_PX = 0.25  # of a ball's radius: codecs keep less of a smaller ball's colour
# Each colour's ranges of hue, saturation and value.
WHITE, YELLOW, DARK = ((0, 1), (0, 0.15), (1, 1)), ((0.12, 0.24), (0.15, 0.75), (1, 1)), ((0, 1), (0, 1), (0.03, 0.7))


@dataclass(frozen=True)
class Sample:
    """(T, H, W, 3) RGB frames, and the middle frame's (H, W) mask."""

    frames: Pixels
    mask: NDArray[np.bool_]


class Generator:
    """Makes samples. The same seed always gives the same sample. `templates` replace the drawn sprites."""

    def __init__(self, settings: Settings, backgrounds: Sequence[Background], templates: Sequence[Floats] = ()) -> None:
        self.settings, self.backgrounds = settings, backgrounds
        rng = np.random.default_rng(0)
        drawn = [[draw_template(shape, rng) for _ in range(TEMPLATES_PER_SHAPE)] for shape in SHAPES]
        self.templates = [list(templates)] * len(SHAPES) if len(templates) else drawn

    def sample(self, seed: int | Sequence[int]) -> Sample:
        rng, settings = np.random.default_rng(seed), self.settings
        frames, camera = self.background(rng), random_camera(settings, rng)
        middle, side = settings.frames // 2, settings.crop_px
        mask = np.zeros((side, side), bool)
        for _ in range(ball_count(settings, rng)):
            radius_px, speed_px = log_uniform(settings.radius_px, rng), random_speed(settings, rng)
            throw = random_throw(settings, camera, radius_px, speed_px, rng.uniform(0, side, 2), rng)
            template, tint = self.template(rng), random_tint(settings, rng)
            sprite = make_sprite(template, radius_px, tint, heading(throw, rng), *lens_effects(settings, throw, rng))
            if paint_throw(frames, throw, [sprite], settings, rng)[middle] >= FAINTEST:
                mask |= streak_mask(throw.paths[middle, throw.visible[middle]], sprite).within((0, 0, side, side))
        return Sample(compressed(frames, settings, rng), mask)

    def background(self, rng: Rng) -> Pixels:
        """B of eq. 1: a few frames of a clip, raw or each the median of those around it."""
        settings = self.settings
        clip = self.backgrounds[pick([clip.weight for clip in self.backgrounds], rng)]
        window = MEDIAN_WINDOW if rng.random() < settings.median_share else 1
        spot = random_spot(clip, settings, rng)
        crop = random_crop(clip.frames, spot, settings.frames + window - 1, settings, rng, np.eye(2))
        return recoloured(running_median(crop.cut(clip.frames), window), settings, rng)

    def template(self, rng: Rng) -> Floats:
        templates = self.templates[pick(self.settings.shape_shares, rng)]
        return templates[rng.integers(len(templates))]


def random_spot(clip: Background, settings: Settings, rng: Rng) -> np.ndarray:
    """The frame, x and y to cut a crop around."""
    count, height, width = clip.frames.shape[:3]
    busy = rng.random() < settings.busy_share
    return clip.busy_spots[rng.integers(len(clip.busy_spots))] if busy else rng.integers((count, width, height))


def ball_count(settings: Settings, rng: Rng) -> int:
    return 0 if rng.random() < settings.empty_share else int(rng.integers(*settings.balls, endpoint=True))


def random_speed(settings: Settings, rng: Rng) -> float:
    slow = rng.random() < settings.slow_share
    return rng.uniform(*settings.slow_speed_px) if slow else log_uniform(settings.speed_px, rng)


def random_tint(settings: Settings, rng: Rng) -> tuple[float, float, float]:
    bright = (0, 1), settings.bright_saturation, (1, 1)
    colour = (WHITE, YELLOW, bright, DARK)[pick(settings.colour_shares, rng)]
    hue, saturation, value = (rng.uniform(*bounds) for bounds in colour)
    shade = rng.uniform(*SHADE) if rng.random() < settings.shade_share else 1
    return colorsys.hsv_to_rgb(hue, saturation, value * shade)


def heading(throw: Throw, rng: Rng) -> float:
    """An object points about the way that it flies."""
    path = throw.paths[len(throw.paths) // 2]
    return math.atan2(*(path[-1] - path[0])[::-1]) + rng.normal(0, 0.3)


def lens_effects(settings: Settings, throw: Throw, rng: Rng) -> tuple[float, float]:
    """The blur and the sharpening of `make_sprite`. A ball is never so far out of focus that it melts away."""
    blur_px = math.hypot(rng.uniform(*settings.softness_px), min(throw.defocus_px / 4, throw.radius_px / 3))
    return blur_px, rng.uniform(*SHARPENING) * (rng.random() < settings.sharpening_share)


def paint_throw(frames: Pixels, throw: Throw, sprites: Sequence[Sprite], settings: Settings, rng: Rng) -> Floats:
    """Paint with one sprite, or one for each frame. Returns each streak's contrast, as `paint_streaks` does."""
    radius_px, paths = throw.radius_px, throw.paths
    if rng.random() < settings.shadow_share:  # it moves about as the ball does
        shadow = make_sprite(DISC, radius_px * rng.uniform(0.9, 1.7), (0, 0, 0), 0, radius_px * rng.uniform(0.25, 0.6))
        shadow.rgba[..., 3] *= rng.uniform(*SHADOW_OPACITY)
        drift = (paths - paths.mean(axis=(0, 1))) * rng.uniform(-0.2, 0.2, 2)
        paint_streaks(frames, paths + rng.normal(0, 2 * radius_px + 3, 2) + drift, shadow)
    brightness, linear_light = rng.uniform(*settings.brightness), rng.random() < settings.linear_light_share
    chroma = min(rng.uniform(0, MAX_CHROMA_PER_PX) * radius_px, 1) if rng.random() < settings.colour_loss_share else 1
    parts = zip(sprites, *(np.split(each, len(sprites)) for each in (frames, paths, throw.visible)))
    return np.concatenate(
        [paint_streaks(f, p, sprite, brightness, v, linear_light, chroma) for sprite, f, p, v in parts]
    )


def recoloured(frames: Pixels, settings: Settings, rng: Rng) -> Pixels:
    """Perhaps with the channels swapped and scaled, so that no venue's colours are learned."""
    if rng.random() >= settings.recolour_share:
        return frames
    mixing = np.eye(3)[rng.permutation(3)] * rng.uniform(0.5, 1.2) * rng.uniform(0.9, 1.1, 3)
    matrix = np.column_stack([mixing, np.full(3, rng.uniform(-15, 40))])
    return cv2.transform(np.vstack(list(frames)), matrix).reshape(frames.shape)


def compressed(frames: Pixels, settings: Settings, rng: Rng) -> Pixels:
    if rng.random() >= settings.compression_share:
        return frames
    _, jpeg = cv2.imencode(".jpg", np.vstack(list(frames)), [cv2.IMWRITE_JPEG_QUALITY, rng.integers(*JPEG_QUALITY)])
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR).reshape(frames.shape)
