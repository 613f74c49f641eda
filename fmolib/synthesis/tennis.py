"""A tennis rally at true scale, from a known camera: the truth against which speeds and bounces are measured."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.optimize import fsolve

from fmolib.streaks import Floats, Size
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court
from fmolib.synthesis.flight import Flight, Surface, fly
from fmolib.synthesis.scenes import FIRST_UNSEEN_COURT, Ball, Shot, film

HALF_COURT = np.array([8.23, 23.77]) / 2
LEAD_S = 0.3  # the clip starts this long into the first shot


class TennisRally:
    """Shots from baseline to baseline, each with one bounce, seen from a random seat. Iterate it for its frames.

    Attributes:
        corners: (4, 2) pixels of the court's corners, starting with one baseline.
        hits: The time and km/h of each hit after the first. Times are those of the frames, at mid-exposure.
        bounces: The time of each bounce, and how far inside the lines it is, in metres.
    """

    def __init__(self, seed: int = 0, shots: int = 4, size: Size = (1280, 720), fps: float = 30.0) -> None:
        rng = np.random.default_rng(seed)
        pitch, turn = rng.uniform(16, 32), math.radians(rng.choice([rng.normal(0, 6), rng.uniform(-90, 90)]))
        distance = rng.uniform(28, 40)
        self.seed, self.fps = seed, fps
        self.camera = Camera(
            size,
            focal_mm=distance * (1.25 - 0.25 * abs(math.sin(turn))),
            focus_m=distance,
            fps=fps,
            shutter=rng.uniform(0.15, 0.5),
            height_m=distance * math.sin(math.radians(pitch)),
            pitch_deg=pitch,
        )
        axes = np.array([[math.cos(turn), math.sin(turn), 0], [-math.sin(turn), math.cos(turn), 0], [0, 0, 1]])
        middle = self.camera.ahead(distance)
        self._floor = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * HALF_COURT @ axes[:2] + middle
        self.corners = self.camera.project(self._floor)[0]
        self.hits: list[tuple[float, float]] = []
        self.bounces: list[tuple[float, float]] = []

        floor = Surface((0, 0, Ball.radius_m), restitution=rng.uniform(0.68, 0.82), slide=rng.uniform(0.6, 0.8))
        position, start_s, times, positions = np.array([rng.uniform(-3, 3), -12, 1]), -LEAD_S, [], []
        late_s, drag = self.camera.shutter / fps / 2, rng.uniform(0.015, 0.026)
        for shot in range(shots):
            landing = np.array([rng.uniform(-4.3, 4.3), (-1) ** shot * rng.uniform(5, 11.5), Ball.radius_m])
            airborne_s = rng.uniform(0.75, 1.3)
            velocity, duration_s = _aim(position, landing, airborne_s, drag), airborne_s + rng.uniform(0.3, 0.5)
            path = fly(position, velocity, duration_s, drag=drag, surface=floor)
            if shot:
                self.hits.append((start_s - late_s, 3.6 * float(np.linalg.norm(velocity))))
            self.bounces.append((start_s + path.bounces[0] - late_s, float((HALF_COURT - abs(landing[:2])).min())))
            times.append(path.times[:-1] + start_s)
            positions.append(path.positions[:-1] @ axes + middle)
            position, start_s = path.positions[-1], start_s + path.times[-1]
        self.flight = Flight(np.concatenate(times), np.concatenate(positions), [])
        self.frames = int(start_s * fps)

    def __iter__(self) -> Iterator[Shot]:
        court = drawn_court(self.camera, FIRST_UNSEEN_COURT + self.seed, shake_px=0.1, corners=self._floor)
        # A lens's glare makes a real ball look larger than it is.
        return film(self.camera, self.flight, Ball(radius_m=0.06), islice(court, self.frames))


def _aim(position: Floats, landing: Floats, seconds: float, drag: float) -> Floats:
    def miss(velocity: Floats) -> Floats:
        return fly(position, velocity, seconds, drag=drag, step_s=0.02).at(np.array(seconds)) - landing

    return fsolve(miss, (landing - position) / seconds, xtol=1e-5)
