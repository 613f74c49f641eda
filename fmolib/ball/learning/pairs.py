"""The matcher's samples: one ball, first as its flight showed it, then slow or at rest somewhere else in that clip."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fmolib.ball.labels import CENTRE, CERTAINTY, RADIUS, transformed
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.samples import (
    BallSettings,
    cluttered_spot,
    labels_of_throw,
    paint_contact_shadow,
    paint_leg_beside,
    roll,
)
from fmolib.ball.learning.spheres import PHASES, SPHERES, spheres
from fmolib.ball.matcher import RADIUS_PX, TEMPLATE_PX, MatchSample, zoom_for
from fmolib.ball.patches import cut_patch
from fmolib.streaks import Floats, Pixels
from fmolib.synthesis import samples
from fmolib.synthesis.chance import Rng, log_uniform, pick
from fmolib.synthesis.crops import random_crop
from fmolib.synthesis.sprites import SIDE, make_sprite
from fmolib.synthesis.throws import random_camera, random_throw
from fmolib.video.frames import yuv_planes

PATCH_PX, PATCHES_PER_FRAME = 48, 2
FAINTNESS = 2  # a ball that stands still must have this many times the contrast of a streak to be a fair example
PLACE_ERROR_PX, SIZE_ERROR = 0.7, 0.17  # of the streaks that templates are cut around
ABSENT_SHARE, IMPOSTOR_SHARE, POLYGON_SHARE = 0.35, 0.6, 0.3
LEAST_COLOURED_PX, LEAST_SHAPED_PX = 1.6, 2.2  # a smaller thing shows no colour, or no shape
LEAST_TINT_GAP = 0.3  # an impostor's colour differs by this much in some channel, whatever the light
LIGHT = 0.22  # the standard deviation of the log of a ball's brightness from place to place
SPEED_RADII = 0.02, 3.0  # a slow ball's, in each frame
IMPOSTOR_SPEED_PX, POLYGON_SPEED_PX = 1, 0.1
NEARBY_SIGHTINGS = 20  # of a real ball, either side of one


class PairGenerator:
    """`settings.frames` is the number of templates, and of frames to search."""

    def __init__(self, settings: BallSettings, footage: Sequence[Footage], templates: Sequence[Floats] = ()) -> None:
        self.settings, self.footage = settings, footage
        self._plain = samples.Generator(settings, footage, templates)

    def sample(self, seed: int | Sequence[int]) -> MatchSample:
        rng, settings = np.random.default_rng(seed), self.settings
        clip = self.footage[pick([clip.weight for clip in self.footage], rng)]
        real = len(clip.ball_spots) and rng.random() < settings.real_ball_share
        (before, flying), (after, labels) = self._real(clip, rng) if real else self._painted(clip, rng)
        zoom = zoom_for(float(flying[0, RADIUS]) * np.exp(rng.normal(0, SIZE_ERROR)))
        templates = [
            _patch(frame, label[CENTRE] + rng.normal(0, PLACE_ERROR_PX, 2) / zoom, zoom, TEMPLATE_PX)
            for frame, label in zip(before, flying)
        ]
        patches, truth = [], []
        for frame, rows in list(zip(after, labels)) * PATCHES_PER_FRAME:
            near = rows[0, CENTRE] if np.isfinite(rows[0, 0]) else np.array(frame.shape[1::-1]) / 2
            centre = near + rng.uniform(-0.4, 0.4, 2) * PATCH_PX / zoom
            patches.append(_patch(frame, centre, zoom, PATCH_PX))
            found = np.column_stack([(rows[:, CENTRE] - centre) * zoom + (PATCH_PX - 1) / 2, rows[:, RADIUS] * zoom])
            unsure = found[1:][np.argsort(np.abs(found[1:, :2] - PATCH_PX / 2).max(axis=1))[0]]  # NaN sorts last
            truth.append([found[0], unsure] if rows[0, CERTAINTY] == 1 else [found[0] * np.nan, found[0]])
        return MatchSample(np.stack(templates), np.stack(patches), np.array(truth))

    def _real(self, clip: Footage, rng: Rng) -> tuple[tuple[Pixels, Floats], tuple[Pixels, Floats]]:
        """Other sightings of one real ball, from within about a second."""
        frame, slot = np.nonzero(clip.balls[..., CERTAINTY] == 1)
        count = self.settings.frames
        middle = rng.integers(len(frame))
        chosen = (middle + rng.integers(-NEARBY_SIGHTINGS, NEARBY_SIGHTINGS, 2 * count)).clip(0, len(frame) - 1)
        labels = clip.balls[frame[chosen], slot[chosen]]
        with_no_other = np.stack([labels[count:], labels[count:] * np.nan], axis=1)
        reach = round(max(labels[:, RADIUS].max() / RADIUS_PX, 1) * PATCH_PX)
        sightings = zip(frame[chosen], labels[:, CENTRE])
        frames = np.stack([cv2.getRectSubPix(clip.frames[n], (2 * reach,) * 2, tuple(xy)) for n, xy in sightings])
        frames = samples.recoloured(frames, self.settings, rng)
        labels[:, CENTRE] = with_no_other[:, 0, CENTRE] = reach - 0.5
        return (frames[:count], labels[:count]), (frames[count:], with_no_other)

    def _painted(self, clip: Footage, rng: Rng) -> tuple[tuple[Pixels, Floats], tuple[Pixels, Floats]]:
        large = rng.random() < self.settings.large_share
        settings = self.settings.large if large else self.settings
        sphere = large and rng.random() < settings.sphere_share
        looks = spheres()[rng.integers(SPHERES)] if sphere else self._plain.template(rng)[None]
        radius_px, tint = log_uniform(settings.radius_px, rng), np.array(samples.random_tint(settings, rng))
        venue = int(rng.integers(2**32))  # both places get the same colours, lens and codec

        before, _ = self._background(clip, venue, rng)
        speed_px = log_uniform(settings.speed_px, rng)
        flying = self._paint(before, looks, tint, radius_px, speed_px, np.full(2, settings.crop_px / 2), venue, rng)
        after, others = self._background(clip, venue, rng)
        other_tint = rng.uniform(0.05, 1, 3) if rng.random() < 0.5 else np.array(samples.random_tint(settings, rng))
        gap = np.abs(other_tint / other_tint.max() - tint / tint.max()).max()
        if radius_px > LEAST_COLOURED_PX and gap > LEAST_TINT_GAP and rng.random() < IMPOSTOR_SHARE:
            through = rng.uniform(0.3, 0.7, 2) * settings.crop_px
            self._paint(after, looks, other_tint, radius_px, IMPOSTOR_SPEED_PX, through, venue, rng)
        if radius_px > LEAST_SHAPED_PX and rng.random() < POLYGON_SHARE:
            shape, paler = _polygon(rng)[None], tint ** rng.random()
            size_px, through = radius_px * rng.uniform(0.8, 1.8), rng.uniform(0.2, 0.8, 2) * settings.crop_px
            self._paint(after, shape, paler, size_px, POLYGON_SPEED_PX, through, venue, rng)
        slow = np.full_like(flying, np.nan)
        if rng.random() > ABSENT_SHARE:
            radius_px *= np.exp(rng.normal(0, SIZE_ERROR))
            through, speed_px = rng.uniform(0.3, 0.7, 2) * settings.crop_px, radius_px * log_uniform(SPEED_RADII, rng)
            slow = self._paint(after, looks, tint, radius_px, speed_px, through, venue, rng)
            slow[:, CERTAINTY] *= flying[:, CERTAINTY].max()
        labels = np.concatenate([slow[:, None], others, np.full_like(slow, np.nan)[:, None]], axis=1)
        return (before, flying), (samples.compressed(after, settings, rng), labels)

    def _background(self, clip: Footage, venue: int, rng: Rng) -> tuple[Pixels, Floats]:
        """A crop with something that moves, or looks like a ball, in its middle; and the labels of its real balls."""
        settings = self.settings
        spot = cluttered_spot(clip, settings, rng)
        crop = random_crop(clip.frames, spot, settings.frames, settings, rng, np.eye(2))
        middle = settings.crop_px * rng.uniform(0.3, 0.7, 2)
        crop = replace(crop, shifts=np.tile(np.round(middle - crop.turn @ spot[1:]), (settings.frames, 1)))
        frames = samples.recoloured(crop.cut(clip.frames), settings, np.random.default_rng(venue))
        return frames, transformed(clip.balls[crop.times], crop.turn, crop.shifts)

    def _paint(
        self,
        frames: Pixels,
        looks: Floats,
        tint: Floats,
        radius_px: float,
        speed_px: float,
        through: Floats,
        venue: int,
        rng: Rng,
    ) -> Floats:
        settings, same = self.settings, np.random.default_rng(venue)
        camera = random_camera(settings, same)
        throw = random_throw(settings, camera, radius_px, speed_px, through, rng, roll)
        lens, lit = samples.lens_effects(settings, throw, same), tint * min(np.exp(rng.normal(0, LIGHT)), 1.1)
        angle = 0 if len(looks) == PHASES else samples.heading(throw, rng)
        sprites = [make_sprite(looks[rng.integers(len(looks))], radius_px, lit, angle, *lens) for _ in frames]
        if rolls := rng.random() < settings.rolling_share:
            paint_contact_shadow(frames, throw, rng)
        labels = labels_of_throw(
            throw, sprites, samples.paint_throw(frames, throw, sprites, settings, same) / FAINTNESS
        )
        if rolls and rng.random() < settings.leg_share:
            paint_leg_beside(frames, labels, radius_px, camera.shutter, rng)
        return labels


def _polygon(rng: Rng) -> Floats:
    """A white template with corners, as a cone, a shoe or a marking has."""
    corners = rng.integers(3, 5)
    angles = (np.arange(corners) + rng.normal(0, 0.12, corners)) * 2 * np.pi / corners
    outline = np.column_stack([np.cos(angles), np.sin(angles) * rng.uniform(0.4, 0.8)]) * (SIDE - 1) / 2 + SIDE / 2
    return cv2.fillPoly(np.zeros((SIDE, SIDE, 4), np.float32), [outline.astype(np.int32)], (1, 1, 1, 1))


def _patch(frame: Pixels, centre: Floats, zoom: float, side: int) -> Pixels:
    return cut_patch(yuv_planes(frame), (frame.shape[1], frame.shape[0]), (centre[0], centre[1]), side / zoom, side)
