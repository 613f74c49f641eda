"""A small network that reads a ball's path and says, for each instant, what probably happened.

It is a stack of dilated convolutions in time, trained on simulated rallies by `training.py`, and runs in NumPy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit, softmax

from fmolib.measuring.projection import Projection, level_axes
from fmolib.measuring.sightings import Sightings
from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats, Size

WEIGHTS = Path(__file__).with_name("events.safetensors")
RATE_HZ = 30
DILATIONS = 1, 1, 2, 4, 8, 16, 1, 3, 9, 1
MARGIN = 24  # blank steps before and after a stretch
KINDS = "hit", "serve", "bounce", "stop"
SPORTS = "tennis", "badminton", "table-tennis", "pickleball", "volleyball"
FLYING, END, ALONG = range(len(KINDS) + 1, len(KINDS) + 4)  # the outputs after those for "nothing" and each kind
SLOW_STEP = 0.003  # in picture heights; features are linear below it, and logarithmic above


@dataclass(frozen=True)
class Reading:
    """What the network says at each of `times`.

    Attributes:
        kinds: (N, 4) probabilities that each of `KINDS` happens then.
        flying: The probability that the ball is in free flight.
        end: The log odds that it is at the end where y is positive.
        along: Its y, in half lengths of the court.
    """

    times: Floats
    kinds: Floats
    flying: Floats
    end: Floats
    along: Floats


def read(seen: Sightings, size: Size, sport: Sport | None, camera: Projection | None) -> Reading:
    times, inputs = features(seen, size, sport, camera)
    padded = np.pad(inputs, ((MARGIN, MARGIN), (0, 0)))
    outputs = forward(_weights(), padded, _with_neighbours)[MARGIN:-MARGIN].astype(float)
    kinds, sign = softmax(outputs[:, :FLYING], axis=1)[:, 1:], far_sign(camera) if camera else 1
    return Reading(times, kinds, expit(outputs[:, FLYING]), sign * outputs[:, END], sign * outputs[:, ALONG])


def forward(weights: Mapping[str, Any], inputs: Any, with_neighbours: Callable[[Any, int], Any]) -> Any:
    """(..., steps, features) to (..., steps, outputs), on arrays or on tensors."""
    hidden = inputs @ weights["first"] + weights["first_bias"]
    for layer, dilation in enumerate(DILATIONS):
        mixed = with_neighbours(hidden, dilation) @ weights[f"spread_{layer}"] + weights[f"bias_{layer}"]
        hidden = hidden + mixed.clip(min=0) @ weights[f"gather_{layer}"]
    return hidden @ weights["last"] + weights["last_bias"]


def features(seen: Sightings, size: Size, sport: Sport | None, camera: Projection | None) -> tuple[Floats, Floats]:
    """Evenly spaced times, and the network's (N, features) input at each."""
    times = seen.times[0] + np.arange(round(np.ptp(seen.times) * RATE_HZ) + 1) / RATE_HZ
    pixels = seen.pixels_at(times)
    after = np.searchsorted(seen.times, times).clip(1, len(seen) - 1)
    unseen_s = np.minimum(np.abs(seen.times[after] - times), np.abs(times - seen.times[after - 1]))
    visible = unseen_s < 0.6 * max(seen.step_s, 1 / RATE_HZ)
    if sport and camera:
        places, geometry = _from_a_level_camera(pixels, sport, camera)
    else:
        places, geometry = (pixels - np.divide(size, 2)) / min(size), np.zeros((len(times), 8))
    steps = np.diff(places, axis=0, prepend=places[:1], append=places[-1:])
    before, onward = steps[:-1], steps[1:]
    speeds = [np.linalg.norm(step, axis=1) + SLOW_STEP for step in (before, onward)]
    columns = [
        np.ones(len(times)),
        visible,
        2 * np.tanh(places),
        np.arcsinh(onward / SLOW_STEP) / 2,
        np.tanh(onward * 15) * 2,
        np.arcsinh((onward - before) / SLOW_STEP),
        2 * (onward - before) / (speeds[0] + speeds[1])[:, None],
        2 * np.log(speeds[1] / speeds[0]).clip(-1.5, 1.5),
        geometry,
        np.tile([bool(sport and sport.name == name) for name in SPORTS], (len(times), 1)),
    ]
    return times, np.column_stack(columns).astype(np.float32)


def far_sign(camera: Projection) -> int:
    """1 if y is positive at the end that is farther from the camera, and otherwise -1."""
    return 1 if camera.position[1] <= 0 else -1


def _from_a_level_camera(pixels: Floats, sport: Sport, camera: Projection) -> tuple[Floats, Floats]:
    """The path as a level camera would see it, whatever the lens; and where its rays pass over the court."""
    flip = np.array([1 if camera.position[0] >= 0 else -1, far_sign(camera), 1])  # the court is symmetric
    position = camera.position * flip
    distance = np.linalg.norm(position)
    right, down, ahead = level_axes(-position) @ (camera.rays(pixels) * flip).T
    angles = np.column_stack([np.arctan2(right, ahead), np.arcsin(down.clip(-1, 1))])
    half = np.array([sport.width_m, sport.length_m]) / 2
    over = [camera.at_height(pixels, height)[:, :2] * flip[:2] / half for height in (0, sport.stroke.height_m.mean)]
    seat = np.tile([*(2 * position / distance), np.log(distance / half[1])], (len(pixels), 1))
    return 1.5 * angles * distance / sport.length_m, np.hstack([2 * np.tanh(np.hstack(over) / 2), seat])


def _with_neighbours(hidden: Floats, dilation: int) -> Floats:
    padded = np.pad(hidden, ((dilation, dilation), (0, 0)))
    return np.hstack([padded[: -2 * dilation], hidden, padded[2 * dilation :]])


@cache
def _weights() -> dict[str, Floats]:
    return {name: values.astype(np.float32) for name, values in load_file(WEIGHTS).items()}
