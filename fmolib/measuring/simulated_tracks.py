"""What a tracker would make of a simulated rally, from any seat: noisy, with gaps, strays and repeated frames."""

import numpy as np

from fmolib.measuring.projection import Projection, looking_at
from fmolib.measuring.simulated_play import Play
from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats

SIZE = 1280, 720


def random_camera(sport: Sport, rng: np.random.Generator, bearing_deg: float | None = None) -> Projection:
    """A camera that sees about all of the court. Bearing 0 is from behind the end where y is negative."""
    if bearing_deg is None:
        bearing_deg = rng.normal(0, 4) if rng.random() < 0.5 else rng.uniform(-100, 100)
    bearing, pitch = np.radians([bearing_deg, rng.triangular(5, 19, 36)])
    distance = sport.length_m * rng.uniform(0.85, 2.4)
    position = distance * np.array([np.sin(bearing) * np.cos(pitch), -np.cos(bearing) * np.cos(pitch), np.sin(pitch)])
    target = rng.normal(0, 0.03 * sport.length_m, 3) + (0, -0.06 * sport.length_m, 0.5 * sport.net_m)
    corners = looking_at(target, position, 1, SIZE).project(sport.corners)
    fill = np.abs(corners / SIZE * 2 - 1).max()
    return looking_at(target, position, rng.uniform(0.45, 0.95) / fill, SIZE)


def positions_at(play: Play | Floats, times: Floats) -> Floats:
    """(N, 3) true positions, from a play or the array of its samples."""
    samples = np.array(play.samples) if isinstance(play, Play) else play
    return np.column_stack([np.interp(times, samples[:, 0], axis) for axis in samples[:, 1:4].T])


def with_faults(pixels: Floats, hits: Floats, fps: float, rng: np.random.Generator) -> Floats:
    """(N, 2) true pixels as tracked, with NaN where the ball is lost. `hits` are frame numbers."""
    count, roughness = len(pixels), rng.random()
    steps = np.gradient(pixels, axis=0)
    speeds = np.linalg.norm(steps, axis=1, keepdims=True)
    seen = pixels + rng.standard_t(5, (count, 2)) * 0.3 * 10 ** rng.random()
    seen += (steps * np.minimum(1, 40 / (speeds + 1e-9))) * rng.normal(0, 0.14 * rng.random(), (count, 1))
    seen[((pixels < 0) | (pixels > SIZE)).any(axis=1)] = np.nan
    for hit in hits.astype(int):  # the player hides the ball, and the racket is taken for it
        near = slice(max(hit - int(rng.exponential(0.07) * fps), 0), max(hit + 1 + int(rng.exponential(0.07) * fps), 0))
        if rng.random() < 0.5 * roughness:
            seen[near] = np.nan
        elif rng.random() < 0.3 * roughness:
            seen[near] += rng.normal(0, 9, seen[near].shape)
    for start in rng.integers(count, size=rng.poisson(0.5 * roughness * count / fps)):
        seen[start : start + 1 + int(rng.exponential(0.12) * fps)] = np.nan
    for start in rng.integers(count, size=rng.poisson(0.25 * roughness**2 * count / fps)):
        stray = seen[start : start + 1 + int(rng.exponential(0.08) * fps)]  # a shoe, or another ball
        wander = rng.normal(rng.normal(0, 4, 2), 3, stray.shape).cumsum(axis=0)
        stray[:] = pixels[start] + rng.normal(0, rng.choice([15, 60, 250]), 2) + wander
    seen[rng.random(count) < 0.06 * roughness] = np.nan
    if rng.random() < 0.3:  # a tracker of fast objects loses a slow one
        seen[speeds[:, 0] * fps < rng.uniform(20, 70)] = np.nan
    return seen
