"""A ball's path through space: gravity, drag, bounces, hits and stops. Units are metres and seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fmolib.streaks import Floats

Vector = Sequence[float] | Floats
GRAVITY = 9.81


@dataclass(frozen=True)
class Surface:
    """A plane that the ball's centre cannot cross: a floor, a table or a wall.

    Attributes:
        normal: Unit vector toward the ball's side.
        restitution: The share of speed across the plane that a bounce keeps.
        slide: The share of speed along the plane that a bounce keeps.
    """

    point: Vector = (0.0, 0.0, 0.0)
    normal: Vector = (0.0, 0.0, 1.0)
    restitution: float = 0.75
    slide: float = 1.0


@dataclass(frozen=True)
class Hit:
    """A racket gives the ball a new velocity. With none, the ball stops dead until the next hit."""

    time_s: float
    velocity: Vector | None = None


@dataclass(frozen=True)
class Flight:
    """(N,) rising times and (N, 3) positions, with a sample at each hit and bounce."""

    times: Floats
    positions: Floats
    bounces: list[float]

    def at(self, times: Floats) -> Floats:
        """(..., 3) positions at any times."""
        return np.stack([np.interp(times, self.times, axis) for axis in self.positions.T], axis=-1)


def fly(
    position: Vector,
    velocity: Vector,
    duration_s: float,
    *,
    drag: float = 0.0,
    gravity: float = GRAVITY,
    surface: Surface | None = None,
    hits: Sequence[Hit] = (),
    step_s: float = 1 / 240,
) -> Flight:
    """Throw a ball. Air slows it by `drag` * speed**2: about 0.02 per metre for tennis, and 0.2 for a shuttle."""
    # Plain floats: on vectors of three, they are ten times as fast as arrays.
    state = [*map(float, position), *map(float, velocity)]
    normal = [*map(float, surface.normal)] if surface else [0.0, 0.0, 0.0]
    level = float(np.dot(surface.point, normal)) if surface else 0.0
    pending = sorted(hits, key=lambda hit: -hit.time_s)
    time, stopped = 0.0, False
    times, positions, bounces = [time], [state[:3]], []
    while time < duration_s:
        while pending and pending[-1].time_s <= time + 1e-12:
            struck = pending.pop().velocity
            stopped = struck is None
            state[3:] = (0.0, 0.0, 0.0) if struck is None else map(float, struck)
        step = min(step_s, pending[-1].time_s - time) if pending else step_s
        ahead = state if stopped else _advance(state, step, drag, gravity)
        if surface and (depth := level - _dot(ahead, normal)) > 0:
            clearance = _dot(state, normal) - level
            if clearance > 1e-9:  # otherwise it is rolling, and shorter steps would never end
                step *= clearance / (clearance + depth)
                ahead = _advance(state, step, drag, gravity)
                bounces.append(time + step)
            ahead = _rebound(ahead, normal, level, surface)
        time, state = time + step, ahead
        times.append(time)
        positions.append(state[:3])
    return Flight(np.array(times), np.array(positions), bounces)


def _dot(a: list[float], b: list[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _advance(state: list[float], step: float, drag: float, gravity: float) -> list[float]:
    """Half of gravity's kick, then drag, then the other half: exact for the speed under either force alone."""
    x, y, z, vx, vy, vz = state
    kick, half = gravity * step / 2, step / 2
    kept = 1 / (1 + drag * math.hypot(vx, vy, vz - kick) * step)
    ux, uy, uz = vx * kept, vy * kept, (vz - kick) * kept - kick
    return [x + (vx + ux) * half, y + (vy + uy) * half, z + (vz + uz) * half, ux, uy, uz]


def _rebound(state: list[float], normal: list[float], level: float, surface: Surface) -> list[float]:
    clearance, across = _dot(state, normal) - level, _dot(state[3:], normal)
    position = [p - clearance * n for p, n in zip(state, normal)]
    velocity = [surface.slide * (v - across * n) - surface.restitution * across * n for v, n in zip(state[3:], normal)]
    return position + velocity
