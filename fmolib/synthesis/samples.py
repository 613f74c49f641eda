"""Training samples, made on demand: random throws painted on random crops of footage."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fmolib.streaks import Floats, Pixels
from fmolib.synthesis.backgrounds import CENTRE, CERTAINTY, END, RADIUS, START, Background, running_median
from fmolib.synthesis.blur import paint_streaks, streak_mask
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.flight import GRAVITY, Flight, Hit, Surface, fly
from fmolib.synthesis.settings import Range, Settings
from fmolib.synthesis.sprites import SHAPES, Sprite, draw_template, make_sprite

FAINTEST = 10  # grey levels; a streak that changes no pixel by this much is no fair example
MEDIAN_WINDOW = 5
DISC = draw_template("ball", np.random.default_rng(0))


@dataclass(frozen=True)
class Sample:
    """(T, H, W, 3) RGB frames, the middle frame's (H, W) mask, and (T, K, 8) labels as in `Background.balls`."""

    frames: Pixels
    mask: NDArray[np.bool_]
    labels: Floats


class Generator:
    """Makes samples. The same seed always gives the same sample. `templates` replace the drawn sprites."""

    def __init__(self, settings: Settings, backgrounds: Sequence[Background], templates: Sequence[Floats] = ()) -> None:
        self.settings, self.backgrounds = settings, backgrounds
        rng = np.random.default_rng(0)
        drawn = [[draw_template(shape, rng) for _ in range(32)] for shape in SHAPES]
        self.templates = [list(templates)] * len(SHAPES) if len(templates) else drawn

    def sample(self, seed: int | Sequence[int]) -> Sample:
        rng, settings = np.random.default_rng(seed), self.settings
        frames, real_balls, spot = self._crop(rng)
        camera = _random_camera(settings, rng)
        mask, labels = np.zeros(frames.shape[1:3], bool), [real_balls]
        if rng.random() >= settings.empty_share:
            for _ in range(rng.integers(*settings.balls, endpoint=True)):
                crowded = rng.random() < settings.crowded_share
                through = spot + rng.normal(0, 9, 2) if crowded else rng.uniform(0.05, 0.95, 2) * settings.crop_px
                labels.append(self._add_ball(frames, mask, camera, through, rng)[:, None])
        if rng.random() < settings.compression_share:
            _, jpeg = cv2.imencode(".jpg", np.vstack(list(frames)), [cv2.IMWRITE_JPEG_QUALITY, rng.integers(45, 92)])
            frames = cv2.imdecode(jpeg, cv2.IMREAD_COLOR).reshape(frames.shape)
        return Sample(frames, mask, np.concatenate(labels, axis=1))

    def _crop(self, rng: np.random.Generator) -> tuple[Pixels, Floats, Floats]:
        """Frames cut from a background, the labels of their real balls, and the spot that they were cut around."""
        settings, side = self.settings, self.settings.crop_px
        clip = self.backgrounds[_pick([clip.weight for clip in self.backgrounds], rng)]
        count, height, width = clip.frames.shape[:3]
        if rng.random() < settings.real_ball_share and len(clip.ball_spots):
            middle, *centre = clip.ball_spots[rng.integers(len(clip.ball_spots))]
        elif len(clip.decoy_spots) and rng.random() < settings.decoy_share:
            middle, *centre = clip.decoy_spots[rng.integers(len(clip.decoy_spots))]
        elif rng.random() < settings.busy_share:
            middle, *centre = clip.busy_spots[rng.integers(len(clip.busy_spots))]
        else:
            middle, *centre = rng.integers((count, width, height))

        median = rng.random() < settings.median_share
        length = settings.frames + (MEDIAN_WINDOW - 1) * median
        steps = np.arange(length) - length // 2
        skip = 1 + (rng.random() < 0.2)
        reach = length // 2 * skip
        times = (max(min(middle, count - 1 - reach), reach) + steps * skip * (-1) ** rng.integers(2)).clip(0, count - 1)
        pan = rng.normal(0, 3, 2) * (rng.random() < settings.pan_share)
        corner = np.add(centre, rng.uniform(-0.9, -0.1, 2) * side)
        middles = (corner + steps[:, None] * pan).clip(0, (max(width - side, 0), max(height - side, 0))).astype(int)
        middles = middles + (side - 1) / 2
        turn = np.diag([(-1.0) ** rng.integers(2), 1])  # from the clip to the crop: a mirror, and perhaps more
        if warped := rng.random() < settings.warp_share:
            turn = turn @ cv2.getRotationMatrix2D((0, 0), rng.normal(0, 20), _log_uniform((0.65, 1.4), rng))[:, :2]
        shifts = (side - 1) / 2 - middles @ turn.T

        options = {"flags": cv2.INTER_LINEAR if warped else cv2.INTER_NEAREST, "borderMode": cv2.BORDER_CONSTANT}
        frames = np.empty((length, side, side, 3), np.uint8)
        for frame, time, shift in zip(frames, times, shifts):
            cv2.warpAffine(clip.frames[time], np.column_stack([turn, shift]), (side, side), frame, **options)
        if settings.flicker_share and rng.random() < settings.flicker_share:
            for frame, gain in zip(frames, 1 + rng.normal(0, 0.02) * steps + rng.normal(0, 0.03, length)):
                cv2.convertScaleAbs(frame, frame, gain)
        balls = clip.balls[times]
        for column in (START, CENTRE, END):
            balls[..., column] = balls[..., column] @ turn.T + shifts[:, None]
        balls[..., RADIUS] *= math.hypot(*turn[0])
        if median:
            frames, balls = running_median(frames, MEDIAN_WINDOW), balls[MEDIAN_WINDOW // 2 :][: settings.frames]
            balls[..., CERTAINTY] *= 0  # a median keeps a slow ball and removes a fast one
        if rng.random() < settings.recolour_share:
            mix = np.eye(3)[rng.permutation(3)] * rng.uniform(0.5, 1.2) * rng.uniform(0.9, 1.1, 3)
            matrix = np.column_stack([mix, np.full(3, rng.uniform(-15, 40))])
            frames = cv2.transform(frames.reshape(-1, side, 3), matrix).reshape(frames.shape)
        return frames, balls, turn @ centre + shifts[length // 2]

    def _add_ball(
        self, frames: Pixels, mask: NDArray[np.bool_], camera: Camera, through: Floats, rng: np.random.Generator
    ) -> Floats:
        """Paint one throw, which passes `through` a pixel, on the frames and the mask, and return its (T, 8) labels."""
        settings, count = self.settings, len(frames)
        large = rng.random() < settings.large_share
        radius_px = _log_uniform(settings.large_radius_px if large else settings.radius_px, rng)
        slow = rng.random() < settings.slow_share
        usual = settings.large_speed_px if large else settings.speed_px
        speed_px = rng.uniform(*settings.slow_speed_px) if slow else _log_uniform(usual, rng)
        depth_m = camera.focal_px * _log_uniform((0.03, 0.11), rng) / radius_px
        flight = _random_flight(settings, camera, depth_m, speed_px * camera.fps * depth_m / camera.focal_px, rng)

        times = camera.exposure_times(np.arange(count, dtype=float), 2 * math.ceil(speed_px * camera.shutter) + 3)
        paths = camera.project(flight.at(times))[0]
        middle = times.shape[1] // 2
        # The crop can lie anywhere in the camera's picture, so put it where the ball is.
        paths += through - paths[count // 2, middle]
        visible = np.abs(paths - paths[:, middle, None]).max(axis=2) < settings.crop_px
        paths = paths.clip(paths[:, middle, None] - settings.crop_px, paths[:, middle, None] + settings.crop_px)
        if rng.random() < settings.occlusion_share:
            visible &= np.abs(times * camera.fps - rng.uniform(0, count)) > rng.uniform(0.3, 1.5)

        heading = paths[count // 2, -1] - paths[count // 2, 0]
        sprite = self._sprite(radius_px, math.atan2(heading[1], heading[0]), camera.defocus_px(depth_m), large, rng)
        linear_light = rng.random() < settings.linear_light_share
        brightness, chroma = rng.uniform(*settings.brightness), 1.0
        if settings.colour_loss_share and rng.random() < settings.colour_loss_share:
            chroma = min(rng.uniform(0, 0.25) * radius_px, 1)
        if settings.shadow_share and rng.random() < settings.shadow_share:
            shadow = make_sprite(
                DISC, radius_px * rng.uniform(0.9, 1.7), (0, 0, 0), 0, radius_px * rng.uniform(0.25, 0.6)
            )
            shadow.rgba[..., 3] *= rng.uniform(0.15, 0.55)
            offset = rng.normal(0, 2 * radius_px + 3, 2) + (paths - through) * rng.uniform(-0.2, 0.2, 2)
            paint_streaks(frames, paths + offset, shadow)
        contrast = paint_streaks(frames, paths, sprite, brightness, visible, linear_light, chroma)
        if contrast[count // 2] >= FAINTEST:
            mask |= streak_mask(paths[count // 2, visible[count // 2]], sprite).within((0, 0, len(mask), len(mask)))
        certain = (contrast >= FAINTEST) & (visible.mean(axis=1) > 0.6)
        radii = np.full(count, math.sqrt(sprite.silhouette.mean() / math.pi) * len(sprite.rgba))
        labels = np.column_stack([paths[:, 0], paths[:, middle], paths[:, -1], radii, certain])
        labels[~visible.any(axis=1)] = np.nan
        return labels

    def _sprite(
        self, radius_px: float, heading_rad: float, defocus_px: float, large: bool, rng: np.random.Generator
    ) -> Sprite:
        settings = self.settings
        templates = self.templates[_pick(settings.shape_shares, rng)]
        hue, saturation, value = [
            (rng.random(), rng.uniform(0, 0.15), 1.0),
            (rng.uniform(0.12, 0.24), rng.uniform(0.15, 0.75), 1.0),
            (rng.random(), rng.uniform(0.2, 0.9), 1.0),
            (rng.random(), rng.random(), rng.uniform(0.03, 0.7)),
        ][_pick((large and settings.large_colour_shares) or settings.colour_shares, rng)]
        if rng.random() < settings.shade_share:
            value *= rng.uniform(0.45, 0.9)
        return make_sprite(
            templates[rng.integers(len(templates))],
            radius_px,
            colorsys.hsv_to_rgb(hue, saturation, value),
            heading_rad + rng.normal(0, 0.3),
            math.hypot(rng.uniform(*settings.softness_px), min(defocus_px / 4, radius_px / 3)),
            rng.uniform(0.3, 1.5) * (rng.random() < settings.sharpening_share),
        )


def _pick(shares: Sequence[float], rng: np.random.Generator) -> int:
    totals = np.cumsum(shares)
    return int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))


def _log_uniform(bounds: Range, rng: np.random.Generator) -> float:
    return bounds[0] * (bounds[1] / bounds[0]) ** rng.random()


def _random_camera(settings: Settings, rng: np.random.Generator) -> Camera:
    sensor_width_mm = _log_uniform(settings.sensor_width_mm, rng)
    return Camera(
        sensor_width_mm=sensor_width_mm,
        focal_mm=sensor_width_mm * _log_uniform(settings.focal_widths, rng),
        f_number=_log_uniform(settings.f_number, rng),
        focus_m=_log_uniform((3, 40), rng),
        fps=rng.uniform(*settings.fps),
        shutter=rng.uniform(*settings.shutter),
        pitch_deg=rng.uniform(0, 45),
    )


def _random_flight(
    settings: Settings, camera: Camera, depth_m: float, speed: float, rng: np.random.Generator
) -> Flight:
    """A throw that starts `depth_m` in front of the camera and crosses the picture at about `speed` m/s."""

    def random_velocity() -> Floats:
        angle = rng.uniform(0, 2 * math.pi)
        return speed * np.array([math.cos(angle), math.sin(angle), rng.normal(0, 0.5)]) @ camera.axes

    duration = settings.frames / camera.fps
    start, velocity, event_s = camera.ahead(depth_m), random_velocity(), rng.uniform(0.1, 0.9) * duration
    # A near, slow ball would drop out of the crop at once, so it is filmed in slow motion.
    gravity = min(GRAVITY, 2 * speed / duration)
    hits, surface = [], None
    if rng.random() < settings.hit_share:
        hits.append(Hit(event_s, random_velocity() * rng.uniform(0.4, 1.6)))
    if rng.random() < settings.stop_share:
        hits.append(Hit(rng.uniform(0.3, 1) * duration))
    if rng.random() < settings.bounce_share:
        normal = np.array([0.0, 0.0, 1.0]) if velocity[2] < 0 else -velocity / np.linalg.norm(velocity)
        surface = Surface(start + velocity * event_s, normal, rng.uniform(0.3, 0.9), rng.uniform(0.6, 1))
    drag = min(_log_uniform(settings.drag, rng), 2 / (speed * duration))
    return fly(
        start, velocity, duration, drag=drag, gravity=gravity, surface=surface, hits=hits, step_s=0.25 / camera.fps
    )
