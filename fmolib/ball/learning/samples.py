"""The paper's generator, widened: large balls that spin and roll, legs and clubs, real balls and hard negatives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fmolib.ball.labels import CENTRE, CERTAINTY, LabelledSample, transformed
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.spheres import SPHERES, spheres, spinning
from fmolib.ball.learning.swings import paint_swing, random_arm, random_implement, random_leg
from fmolib.streaks import Floats, Pixels
from fmolib.synthesis import samples
from fmolib.synthesis.blur import paint_streaks
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.chance import Rng, log_uniform, pick
from fmolib.synthesis.crops import random_crop
from fmolib.synthesis.flight import Flight, Hit, fly
from fmolib.synthesis.settings import Range, Settings
from fmolib.synthesis.sprites import DISC, SIDE, Sprite, make_sprite
from fmolib.synthesis.throws import Throw, random_camera, random_flight, random_throw

TURN_DEG, ZOOM = 20, (0.65, 1.4)  # of a warped crop
CROWDING_PX = 9
LEAST_SHOWN = 0.6  # of the exposure, for a label to be certain
MAX_COVER = 0.6  # of the ball's box, likewise
GROWTH = 0.05  # the standard deviation of a near ball's change of size in each frame
WHIRL_RADIANS = 0.2, 2.2  # in each frame
KICKED_SHARE = 0.3  # of rolling balls
SHADOW_SQUASH = 0.45
FLAT_DISC = np.pad(cv2.resize(DISC, None, fx=1, fy=SHADOW_SQUASH), ((13, 13), (0, 0), (0, 0)))


@dataclass(frozen=True)
class BallSettings(Settings):
    """`large` holds the settings of large balls, where they differ from those of small ones."""

    real_ball_share: float = 0.0  # crops centred on a real ball, where some are known
    hard_negative_share: float = 0.0  # crops centred on something that an earlier network took for a ball
    flicker_share: float = 0.0  # crops whose brightness changes from frame to frame
    steadied_share: float = 0.0  # crops that move with the scene, as the tracker's own windows do
    warp_share: float = 0.0  # crops that are turned and zoomed
    short_share: float = 0.0  # clips of three to five frames, which play back and forth to fill the window
    crowded_share: float = 0.0  # balls that pass the spot that the crop was centred on
    large_share: float = 0.0
    large_radius_px: Range = (3.0, 13.5)
    large_speed_px: Range = (6.0, 70.0)
    large_colour_shares: tuple[float, ...] = (0.4, 0.1, 0.22, 0.28)
    sphere_share: float = 0.0  # large balls that are lit, patterned, spin, and come closer or recede
    rolling_share: float = 0.0  # balls that roll, with a shadow where they touch the ground
    whirling_share: float = 0.0  # large balls that fly in a tight curve, as on a string
    leg_share: float = 0.0  # rolling balls that have a leg beside them
    arm_share: float = 0.0  # crops with an arm and its fist
    box_share: float = 0.0  # crops with something oblong that moves freely, such as a car or a road marking
    implement_share: float = 0.0  # crops with a club, a bat or a paddle

    @property
    def large(self) -> "BallSettings":
        return replace(
            self,
            radius_px=self.large_radius_px,
            speed_px=self.large_speed_px,
            slow_speed_px=(self.slow_speed_px[0], 2 * self.slow_speed_px[1]),
            colour_shares=self.large_colour_shares,
        )


class BallGenerator:
    """Makes labelled samples. The same seed always gives the same sample. `templates` replace the drawn sprites."""

    def __init__(self, settings: BallSettings, footage: Sequence[Footage], templates: Sequence[Floats] = ()) -> None:
        self.settings, self.footage, self._large = settings, footage, settings.large
        self._plain, self._has_photos = samples.Generator(settings, footage, templates), len(templates) > 0

    def sample(self, seed: int | Sequence[int]) -> LabelledSample:
        rng, settings = np.random.default_rng(seed), self.settings
        frames, labels, spot = self.background(rng)
        camera = random_camera(settings, rng)
        if rng.random() < settings.implement_share:
            tip = complex(*rng.uniform(0, settings.crop_px, 2))
            paint_swing(frames, random_implement(tip, log_uniform((1.2, 6), rng), rng), camera.shutter)
        if rng.random() < settings.arm_share:
            tip = complex(*rng.uniform(0, settings.crop_px, 2))
            paint_swing(frames, random_arm(tip, log_uniform(settings.large_radius_px, rng), rng), camera.shutter)
        if rng.random() < settings.box_share:
            size_px, through = 1.5 * log_uniform(settings.large_radius_px, rng), rng.uniform(0, settings.crop_px, 2)
            throw = random_throw(settings, camera, size_px, size_px * log_uniform((0.1, 1), rng), through, rng, roll)
            paint_box(frames, throw, rng)
        for _ in range(samples.ball_count(settings, rng)):
            crowded = rng.random() < settings.crowded_share
            through = spot + rng.normal(0, CROWDING_PX, 2) if crowded else rng.uniform(0, settings.crop_px, 2)
            labels = np.concatenate([labels, self.add_ball(frames, camera, through, rng)[:, None]], axis=1)
        order = np.arange(settings.frames)
        if rng.random() < settings.short_share:
            shown = order[2 : 2 + rng.integers(3, 6)]
            order = np.resize(np.r_[shown, shown[-2:0:-1]], settings.frames)
        return LabelledSample(samples.compressed(frames, settings, rng)[order], labels[order])

    def background(self, rng: Rng) -> tuple[Pixels, Floats, Floats]:
        """Frames cut from footage, the labels of their real balls, and the spot that they were cut around."""
        settings = self.settings
        clip = self.footage[pick([clip.weight for clip in self.footage], rng)]
        if len(clip.ball_spots) and rng.random() < settings.real_ball_share:
            spot = clip.ball_spots[rng.integers(len(clip.ball_spots))]
        else:
            spot = cluttered_spot(clip, settings, rng)
        turn = np.eye(2)
        if rng.random() < settings.warp_share:
            turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, TURN_DEG), log_uniform(ZOOM, rng))[:, :2]
        crop = random_crop(clip.frames, spot, settings.frames, settings, rng, turn)
        if clip.pans is not None and rng.random() < settings.steadied_share:
            crop = replace(crop, shifts=crop.shifts - (clip.pans[crop.times] - clip.pans[spot[0]]) @ crop.turn.T)
        frames = samples.recoloured(crop.cut(clip.frames), settings, rng)
        if rng.random() < settings.flicker_share:
            trend = rng.normal(0, 0.02) * (np.arange(len(frames)) - len(frames) // 2)
            for frame, gain in zip(frames, 1 + trend + rng.normal(0, 0.03, len(frames))):
                cv2.convertScaleAbs(frame, frame, gain)
        labels = transformed(clip.balls[crop.times], crop.turn, crop.shifts)
        return frames, labels, crop.turn @ spot[1:] + crop.shifts[len(frames) // 2]

    def add_ball(self, frames: Pixels, camera: Camera, through: Floats, rng: Rng) -> Floats:
        """Paint one ball, which passes `through` a pixel, and return its (T, 8) labels."""
        large = rng.random() < self.settings.large_share
        settings = self._large if large else self.settings
        radius_px, speed_px = log_uniform(settings.radius_px, rng), samples.random_speed(settings, rng)
        rolls = rng.random() < settings.rolling_share * (1 if large else 0.3)
        speed_px = min(speed_px, 3 * radius_px) if rolls else speed_px
        motion = roll if rolls else random_flight
        if large and not rolls and settings.whirling_share and rng.random() < settings.whirling_share:
            motion = whirl
        throw = random_throw(settings, camera, radius_px, speed_px, through, rng, motion)
        sphere = large and not self._has_photos and rng.random() < settings.sphere_share
        sprites = self.sprites(throw, settings, speed_px if sphere else None, camera.shutter, rng)
        if rolls:
            paint_contact_shadow(frames, throw, rng)
        contrast = samples.paint_throw(frames, throw, sprites, settings, rng)
        labels = labels_of_throw(throw, sprites, contrast)
        if rolls and rng.random() < settings.leg_share:
            paint_leg_beside(frames, labels, radius_px, camera.shutter, rng)
        return labels

    def sprites(
        self, throw: Throw, settings: Settings, spin_px: float | None, shutter: float, rng: Rng
    ) -> list[Sprite]:
        """One flat sprite; or a sphere for each frame, whose surface turns by up to `spin_px` between them."""
        tint, lens = samples.random_tint(settings, rng), samples.lens_effects(settings, throw, rng)
        if spin_px is None:
            return [make_sprite(self._plain.template(rng), throw.radius_px, tint, samples.heading(throw, rng), *lens)]
        count, turns = len(throw.paths), rng.uniform(0.1, 1) * spin_px / (2 * math.pi * throw.radius_px)
        templates = spinning(spheres()[rng.integers(SPHERES)], count, turns, shutter, rng)
        growth = np.exp(rng.normal(0, GROWTH) * rng.integers(2) * np.linspace(-4, 4, count))
        return [make_sprite(each, throw.radius_px * size, tint, 0, *lens) for each, size in zip(templates, growth)]


def cluttered_spot(clip: Footage, settings: BallSettings, rng: Rng) -> np.ndarray:
    """The frame, x and y of a hard negative, or else of a spot as the paper's generator picks it."""
    if len(clip.hard_negatives) and rng.random() < settings.hard_negative_share:
        return clip.hard_negatives[rng.integers(len(clip.hard_negatives))]
    return samples.random_spot(clip, settings, rng)


def roll(settings: Settings, camera: Camera, start: Floats, speed: float, rng: Rng) -> Flight:
    """Along the ground at about `speed` m/s, slowing, and perhaps kicked."""

    def random_velocity() -> Floats:
        angle = rng.uniform(0, 2 * math.pi)
        return speed * np.array([math.cos(angle), 1.5 * math.sin(angle), 0])

    seconds = settings.frames / camera.fps
    kick = Hit(rng.uniform(0, seconds), random_velocity() * rng.uniform(0.3, 2))
    kicks = [kick] if rng.random() < KICKED_SHARE else []
    drag = rng.uniform(0, 0.4) / (speed * seconds)
    return fly(start, random_velocity(), seconds, drag=drag, gravity=0, hits=kicks, step_s=0.25 / camera.fps)


def whirl(settings: Settings, camera: Camera, start: Floats, speed: float, rng: Rng) -> Flight:
    """Round a circle at `speed` m/s, in a plane that about faces the camera."""
    times = np.linspace(0, settings.frames / camera.fps, 16 * settings.frames)
    rate = log_uniform(WHIRL_RADIANS, rng) * camera.fps * (-1) ** rng.integers(2)
    angles = rng.uniform(0, 2 * math.pi) + rate * times
    circle = np.column_stack([np.cos(angles), np.sin(angles) * rng.uniform(0.6, 1), np.zeros_like(times)])
    return Flight(times, start + speed / rate * circle @ camera.axes, [])


def paint_box(frames: Pixels, throw: Throw, rng: Rng) -> None:
    """An oblong of one to eight patches, whose diagonal is the throw's diameter."""
    corner = rng.uniform(0.3, 0.7)  # radians from its long axis
    width, height = (round(SIDE * side / 2) * 2 for side in (math.cos(corner), math.sin(corner)))
    shades = rng.uniform(0, 1, (rng.integers(1, 3), rng.integers(1, 5), 1)) ** 0.5
    tint = rng.uniform(0.7, 1, 3) ** rng.integers(1, 6)
    colours = np.dstack([shades * tint, np.ones_like(shades)]).astype(np.float32)
    spare = [((SIDE - side) // 2,) * 2 for side in (height, width, SIDE)]
    template = np.pad(cv2.resize(colours, (width, height), interpolation=cv2.INTER_NEAREST), spare)
    sprite = make_sprite(
        template, throw.radius_px, angle_rad=samples.heading(throw, rng), blur_px=rng.uniform(0.3, 0.7)
    )
    paint_streaks(frames, throw.paths, sprite, visible=throw.visible)


def paint_contact_shadow(frames: Pixels, throw: Throw, rng: Rng) -> None:
    """Under the ball, or stretched to one side by a low sun."""
    radius_px, sideways = throw.radius_px, rng.normal(0, 0.7)
    shadow = make_sprite(FLAT_DISC, radius_px * (1 + abs(sideways)), (0, 0, 0), 0, radius_px * rng.uniform(0.08, 0.3))
    shadow.rgba[..., 3] *= rng.uniform(0.2, 0.8)
    paint_streaks(frames, throw.paths + radius_px * np.array([sideways, 0.7]), shadow, visible=throw.visible)


def labels_of_throw(throw: Throw, sprites: Sequence[Sprite], contrast: Floats) -> Floats:
    paths = throw.paths
    radii = [math.sqrt(sprite.silhouette.mean() / math.pi) * len(sprite.rgba) for sprite in sprites]
    certain = (contrast >= samples.FAINTEST) & (throw.visible.mean(axis=1) > LEAST_SHOWN)
    ends = paths[:, 0], paths[:, paths.shape[1] // 2], paths[:, -1]
    labels = np.column_stack([*ends, np.resize(radii, len(paths)), certain])
    labels[~throw.visible.any(axis=1)] = np.nan
    return labels


def paint_leg_beside(frames: Pixels, labels: Floats, radius_px: float, shutter: float, rng: Rng) -> None:
    """A leg that keeps about level with the ball. Where it hides most of it, the label stops being certain."""
    centres = labels[:, CENTRE][np.isfinite(labels[:, CERTAINTY])] @ np.array([1, 1j])
    if not len(centres):
        return
    tip = centres[len(centres) // 2] + radius_px * complex(rng.normal(0, 1.8), rng.normal(0.5, 0.8))
    drift = (centres[-1] - centres[0]) / len(frames) * rng.uniform(0, 1.2)
    opacity = paint_swing(frames, random_leg(tip, radius_px, drift, rng), shutter)
    side = math.ceil(1.6 * radius_px)
    for label, cover in zip(labels, opacity):
        if label[CERTAINTY] == 1 and cv2.getRectSubPix(cover, (side, side), tuple(label[CENTRE])).mean() > MAX_COVER:
            label[CERTAINTY] = 0
