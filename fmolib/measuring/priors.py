"""What a sport expects of a path before any pixel is seen: where strokes are played, and how its ball bounces."""

import numpy as np

from fmolib.measuring.ballistics import LOG_GRAVITY, PER_EVENT, PER_FLIGHT, PLACE, TIME, between_nodes
from fmolib.measuring.court import View
from fmolib.measuring.events import Event
from fmolib.measuring.sightings import Sightings
from fmolib.measuring.sports import BallModel, Sport
from fmolib.streaks import Floats
from fmolib.synthesis.flight import GRAVITY

FLOOR_SD_M = 0.004  # a ball is squashed, and no floor is flat
GUESS_SD = 0.3  # of the network's guess at y, in half lengths of the court
FREE_LOG_GRAVITY_SD = 2.5


def usual_values(events: list[Event], sport: Sport, gravity: float | None) -> tuple[Floats, Floats]:
    """(N, 8) means and standard deviations, in the order of `ballistics`."""
    ball, half_length, rows = sport.ball, sport.length_m / 2, []
    log_gravity = (0, FREE_LOG_GRAVITY_SD) if gravity is None else (np.log(gravity), 1e-3)
    for event in events:
        stroke = sport.serve if event.kind == "serve" else sport.stroke
        x, y = (0, 0.7 * sport.width_m), (event.along * half_length, GUESS_SD * half_length)
        z: tuple[float, float] = stroke.height_m.mean, 4 * stroke.height_m.sd
        if event.kind in ("hit", "serve"):
            y, z = (event.end * stroke.from_net_m.mean, stroke.from_net_m.sd), stroke.height_m
        if event.kind == "bounce":
            x, y, z = (0, sport.length_m), (0, sport.length_m), (ball.radius_m, FLOOR_SD_M)
        elif not sport.rules:
            x = y = 0, sport.length_m
        time = event.time_s, 1.5 * event.time_sd
        rows.append([time, x, y, z, ball.topspin, (0, ball.sidespin_sd), (0, ball.drag_sd), log_gravity])
    table = np.array(rows, float)
    return table[..., 0], table[..., 1]


def first_guess(
    events: list[Event], seen: Sightings, view: View, means: Floats, sds: Floats, free_gravity: bool
) -> Floats:
    """Put each event on the ray through its pixel, where the sport and the network most expect it."""
    values, sport, origin = means.copy(), view.court, view.camera.position
    rays = view.camera.rays(seen.pixels_at(means[:, TIME]))
    expected, weights = means[:, PLACE].copy(), sds[:, PLACE] ** -2
    if sport.rules:
        expected[:, 1] = [event.end * abs(event.along) * sport.length_m / 2 for event in events]
        weights[:, 1] = (0.3 * GUESS_SD * sport.length_m / 2) ** -2
    distances = (weights * rays * (expected - origin)).sum(axis=1) / (weights * rays**2).sum(axis=1)
    farthest = np.linalg.norm(origin) + sport.length_m
    values[:, PLACE] = origin + rays * distances.clip(0.05 * farthest, farthest)[:, None]
    if free_gravity:  # start from an arc of usual height, however long it takes
        seconds = np.diff(means[:, TIME], append=np.inf).clip(0.01, 20)
        values[:, LOG_GRAVITY] = np.log(8 * sport.stroke.height_m.mean / seconds**2 / GRAVITY).clip(-5, 0)
    return values


def bounce_errors(landing: Floats, leaving: Floats, ball: BallModel) -> tuple[Floats, Floats]:
    """How oddly each bounce changes the velocity, in standard deviations: along, across and up.

    The velocities are (B, 3, 13), each with its derivatives. Returns (B, 3) errors, and (B, 3, 20) Jacobians by the
    values of both flights.
    """
    vx, vy, vz = landing[..., 0].T
    ground_speed, heading = np.hypot(vx, vy), np.arctan2(vy, vx)
    cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros_like(heading)
    axes = np.moveaxis(np.array([[cos, sin, zero], [-sin, cos, zero], [zero, zero, zero + 1]]), -1, 0)
    swerve = 0.03 + 0.4 * ball.sidespin_sd
    sds = np.column_stack([ball.slide.sd * ground_speed, swerve * ground_speed, ball.restitution.sd * np.abs(vz)])
    whitening = axes / (sds + 0.03 * np.abs(vz[:, None]) + 0.01)[..., None]
    kept = np.array([ball.slide.mean, ball.slide.mean, -ball.restitution.mean])[:, None]
    expected, found = whitening @ (kept * landing), whitening @ leaving
    jacobians = np.zeros((len(landing), 3, PER_EVENT + PER_FLIGHT))
    jacobians[..., :PER_FLIGHT] -= expected[..., 1:]
    jacobians[..., PER_EVENT:] += found[..., 1:]
    return found[..., 0] - expected[..., 0], jacobians


def net_crossing(positions: Floats) -> Floats:
    """The height at which each (..., nodes, 3) flight crosses y = 0, or NaN if it does not."""
    fine = between_nodes(np.linspace(0, 1, 24), positions.shape[-2]) @ positions[..., 1:]
    sides = fine[..., 0] > 0
    at = (sides[..., 1:] != sides[..., :1]).argmax(axis=-1)[..., None, None]
    (y0, z0), (y1, z1) = (np.moveaxis(np.take_along_axis(fine, at + step, -2)[..., 0, :], -1, 0) for step in (0, 1))
    crosses = sides[..., 0] != sides[..., -1]
    return np.where(crosses, z0 + (z1 - z0) * y0 / np.where(crosses, y0 - y1, 1), np.nan)
