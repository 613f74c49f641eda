"""Whole clips with their ground truth: any flight through any camera, and a ready-made rally."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fmolib.errors import InputError
from fmolib.streaks import Floats, Pixels, Size, Streak, TrackPoint
from fmolib.synthesis.blur import paint_streaks, streak_mask
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court
from fmolib.synthesis.flight import GRAVITY, Flight, Surface, fly
from fmolib.synthesis.sprites import draw_template, make_sprite

Colour = tuple[float, float, float]
Shot = tuple[Pixels, TrackPoint | None]  # a frame, and the ball if it shows
YELLOW: Colour = (0.9, 1.0, 0.45)
FIRST_UNSEEN_COURT = 1000  # training draws its courts from seeds below this


@dataclass(frozen=True)
class Ball:
    """What is thrown. `colour` is RGB from 0 to 1, and `brightness` is b of eq. 1."""

    radius_m: float = 0.033
    shape: str = "ball"
    colour: Colour = YELLOW
    brightness: float = 1.1


def film(
    camera: Camera,
    flight: Flight,
    ball: Ball,
    backgrounds: Iterable[Pixels],
    hidden: Sequence[tuple[float, float]] = (),
) -> Iterator[Shot]:
    """Paint a flight on a copy of each background. The ball is occluded during the `hidden` spans of seconds."""
    template = draw_template(ball.shape, np.random.default_rng(0))
    for index, background in enumerate(backgrounds):
        frame, at = background.copy(), np.array([index], float)
        (start, centre, end), (_, depth, _) = camera.project(flight.at(camera.exposure_times(at, 3)[0]))
        radius_px, length = ball.radius_m * camera.focal_px / depth, math.dist(start, centre) + math.dist(centre, end)
        if max(radius_px, length) > max(camera.size):  # it is brushing the lens
            yield frame, None
            continue
        times = camera.exposure_times(at, 2 * math.ceil(length) + 3)
        path, visible = camera.project(flight.at(times))[0], np.ones(times.shape, bool)
        for first, last in hidden:
            visible &= (times < first) | (times > last)
        blur_px = math.hypot(0.4, min(camera.defocus_px(depth) / 4, 20))
        sprite = make_sprite(template, radius_px, ball.colour, math.atan2(*(end - start)[::-1]), blur_px)
        paint_streaks(frame[None], path, sprite, ball.brightness, visible)
        mask = streak_mask(path[visible], sprite).clipped(camera.size)
        streak = Streak(tuple(start.tolist()), tuple(centre.tolist()), tuple(end.tolist()), float(radius_px), 1.0, mask)
        yield frame, TrackPoint(index, index / camera.fps, 1, streak) if mask.area else None


@dataclass(frozen=True)
class Rally:
    """A ball hit from side to side of a drawn court, with a bounce before each hit. Iterate it for its frames.

    Attributes:
        radius_px, speed_px: The ball's size, and its travel in a frame, at the middle of the court.
        hidden: Spans of seconds during which it is occluded.
    """

    seed: int = 0
    frames: int = 90
    size: Size = (768, 432)
    fps: float = 30.0
    radius_px: float = 2.5
    speed_px: float = 18.0
    shutter: float = 0.6
    shape: str = "ball"
    colour: Colour = YELLOW
    brightness: float = 1.1
    hidden: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        limits = {
            "seed": (0, 2**32),
            "frames": (1, 10**6),
            "fps": (1, 1000),
            "radius_px": (0.5, min(self.size) // 4),
            "speed_px": (1, self.size[0] // 3),
            "shutter": (0, 1),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from {least} to {most}, got {getattr(self, name)}")

    def __iter__(self) -> Iterator[Shot]:
        rng, pitch = np.random.default_rng(self.seed), math.radians(18)
        crossing_s = 0.6 * self.size[0] / self.speed_px / self.fps
        depth = 1 + 5 * crossing_s**2  # a court on which gravity gives a visible arc at this speed
        camera = Camera(
            self.size, focus_m=depth, fps=self.fps, shutter=self.shutter, height_m=depth * math.sin(pitch), pitch_deg=18
        )
        ball = Ball(self.radius_px * depth / camera.focal_px, self.shape, self.colour, self.brightness)
        flight = _exchange(camera.ahead(depth), depth, crossing_s, (self.frames + 1) / self.fps, ball.radius_m, rng)
        court = islice(drawn_court(camera, FIRST_UNSEEN_COURT + self.seed), self.frames)
        return film(camera, flight, ball, court, self.hidden)

    def clip(self) -> tuple[Pixels, list[TrackPoint]]:
        """All (T, H, W, 3) frames at once, and the true track."""
        frames, points = zip(*self)
        return np.stack(frames), [point for point in points if point]


def _exchange(
    middle: Floats, depth: float, crossing_s: float, duration_s: float, radius_m: float, rng: np.random.Generator
) -> Flight:
    floor = Surface((0, 0, radius_m))
    position = middle + np.array([-0.3 * depth, 0, 0.1 * depth + radius_m])
    times, positions, bounces = [], [], []
    for shot in range(math.ceil(duration_s / crossing_s)):
        landing = middle + np.array([(-1) ** shot * 0.12 * depth, rng.uniform(-0.12, 0.12) * depth, radius_m])
        airborne_s = crossing_s * rng.uniform(0.67, 0.73)
        velocity = (landing - position) / airborne_s + np.array([0, 0, GRAVITY * airborne_s / 2])
        flight = fly(position, velocity, crossing_s, surface=floor, step_s=crossing_s / 200)
        position, kept = flight.at(np.array(crossing_s)), flight.times < crossing_s
        times.append(flight.times[kept] + shot * crossing_s)
        positions.append(flight.positions[kept])
        bounces += [time + shot * crossing_s for time in flight.bounces]
    return Flight(np.concatenate(times), np.concatenate(positions), bounces)
