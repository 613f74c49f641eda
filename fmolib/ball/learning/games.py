"""Whole clips for the judge: footage, filmed again by another camera, with balls and clubs painted into it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fmolib.ball.labels import CERTAINTY, transformed
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.samples import BallGenerator, labels_of_throw, paint_box, paint_contact_shadow
from fmolib.ball.learning.swings import Swing, paint_swing, random_arm, random_implement
from fmolib.streaks import Floats, Pixels
from fmolib.synthesis import samples
from fmolib.synthesis.chance import Rng, log_uniform, pick
from fmolib.synthesis.crops import Crop
from fmolib.synthesis.flight import Flight, Surface, fly
from fmolib.synthesis.throws import Throw
from fmolib.video import fit_size

# Lengths are in picture heights, and times in frames at 30 fps.
FRAMES, MAX_ZOOM, INSTANTS = 56, 2.6, 25
SKIPPING_SHARE, SHAKING_SHARE, CLUB_SHARE, ARM_SHARE, BOX_SHARE = 0.25, 0.25, 0.25, 0.2, 0.25
UNSTEADIED_SHARE = 0.2  # games whose camera's motion goes unnoticed, as when it travels
SHAKE = 0.003


class Game(NamedTuple):
    """(T, H, W, 3) RGB frames, (T, K, 8) labels, and (T,) whether those are all the balls that a frame shows."""

    frames: Pixels
    fps: float
    labels: Floats
    complete: np.ndarray
    steadied: bool


def refilmed(clip: Footage, pixels: int, generator: BallGenerator, rng: Rng) -> Game:
    """A part of the clip, zoomed and perhaps mirrored, reversed or shaken, with up to three balls."""
    skip = 2 if rng.random() < SKIPPING_SHARE else 1
    first = rng.integers(max(len(clip.frames) - skip * FRAMES, 0) + 1)
    times = np.arange(first, len(clip.frames), skip)[:FRAMES][:: (-1) ** rng.integers(2)]
    size = fit_size(clip.size, pixels, 16)
    zoom = max(np.divide(size, clip.size)) * (1.05 + (MAX_ZOOM - 1.05) * rng.random() ** 2)
    turn = np.diag([(-1.0) ** rng.integers(2), 1]) * zoom
    spare = np.array(clip.size) - np.divide(size, zoom)
    middle = np.array(clip.size) / 2 + rng.uniform(-0.4, 0.4, 2) * spare
    shake = rng.normal(0, SHAKE * min(size), (len(times), 2)).cumsum(axis=0) * (rng.random() < SHAKING_SHARE)
    crop = Crop(times, turn, np.array(size) / 2 - turn @ middle + shake, size)
    frames = samples.recoloured(crop.cut(clip.frames), generator.settings, rng)
    labels = transformed(clip.balls[times], turn, crop.shifts)
    real_ball_known = (labels[..., CERTAINTY] == 1).any(axis=1)

    pans = shake if clip.pans is None else shake + (clip.pans[times] - clip.pans[times].mean(axis=0)) @ turn.T
    shutter = rng.uniform(0.1, 1) / skip
    if rng.random() < CLUB_SHARE:
        _paint_swing(frames, random_implement(0j, log_uniform((1.2, 5), rng), rng), shutter, rng)
    if rng.random() < ARM_SHARE:
        _paint_swing(frames, random_arm(0j, log_uniform((5, 30), rng), rng), shutter, rng)
    if rng.random() < BOX_SHARE:
        paths, visible = _filmed(_dribble, frames, pans, skip, shutter, rng)
        paint_box(frames, Throw(paths, visible, log_uniform((6, 50), rng), 0), rng)
    for _ in range(rng.integers(4)):
        painted = _paint_play(frames, pans, skip, shutter, generator, rng)
        labels = np.concatenate([labels, painted[:, None]], axis=1)
    return Game(frames, 30 / skip, labels, real_ball_known | (not clip.shows_ball), rng.random() > UNSTEADIED_SHARE)


def _paint_swing(frames: Pixels, swing: Swing, shutter: float, rng: Rng) -> None:
    """In a part of the clip only, to save time. The shaft runs to the pivot, or out of that part."""
    side, length = min(frames.shape[1:3]) * 2 // 3, 20
    first, top, left = (rng.integers(max(whole - part, 1)) for whole, part in zip(frames.shape, (length, side, side)))
    swing = replace(swing, tip=complex(side, side) / 2 + swing.arm * min(side / 4 / abs(swing.arm), 1))
    paint_swing(frames[first : first + length, top : top + side, left : left + side], swing, shutter)


def _filmed(
    play: Callable[[Floats, int, Rng], Flight], frames: Pixels, pans: Floats, skip: int, shutter: float, rng: Rng
) -> tuple[Floats, np.ndarray]:
    """A `Throw`'s paths, and where it is visible."""
    count, size = len(frames), np.array(frames.shape[2:0:-1])
    flight = play(size / size.min(), skip * (count + 1), rng)
    times = skip * (np.arange(count)[:, None] + np.linspace(0, shutter, INSTANTS))
    paths = flight.at(times)[..., ::2] * (size.min(), -size.min()) + pans[:, None]
    visible = (times >= flight.times[0]) & (times <= flight.times[-1]) & (np.abs(paths - size / 2) < size).all(axis=2)
    for hidden in rng.uniform(0, skip * count, rng.integers(3)):
        visible &= np.abs(times - hidden) > rng.uniform(0.5, 4)
    return paths.clip(-size, 2 * size), visible


def _paint_play(frames: Pixels, pans: Floats, skip: int, shutter: float, generator: BallGenerator, rng: Rng) -> Floats:
    # Each kind of play, how common it is, and how often its ball is large.
    plays = (_rally, 0.42, 0.25), (_dribble, 0.26, 0.5), (_brief_flight, 0.25, 0.35), (_whirl, 0.1, 0.8)
    play, _, large_share = plays[pick([share for _, share, _ in plays], rng)]
    large = rng.random() < large_share
    settings = replace(generator.settings.large if large else generator.settings, shadow_share=0.15)
    radius_px = log_uniform((3, 26) if large else settings.radius_px, rng)
    throw = Throw(*_filmed(play, frames, pans, skip, shutter, rng), radius_px, 0)
    sprites = generator.sprites(throw, settings, radius_px if large and rng.random() < 0.6 else None, shutter, rng)
    if play is _dribble:
        paint_contact_shadow(frames, throw, rng)
    return labels_of_throw(throw, sprites, samples.paint_throw(frames, throw, sprites, settings, rng))


def _somewhere(field: Floats, rng: Rng) -> Floats:
    """A point in the picture, as x, 0 and z. z is up, so it is negative."""
    return np.array([rng.uniform(0.05, 0.95) * field[0], 0, -rng.uniform(0.1, 0.9) * field[1]])


def _joined(legs: list[Flight]) -> Flight:
    starts = np.cumsum([0, *(leg.times[-1] for leg in legs)])
    times = [leg.times[:-1] + start for leg, start in zip(legs, starts)]
    return Flight(np.concatenate(times), np.concatenate([leg.positions[:-1] for leg in legs]), [])


def _rally(field: Floats, frames: int, rng: Rng) -> Flight:
    """Hit about the picture, near or far, under gravity and drag, with or without a bounce."""
    reach = log_uniform((0.2, 1), rng)
    position, legs = _somewhere(field, rng), list[Flight]()
    gravity, drag = reach * log_uniform((3e-4, 4e-3), rng), log_uniform((0.05, 3), rng) / reach
    while sum(leg.times[-1] for leg in legs) < frames:
        length, way = log_uniform((7, 45), rng), reach * (_somewhere(field, rng) - position)
        boost = min(math.expm1(drag * np.linalg.norm(way)) / (drag * np.linalg.norm(way)), 4)  # against the drag
        velocity = boost * way / length + (0, 0, gravity * length * rng.uniform(0.2, 0.5))
        floor = Surface((0, 0, min(position[2], position[2] + way[2]) - reach * rng.uniform(0.01, 0.2)))
        legs.append(fly(position, velocity, length, drag=drag, gravity=gravity, surface=floor, step_s=0.25))
        position = legs[-1].positions[-1]
    return _joined(legs)


def _dribble(field: Floats, frames: int, rng: Rng) -> Flight:
    """Kicked along the ground, gently or hard, and slowing each time."""
    position, legs, usual = _somewhere(field, rng), list[Flight](), log_uniform((0.002, 0.02), rng)
    while sum(leg.times[-1] for leg in legs) < frames:
        length, way = rng.uniform(6, 45), (_somewhere(field, rng) - position) * (1, 0, 0.5)
        speed = usual * log_uniform((0.4, 2.5), rng)
        drag = rng.uniform(0.2, 2) / (speed * length)
        legs.append(fly(position, speed * way / np.linalg.norm(way), length, drag=drag, gravity=0, step_s=0.5))
        position = legs[-1].positions[-1]
    return _joined(legs)


def _brief_flight(field: Floats, frames: int, rng: Rng) -> Flight:
    """One pitch, drive or drop, which shows for three to twelve frames."""
    position, length = _somewhere(field, rng), log_uniform((3, 12), rng)
    way = _somewhere(field, rng) - position
    velocity = way / np.linalg.norm(way) * log_uniform((0.02, 0.25), rng)
    flight = fly(
        position, velocity, length, drag=log_uniform((0.05, 3), rng), gravity=rng.uniform(0, 5e-3), step_s=0.25
    )
    return replace(flight, times=flight.times + rng.uniform(0, max(frames - length, 0)))


def _whirl(field: Floats, frames: int, rng: Rng) -> Flight:
    times = np.arange(0, frames, 0.1)
    angles, (across, up) = times * log_uniform((0.2, 1.3), rng), rng.uniform(0.1, 0.4, 2)
    middle = np.array([field[0], 0, -field[1]]) * rng.uniform(0.35, 0.65, 3)
    return Flight(times, middle + np.column_stack([across * np.cos(angles), 0 * angles, up * np.sin(angles)]), [])
