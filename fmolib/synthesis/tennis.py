"""A tennis rally at true scale, from a known camera: the truth against which speeds and bounces are measured."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.optimize import fsolve

from fmolib.streaks import Floats, Size
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.flight import Flight, Surface, fly
from fmolib.synthesis.lined_courts import empty_court, with_players
from fmolib.synthesis.scenes import Ball, Shot, film

HALF_COURT = np.array([8.23, 23.77]) / 2
NET_M = 0.914
LINES = [  # the middle of each: baselines, service lines, sidelines for doubles and singles, and the centre line
    *(((-x, side * y), (x, side * y)) for x, y in ((5.46, 11.86), (4.09, 6.375)) for side in (-1, 1)),
    *(((x, -y), (x, y)) for x, y in ((-5.46, 11.86), (5.46, 11.86), (-4.09, 11.86), (4.09, 11.86), (0, 6.375))),
]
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
        self.seed, self.size, self.fps = seed, size, fps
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
        self._axes, self._middle = axes, middle
        self.corners = self._project(np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*HALF_COURT, 0))
        self._strokes: list[tuple[float, ...]] = []  # time, x and y
        self.hits: list[tuple[float, float]] = []
        self.bounces: list[tuple[float, float]] = []

        floor = Surface((0, 0, Ball.radius_m), restitution=rng.uniform(0.68, 0.82), slide=rng.uniform(0.6, 0.8))
        position, start_s, times, positions = np.array([rng.uniform(-3, 3), -12, 1]), -LEAD_S, [], []
        late_s, drag = self.camera.shutter / fps / 2, rng.uniform(0.015, 0.026)
        for shot in range(shots):
            across = np.clip(rng.uniform(-4.3, 4.3), position[0] - 6, position[0] + 6)
            landing = np.array([across, (-1) ** shot * rng.uniform(5, 11.5), Ball.radius_m])
            airborne_s, hop_s = rng.uniform(0.75, 1.3), rng.uniform(0.3, 0.5)
            while True:
                velocity = _aim(position, landing, airborne_s, drag)
                path = fly(position, velocity, airborne_s + hop_s, drag=drag, surface=floor)
                if path.positions[np.abs(path.positions[:, 1]).argmin(), 2] > NET_M + 0.1:
                    break
                airborne_s += 0.05  # a slower shot flies higher
            self._strokes.append((start_s, *position[:2]))
            if shot:
                self.hits.append((start_s - late_s, 3.6 * float(np.linalg.norm(velocity))))
            self.bounces.append((start_s + path.bounces[0] - late_s, float((HALF_COURT - abs(landing[:2])).min())))
            times.append(path.times[:-1] + start_s)
            positions.append(path.positions[:-1] @ axes + middle)
            position, start_s = path.positions[-1], start_s + path.times[-1]
        self._strokes.append((start_s, *position[:2]))
        self.flight = Flight(np.concatenate(times), np.concatenate(positions), [])
        self.frames = int(start_s * fps)

    def __iter__(self) -> Iterator[Shot]:
        empty = empty_court(self._project, self.camera.size, LINES, NET_M, self.seed)
        court = with_players(empty, self._project, self._feet, self.seed)
        # A lens's glare makes a real ball look larger than it is.
        return film(self.camera, self.flight, Ball(radius_m=0.06), islice(court, self.frames))

    def _project(self, points: Floats) -> Floats:
        return self.camera.project(points @ self._axes + self._middle)[0]

    def _feet(self, frame: int) -> Floats:
        """Each player walks from stroke to stroke, and stands a metre to the side of the ball."""
        walks = [np.transpose(self._strokes[player::2]) for player in (0, 1)]
        return np.array(
            [(np.interp(frame / self.fps, t, x) - 1, np.interp(frame / self.fps, t, y), 0) for t, x, y in walks]
        )


def _aim(position: Floats, landing: Floats, seconds: float, drag: float) -> Floats:
    def miss(velocity: Floats) -> Floats:
        return fly(position, velocity, seconds, drag=drag, step_s=0.02).at(np.array(seconds)) - landing

    return fsolve(miss, (landing - position) / seconds, xtol=1e-5)
