"""Random cameras and random flights, and the path that one draws through the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fmolib.streaks import Floats
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.chance import Rng, log_uniform
from fmolib.synthesis.flight import GRAVITY, Flight, Hit, Surface, fly
from fmolib.synthesis.settings import Settings

FOCUS_M, PITCH_DEG, BALL_RADIUS_M = (3, 40), (0, 45), (0.03, 0.11)
RESTITUTION, SLIDE = (0.3, 0.9), (0.6, 1)
HIDDEN_FRAMES = 0.3, 1.5  # either side of an occlusion's middle


@dataclass(frozen=True)
class Throw:
    """(T, S, 2) pixels at S instants of each exposure, (T, S) whether the ball shows then, and its size and blur."""

    paths: Floats
    visible: np.ndarray
    radius_px: float
    defocus_px: float


def random_camera(settings: Settings, rng: Rng) -> Camera:
    sensor_width_mm = log_uniform(settings.sensor_width_mm, rng)
    return Camera(
        sensor_width_mm=sensor_width_mm,
        focal_mm=sensor_width_mm * log_uniform(settings.focal_widths, rng),
        f_number=log_uniform(settings.f_number, rng),
        focus_m=log_uniform(FOCUS_M, rng),
        fps=rng.uniform(*settings.fps),
        shutter=rng.uniform(*settings.shutter),
        pitch_deg=rng.uniform(*PITCH_DEG),
    )


def random_flight(settings: Settings, camera: Camera, start: Floats, speed: float, rng: Rng) -> Flight:
    """A flight that crosses the picture at about `speed` m/s, and may be hit, stop or bounce."""

    def random_velocity() -> Floats:
        angle = rng.uniform(0, 2 * math.pi)
        return speed * np.array([math.cos(angle), math.sin(angle), rng.normal(0, 0.5)]) @ camera.axes

    seconds = settings.frames / camera.fps
    velocity, event_s = random_velocity(), rng.uniform(0.1, 0.9) * seconds
    hits, surface = [], None
    if rng.random() < settings.hit_share:
        hits.append(Hit(event_s, random_velocity() * rng.uniform(0.4, 1.6)))
    if rng.random() < settings.stop_share:
        hits.append(Hit(rng.uniform(0.3, 1) * seconds))
    if rng.random() < settings.bounce_share:
        normal = np.array([0.0, 0.0, 1.0]) if velocity[2] < 0 else -velocity / np.linalg.norm(velocity)
        surface = Surface(start + velocity * event_s, normal, rng.uniform(*RESTITUTION), rng.uniform(*SLIDE))
    # A near, slow ball would drop out of the crop or stop at once, so neither force may do more than double its speed.
    gravity = min(GRAVITY, 2 * speed / seconds)
    drag = min(log_uniform(settings.drag, rng), 2 / (speed * seconds))
    return fly(
        start, velocity, seconds, drag=drag, gravity=gravity, surface=surface, hits=hits, step_s=0.25 / camera.fps
    )


def random_throw(
    settings: Settings,
    camera: Camera,
    radius_px: float,
    speed_px: float,
    through: Floats,
    rng: Rng,
    motion: Callable[[Settings, Camera, Floats, float, Rng], Flight] = random_flight,
) -> Throw:
    """A ball of that size and speed in the picture, which passes `through` a pixel in the middle frame."""
    depth_m = camera.focal_px * log_uniform(BALL_RADIUS_M, rng) / radius_px
    flight = motion(settings, camera, camera.ahead(depth_m), speed_px * camera.fps * depth_m / camera.focal_px, rng)
    instants = 2 * math.ceil(speed_px * camera.shutter) + 3
    times = camera.exposure_times(np.arange(settings.frames, dtype=float), instants)
    paths = camera.project(flight.at(times))[0]
    paths += through - paths[settings.frames // 2, instants // 2]  # the crop can lie anywhere in the camera's picture

    centres, side = paths[:, instants // 2, None], settings.crop_px
    visible = np.abs(paths - centres).max(axis=2) < side
    if rng.random() < settings.occlusion_share:
        visible &= np.abs(times * camera.fps - rng.uniform(0, settings.frames)) > rng.uniform(*HIDDEN_FRAMES)
    return Throw(paths.clip(centres - side, centres + side), visible, radius_px, camera.defocus_px(depth_m))
